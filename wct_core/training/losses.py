"""Distances in the teacher's features."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..transform.spectral import mean_variance, power, trace

RANK = 256  # directions of a style that are kept; a crop has hardly more samples at level 4
GRID = 8
STRONG_EDGE, ALIKE = 0.4, 0.025  # differences of pixels in 0..1


def samples(features: Tensor) -> Tensor:
    """[B, k, h, w] to [B, h * w, k]."""
    return features.flatten(2).mT


class Target(NamedTuple):
    """A style's Gaussian at one level: `factor @ factor.T` is its covariance, up to RANK directions."""

    mean: Tensor
    deviation: Tensor
    factor: Tensor

    @staticmethod
    def of(features: Tensor) -> Target:
        x = samples(features)[0]
        centred = x - x.mean(0)
        values, vectors = torch.linalg.eigh((centred.T @ centred / len(x)).double())
        factor = vectors[:, -RANK:] * values[-RANK:].clamp(min=0).sqrt()
        return Target(x.mean(0), centred.square().mean(0).sqrt(), factor.bfloat16())  # thousands are kept

    def distance(self, features: Tensor) -> Tensor:
        """The squared 2-Wasserstein distance to the Gaussian of `features` [1, k, h, w], over the style's variance."""
        distance: Tensor = _Wasserstein.apply(features.flatten(2).squeeze(0), self.mean, self.factor.float())
        return distance

    def shortfall(self, features: Tensor, region: Tensor) -> Tensor:
        """The share of the style's variance that is missing inside `region` [1, 1, H, W], channel by channel."""
        weights = F.adaptive_avg_pool2d(region, (features.shape[2], features.shape[3])).flatten()
        weights, x = weights / (weights.sum() + 1e-6), features.flatten(2).squeeze(0)
        deviation = ((x.square() @ weights - (x @ weights).square()).relu() + 1e-6).sqrt()
        return (self.deviation - deviation).relu().square().sum() / (self.deviation.square().sum() + 1e-6)


class _Wasserstein(torch.autograd.Function):
    """For samples [k, n]. The gradient is each sample's offset from where optimal transport would take it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, target: Tensor, factor: Tensor) -> Tensor:
        mean, variance = x.mean(1), factor.square().sum() + 1e-6
        centred = x - mean[:, None]  # or rounding gives a flat picture a negative variance
        covariance = centred @ centred.T / x.shape[1]
        inner = (factor.T @ covariance @ factor).double()
        inverse_root = power(inner, -0.5, 1e-7 * mean_variance(inner) + 1e-20)
        transport = factor @ inverse_root.float() @ factor.T
        ctx.saved = x, torch.eye(len(x)).to(x) - transport, transport @ mean - target, 2 / x.shape[1] / variance
        shared = (inverse_root * inner).sum().float()
        return ((mean - target).square().sum() + trace(covariance) + variance - 2 * shared) / variance

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        x, matrix, offset, scale = ctx.saved
        return torch.addmm(offset[:, None] * (scale * gradient), matrix * (scale * gradient), x), None, None


def likeness(first: Tensor, second: Tensor) -> Tensor:
    """The cosine between two centred feature maps."""
    a, b = ((x - x.mean((2, 3), keepdim=True)).flatten() for x in (first, second))
    return F.cosine_similarity(a, b, dim=0)


def halo(content: Tensor, result: Tensor) -> Tensor:
    """How much the result differs between places that lie near a strong edge, and that the content has alike."""
    content, result = F.avg_pool2d(content, 4), F.avg_pool2d(result, 4)
    contrast = (F.max_pool2d(content, 9, 1, 4) + F.max_pool2d(-content, 9, 1, 4)).mean(1, keepdim=True)
    near = (contrast / STRONG_EDGE).clamp(max=1).square()
    total = weight = result.new_zeros(())
    for axis, step in itertools.product((2, 3), (2, 5)):
        length = content.shape[axis] - step
        own, painted = (
            (x.narrow(axis, step, length) - x.narrow(axis, 0, length)).square().mean(1, keepdim=True)
            for x in (content, result)
        )
        alike = (-own / ALIKE**2).exp() * near.narrow(axis, step, length).maximum(near.narrow(axis, 0, length))
        total, weight = total + (alike * painted).sum(), weight + alike.sum()
    return total / (weight + 100)  # a crop with few such places says little


def grid_pattern(picture: Tensor) -> Tensor:
    """The part of a picture that repeats every GRID pixels, [3, GRID * GRID]."""
    phases = F.pixel_unshuffle(picture.transpose(0, 1), GRID).mean((2, 3))
    return phases - phases.mean(1, keepdim=True)
