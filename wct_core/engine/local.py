"""Fields that look at a neighbourhood, and the filters that they are made of."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .cache import cached
from .fields import FEW_CHANNELS, Field, Size, Window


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
    # One launch instead of five, but three times as slow on a CPU. For a single channel, cuDNN might choose an
    # algorithm that rounds a sum of positive values to below 0.
    if not x.is_cpu and x.shape[1] > 1:
        return F.conv2d(x, _binomial(x.shape[1], x.dtype, x.device), dilation=step, groups=x.shape[1])
    x = torch.add(x[..., :height, :], x[..., step:-step, :], alpha=2).add_(x[..., 2 * step :, :])
    return torch.add(x[..., :width], x[..., step:-step], alpha=2).add_(x[..., 2 * step :]).div_(16)


@cached
def _binomial(channels: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        taps = 2 - (torch.arange(3, device=device) - 1).abs()
        return (taps[:, None] * taps / 16).to(dtype).repeat(channels, 1, 1, 1)


def filled(values: Tensor, known: Tensor) -> Tensor:
    """Where `known` [B, 1, H, W] is 0, the values of the nearest known pixels: push and pull (Gortler et al., 1996)."""
    if values.shape[2:] == (1, 1):
        return values
    sums, weights = (F.avg_pool2d(each.contiguous(), 2, ceil_mode=True) for each in (values * known, known))
    around = softened(filled(sums / (weights + 1e-12), (4 * weights).clamp(max=1)))
    return F.interpolate(around, values.shape[2:], mode="bilinear").lerp(values, known.clamp(max=1))


def blurred(source: Field, octaves: int) -> Field:
    """Without what is finer than about 2 ** (octaves + 1) positions."""

    def blur(_: Window, tile: Tensor) -> Tensor:
        for octave in range(octaves):
            tile = softened(tile, 1 << octave)
        return tile

    return Local(blur, source, channels=source.channels, reach=(1 << octaves) - 1, footprint=3 * source.channels)


class _Stretched(Field):
    def __init__(self, source: Field, factor: int, size: Size) -> None:
        footprint = source.footprint / factor**2 + source.channels
        super().__init__(source.batch, source.channels, size, footprint, (source.reach + 1) * factor)
        self.source, self.factor = source, factor

    def read(self, window: Window) -> Tensor:
        outer = window.shrunk(self.factor).widened(1, self.source.size)
        tile = self.source.read(outer)
        tile = F.interpolate(
            tile if self.channels > FEW_CHANNELS else tile.contiguous(), scale_factor=self.factor, mode="bilinear"
        )
        return window.within(outer.grown(self.factor)).cut(tile)


def stretched(source: Field, factor: int, size: Size) -> Field:
    """The opposite of `pooled`: each position covers `factor` positions a side of a field of `size`."""
    return source if factor == 1 else _Stretched(source, factor, size)
