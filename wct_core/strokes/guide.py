"""What `brush` reads from a photo: where it needs care, where it is plain, and its shadows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled, product
from ..engine.local import Local, blurred, softened, stretched
from ..images.picture import luma
from ..steps.canvas import Canvas
from . import brush_tuning as tuning
from .sketch import freedom_of
from .traits import STRIDE, at_stride
from .tuning import FAINT


@dataclass(frozen=True, eq=False)
class Guide:
    """Maps at STRIDE. `hold` is how closely each place keeps to the photo: 0 if it is free, and 1 at the coats' own
    abstraction. `care` is that times how much the place has to say, and `calm` is what busy pieces earn there.
    """

    hold: Field
    care: Field
    calm: Field

    @staticmethod
    def of(canvas: Canvas, abstraction: float, engine: Engine) -> Guide:
        def calm(_: Window, around: Tensor, hold: Tensor) -> Tensor:
            return -tuning.CALM * (1 - around / tuning.PLAIN).clamp(min=0) * hold.clamp(max=1)

        detail = engine.keep(_standing_out(canvas, engine))
        freedom = freedom_of(canvas, abstraction, detail)
        hold = engine.keep(Pointwise(lambda _, free: (1 - free) / (1 - tuning.COATS_ABSTRACTION), freedom))
        return Guide(hold, engine.keep(product(detail, hold)), engine.keep(Pointwise(calm, blurred(detail, 2), hold)))

    def unfaded(self, painting: Field, sketch: Field, breadth: float, engine: Engine) -> Field:
        """Where care is needed and forms have less contrast than the sketch's, as in a misty style, they get it back.
        As far as the style's palette has the `breadth`, so do the sketch's broad hues.
        """

        def soft(tile: Tensor) -> Tensor:
            return reduce(softened, tuning.FORMS, tile)

        def lost(_: Window, own: Tensor, wanted: Tensor, care: Tensor, hold: Tensor) -> Tensor:
            hues = soft((wanted - own).contiguous())
            hues = (hues - luma(hues)) * hold.clamp(max=1) * (tuning.HUES * breadth)
            own, wanted = (light - soft(light) for light in map(luma, (own, wanted)))
            has, had = (soft(each.square()).add_(FAINT**2).sqrt_() for each in (own, wanted))
            return hues + wanted * (1 - has / had).clamp_(min=0) * care.clamp(max=1) * tuning.UNFADED

        halves = (
            pooled(painting, 2),
            pooled(sketch, 2),
            *(at_stride(each, 2, sketch) for each in (self.care, self.hold)),
        )
        change = engine.keep(Local(lost, *halves, channels=3, reach=2 * sum(tuning.FORMS), footprint=12))
        return Pointwise(lambda _, a, b: a + b, painting, stretched(change, 2, painting.size))


def _standing_out(canvas: Canvas, engine: Engine) -> Field:
    """From 0 to 1: detail that is stronger than its surroundings', as eyes are. Contrast counts as a ratio, so that a
    dark face gets the care that a light one does.
    """

    def contrast(_: Window, rgb: Tensor) -> Tensor:
        logs = (rgb.contiguous().clamp(min=0) + tuning.CARE_DARK).log_()
        return (logs - softened(softened(logs), 2)).square_().mean(1, keepdim=True).sqrt_()

    def standing(_: Window, own: Tensor, around: Tensor) -> Tensor:
        return (own / (usual * (around + usual) / 2).sqrt() / tuning.CARE).clamp(max=1) ** tuning.CARE_POWER

    half = Local(contrast, pooled(canvas.working, 2), channels=1, reach=3, footprint=12)
    found = engine.keep(blurred(pooled(half, STRIDE // 2), 1))
    usual = float(engine.moments(found, canvas.weights_at(STRIDE)).mean) + FAINT / 2
    return Pointwise(standing, found, stretched(engine.keep(blurred(pooled(found, 4), 3)), 4, found.size))


def with_open_shadows(canvas: Canvas, engine: Engine) -> Canvas:
    """So that a dark subject does not sink into a dark style. Black, white and the hues stay."""
    black, white = (each**tuning.SHADOWS for each in (tuning.DARK, 1 + tuning.DARK))

    def opened(_: Window, rgb: Tensor) -> Tensor:
        light = luma(rgb).clamp_(min=0)
        return rgb.add(((light + tuning.DARK).pow_(tuning.SHADOWS) - black) / (white - black) - light)

    working = engine.store(Pointwise(opened, canvas.working))
    return replace(canvas, working=working, colours=engine.moments(working, canvas.weights))
