"""Pictures and feature maps that are computed one window at a time.

A field asks its sources for exactly the window that it needs, so overlaps always cover the receptive field, and a
tile holds the very numbers that the whole picture would.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..model.network import dense
from .cache import attached, cached

Size = tuple[int, int]  # height, width
FEW_CHANNELS = 8
MOST_TAPS = 1 << 23  # entries of a resampling matrix, which grows with the square of a side
KEPT_TAPS = 1 << 20  # and of one that is kept for the next picture
CPU_ONLY = (torch.uint16, torch.float64)  # many GPUs lack these


class Window(NamedTuple):
    frames: slice
    top: int
    bottom: int
    left: int
    right: int

    @property
    def size(self) -> Size:
        return self.bottom - self.top, self.right - self.left

    def cut(self, tensor: Tensor) -> Tensor:
        """This window of a tensor [B, C, H, W]."""
        return self.of(tensor)[..., self.top : self.bottom, self.left : self.right]

    def of(self, per_frame: Tensor) -> Tensor:
        """This window's entries of a tensor [B, ...]. A batch of one serves every frame."""
        return per_frame if len(per_frame) == 1 else per_frame[self.frames]

    def widened(self, margin: int, size: Size) -> Window:
        """With a margin, as far as a field of `size` has one."""
        rows = max(self.top - margin, 0), min(self.bottom + margin, size[0])
        return Window(self.frames, *rows, max(self.left - margin, 0), min(self.right + margin, size[1]))

    def within(self, outer: Window) -> Window:
        """This window's place in a tile that was read for `outer`."""
        top, left = outer.top, outer.left
        return Window(slice(None), self.top - top, self.bottom - top, self.left - left, self.right - left)

    def shrunk(self, factor: int) -> Window:
        """What covers this window on a grid that is `factor` times as coarse."""
        return Window(
            self.frames, self.top // factor, -(-self.bottom // factor), self.left // factor, -(-self.right // factor)
        )

    def grown(self, factor: int) -> Window:
        return Window(self.frames, self.top * factor, self.bottom * factor, self.left * factor, self.right * factor)

    def positions(self, device: torch.device) -> tuple[Tensor, Tensor]:
        """The numbers of its rows and of its columns."""
        return torch.arange(self.top, self.bottom, device=device), torch.arange(self.left, self.right, device=device)


class Field(ABC):
    """`footprint` is the most values alive at once per position read; `reach` is the overlap, in positions."""

    def __init__(self, batch: int, channels: int, size: Size, footprint: float = 0, reach: float = 0) -> None:
        self.batch, self.channels, self.size = batch, channels, size
        self.footprint, self.reach = max(footprint, channels), reach

    @abstractmethod
    def read(self, window: Window) -> Tensor:
        """Values [frames, channels, h, w]. They may be a view of stored data: never change them."""

    def read_all(self) -> Tensor:
        return self.read(Window(slice(0, self.batch), 0, self.size[0], 0, self.size[1]))


