"""A picture on its way through: its size, alpha and mask, and the reduced copy that is actually painted."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ..errors import WCTError
from ..transform.moments import Moments
from ..transform.restraint import liveliness
from .engine import Engine, empty
from .fields import Field, Pointwise, Size, Stored, Window, resized

PREVIEW_PIXELS = 1 << 20
DTYPES = (torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32, torch.float64)


@dataclass(frozen=True, eq=False)
class Canvas:
    """`full` and `working` are RGB in 0..1. `weights`, at the working size, say which pixels the statistics count."""

    full: Field
    working: Field
    weights: Field | None
    colours: Moments

    @staticmethod
    def of(full: Field, weights: Field | None, stroke_size: float, engine: Engine) -> Canvas:
        size = working_size(full.size, stroke_size)
        working = engine.settle(resized(full, size)) if size != full.size else full
        weights = weights and engine.settle(resized(weights, size, smooth=True))
        return Canvas(full, working, weights, engine.moments(working, weights))

    @property
    def lively(self) -> Tensor:
        return liveliness(self.colours)

    def weights_at(self, stride: int) -> Field | None:
        return self.weights and (self.weights if stride == 1 else _Pooled(self.weights, stride))


class _Pooled(Field):
    def __init__(self, source: Field, stride: int) -> None:
        size = math.ceil(source.size[0] / stride), math.ceil(source.size[1] / stride)
        super().__init__(source.batch, source.channels, size)
        self.source, self.stride = source, stride

    def read(self, window: Window) -> Tensor:
        frames, *edges = window
        top, bottom, left, right = (edge * self.stride for edge in edges)
        inside = Window(frames, top, min(bottom, self.source.size[0]), left, min(right, self.source.size[1]))
        tile = self.source.read(inside)
        return F.avg_pool2d(F.pad(tile, (0, right - inside.right, 0, bottom - inside.bottom), "replicate"), self.stride)


def working_size(size: Size, stroke_size: float) -> Size:
    """The size at which a picture is painted. The model's strokes are a fixed number of these pixels."""
    if not stroke_size:
        return size
    return _scaled(size, min(1, math.sqrt(PREVIEW_PIXELS / (size[0] * size[1]))) / stroke_size)


def _scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


@dataclass(frozen=True, eq=False)
class Pixels:
    """A checked batch of pictures [B, H, W, C]: grey, RGB or either with alpha; uint8, uint16, or float in 0..1."""

    tensor: Tensor

    @staticmethod
    def of(tensor: Tensor, name: str) -> Pixels:
        if tensor.ndim != 4 or not 1 <= tensor.shape[-1] <= 4 or not tensor.numel():
            raise WCTError(f"The {name} must be [batch, height, width, 1 to 4 channels], not {list(tensor.shape)}.")
        if tensor.dtype not in DTYPES:
            raise WCTError(f"The {name} is {tensor.dtype}. Use floats in 0..1, uint8 or uint16.")
        if tensor.is_floating_point():
            low, high = float(tensor.detach().amin()), float(tensor.detach().amax())
            if not (math.isfinite(low) and math.isfinite(high)):
                raise WCTError(f"The {name} holds NaN or infinity. Fix what made it, or apply torch.nan_to_num.")
            if high > 16 or low < -16:  # resampling and other nodes overshoot, but never by so much
                raise WCTError(f"The {name} runs from {low:g} to {high:g}. Scale floats to 0..1.")
        return Pixels(tensor.detach())

    def __len__(self) -> int:
        return len(self.tensor)

    @property
    def size(self) -> Size:
        return self.tensor.shape[1], self.tensor.shape[2]

    @property
    def alpha(self) -> Tensor | None:
        return self.tensor[..., -1:] if self.tensor.shape[-1] in (2, 4) else None

    def rgb(self, engine: Engine) -> Field:
        colour = self.tensor[..., :3] if self.tensor.shape[-1] > 2 else self.tensor[..., :1].expand(-1, -1, -1, 3)
        return Stored(colour.permute(0, 3, 1, 2), engine.device)

    def canvas(self, mask: Field | None, stroke_size: float, engine: Engine) -> Canvas:
        """Statistics count what is both opaque and inside `mask`."""
        rgb = self.rgb(engine)
        if self.alpha is None:
            return Canvas.of(rgb, mask, stroke_size, engine)
        alpha = Stored(self.alpha.permute(0, 3, 1, 2), engine.device)
        # Whatever colour hides under full transparency must not reach the visible pixels through the convolutions.
        mean = engine.moments(rgb, alpha).mean.float().to(engine.device)[..., None, None]
        filled = Pointwise(lambda window, colour, a: torch.where(a > 0, colour, window.of(mean)), rgb, alpha)
        return Canvas.of(filled, product(alpha, mask), stroke_size, engine)

    def mask(self, mask: Tensor, engine: Engine) -> Field:
        """A mask [B, h, w] in 0..1, stretched to this picture's size."""
        checked = Pixels.of(mask.unsqueeze(-1), "mask")
        check_pairing(len(self), len(checked), "masks")
        stored = Stored(checked.tensor.permute(0, 3, 1, 2), engine.device)
        return resized(Pointwise(lambda _, tile: tile.clamp(0, 1), stored), self.size, smooth=True)

    def resized(self, size: Size, engine: Engine) -> Pixels:
        result = empty((len(self), *size, self.tensor.shape[-1]), self.tensor.dtype, self.tensor.device)
        engine.draw(resized(Stored(self.tensor.permute(0, 3, 1, 2), engine.device), size), result)
        return Pixels(result)

    def shrunk(self, longest: int | None, engine: Engine) -> Pixels:
        """The pictures with no side above `longest`."""
        scale = longest / max(self.size) if longest else 1
        return self if scale >= 1 else self.resized(_scaled(self.size, scale), engine)

    def repainted(self, rgb: Field, engine: Engine) -> Tensor:
        """`rgb` as a tensor like this one, with this alpha: [B, H, W, 3 or 4]."""
        shape = (len(self), *self.size, 3 if self.alpha is None else 4)
        result = empty(shape, self.tensor.dtype, self.tensor.device)
        engine.draw(rgb, result[..., :3])
        if self.alpha is not None:
            result[..., 3:] = self.alpha
        return result


def product(first: Field, second: Field | None) -> Field:
    return Pointwise(lambda _, a, b: a * b, first, second) if second else first


def check_pairing(pictures: int, others: int, what: str) -> None:
    if others not in (1, pictures):
        raise WCTError(
            f"There are {pictures} content pictures and {others} {what}. Give one for all, or one for each picture."
        )
