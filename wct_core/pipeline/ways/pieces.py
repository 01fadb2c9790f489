"""What the ways that lay pieces of the style share: their beginning and their end."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ...engine.engine import Engine
from ...engine.fields import Field, Pointwise, Window, pooled, resized
from ...engine.layers import Mapped
from ...engine.local import blurred
from ...steps.canvas import Canvas, Draft
from ...steps.features import Whitening, encode, whiten
from ...strokes.atlas import Atlas
from ...strokes.print_size import PaintedDraft
from ...strokes.search import Matches
from ...strokes.sketch import Sketch
from ...strokes.strokes import Strokes
from ...transform import limits
from ...transform.moments import Moments
from ...transform.transfer import transfer
from .loop import Loop

STORES = 4  # about as many feature maps are alive at once
BROAD, PALETTE_GAIN = 16, 1.5  # the pixels over which a palette is averaged, and the most that it may stretch a colour


class PiecesLoop(Loop):
    BATCHES = False

    def whitenings(self, clip: Canvas, engine: Engine) -> list[Whitening]:
        """Only that of the pixels, which sets the palette."""
        return [self._whitening(self._photo(clip, engine), engine)]

    def _whitening(self, photo: Canvas, engine: Engine) -> Whitening:
        whitening = whiten(encode(self.model, photo, 0, engine), self.settings.method, self.settings.statistics).last
        assert isinstance(whitening, Whitening)
        return whitening

    def _photo(self, canvas: Canvas, engine: Engine) -> Canvas:
        """What the sketch is made from."""
        return canvas

    def _strokes(self, canvas: Canvas, engine: Engine, slack: float = 0) -> Strokes:
        return Strokes.of(self.style, canvas.full.size, self.settings.style_scale, self.model, engine.quiet(), slack)

    def _sketch(self, canvas: Canvas, atlas: Atlas, fidelity: Field, engine: Engine) -> Sketch:
        photo = self._photo(canvas, engine)
        [whitening] = self.steady or [self._whitening(photo, engine)]
        return Sketch.of(photo, whitening, atlas, fidelity, engine.quiet())

    def _in_palette(self, picture: Field, sketch: Sketch, engine: Engine) -> Field:
        """A part gets the colours of the earlier painting, unless an amount asks for some of the photo's."""
        if not (sketch.whole and sketch.canvas.part) or self.settings.shows_photo:
            return picture
        both = sketch.whole.picture, sketch.canvas.part.whole
        own, wanted = (_broad(each, sketch.whole.canvas, engine) for each in both)
        move = transfer(own, wanted, "optimal", max_gain=torch.tensor([PALETTE_GAIN]))
        return sketch.canvas.part.in_tone(Mapped(picture, move), Mapped(sketch.picture, move), engine.quiet())

    def _draft(
        self, picture: Field, canvas: Canvas, sketch: Sketch, strokes: Strokes, matches: Matches, engine: Engine
    ) -> Draft:
        strength, canvas = self.settings.strength, canvas.part.cut(canvas) if canvas.part else canvas
        if whole := _broad(sketch.whole.picture, sketch.whole.canvas, engine) if sketch.whole else None:
            whole = replace(whole, mean=canvas.colours.mean.lerp(whole.mean, strength))
        contrast = float(limits.contrast(canvas.colours))
        if contrast < 1:  # a flat photo stays flat, as the end of a fade must
            picture = Pointwise(lambda _, flat, rgb: flat.lerp(rgb, contrast), sketch.picture, picture)
        if strength < 1:
            picture = _weakened(engine.store(picture), canvas.working, strength)
        amount = math.sqrt(strength) * contrast
        return PaintedDraft(picture, canvas, sketch, strokes, matches, amount, self.settings.seed, whole=whole)


def _broad(picture: Field, canvas: Canvas, engine: Engine) -> Moments:
    small = pooled(picture, max(1, round(BROAD * max(picture.size) / max(canvas.working.size))))
    return engine.quiet().moments(small, canvas.weights and resized(canvas.weights, small.size, smooth=True))


def _weakened(painted: Field, photo: Field, strength: float) -> Field:
    """Strokes fade more slowly than colours, or half a painting would look like a double exposure."""
    change = Pointwise(lambda _, a, b: a - b, painted, photo)

    def weaken(_: Window, rgb: Tensor, whole: Tensor, broad: Tensor) -> Tensor:
        return rgb + strength * broad + math.sqrt(strength) * (whole - broad)

    return Pointwise(weaken, photo, change, blurred(change, 3))
