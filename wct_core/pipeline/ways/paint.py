"""Painting: the paper's whitened and coloured features choose pieces of the style, from coarse to fine."""

from __future__ import annotations

from dataclasses import replace

from ...engine.engine import Engine
from ...engine.fields import Field
from ...steps.canvas import Canvas, Draft
from ...steps.features import Features, Whitening, colour, encode
from ...strokes import tuning
from ...strokes.finish import fidelity_of, finished
from ...strokes.index import Index
from ...strokes.match import match, pass_at
from ...strokes.refine import Objective, content_level, refined
from ...strokes.render import Pieces
from ...strokes.sketch import Sketch
from ...strokes.strokes import Strokes, encoded, scale_for
from ...transform import limits
from .pieces import STORES, PiecesLoop


class PaintLoop(PiecesLoop):
    def __call__(self, canvas: Canvas, engine: Engine) -> Draft:
        model, settings, strokes = self.model, self.settings, self._strokes(canvas, replace(engine, rough=True))
        engine = replace(engine, budget=engine.budget // STORES, rough=True)
        sketch, part = self._prepared(canvas, strokes, engine).of_part(), canvas.part
        scales = [scale_for(stride, model) for stride in tuning.PASSES]
        passes = list(zip(scales, strokes.indices(scales, engine.quiet()), strict=True))
        content, matches, pieces = (content_level(model), 1), None, None
        photo = encoded(sketch.canvas, [*scales, content], model, engine.quiet())
        # A part's own moments say nothing of the painting's.
        whole = encoded(sketch.whole.canvas, scales, model, engine.quiet()) if sketch.whole else photo
        for scale, index in engine.progress.each(passes, share=0.9 / (1 + settings.refine / 4)):
            wanted, so_far = self._moved(photo[scale], index, whole[scale]), None
            if pieces:
                painted = replace(sketch.canvas, working=part.pinned(pieces, 1, engine.quiet()) if part else pieces)
                features = encoded(painted, [scale], model, engine)[scale]
                so_far = features.values if part else self._moved(features, index)
            how = pass_at(index.stride, settings.abstraction)
            matches = match(wanted, so_far, matches, sketch, index, how, settings.seed, engine)
            engine.show(pieces := Pieces(matches, strokes.atlas.pixels, sketch.picture.size))
        assert matches
        picture = finished(matches, sketch, strokes.atlas, self.settings.abstraction, engine)
        if settings.refine:
            objective = Objective(photo[content], self.style.moments)
            picture = refined(picture, objective, settings.refine, engine)[0]
        return self._draft(self._in_palette(picture, sketch, engine), canvas, sketch, strokes, matches, engine)

    def one_pass(self, given: Field, level: int, canvas: Canvas, photo: Canvas | None, engine: Engine) -> Draft:
        """Matches the `given` coloured features of `canvas`. With a `photo`, they are of the painting so far."""
        strokes = self._strokes(photo or canvas, engine)
        sketch = self._prepared(photo or canvas, strokes, engine)
        [index] = strokes.indices([(level, 1)], engine.quiet())
        wanted, so_far = given, None
        if photo:
            wanted, so_far = self._moved(encode(self.model, sketch.canvas, level, engine), index), given
        how = pass_at(index.stride, self.settings.abstraction)
        matches = match(wanted, so_far, None, sketch, index, how, self.settings.seed, engine)
        picture = finished(matches, sketch, strokes.atlas, self.settings.abstraction, engine)
        return self._draft(picture, photo or canvas, sketch, strokes, matches, engine)

    def _prepared(self, canvas: Canvas, strokes: Strokes, engine: Engine) -> Sketch:
        fidelity = fidelity_of(canvas, strokes.atlas, self.settings.abstraction, engine.quiet())
        return self._sketch(canvas, strokes.atlas, fidelity, engine)

    def _moved(self, features: Features, index: Index, measured: Features | None = None) -> Field:
        """Whitened and coloured, with less gain than `stylize` allows: it would turn a faint gradient into blotches."""
        measured = measured or features
        whitening = Whitening(self.settings.method, measured.moments, limits.contrast(measured.canvas.colours) / 2)
        return colour(replace(features, last=whitening), index.moments, 1).values
