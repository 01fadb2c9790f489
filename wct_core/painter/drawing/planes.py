"""The direction of hatching. Each plane of the picture has its own, which bends with the plane's form."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.fields import pool
from ..flow import normals
from ..maps import blur, length, resize
from .shapes import shapes_of
from .view import BORDER, View

DIRECTIONS = 8
PRICE, LEANING = 0.12, 0.12  # of a plane's border; what the direction of its edges counts for, beside its colour
SLANT = 0.2  # the pull towards a right hand's diagonal


def planes(view: View) -> tuple[Tensor, Tensor]:
    """The normal [1, 2, h, w] of the strokes, and how far they bend aside, as a share of the picture's height."""
    slopes, skin, sky = (pool(each, 4) for each in (view.slopes, view.skin, view.sky))
    slopes = blur(slopes / (slopes[:, 2:] + 1e-3).sqrt(), 1, 2)
    leaning = slopes[:, :2] / (slopes[:, 2:] + 0.01) * (1 - skin - sky)
    leaning[:, :1] -= sky  # which is hatched level
    maps = torch.cat([pool(view.colours, 4), BORDER * skin, BORDER * sky, LEANING * leaning], 1)[0].cpu()
    shapes = shapes_of(maps, torch.ones_like(maps[0]), PRICE)
    x, y = shapes.means[:, -2:].T / LEANING
    chosen = (torch.atan2(y + SLANT, x) / (2 * math.pi) * DIRECTIONS).round().long() % DIRECTIONS
    shares = blur(F.one_hot(chosen, DIRECTIONS)[shapes.numbers].permute(2, 0, 1)[None].float().to(sky.device), 1)

    leaning = blur(leaning, 1, 2)
    straight, wanted = _normal(shares), normals(leaning)
    cosine = (wanted * straight).sum(1, keepdim=True)
    bend = _potential((wanted - straight * cosine) * cosine * (2 * length(leaning)).clamp(max=1))
    return _normal(resize(shares, view.size)), resize(bend / sky.shape[2], view.size)


def _normal(shares: Tensor) -> Tensor:
    angle = shares.max(1, keepdim=True).indices * (math.pi / DIRECTIONS)
    return torch.cat([angle.sin(), angle.cos()], 1)


def _potential(slope: Tensor) -> Tensor:
    """The smooth map whose slope, down and across, is about this: Poisson's equation, solved octave by octave."""
    wide = F.pad(slope, (1, 1, 1, 1), "replicate")
    source = (wide[:, :1, 2:, 1:-1] - wide[:, :1, :-2, 1:-1] + wide[:, 1:, 1:-1, 2:] - wide[:, 1:, 1:-1, :-2]) / 2
    total = torch.zeros_like(source)
    for step in (1, 2, 4, 8, 16, 32):
        source = blur(source, step)
        total -= source * step**2 / 2
    return total
