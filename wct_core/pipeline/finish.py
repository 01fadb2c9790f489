"""Steps on whole pictures, after decoding: full-size detail, masks, kept colours and photo mode."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from ..transform.transfer import Affine, transfer
from .canvas import Canvas
from .engine import Engine
from .fields import Field, Pointwise, Stored, Window, resized
from .layers import mapped

LUMA = (0.299, 0.587, 0.114)
PHOTO_SIDE = 192  # of a square with the area at which local colour maps are fitted
PHOTO_RADIUS = 28  # smaller windows follow the painting more closely, and show as blotches
PHOTO_RIDGE = 0.01


def clamped(picture: Field) -> Field:
    return Pointwise(lambda _, tile: tile.float().clamp(0, 1), picture)


def _beside(first: Field, second: Field) -> Field:
    return Pointwise(lambda _, a, b: torch.cat([a, b], 1), first, second, channels=first.channels + second.channels)


def restore_size(painted: Field, canvas: Canvas, engine: Engine) -> Field:
    """A picture painted at the working size, at the full size, with the detail that the reduction left out."""
    if painted.size == canvas.full.size:
        return painted
    painted = engine.settle(clamped(painted))
    if painted.size > canvas.full.size:
        return resized(painted, canvas.full.size)
    # The detail is coloured by the linear map that best explains the painting from the picture.
    both = engine.moments(_beside(canvas.working, painted), canvas.weights).covariance
    ridge = (1e-3 * mean_variance(both[:, :3, :3]) + 1e-5).unsqueeze(-1) * torch.eye(3)
    spread = mean_variance(both[:, 3:, 3:]) / (mean_variance(both[:, :3, :3]) + 1e-5)
    matrix = torch.linalg.solve(
        both[:, :3, :3] + ridge, both[:, :3, 3:] + ridge * spread.sqrt().clamp(max=1).unsqueeze(-1)
    ).mT
    tint = Affine(matrix, matrix.new_zeros(len(matrix), 3))
    rest = engine.settle(Pointwise(lambda _, a, b: a - b, painted, mapped(canvas.working, tint)))
    return Pointwise(lambda _, a, b: a + b, resized(rest, canvas.full.size), mapped(canvas.full, tint))


def composite(base: Field, layers: Sequence[tuple[Field, Field | None]]) -> Field:
    """Each picture shown where its mask is; the masks add up to 1 at most, and `base` has what is left."""
    result = base
    for picture, mask in layers:
        if mask is None:
            return picture
        result = Pointwise(lambda _, total, b, p, m: total + m * (p - b), result, base, clamped(picture), mask)
    return result


def keep_colours(painted: Field, canvas: Canvas, engine: Engine) -> Field:
    """The canvas's own colours, with the painting's light and shade about the canvas's own mean brightness."""
    painted = engine.settle(clamped(painted))
    luma = torch.tensor(LUMA, dtype=torch.float64)
    shift = (
        canvas.colours.mean - engine.moments(resized(painted, canvas.working.size, True), canvas.weights).mean
    ) @ luma
    weights, shift = luma.float().to(engine.device).view(3, 1, 1), shift.float().to(engine.device).view(-1, 1, 1, 1)

    def relight(window: Window, own: Tensor, paint: Tensor) -> Tensor:
        return own + ((paint - own) * weights).sum(1, keepdim=True) + window.of(shift)

    return Pointwise(relight, canvas.full, painted)


def photo(painted: Field, canvas: Canvas, engine: Engine) -> Field:
    """The canvas under smoothly varying affine colour maps that come closest to `painted`, which may be smaller.

    This is a guided filter (He et al.) whose maps lean towards the global colour transfer instead of towards zero,
    so that no edge is flattened.
    """
    scale = min(1.0, PHOTO_SIDE / (canvas.full.size[0] * canvas.full.size[1]) ** 0.5)
    size = max(1, round(canvas.full.size[0] * scale)), max(1, round(canvas.full.size[1] * scale))
    pair = engine.settle(_beside(resized(canvas.working, size), resized(clamped(painted), size)))
    weights = canvas.weights and resized(canvas.weights, size, smooth=True)
    both = engine.moments(pair, weights)
    own, wanted = (Moments(both.count, both.mean[:, s], both.covariance[:, s, s]) for s in (slice(3), slice(3, 6)))
    prior = transfer(own, wanted, "optimal", max_gain=torch.tensor([3.0])).matrix.float()[:, None, None]
    x, y = pair.whole().cpu().split(3, 1)
    counted = weights.whole().cpu() + 1e-3 if weights else torch.ones_like(x[:, :1])

    def local(values: Tensor) -> Tensor:
        return (_blur(values * counted) / _blur(counted)).permute(0, 2, 3, 1)

    mean_x, mean_y = local(x), local(y)
    xx, yx = (
        local((a[:, :, None] * x[:, None]).flatten(1, 2)).unflatten(-1, (3, 3)) - mean[..., None] * mean_x[..., None, :]
        for a, mean in ((x, mean_x), (y, mean_y))
    )
    matrix = torch.linalg.solve(xx + PHOTO_RIDGE * torch.eye(3), yx + PHOTO_RIDGE * prior, left=False)
    offset = mean_y.unsqueeze(-1) - matrix @ mean_x.unsqueeze(-1)
    maps = _blur(torch.cat([matrix, offset], -1).flatten(3).permute(0, 3, 1, 2))

    def apply(_: Window, rgb: Tensor, tile: Tensor) -> Tensor:
        rows = torch.unflatten(tile, 1, (3, 4))
        return (rows[:, :, :3] * rgb[:, None]).sum(2) + rows[:, :, 3]

    return Pointwise(apply, canvas.full, resized(Stored(maps, engine.device), canvas.full.size, smooth=True))


def _blur(x: Tensor) -> Tensor:
    side = 2 * PHOTO_RADIUS + 1
    for kernel, padding in (((side, 1), (PHOTO_RADIUS, 0)), ((1, side), (0, PHOTO_RADIUS))):
        x = F.avg_pool2d(x, kernel, 1, padding, count_include_pad=False)
    return x
