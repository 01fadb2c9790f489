"""Flat colour: large shapes in one ink each, which is overprinted in their shadows and thinned in their lights."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.fields import pool
from ...scene.subject import between
from ..maps import blur, resize
from .grid import Grid, Layer
from .inks import chosen
from .medium import Medium
from .relief import relief
from .view import View

PRICE = 0.02  # of the shapes
DEPTH = 0.47  # the mean darkness that a dark photo is brought to
SHADE, TINT = 0.16, 0.3  # the darkest ink's share in a shadow, twice in a deep one; the paper's share in a light
FADE = 0.6  # of a graded shape, at its foot


@dataclass(frozen=True, eq=False)
class Flat:
    """Of the `shares` [1, k, h, w] of the `inks` [k, 3], the largest is printed. `relief` is where its shadows, deep
    shadows, lights, blacks and whites are. `grading` [1, 4, h, w] is what is then kept of a colour, and what is added.
    """

    medium: Medium
    inks: Tensor
    shares: Tensor
    relief: tuple[Layer, ...]
    grading: Tensor

    @staticmethod
    def of(view: View, medium: Medium) -> Flat:
        shapes = view.shapes(_wanted(view), PRICE)
        used, choice = chosen(shapes, medium).unique(return_inverse=True)
        shares = blur(_sharpened(view.filled(shapes, F.one_hot(choice).float()), 12), 1)
        inks, layers = medium.inks[0], relief(view, shares, len(medium.inks[0]))
        return Flat(medium, inks[used].to(shares.device), shares, layers, _grading(view, medium, shares))

    def __call__(self, grid: Grid) -> Tensor:
        shares = _sharpened(grid.read(self.shares), 2.2 * grid.zoom[0] * grid.size[0] / self.shares.shape[2])
        inks, key, paper = (each.to(grid.device) for each in (self.inks, self.medium.key, self.medium.paper))
        picture = (inks.T @ shares[0].flatten(1)).view(1, 3, *shares.shape[2:])
        shadows, deep, lights, black, white = (layer(grid) for layer in self.relief)
        shade = SHADE * (shadows + deep)
        picture = picture.lerp(picture.square(), 1.5 * shade).lerp_(key, shade.maximum(black))
        picture = picture.lerp_(paper, white.maximum(TINT * lights))
        kept, added = grid.read(self.grading).split([1, 3], 1)
        return torch.addcmul(added, kept, picture)


def _wanted(view: View) -> Tensor:
    """The tone and the hue. A blue sky is never white, an animal's eyes and nose are black, and skin is even, but for
    its deep shadows and for lips.
    """
    tone = 1 - view.darkness(view.light, DEPTH).lerp(1 - view.light, 0.4) * (1 - 0.3 * view.sky)
    tone = tone - view.sky * between(view.hue[:, 2:], (0.02, 0.08)) * (tone - 0.7).clamp(min=0)
    tone = tone * (1 - view.faces * view.fur * between(view.light, (0.45, 0.25)) * between(view.features, (0, 0.5)))
    light, hue = view.complexion.split([1, 3], 1)
    skin = between(light, (-0.1, 0.5)) * (0.9 - 0.55 * between(view.shade, (0.3, 0.8)))
    even = view.skin * between((view.hue - hue).abs().amax(1, keepdim=True), (0.16, 0.08))
    return torch.cat([tone.lerp(skin, view.skin), view.hue.lerp(hue, even) * (1 + 0.7 * view.sky)], 1)


def _grading(view: View, medium: Medium, shares: Tensor) -> Tensor:
    """As a woodblock is wiped: large shapes fade at their foot, and the sky darkens towards its top."""
    amount, top = medium.gradation
    wide = blur(pool(shares, 4), 4, 8, 16)
    wide = wide.lerp(wide.mean(3, keepdim=True), 0.6)  # it is wiped from side to side
    rows = torch.linspace(0, 1, wide.shape[2], device=wide.device)
    near, below = (-10 * (rows - rows[:, None]).abs()).exp(), rows - rows[:, None]
    under, over = (F.normalize(near * side, p=1, dim=1) @ wide for side in (below >= 0, below <= 0))
    foot = resize(between(blur(over - under, 1, 2), (0, 0.5)), view.size)
    fade = amount * FADE * (shares * foot).sum(1, keepdim=True) * (1 - view.subject)

    sky = amount * between(view.sky, (0.3, 0.7))
    rows = torch.linspace(0, 1, view.size[0], device=wide.device)[:, None]
    upper, band = (1 - rows / view.sky.mean().clamp(min=0.15)).clamp(min=0), 0.85 * (-((rows / 0.06) ** 2)).exp()
    kept, added = 1 - fade, fade * medium.paper
    for share, colour in ((sky * upper, top), (sky * band, medium.ink)):
        kept, added = kept * (1 - share), added.lerp(colour, share)
    return torch.cat([kept, added], 1)


def _sharpened(shares: Tensor, steepness: float) -> Tensor:
    shares = (shares - shares.amax(1, keepdim=True)).mul_(steepness).add_(1).clamp_(min=0)
    return shares.div_(shares.sum(1, keepdim=True))
