"""One pass of `paint` on its own, from the paper's features at one level."""

from dataclasses import replace
from functools import partial

from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Field, clamped, frame
from ..model.architecture import stride
from ..painter.loop import Painting
from ..painter.maps import STRIDE, padded
from ..steps.canvas import Canvas, Draft, composite
from ..steps.features import ONLY_WHITENED, Features, Whitening, decode
from ..steps.pixels import Pixels
from .ways.paint import PaintLoop

FINEST_LEVEL = 2


def matched_pictures(loop: PaintLoop, given: Features, pixels: Pixels, photos: Pixels | None, engine: Engine) -> Tensor:
    """`given` are coloured features of `pixels`. With `photos`, those are the paintings of these so far."""
    if isinstance(given.last, Whitening):
        raise WCTError(ONLY_WHITENED)
    if given.level < FINEST_LEVEL:
        raise WCTError(f"Level {given.level} is too fine to match. Set Encode to level {FINEST_LEVEL} or deeper.")
    canvas, result, decoded = given.canvas, pixels.blank(), decode(given, engine.quiet(), grain=0).picture
    if photos:
        canvas = Canvas.at(canvas.working.size, photos.visible(engine), canvas.mask, canvas.weights, engine.quiet())
    for n in engine.progress.each(range(len(pixels)), share=1):
        own, reduction = canvas.frame(n), max(stride(given.level) // STRIDE, 1)
        draft = engine.differentiable(partial(_matched, loop, own, frame(decoded, n), reduction, engine))
        picture = composite(frame(pixels.rgb(engine), n), [(draft.enlarged(engine), own.mask)])
        engine.draw(picture, result[n : n + 1, ..., :3])
    return result


def _matched(loop: PaintLoop, canvas: Canvas, decoded: Field, reduction: int, engine: Engine) -> Draft:
    """The `decoded` features choose the pieces, and those of the finer passes continue them."""
    painter = loop.painter(canvas, engine)
    passes = tuple({x.reduction: x for x in painter.schedule.passes if x.reduction <= reduction}.values())
    painter, sketch = replace(painter, schedule=replace(painter.schedule, passes=passes)), loop.sketch(canvas, painter)
    painting = Painting(sketch, padded(engine.keep(clamped(decoded)).read_all()))
    for _ in passes:
        painting = painter.match(painter.encode(painting))
    return loop.draft(painting, painter, canvas)
