"""Painting: the paper's whitened and coloured features choose pieces of the style, from coarse to fine."""

from __future__ import annotations

import math
from dataclasses import replace

from torch import Tensor

from ...engine.engine import Engine
from ...engine.fields import Field, Pointwise, Window
from ...engine.local import blurred
from ...steps.canvas import Canvas, Draft
from ...steps.features import Features, Whitening, colour, encode, whiten
from ...strokes import tuning
from ...strokes.finish import finished
from ...strokes.index import Index
from ...strokes.match import match, pass_at
from ...strokes.print_size import PaintedDraft
from ...strokes.refine import Objective, content_level, refined
from ...strokes.render import Pieces
from ...strokes.search import Matches
from ...strokes.sketch import Sketch
from ...strokes.strokes import Strokes, encoded, scale_for
from ...transform import limits
from .loop import Loop

STORES = 4  # about as many feature maps are alive at once


class PaintLoop(Loop):
    BATCHES = False

    def __call__(self, canvas: Canvas, engine: Engine) -> Draft:
        model, settings, engine = self.model, self.settings, replace(engine, budget=engine.budget // STORES, rough=True)
        strokes, sketch = self._prepared(canvas, engine)
        scales = [scale_for(stride, model) for stride in tuning.PASSES]
        passes = list(zip(scales, strokes.indices(scales, engine.quiet()), strict=True))
        photo, matches = encoded(sketch.canvas, scales, model, engine.quiet()), None
        for scale, index in engine.progress.each(passes, share=0.9 / (1 + settings.refine / 4)):
            wanted, so_far = self._moved(photo[scale], index), None
            if matches:
                painted = replace(canvas, working=Pieces(matches, strokes.atlas.pixels, canvas.working.size))
                so_far = self._moved(encoded(painted, [scale], model, engine)[scale], index)
            how = pass_at(index.stride, settings.abstraction)
            matches = match(wanted, so_far, matches, sketch, index, how, settings.seed, engine)
        assert matches
        picture = finished(matches, sketch, strokes.atlas, engine)
        if settings.refine:
            objective = Objective(photo[content_level(model), 1], self.style.moments)
            picture = refined(picture, objective, settings.refine, engine)
        return self._draft(picture, canvas, sketch, strokes, matches, engine)

    def one_pass(self, given: Field, level: int, canvas: Canvas, photo: Canvas | None, engine: Engine) -> Draft:
        """Matches the `given` coloured features of `canvas`. With a `photo`, they are of the painting so far."""
        strokes, sketch = self._prepared(photo or canvas, engine)
        [index] = strokes.indices([(level, 1)], engine.quiet())
        wanted, so_far = given, None
        if photo:
            wanted, so_far = self._moved(encode(self.model, sketch.canvas, level, engine), index), given
        how = pass_at(index.stride, self.settings.abstraction)
        matches = match(wanted, so_far, None, sketch, index, how, self.settings.seed, engine)
        picture = finished(matches, sketch, strokes.atlas, engine)
        return self._draft(picture, photo or canvas, sketch, strokes, matches, engine)

    def whitenings(self, clip: Canvas, engine: Engine) -> list[Whitening]:
        """Only that of the pixels, which sets the palette."""
        whitening = whiten(encode(self.model, clip, 0, engine), self.settings.method, self.settings.statistics).last
        assert isinstance(whitening, Whitening)
        return [whitening]

    def _prepared(self, canvas: Canvas, engine: Engine) -> tuple[Strokes, Sketch]:
        strokes = Strokes.of(self.style, canvas.full.size, self.settings.style_scale, self.model, engine.quiet())
        [whitening] = self.steady or self.whitenings(canvas, engine)
        return strokes, Sketch.of(canvas, whitening, strokes.atlas, self.settings.abstraction, engine.quiet())

    def _moved(self, features: Features, index: Index) -> Field:
        """Whitened and coloured, with less gain than `stylize` allows: it would turn a faint gradient into blotches."""
        whitening = Whitening(self.settings.method, features.moments, limits.contrast(features.canvas.colours) / 2)
        return colour(replace(features, last=whitening), index.moments, 1).values

    def _draft(
        self, picture: Field, canvas: Canvas, sketch: Sketch, strokes: Strokes, matches: Matches, engine: Engine
    ) -> Draft:
        strength = self.settings.strength
        contrast = float(limits.contrast(canvas.colours))
        if contrast < 1:  # a flat photo stays flat, as the end of a fade must
            picture = Pointwise(lambda _, flat, rgb: flat.lerp(rgb, contrast), sketch.picture, picture)
        if strength < 1:
            picture = _weakened(engine.store(picture), canvas.working, strength)
        return PaintedDraft(
            picture, canvas, sketch, strokes, matches, math.sqrt(strength) * contrast, self.settings.seed
        )


def _weakened(painted: Field, photo: Field, strength: float) -> Field:
    """Strokes fade more slowly than colours, or half a painting would look like a double exposure."""
    change = Pointwise(lambda _, a, b: a - b, painted, photo)

    def weaken(_: Window, rgb: Tensor, whole: Tensor, broad: Tensor) -> Tensor:
        return rgb + strength * broad + math.sqrt(strength) * (whole - broad)

    return Pointwise(weaken, photo, change, blurred(change, 3))
