"""The five natural whitening matrices of Kessy, Lewin and Strimmer (2018)."""

from typing import Any, cast

import torch
from torch import Tensor

from ..basics.errors import WCTError
from .methods import method_name
from .spectral import eigenpairs, mean_variance, power

ROUNDING_FLOOR = 1e-10  # of the mean variance: eigenvalues below it are rounding error
LEAST_VARIANCE = 1e-12  # stands in for the scale of a covariance that is all zeros


def whitening_matrix(covariance: Any, method: str = "zca") -> Tensor:
    """The float64 matrix W [..., k, k] with `W @ covariance @ W.T = I`, for a tensor or array [..., k, k].

    A singular covariance gives a finite W. `optimal` whitens as `zca`, since its colouring step picks the rotation;
    `adain` only standardises.
    """
    matrix = covariance if isinstance(covariance, Tensor) else torch.tensor(covariance, dtype=torch.float64)
    matrix = matrix.cpu().double()
    if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2] or matrix.shape[-1] == 0:
        raise WCTError(f"A covariance must be square, [k, k], but this one is {list(matrix.shape)}.")
    if not matrix.isfinite().all():
        raise WCTError("The covariance holds NaN or infinity. Remove such values from the data first.")
    scale = mean_variance(matrix)
    floor = ROUNDING_FLOOR * torch.where(scale > 0, scale, LEAST_VARIANCE)
    return whitener(floored(matrix, floor), method_name(method))


def floored(covariance: Tensor, floor: Tensor) -> Tensor:
    """`covariance` with its eigenvalues raised to `floor` [..., 1]; the same tensor if none is below."""
    excess = covariance.detach() - torch.diag_embed(floor.detach().expand(*floor.shape[:-1], covariance.shape[-1]))
    return covariance if is_positive(excess) else power(covariance, 1, floor)


def is_positive(matrix: Tensor) -> bool:
    """Whether every matrix is positive definite. A tenth of the cost of finding the eigenvalues."""
    return not torch.linalg.cholesky_ex(matrix).info.any()


def whitener(covariance: Tensor, method: str) -> Tensor:
    """W for a positive definite float64 covariance and a canonical method name."""
    if method in ("zca", "optimal"):
        return power(covariance, -0.5)
    if method == "pca":
        values, vectors = eigenpairs(covariance)
        return values.rsqrt().unsqueeze(-1) * vectors.mT
    if method == "cholesky":
        # inv(S) = C C' with C lower means S = U U' with U = inv(C') upper: a Cholesky factor in reversed order.
        upper = torch.linalg.cholesky(covariance.flip(-1, -2)).flip(-1, -2)
        identity = torch.eye(upper.shape[-1], dtype=upper.dtype, device=upper.device)
        return cast(Tensor, torch.linalg.solve_triangular(upper, identity, upper=True))
    scales = covariance.diagonal(dim1=-2, dim2=-1).rsqrt()
    if method == "adain":
        return torch.diag_embed(scales)
    correlation = covariance * scales.unsqueeze(-1) * scales.unsqueeze(-2)
    return whitener(correlation, method.removesuffix("-std")) * scales.unsqueeze(-2)
