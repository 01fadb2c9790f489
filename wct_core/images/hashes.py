"""A perceptual hash, which tells whether two pictures are one photo, whatever their sizes, formats and grades."""

import math

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from .picture import in_colour, to_image

SIDE, FREQUENCIES = 64, 16
FAINTEST = 2e-4  # amplitude. The sign of a fainter wave is that of the noise
MOST_UNLIKE = 0.45  # of the bits that either has. Unrelated photos differ in two thirds


def perceptual_hash(pixels: Tensor) -> int:
    """Of the first of [B, H, W, C]: a bit for each of its broadest cosine waves, which is set if that is positive."""
    step = max(1, min(pixels.shape[1:3]) // (16 * SIDE))
    small = to_image(in_colour(pixels[0, ::step, ::step])).resize((SIDE, SIDE), Image.Resampling.BOX).convert("RGBA")
    grey = np.asarray(small.convert("RGBa"))[..., :3].mean(-1) / 255
    waves = torch.outer(torch.arange(FREQUENCIES), torch.arange(SIDE).double() + 0.5).mul(math.pi / SIDE).cos().numpy()
    return int.from_bytes(np.packbits(waves @ grey @ waves.T / SIDE**2 > FAINTEST).tobytes(), "big")


def alike(first: int, second: int) -> bool:
    return (first ^ second).bit_count() <= MOST_UNLIKE * (first | second).bit_count()
