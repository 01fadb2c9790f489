"""Relief: the shadows, lights and small details that are cut into a flat shape."""

import math

import torch
from torch import Tensor

from ...engine.fields import pool
from ...scene.subject import between
from ..flow import along
from ..maps import blur, resize
from .grid import Layer, positive
from .medium import FEW
from .view import PIXELS, View

SHADOW, CLUTTER = 0.045, 0.25  # so much darker than its surroundings, a place is in shadow; what clutter adds to that
DEEP, LIGHT = 2.8, 1.7  # times that, for a deep shadow and for a light
SOLID = 0.16  # so far from its surroundings, a detail is printed in the darkest ink, or left bare


def relief(view: View, shares: Tensor, inks: int) -> tuple[Layer, ...]:
    """The shadows, deep shadows, lights, blacks and whites, given the `shares` [1, k, h, w] of the inks that are used.
    A style of many `inks` needs fewer tints, and a small picture has room for fewer.
    """
    light = view.light + view.glare
    usual, fine = _usual(light, shares), along(light.lerp(blur(light, 1), 0.6), view.normal, 1)
    limit = (SHADOW + CLUTTER * view.clutter * (1 - view.skin / 2)) * (1 + 1.3 * view.behind + 0.4 * view.sky)
    limit *= max(inks / FEW, 1) * max(PIXELS / 2 / math.prod(view.size), 1) ** 0.5
    limit *= between(usual, (-0.4, 0.35))  # less is seen in the dark
    lighter = along(fine - usual, view.normal, 2)
    lighter = lighter.lerp(blur(lighter, 1, 2), (view.behind / 2).maximum(view.skin - view.features))
    lighter = lighter / limit * between(blur(shares, 1).amax(1, keepdim=True), (0.6, 0.97))  # or a border has a halo

    least = SOLID * (1 + 1.5 * (view.behind + view.skin))
    black, white = (usual - fine - least).minimum(0.6 * usual - fine), (fine - usual - 1.6 * least).minimum(fine - 0.55)
    return tuple(map(positive, (-lighter - 1, -lighter - DEEP, lighter - LIGHT - view.skin, black, white)))


def _usual(light: Tensor, shares: Tensor) -> Tensor:
    """For each pixel, the mean light of those nearby that have its ink."""
    small = pool(shares, 4).square()
    total, area = blur(torch.cat([small * pool(light, 4), small], 1), 2, 4, 8).chunk(2, 1)
    return (resize(total / (area + 1e-6), light.shape[2:]) * shares).sum(1, keepdim=True)
