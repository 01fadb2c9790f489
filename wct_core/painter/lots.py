"""Seeded random numbers that are the same on every device, and cost a GPU no transfer."""

import math

import numpy as np
import torch
from torch import Tensor

from ..engine.cache import cached

TABLE = 1 << 20


class Lots:
    """Each draw is a run of one fixed table, from a start that the `seed` chooses."""

    def __init__(self, device: torch.device, *seed: int) -> None:
        self._table, self._starts = _table(device), np.random.RandomState(seed)

    def uniform(self, *shape: int) -> Tensor:
        """Float32 in 0..1."""
        count, start = math.prod(shape), self._starts.randint(TABLE)
        return self._table.repeat(math.ceil((start + count) / TABLE))[start : start + count].view(shape)

    def integers(self, end: int, *shape: int) -> Tensor:
        return (self.uniform(*shape) * end).long().clamp(max=end - 1)


@cached
def _table(device: torch.device) -> Tensor:
    return torch.from_numpy(np.random.RandomState(0).rand(TABLE)).float().to(device)


def sampled(weights: Tensor, count: int, lots: Lots | None = None) -> Tensor:
    """The numbers of `count` entries, spread evenly by their `weights`."""
    total = (weights + 1e-12).cumsum(0)
    marks = torch.arange(count, device=weights.device) + (lots.uniform(count) if lots else 0.5)
    return torch.searchsorted(total, marks / count * total[-1]).clamp(max=len(weights) - 1)
