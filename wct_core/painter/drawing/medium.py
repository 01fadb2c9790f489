"""What a style's picture says of its medium: its paper, its inks, its line, and how it makes tone."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import torch
import torch.nn.functional as F
from torch import Tensor

from ...engine.fields import pool
from ...images.picture import luma
from ...scene.subject import between
from ..lots import sampled
from ..maps import STRIDE, blur, resize, rows, structure_tensor, unrows

if TYPE_CHECKING:
    from ..atlas import Atlas

PIXELS = 1 << 20
PAINT, FLAT, WASH, LINE = "paint", "flat", "wash", "line"
SAMPLES = 3072  # places
ALIKE = 0.04  # colours that differ by less in each channel are one
CALM = 0.015  # the roughness up to which a place is of one colour
MOST_INKS, LEAST_SHARE, APART = 12, 0.003, 0.17  # an ink covers so much of the picture, and differs so from the others
FEW = 6  # beyond so many inks, a rare one is taken for a mixture if it lies between two others
KEY = 0.66  # lines are at least so much darker than the paper
BOLD = 3.4  # pixels: wider strokes are cut, and do not cross
SOME, BARE = 0.02, 0.25  # of a picture: from these its paper is seen, and is part of its look
HATCHED = 0.055  # the contrast among strokes
WIDEST = 9  # pixels, of a line
GAMUT = 1.3  # times the style's strongest hue: the strongest that a drawing may have in that direction
HUES: Tensor = torch.cos(torch.pi * (torch.arange(12)[:, None] * 5 / 6 + torch.arange(3) * 2 / 3)) / 1.5**0.5


class Medium:
    """Measured on `pixels` [1, 3, H, W], of which each place has a weight. The painter has them `scale` times as large.

    `paper` and `ink` [1, 3, 1, 1] are the colours of the sheet and of the darkest marks, and `span` is their difference
    in brightness. `key` is that of its lines, which a scan shows too pale. `bare` is the share of the paper that shows.
    A picture without any has its lightest colour for paper, made lighter.
    """

    def __init__(self, pixels: Tensor, weights: Tensor, scale: float = 1) -> None:
        self._light, self._weights, self._scale = luma(pixels), weights, scale
        places = pool(pixels, STRIDE)
        # Roughness is the deviation among neighbouring places, contrast among their pixels, and texture within one.
        roughness = (blur(places.square(), 1) - blur(places, 1).square()).mean(1, keepdim=True)
        texture = pool(self._light.square(), STRIDE) - luma(places).square()
        deviations = torch.cat([roughness, blur(texture, 1), texture], 1).clamp(min=0).sqrt()
        maps = places, pixels[..., 1::STRIDE, 1::STRIDE], deviations
        table = rows(torch.cat(maps, 1))[sampled(weights.flatten(), SAMPLES)].cpu()
        self._places, (self._roughness, self._contrast, self._texture) = table[:, :3], table[:, 6:].T
        self._points = table[table[:, 3:6].mean(1).argsort(), 3:6]

        lightest, calm = (
            self._points[-SAMPLES // 16 :].mean(0),
            self._places[self._roughness.minimum(4 * self._texture) < CALM],
        )
        paper, count = _commonest(calm[calm.mean(1) > lightest.mean() - 3 * ALIKE])
        self.bare = count / SAMPLES
        paper = paper if self.bare > SOME else lightest
        self._on_paper = bool(paper.mean() > 0.6 and -0.03 < paper[0] - paper[2] < 0.25)  # not a painted sky
        if not self._on_paper and (self.bare < 0.1 or paper.mean() < 0.5):
            paper = 1 - (1 - paper) * min(1, 0.15 / (1.001 - float(paper.mean())))
        self._paper, self._ink = paper, self._points[: SAMPLES // 96].median(0).values
        self.span = max(float((paper - self._ink).mean()), 0.1)
        key = self._ink * min(1, max(float(paper.mean()) - KEY, 0.12) / (float(self._ink.mean()) + 1e-3))
        self.paper, self.ink, self.key = torch.stack([paper, self._ink, key]).to(pixels.device).view(3, 1, 3, 1, 1)

    @staticmethod
    def of(atlas: Atlas) -> Medium:
        """Measured at one size, so that it is the same for every photo and at every `style_scale`."""
        largest = max(atlas.swatches, key=lambda each: math.prod(each.size))
        zoom = min(largest.resolution, math.sqrt(PIXELS / math.prod(largest.size)))
        pixels = atlas.drawn(zoom).to(atlas.weight.device)[..., :3].permute(2, 0, 1)[None] / 255
        height, width = (max(side // STRIDE, 1) for side in pixels.shape[2:])
        weights = resize(atlas.weight, (height, width))
        if len(atlas.swatches) == 1:  # the mirror image tells nothing more
            width = max(width // 2, 1)
        pixels = F.pad(pixels, (0, STRIDE, 0, STRIDE))[..., : height * STRIDE, : width * STRIDE]
        return Medium(pixels.contiguous(), weights[..., :width], 1 / zoom)

    def darkness(self, picture: Tensor) -> Tensor:
        """From 0 for the paper to 1 for the ink."""
        return (luma(self.paper) - luma(picture)) / self.span

    @cached_property
    def kind(self) -> str:
        """LINE has one hue, and hatching wherever it is not bare. FLAT has areas of one colour between strong edges:
        either quite even ones, or a print's, with its dark lines. WASH is whatever else leaves much of its paper bare.
        """
        covered = (self._places - self._paper).abs().amax(1) > ALIKE
        if not covered.any():
            return PAINT
        second_hue = float(torch.linalg.eigvalsh(self._points.T.cov())[1].clamp(min=0).sqrt())
        if self._on_paper and second_hue < 0.035 and self._contrast[covered].quantile(0.25) > HATCHED:
            return LINE
        calm, edges = max(float(self._roughness[covered].quantile(0.2)), CALM), self._roughness.quantile(0.9)
        if self._even or (self._on_paper and self.bare > SOME and edges > 5 * calm and self._skew() < 0):
            return FLAT
        return WASH if self._on_paper and self.bare > (BARE / 2 if self.hueless else BARE) else PAINT

    @cached_property
    def _even(self) -> bool:
        """Whether its colours have no texture at all. The dark ground of an oil painting does not count."""
        coloured = ((self._places - self._paper).abs().amax(1) > ALIKE) & (self._places.amax(1) > 0.3)
        even = (coloured & (self._texture < CALM / 5)).sum()
        return bool(even > 0.4 * coloured.sum() + SOME * SAMPLES and self._roughness.quantile(0.97) > 7 * CALM)

    def _skew(self) -> float:
        """The third moment of the fine detail in its lighter half. Dark lines put that below 0."""
        around = blur(self._light, 1, 2)
        cubes = pool((self._light - around) ** 3 * (around > float((self._paper + self._ink).mean()) / 2), STRIDE)
        return float((cubes * self._weights).sum() / self._weights.sum())

    @cached_property
    def inks(self) -> tuple[Tensor, Tensor]:
        """On the CPU: the paper, the ink and the other colours of calm areas [n, 3], and the share of each [n]."""
        calm = self._places[self._texture <= self._texture.quantile(0.6).clamp(min=CALM)]
        inks = torch.stack([self._paper, self._ink])
        while len(inks) < MOST_INKS:
            ink, count = _commonest(calm[torch.cdist(_vivid(calm), _vivid(inks)).amin(1) > APART])
            if count < LEAST_SHARE * SAMPLES:
                break
            inks = torch.cat([inks, ink[None]])
        for n in reversed(range(3, len(inks))):
            others = torch.cat([inks[:n], inks[n + 1 :]])
            mixtures = torch.cat([others[:, None].lerp(others, x).flatten(0, 1) for x in (0.2, 0.35, 0.5)])
            rare = (torch.cdist(calm, inks).argmin(1) == n).float().mean() < 0.1
            if len(inks) > FEW and rare and not self._even and (mixtures - inks[n]).abs().amax(1).min() < 0.7 * ALIKE:
                inks = others
        return inks, torch.cdist(calm, inks).argmin(1).bincount(minlength=len(inks)) / len(calm)

    @property
    def outlined(self) -> bool:
        return self._line[0] > 0.3

    @property
    def width(self) -> float:
        """Of its lines, in the painter's pixels."""
        return max(min(self._line[1], WIDEST) * self._scale, 1.5)

    @cached_property
    def _line(self) -> tuple[float, float]:
        """The share of its edges that belong to thin dark lines, and their width in pixels."""
        closed = -_dilated(-_dilated(self._light))  # without those lines
        lines = between((closed - self._light) / (closed - luma(self.ink)).clamp(min=0.15), (0.3, 0.6))
        *slopes, rims = (structure_tensor(x)[:, 2:].sqrt() / 2 for x in (self._light, closed, lines))
        maps = torch.cat([*((each - CALM).clamp(min=0) for each in slopes), rims, lines], 1)
        edges, others, length, area = (pool(maps, STRIDE) * self._weights).mean((0, 2, 3)).tolist()
        return 1 - others / (edges + 1e-9), 2 * area / (length + 1e-9)

    @cached_property
    def grain(self) -> float:
        """The deviation of brightness in its calmest areas."""
        return min(float(self._contrast.quantile(0.1)), 0.02)

    @cached_property
    def hardness(self) -> float:
        """From 0, if its marks are grey as a pencil's are, to 1, if each pixel is either ink or paper."""
        return float(between(self._contrast.quantile(0.8) / self.span, (0.14, 0.22)))

    @cached_property
    def hueless(self) -> bool:
        return float((self._places - self._places.mean(1, keepdim=True)).std(0).norm()) < 0.018

    @property
    def spacing(self) -> float:
        """Of its hatching, in pixels."""
        return max(2.3 * self.width, 4)

    @property
    def looseness(self) -> float:
        """From 0 for an engraver, who rules the whole plate, to 1 for a hand that sketches and leaves much bare."""
        return min(self.bare / 0.27, 1)

    @property
    def crossed(self) -> bool:
        return self._line[1] < BOLD

    @cached_property
    def depth(self) -> float:
        """Its mean darkness, where it is not bare."""
        return float(self._paper.mean() - self._places.mean()) / self.span / max(1 - self.bare, 0.1)

    @cached_property
    def gradation(self) -> tuple[float, Tensor]:
        """From 0 to 1, how much its inks fade into each other, and its colour [1, 3, 1, 1] at the very top."""
        calm = self._places[self._roughness <= self._roughness.quantile(0.3)]
        astray = (torch.cdist(calm, self.inks[0]).amin(1) > 1.5 * ALIKE).float().mean()
        top = self._places[: SAMPLES // 48].median(0).values
        return float(between(astray, (0.03, 0.15))), top.to(self.paper.device).view(self.paper.shape)

    def coloured(self, light: Tensor, hue: Tensor) -> Tensor:
        """The tone `light` [1, 1, h, w], from ink to paper, with as much of the `hue` [1, 3, h, w] as the style has."""
        tones = (self._places.mean(1, keepdim=True) - self._ink.mean()) / self.span
        limits = GAMUT * ((self._places - self._ink.lerp(self._paper, tones)) @ HUES.T).quantile(0.99, dim=0)
        hues = rows(hue).contiguous()
        for axis, limit in zip(HUES.to(hue.device), limits.clamp(min=0).tolist(), strict=True):
            hues = hues.addcmul((hues @ axis - limit).clamp_(min=0)[:, None], axis, value=-1)
        return torch.lerp(self.ink, self.paper, light) + unrows(hues, hue.shape[2:])


def _commonest(colours: Tensor) -> tuple[Tensor, int]:
    """The mode of [n, 3], and how many have it."""
    if not len(colours):
        return torch.ones(3), 0
    alike = torch.cdist(colours[:: len(colours) // 256 + 1], colours, p=torch.inf) < ALIKE
    found = colours[alike[alike.sum(1).argmax()]]
    return found.median(0).values, len(found)


def _vivid(colours: Tensor) -> Tensor:
    """[n, 3] with stronger hues, since inks are told apart by those."""
    return colours + 1.5 * (colours - colours.mean(1, keepdim=True))


def _dilated(light: Tensor) -> Tensor:
    for size in ((WIDEST, 1), (1, WIDEST)):
        light = F.max_pool2d(light, size, 1, [side // 2 for side in size])
    return light
