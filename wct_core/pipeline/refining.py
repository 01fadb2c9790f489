"""Refinement on its own, from any picture."""

from dataclasses import replace

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, frame, resized
from ..model.model import Model
from ..steps.canvas import Canvas, composite
from ..steps.features import encode
from ..steps.pixels import Pixels
from ..strokes.refine import Objective, content_level, refined
from ..styles.style import Style
from .ways.pieces import STORES


def refine_pictures(
    pictures: Pixels, photos: Pixels, style: Style, model: Model, steps: int, mask: Field | None, engine: Engine
) -> tuple[Tensor, float, float]:
    """The refined pictures, and their mean loss before and after. A large one changes as its preview does."""
    result, before, after = pictures.blank(), 0.0, 0.0
    engine = replace(engine, budget=engine.budget // STORES)
    for n in engine.progress.each(range(len(pictures)), share=1):
        own = mask and frame(mask, n)
        canvas, photo = (
            Canvas.of(Pixels(each.tensor[n : n + 1]), own, 1, engine.quiet()) for each in (pictures, photos)
        )
        objective = Objective(
            encode(model, replace(photo, weights=canvas.weights), content_level(model), engine.quiet()), style.moments
        )
        picture, first, last = refined(canvas.working, objective, steps, engine)
        before, after = before + first / len(pictures), after + last / len(pictures)
        change = engine.keep(Pointwise(lambda _, a, b: a - b, picture, canvas.working))
        whole = Pointwise(lambda _, a, b: a + b, canvas.full, resized(change, pictures.size))
        engine.draw(composite(canvas.full, [(whole, own)]), result[n : n + 1, ..., :3])
    return result, before, after
