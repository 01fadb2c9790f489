"""The features of each place at all of an encoder's levels, and their main components."""

import math
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..engine.engine import Engine
from ..engine.fields import Window
from ..engine.kernels import kernels
from ..model.architecture import POOLS
from ..model.model import Model
from ..model.network import dense, layout, pool
from ..transform.moments import Moments
from ..transform.spectral import eigenpairs, mean_variance, power, trace
from ..transform.transfer import Affine
from . import schedules
from .maps import STRIDE

DEEPEST = 4
BORDER, OVERLAP = 8, 40  # pixels: added round a picture, and round a tile, where they cover the receptive field
LEAST_TILE = 128
LEAST_VARIANCE = 1e-4  # keeps the features of a flat style within float16


def levels(picture: Tensor, model: Model, engine: Engine, averaged: int = 0) -> list[Tensor]:
    """The features at levels 1 to DEEPEST, in the engine's precision, with gradients.

    Levels up to `averaged` are taken at half size if the encoder averages them anyway, which spares a large gradient.
    """
    x, found = picture.to(engine.dtype).contiguous(memory_format=layout(engine.device)), list[Tensor]()
    for level in range(min(model.depth, DEEPEST)):
        for number, kernel in enumerate(kernels(model, level, level + 1, engine.device, engine.dtype)):
            if kernel.layer.op in POOLS:
                x = pool(x, kernel.layer.op)
                if (kernel.layer.op, number) == ("avg-pool", 0) and 0 < level <= averaged:
                    found[-1] = x
            else:
                x = F.conv2d(x, kernel.weight, kernel.bias, padding=kernel.weight.shape[-1] // 2)
                x = x.relu_() if kernel.layer.relu else x
        found.append(x)
    return found


def hypercolumns(picture: Tensor, model: Model, engine: Engine) -> Tensor:
    """[places, channels]: all levels side by side. What is too large for the budget is tiled."""
    wide = F.pad(picture, (BORDER,) * 4, "replicate")
    per_pixel = 8 * len(picture) * model.architecture.channels(1) * engine.dtype.itemsize
    side = max(LEAST_TILE, int(math.sqrt(engine.room / per_pixel) - 2 * OVERLAP) // BORDER * BORDER)
    whole = Window(slice(None), BORDER, wide.shape[2] - BORDER, BORDER, wide.shape[3] - BORDER)
    columns = partial(_columns, wide, model, engine)
    if math.prod(whole.size) <= side**2:
        return columns(whole).flatten(0, 2)

    def tile(top: int, left: int) -> Tensor:
        window = Window(slice(None), top, min(top + side, whole.bottom), left, min(left + side, whole.right))
        return checkpoint(columns, window, use_reentrant=False, preserve_rng_state=False)

    tops, lefts = range(BORDER, whole.bottom, side), range(BORDER, whole.right, side)
    return torch.cat([torch.cat([tile(top, left) for left in lefts], 2) for top in tops], 1).flatten(0, 2)


def _columns(picture: Tensor, model: Model, engine: Engine, window: Window) -> Tensor:
    """[B, h, w, channels]. In that order, the gradient comes back channels-last, as the convolutions want it."""
    outer, found = window.widened(OVERLAP, (picture.shape[2], picture.shape[3])), []
    _, top, bottom, left, right = window.within(outer).shrunk(STRIDE)
    for x in levels(outer.cut(picture), model, engine, averaged=2):
        if (stride := 2 ** round(math.log2(outer.size[1] / x.shape[3]))) < STRIDE:
            x = F.avg_pool2d(dense(x), STRIDE // stride)
        elif stride > STRIDE:
            x = F.interpolate(x, scale_factor=stride // STRIDE, mode="bilinear")
        found.append(x.permute(0, 2, 3, 1)[:, top:bottom, left:right])
    return torch.cat(found, 3)


def deepest(columns: Tensor, model: Model) -> Tensor:
    """That level's part of hypercolumns."""
    return columns[:, -model.architecture.channels(min(model.depth, DEEPEST)) :]


def components(samples: Tensor, count: int, model: Model) -> Affine:
    """The map from hypercolumns like these `samples` to their main components, which have a variance of 1 in all.

    Each level is half whitened first: fully, noise would count as much as strokes, and not at all, only brightness.
    """
    moments, halves, start = Moments.of(samples[None]).cpu(), [], 0
    for level in range(1, min(model.depth, DEEPEST) + 1):
        own = slice(start, start := start + model.architecture.channels(level))
        covariance = moments.covariance[0, own, own]
        half = power(covariance, -0.25, 0.01 * mean_variance(covariance) + LEAST_VARIANCE)
        spread = (trace(half @ covariance @ half) + LEAST_VARIANCE**0.5).sqrt()
        halves.append(schedules.DEEPER ** (level - 2) * half / spread)
    half = torch.block_diag(*halves)
    variances, axes = (each[..., :count] for each in eigenpairs(half @ moments.covariance[0] @ half))
    matrix = (half @ axes).T[None] / (variances.sum() + LEAST_VARIANCE**0.5).sqrt()
    return Affine.between(matrix, moments.mean, torch.zeros(1, len(variances)))
