"""Shapes: a picture divided into a few areas of one colour each, by merging neighbours (Koepfler et al., 1994)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

ROUNDS, GROWTH = 26, 1.6  # each round allows a merge to cost so many times more
EDGE = 0.06  # the contrast of a border that counts in full
THIN = 2  # pixels; a thinner shape is mostly the blur between two others


@dataclass(frozen=True, eq=False)
class Shapes:
    """On the CPU. `numbers` [h, w] is each pixel's shape. Each shape has its `means` [n, C] and its `weights` [n].
    `pairs` [2, m] are neighbours, and `borders` [m, 2] are the length of each pair's border and its summed contrast.
    """

    numbers: Tensor
    means: Tensor
    weights: Tensor
    pairs: Tensor
    borders: Tensor


def shapes_of(values: Tensor, weights: Tensor, price: float) -> Shapes:
    """Neighbours merge as long as the squared error that this adds to `values` [C, h, w], by their `weights` [h, w],
    is less than the `price` of their border. A border is dearer where there is no edge.
    """
    numbers = torch.arange(weights.numel()).view(weights.shape)
    pairs = torch.cat([torch.stack([x[:-1], x[1:]]).flatten(1) for x in (numbers, numbers.T)], 1)
    means, weights = values.flatten(1).T.contiguous(), weights.flatten()
    contrast = (means[pairs[0]] - means[pairs[1]]).norm(dim=1)
    borders, merges = torch.stack([torch.ones_like(contrast), contrast], 1), []
    for left in reversed(range(-4, ROUNDS - 4)):
        ours, theirs = weights[pairs]
        error = (means[pairs[0]] - means[pairs[1]]).square().sum(1) * ours * theirs / (ours + theirs)
        costs = error / borders[:, 0] * (0.15 + (borders[:, 1] / borders[:, 0] / EDGE).clamp(max=1))
        costs *= (ours.minimum(theirs) / borders[:, 0] / THIN).clamp(0.25, 1)
        into = _merged(pairs, costs, weights, price / GROWTH ** max(left, 0))
        totals = torch.zeros(int(into.max()) + 1, len(values) + 1)
        totals.index_add_(0, into, torch.cat([means * weights[:, None], weights[:, None]], 1))
        means, weights = totals[:, :-1] / totals[:, -1:], totals[:, -1]
        pairs, borders = _joined(into[pairs], borders, len(weights))
        merges.append(into)
    final = merges.pop()
    for into in reversed(merges):
        final = final[into]
    return Shapes(final.view(numbers.shape), means, weights, pairs, borders)


def _merged(pairs: Tensor, costs: Tensor, weights: Tensor, limit: float) -> Tensor:
    """Each shape's new number. It joins its cheapest neighbour, if that is cheap enough and the larger of the two."""
    own, other, costs = pairs.flatten(), pairs.flip(0).flatten(), costs.repeat(2)
    best = costs == torch.full_like(weights, limit).scatter_reduce_(0, own, costs, "amin")[own]
    own, other, shapes = own[best], other[best], torch.arange(len(weights))
    joins = (weights[own] < weights[other]) | ((weights[own] == weights[other]) & (own > other))
    into = shapes.scatter_reduce(0, own[joins], other[joins], "amin", include_self=False)
    while not (further := into[into]).equal(into):
        into = further
    return ((into == shapes).cumsum(0) - 1)[into]


def _joined(pairs: Tensor, borders: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each pair once, without those that are now one shape."""
    apart = pairs[0] != pairs[1]
    keys, index = (pairs.amin(0) * count + pairs.amax(0))[apart].unique(return_inverse=True)
    return torch.stack([keys // count, keys % count]), torch.zeros(len(keys), 2).index_add_(0, index, borders[apart])
