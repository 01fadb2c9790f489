"""Accents: the small darks and lights that tell what a thing is, such as eyes, nostrils, windows and whiskers."""

import torch
from torch import Tensor

from ...engine.fields import pool
from ...scene.subject import between
from ..flow import along
from ..maps import blur, resize
from .grid import Layer, positive
from .view import View

ON_FACES, ELSEWHERE = 0.075, 0.15  # so much darker than its surroundings, as a share, a mark is inked
CLUTTER = 1.5  # what that adds to it
LIGHTS = 0.7  # the factor for a light mark
PUPILS = 0.15  # what it counts for to be darker than the skin, since a large eye is too broad to stand out otherwise


def accents(view: View, sparing: float = 1) -> tuple[Layer, Layer]:
    """The dark and the light ones: a difference of Gaussians, smoothed along the edges (Kang et al., 2007)."""
    light, skin = blur(view.light + view.glare, 1), blur(view.skin, 2, 4)
    near = blur(light, 1, 2)
    around = near.lerp(blur(near, 4), 0.35)
    darker = along((around - light) / (around + 0.2), view.normal, 1.2)
    darker = along(blur(darker, 1), view.normal, 2.4).lerp(
        darker, (view.features * skin).maximum(0.6 * (1 - view.behind - skin))
    )

    face = view.faces.lerp(blur(view.features, 2, 4), 0.4) * between(view.faces, (0.2, 0.8))
    face = (face * between(skin, (-0.5, 0.5))).maximum(between(skin, (0.5, 0.9)) / 2)  # an animal's has fur to spare
    limit = sparing * (ELSEWHERE + CLUTTER * view.clutter) / view.care.clamp(0.2, 1) ** 2
    limit = 1 / ((1 - face) / limit + face / ON_FACES)
    return positive(darker + PUPILS * _below_skin(light, view.skin) - limit), positive(-darker - LIGHTS * limit)


def _below_skin(light: Tensor, skin: Tensor) -> Tensor:
    sums = blur(pool(torch.cat([light * skin, skin], 1), 2), 1, 2, 4, 6)
    total, area = resize(sums, light.shape[2:]).split(1, 1)
    return torch.relu(0.9 - (light + 0.1) / (total / (area + 1e-3) + 0.1)) * between(area, (0.45, 0.8))
