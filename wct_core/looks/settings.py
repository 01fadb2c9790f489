"""Every setting, declared once. Flags, widgets and help pages are made from this. Free of torch, for `wct --help`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, TypeVar

from ..basics.checks import MAX_LEVEL, choice, integer, listed, number
from ..basics.errors import WCTError
from ..basics.names import BUILTIN
from ..transform.methods import METHODS, method_name
from . import prints

T = TypeVar("T")
STATISTICS = ("frame", "pooled")
REGION_SETTINGS = ("strength", "opacity", "color_amount", "feather", "invert_mask")
MIN_STROKE_SIZE = 0.25
LEAST_STRENGTH = 0.25  # a weaker one fades from here to the photo, since a decoder never gives that back exactly
LUT_SIZE = 33
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Setting:
    """Its type is its default's. `parse` checks what a `range` or `choices` cannot."""

    default: Any
    help: str
    range: tuple[float, float] = (0, 1)
    choices: tuple[str, ...] = ()
    parse: Callable[[Any], Any] | None = None
    advanced: bool = False

    def checked(self, name: str, value: Any) -> Any:
        if self.parse:
            return self.parse(value)
        if isinstance(self.default, str):
            return choice(name, value, self.choices)
        if isinstance(self.default, bool):
            if value not in (False, True, None):
                raise WCTError(f"{name} is {value!r}. It is a switch: use True or False.")
            return bool(value)
        return (integer if isinstance(self.default, int) else number)(name, value, *self.range)


def _main(default: T, **details: Any) -> Callable[[str], T]:
    """Declares a setting, once it is given its help."""
    return lambda help: field(default=default, metadata={"setting": Setting(default, help, **details)})


_advanced = partial(_main, advanced=True)


def _stroke_size(value: Any) -> float:
    size = number("stroke_size", value, *DECLARED["stroke_size"].range)
    if 0 < size < MIN_STROKE_SIZE:
        raise WCTError(f"stroke_size is {size:g}. Use {MIN_STROKE_SIZE} or more, or 0 for pixel for pixel.")
    return size


def _levels(value: Any) -> tuple[int, ...] | None:
    return listed("levels", value, lambda level: integer("level", level, 0, MAX_LEVEL))


def _level_strengths(value: Any) -> tuple[float, ...] | None:
    return listed("level_strengths", value, lambda factor: number("level_strengths", factor, 0, 1))


def _statistics(value: Any) -> str | int:
    text = str(value).strip().removeprefix(BUILTIN)
    return (
        int(text)
        if text.isdecimal()
        else choice("statistics", text, STATISTICS, "a frame's number from 0, or a picture")
    )


