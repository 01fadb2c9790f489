"""Descent of a picture towards matched features, the style's moments and the sketch's tones.

Nothing here waits for the device, and nothing is decomposed: moments are compared along the style's own axes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Stored, Window, pooled, product
from ..engine.gradients import Tape
from ..engine.layers import linear
from ..engine.local import regridded, softened, stretched
from ..model.architecture import stride
from . import brush_tuning as tuning
from .stock import Gauge, Stock
from .traits import STRIDE

LEAST_VARIANCE = 1e-3  # of a level in all, by which its loss is divided


@dataclass(frozen=True, eq=False)
class Aim:
    """The `columns` that a picture should have, at STRIDE. At its own size: the `sketch` whose broad colours it keeps,
    what those count for (`tone`), and the `weights` with which its pixels count in its moments. Those of a picture
    that `is_part` of a painting count for nothing.
    """

    stock: Stock
    columns: Field
    sketch: Field
    tone: Field
    weights: Field | None
    is_part: bool

    def gradient(self, picture: Field, engine: Engine) -> Tensor:
        """Float32 [1, 3, h, w], in no particular unit."""

        def difference(_: Window, own: Tensor, wanted: Tensor) -> Tensor:
            return own.sub(wanted.to(own.dtype)).clamp_(-tuning.FARTHEST, tuning.FARTHEST)

        tape, gauges = self.stock.tape(picture, engine), self.stock.gauges
        apart = engine.store(Pointwise(difference, self.stock.columns_in(tape), self.columns), engine.dtype)
        gradient = tape.back({level: self._at(level, tape, apart, engine) for level in range(len(gauges))})
        factor = max(tuning.TONE_PIXELS // self.stock.reduction, 1)
        broad = engine.keep(pooled(Pointwise(lambda _, a, b: a - b, picture, self.sketch), factor))
        tone, unit = product(stretched(broad, factor, picture.size), self.tone), STRIDE**2 * _variance(gauges[0])
        return engine.keep(
            Pointwise(lambda _, a, b: a.addcdiv(b, unit).nan_to_num_(0, 0, 0), gradient, tone)
        ).read_all()

    def _at(self, level: int, tape: Tape, apart: Field, engine: Engine) -> Field:
        """The gradient at one level: of its moments, and of the columns, which are so far `apart` from the aim's."""
        features, gauge, area = tape.levels[level], self.stock.gauges[level], (stride(level) / STRIDE) ** 2
        weights, dtype = self.weights and pooled(self.weights, stride(level)), engine.dtype if level else torch.float32
        matrix, offset = _towards(gauge, *engine.rough_moments(features, weights, tuning.SAMPLES))
        share = 0 if self.is_part else tuning.MOMENTS * area
        push = linear(features, matrix * share, offset * share, dtype)
        if not level:
            return push
        step = max(stride(level), STRIDE)
        pull = linear(pooled(apart, step // STRIDE), gauge.weight.T * area, None, dtype)
        return Pointwise(lambda _, a, b: a.add_(b), push, regridded(pull, step, stride(level), self.sketch.size, False))


def _towards(gauge: Gauge, mean: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """The matrix and the offset that take features with these moments to the gradient of their Wasserstein distance
    from the style's. It is exact where the two covariances share their axes, and right to first order near that.
    """
    covariance, floor = gauge.axes.T @ covariance @ gauge.axes, 1e-3 * gauge.variances.mean() + 1e-8
    own, wanted = covariance.diagonal().clamp(min=0) + floor, gauge.variances + floor
    scale = own + (own * wanted).sqrt()
    matrix = gauge.axes @ (2 * (covariance - gauge.variances.diag()) / (scale + scale[:, None])) @ gauge.axes.T
    return matrix / _variance(gauge), (mean - gauge.mean - mean @ matrix) / _variance(gauge)


def _variance(gauge: Gauge) -> Tensor:
    return gauge.variances.sum() + LEAST_VARIANCE


def descended(start: Field, aim: Aim, steps: int, rate: float, engine: Engine) -> Field:
    """Adam on a pyramid of changes, so that broad ones come as fast as fine ones. Steps keep to the style's colours."""
    colours, picture = aim.stock.gauges[0], start.read_all()
    mix = colours.axes * (colours.variances / (colours.variances.sum() + 1e-12)) ** tuning.COLOUR_POWER @ colours.axes.T
    length = rate * colours.variances.mean().sqrt().clamp(max=tuning.MOST_SPREAD) / tuning.USUAL_SPREAD
    means: dict[int, tuple[Tensor, Tensor]] = {}
    for step in engine.progress.each(range(steps), share=1):
        gradient, change = _mixed(aim.gradient(Stored(picture, engine.device), engine), mix), None
        for octave, band in reversed(list(enumerate(_pyramid(gradient)))):
            energy = softened(band.square().mean(1, keepdim=True))
            energy += tuning.EVEN * energy.mean() + 1e-20
            if step:
                band = means[octave][0].lerp_(band, max(1 - tuning.MOMENTUM, 1 / (step + 1)))
                energy = means[octave][1].lerp_(energy, 1 / (step + 1))
            means[octave], own = (band, energy), band * energy.rsqrt().mul_(tuning.BANDS[octave])
            change = own if change is None else own.add_(_doubled(change, own))
        assert change is not None
        picture = (picture - _mixed(change, mix * length * min(1, 2 * (1 - step / steps)))).clamp_(0, 1)
    return Stored(picture, engine.device)


def _mixed(rgb: Tensor, matrix: Tensor) -> Tensor:
    return (matrix @ rgb[0].flatten(1)).view(1, 3, *rgb.shape[2:])


def _pyramid(x: Tensor) -> Iterator[Tensor]:
    yield x
    for _ in tuning.BANDS[1:]:
        x = pooled(Stored(softened(x), x.device), 2).read_all()
        yield x


def _doubled(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2, mode="bilinear")[..., : like.shape[2], : like.shape[3]]
