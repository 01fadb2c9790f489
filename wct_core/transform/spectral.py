"""Functions of symmetric matrices, batched over the leading axes."""

from typing import Any, cast

import torch
from torch import Tensor


def mean_variance(covariance: Tensor) -> Tensor:
    """The mean of the diagonal: [..., k, k] to [..., 1]."""
    return covariance.diagonal(dim1=-2, dim2=-1).mean(-1, keepdim=True)


def trace(matrix: Tensor) -> Tensor:
    return matrix.diagonal(dim1=-2, dim2=-1).sum(-1)


def eigenpairs(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Eigenvalues, largest first, and eigenvectors as columns, each with its largest entry positive.

    Solvers choose signs freely, and the PCA methods depend on them.
    """
    values, vectors = _Eigh.apply(matrix)
    values, vectors = values.flip(-1), vectors.flip(-1)
    # Rounding makes the first of two equally large entries win on every machine.
    largest = vectors.abs().round(decimals=9).argmax(-2, keepdim=True)
    return values, vectors * vectors.gather(-2, largest).sign()


class _Eigh(torch.autograd.Function):
    """Eigenvectors of equal eigenvalues, such as those of dead channels, get no gradient. eigh would give them NaN."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(matrix)
        ctx.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(ctx: Any, of_values: Tensor, of_vectors: Tensor) -> Tensor:
        values, vectors = ctx.saved_tensors
        run, close = _gaps(values)
        inner = torch.where(close, 0, vectors.mT @ of_vectors / -run) + torch.diag_embed(of_values)
        return cast(Tensor, vectors @ (inner + inner.mT) / 2 @ vectors.mT)


def _gaps(values: Tensor) -> tuple[Tensor, Tensor]:
    """The difference of each pair of eigenvalues, and whether they count as equal."""
    run = values.unsqueeze(-1) - values.unsqueeze(-2)
    return run, run.abs() <= 1e-6 * values.abs().unsqueeze(-1)


def power(matrix: Tensor, exponent: float, floor: Tensor | float = 0.0) -> Tensor:
    """`matrix ** exponent`, with eigenvalues first raised to `floor` (a number, or [..., 1])."""
    floor = torch.as_tensor(floor, dtype=matrix.dtype, device=matrix.device).detach()
    return cast(Tensor, _Power.apply(matrix, exponent, floor))


class _Power(torch.autograd.Function):
    """Differentiates by divided differences, which stay finite at equal eigenvalues; eigh's gradient does not."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, exponent: float, floor: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(matrix)
        mapped = values.maximum(floor) ** exponent
        ctx.saved = values, vectors, mapped, torch.where(values > floor, exponent * mapped / values, 0)
        return cast(Tensor, vectors * mapped.unsqueeze(-2) @ vectors.mT)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, vectors, mapped, slope = ctx.saved
        run, close = _gaps(values)
        rise = mapped.unsqueeze(-1) - mapped.unsqueeze(-2)
        slopes = torch.where(close, slope.unsqueeze(-1), rise / run)
        inner = vectors.mT @ (gradient + gradient.mT) @ vectors / 2
        return vectors @ (inner * slopes) @ vectors.mT, None, None
