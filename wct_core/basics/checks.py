"""Checks of single values, whose errors name the value and what would do."""

import math
import numbers
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .errors import WCTError
from .names import BUILTIN

T = TypeVar("T")
MAX_PIXELS, MAX_SIDE = 300_000_000, 1_000_000
LONGEST_FRAME_SIDE = 8192
MAX_ITEMS, MAX_LEVEL = 32, 8
DEFAULT_MODEL = f"{BUILTIN}compact"  # whatever folders there are
SELECTIONS = ("subject", "background", "faces", "skin", "sky", "hair", "clothes")  # words that go wherever a mask goes
PRECISIONS = ("auto", "float32", "bfloat16", "float16")


def number(name: str, value: Any, least: float, most: float) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not least <= result <= most:
        raise WCTError(f"{name} is {value!r}. Use a number from {least:.10g} to {most:.10g}.")
    return result


def integer(name: str, value: Any, least: float, most: float) -> int:
    try:
        result = number(name, value, least, most)
    except WCTError:
        result = math.nan
    if not result.is_integer():
        raise WCTError(f"{name} is {value!r}. Use a whole number from {least} to {most}.")
    return int(result)


def checked_size(height: Any, width: Any) -> tuple[int, int]:
    size = integer("height", height, 1, MAX_SIDE), integer("width", width, 1, MAX_SIDE)
    if size[0] * size[1] > MAX_PIXELS:
        raise WCTError(
            f"{size[1]}x{size[0]} is over the limit of {MAX_PIXELS / 1e6:g} megapixels. Ask for a smaller size."
        )
    return size


def choice(name: str, value: Any, choices: tuple[str, ...], more: str = "") -> str:
    text = str(value).strip().lower().replace("_", "-")
    if text not in choices:
        raise WCTError(f"Unknown {name} {value!r}. Choose one of: {', '.join(filter(None, (*choices, more)))}.")
    return text


def byte_count(value: int | str) -> int:
    """Bytes, from a number or from text such as "512M" or "1.5 GB". Units are powers of 1024."""
    match = re.fullmatch(r"\s*([0-9]{1,18}(?:\.[0-9]*)?)\s*(?:([kmgt])i?)?b?\s*", str(value).lower())
    count = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if count < 1 << 20:
        raise WCTError(f"max_memory is {value!r}. Give a size of at least 1M, such as 512M or 4G.")
    return count


def listed(name: str, value: Any, check: Callable[[Any], T]) -> tuple[T, ...] | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    items = (value,) if isinstance(value, numbers.Number) or not isinstance(value, Iterable) else tuple(value)
    if not 0 < len(items) <= MAX_ITEMS:
        raise WCTError(f"{name} has {len(items)} values. Give 1 to {MAX_ITEMS}, or leave it out.")
    return tuple(map(check, items))
