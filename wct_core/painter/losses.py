"""The terms of the loss. Features are [places, components], as a bank encodes them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..transform.moments import products
from .maps import mean_of
from .match import unit

ANCHORS = 64  # places with which each other place is compared


def matching(features: Tensor, target: Tensor) -> Tensor:
    """The cosine distance of each place from its target. A squared distance would settle for faint strokes."""
    return 2 * (1 - (unit(features) * unit(target)).sum(1)).mean()


def covariance(features: Tensor, weights: Tensor, wanted: Tensor) -> Tensor:
    """How far the covariance of one part is from the `wanted` one, times its area. `weights` are [places]."""
    centred = features - mean_of(features, weights)
    own = products((centred * (weights / weights.sum())[:, None])[None], centred[None])[0]
    return weights.mean() * (own - wanted).square().sum() / (wanted.square().sum() + 3e-3)


def self_similarity(features: Tensor) -> Tensor:
    """How like each other the places are (Kolkin et al., 2019). It tells what a picture is of, whatever its strokes."""
    directions = F.normalize(features - features.mean(0), dim=1)
    return directions @ directions[:: len(directions) // ANCHORS | 1].detach().T


def structure(features: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    """How far the self-similarity is from the `wanted` one. `weights` are [places, 1]."""
    return torch.mean(weights * (self_similarity(features) - wanted).abs())


def tone(picture: Tensor, sketch: Tensor, weights: Tensor) -> Tensor:
    """The squared difference of broad colours, in squares of which each has one of the `weights`."""
    return torch.mean(weights * pool(picture - sketch, picture.shape[2] // weights.shape[2]).square())
