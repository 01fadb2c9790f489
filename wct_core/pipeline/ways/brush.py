"""Brushing: at each scale, the picture finds its pieces of the style, takes their fine bands, and descends to them."""

from dataclasses import replace

from ...engine.engine import Engine
from ...engine.fields import Pointwise
from ...engine.local import bands
from ...looks.settings import MAX_SEED
from ...steps.canvas import Canvas, Draft
from ...strokes import brush_tuning as tuning
from ...strokes.descent import descended
from ...strokes.easel import Easel
from ...strokes.finish import with_contrast
from ...strokes.guide import Guide, with_open_shadows
from ...strokes.likeness import Likeness
from .pieces import STORES, PiecesLoop


class BrushLoop(PiecesLoop):
    def __call__(self, canvas: Canvas, engine: Engine) -> Draft:
        settings, strokes = self.settings, self._strokes(canvas, replace(engine, rough=True), tuning.SLACK)
        engine = replace(engine, budget=engine.budget // STORES, rough=True)
        on_device = Pointwise(lambda _, rgb: rgb, canvas.working)  # it is read many times
        canvas = replace(canvas, working=engine.quiet().store(on_device))
        atlas, guide = strokes.weighted_atlas(engine.quiet()), Guide.of(canvas, settings.abstraction, engine.quiet())
        likeness = Likeness.of(canvas, settings.faces, settings.skin, engine.quiet())
        guide = likeness.guided(guide, atlas, engine.quiet()) if likeness else guide
        sketch, picture, matches = self._sketch(canvas, atlas, guide.care, engine), None, None
        sketch = likeness.sketched(sketch, atlas, engine.quiet()) if likeness else sketch
        if part := canvas.part:
            sketch, guide, likeness = sketch.of_part(), part.cut(guide), part.cut(likeness)
        for coat in tuning.COATS[settings.effort]:
            easel = Easel(coat, strokes, sketch, guide, engine.quiet())
            picture = easel.primed(picture)
            for turn in engine.progress.each(range(coat.rounds), share=0.8 / coat.reduction**1.5):
                if coat.search:
                    seen = part.pinned(picture, coat.reduction, engine.quiet()) if part else picture
                    matches = easel.matched(seen, matches, coat.search, (settings.seed + turn) & MAX_SEED)
                assert matches
                picture = easel.laid(picture, matches)
                if coat.steps:
                    picture = descended(picture, easel.aim(matches), coat.steps, coat.rate, engine)
            if likeness:
                picture = likeness.wiped(picture, sketch.picture, coat.reduction, engine.quiet())
            engine.show(picture)
        assert picture
        assert matches
        picture = with_contrast(bands(picture), tuning.BAND_GAINS, sketch, atlas, engine)
        picture = guide.unfaded(engine.store(picture), sketch.picture, atlas.breadth, engine.quiet())
        picture = self._in_palette(picture, sketch, engine)
        if likeness:
            picture = likeness.restored(engine.store(picture), sketch.picture, engine.quiet())
        return self._draft(picture, canvas, sketch, strokes, matches, engine)

    def _photo(self, canvas: Canvas, engine: Engine) -> Canvas:
        return with_open_shadows(canvas, engine.quiet())
