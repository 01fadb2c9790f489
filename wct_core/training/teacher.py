"""The frozen VGG-19 whose features the compact model learns from and is judged by in training."""

from pathlib import Path
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..basics.errors import WCTError
from ..model.pickles import convolutions, read_tensors

Convolution = tuple[Tensor, Tensor]
_POOL_BEFORE = (2, 4, 8)  # VGG-19 convolutions, counted from 0, that follow a pool
_LEVEL_ENDS = (0, 2, 4, 8)


class Teacher:
    """Levels 1 to 3 come from Li et al.'s `vgg_normalised_conv3_1.pth` in `folder`.

    Level 4 comes from `deep`, the level-4 encoder of Collaborative Distillation with its head that predicts relu4_1.
    Without that file it is relu3_1 of the picture at half size.
    """

    def __init__(self, folder: Path, deep: Path | None, device: torch.device) -> None:
        self.layers = _balanced(_read(folder / "vgg_normalised_conv3_1.pth", 6, device))
        self.deep = _read(deep, 14, device) if deep else None

    def __call__(self, picture: Tensor) -> list[Tensor]:
        """Features at levels 1 to 4 of pictures [B, 3, H, W] in 0..1."""
        features = _run(self.layers, picture)
        if self.deep is None:
            return [*features, _run(self.layers, F.avg_pool2d(picture, 2))[-1]]
        return [*features, F.relu(F.conv2d(_run(self.deep[:10], picture)[-1], *self.deep[-1]))]


def _read(path: Path, count: int, device: torch.device) -> list[Convolution]:
    layers = convolutions(read_tensors(path))
    if len(layers) != count:
        raise WCTError(f"{path} has {len(layers)} convolutions where this teacher has {count}. See docs/training.md.")
    return [(weight.to(device), bias.to(device)) for weight, bias in layers]


def _balanced(layers: list[Convolution]) -> list[Convolution]:
    """The same function with channels rescaled so that each one's incoming and outgoing weights are equally large.

    Li's VGG gives every channel a mean of 1, which lets rarely active ones dominate any distance. Weight decay
    leaves a network balanced, so this restores the proportions that it was trained with.
    """
    weights, biases = ([tensor.clone() for tensor in part] for part in zip(*layers, strict=True))
    last = len(layers) - 1
    for _ in range(50):
        for n in range(1, last + 1):
            incoming = weights[n].flatten(1).norm(dim=1)
            scale = (weights[n + 1].square().sum((0, 2, 3)).sqrt() / incoming).sqrt() if n < last else 1 / incoming
            scale = scale / scale.log().mean().exp()
            weights[n] *= scale.view(-1, 1, 1, 1)
            biases[n] *= scale
            if n < last:
                weights[n + 1] /= scale.view(1, -1, 1, 1)
    return list(zip(weights, biases, strict=True))


def _run(layers: list[Convolution], picture: Tensor) -> list[Tensor]:
    x, levels = F.conv2d(picture, *layers[0]), []
    for n, (weight, bias) in enumerate(layers[1:]):
        if n in _POOL_BEFORE:
            x = F.max_pool2d(x.contiguous(memory_format=torch.channels_last), 2)
        x = F.pad(x, (1, 1, 1, 1), "reflect")
        if weight.shape[1] >= 64 and x.is_cpu and torch.backends.nnpack.is_available():
            x = F.relu(_Winograd.apply(x, weight, bias))
        else:
            x = F.relu(F.conv2d(x, weight, bias))
        if n in _LEVEL_ENDS:
            levels.append(x)
    return levels


class _Winograd(torch.autograd.Function):
    """A frozen 3x3 convolution through NNPACK, in both directions: about twice as fast as the direct one on AVX2."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.weight = weight
        return torch._nnpack_spatial_convolution(x.contiguous(), weight, bias, [0, 0])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        mirrored = cast(Tensor, ctx.weight).flip(2, 3).transpose(0, 1).contiguous()
        return torch._nnpack_spatial_convolution(gradient.contiguous(), mirrored, None, [2, 2]), None, None
