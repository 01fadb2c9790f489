"""Small operations on pictures and maps [B, C, H, W]. A place is a square of STRIDE pixels, at any scale."""

from collections.abc import Sequence
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import Stored, pool, resized
from ..engine.local import filled, softened

STRIDE = 4
FLARE = 0.1  # added to a brightness before anything is divided by it
COARSEST = 4 * STRIDE  # the pixels that a place covers at the coarsest scale; every side is a multiple of it


def rows(values: Tensor) -> Tensor:
    """[H * W, C]. The rows of a batch follow one another."""
    return values.permute(0, 2, 3, 1).flatten(0, 2)


def unrows(values: Tensor, size: Sequence[int]) -> Tensor:
    return values.view(-1, *size, values.shape[-1]).permute(0, 3, 1, 2)


def mean_of(table: Tensor, weights: Tensor) -> Tensor:
    """Of the rows of [n, C], by their `weights` [n]."""
    return (table * weights[:, None]).sum(0) / (weights.sum() + 1e-9)


def blur(values: Tensor, *steps: int) -> Tensor:
    return reduce(softened, steps, values.contiguous())


def with_rim(picture: Tensor, inside: Tensor) -> Tensor:
    """Beyond the map `inside`, it has the broad colours that lie nearest within it."""
    within, size = filled(pool(picture, STRIDE), inside), picture.shape[2:]
    return resize(within, size).lerp_(picture, resize(inside, size))


def resize(values: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(values, tuple(size), mode="bilinear")


def enlarged(picture: Tensor, size: Sequence[int]) -> Tensor:
    """Sharper than `resize`."""
    return resized(Stored(picture, picture.device), (size[0], size[1])).read_all().contiguous()


def padded(values: Tensor, mode: str = "replicate") -> Tensor:
    """On the right and below, to sides that COARSEST divides."""
    return F.pad(values.contiguous(), (0, -values.shape[3] % COARSEST, 0, -values.shape[2] % COARSEST), mode)


def structure_tensor(picture: Tensor) -> Tensor:
    """Of the slopes x and y in each pixel: xx - yy and 2xy, which are the doubled angle of an edge, and xx + yy."""
    wide = F.pad(picture, (1, 1, 1, 1), "replicate")
    x, y = wide[..., 1:-1, 2:] - wide[..., 1:-1, :-2], wide[..., 2:, 1:-1] - wide[..., :-2, 1:-1]
    xx, yy, xy = ((a * b).mean(1) for a, b in ((x, x), (y, y), (x, y)))
    return torch.stack([xx - yy, 2 * xy, xx + yy], 1)


def length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(1, keepdim=True).sqrt()
