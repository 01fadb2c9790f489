"""A style's pictures, with their mirror images, laid out as one picture to paint from."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from ..styles.style import Pool
from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from . import schedules
from .descend import colour_mix
from .drawing.medium import BARE, Medium
from .lots import sampled
from .maps import STRIDE, blur, mean_of, resize, rows, structure_tensor
from .parts import ACROSS, PARTS, Parts
from .swatches import Swatch, swatches_of

MOST_SEEN = 12  # pictures. The many small ones of a larger pool count as ground
LABELS = "shares", "faces", "features", "landmarks", "lettering"
RIM = 0.65, 0.85  # of the way from the middle of a picture to its edge
CORNER, LEAST_WORK = (0.76, 0.42), 320  # the same, down and across; pixels
PALETTE = 4096
CREAM = 0.95, 0.93, 0.88
MOST_LETTERING = 0.3  # of a picture; where there is more, it is what the style is made of
FAINT = 0.01  # a step in brightness that is hardly seen
# Light and dark skin, sky and foliage; red, yellow, grey, black and white.
NATURAL = (
    (0.85, 0.65, 0.55), (0.55, 0.36, 0.27), (0.45, 0.62, 0.85), (0.2, 0.33, 0.58), (0.35, 0.5, 0.22),
    (0.15, 0.26, 0.14), (0.7, 0.18, 0.15), (0.88, 0.74, 0.3), (0.5, 0.5, 0.5), (0.12, 0.12, 0.14),
    (0.92, 0.92, 0.9),
)  # fmt: skip
NARROW, BROAD = 0.14, 0.08  # mean distances from those to the nearest hundredth of a style's colours


class Atlas:
    """`pixels` [1, 3, H, W] are in 0..1. The maps have a value for each place: its `parts` and `landmarks`, the
    `direction` of its strokes and how `busy` they are, its pool of a blend, and its `weight`, which is 0 where nothing
    may be taken. `colours` has the moments of each part, and `spread` is the deviation of all. `breadth` runs from 0,
    if the colours are few, to 1, if they could paint anything as it is. `darkest` and `lightest` are colours
    [1, 3, 1, 1] on the CPU, and `face_size` is that of its largest faces.
    """

    def __init__(self, pools: Sequence[Pool], scale: float, seen: dict[Hashable, Parts], engine: Engine) -> None:
        self.swatches, self.size = swatches_of(pools, scale)
        drawn = self.drawn(1).to(engine.device).permute(2, 0, 1)[None].contiguous() / 255
        self.pixels, shown = drawn[:, :3].clone(), pool(drawn[:, 3:], STRIDE)
        found = {each: self._found(each, seen, engine) for each in self.swatches}
        self.parts, self.faces, self.features, self.landmarks, lettering = self._labels(found)
        self.face_size = max(x.face_size * each.size[0] / (STRIDE * x.faces.shape[2]) for each, x in found.items())
        self.pools = torch.zeros_like(shown)
        for swatch in self.swatches:
            self.pools[(..., *swatch.box(1 / STRIDE))] = swatch.pool_number
        self.shown = shown * (1 - F.max_pool2d(lettering, 5, 1, 2))
        self.shares = torch.tensor([each.weight for each in pools], device=engine.device)
        self.shares /= self.shares.sum()
        areas = torch.stack([self.shown.where(self.pools == n, 0).mean() for n in range(len(pools))])
        self.weight = self.shown.square() * (self.shares / (areas + 1e-6))[self.pools.long()]

        slopes = blur(pool(structure_tensor(luma(self.pixels)), STRIDE), 1)
        self.direction, busy = slopes[:, :2] / (slopes[:, 2:] + FAINT**2), slopes[:, 2:].sqrt()
        self.busy = busy / ((busy * self.weight).sum() / (self.weight.sum() + 1e-6) + FAINT)
        self.signed = self._signed()

        colours = rows(self.pixels[..., STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE])
        self.colours = Moments.of(colours.expand(len(PARTS), -1, -1), rows(self.parts * self.weight).T + 1e-9).cpu()
        self.spread = (float(mean_variance(self.colours.pooled().covariance)) + 0.003) ** 0.5
        self.mix = colour_mix(self.colours.pooled().covariance[0], engine.device)
        self._broad = rows(pool(self.pixels, STRIDE))
        palette = self.palette(self.weight.flatten()).cpu()
        ordered = palette[palette.mean(1).argsort()].view(64, -1, 3, 1, 1).mean(1)
        self.darkest, self.lightest = ordered[:1], ordered[-1:]
        nearest = torch.cdist(torch.tensor(NATURAL), palette).sort().values[:, : len(palette) // 100]
        self.breadth = float(between(nearest.mean(), (NARROW, BROAD)))

    @cached_property
    def medium(self) -> Medium:
        return Medium.of(self)

    @cached_property
    def paper(self) -> Tensor:
        """[1, 3, 1, 1]: its own, if much of that shows."""
        own: Tensor = self.medium.paper
        return own if self.medium.bare > BARE else own.lerp(own.new_tensor(CREAM).view(1, 3, 1, 1), 0.85)

    def palette(self, weights: Tensor) -> Tensor:
        """[PALETTE, 3]: the colours of places that are drawn by these weights."""
        return self._broad[sampled(weights, PALETTE)]

    def drawn(self, zoom: float) -> Tensor:
        """Uint8 [H, W, 4], `zoom` times as large, from the best pictures that the style has."""
        atlas = torch.zeros(round(self.size[0] * zoom), round(self.size[1] * zoom) + 2, 4, dtype=torch.uint8)
        for swatch in self.swatches:
            swatch.draw(atlas, zoom)
        return atlas[:, :-2]  # the spare columns take what rounding adds

    def _signed(self) -> Tensor:
        """What a piece costs where the scene model may have missed a signature: at the rim, if it is busy, and in the
        lower corners of a picture that is large enough to be a whole work.
        """
        rim, corners = torch.zeros_like(self.busy), torch.zeros_like(self.busy)
        for swatch in self.swatches:
            box = (..., *swatch.box(1 / STRIDE))
            down, across = (torch.linspace(-1, 1, side // STRIDE, device=rim.device) for side in swatch.size)
            rim[box] = between(down.abs()[:, None].maximum(across := across.abs().repeat(2)), RIM)
            corners[box] = (down[:, None] > CORNER[0]) * (across > CORNER[1]) * (min(swatch.size) >= LEAST_WORK)
        return schedules.RIM * rim * (self.busy - 0.7).clamp(0, 2) + schedules.CORNER * corners

    def _found(self, swatch: Swatch, seen: dict[Hashable, Parts], engine: Engine) -> Parts:
        """What the scene model has `seen` in a picture serves it at every scale."""
        if sum(each.pool_number == swatch.pool_number for each in self.swatches) > MOST_SEEN:
            return Parts.ground(engine.device)
        if (key := (swatch.picture.shape, swatch.picture[::16, ::16].numpy().tobytes())) not in seen:
            found = Parts.of(self.pixels[(..., *swatch.box())][..., : swatch.size[1]], engine, subject=False)
            seen[key] = replace(found, lettering=found.lettering * (found.lettering.mean() < MOST_LETTERING))
        return seen[key]

    def _labels(self, found: dict[Swatch, Parts]) -> list[Tensor]:
        """The maps of LABELS, for the whole atlas."""
        blank, size = Parts.ground(self.pixels.device), [side // STRIDE for side in self.size]
        labels = {name: getattr(blank, name).repeat(1, 1, *size) for name in LABELS}
        for swatch, parts in found.items():
            for name, whole in labels.items():
                upright = resize(getattr(parts, name), [side // STRIDE for side in swatch.size])
                mirrored = upright.flip(3)
                if name == "landmarks":
                    mirrored[:, ACROSS] = 1 - mirrored[:, ACROSS]
                whole[(..., *swatch.box(1 / STRIDE))] = torch.cat([upright, mirrored], 3)
        return list(labels.values())


def demanded(parts: Tensor, weights: Tensor, areas: Tensor) -> Tensor:
    """The `weights` of a style's places, changed so that its `parts` [places, PARTS] have about the photo's `areas`."""
    return weights * (parts @ (areas / (mean_of(parts, weights) + 1e-3)) + schedules.UNLIKE)
