"""All that is kept from one call to the next. It is kept here and nowhere else, so that `release` can free it."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

if TYPE_CHECKING:
    from .engine import Engine


class Measured(Protocol):
    @property
    def nbytes(self) -> int: ...


T = TypeVar("T", bound=Measured)
F = TypeVar("F", bound=Callable[..., Any])
_HELD = OrderedDict[Hashable, Any]()  # the least recently used first
_ATTACHED = weakref.WeakKeyDictionary[object, dict[Any, Any]]()
_CLEARS: list[Callable[[], None]] = [_HELD.clear]


def remembered(key: Hashable, make: Callable[[], T], engine: "Engine", owner: object = None) -> T:
    """`make()`, or what it gave before, for large values: they share half of the budget, and features take the other
    half. A value goes when its `owner` does, and may grow while it is held.
    """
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


def attached(owner: object) -> dict[Any, Any]:
    """A place for what derives from `owner`, and goes with it. No value may refer to `owner`."""
    return _ATTACHED.setdefault(owner, {})


def cached(function: F) -> F:
    """`lru_cache`, for a function that gives tensors of a few megabytes at most."""
    wrapped = lru_cache(maxsize=24)(function)
    _CLEARS.append(wrapped.cache_clear)
    return cast(F, wrapped)


def release() -> None:
    """Forgets everything. What is needed again is computed again."""
    for clear in (*_CLEARS, *(each.clear for each in _ATTACHED.values())):
        clear()
