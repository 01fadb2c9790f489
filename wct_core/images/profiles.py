"""ICC profiles to sRGB."""

import io
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageCms
from torch import Tensor

from .picture import from_image

_STEP = 5  # between the 8-bit values at which a profile is sampled for 16-bit pictures
_ROWS = 256
_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}


class UnusableProfile(Exception):
    """The profile is corrupt, or describes another colour space than the picture's."""


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is sRGB, or as near as 8 bits can tell."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = _MODES[source.profile.xcolor_space]
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, KeyError, ImageCms.PyCMSError) as error:
        raise UnusableProfile from error
    if mode == "RGB" and (_table(transform) - _lattice()).abs().max() <= 1:
        return None
    return transform


def _lattice() -> Tensor:
    steps = torch.arange(0, 256, _STEP)
    return torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), -1)


def _table(transform: ImageCms.ImageCmsTransform) -> Tensor:
    """What the transform makes of the lattice, [n, n, n, 3]. A grey profile reads the first axis."""
    lattice = _lattice()
    values = lattice.flatten(1, 2).numpy().astype(np.uint8)
    image = Image.fromarray(values if transform.input_mode == "RGB" else values[..., 0])
    return from_image(transform.apply(image)).view(lattice.shape).float()


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """An RGB, L or CMYK image as RGB."""
    transform = _transform(profile)
    if transform is None:
        return image.convert("RGB")
    if image.mode != transform.input_mode and (image.mode, transform.input_mode) != ("L", "RGB"):
        raise UnusableProfile
    return transform.apply(image.convert(transform.input_mode) if image.mode == "L" else image)


def deep_to_srgb(rgb: Tensor, profile: bytes) -> None:
    """Converts uint16 [H, W, 3] in place. Pillow converts 8 bits only, so its table is interpolated."""
    transform = _transform(profile)
    if transform is None:
        return
    if transform.input_mode == "CMYK":
        raise UnusableProfile
    table = _table(transform).permute(3, 2, 1, 0)[None] * 257
    for rows in rgb.split(_ROWS):
        points = rows.float()[None, None] / 65535 * 2 - 1
        rows.copy_(F.grid_sample(table, points, align_corners=True)[0, :, 0].permute(1, 2, 0).round().clamp(0, 65535))
