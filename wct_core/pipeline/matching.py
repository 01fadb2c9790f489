"""One pass of `paint` on its own, from features that were made step by step."""

from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import frame
from ..steps.canvas import Canvas, composite
from ..steps.features import Features, Whitening
from ..steps.pixels import Pixels
from .ways.paint import PaintLoop

FINEST_LEVEL = 2


def matched_pictures(loop: PaintLoop, given: Features, pixels: Pixels, photos: Pixels | None, engine: Engine) -> Tensor:
    """`given` are coloured features of `pixels`. With `photos`, those are the paintings of these so far."""
    if isinstance(given.last, Whitening):
        raise WCTError("These features are whitened, so they resemble no style. Put a Color node before Match.")
    if given.level < FINEST_LEVEL:
        raise WCTError(f"Level {given.level} is too fine to match. Set Encode to level {FINEST_LEVEL} or deeper.")
    canvas, result, photo = given.canvas, pixels.blank(), None
    if photos:
        photo = Canvas.at(
            canvas.working.size, Canvas.of(photos, None, 1, engine).full, canvas.mask, canvas.weights, engine
        )
    for n in engine.progress.each(range(len(pixels)), share=1):
        own = canvas.frame(n)
        draft = loop.one_pass(frame(given.values, n), given.level, own, photo and photo.frame(n), engine)
        picture = composite(frame(pixels.rgb(engine), n), [(draft.enlarged(engine), own.mask)])
        engine.draw(picture, result[n : n + 1, ..., :3])
    return result
