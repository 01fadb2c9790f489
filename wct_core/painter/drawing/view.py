"""The photo as it is looked at for a drawing: at one size, with a full range of tones, and with what matters in it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ...engine.fields import Stored, pool, resized
from ...images.picture import luma
from ...scene.subject import between
from ...transform.moments import Moments
from ..maps import blur, resize
from ..palette import opened
from ..parts import SKIN, SKY, Parts

PIXELS = 300_000
LEAST_RANGE = 0.55  # of brightness, that is stretched from black to white
GROUND, BEHIND, SUBJECT, FACE, FEATURES = (
    0.85,
    0.3,
    1,
    0.2,
    0.7,
)  # the care for the ground, and what each of the others adds


@dataclass(frozen=True, eq=False)
class View:
    """Maps of one size. `light` is in 0..1, and `hue` has three channels that add up to 0. `care` is about 1, and more
    where smaller things are worth drawing.
    """

    light: Tensor
    hue: Tensor
    care: Tensor
    parts: Tensor
    subject: Tensor
    faces: Tensor
    features: Tensor

    @staticmethod
    def of(pixels: Tensor, parts: Parts, colours: Moments, hold: Tensor, faces: float) -> View:
        scale = min(1, math.sqrt(PIXELS / pixels[0, 0].numel()))
        size = [4 * round(side * scale / 4) for side in pixels.shape[2:]]
        photo, whole = opened(reduced(pixels, size)), colours.pooled()
        mean, spread = float(whole.mean.mean()), float(whole.covariance.mean().clamp(min=0).sqrt())
        black = min(max(mean - 2 * spread, 0), 0.25)
        white = min(max(mean + 2 * spread, black + LEAST_RANGE), 0.96)
        shares, subject, found, features = (
            resize(each, size) for each in (parts.shares, parts.subject, parts.faces, parts.features)
        )
        light = ((luma(photo) - black) / (white - black)).clamp(0, 1)
        large = resize(between(blur(parts.faces, 2, 4, 8, 16, 24), (0.3, 0.8)), size)
        ground = GROUND - BEHIND * between(subject.mean(), (0.05, 0.25))
        care = (ground + (SUBJECT - ground) * subject) * resize(0.5 + hold / 2, size)
        care = care + faces * (FACE * found + FEATURES * features) * (1 - 0.7 * large)
        return View(light, (photo - luma(photo)) / (white - black), care, shares, subject, found, features)

    @property
    def size(self) -> Sequence[int]:
        return self.light.shape[2:]

    @property
    def skin(self) -> Tensor:
        return self.parts[:, SKIN, None]

    @property
    def colours(self) -> Tensor:
        return torch.cat([self.light, self.hue], 1)

    @cached_property
    def complexion(self) -> Tensor:
        """The brightness of the nearest skin, where light falls on it."""
        weights = self.skin * (1 - 0.8 * self.features) * (self.light + 0.1) ** 2
        total, count = blur(pool(torch.cat([self.light * weights, weights], 1), 4), 1, 2, 4, 8).split(1, 1)
        return resize((total + 6e-6) / (count + 1e-5), self.size)

    @property
    def sky(self) -> Tensor:
        return self.parts[:, SKY, None]


def reduced(values: Tensor, size: Sequence[int]) -> Tensor:
    return resized(Stored(values, values.device), (size[0], size[1]), smooth=True).read_all().contiguous()
