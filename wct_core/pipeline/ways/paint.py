"""Painting: brushing, by a schedule that holds on to the photo's edges."""

from dataclasses import replace

from ...painter.loop import Painter
from ...painter.schedules import Schedule, for_paint
from ...painter.sketch import Sketch
from ...steps.canvas import Canvas
from .brush import BrushLoop


class PaintLoop(BrushLoop):
    @property
    def schedule(self) -> Schedule:
        return for_paint(self.model, self.settings.refine)

    def sketch(self, canvas: Canvas, painter: Painter) -> Sketch:
        """It has no dials for faces and skin, so they fade as the abstraction rises. It never draws."""
        share = 1 - self.settings.abstraction
        settings = replace(self.settings, faces=share, skin=share, medium="paint")
        return BrushLoop.sketch(replace(self, settings=settings), canvas, painter)
