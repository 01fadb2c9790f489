"""The share of a job that is done, worked out from how its loops nest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[float], None]


class Progress:
    """`listener` hears the share done after each item of any loop, and may raise to cancel."""

    def __init__(self, listener: Listener | None = None) -> None:
        self.listener = listener or (lambda share: None)
        self._done, self._end = 0.0, 1.0

    def each(self, items: Collection[T], share: float = 0.9) -> Iterator[T]:
        """The items, as equal parts of `share` of what is left of the enclosing loop's current item."""
        start, end = self._done, self._end
        for count, item in enumerate(items, 1):
            stop = self._end = min(end, start + (end - start) * share * count / len(items))
            yield item
            self._done, self._end = stop, end
            self.listener(stop)

    def paused(self) -> Progress:
        """For work that counts for nothing, but can still be cancelled."""
        return Progress(lambda _: self.listener(self._done))
