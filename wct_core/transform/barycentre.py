"""The Wasserstein barycentre of Gaussians, by the fixed-point iteration of Alvarez-Esteban et al. (2016)."""

from collections.abc import Sequence

import torch

from .moments import Moments
from .spectral import mean_variance, power
from .whitening import LEAST_VARIANCE

MAX_ROUNDS, TOLERANCE = 30, 1e-7


def barycentre(parts: Sequence[Moments], weights: Sequence[float]) -> Moments:
    """For single sets of moments, and positive weights that add up to 1."""
    stack = Moments.joined(parts)
    shares = torch.tensor(weights, dtype=torch.float64)
    covariance = (shares.view(-1, 1, 1) * stack.covariance).sum(0)
    floor = 1e-9 * mean_variance(covariance) + LEAST_VARIANCE
    for _ in range(MAX_ROUNDS):
        root, inverse_root = power(covariance, 0.5, floor), power(covariance, -0.5, floor)
        half = (shares.view(-1, 1, 1) * power(root @ stack.covariance @ root, 0.5)).sum(0) @ inverse_root
        previous, covariance = covariance, half.T @ half
        if (covariance - previous).norm() <= TOLERANCE * previous.norm():
            break
    return Moments((shares @ stack.count)[None], (shares @ stack.mean)[None], covariance[None])
