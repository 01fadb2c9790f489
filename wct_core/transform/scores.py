"""The paper's score, its losses and its bounds, all from moments alone."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .moments import Moments
from .spectral import power, trace
from .transfer import Affine, regularised, transfer


@dataclass(frozen=True)
class Score:
    """How one method does on one pair at one level. `adain` has no score, since Theorem 3.1 does not cover it."""

    score: float | None
    share: float | None
    content_loss: float
    style_loss: float


@dataclass(frozen=True)
class Bounds:
    """What no method exceeds: `optimum` and `von_neumann` (Eq. 29) for the score, and Eq. 27 for the content loss."""

    optimum: float
    von_neumann: float
    content_loss: float


def content_loss(affine: Affine, content: Moments) -> Tensor:
    """The mean squared distance that the map moves the content's samples, [B]."""
    change = Affine(affine.matrix - torch.eye(affine.matrix.shape[-1]).to(affine.matrix), affine.offset)
    return trace(change.moved(content).gram)


def style_loss(result: Moments, style: Moments) -> Tensor:
    """The squared Frobenius distance between Gram matrices (Eq. 16), [B]."""
    return (result.gram - style.gram).square().sum((-1, -2))


def bounds(content: Moments, style: Moments) -> Bounds:
    """The bounds for one pair."""
    content, style = regularised(content, style)
    roots = [power(side.covariance, 0.5) for side in (style, content)]
    spreads = [torch.linalg.eigvalsh(root) for root in roots]
    widest = (trace(style.covariance).sqrt() + trace(content.covariance).sqrt()).square()
    return Bounds(
        optimum=float(torch.linalg.svdvals(roots[0] @ roots[1]).sum()),
        von_neumann=float((spreads[0] * spreads[1]).sum()),
        content_loss=float((content.mean - style.mean).square().sum() + widest),
    )


def assess(content: Moments, style: Moments, method: str, colouring: str | None = None) -> Score:
    """Scores one pair at full strength. The gain is not capped here, so the paper's identities hold."""
    affine = transfer(content, style, method, colouring=colouring)
    optimum = bounds(content, style).optimum
    content, style = regularised(content, style)
    apart = float(style_loss(affine.moved(content), style))
    losses = float(content_loss(affine, content)), apart if apart > 1e-14 * style.gram.square().sum() else 0.0
    if "adain" in (method, colouring):
        return Score(None, None, *losses)
    score = float(trace(affine.matrix @ content.covariance))  # equals trace(inv(Ws) inv(Wc)')
    return Score(score, score / optimum, *losses)
