"""Flat colour: large shapes in one ink each, with their shadows and lights in two more."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.fields import pool
from ...scene.subject import between
from ..maps import blur, resize
from . import inks
from .flow import along
from .grid import Grid, Layer, positive
from .medium import Medium
from .shapes import Shapes
from .view import View

PRICE = 0.016  # of the shapes
DEPTH = 0.47  # the mean darkness that a dark photo is brought to
SHADOW, STEP, CLUTTER = 0.03, 0.1, 0.4  # how much darker one is: at least, and for the inks' difference and for clutter
LIGHTS = 1.8  # the factor for a light
FADE = 0.6  # of a graded shape, at its foot


@dataclass(frozen=True, eq=False)
class Flat:
    """Of the inks' `shares` [1, k, h, w], the largest is printed. `colours` [k, 9] has each ink with those of its
    `shadows` and its `lights`. `grading` [1, 4, h, w] is what is then kept of a colour, and what is added.
    """

    shares: Tensor
    colours: Tensor
    shadows: Layer
    lights: Layer
    grading: Tensor

    @staticmethod
    def of(view: View, medium: Medium) -> Flat:
        device, wanted, (colours, _) = view.light.device, _wanted(view), medium.inks
        shapes = view.shapes(wanted, PRICE)
        used, choice = inks.chosen(shapes, medium).unique(return_inverse=True)
        shares = blur(_sharpened(view.filled(shapes, F.one_hot(choice).float()), 12), 1)

        (darker, down), (lighter, up) = (inks.neighbours(inks.roles(medium), sign) for sign in (-1, 1))
        table = torch.stack([down, up, *(inks.unlike_skin(colours[each]) for each in (darker, lighter))], 1)
        steps, unlike = _mixed(table[used].to(device), shares).split(2, 1)
        limits = (SHADOW + STEP * steps + CLUTTER * view.clutter) * (1 + view.sky + view.behind) + unlike * view.skin
        relief = _relief(view, shapes, wanted[:, :1].lerp(view.light, view.skin))
        layers = positive(-relief - limits[:, :1]), positive(relief - LIGHTS * limits[:, 1:])
        table = torch.cat([colours, colours[darker], colours[lighter]], 1)[used].to(device)
        return Flat(shares, table, *layers, _grading(view, medium, shares))

    def __call__(self, grid: Grid) -> Tensor:
        shares = _sharpened(grid.read(self.shares), 2.2 * grid.zoom[0] * grid.size[0] / self.shares.shape[2])
        own, darker, lighter = _mixed(self.colours.to(grid.device), shares).split(3, 1)
        kept, added = grid.read(self.grading).split([1, 3], 1)
        return torch.addcmul(added, kept, own.lerp(darker, self.shadows(grid)).lerp(lighter, self.lights(grid)))


def _wanted(view: View) -> Tensor:
    """The tone and the hue. Skin is even, but for its deep shadows and for lips, and a blue sky is never white."""
    tone = 1 - view.darkness(view.light, DEPTH) * (1 - 0.3 * view.sky)
    tone = tone - view.sky * between(view.hue[:, 2:], (0.02, 0.08)) * (tone - 0.7).clamp(min=0)
    light, hue = view.complexion.split([1, 3], 1)
    skin = between(light, (-0.1, 0.6)) * (0.9 - 0.55 * between(view.shade, (0.3, 0.8)))
    even = view.skin * between((view.hue - hue).abs().amax(1, keepdim=True), (0.16, 0.08))
    return torch.cat([tone.lerp(skin, view.skin), view.hue.lerp(hue, even) * (1 + 0.7 * view.sky)], 1)


def _relief(view: View, shapes: Shapes, light: Tensor) -> Tensor:
    """How much lighter than its shape each pixel is, without specks."""
    numbers = shapes.numbers.flatten()
    means = numbers.bincount(pool(light, 2).flatten().cpu()) / numbers.bincount()
    relief = blur(light - view.filled(shapes, means[:, None]), 1, 1)
    return along(blur(relief, 2).lerp(relief, view.subject), view.normal, 1.5, 3)


def _grading(view: View, medium: Medium, shares: Tensor) -> Tensor:
    """As a woodblock is wiped: large shapes fade at their foot, and the sky darkens towards its top."""
    amount, top = medium.gradation
    wide = blur(pool(shares, 4), 4, 8, 16)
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


def _mixed(table: Tensor, shares: Tensor) -> Tensor:
    return (table.T @ shares[0].flatten(1)).view(1, -1, *shares.shape[2:])


def _sharpened(shares: Tensor, steepness: float) -> Tensor:
    shares = (shares - shares.amax(1, keepdim=True)).mul_(steepness).add_(1).clamp_(min=0)
    return shares.div_(shares.sum(1, keepdim=True))
