"""Seeded crops of photographs and paintings."""

import random
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from torch import Tensor

from ..images.files import pictures_in
from ..images.read import read_rgb

LONGEST_SIDE = 1024
CANDIDATES = 3  # a style crop is the busiest of up to this many, since most of a painting is background


class Pictures:
    """The pictures under one folder. Crops are float32 [1, 3, side, side] in 0..1."""

    def __init__(self, folder: Path) -> None:
        self.paths: Sequence[Path] = pictures_in(folder)
        self.open = lru_cache(maxsize=2048)(lambda index: read_rgb(self.paths[index], LONGEST_SIDE))

    def crop(self, rng: random.Random, side: int, zoom: tuple[float, float]) -> Image.Image:
        """A square of a random picture, magnified by a factor within `zoom`, mirrored half of the time."""
        image = self.open(rng.randrange(len(self.paths)))
        span = min(side / rng.uniform(*zoom), *image.size)
        left, top = (rng.uniform(0, length - span) for length in image.size)
        crop = image.resize((side, side), Image.Resampling.LANCZOS, (left, top, left + span, top + span))
        return ImageOps.mirror(crop) if rng.random() < 0.5 else crop

    def content(self, rng: random.Random, side: int) -> Tensor:
        crop = self.crop(rng, side, (0.6, 1.5))
        return as_tensor(ImageEnhance.Color(crop).enhance(rng.uniform(0.7, 1.4)))

    def style(self, rng: random.Random, side: int) -> Tensor:
        """Old paintings are mostly brown and smooth; the changes here stand in for bolder work."""
        crops = [self.crop(rng, side, (0.55, 1.3)) for _ in range(rng.randint(1, CANDIDATES))]
        crop = max(crops, key=lambda image: float(roughness(as_tensor(image)).mean()))
        if rng.random() < 0.3:
            crop = crop.transpose(rng.choice(list(Image.Transpose)))
        if rng.random() < 0.5:
            crop = Image.merge("RGB", rng.sample(crop.split(), 3))
        if rng.random() < 0.4:
            crop = ImageOps.autocontrast(crop, cutoff=rng.uniform(0, 3), preserve_tone=rng.random() < 0.5)
        if rng.random() < 0.35:
            crop = crop.filter(ImageFilter.UnsharpMask(rng.uniform(0.7, 3), rng.randint(40, 220), 0))
        if rng.random() < 0.1:
            crop = ImageOps.invert(crop)
        return as_tensor(ImageEnhance.Color(crop).enhance(0 if rng.random() < 0.05 else rng.uniform(0.8, 1.9)))


def as_tensor(image: Image.Image) -> Tensor:
    return torch.from_numpy(np.array(image))[None].permute(0, 3, 1, 2) / 255


def roughness(picture: Tensor) -> Tensor:
    """Local contrast, [B, 1, H, W]."""
    blurred = F.avg_pool2d(picture, 5, 1, 2, count_include_pad=False)
    return (picture - blurred).abs().mean(1, keepdim=True)
