"""What a painter sees of a place besides its features: its direction, how busy it is, and its detail."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled
from ..engine.local import Local, blurred, regridded, softened, stretched
from ..images.picture import luma
from . import tuning

STRIDE = 4  # of the maps that are made here


def slopes(picture: Field, engine: Engine) -> Field:
    """The structure tensor of the brightness, at STRIDE: xx - yy, 2xy and xx + yy."""

    def products(_: Window, rgb: Tensor) -> Tensor:
        light = F.pad(luma(rgb), (1, 1, 1, 1), "replicate")
        x, y = light[..., 1:-1, 2:] - light[..., 1:-1, :-2], light[..., 2:, 1:-1] - light[..., :-2, 1:-1]
        xx, yy = x * x, y * y
        return torch.cat([xx - yy, 2 * x * y, xx + yy], 1)

    return engine.keep(pooled(Local(products, picture, channels=3, reach=1, footprint=9), STRIDE))


def stroke_traits(slopes: Field, engine: Engine) -> Field:
    """For a style: the direction of its strokes as a doubled angle (2 channels), and how busy they are, in 0..1."""

    def traits(_: Window, tensor: Tensor) -> Tensor:
        energy = tensor[:, 2:]
        return torch.cat([tensor[:, :2] / (energy + tuning.FAINT**2), energy.sqrt()], 1)

    return engine.keep(Pointwise(traits, blurred(slopes, 1)))


def direction(slopes: Field, engine: Engine) -> Field:
    """For a photo: the direction that strokes should take. Plain areas borrow it from the nearest forms."""
    near = engine.keep(blurred(slopes, 2))
    far = stretched(engine.keep(blurred(pooled(near, 4), 3)), 4, near.size)

    def mixed(_: Window, close: Tensor, distant: Tensor) -> Tensor:
        tensor = close + tuning.FAR_FORMS * distant
        level = torch.cat([tensor[:, :1] - tuning.FAINT**2 / 4, tensor[:, 1:2]], 1)  # an empty sky is brushed sideways
        return level / (level.square().sum(1, keepdim=True).sqrt() + tuning.DOUBT * tensor[:, 2:] + 1e-9)

    return engine.keep(Pointwise(mixed, near, far, channels=2))


def detail(photo: Field, weights: Field | None, engine: Engine) -> Field:
    """Where a photo has something to say, at STRIDE: from 0 to 1 on edges, and to 2 on those of what may be skin."""

    def edges(_: Window, rgb: Tensor) -> Tensor:
        fine = softened(rgb.contiguous())
        band, skin = (fine - softened(softened(fine, 2), 3)).square().sum(1, keepdim=True).sqrt(), _skin(fine)
        return torch.cat([band * (1 + tuning.SKIN_DETAIL * skin), skin], 1)

    def spread(_: Window, tile: Tensor) -> Tensor:
        return softened(F.max_pool2d(tile, 3, 1, 1))

    half = Local(edges, pooled(photo, 2), channels=2, reach=6, footprint=12)
    found = engine.keep(Local(spread, pooled(half, STRIDE // 2), channels=2, reach=2, footprint=6))
    mean = float(engine.moments(found, weights and pooled(weights, STRIDE)).mean[0, 0])
    usual = tuning.USUAL_DETAIL * mean + tuning.FAINT
    return Pointwise(lambda _, tile: (tile[:, :1] / usual).minimum(1 + tile[:, 1:]), found, channels=1)


def _skin(rgb: Tensor) -> Tensor:
    """Skin of every shade has much the same hue. So have wood and sand, which only stay a little more faithful."""
    red, green = (rgb[:, n : n + 1] / (rgb.sum(1, keepdim=True).clamp(min=0) + 0.05) for n in (0, 1))
    pairs = (red, tuning.SKIN_RED), (green, tuning.SKIN_GREEN)
    red, green = (((share - usual) / spread).square() for share, (usual, spread) in pairs)
    return (tuning.SKIN_CORE - red - green).clamp(0, 1)


def at_stride(source: Field, stride: int, picture: Field) -> Field:
    """A map made here, on the grid of another stride."""
    return regridded(source, STRIDE, stride, picture.size)
