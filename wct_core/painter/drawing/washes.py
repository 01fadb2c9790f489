"""Tone made of washes: transparent glazes with dark rims, laid over each other (after Bousseau et al., 2006)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from ...engine.fields import pool
from ...scene.subject import between
from ..flow import shifted
from ..lots import Lots
from ..maps import blur, resize, structure_tensor
from .grid import Grid, noise
from .medium import Medium
from .view import View, clamp

PRICE = 0.008  # of the shapes that get a wash each
GLAZES = (0.07, 0.15), (0.24, 0.19), (0.45, 0.23), (0.7, 0.27)  # the darkness from which each is laid, and its own
RIM = 1.8  # the pigment that gathers at a glaze's edge
HARD = 0.012  # the darkness over which that edge fades, where the paper was dry
WOBBLE, BRUSH, POOLS, GRANULES, DRIFT = 0.7, 0.13, 0.13, 0.05, 0.03  # the noise in shapes, glazes, tones and hues
GRADED, ON_SKIN = 0.2, 0.65  # the share of the tone that is smooth, and not glazed


@dataclass(frozen=True, eq=False)
class Washes:
    """`maps` have the pigment's density per unit of darkness, the depth inside what is painted, and the smooth tone.
    `glazes` [GLAZES, 3, h, w] have the depth inside each, the width of its soft edge, and its darkness.
    """

    paper: Tensor
    maps: Tensor
    glazes: Tensor
    tooth: Tensor

    @staticmethod
    def of(view: View, medium: Medium, interest: Tensor, tooth: Tensor, lots: Lots) -> Washes:
        shapes, free = view.shapes(view.colours, PRICE), 1 - view.skin.maximum(view.features)
        simple = view.filled(shapes, shapes.means[:, :4])
        wet = between(noise(free, lots, 70, 25), (0.2, 1.2)).maximum(view.sky / 2) * free
        wanted = _colours(view, simple, medium, interest, wet, free, lots)
        dark = (medium.paper - wanted).clamp(min=0).square().mean(1, keepdim=True).sqrt() / medium.span
        pools = 1 + POOLS * noise(free, lots, 60, 20, 7) * (0.4 + 0.6 * free)
        density = (medium.paper / wanted).log().clamp(min=0) / (dark + 1e-3) * pools

        # Here and there, two washes do not quite meet.
        edges = between(structure_tensor(simple)[:, 2:].sqrt(), (0.03, 0.08))
        gaps = edges * between(noise(free, lots, 30, 10), (0.7, 1.4)) * (1 - view.subject)
        inside, graded = interest.minimum(0.05 - 0.1 * gaps), ON_SKIN + (GRADED - ON_SKIN) * free
        glazes = []
        for level, own in GLAZES:
            brushed = resize(noise(free[..., ::2], lots, 36, 10), view.size)  # in level strokes
            depth, soft = dark * (1 + BRUSH * brushed * (0.2 + 0.8 * free)) - level, level * wet / 2
            covered = (depth / (HARD + soft) + 0.5).clamp(0, 1) * between(inside, (-0.01, 0.01))
            rim = (blur(1 - covered, 1, 1) - soft / (HARD + soft) / 2).clamp(min=0) * (0.4 + 0.6 * free)
            glazes.append(torch.cat([depth, soft, own * (1 - graded) * (1 + RIM * rim)], 1))
        maps = torch.cat([density, inside, graded * dark * between(dark, (0.02, GLAZES[0][0]))], 1)
        return Washes(medium.paper, maps, torch.cat(glazes), tooth)

    def __call__(self, grid: Grid) -> Tensor:
        density, inside, dark = grid.read(self.maps).split([3, 1, 1], 1)
        tooth, hard = grid.read(self.tooth), HARD / grid.zoom[0]
        for maps, (level, _) in zip(self.glazes.split(1), GLAZES, strict=True):
            depth, soft, own = grid.read(maps).split(1, 1)
            dark = dark.addcmul(own, (depth.add(tooth, alpha=HARD * level) / (hard + soft) + 0.5).clamp_(0, 1))
        dark = dark * between(inside + 0.01 * tooth, (-hard, hard)) * (1 + GRANULES * tooth)
        return torch.exp(-density * dark) * self.paper.to(grid.device)


def _colours(
    view: View, simple: Tensor, medium: Medium, interest: Tensor, wet: Tensor, free: Tensor, lots: Lots
) -> Tensor:
    """The `simple` colours as the medium has them: lighter, and run into each other where the paper was `wet`."""
    exact = ((0.27 + 0.13 * view.subject) * (1 - view.behind)).maximum(0.4 * view.faces + 0.5 * view.features)
    wobble = WOBBLE * free * torch.cat([noise(free, lots, 14, 4) for _ in "xy"], 1)
    light, hue = shifted(simple.lerp(blur(view.colours, 1), exact), wobble).split([1, 3], 1)
    light = view.accented(light, 0.9 if medium.hueless else 0.25)
    dark = view.darkness(light, clamp(0.9 * medium.depth / medium.span**0.5, 0.28, 0.42))
    if medium.hueless:  # with one ink, tones must differ more
        dark = 1.4 * between(dark, (0.1, 1)) ** 1.25
    else:  # a pale colour needs pigment too, and the darkest stays transparent
        dark = torch.tanh(1.1 * medium.span * dark.maximum(1.2 * hue.amax(1, keepdim=True) - 0.02)) / medium.span
    skin = 0.1 + 0.45 * between(view.complexion[:, :1], (0.65, 0.1)) + 0.5 * view.shade
    weight = (1 - 0.45 * view.behind) * between(interest, (-0.25 if medium.hueless else -1, 0.7)).maximum(view.subject)
    dark = dark.lerp(skin, 0.7 * view.skin) * weight * (1 - 0.2 * view.sky)
    if medium.hueless:
        return torch.lerp(medium.paper, medium.ink, dark).clamp(min=0.02)

    small = pool(hue, 4)
    hue = hue.lerp(resize(blur(small, 1, 2), view.size), wet * (0.8 - 0.55 * view.subject)) * weight * (1 + 0.4 * free)
    drift = torch.cat([noise(small, lots, 16, 6) for _ in "rgb"], 1)
    hue = hue + DRIFT * resize(drift - drift.mean(1, keepdim=True), view.size) * dark.sqrt() * (free - 0.7 * view.sky)
    top = hue.amax(1, keepdim=True).clamp(min=1e-4)
    hue = hue * (torch.tanh(top / (dark + 1e-3)) * dark / top)  # a pigment only takes light away
    return medium.coloured(1 - dark, hue).clamp(min=0.02)
