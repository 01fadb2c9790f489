"""Frames are painted a stretch at a time, and written one at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Generic, TypeVar

from .jobs import Source

T = TypeVar("T")


class Run(Generic[T]):
    def __init__(self) -> None:
        self._ahead: Sequence[Source] = ()
        self._results: Iterator[T] = iter(())

    def take(self, frame: Source, stretch: Sequence[Source], start: Callable[[], Iterator[T]]) -> T:
        """From the run that is under way, or else from a new `start` of the frame's stretch."""
        ahead, self._ahead = self._ahead, ()  # a run that fails is over
        if frame not in ahead:
            ahead, self._results = stretch, start()
        passed = ahead.index(frame)
        result = next(islice(self._results, passed, None))
        self._ahead = ahead[passed + 1 :]
        return result
