"""Gradients through the encoder, as fields: tiled like everything else, and with no need of autograd."""

from __future__ import annotations

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from ..model.architecture import POOLS
from ..model.model import Model
from .engine import Engine
from .fields import Field, Pointwise, Window
from .kernels import Kernel, kernels
from .layers import through


class Tape:
    """A picture's way through the encoder, layer by layer. `levels` are its features at levels 0 to `deepest`, in
    the engine's precision.
    """

    def __init__(self, model: Model, picture: Field, deepest: int, engine: Engine) -> None:
        self.engine, self.levels = engine, [picture]
        self.blocks: list[list[tuple[Kernel, Field, Field]]] = []
        for level in range(1, deepest + 1):
            x, block = self.levels[-1], []
            for kernel in kernels(model, level - 1, level, engine.device, engine.dtype):
                before, x = x, through(x, [kernel], x.size, 1, None)
                x = x if kernel.layer.op in POOLS else engine.store(x, engine.dtype)
                block.append((kernel, before, x))
            self.levels.append(x)
            self.blocks.append(block)

    def back(self, gradients: Mapping[int, Field]) -> Field:
        """The gradient at the picture, of a loss that has these gradients at some levels, the deepest among them."""
        total = gradients[len(self.blocks)]
        for level, block in reversed(list(enumerate(self.blocks))):
            for layer in reversed(block):
                total = _back(total, *layer)
            if level in gradients:
                total = Pointwise(lambda _, a, b: a + b, total, gradients[level])
            total = self.engine.store(total, self.engine.dtype) if level > 1 else total
        return total


def _back(gradient: Field, kernel: Kernel, before: Field, after: Field) -> Field:
    """The gradient at a layer's input `before`, from that at its output `after`.

    A convolution's padding is taken as given, so the outermost position's gradient is only close.
    """
    if kernel.layer.op in POOLS:
        return _Unpooled(gradient, before, after if kernel.layer.op == "max-pool" else None)
    if kernel.layer.relu:
        gradient = Pointwise(lambda _, g, active: torch.ops.aten.threshold_backward(g, active, 0), gradient, after)
    return through(gradient, [kernel.mirror], gradient.size, 1, None)


class _Unpooled(Field):
    def __init__(self, gradient: Field, before: Field, maxima: Field | None) -> None:
        footprint = gradient.footprint / 4 + 2 * gradient.channels + (before.footprint if maxima else 0)
        super().__init__(gradient.batch, gradient.channels, before.size, footprint, 2 * gradient.reach)
        self.gradient, self.before, self.maxima = gradient, before, maxima

    def read(self, window: Window) -> Tensor:
        outer = window.shrunk(2)
        part = window.within(outer.grown(2))
        if self.maxima is None:
            return part.cut(F.interpolate(self.gradient.read(outer) / 4, scale_factor=2))
        gradient, maxima = (
            part.cut(F.interpolate(x.read(outer), scale_factor=2)) for x in (self.gradient, self.maxima)
        )
        return gradient * (self.before.read(window) >= maxima)
