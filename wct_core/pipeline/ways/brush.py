"""Brushing: from a canvas to the painter's sketch, and from its painting to a draft."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

import torch
from torch import Tensor

from ...basics.errors import WCTError
from ...basics.memory import free_memory
from ...engine.devices import default_budget
from ...engine.engine import Engine
from ...engine.fields import Field, Pointwise, Size, Stored, Window, pool, pooled, resized, stacked
from ...engine.layers import Mapped
from ...engine.local import blurred
from ...painter.backdrop import with_backdrop
from ...painter.bank import Banks
from ...painter.drawing.draw import drawn
from ...painter.drawing.enlarge import DrawnDraft
from ...painter.enlarge import PaintedDraft
from ...painter.loop import BYTES_PER_PIXEL, Painter, Painting
from ...painter.maps import COARSEST, STRIDE, blur, padded, resize
from ...painter.parts import PARTS, Parts
from ...painter.schedules import Schedule, for_brush
from ...painter.sketch import Photo, Sketch, sketch_of
from ...steps.canvas import PREVIEW_PIXELS, Canvas, Draft, Drafts, composite
from ...steps.features import Whitening
from ...steps.part import STROKES, Part
from ...transform import limits
from ...transform.moments import Moments
from ...transform.transfer import transfer
from .loop import Loop

BROAD, PALETTE_GAIN = 16, 1.5  # the pixels over which a palette is averaged, and the most that it may stretch a colour


class BrushLoop(Loop):
    POOLS_FRAMES: ClassVar[bool] = False

    @property
    def schedule(self) -> Schedule:
        return for_brush(self.model, self.settings.effort, self.loss is not None)

    def __call__(self, canvas: Canvas, engine: Engine) -> Draft:
        painter = self.painter(canvas, engine)
        if canvas.working.batch > 1:
            return self._batch(canvas, painter)
        whole = self.sketch(canvas, painter)
        sketch = engine.differentiable(partial(_cut, whole, canvas.part)) if canvas.part else whole
        [painting] = self._painted([sketch], painter)
        return self.draft(painting, painter, canvas, _field(whole.picture, canvas.working.size))

    def _batch(self, canvas: Canvas, painter: Painter) -> Draft:
        frames = [canvas.frame(number) for number in range(canvas.working.batch)]
        sketches, paintings = [self.sketch(each, painter) for each in frames], dict[Sketch, Painting]()
        for scale in painter.engine.progress.each(sorted({each.style_scale for each in sketches}), share=1):
            alike = [each for each in sketches if each.style_scale == scale]
            paintings |= zip(alike, self._painted(alike, painter), strict=True)
        drafts = [self.draft(paintings[each], painter, frame) for each, frame in zip(sketches, frames, strict=True)]
        return Drafts(stacked([each.picture for each in drafts]), canvas, drafts)

    def _painted(self, sketches: Sequence[Sketch], painter: Painter) -> list[Painting]:
        paintings = [Painting(each, each.picture) for each in sketches]
        return painter.engine.differentiable(partial(painter, paintings, self.settings.method))

    def painter(self, canvas: Canvas, engine: Engine) -> Painter:
        _check_room(canvas.working.size, engine)
        settings = self.settings
        banks = partial(Banks.of, self.style, canvas.full.size, settings.style_scale, engine.quiet())
        size = canvas.part.box.size if canvas.part else canvas.working.size
        found, whole = engine.differentiable(banks), not canvas.part
        return Painter(found, self.schedule, size, settings.seed, engine, whole, self.loss)

    def sketch(self, canvas: Canvas, painter: Painter) -> Sketch:
        engine, atlas = painter.engine.quiet(), painter.banks.atlas
        steady = Moments.joined([each.moments for each in self.steady]) if self.steady else None
        photo = engine.differentiable(partial(self._photo, canvas, engine))
        sketch = engine.differentiable(partial(sketch_of, photo, steady, atlas, self.settings, painter.schedule))
        backdrop = partial(with_backdrop, photo, sketch, steady, atlas, self.settings, engine)
        photo, sketch = engine.differentiable(backdrop)
        return engine.differentiable(partial(drawn, photo, sketch, steady, atlas, self.settings))

    def whitenings(self, clip: Canvas, engine: Engine) -> list[Whitening]:
        """Those of the pixels in each part, which set the palette."""
        photos = (engine.guarded(partial(self._photo, clip.frame(n), engine)) for n in range(clip.working.batch))
        colours = Moments.merged([each.colours for each in photos])
        return [Whitening(self.settings.method, colours[part], limits.contrast(colours[part])) for part in PARTS]

    def _photo(self, canvas: Canvas, engine: Engine) -> Photo:
        def places(mask: Field) -> Tensor:
            return pool(padded(engine.keep(resized(mask, canvas.working.size, smooth=True)).read_all()), STRIDE)

        pixels = padded(engine.keep(canvas.working).read_all().clamp(0, 1))
        parts = Parts.of(pixels, engine)
        weights = places(canvas.weights) if canvas.weights else torch.ones_like(parts.faces)
        faithful = places(canvas.faithful) if canvas.faithful else torch.zeros_like(weights)
        return Photo(pixels, parts, weights, self.settings.abstraction * (1 - faithful))

    def draft(self, painting: Painting, painter: Painter, canvas: Canvas, whole_sketch: Field | None = None) -> Draft:
        """A painting that has not reached its last scale is merely enlarged."""

        def places(values: Tensor | None) -> Field | None:
            return None if values is None else _field(resize(values, sketch.shape[2:]), painter.size)

        engine, strength, whole = painter.engine.quiet(), self.settings.strength, None
        sketch = painting.sketch.picture
        plain, painted = _field(sketch, painter.size), _field(resize(painting.picture, sketch.shape[2:]), painter.size)
        if (part := canvas.part) and whole_sketch:
            own = _broad(whole_sketch, canvas, engine)
            if not self.settings.shows_photo:  # it gets the colours of the earlier painting
                earlier = _broad(part.whole, canvas, engine)
                move = transfer(own, earlier, "optimal", max_gain=torch.tensor([PALETTE_GAIN]))
                toned, bare = (
                    part.in_tone(Mapped(painted, move), Mapped(plain, move), engine),
                    places(painting.sketch.bare),
                )
                painted = composite(toned, [(painted, bare)]) if bare else toned
            canvas, whole = part.cut(canvas), replace(own, mean=canvas.colours.mean.lerp(own.mean, strength))
        contrast = float(limits.contrast(canvas.colours))
        if contrast < 1:  # a flat photo stays flat, as the end of a fade must
            painted = Pointwise(lambda _, flat, rgb: flat.lerp(rgb, contrast), plain, painted)
        if strength < 1:
            painted = _weakened(engine.store(painted), canvas.working, strength)
        sitter = places(painting.sketch.sitter)
        if drawing := painting.sketch.drawing:
            corner = (part.box.top, part.box.left) if part else (0, 0)
            return DrawnDraft(painted, canvas, drawing, math.sqrt(strength), corner, whole=whole, sitter=sitter)
        if not painting.matches or painting.picture.shape != sketch.shape:
            return Draft(painted, canvas)
        return PaintedDraft(
            painted, canvas, painter, painting, math.sqrt(strength) * contrast, whole=whole, sitter=sitter
        )


def _cut(sketch: Sketch, part: Part) -> Sketch:
    """That of the part's box. Around the part it has the earlier strokes, for the pieces to continue."""
    box, width = part.box.shrunk(COARSEST).grown(COARSEST), sketch.picture.shape[3]
    sketch = sketch.mapped(lambda each: box.shrunk(width // each.shape[3]).cut(each))
    around = 1 - padded(part.free.read_all())
    change = (padded(part.earlier.read_all()) - sketch.picture) * around
    picture = sketch.picture + (change - blur(change, *STROKES)) * around
    around = pool(around, STRIDE)
    fidelity, traced = sketch.fidelity.maximum(around), sketch.traced.maximum(around)
    stroked = None if sketch.stroked is None else sketch.stroked * (1 - around)
    return replace(sketch, picture=picture, fidelity=fidelity, traced=traced, stroked=stroked)


def _check_room(size: Size, engine: Engine) -> None:
    """The painter holds its picture whole, so tiles cannot help with one that is far larger than usual."""
    need, cpu = BYTES_PER_PIXEL * math.prod(size), engine.device.type == "cpu"
    if math.prod(size) > 2 * PREVIEW_PIXELS and need > (free_memory() if cpu else 2 * default_budget(engine.device)):
        raise WCTError(
            f"Painting {size[1]}x{size[0]} pixels takes about {need / 2**30:.0f} GB, which is not free. "
            "Raise stroke_size to 1; for finer strokes, lower style_scale instead."
        )


def _field(picture: Tensor, size: Size) -> Field:
    """Without its padding."""
    return Stored(picture[..., : size[0], : size[1]], picture.device)


def _broad(picture: Field, canvas: Canvas, engine: Engine) -> Moments:
    small = pooled(picture, max(1, round(BROAD * max(picture.size) / max(canvas.working.size))))
    return engine.moments(small, canvas.weights and resized(canvas.weights, small.size, smooth=True))


def _weakened(painted: Field, photo: Field, strength: float) -> Field:
    """Strokes fade more slowly than colours, or half a painting would look like a double exposure."""
    change = Pointwise(lambda _, a, b: a - b, painted, photo)

    def weaken(_: Window, rgb: Tensor, whole: Tensor, broad: Tensor) -> Tensor:
        return rgb + strength * broad + math.sqrt(strength) * (whole - broad)

    return Pointwise(weaken, photo, change, blurred(change, 3))
