"""Every place of an atlas as a short vector, whose dot product with a query says how well it would serve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled
from ..engine.kernels import Kernel
from ..engine.layers import through
from ..model.architecture import Layer
from ..model.network import Unit
from ..transform.moments import Moments
from ..transform.spectral import eigenpairs, mean_variance
from . import tuning
from .atlas import Atlas
from .traits import at_stride

SAMPLES = 3000  # neighbourhoods on which the projection is fitted
EXTRAS = 7  # columns that follow the projected ones: the floor, colour (3), direction (2) and the price
HIDDEN_PRICE = 200.0


@dataclass(frozen=True, eq=False)
class Index:
    """`keys` [h * w, n] describe the atlas's places, `stride` pixels apart and `width` to a row. `usable` lists those
    that lie inside the style, and `pool_numbers` gives each its pool of a blend. `moments` are those of the features
    that `projection` turns into keys.
    """

    stride: int
    width: int
    moments: Moments
    projection: Kernel
    floor: float
    colour: float
    keys: Tensor
    usable: Tensor
    pool_numbers: Tensor
    shares: Tensor

    @staticmethod
    def of(
        atlas: Atlas,
        features: Field,
        moments: Moments,
        stride: int,
        engine: Engine,
        colour: float = 1,
        more: Sequence[Field] = (),
    ) -> Index:
        """`features` are those of the atlas, reduced so that they have one position per `stride` of its pixels.

        `colour` scales what that counts for. Each of the maps `more` becomes one more column, at the start.
        """
        values, hidden = engine.keep(features), atlas.hidden(stride)
        usable = (hidden <= hidden.min() + 1e-4).nonzero()[:, 0]
        columns = tuning.COLUMNS[min(max(stride, 2), 8)]
        projection, floor = fitted(values.read_all()[0], moments, usable, columns - EXTRAS, engine)
        spread = float(mean_variance(atlas.colours.covariance).sqrt()) / 2 + tuning.COLOUR_FLOOR
        colour *= (tuning.COLOUR + tuning.BROAD_COLOUR * atlas.breadth) / spread**2

        def keys(_: Window, columns: Tensor, rgb: Tensor, traits: Tensor, *more: Tensor) -> Tensor:
            price = colour / 2 * rgb.square().sum(1, keepdim=True) + tuning.RIM_PRICE * traits[:, 2:]
            return joined(*more, *unit(columns, floor), rgb, traits[:, :2], -price)

        sources = pooled(atlas.picture, stride), at_stride(atlas.traits, stride, atlas.picture)
        field = Pointwise(keys, projected(values, projection), *sources, *more, channels=columns + len(more))
        table = replace(engine, offload=None).keep(field).read_all()[0].permute(1, 2, 0).flatten(0, 1)
        table[:, -1] -= HIDDEN_PRICE * (hidden - hidden.min())
        pool_numbers = F.interpolate(atlas.pool_numbers, values.size).flatten().int()
        return Index(
            stride, values.size[1], moments, projection, floor, colour, table, usable, pool_numbers, atlas.shares
        )

    def projected(self, values: Field) -> Field:
        """Features in the style's space, as the first columns of keys before they are made `unit`."""
        return projected(values, self.projection)

    def extras(self, rgb: Tensor, direction: Tensor) -> list[Tensor]:
        """The last columns of queries, as tiles [1, C, h, w]."""
        return [self.colour * rgb, tuning.DIRECTION * direction, torch.ones_like(direction[:, :1])]


def unit(projected: Tensor, floor: float | Tensor) -> tuple[Tensor, Tensor]:
    """Unit vectors, with one more channel, which keeps a faint place from matching a strong one of the same kind."""
    scale = (torch.linalg.vector_norm(projected, dim=1, keepdim=True).square_() + floor**2).rsqrt_()
    return projected * scale, floor * scale


def joined(*tiles: Tensor) -> Tensor:
    """Tiles [1, C, h, w] side by side, with each position's channels together in memory."""
    return torch.cat([tile.permute(0, 2, 3, 1) for tile in tiles], -1).permute(0, 3, 1, 2)


def projected(values: Field, projection: Kernel) -> Field:
    return through(values, [projection], values.size, 1, None)


def fitted(values: Tensor, moments: Moments, usable: Tensor, columns: int, engine: Engine) -> tuple[Kernel, float]:
    """One convolution that half whitens features [k, h, w], and keeps the main components of each 3x3 neighbourhood."""
    variances, axes = eigenpairs(moments.covariance[0])
    half = (axes * (variances.clamp(min=0) + tuning.WHITENING_FLOOR * variances.mean() + 1e-8) ** -0.25)[
        :, : tuning.CHANNELS
    ]
    chosen = usable[torch.from_numpy(np.random.RandomState(0).randint(len(usable), size=SAMPLES)).to(usable.device)]
    steps, rows = torch.arange(-1, 2, device=usable.device), values.permute(1, 2, 0).flatten(0, 1)
    around = (chosen[:, None] + (steps[:, None] * values.shape[2] + steps).flatten()).clamp(0, len(rows) - 1)
    patches = ((rows[around].cpu().float() - moments.mean[0].float()) @ half.float()).flatten(1)
    basis = eigenpairs((patches.T @ patches).double())[1][:, :columns]
    basis = F.pad(basis, (0, columns - basis.shape[1]))
    layer = Unit(Layer("conv", columns, relu=False), len(half), "replicate").requires_grad_(False)
    weight = torch.einsum("kc,yxcn->nkyx", half, basis.view(3, 3, -1, columns))
    layer.weight.copy_(weight)
    layer.bias.copy_(-weight.sum((2, 3)) @ moments.mean[0])
    floor = float((patches @ basis.float()).norm(dim=1).median()) / 2 + 1e-3
    return Kernel.of(layer, engine.device, torch.float32), floor
