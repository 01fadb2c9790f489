"""A drawing at more than its working size: drawn again, so that its lines and the edges of its shapes stay crisp."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ...engine.engine import Engine
from ...engine.fields import Field, Pointwise, Stored, Window, clamped, resized
from ...steps.canvas import Draft
from .grid import Grid
from .marks import Drawing

FOOTPRINT = 48  # values that drawing keeps alive for each pixel


@dataclass(frozen=True, eq=False)
class DrawnDraft(Draft):
    """`amount` is how much of the finest detail is the drawing's, and not the photo's. A part begins at `corner`."""

    drawing: Drawing
    amount: float
    corner: tuple[int, int]

    def enlarged(self, engine: Engine) -> Field:
        full, (height, width) = self.canvas.full, self.picture.size
        if math.prod(full.size) <= height * width:
            return resized(clamped(self.picture), full.size)
        small = Stored(self.drawing.picture[..., :height, :width], engine.device)
        rest = Pointwise(lambda _, x, a, b: x - a.lerp(b, self.amount), self.picture, self.canvas.working, small)
        zoom = full.size[0] / height, full.size[1] / width
        large = _Drawn(self.drawing, full, zoom, self.corner, engine.device)
        grain = resized(engine.keep(rest), full.size)
        return Pointwise(lambda _, x, a, b: x + a.lerp(b, self.amount), grain, full, large)


class _Drawn(Field):
    def __init__(
        self, drawing: Drawing, like: Field, zoom: tuple[float, float], corner: tuple[int, int], device: torch.device
    ) -> None:
        super().__init__(1, 3, like.size, FOOTPRINT)
        self.drawing, self.zoom, self.device = drawing, zoom, device
        self.top, self.left = (round(at * factor) for at, factor in zip(corner, zoom, strict=True))

    def read(self, window: Window) -> Tensor:
        frames, top, bottom, left, right = window
        window = Window(frames, top + self.top, bottom + self.top, left + self.left, right + self.left)
        return self.drawing.layer(Grid(self.drawing.size, window, self.device, self.zoom))