class Stored(Field):
    """A tensor [B, C, H, W], delivered on `device` as `dtype`. Integers are scaled to 0..1."""

    def __init__(self, tensor: Tensor, device: torch.device, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(len(tensor), tensor.shape[1], (tensor.shape[2], tensor.shape[3]))
        self.tensor, self.device, self.dtype = tensor, device, dtype

    def read(self, window: Window) -> Tensor:
        tile = window.cut(self.tensor)
        tile = tile if tile.dtype in CPU_ONLY else tile.to(self.device)  # bytes travel faster than floats
        if not tile.is_floating_point():
            tile = tile.float().div_(torch.iinfo(tile.dtype).max)
        return tile.to(self.dtype).to(self.device)


class Pointwise(Field):
    """`function(window, *tiles)` of fields of one size."""

    def __init__(self, function: Callable[..., Tensor], *sources: Field, channels: int | None = None) -> None:
        footprint = max(source.footprint for source in sources) + sum(source.channels for source in sources[1:])
        batch, reach = max(source.batch for source in sources), max(source.reach for source in sources)
        super().__init__(batch, channels or sources[0].channels, sources[0].size, footprint, reach)
        self.function, self.sources = function, sources

    def read(self, window: Window) -> Tensor:
        return self.function(window, *(source.read(window) for source in self.sources))


class _Resized(Field):
    def __init__(self, source: Field, size: Size, smooth: bool) -> None:
        ratios = [old / new for old, new in zip(source.size, size, strict=True)]
        footprint = source.footprint * ratios[0] * ratios[1] + 2 * source.channels
        super().__init__(source.batch, source.channels, size, footprint, (source.reach + 2) / max(ratios))
        self.source, self.smooth = source, smooth

    def read(self, window: Window) -> Tensor:
        for axis, (first, last) in enumerate((("top", "bottom"), ("left", "right"))):
            start, stop = getattr(window, first), getattr(window, last)
            if stop - start > 1 and (stop - start) ** 2 * self.source.size[axis] > MOST_TAPS * self.size[axis]:
                halves = (window._replace(**{end: (start + stop) // 2}) for end in (last, first))
                return torch.cat([self.read(half) for half in halves], 2 + axis)
        (height, width), small = self.source.size, max(self.source.size) * max(self.size) <= KEPT_TAPS
        taps = _kept_taps if small else _taps
        vertical = taps(height, self.size[0], window.top, window.bottom, self.smooth)
        horizontal = taps(width, self.size[1], window.left, window.right, self.smooth)
        tile = self.source.read(Window(window.frames, *vertical.ends, *horizontal.ends)).float()
        down, across = vertical.on(tile.device), horizontal.on(tile.device)
        rows = tile.permute(0, 2, 3, 1)
        if len(down) <= down.shape[1]:  # the pass that handles the most pixels is the one plain matrix product
            rows = (down @ rows.flatten(2)).view(len(rows), len(down), *rows.shape[2:])
            return (rows.mT.contiguous() @ across.T).permute(0, 2, 1, 3)
        rows = (rows.mT.contiguous() @ across.T).mT
        return (down @ rows.flatten(2)).view(len(rows), len(down), *rows.shape[2:]).permute(0, 3, 1, 2)


@dataclass(frozen=True, eq=False)
class _Taps:
    """A `matrix` that resamples the source's positions between these `ends`."""

    matrix: Tensor
    ends: tuple[int, int]

    def on(self, device: torch.device) -> Tensor:
        """It is uploaded once, since each upload makes a GPU wait."""
        if device not in (copies := attached(self)):
            with torch.inference_mode(False):
                copies[device] = self.matrix.to(device, copy=self.matrix.is_inference())
        return cast(Tensor, copies[device])


def _taps(old: int, new: int, start: int, stop: int, smooth: bool) -> _Taps:
    """Those that make positions start..stop of a side that goes from the `old` length to the `new`."""
    width, radius = max(old / new, 1), 1 if smooth else 3
    centres = (torch.arange(start, stop, dtype=torch.float64) + 0.5) * (old / new) - 0.5
    span = int(radius * width) + 1
    sources = centres.floor().long()[:, None] + torch.arange(1 - span, span + 1)
    distance = ((sources - centres[:, None]) / width).abs()
    weights = (1 - distance if smooth else distance.sinc() * (distance / radius).sinc()) * (distance < radius)
    sources = sources.clamp(0, old - 1)
    first, last = int(sources[0, 0]), int(sources[-1, -1]) + 1
    matrix = torch.zeros(stop - start, last - first)
    return _Taps(
        matrix.scatter_add_(1, sources - first, (weights / weights.sum(1, keepdim=True)).float()), (first, last)
    )


_kept_taps = cached(_taps)


def resized(source: Field, size: Size, smooth: bool = False) -> Field:
    """Antialiased Lanczos resampling, in float32. `smooth` is bilinear instead, which never overshoots."""
    return source if size == source.size else _Resized(source, size, smooth)


class _Pooled(Field):
    def __init__(self, source: Field, stride: int) -> None:
        size = math.ceil(source.size[0] / stride), math.ceil(source.size[1] / stride)
        super().__init__(source.batch, source.channels, size, source.footprint * stride**2, source.reach / stride)
        self.source, self.stride = source, stride

    def read(self, window: Window) -> Tensor:
        frames, top, bottom, left, right = window.grown(self.stride)
        inside = Window(frames, top, min(bottom, self.source.size[0]), left, min(right, self.source.size[1]))
        tile = self.source.read(inside)
        if (right, bottom) != (inside.right, inside.bottom):
            tile = F.pad(tile, (0, right - inside.right, 0, bottom - inside.bottom), "replicate")
        return pool(tile, self.stride)


def pool(values: Tensor, stride: int) -> Tensor:
    """The mean of each square of `stride` positions of [B, C, H, W], whose sides it divides."""
    if stride == 1:
        return values
    if values.shape[1] > FEW_CHANNELS or not values.is_cpu:
        return F.avg_pool2d(dense(values), stride)
    rows = values.unflatten(2, (-1, stride)).sum(3)  # for few channels, this is several times avg_pool2d's speed
    first, *others = rows.unflatten(3, (-1, stride)).unbind(4)
    total: Tensor = sum(others, first)
    return total.div_(stride**2)


def pooled(source: Field, stride: int) -> Field:
    """The mean of each square of `stride` positions."""
    return source if stride == 1 else _Pooled(source, stride)


class _Frame(Field):
    def __init__(self, source: Field, number: int) -> None:
        super().__init__(1, source.channels, source.size, source.footprint, source.reach)
        self.source, self.frames = source, slice(number, number + 1)

    def read(self, window: Window) -> Tensor:
        return self.source.read(window._replace(frames=self.frames))


def frame(source: Field, number: int) -> Field:
    """One frame of a batch. A batch of one serves every frame."""
    return source if source.batch == 1 else _Frame(source, number)


class _Stacked(Field):
    def __init__(self, frames: Sequence[Field]) -> None:
        footprint, reach = max(each.footprint for each in frames), max(each.reach for each in frames)
        super().__init__(len(frames), frames[0].channels, frames[0].size, footprint + frames[0].channels, reach)
        self.frames = frames

    def read(self, window: Window) -> Tensor:
        return torch.cat([each.read(window._replace(frames=slice(0, 1))) for each in self.frames[window.frames]])


def stacked(frames: Sequence[Field]) -> Field:
    """The opposite of `frame`."""
    return _Stacked(frames)


def clamped(source: Field) -> Field:
    return Pointwise(lambda _, tile: tile.float().clamp(0, 1), source)


def beside(first: Field, second: Field) -> Field:
    return Pointwise(lambda _, a, b: torch.cat([a, b], 1), first, second, channels=first.channels + second.channels)


def product(first: Field, second: Field | None) -> Field:
    return Pointwise(lambda _, a, b: a * b, first, second) if second else first


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
