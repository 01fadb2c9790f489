"""A model's layers, and affine maps, as fields."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..model.architecture import GRAIN_PLANES, OPS, POOLS
from ..model.network import dense, pad, pool
from ..transform.transfer import Affine
from .cache import cached
from .fields import Field, Size, Window
from .kernels import Kernel

NOISE_PERIOD = 251  # each level repeats at its own scale, so their sum does not visibly repeat


@dataclass(frozen=True)
class Grain:
    """The decoder's noise, fixed to the picture's grid. `brushwork` [B] scales every plane, `amount` the noisy ones."""

    brushwork: Tensor
    amount: float
    seed: int

    def add(self, x: Tensor, window: Window, weight: Tensor) -> Tensor:
        """Adds the planes, mixed by `weight` [channels, planes], to the tile `x` in place."""
        table = _noise(self.seed, x.shape[1], x.device, x.dtype)
        rows, columns = (each % NOISE_PERIOD for each in window.positions(x.device))
        planes = table.index_select(0, rows).index_select(1, columns).flatten(0, 1)
        mix = weight.T * weight.new_tensor([1, *[self.amount] * (GRAIN_PLANES - 1)])[:, None]
        mixes = (window.of(self.brushwork).float().view(-1, 1, 1) * mix).to(x).expand(len(x), -1, -1)
        x = x.permute(0, 2, 3, 1).contiguous()
        x.view(len(x), -1, x.shape[-1]).baddbmm_(planes.expand(len(x), -1, -1), mixes)
        return x.permute(0, 3, 1, 2)


@cached
def _noise(seed: int, salt: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    # RandomState's stream is frozen, so a seed means the same picture in every release of NumPy.
    table = np.random.RandomState([seed, salt]).standard_normal((NOISE_PERIOD, NOISE_PERIOD, GRAIN_PLANES))
    table[..., 0] = 1
    return torch.from_numpy(table).to(dtype).to(device)


class Mapped(Field):
    """`source` after `affine`, in float32. Further maps compose with it, and a convolution absorbs it."""

    def __init__(self, source: Field, affine: Affine) -> None:
        if isinstance(source, Mapped):
            affine, source = affine.after(source.affine), source.source
        super().__init__(source.batch, source.channels, source.size, source.footprint, source.reach)
        self.source: Field = source
        self.affine: Affine = affine

    def read(self, window: Window) -> Tensor:
        tile = self.source.read(window)
        samples = tile.float().permute(0, 2, 3, 1).flatten(1, 2)
        moved = Affine(window.of(self.affine.matrix), window.of(self.affine.offset))(samples)
        return moved.view(-1, *tile.shape[2:], tile.shape[1]).permute(0, 3, 1, 2)


def through(source: Field, block: list[Kernel], picture: Size, stride: int, grain: Grain | None) -> Field:
    """`source`, which has one position per `stride` pixels of `picture`, after `block`."""
    if isinstance(source, Mapped) and (first := block[0].absorbing(source.affine)):
        source, block = source.source, [first, *block[1:]]
    step = float(stride)
    for kernel in block:
        step /= OPS[kernel.layer.op][1]
        source = _Layer(source, kernel, (math.ceil(picture[0] / step), math.ceil(picture[1] / step)), grain)
    return source


class _Layer(Field):
    def __init__(self, source: Field, kernel: Kernel, size: Size, grain: Grain | None) -> None:
        side, scale = OPS[kernel.layer.op]
        channels = kernel.layer.channels or source.channels
        footprint = max(source.footprint / scale**2, source.channels / scale**2 + channels)
        super().__init__(source.batch, channels, size, footprint, source.reach * scale + (side == 3))
        self.source, self.kernel, self.grain = source, kernel, grain if kernel.layer.grain else None

    def read(self, window: Window) -> Tensor:
        frames, top, bottom, left, right = window
        kernel, op = self.kernel, self.kernel.layer.op
        if op in POOLS:
            height, width = self.source.size
            return pool(
                self.source.read(Window(frames, 2 * top, min(2 * bottom, height), 2 * left, min(2 * right, width))), op
            )
        side, scale = OPS[op]
        margin = int(side == 3)
        if scale == 1:
            x = self._padded(
                Window(frames, top - margin, bottom + margin, left - margin, right + margin), kernel.padding
            )
            if self.grain is None:
                return kernel(x, kernel.layer.relu)
            x = self.grain.add(kernel(x, relu=False), window, kernel.unit.grain.detach())
            return x.relu_() if kernel.layer.relu else x
        # Reflecting a doubled border repeats it. The kernel's output starts at 2 * first + margin.
        needed = Window(
            frames, (top - margin) // 2, (bottom + margin + 1) // 2, (left - margin) // 2, (right + margin + 1) // 2
        )
        x = kernel(self._padded(needed, "zeros" if kernel.padding == "zeros" else "replicate"), kernel.layer.relu)
        down, across = top - 2 * needed.top - margin, left - 2 * needed.left - margin
        return x[..., down : down + bottom - top, across : across + right - left]

    def _padded(self, window: Window, padding: str) -> Tensor:
        """Reads a window that may stick out. Tiles inside the picture need no padding, and so no copy."""
        frames, top, bottom, left, right = window
        height, width = self.source.size
        inside = Window(frames, max(top, 0), min(bottom, height), max(left, 0), min(right, width))
        sides = inside.left - left, right - inside.right, inside.top - top, bottom - inside.bottom
        return pad(dense(self.source.read(inside)), sides, padding)
