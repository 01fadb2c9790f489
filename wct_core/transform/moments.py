"""Weighted means and covariances that merge: one operation for tiles, masks, clips and pooled styles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_TINY = 1e-30
_SHIFT_SAMPLES = 64
_APPLE_RUN = 16_384


@dataclass(frozen=True, eq=False)
class Moments:
    """Float64 `count` [B], `mean` [B, k] and `covariance` [B, k, k], the last divided by n, not n - 1."""

    count: Tensor
    mean: Tensor
    covariance: Tensor

    @staticmethod
    def of(samples: Tensor, weights: Tensor | None = None) -> Moments:
        """Moments of `samples` [B, n, k], of any float type, each counted `weights` [B, n] times."""
        samples = samples.to(torch.promote_types(samples.dtype, torch.float32))
        batch, n, _ = samples.shape
        # Summing about a point near the mean keeps float32 from cancelling.
        if weights is None:
            count = samples.new_full((batch, 1, 1), n)
            shift = samples[:, :: n // _SHIFT_SAMPLES | 1].mean(1, keepdim=True)
            weighted = shifted = samples - shift
        else:
            weights = weights.to(samples).unsqueeze(-1)
            count = weights.sum(1, keepdim=True)
            shift = products(weights, samples) / count.clamp(min=_TINY)
            shifted = samples - shift
            weighted = shifted * weights
        first, second = weighted.sum(1, keepdim=True), products(weighted, shifted)
        count, shift, first, second = (_widen(part) for part in (count, shift, first, second))
        first, second = first / count.clamp(min=_TINY), second / count.clamp(min=_TINY)
        return Moments(count.flatten(), (shift + first).squeeze(1), (second + second.mT) / 2 - first.mT @ first)

    @staticmethod
    def merged(parts: Sequence[Moments]) -> Moments:
        """The moments of all the parts' samples together, for each batch entry."""
        return _merge(*(torch.stack(field) for field in _fields(parts)))

    @staticmethod
    def joined(parts: Sequence[Moments]) -> Moments:
        """One batch of all the parts' entries."""
        return Moments(*(torch.cat(field) for field in _fields(parts)))

    def pooled(self) -> Moments:
        """The batch entries merged into one."""
        return _merge(self.count[:, None], self.mean[:, None], self.covariance[:, None])

    def __getitem__(self, frames: int | slice) -> Moments:
        """Some entries, still as a batch."""
        chosen = [frames] if isinstance(frames, int) else frames
        return Moments(self.count[chosen], self.mean[chosen], self.covariance[chosen])

    def __len__(self) -> int:
        return len(self.count)

    def cpu(self) -> Moments:
        """In one transfer, since each makes a GPU wait."""
        if self.count.is_cpu:
            return self
        flat, width = (
            torch.cat([self.count[:, None], self.mean, self.covariance.flatten(1)], 1).cpu(),
            self.mean.shape[1],
        )
        return Moments(flat[:, 0], flat[:, 1 : 1 + width], flat[:, 1 + width :].reshape(-1, width, width))

    @property
    def gram(self) -> Tensor:
        """The raw second moment, [B, k, k]."""
        return self.covariance + self.mean.unsqueeze(-1) * self.mean.unsqueeze(-2)


def _fields(parts: Sequence[Moments]) -> list[list[Tensor]]:
    return [[part.count for part in parts], [part.mean for part in parts], [part.covariance for part in parts]]


def _merge(counts: Tensor, means: Tensor, covariances: Tensor) -> Moments:
    """Merges along the first axis."""
    count = counts.sum(0)
    shares = (counts / count.clamp(min=_TINY)).unsqueeze(-1)
    mean = (shares * means).sum(0)
    offsets = (means - mean).unsqueeze(-1)
    return Moments(count, mean, (shares.unsqueeze(-1) * (covariances + offsets * offsets.mT)).sum(0))


def products(first: Tensor, second: Tensor) -> Tensor:
    """Summed over the samples. On Apple's M1 and M2, a longer run can read past its operands (pytorch issue 195163)."""
    run = _APPLE_RUN if first.is_mps else first.shape[1]
    parts: list[Tensor] = [a.mT @ b for a, b in zip(first.split(run, 1), second.split(run, 1), strict=True)]
    return sum(parts[1:], parts[0])


def _widen(tensor: Tensor) -> Tensor:
    return (tensor if tensor.is_cuda else tensor.cpu()).double()  # other GPUs have no float64
