"""Tone made of strokes, in layers that cross."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ...scene.subject import between
from ..lots import Lots
from ..maps import blur
from .grid import Grid, noise
from .medium import Medium
from .planes import planes
from .view import View, clamp

PRICE = 0.012  # of the shapes whose tone is even
ACCENT = 0.3  # the contrast that is added between neighbours
FINER, FINEST = 0.65, 3.6  # the spacing of strokes on faces and skin: as a factor, and at least, in pixels
STROKES, RUNS = 251, 13  # kinds of strokes, side by side and end to end


def tones(view: View, medium: Medium) -> Tensor:
    """The darkness to be hatched, in 0..1. The lights, and the lit side of skin, stay bare."""
    shapes, sparing = view.shapes(view.colours, PRICE), min(medium.bare, 0.45)
    light = view.filled(shapes, shapes.means[:, :1])
    light = light.lerp(blur(view.light, 1), (0.3 + 0.4 * view.subject) * (1 - view.behind))
    light = view.accented(light, ACCENT)
    dark = between(view.darkness(light, clamp(medium.depth + sparing / 4, 0.35, 0.55)), (0.04 + 0.45 * sparing, 1.05))
    if not medium.crossed:  # what is cut is black or white, with few tones between
        dark = dark.lerp(between(dark, (0.15, 0.8)), 0.8)
    dark = dark * (1 - (0.2 + sparing) * view.behind) * (1 - (0.25 + sparing) * view.sky)
    shade = between(blur(view.shade, 1), (0.03 + 0.08 * medium.hardness, 0.85))
    return dark.lerp(0.65 * shade + 0.3 * between(view.complexion[:, :1], (0.45, 0.1)), view.skin)


@dataclass(frozen=True, eq=False)
class Hatching:
    """Its smooth `maps` are the darkness, the bend of the strokes, and the share of the tone that is smudged. `planes`
    are the strokes' normal and their spacing. `lots` [4, n] has numbers in -0.5..0.5 for each kind of stroke.
    """

    medium: Medium
    maps: Tensor
    planes: Tensor
    lots: Tensor

    @staticmethod
    def of(view: View, dark: Tensor, medium: Medium, lots: Lots) -> Hatching:
        normal, bend = planes(view)
        sway = medium.looseness * medium.spacing * 1.2e-3 * noise(dark, lots, 150)
        bend = (1 - medium.looseness / 2) * bend + 0.4 * sway if medium.crossed else bend + sway
        smudge = (1 - medium.hardness) * (0.35 + 0.3 * view.faces + 0.25 * view.features)
        fine = view.faces.maximum(view.skin) > 0.5
        spacing = torch.full_like(dark, medium.spacing).masked_fill_(fine, max(FINER * medium.spacing, FINEST))
        maps = torch.cat([dark, bend, smudge], 1), torch.cat([normal, spacing], 1)
        return Hatching(medium, *maps, lots.uniform(4, STROKES * RUNS) - 0.5)

    def __call__(self, grid: Grid) -> Tensor:
        """How far ink covers each pixel. Each layer but the last takes a little of the darkness that is left."""
        (down, across), hardness = grid.positions(), self.medium.hardness
        dark, bend, smudge = grid.read(self.maps)[0]
        sine, cosine, spacing = grid.read(self.planes, nearest=True)[0]
        side = (sine * down + cosine * across + bend * grid.size[0]) / spacing
        ahead = (cosine * down - sine * across) / spacing
        turns = (0, 0.25 + 0.65 * hardness, -0.7) if self.medium.crossed else (0,)  # a pencil hardly crosses
        bare = 1 - smudge * dark
        left = 1 - (1 - dark) / bare
        for turn in turns:
            own = left if turn == turns[-1] else left.clamp(max=0.17 + 0.1 * hardness)
            c, s = math.cos(turn), math.sin(turn)
            bare = bare * (1 - self._layer(grid, c * side + s * ahead, c * ahead - s * side, own, spacing))
            left = (left - own) / (1.001 - own)
        return torch.rsub(bare[None, None], 1)

    def _layer(self, grid: Grid, side: Tensor, ahead: Tensor, dark: Tensor, spacing: Tensor) -> Tensor:
        """`side` and `ahead` count in spacings. A hard stroke swells with darkness; a soft one is pressed harder."""
        hardness, loose, crossed = self.medium.hardness, self.medium.looseness, self.medium.crossed
        line = side.floor()
        run = ahead / (30 - 21 * loose if crossed else 20 - 16 * loose) + 0.618 * line.square() % 1
        kinds = (line % STROKES * RUNS + run.floor() % RUNS).long().flatten()
        shift, tilt, weight, chance = self.lots.to(grid.device).index_select(1, kinds).view(4, *side.shape)
        way, room = run % 1 - 0.5, 1 - dark
        middle = 1 - (2 * way).square()  # 0 at a stroke's ends, where it meets the next
        off = (side - line - 0.5 - loose * (0.3 * shift + 0.6 * tilt * way) * room * middle.sqrt()).abs_()

        # A light tone has black strokes with pointed ends, and a dark one has white ones.
        swell = ((middle - 0.67) * (1.56 - 2.6 * dark) + 1.2 * weight * middle) * room
        swell *= (0.2 + loose) * (1 if crossed else 1 + 1.2 * loose)
        drawn = between(dark - 0.07 * loose * chance, (0.04, 0.08))  # a faint tone has fewer strokes, not only thinner
        share = (dark.clamp(min=0.08 + 0.06 * hardness) * (1.1 + swell)).clamp_(min=0) * drawn
        share += 3 * hardness * (share - 0.85).clamp(min=0)  # or a black would have hairlines
        width = share.clamp(min=0.4).lerp(share, hardness) + 1e-6
        cover = grid.covered((width / 2 - off) * spacing).minimum(width * spacing * grid.zoom[0])
        return cover.mul_(share / width)
