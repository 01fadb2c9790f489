"""The pixels on which a drawing is made: the sketch's own, or a window of a print that is many times as large."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.fields import Size, Window
from ..lots import Lots
from ..maps import structure_tensor

Layer = Callable[["Grid"], Tensor]


@dataclass(frozen=True)
class Grid:
    """A `window` of a sketch of `size`, after that is enlarged by `zoom`, down and across."""

    size: Size
    window: Window
    device: torch.device
    zoom: tuple[float, float] = (1, 1)

    @staticmethod
    def of(picture: Tensor) -> Grid:
        height, width = picture.shape[2:]
        return Grid((height, width), Window(slice(0, 1), 0, height, 0, width), picture.device)

    def positions(self) -> tuple[Tensor, Tensor]:
        """Of its rows [h, 1] and columns [w], in the sketch's pixels."""
        rows, columns = self.window.positions(self.device)
        return (rows[:, None] + 0.5) / self.zoom[0], (columns + 0.5) / self.zoom[1]

    def read(self, values: Tensor, nearest: bool = False) -> Tensor:
        """[1, C, h, w], from a map of the whole sketch at any size."""
        down, across = self.positions()
        values = values.to(self.device)
        for axis, positions in ((3, across), (2, down)):
            count = values.shape[axis]
            at = (positions * (count / self.size[axis - 2]) - 0.5).clamp(0, count - 1)
            before = values.index_select(axis, (at.round() if nearest else at).long().flatten())
            values = before if nearest else before.lerp_(values.index_select(axis, at.ceil().long().flatten()), at % 1)
        return values

    def covered(self, depth: Tensor) -> Tensor:
        """How much of each pixel lies in a shape, from its `depth` in there, in the sketch's pixels."""
        return (depth * self.zoom[0]).add_(0.5).clamp_(0, 1)


def positive(values: Tensor) -> Layer:
    """Where a smooth map [1, 1, h, w] is above 0, with a crisp edge at any size."""
    both = torch.cat([values, structure_tensor(values)[:, 2:].sqrt() / 2 + 1e-5], 1)

    def layer(grid: Grid) -> Tensor:
        height, slope = grid.read(both).split(1, 1)
        return grid.covered(height / slope * (grid.size[0] / values.shape[2]))

    return layer


def noise(like: Tensor, lots: Lots, *sides: float) -> Tensor:
    """[1, 1, h, w], of about unit deviation, with blobs of these sides. Each counts for less than the one before."""
    total = torch.zeros_like(like[:, :1]).contiguous()
    for number, side in enumerate(sides):
        knots = 3.5 * (lots.uniform(1, 1, *(int(n / side) + 2 for n in like.shape[2:])) - 0.5)
        if side > 8:  # or the knots would show
            knots = F.interpolate(knots, scale_factor=4, mode="bicubic")
        total.add_(F.interpolate(knots, like.shape[2:], mode="bilinear"), alpha=0.55**number)
    return total
