"""Whitening and colouring of any tensor with channels, such as a diffusion model's latent."""

from torch import Tensor

from .moments import Moments
from .scores import Score, assess
from .transfer import transfer


def recoloured(content: Tensor, reference: Tensor, method: str, strength: float) -> tuple[Tensor, Score]:
    """`content` [B, C, ...] with the mean and covariance of the channels of `reference` [b, C, ...], and the score.

    The result has the content's shape, dtype and device. References are paired if there are as many, and else pooled.
    """
    samples = content.flatten(2).mT.float()
    own, target = Moments.of(samples).cpu(), Moments.of(reference.flatten(2).mT.float()).cpu()
    affine = transfer(own, target if len(target) == len(own) else target.pooled(), method).scaled(strength)
    result = affine(samples).mT.reshape(content.shape).to(content.dtype)
    return result, assess(own.pooled(), target.pooled(), method)