@dataclass(frozen=True)
class Settings:
    """How a picture is painted. Values are checked, and spelt canonically, on construction."""

    abstraction: float = _main(0.3)(
        "0 is a faithful painting, in which faces stay themselves; 1 is a free one, made of the style's motifs."
    )
    effort: str = _main("normal", choices=("draft", "normal", "fine"))(
        "A draft is quick, and has the composition and the colors that the others will have. fine is the most finished."
    )
    faces: float = _main(0.8)(
        "The likeness of people and animals: runs from the painter's face (0) to the sitter's (1)."
    )
    skin: float = _main(0.8)(
        "Keeps each sitter's own skin, in hue and in how dark it is, and the color of hair and fur. 0 is off."
    )
    strength: float = _main(1.0)("0 changes nothing; 1 matches the style fully.")
    opacity: float = _main(1.0)("Fades the finished picture to the photo, which 0 gives exactly.")
    color_amount: float = _main(1.0)("0 keeps the photo's colors, and 1 takes the style's.")
    refine: int = _advanced(1, range=(0, 200))(
        "Steps of descent that join the pieces, and bring the painting nearer to the style's statistics."
    )
    stroke_size: float = _main(1.0, range=(0, 16.0), parse=_stroke_size)(
        "Scales the strokes, from 0.25 up. At 1, a large picture looks like its preview. 0 paints pixel for pixel."
    )
    style_scale: float = _main(1.0, range=(0.25, 4.0))(
        "Scales the style's motifs, and leaves the picture's detail as it is."
    )
    keep_colors: bool = _main(False)("Paints in light and shade only: a color_amount of 0.")
    photo: bool = _main(False)("Takes color and light, with no distortion. Overrides stroke_size and grain.")
    motion: bool = _main(False)(
        "For the frames of a clip: strokes stay on the scene as it moves, and each shot has steady statistics."
    )
    strokes: bool = _main(False)("Paints the texture with pieces of the style, as paint does.")
    brush: bool = _main(False)("Paints the texture as brush does, which joins its strokes best. Overrides strokes.")
    seamless: bool = _main(False)("Makes a texture that tiles.")
    method: str = _advanced("zca", choices=METHODS, parse=method_name)(
        "zca, zca-std and optimal keep the most of the picture; the pca methods scramble it."
    )
    levels: tuple[int, ...] | None = _advanced(None, parse=_levels)(
        "The levels to transform, in order, such as 4,3,2,1; 0 is the pixels. By default all, deepest first."
    )
    level_strengths: tuple[float, ...] | None = _advanced(None, parse=_level_strengths)(
        "A factor of strength for each level, such as 0.5,1,1,1. By default all 1."
    )
    chain: str = _advanced("single-pass", choices=("single-pass", "cascade"))(
        "cascade makes a picture between levels, as the paper does: bolder and slower."
    )
    grain: float = _advanced(1.0, range=(0, 2.0))(
        "Noise from which smooth areas get their brushwork. It shimmers on a pan, unless motion is on."
    )
    seed: int = _advanced(0, range=(0, MAX_SEED))("Chooses the noise, and among pieces that serve equally well.")
    statistics: str | int = _advanced("frame", choices=STATISTICS, parse=_statistics)(
        "What is measured: each picture, all of them pooled (no flicker), or one for all, by its number or its file."
    )
    feather: float = _advanced(0.0, range=(0, 25.0))(
        "Softens the edges of masks, over about this percentage of the picture's shorter side."
    )
    invert_mask: bool = _advanced(False)("Paints where the mask is black instead.")
    wrap: str = _advanced("auto", choices=("none", "x", "y", "both", "auto"))(
        "Opposite edges meet: x for a panorama, both for a tile. auto is x for a file that is tagged as 360 degrees."
    )
    backdrop: str = _main("photo", choices=("photo", "style", "paper"))(
        "What is behind the sitter: the photo repainted, the style's own ground, or bare paper."
    )
    medium: str = _main("auto", choices=("auto", "paint", "flat", "line"))(
        "The kind of marks: paint, flat shapes of ink, or lines. auto takes it from the style's picture."
    )
    print_size: str = _main("", parse=prints.print_size)(
        "Crops about the sitters, and paints a print of this size, such as 40x50cm, 16x20in or A3."
    )
    dpi: int = _advanced(300, range=(prints.LEAST_DPI, prints.MOST_DPI))("The pixels to an inch of the print.")
    bleed: str = _advanced("", parse=prints.bleed)(
        "Continues the painting so far past each edge of the print, such as 3cm for a wrapped canvas."
    )

    def __post_init__(self) -> None:
        for name, setting in DECLARED.items():
            object.__setattr__(self, name, setting.checked(name, getattr(self, name)))

    @property
    def applied_strength(self) -> float:
        return max(self.strength, LEAST_STRENGTH)

    @property
    def share(self) -> float:
        """How much of a painting at the `applied_strength` shows over the photo."""
        return self.opacity * min(1, self.strength / LEAST_STRENGTH)

    @property
    def shows_photo(self) -> bool:
        """Whether an amount asks for some of the photo's own colours."""
        return self.keep_colors or min(self.strength, self.opacity, self.color_amount) < 1

    @property
    def print(self) -> prints.Print | None:
        return prints.Print.of(self.print_size, self.dpi, self.bleed) if self.print_size else None

    def check_print(self) -> None:
        """Refuses a print that is past the limit, and what does not go with a print or needs one."""
        if not self.print and (self.bleed or self.dpi != DECLARED["dpi"].default):
            raise WCTError(
                f"{'bleed' if self.bleed else 'dpi'} is for a print, which has no size yet. Give one, such as "
                "--print 40x50cm, or print_size in Python and on the node."
            )
        if self.print and self.motion:
            raise WCTError(prints.STILLS_ONLY)
        if self.print and self.wrap not in ("auto", "none"):
            raise WCTError(f"A print is cropped, so its edges cannot meet as wrap {self.wrap} asks. Leave one out.")

    def for_animation(self) -> Settings:
        """Frames that each had their own statistics would flicker."""
        return replace(self, statistics="pooled") if self.statistics == "frame" and not self.motion else self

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


DECLARED: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}


def parsed(name: str, value: Any) -> Any:
    """A setting's checked value. A switch may be given as text."""
    if isinstance(DECLARED[name].default, bool) and isinstance(value, str):
        value = choice(name, value, ("true", "on", "1", "false", "off", "0")) in ("true", "on", "1")
    return DECLARED[name].checked(name, value)


def region_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """The checked settings that differ within a region."""
    if foreign := [name for name in values if name not in REGION_SETTINGS]:
        hint = " A faithful mask keeps a part to the photo." * (foreign[0] == "abstraction")
        raise WCTError(f"A region cannot have its own {foreign[0]}, only a style, {', '.join(REGION_SETTINGS)}.{hint}")
    return {name: parsed(name, value) for name, value in values.items()}
