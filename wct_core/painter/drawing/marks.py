"""A drawing, and how it takes the grain and the marks of the pieces that the painter lays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...scene.subject import between
from ..maps import blur
from .medium import FLAT, LINE, Medium


@dataclass(frozen=True, eq=False)
class Drawing:
    """Its `tones` [1, 3, H, W] lie under the `lines` [1, 1, H, W], which say how far ink covers each pixel."""

    medium: Medium
    kind: str
    tones: Tensor
    lines: Tensor

    @property
    def picture(self) -> Tensor:
        return self.tones.lerp(self.medium.ink, self.lines)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> Drawing:
        return replace(self, tones=change(self.tones), lines=change(self.lines))

    def marked(self, pieces: Tensor) -> Tensor:
        """The picture with the marks of the `pieces` [1, 3, H, W], but with its own tones."""
        medium = self.medium
        own, theirs = medium.darkness(self.tones).clamp(0, 1), medium.darkness(pieces)
        marks = theirs - blur(theirs, 1, 2, 4, 6)
        if self.kind == LINE:
            marks = marks / (blur(marks.square(), 2, 4, 6).sqrt() + 0.015)
            soft = 1 - (1 - own * 0.97) ** (0.6 * marks.clamp(-3, 2)).exp()
            hard = between(torch.sigmoid(1.8 * marks) + 1.15 * own, (0.925, 1.175)) * between(own, (0.02, 0.08))
            return torch.lerp(medium.paper, medium.ink, soft.lerp(hard, medium.hardness).maximum(self.lines))
        limit = 2 * medium.grain / medium.span + 1e-4 if self.kind == FLAT else 0.01 + 0.15 * own.sqrt()
        return self.picture.sub(limit * torch.tanh(marks / limit), alpha=medium.span).clamp(0, 1)
