"""What becomes of the style's strokes where they are `retouched`: on faces and skin."""

import torch
from torch import Tensor

from ..engine.fields import pool
from ..images.picture import luma
from . import schedules
from .flow import along, normals
from .maps import resize
from .parts import SKIN
from .sketch import Sketch

GRAIN = 0.7  # the share of the finest detail that stays
FAINTER = 0.7  # what strokes lose on the plainest skin


def combed(strokes: Tensor, sketch: Sketch) -> Tensor:
    """Drawn out in the direction of the form, since dabs would look like a rash, and fainter where skin is plain.

    A style without skin of its own may be made of dots or stones, so its strokes are only half combed.
    """
    assert sketch.retouched is not None
    half, size, own = pool(strokes, 2), strokes.shape[2:], sketch.common[SKIN, SKIN].item()
    gain = schedules.COMBED * (1 - FAINTER * own * sketch.plain)
    direction, gain = resize(torch.cat([sketch.direction, gain], 1), half.shape[2:]).split(2, 1)
    long = resize(gain * along(half, normals(direction), *schedules.COMB) - GRAIN * half, size)
    return strokes.lerp(long.add_(strokes, alpha=GRAIN), resize(sketch.retouched * (1 + own) / 2, size))


def blemishes(strokes: Tensor, retouched: Tensor) -> Tensor:
    """What stands out from the other strokes: in brightness, as a scar would, or in hue, as a sore would."""

    def excess(values: Tensor, times: float) -> Tensor:
        most = (times * (values.abs() * retouched).mean() / (retouched.mean() + 1e-6)).clamp(max=schedules.BOLDEST)
        return values - most * (values / (most + 1e-6)).tanh()

    light = luma(strokes)
    return retouched * (excess(light, schedules.BLEMISH) + excess(strokes - light, schedules.STAIN))
