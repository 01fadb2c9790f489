"""A style at one scale, as `brush` needs it: pixels to lay, features to descend to, and an index of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.devices import together_to
from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, beside, pooled
from ..engine.gradients import Tape
from ..engine.layers import linear
from ..engine.local import regridded
from ..model.architecture import stride
from ..model.model import Model
from ..transform.moments import Moments
from ..transform.spectral import inverse_root
from . import brush_tuning as tuning
from .atlas import Atlas
from .index import Index
from .traits import STRIDE
from .tuning import WHITENING_FLOOR

LEAST_VARIANCE = 1e-4  # keeps the columns of a flat style within float16


@dataclass(frozen=True, eq=False)
class Gauge:
    """One level of a style: the `mean` [k] of its features, and their `variances` [k] along their `axes` [k, k].
    `weight` [k, n] is this level's part of the map from features to columns. The pixels have none.
    """

    mean: Tensor
    variances: Tensor
    axes: Tensor
    weight: Tensor


@dataclass(frozen=True, eq=False)
class Stock:
    """The atlas, `reduction` times smaller. A column is all levels' features of one place, half whitened, as their few
    main components. `columns` [places, n], with their `variances` [n], go with the keys of `index`. `gauges` go with
    the levels from 0.
    """

    model: Model
    reduction: int
    pixels: Tensor
    gauges: Sequence[Gauge]
    columns: Tensor
    variances: Tensor
    index: Index

    @staticmethod
    def of(atlas: Atlas, reduction: int, deepest: int, model: Model, engine: Engine) -> Stock:
        here = replace(engine, offload=None)
        picture, counted = here.keep(pooled(atlas.picture, reduction)), engine.keep(pooled(atlas.counted, reduction))
        levels = Tape(model, picture, min(deepest, len(model.architecture.encoder)), engine).levels
        places = reduce(beside, (regridded(x, stride(n), STRIDE, picture.size) for n, x in enumerate(levels) if n))
        measured = [*((each, stride(n)) for n, each in enumerate(levels)), (places, STRIDE)]
        sums = [engine.rough_moments(each, pooled(counted, step), 8 * tuning.SAMPLES) for each, step in measured]
        *moments, _, joint = together_to(torch.device("cpu"), [part for both in sums for part in both])
        gauges, variances = _fitted(moments[::2], moments[1::2], joint)
        spread = Moments(torch.ones(1), torch.zeros(1, len(variances)).double(), variances.diag()[None])
        variances, *parts = together_to(
            engine.device, [variances, *(x for each in gauges for x in vars(each).values())]
        )
        gauges = [Gauge(*parts[n : n + 4]) for n in range(0, len(parts), 4)]
        columns = here.keep(_columns(levels, gauges, engine))
        busy = [pooled(atlas.busy, reduction)]
        index = Index.of(atlas, columns, spread, STRIDE * reduction, engine, tuning.COLOUR, busy)
        pixels, table = (each.read_all()[0].permute(1, 2, 0).contiguous() for each in (picture, columns))
        return Stock(model, reduction, pixels, gauges, table.flatten(0, 1), variances, index)

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes * (self.reduction > 1) + self.columns.nbytes + self.index.keys.nbytes

    def tape(self, picture: Field, engine: Engine) -> Tape:
        return Tape(self.model, picture, len(self.gauges) - 1, engine)

    def columns_in(self, tape: Tape) -> Field:
        return _columns(tape.levels, self.gauges, tape.engine)

    def columns_of(self, picture: Field, engine: Engine) -> Field:
        return engine.keep(self.columns_in(self.tape(picture, engine)))

    def moved(self, columns: Field, measured: Field, weights: Field | None, engine: Engine) -> Field:
        """Whitened and coloured by the ZCA that gives the `measured` columns the style's moments. A ridge keeps a faint
        gradient from becoming blotches.
        """
        mean, covariance = engine.rough_moments(measured, weights, tuning.SAMPLES)
        own, wanted = (tuning.RIDGE * each.mean() + LEAST_VARIANCE for each in (covariance.diagonal(), self.variances))
        matrix = inverse_root(covariance + own.expand_as(mean).diag()) * (self.variances + wanted).sqrt()
        return linear(columns, matrix, -mean @ matrix, torch.float32)

    def matched(self, places: Field) -> Field:
        """The columns of these places of the atlas."""

        def look_up(_: Window, tile: Tensor) -> Tensor:
            return F.embedding(tile[:, 0].long(), self.columns).permute(0, 3, 1, 2)

        return Pointwise(look_up, places, channels=self.columns.shape[1])


def _fitted(means: Sequence[Tensor], covariances: Sequence[Tensor], joint: Tensor) -> tuple[list[Gauge], Tensor]:
    """The gauges, and the variances of the columns. `joint` is the covariance of the levels from 1, side by side."""
    spectra = [(values.clamp(min=0), axes) for values, axes in (torch.linalg.eigh(x.double()) for x in covariances)]
    halves = [_half_whitening(*each) * tuning.LEVELS[n] for n, each in enumerate(spectra) if n]
    half = torch.block_diag(*halves)
    variances, basis = (each[..., -tuning.COLUMNS :] for each in torch.linalg.eigh(half.T @ joint.double() @ half))
    weights = (half @ basis).split([0, *map(len, halves)])
    return [Gauge(*parts) for parts in zip(means, *zip(*spectra, strict=True), weights, strict=True)], variances.clamp(
        min=0
    )


def _half_whitening(variances: Tensor, axes: Tensor) -> Tensor:
    """Whitening would raise noise to the height of strokes, and without any, only brightness would count."""
    gains = (variances + WHITENING_FLOOR * variances.mean() + LEAST_VARIANCE) ** -0.25
    return axes.mul(gains / ((variances * gains**2).sum() + LEAST_VARIANCE**0.5).sqrt())


def _columns(levels: Sequence[Field], gauges: Sequence[Gauge], engine: Engine) -> Field:
    parts = []
    for level, gauge in enumerate(gauges[1:], 1):
        step = max(stride(level), STRIDE)  # each level is projected where it has the fewest positions
        features = pooled(levels[level], step // stride(level))
        part = linear(features, gauge.weight, -gauge.mean @ gauge.weight, engine.dtype)
        parts.append(regridded(part, step, STRIDE, levels[0].size))
    return Pointwise(lambda _, first, *others: sum(others, first), *parts)
