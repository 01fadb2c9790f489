"""Texture synthesis: stylizing noise, several times over."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..model.model import Model
from ..settings import MAX_SEED, Settings, checked_size
from ..transform.moments import Moments
from .canvas import Pixels
from .engine import Engine
from .fields import Pointwise, Size, Stored, resized
from .stylizer import Region, Stylizer

ROUNDS = 3
MARGIN = 40  # painted and cut off again, since repeated rounds comb the borders into streaks
OCTAVES = (2, 8, 32)  # pixels per noise value; the coarse ones seed patches of colour


def grow_texture(model: Model, style: Mapping[int, Moments], size: Size, settings: Settings, engine: Engine) -> Tensor:
    """Float32 [1, H, W, 3] in 0..1. `settings.stroke_size` magnifies the texture, whatever the size."""
    size = checked_size(*size)
    scale = settings.stroke_size or 1.0
    painted = checked_size(*(max(1, round(side / scale)) for side in size))
    grown = painted[0] + 2 * MARGIN, painted[1] + 2 * MARGIN
    rng = np.random.RandomState(settings.seed)
    shapes = [(1, 3, grown[0] // step + 2, grown[1] // step + 2) for step in OCTAVES]
    octaves = [Stored(torch.from_numpy(rng.standard_normal(shape)).float(), engine.device) for shape in shapes]
    noise = Pointwise(
        lambda _, *tiles: 0.5 + 0.09 * torch.stack(tiles).sum(0), *(resized(octave, grown) for octave in octaves)
    )
    pixels = Pixels(torch.empty(1, *grown, 3))
    engine.part(0, ROUNDS + 1).draw(noise, pixels.tensor)
    for index in range(1, ROUNDS + 1):
        each = replace(settings, stroke_size=0, seed=(settings.seed + index) % MAX_SEED)
        pixels = Pixels(Stylizer(model, [Region(style)], each)(pixels, engine.part(index, ROUNDS + 1)))
    pixels = Pixels(pixels.tensor[:, MARGIN:-MARGIN, MARGIN:-MARGIN])
    return (pixels if painted == size else pixels.resized(size, engine.span(1, 1))).tensor
