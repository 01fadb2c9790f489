"""Every setting and its default, stated once. Free of torch, so that `wct --help` is instant."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .errors import WCTError
from .transform.methods import method_name

DEFAULT_MODEL = "compact"
CHAINS = ("single-pass", "cascade")
STATISTICS = ("frame", "pooled")
PRECISIONS = ("auto", "float32", "bfloat16", "float16")
MAX_PIXELS = 300_000_000
MAX_SIDE = 1_000_000
MAX_STROKE_SIZE, MIN_STROKE_SIZE = 16.0, 0.25
MAX_GRAIN = 2.0
MAX_LEVEL, MAX_STEPS = 5, 32
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Settings:
    """How a picture is painted. Values are checked, and spelt canonically, on construction.

    method: the whitening and colouring; see `METHODS`.
    levels: the levels to transform, in order, as numbers or text such as "4,3,2,1". None is all, deepest first.
    strength: 0 returns the picture, 1 is the full transform.
    level_strengths: one factor of `strength` for each entry of `levels`.
    chain: "single-pass" transforms on the way down the decoder; "cascade" returns to a picture between levels.
    stroke_size: scales the strokes. At 1, a picture above a megapixel gets the strokes of its one-megapixel preview.
        0 paints pixel for pixel at any size.
    grain: how much seeded noise the decoder gets for brushwork in smooth areas.
    keep_colors: paints in light and shade only.
    photo: takes the style's colour and light, and keeps the picture's edges.
    statistics: for batches. "frame" measures each frame, "pooled" all together, and a number that frame alone.
    """

    method: str = "zca"
    levels: tuple[int, ...] | None = None
    strength: float = 1.0
    level_strengths: tuple[float, ...] | None = None
    chain: str = "single-pass"
    stroke_size: float = 1.0
    grain: float = 1.0
    seed: int = 0
    keep_colors: bool = False
    photo: bool = False
    statistics: str | int = "frame"

    def __post_init__(self) -> None:
        levels, factors = _listed("levels", self.levels), _listed("level_strengths", self.level_strengths)
        stroke_size = number("stroke_size", self.stroke_size, 0, MAX_STROKE_SIZE)
        if 0 < stroke_size < MIN_STROKE_SIZE:
            raise WCTError(f"stroke_size is {stroke_size:g}. Use {MIN_STROKE_SIZE} or more, or 0 for pixel for pixel.")
        statistics = str(self.statistics).strip().lower()
        checked = {
            "method": method_name(self.method),
            "levels": levels and tuple(whole("level", level, 0, MAX_LEVEL) for level in levels),
            "strength": number("strength", self.strength, 0, 1),
            "level_strengths": factors and tuple(number("level_strengths", factor, 0, 1) for factor in factors),
            "chain": choice("chain", self.chain, CHAINS),
            "stroke_size": stroke_size,
            "grain": number("grain", self.grain, 0, MAX_GRAIN),
            "seed": whole("seed", self.seed, 0, MAX_SEED),
            "statistics": int(statistics)
            if statistics.isdecimal()
            else choice("statistics", statistics, STATISTICS, "or a frame's number, counted from 0"),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def steps(self, all_levels: tuple[int, ...]) -> list[tuple[int, float]]:
        """Each level with its strength, in order."""
        levels = self.levels or all_levels
        factors = self.level_strengths or (1.0,) * len(levels)
        if len(factors) != len(levels):
            raise WCTError(
                f"level_strengths has {len(factors)} values for the {len(levels)} levels "
                f"{','.join(map(str, levels))}. Give one for each."
            )
        return [(level, self.strength * factor) for level, factor in zip(levels, factors, strict=True)]


def number(name: str, value: Any, least: float, most: float) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not least <= result <= most:
        raise WCTError(f"{name} is {value!r}. Use a number from {least:.10g} to {most:.10g}.")
    return result


def whole(name: str, value: Any, least: int, most: int) -> int:
    try:
        result = number(name, value, least, most)
    except WCTError:
        result = math.nan
    if not result.is_integer():
        raise WCTError(f"{name} is {value!r}. Use a whole number from {least} to {most}.")
    return int(result)


def checked_size(height: Any, width: Any) -> tuple[int, int]:
    size = whole("height", height, 1, MAX_SIDE), whole("width", width, 1, MAX_SIDE)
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


def _listed(name: str, value: Any) -> tuple[Any, ...] | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = value.replace(",", " ").split()
    items = (value,) if isinstance(value, numbers.Number) or not isinstance(value, Iterable) else tuple(value)
    if not 0 < len(items) <= MAX_STEPS:
        raise WCTError(f"{name} has {len(items)} values. Give 1 to {MAX_STEPS}, or leave it out.")
    return items
