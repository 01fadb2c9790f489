"""WCT_PAINTING: paintings between two of the painter's steps. They wait on the CPU, so that they hold no GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import NoReturn

import torch
from torch import Tensor

from ..wct_core.basics.errors import WCTError
from ..wct_core.engine.engine import Engine
from ..wct_core.painter.loop import Painter, Painting
from ..wct_core.pipeline.ways.brush import BrushLoop
from ..wct_core.steps.canvas import Canvas
from ..wct_core.steps.pixels import Pixels, check_pairing
from .wires import ModelWire, image_out

CPU = torch.device("cpu")


@dataclass(frozen=True)
class PaintingWire:
    """It has a painting for each frame of its `pixels`. From Encode to Match, it travels as features."""

    loop: BrushLoop
    model: ModelWire
    pixels: Pixels
    paintings: tuple[Painting, ...] = ()

    @staticmethod
    def sketched(loop: BrushLoop, model: ModelWire, pixels: Pixels, faithful: Tensor | None) -> PaintingWire:
        wire, paintings = PaintingWire(loop, model, pixels), []
        check_pairing(len(pixels), 1 if faithful is None else len(faithful), "masks")
        for number, canvas, painter in wire._frames(wire.engine()):
            if faithful is not None:
                canvas = replace(canvas, faithful=pixels.mask(faithful[[number % len(faithful)]], painter.engine))
            sketch = loop.sketch(canvas, painter)
            paintings.append(Painting(sketch, sketch.picture).to(CPU))
        return replace(wire, paintings=tuple(paintings))

    def after(self, step: Callable[[Painter, Painting], Painting]) -> PaintingWire:
        def attempt(number: int, painter: Painter) -> Painting:
            return step(painter, self.paintings[number].to(painter.engine.device)).to(CPU)

        paintings = [x.engine.differentiable(partial(attempt, n, x)) for n, _, x in self._frames(self.engine())]
        return replace(self, paintings=tuple(paintings))

    def loss(self) -> float:
        def measured(number: int, painter: Painter) -> float:
            painting = self.paintings[number].to(painter.engine.device)
            return float(painter.loss(painting)(painting.picture))

        return fmean(x.engine.guarded(partial(measured, n, x)) for n, _, x in self._frames(self.engine().quiet()))

    def picture(self) -> Tensor:
        result = self.pixels.blank()
        for number, canvas, painter in self._frames(self.engine().quiet()):
            draft = self.loop.draft(self.paintings[number].to(painter.engine.device), painter, canvas)
            painter.engine.draw(draft.enlarged(painter.engine), result[number : number + 1, ..., :3])
        return image_out(result)

    def refuse(self, **inputs: object) -> None:
        for name in (name for name, value in inputs.items() if value is not None):
            raise WCTError(f"A painting from a Sketch node takes no {name} here. Disconnect that input.")

    def engine(self) -> Engine:
        return self.model.engine(self.pixels)

    @property
    def features(self) -> NoReturn:
        raise WCTError(
            "These features are a painting's. Only Whiten, Color and Match take them; Match gives its image."
        )

    def _frames(self, engine: Engine) -> Iterator[tuple[int, Canvas, Painter]]:
        for number in engine.progress.each(range(len(self.pixels)), share=1):
            frame = Pixels(self.pixels.tensor[number : number + 1])
            canvas = Canvas.of(frame, None, self.loop.settings.stroke_size, engine.quiet())
            yield number, canvas, self.loop.painter(canvas, engine)
