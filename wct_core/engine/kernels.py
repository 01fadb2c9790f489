"""A model's layers, prepared for one device and precision."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..model.architecture import POOLS, Layer
from ..model.model import Model
from ..model.network import Block, Unit, layout, upsampling_kernel
from ..transform.transfer import Affine
from .cache import attached


@dataclass(frozen=True, eq=False)
class Kernel:
    """One layer. It never pads: callers bring the border."""

    layer: Layer
    padding: str
    unit: Unit
    weight: Tensor
    bias: Tensor

    @staticmethod
    def of(unit: Unit, device: torch.device, dtype: torch.dtype) -> Kernel:
        blank = torch.empty(0, device=device, dtype=dtype)
        kernel = Kernel(unit.layer, unit.padding, unit, blank, blank)
        return kernel if unit.layer.op in POOLS else kernel._with(unit.weight, unit.bias)

    def _with(self, weight: Tensor, bias: Tensor) -> Kernel:
        if self.layer.op == "upsample-conv":
            weight = upsampling_kernel(weight)
        weight, bias = (part.detach().to(self.bias.dtype).to(self.bias.device) for part in (weight, bias))
        return replace(self, weight=weight.contiguous(memory_format=layout(weight.device)), bias=bias)

    def absorbing(self, affine: Affine) -> Kernel | None:
        """This layer with `affine` folded in before it, or None where that would differ: zeros do not map."""
        if self.layer.op != "conv" or self.padding == "zeros" or len(affine.matrix) > 1:
            return None
        weight = self.unit.weight.detach().double()
        folded = (weight.permute(0, 2, 3, 1) @ affine.matrix[0]).permute(0, 3, 1, 2)
        return self._with(folded, self.unit.bias + weight.sum((2, 3)) @ affine.offset[0])

    def __call__(self, x: Tensor, relu: bool) -> Tensor:
        x = x.to(self.bias.dtype).contiguous(memory_format=torch.channels_last)
        if self.layer.op in ("upsample-conv", "transposed-conv"):
            x = F.conv_transpose2d(x, self.weight, self.bias, stride=2, padding=self.weight.shape[-1] - 2)
        else:
            x = F.conv2d(x, self.weight, self.bias)
        return x.relu_() if relu else x


def kernels(model: Model, start: int, end: int, device: torch.device, dtype: torch.dtype) -> list[Kernel]:
    """The layers of the block that leads from one level to another, prepared on first use."""
    prepared, key = attached(model), (start, end, device, dtype)
    if key not in prepared:
        block = cast(Block, model.network.get_submodule(f"decoder.{start}" if start > end else f"encoder.{end}"))
        with torch.inference_mode(False):  # they outlive the host's inference block, and autograd may meet them
            prepared[key] = [Kernel.of(unit, device, dtype) for unit in block.units()]
    return cast(list[Kernel], prepared[key])
