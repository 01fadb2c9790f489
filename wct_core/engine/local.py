"""Fields that look at a neighbourhood, and the filters that they are made of."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .fields import FEW_CHANNELS, Field, Size, Window, pooled

OCTAVES = 4


class Local(Field):
    """`function(window, *tiles)` of fields of one size, where a value depends on those within `reach` of it.

    `footprint` is the most values that the function keeps alive per position.
    """

    def __init__(
        self, function: Callable[..., Tensor], *sources: Field, channels: int, reach: int, footprint: float
    ) -> None:
        most = max(footprint, *(source.footprint for source in sources)) + sum(source.channels for source in sources)
        overlap = reach + max(source.reach for source in sources)
        super().__init__(max(source.batch for source in sources), channels, sources[0].size, most, overlap)
        self.function, self.sources, self.margin = function, sources, reach

    def read(self, window: Window) -> Tensor:
        wide = window.widened(self.margin, self.size)
        return window.within(wide).cut(self.function(wide, *(source.read(wide) for source in self.sources)))


def grid(size: Size, stride: int) -> Size:
    """The number of positions, `stride` pixels apart, that cover a picture."""
    return math.ceil(size[0] / stride), math.ceil(size[1] / stride)


def softened(x: Tensor, step: int = 1) -> Tensor:
    """[B, C, H, W] under the filter (1, 2, 1) / 4 along both sides, with its taps `step` apart."""
    height, width = x.shape[2:]
    x = F.pad(x, (step,) * 4, "replicate")
    x = torch.add(x[..., :height, :], x[..., step:-step, :], alpha=2).add_(x[..., 2 * step :, :])
    return torch.add(x[..., :width], x[..., step:-step], alpha=2).add_(x[..., 2 * step :]).div_(16)


def blurred(source: Field, octaves: int) -> Field:
    """Without what is finer than about 2 ** (octaves + 1) positions."""

    def blur(_: Window, tile: Tensor) -> Tensor:
        for octave in range(octaves):
            tile = softened(tile, 1 << octave)
        return tile

    return Local(blur, source, channels=source.channels, reach=(1 << octaves) - 1, footprint=3 * source.channels)


def bands(picture: Field) -> Field:
    """RGB for each octave of detail, finest first, and then what is left. They add up to the picture."""

    def split(_: Window, rest: Tensor) -> Tensor:
        rest = rest.contiguous()
        parts = rest.new_empty(len(rest), OCTAVES + 1, *rest.shape[1:])
        for octave in range(OCTAVES):
            softer = softened(rest, 1 << octave)
            torch.sub(rest, softer, out=parts[:, octave])
            rest = softer
        parts[:, -1] = rest
        return parts.flatten(1, 2)

    channels = 3 * (OCTAVES + 1)
    return Local(split, picture, channels=channels, reach=(1 << OCTAVES) - 1, footprint=channels + 9)


class _Stretched(Field):
    def __init__(self, source: Field, factor: int, size: Size, smooth: bool) -> None:
        footprint = source.footprint / factor**2 + source.channels
        super().__init__(source.batch, source.channels, size, footprint, (source.reach + 1) * factor)
        self.source, self.factor, self.smooth = source, factor, smooth

    def read(self, window: Window) -> Tensor:
        outer = window.shrunk(self.factor).widened(self.smooth, self.source.size)
        tile, mode = self.source.read(outer), "bilinear" if self.smooth else "nearest"
        tile = F.interpolate(
            tile if self.channels > FEW_CHANNELS else tile.contiguous(), scale_factor=self.factor, mode=mode
        )
        return window.within(outer.grown(self.factor)).cut(tile)


def stretched(source: Field, factor: int, size: Size, smooth: bool = True) -> Field:
    """The opposite of `pooled`: each position covers `factor` positions a side of a field of `size`."""
    return source if factor == 1 else _Stretched(source, factor, size, smooth)


def regridded(source: Field, old: int, new: int, picture: Size, smooth: bool = True) -> Field:
    """A map of a picture, from one stride to another."""
    return pooled(source, new // old) if new >= old else stretched(source, old // new, grid(picture, new), smooth)
