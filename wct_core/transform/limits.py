"""How hard a picture may be pushed: what keeps flat pictures flat and fades clean."""

import torch
from torch import Tensor

from .moments import Moments
from .scores import content_loss
from .spectral import mean_variance, trace
from .transfer import Affine

FLAT, ORDINARY = 2 / 255, 12 / 255  # pixel deviations at which a picture counts as noise alone, and as a real subject
FULL_MOVE = 0.02  # of the variance: a map that moves features this far is a real change of style


def contrast(pixels: Moments) -> Tensor:
    """From 0 for a flat picture to 1 for an ordinary one, [B], given the moments of its pixels in 0..1."""
    deviation = mean_variance(pixels.covariance).squeeze(-1).clamp(min=0).sqrt()
    return ((deviation - FLAT) / (ORDINARY - FLAT)).clamp(0, 1)


def max_gain(most: float, contrast: Tensor) -> Tensor:
    """The cap on each level's gain. Gains multiply across levels, so a flat picture gets none at all."""
    return torch.pow(most, contrast)


def brushwork(affine: Affine, content: Moments) -> Tensor:
    """How freely the decoder may add brushwork after this map, [B] in 0..1: not at all if nothing moved."""
    moved = content_loss(affine, content) / (trace(content.covariance) + 1e-12)
    return (moved.detach() / FULL_MOVE).clamp(0, 1)


def cast(photos: Moments, reference: Moments) -> float:
    """How far the mean colour of the farthest photo is from the reference's, in units of the reference's spread."""
    apart, covariance = photos.mean - reference.mean, reference.covariance[0]
    spread = covariance + (0.01 * covariance.trace() + 1e-4) * torch.eye(len(covariance))
    return float((apart * torch.linalg.solve(spread, apart.T).T).sum(1).max().sqrt())
