"""Stages that take only a part of a painting: its light and shade, or its broad colours."""

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Stored, Window, beside, clamped, resized
from ..images.picture import luma
from ..steps.canvas import Canvas, Draft, composite
from ..steps.guided import local_maps, locally_mapped
from ..transform.moments import Moments
from ..transform.transfer import transfer

PHOTO_SIDE = 192  # of a square with the area at which local colour maps are fitted
PHOTO_RADIUS = 28  # smaller windows follow the painting more closely, and show as blotches
PHOTO_RIDGE = 0.01


def mixed(picture: Field, painted: Field, share: float) -> Field:
    return Pointwise(lambda _, own, paint: own.lerp(paint, share), picture, clamped(painted))


def keep_colours(painted: Field, canvas: Canvas, draft: Draft, amount: float, engine: Engine) -> Field:
    """At an `amount` of 0, the canvas's own colours and mean brightness, with the painting's light and shade.
    A backdrop has no colours of the canvas's, and stays as it is.
    """
    painted = engine.store(clamped(painted))
    weights = draft.sitter or canvas.weights
    whole = draft.whole or engine.moments(resized(painted, canvas.working.size, True), weights)
    own = engine.moments(canvas.working, weights) if draft.sitter and not draft.whole else canvas.colours
    shift = luma((own.mean - whole.mean)[..., None, None]).float().to(engine.device)

    def relight(window: Window, own: Tensor, paint: Tensor) -> Tensor:
        lit = own + luma(paint - own) + window.of(shift)
        clipped = (lit.amax(1, keepdim=True) - 1).clamp_(min=0) + lit.amin(1, keepdim=True).clamp_(max=0)
        return lit.sub_(clipped, alpha=0.3).clamp_(0, 1).lerp_(paint, amount)  # clipping would change the hue

    kept = Pointwise(relight, canvas.full, painted)
    return composite(painted, [(kept, resized(draft.sitter, painted.size, True))]) if draft.sitter else kept


def graded(painted: Field, canvas: Canvas, engine: Engine) -> Field:
    """The canvas under smoothly varying affine colour maps that come closest to `painted`, which may be smaller.

    The maps lean towards the global colour transfer instead of towards zero, so that no edge is flattened.
    """
    scale = min(1.0, PHOTO_SIDE / (canvas.full.size[0] * canvas.full.size[1]) ** 0.5)
    size = max(1, round(canvas.full.size[0] * scale)), max(1, round(canvas.full.size[1] * scale))
    pair = engine.store(beside(resized(canvas.working, size), resized(clamped(painted), size)))
    weights = canvas.weights and resized(canvas.weights, size, smooth=True)
    both = engine.moments(pair, weights)
    own, wanted = (Moments(both.count, both.mean[:, s], both.covariance[:, s, s]) for s in (slice(3), slice(3, 6)))
    prior = transfer(own, wanted, "optimal", max_gain=torch.tensor([3.0])).matrix.float()[..., None, None]
    x, y = pair.read_all().cpu().split(3, 1)
    maps = local_maps(x, y, PHOTO_RADIUS, PHOTO_RIDGE, prior, weights.read_all().cpu() + 1e-3 if weights else None)
    return locally_mapped(canvas.full, resized(Stored(maps.flatten(1, 2), engine.device), canvas.full.size, True))
