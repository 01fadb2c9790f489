"""A drawing, and how it takes the grain and the marks of the pieces that the painter lays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...engine.fields import Size
from ...images.picture import luma
from ..maps import blur
from .grid import Layer


@dataclass(frozen=True, eq=False)
class Drawing:
    """`layer` draws any window of it, at any multiple of its `size`. `picture` [1, 3, H, W] is what the painter works
    on, and `grain` [1, 1, H, W] the most that the painter's marks may change its brightness.
    """

    layer: Layer
    size: Size
    picture: Tensor
    grain: Tensor

    def mapped(self, change: Callable[[Tensor], Tensor]) -> Drawing:
        return replace(self, picture=change(self.picture), grain=change(self.grain))

    def marked(self, pieces: Tensor) -> Tensor:
        """The picture with the marks of the `pieces` [1, 3, H, W], but with its own tones."""
        light = luma(pieces)
        marks = light - blur(light, 1, 2)
        return self.picture.addcmul(self.grain, torch.tanh(marks / (self.grain + 1e-6))).clamp(0, 1)
