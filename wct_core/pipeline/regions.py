"""Which style goes where, and how much of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, resized, scaled
from ..images.masks import Selection
from ..looks.settings import Settings, region_settings
from ..scene.selection import selected
from ..steps.features import Whitening
from ..steps.pixels import Pixels
from ..styles.style import Style
from .wrapping import Wrap

BLUR_WIDTH = 17  # positions over which three octaves of blur take an edge from 10 % to 90 %, and a little more


def mask_at(mask: Any, frames: slice) -> Any:
    """A mask of one frame serves them all."""
    return mask if mask is None or isinstance(mask, Selection) else mask[:] if len(mask) == 1 else mask[frames]


@dataclass(frozen=True, eq=False)
class Area:
    """A `mask` [B, h, w], a `Selection`, or None for everywhere, and the `settings` that differ within it.

    Until `masked` is applied, a mask may be anything that stands for one.
    """

    mask: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "settings", region_settings(self.settings))

    def within(self, outer: Settings) -> Settings:
        """`invert_mask` belongs to one mask alone, and a `color_amount` of its own outranks `keep_colors`."""
        keep = outer.keep_colors and "color_amount" not in self.settings
        return replace(outer, **{"invert_mask": False, "keep_colors": keep, **self.settings})

    def fitted(self, pixels: Pixels, outer: Settings, engine: Engine) -> Field | None:
        """The mask at the picture's size, inverted and feathered."""
        if self.mask is None:
            return None
        settings, is_word = self.within(outer), isinstance(self.mask, Selection)
        mask = selected(self.mask, pixels, engine) if is_word else pixels.mask(self.mask[:], engine)
        if settings.feather:
            scale = BLUR_WIDTH / (settings.feather / 100 * min(pixels.size))
            octaves = 3 if scale <= 1 else 2 if scale <= 2 else 1
            small = resized(mask, scaled(pixels.size, min(1, scale / 2 ** (3 - octaves))), smooth=True)
            soft = Wrap.of(settings.wrap, small.size, small.size).blurred(small, octaves)
            mask = resized(engine.quiet().store(soft), pixels.size, smooth=True)
        return Pointwise(lambda _, tile: 1 - tile, mask) if settings.invert_mask else mask


@dataclass(frozen=True, eq=False)
class Region:
    """A style in an `area`. In its `insets`, the same painting has other settings. Within the mask `faithful`, it keeps
    to the photo. `steady` fixes its whitenings.
    """

    style: Style
    area: Area = field(default_factory=Area)
    insets: Sequence[Area] = ()
    faithful: Any = None
    steady: Sequence[Whitening] = ()

    def masked(self, change: Callable[[Any], Any]) -> Region:
        """With `change` applied to each of its masks, in the order of `masks`."""
        area, *insets = (
            each if each.mask is None else replace(each, mask=change(each.mask)) for each in (self.area, *self.insets)
        )
        return replace(
            self, area=area, insets=insets, faithful=None if self.faithful is None else change(self.faithful)
        )

    @property
    def masks(self) -> list[Any]:
        every = self.area.mask, *(inset.mask for inset in self.insets), self.faithful
        return [mask for mask in every if mask is not None]

    def frames(self, frames: slice) -> Region:
        region = self.masked(lambda mask: mask_at(mask, frames))
        return replace(region, style=self.style.frames(frames))
