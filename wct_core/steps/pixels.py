"""A batch of pictures as callers give and get them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine, empty
from ..engine.fields import Field, Pointwise, Size, Stored, clamped, resized, scaled
from ..images.masks import check_shape

DTYPES = (torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32, torch.float64)


@dataclass(frozen=True, eq=False)
class Pixels:
    """A checked batch of pictures [B, H, W, C]: grey, RGB or either with alpha; uint8, uint16, or float in 0..1."""

    tensor: Tensor

    @staticmethod
    def of(tensor: Tensor, name: str) -> Pixels:
        if tensor.ndim != 4 or not 1 <= tensor.shape[-1] <= 4 or not tensor.numel():
            raise WCTError(f"The {name} must be [batch, height, width, 1 to 4 channels], not {list(tensor.shape)}.")
        if tensor.dtype not in DTYPES:
            raise WCTError(
                f"The {name} is {str(tensor.dtype).removeprefix('torch.')}. Use floats in 0..1, uint8 or uint16."
            )
        if tensor.is_floating_point():  # resampling and other nodes overshoot, but seldom, or not by much
            low, high = float(tensor.detach().amin()), float(tensor.detach().amax())
            if not (math.isfinite(low) and math.isfinite(high)):
                raise WCTError(f"The {name} holds NaN or infinity. Fix what made it, or apply nan_to_num.")
            if high > 16 or low < -16 or (low < -0.5 and (tensor < -0.25).float().mean() > 0.02):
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

    def opacity(self, engine: Engine) -> Field | None:
        return None if self.alpha is None else Stored(self.alpha.permute(0, 3, 1, 2), engine.device)

    def visible(self, engine: Engine) -> Field:
        """RGB, without whatever hides under full transparency: convolutions would carry it to visible pixels."""
        rgb, alpha = self.rgb(engine), self.opacity(engine)
        if alpha is None:
            return rgb
        mean = engine.moments(rgb, alpha).mean.float().to(engine.device)[..., None, None]
        return Pointwise(lambda window, colour, a: torch.where(a > 0, colour, window.of(mean)), rgb, alpha)

    def mask(self, mask: Tensor, engine: Engine) -> Field:
        """A mask [B, h, w] in 0..1, scaled to this picture's size."""
        checked = Pixels.of(mask.unsqueeze(-1), "mask")
        check_pairing(len(self), len(checked), "masks")
        check_shape(mask, self.size)
        return resized(clamped(Stored(checked.tensor.permute(0, 3, 1, 2), engine.device)), self.size, smooth=True)

    def resized(self, size: Size, engine: Engine) -> Pixels:
        result = empty((len(self), *size, self.tensor.shape[-1]), self.tensor.dtype, self.tensor.device)
        engine.draw(resized(Stored(self.tensor.permute(0, 3, 1, 2), engine.device), size), result)
        return Pixels(result)

    def shrunk(self, longest: int | None, engine: Engine) -> Pixels:
        """The pictures with no side above `longest`."""
        scale = longest / max(self.size) if longest else 1
        return self if scale >= 1 else self.resized(scaled(self.size, scale), engine)

    def blank(self, opaque: bool = False) -> Tensor:
        """Room for these pictures' results: [B, H, W, 3 or 4], of this dtype and device, and with this alpha,
        unless they are `opaque`.
        """
        result = empty((len(self), *self.size, 3 if self.alpha is None else 4), self.tensor.dtype, self.tensor.device)
        if self.alpha is not None:
            top = 1 if result.is_floating_point() else torch.iinfo(result.dtype).max
            result[..., 3:] = top if opaque else self.alpha
        return result

    def repainted(self, rgb: Field, engine: Engine) -> Tensor:
        result = self.blank()
        engine.draw(rgb, result[..., :3])
        return result


def check_pairing(pictures: int, others: int, what: str) -> None:
    if others not in (1, pictures):
        raise WCTError(
            f"There are {pictures} content pictures and {others} {what}. Give one for all, or one for each picture."
        )
