"""Texture synthesis: stylizing noise several times over, or painting it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ..basics.checks import checked_size
from ..engine.engine import Engine
from ..engine.fields import Pointwise, Size, Stored, resized
from ..looks.settings import MAX_SEED, Settings
from ..looks.ways import BRUSH, PAINT, STYLIZE
from ..model.model import Model
from ..steps.pixels import Pixels
from ..styles.style import Style
from .regions import Region
from .seamless import quilted, repeating
from .stages import Pipeline
from .stand_in import with_pictures

ROUNDS = 3
MARGIN = 40  # painted and cut off again, since repeated rounds comb the borders into streaks
OVERLAP = 64  # painted twice, for a seamless texture to be joined in
OCTAVES = (2, 8, 32)  # pixels per noise value; the coarse ones seed patches of colour


def grow_texture(model: Model, style: Style, size: Size, settings: Settings, engine: Engine) -> Tensor:
    """Float32 [1, H, W, 3] in 0..1. `settings.stroke_size` magnifies the texture, whatever the size."""
    size = checked_size(*size)
    scale, overlap = settings.stroke_size or 1.0, OVERLAP * settings.seamless
    way = BRUSH if settings.brush else PAINT if settings.strokes else STYLIZE
    if way.pieces:
        style = with_pictures(style, model, engine.quiet())
    elif not style.sources:  # it cannot be scaled, but the texture can
        scale, settings = scale * settings.style_scale, replace(settings, style_scale=1)
    painted = checked_size(*(max(1, round(side / scale)) for side in size))
    pixels = _noise((painted[0] + overlap + 2 * MARGIN, painted[1] + overlap + 2 * MARGIN), settings.seed, engine)
    if settings.seamless:
        pixels = Pixels(repeating(pixels.tensor[0], painted, overlap)[None])
    for index in engine.progress.each(range(1, 2 if way.pieces else ROUNDS + 1)):
        each = replace(settings, stroke_size=0, abstraction=1, faces=0, skin=0, seed=(settings.seed + index) % MAX_SEED)
        pixels = Pixels(Pipeline(way, model, [Region(style)], each)(pixels, engine))
    pixels = Pixels(pixels.tensor[:, MARGIN:-MARGIN, MARGIN:-MARGIN])
    if painted != size:
        pixels = pixels.resized((size[0] + round(overlap * scale), size[1] + round(overlap * scale)), engine)
    return quilted(pixels.tensor[0], size)[None] if settings.seamless else pixels.tensor


def _noise(size: Size, seed: int, engine: Engine) -> Pixels:
    rng = np.random.RandomState(seed)
    shapes = [(1, 3, size[0] // step + 2, size[1] // step + 2) for step in OCTAVES]
    octaves = [Stored(torch.from_numpy(rng.standard_normal(shape)).float(), engine.device) for shape in shapes]
    noise = Pointwise(
        lambda _, *tiles: 0.5 + 0.09 * torch.stack(tiles).sum(0), *(resized(octave, size) for octave in octaves)
    )
    pixels = Pixels(torch.empty(1, *size, 3))
    engine.draw(noise, pixels.tensor)
    return pixels
