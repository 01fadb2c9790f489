"""Texture synthesis: stylizing noise, several times over."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..checks import checked_size
from ..engine.engine import Engine
from ..engine.fields import Pointwise, Size, Stored, resized
from ..model.model import Model
from ..settings import MAX_SEED, Settings
from ..steps.pixels import Pixels
from ..styles.style import Style
from .levels import Stylizer
from .stages import Pipeline, Region

ROUNDS = 3
MARGIN = 40  # painted and cut off again, since repeated rounds comb the borders into streaks
OCTAVES = (2, 8, 32)  # pixels per noise value; the coarse ones seed patches of colour


def grow_texture(model: Model, style: Style, size: Size, settings: Settings, engine: Engine) -> Tensor:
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
    engine.draw(noise, pixels.tensor)
    for index in engine.progress.each(range(1, ROUNDS + 1)):
        each = replace(settings, stroke_size=0, seed=(settings.seed + index) % MAX_SEED)
        pixels = Pixels(Pipeline(Stylizer, model, [Region(style)], each)(pixels, engine))
    pixels = Pixels(pixels.tensor[:, MARGIN:-MARGIN, MARGIN:-MARGIN])
    return (pixels if painted == size else pixels.resized(size, engine)).tensor
