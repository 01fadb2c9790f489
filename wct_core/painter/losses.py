"""The terms of the loss. Features are [places, components], as a bank reduces them."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..model.model import Model
from ..model.network import dense
from . import schedules
from .encoder import deepest
from .maps import COARSEST, resize, rows, unrows
from .match import unit
from .sketch import Sketch


def matching(features: Tensor, target: Tensor) -> Tensor:
    """The cosine distance of each place from its target. A squared distance would settle for faint strokes."""
    return 2 * (1 - (unit(features) * unit(target)).sum(1)).mean()


def content(forms: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    """The cosine distance from the `wanted` forms, after Gatys et al. (2016)."""
    return torch.mean(weights * (1 - (forms * wanted).sum(1, keepdim=True)))


def tone(picture: Tensor, sketch: Tensor, weights: Tensor) -> Tensor:
    """The squared difference of broad colours, in squares of which each has one of the `weights`."""
    return torch.mean(weights * pool(picture - sketch, picture.shape[2] // weights.shape[2]).square())


def forms(columns: Tensor, model: Model, size: Sequence[int]) -> Tensor:
    """The deepest level of a grid of hypercolumns, as unit vectors. It is pooled, so that an edge may move a little."""
    pooled = F.avg_pool2d(dense(unrows(deepest(columns, model), size)), 2, ceil_mode=True).float()
    centred = (places := pooled.flatten(2).mT) - places.mean(1, keepdim=True)
    length = (centred.detach().square().sum(2, keepdim=True).mean(1, keepdim=True) + 1e-6).sqrt()
    return unit((centred / length).flatten(0, 1))


def content_weights(sketch: Sketch) -> Tensor:
    return rows(F.avg_pool2d(schedules.LEAST_WEIGHT * sketch.hold + sketch.fidelity.clamp(max=1), 2, ceil_mode=True))


def tone_weights(sketch: Sketch, reduction: int) -> Tensor:
    """For squares of COARSEST pixels of the full picture."""
    weights = sketch.hold.square() * (schedules.LEAST_WEIGHT + sketch.fidelity) + sketch.skin + 0.1
    return resize(weights, [side * reduction // COARSEST for side in sketch.picture.shape[2:]])
