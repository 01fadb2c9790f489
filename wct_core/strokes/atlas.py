"""A style's pictures, with their mirror images, laid out as one picture to paint from."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Stored, beside, pooled, product
from ..engine.local import bands, blurred, stretched
from ..engine.places import cropped
from ..styles.style import Pool
from ..transform.transfer import Affine
from . import tuning
from .swatches import swatches_of
from .traits import STRIDE, slopes, stroke_traits

GREY = torch.ones(1, 3, 3, dtype=torch.float64) / 3  # projects RGB on the greys
# Light and dark skin, sky and foliage; red, yellow, grey, black and white.
NATURAL = (
    (0.85, 0.65, 0.55), (0.55, 0.36, 0.27), (0.45, 0.62, 0.85), (0.2, 0.33, 0.58), (0.35, 0.5, 0.22),
    (0.15, 0.26, 0.14), (0.7, 0.18, 0.15), (0.88, 0.74, 0.3), (0.5, 0.5, 0.5), (0.12, 0.12, 0.14),
    (0.92, 0.92, 0.9),
)  # fmt: skip


class Atlas:
    """`pixels` [H, W, 3] and `picture` are its RGB, `soft` is the same blurred, and `shown` its mask. `palette` [n, 3]
    samples its colours, and `breadth` runs from 0, if they are few, to 1, if they could paint anything as it is.

    At `traits.STRIDE`, `traits` are the strokes' direction and how like writing they are, `busy` is their strength
    beside the usual, and `pool_numbers` tells a blend's pools apart.
    """

    def __init__(self, pools: Sequence[Pool], scale: float, engine: Engine) -> None:
        self.swatches, self.size = swatches_of(pools, scale)
        self.shares = torch.tensor([pool.weight for pool in pools]) / sum(pool.weight for pool in pools)
        drawn = self.drawn(1).to(engine.device)
        self.pixels = drawn[..., :3].contiguous() / 255
        self.picture = Stored(self.pixels.permute(2, 0, 1)[None], engine.device)
        soft = engine.keep(blurred(pooled(self.picture, 2), 1))
        self.soft = engine.keep(stretched(soft, 2, self.size)).read_all()[0].permute(1, 2, 0).contiguous()
        self.shown = Stored(drawn[None, None, ..., 3].contiguous(), engine.device)
        self.counted: Field = self.shown
        upright = (self.size[0], self.size[1] // 2) if len(self.swatches) == 1 else self.size  # has the same moments
        picture, shown = cropped(self.picture, upright), cropped(self.shown, upright)
        self.colours, self.bands = engine.moments(picture, shown), engine.moments(bands(picture), shown)
        sample = engine.sample(pooled(beside(picture, shown), STRIDE), 4096)
        sample = sample[sample[:, 3] >= 0.99 * sample[:, 3].max(), :3]
        nearest = torch.cdist(sample.new_tensor(NATURAL), sample).sort().values[:, : len(sample) // 100 + 1]
        self.palette, self.breadth = (
            sample[: tuning.PALETTE],
            min(max((tuning.NARROW - float(nearest.mean())) / (tuning.NARROW - tuning.BROAD), 0), 1),
        )
        direction, busy = stroke_traits(slopes(self.picture, engine), engine).read_all().split(2, 1)
        rim, pool_numbers = torch.ones(2, *busy.shape[2:])
        for swatch in self.swatches:
            down, across = (torch.linspace(-1, 1, side // STRIDE).abs() for side in swatch.size)
            rim[swatch.box(1 / STRIDE)] = ((down[:, None].maximum(across.repeat(2)) - 1) / (2 * tuning.RIM) + 1).clamp(
                min=0
            )
            pool_numbers[swatch.box(1 / STRIDE)] = swatch.pool_number
        self.busy = Stored(busy / (busy.mean() + tuning.FAINT), engine.device)
        writing = rim.to(engine.device) * (busy / (busy.median() + tuning.FAINT)).clamp(*tuning.WRITING)
        self.traits = Stored(torch.cat([direction, writing], 1), engine.device)
        self.pool_numbers = pool_numbers[None, None].to(engine.device)

    def weighted(self, engine: Engine) -> Atlas:
        """In whose moments the pools of a blend are `counted` by their shares, and not by their areas."""
        if len(self.shares) == 1:
            return self
        atlas, shares = copy.copy(self), self.shares.to(engine.device)
        shown, pools = engine.keep(pooled(self.shown, STRIDE)).read_all(), self.pool_numbers.long()
        areas = torch.stack([shown.where(pools == n, 0).sum() for n in range(len(shares))])
        weights = Stored((shares / areas * areas.mean())[pools], engine.device)
        atlas.counted = product(self.shown, stretched(weights, STRIDE, self.size, smooth=False))
        atlas.colours, atlas.bands = (engine.moments(x, atlas.counted) for x in (self.picture, bands(self.picture)))
        return atlas

    def limited(self, move: Affine) -> Affine:
        """A move of RGB to this style's colours. If it has every colour, hues hardly need to move, and tones less."""
        identity = torch.eye(3, dtype=torch.float64)
        share = identity - self.breadth**2 * (tuning.TONES_KEPT * GREY + tuning.HUES_KEPT * (identity - GREY))
        return Affine(identity + share @ (move.matrix - identity), move.offset @ share[0])

    def drawn(self, zoom: float) -> Tensor:
        """Uint8 [H, W, 4], `zoom` times as large, from the best pictures that the style has."""
        atlas = torch.zeros(round(self.size[0] * zoom), round(self.size[1] * zoom) + 2, 4, dtype=torch.uint8)
        for swatch in self.swatches:
            swatch.draw(atlas, zoom)
        return atlas[:, :-2]  # the spare columns take what rounding adds

    def hidden(self, stride: int) -> Tensor:
        """For each place [h * w], the share of the pixels about it that are masked out or belong to no swatch."""
        hidden = 1 - F.avg_pool2d(pooled(self.shown, max(stride, STRIDE)).read_all(), 3, 1, 1)
        return F.interpolate(hidden, scale_factor=max(STRIDE // stride, 1)).flatten()
