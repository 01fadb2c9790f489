"""Whitening and colouring as one affine map (Chiu 2019, Eq. 14)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

import torch
from torch import Tensor

from .moments import Moments
from .spectral import mean_variance, power
from .whitening import LEAST_VARIANCE, floored, is_positive, whitener

VARIANCE_FLOOR = 1e-4  # of the mean variance: about where float32 sums stop being trustworthy


@dataclass(frozen=True, eq=False)
class Affine:
    """The map `x -> matrix @ x + offset`: float64 `matrix` [B, k, k] and `offset` [B, k]."""

    matrix: Tensor
    offset: Tensor

    @staticmethod
    def between(matrix: Tensor, source: Tensor, target: Tensor) -> Affine:
        """The map with this matrix that takes the point `source` to `target`."""
        return Affine(matrix, target - (matrix @ source.unsqueeze(-1)).squeeze(-1))

    def __call__(self, samples: Tensor) -> Tensor:
        """Maps samples [B, n, k], in their own dtype."""
        matrix, offset = (part.to(samples.dtype).to(samples.device) for part in (self.matrix, self.offset))
        return samples @ matrix.mT + offset[:, None]

    def scaled(self, strength: float) -> Affine:
        """The blend of this map (at 1) with the identity (at 0)."""
        identity = torch.eye(self.matrix.shape[-1]).to(self.matrix)
        return Affine(identity + strength * (self.matrix - identity), strength * self.offset)

    def after(self, first: Affine) -> Affine:
        return Affine(self.matrix @ first.matrix, self(first.offset[:, None]).squeeze(1))

    def inverse(self) -> Affine:
        return Affine.between(torch.linalg.inv(self.matrix), self.offset, torch.zeros_like(self.offset))

    def moved(self, moments: Moments) -> Moments:
        """The moments that samples have after the map."""
        mean = self(moments.mean[:, None]).squeeze(1)
        return Moments(moments.count.expand(len(mean)), mean, self.matrix @ moments.covariance @ self.matrix.mT)


def regularised(*sides: Moments) -> list[Moments]:
    """All sides with the same floor under their eigenvalues, so that a picture is its own fixed point."""
    scale = reduce(torch.maximum, (mean_variance(side.covariance) for side in sides))
    floor = VARIANCE_FLOOR * scale + LEAST_VARIANCE
    return [replace(side, covariance=floored(side.covariance, floor)) for side in sides]


def whitening_map(moments: Moments, method: str) -> Affine:
    """The first half of `transfer`: from these moments to a mean of 0 and the identity as covariance."""
    [moments] = regularised(moments)
    return Affine.between(whitener(moments.covariance, method), moments.mean, torch.zeros_like(moments.mean))


def transfer(
    content: Moments, style: Moments, method: str, *, colouring: str | None = None, max_gain: Tensor | None = None
) -> Affine:
    """The map that gives the content's samples the style's mean and covariance.

    `method` whitens, and also colours unless `colouring` names another. With `max_gain` [B], no direction's spread
    grows by more than that factor. A batch of one goes with a batch of any size.
    """
    content, style = regularised(content, style)
    return matching_map(content, style, method, colouring or method, max_gain)


def matching_map(
    content: Moments, style: Moments, method: str, colouring: str, max_gain: Tensor | None = None
) -> Affine:
    """`transfer`, for covariances that are positive definite already."""
    source, target = content.covariance, style.covariance
    if method == colouring == "adain":
        source, target = (torch.diag_embed(side.diagonal(dim1=-2, dim2=-1)) for side in (source, target))
    if max_gain is not None:
        source = _capped(source, target, max_gain.to(source).view(-1, 1))
    if colouring == "optimal":
        matrix = _transport(source, target)
    else:
        matrix = torch.linalg.inv(whitener(target, colouring)) @ whitener(source, method)
    return Affine.between(matrix, content.mean, style.mean)


def _capped(source: Tensor, target: Tensor, gain: Tensor) -> Tensor:
    """`source`, widened along just those directions in which `target` is more than `gain` times as wide."""
    if is_positive((source - target / gain.unsqueeze(-1) ** 2).detach()):
        return source
    root = torch.linalg.cholesky(target)
    half = torch.linalg.solve_triangular(root, source, upper=False)
    relative = torch.linalg.solve_triangular(root, half.mT, upper=False)
    widened: Tensor = root @ power(relative, 1, gain**-2) @ root.mT
    return widened


def _transport(source: Tensor, target: Tensor) -> Tensor:
    """The symmetric matrix that moves one centred Gaussian onto the other at the least cost."""
    root = torch.linalg.cholesky(target)
    inner = root.mT @ source @ root
    matrix: Tensor = root @ power(inner, -0.5, 1e-14 * mean_variance(inner)) @ root.mT
    return matrix
