"""A picture in memory."""

from dataclasses import dataclass, field

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .metadata import Metadata

LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright sRGB `pixels` [frames, H, W, 3 or 4], uint8 or uint16, and what is carried over to the result.

    An animation has `durations` in milliseconds, and `plays` so many times, or for ever at 0. `texts` become PNG text
    chunks; `notes` tell the user of anything that could not be kept. `orientation` is the EXIF one that turned it.
    """

    pixels: Tensor
    metadata: Metadata = field(default_factory=Metadata)
    durations: tuple[float, ...] = ()
    plays: int = 1
    texts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    orientation: int = 1


def as_float(pixels: Tensor) -> Tensor:
    """Float32 in 0..1."""
    return pixels.float() if pixels.is_floating_point() else pixels.float() / torch.iinfo(pixels.dtype).max


def as_integers(pixels: Tensor, dtype: torch.dtype = torch.uint8) -> Tensor:
    if pixels.dtype == dtype:
        return pixels
    return as_float(pixels).clamp(0, 1).mul_(torch.iinfo(dtype).max).round_().to(dtype)


def in_colour(pixels: Tensor) -> Tensor:
    """[..., 3 or 4], from that or from grey, with or without alpha."""
    return pixels if pixels.shape[-1] > 2 else torch.cat([pixels[..., :1], pixels[..., :1], pixels], -1)


def to_image(frame: Tensor) -> Image.Image:
    """One frame [H, W, 3 or 4] as an 8-bit Pillow image."""
    return Image.fromarray(as_integers(frame.cpu()).contiguous().numpy())


def from_image(image: Image.Image) -> Tensor:
    """An RGB or RGBA Pillow image as uint8 [1, H, W, 3 or 4]."""
    return torch.from_numpy(np.array(image))[None]


def luma(rgb: Tensor) -> Tensor:
    """The brightness [B, 1, H, W] of [B, 3, H, W]."""
    return (rgb[:, :1] * LUMA[0]).add_(rgb[:, 1:2], alpha=LUMA[1]).add_(rgb[:, 2:], alpha=LUMA[2])
