"""A style's pictures, with their mirror images, laid out as one picture to paint from."""

from collections.abc import Hashable, Sequence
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
from .parts import GROUND, PARTS, Parts
from .swatches import swatches_of

MOST_SEEN = 12  # pictures. The many small ones of a larger pool count as ground
RIM = 0.65, 0.85  # of the way from the middle of a picture to its edge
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
    if the colours are few, to 1, if they could paint anything as it is.
    """

    def __init__(self, pools: Sequence[Pool], scale: float, seen: dict[Hashable, Tensor], engine: Engine) -> None:
        self.swatches, self.size = swatches_of(pools, scale)
        drawn = self.drawn(1).to(engine.device).permute(2, 0, 1)[None].contiguous() / 255
        self.pixels, shown = drawn[:, :3].clone(), pool(drawn[:, 3:], STRIDE)
        self.parts, self.faces, self.features, self.landmarks, lettering, self.rim, self.pools = self._labels(
            seen, engine
        )
        self.shown = shown * (1 - F.max_pool2d(lettering, 5, 1, 2))
        self.shares = torch.tensor([each.weight for each in pools], device=engine.device)
        self.shares /= self.shares.sum()
        areas = torch.stack([self.shown.where(self.pools == n, 0).mean() for n in range(len(pools))])
        self.weight = self.shown.square() * (self.shares / (areas + 1e-6))[self.pools.long()]

        slopes = blur(pool(structure_tensor(luma(self.pixels)), STRIDE), 1)
        self.direction, busy = slopes[:, :2] / (slopes[:, 2:] + FAINT**2), slopes[:, 2:].sqrt()
        self.busy = busy / ((busy * self.weight).sum() / (self.weight.sum() + 1e-6) + FAINT)

        colours = rows(self.pixels[..., STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE])
        self.colours = Moments.of(colours.expand(len(PARTS), -1, -1), rows(self.parts * self.weight).T + 1e-9).cpu()
        self.spread = (float(mean_variance(self.colours.pooled().covariance)) + 0.003) ** 0.5
        self.mix = colour_mix(self.colours.pooled().covariance[0], engine.device)
        self._broad = rows(pool(self.pixels, STRIDE))
        palette = self.palette(self.weight.flatten()).cpu()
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

    def _labels(self, seen: dict[Hashable, Tensor], engine: Engine) -> Sequence[Tensor]:
        """The parts, the faces, their features and landmarks, the lettering, the nearness to the rim and the pool of
        each place. What the scene model has `seen` in a picture serves it at every scale.
        """
        labels = self.pixels.new_zeros(1, len(PARTS) + 9, *(side // STRIDE for side in self.size))
        labels[:, GROUND] = 1
        for swatch in self.swatches:
            own = labels[(..., *swatch.box(1 / STRIDE))]
            down, across = (torch.linspace(-1, 1, side // STRIDE, device=own.device).abs() for side in swatch.size)
            own[:, -2], own[:, -1] = between(down[:, None].maximum(across.repeat(2)), RIM), swatch.pool_number
            if sum(each.pool_number == swatch.pool_number for each in self.swatches) <= MOST_SEEN:
                if (key := (swatch.picture.shape, swatch.picture[::16, ::16].numpy().tobytes())) not in seen:
                    found = Parts.of(self.pixels[(..., *swatch.box())][..., : swatch.size[1]], engine, subject=False)
                    lettering = found.lettering * (found.lettering.mean() < MOST_LETTERING)
                    seen[key] = torch.cat([found.shares, found.faces, found.features, found.landmarks, lettering], 1)
                upright = resize(seen[key], [side // STRIDE for side in swatch.size])
                mirrored = upright.flip(3)
                mirrored[:, -3] = 1 - mirrored[:, -3]  # across the face
                own[:, :-2] = torch.cat([upright, mirrored], 3)
        return torch.split(labels, [len(PARTS), 1, 1, 4, 1, 1, 1], 1)


def demanded(parts: Tensor, weights: Tensor, areas: Tensor) -> Tensor:
    """The `weights` of a style's places, changed so that its `parts` [places, PARTS] have about the photo's `areas`."""
    return weights * (parts @ (areas / (mean_of(parts, weights) + 1e-3)) + schedules.UNLIKE)
