"""What is worth keeping from one call to the next, within half of the memory budget. Features take the other half."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

from .engine import Engine


class Measured(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=Measured)
_HELD = OrderedDict[Hashable, Any]()  # the least recently used first


def remembered(key: Hashable, make: Callable[[], T], engine: Engine, owner: object = None) -> T:
    """`make()`, or what it gave before. That goes when its `owner` does. Values may grow while they are held."""
    key = key, id(owner), engine.device, engine.dtype
    value: T | None = _HELD.pop(key, None)
    room = engine.budget // 2 - (value.nbytes if value else 0)
    while _HELD and sum(each.nbytes for each in list(_HELD.values())) > room:
        _HELD.popitem(last=False)
    if value is None:
        value = make()
        if owner is not None:
            weakref.finalize(owner, _HELD.pop, key, None)
    _HELD[key] = value
    return value
