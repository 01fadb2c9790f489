"""SOAP (Vyas et al. 2024): Adam in the eigenbasis of each weight's gradient statistics.

With only tens of thousands of samples to spend, a preconditioner is worth far more than it costs.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.93, 0.99
REFRESH = 25  # steps between eigendecompositions


class Soap(torch.optim.Optimizer):
    """Keeps one basis each for a kernel's outputs, inputs and taps. `dtype` is that of the changes of basis."""

    def __init__(self, parameters: Iterable[Tensor], lr: float, dtype: torch.dtype = torch.float32) -> None:
        super().__init__(parameters, {"lr": lr})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    gradient = parameter.grad.flatten(2) if parameter.ndim > 2 else parameter.grad
                    update = _update(self.state[parameter], gradient.contiguous(), self.dtype)
                    parameter.sub_(update.reshape(parameter.shape), alpha=group["lr"])


def _update(state: dict[str, Any], gradient: Tensor, dtype: torch.dtype) -> Tensor:
    if not state:
        state.update(count=0, first=torch.zeros_like(gradient), second=torch.zeros_like(gradient))
        state["grams"] = [gradient.new_zeros(n, n) for n in gradient.shape]
    count = state["count"] = state["count"] + 1
    for axis, gram in enumerate(state["grams"]):
        rows = gradient.movedim(axis, 0).reshape(len(gram), -1)
        gram.addmm_(rows, rows.T, beta=MEMORY, alpha=1 - MEMORY)
    if count < REFRESH or count % REFRESH == 0:
        bases = [torch.linalg.eigh(gram.double() / (gram.max() + 1e-30))[1].to(gram) for gram in state["grams"]]
        if count > 1:  # carry the variances over to the new basis
            overlaps = [(old.T @ new).square() for old, new in zip(state["bases"], bases, strict=True)]
            state["second"] = _rotate(state["second"], overlaps)
        state["bases"] = bases
    state["first"].lerp_(gradient, 1 - MOMENTUM)
    state["second"].lerp_(_rotate(gradient, state["bases"], dtype).square(), 1 - MEMORY)
    scale = (state["second"] / (1 - MEMORY**count)).sqrt() + 1e-8
    step = _rotate(state["first"], state["bases"], dtype) / scale / (1 - MOMENTUM**count)
    return _rotate(step, [basis.T for basis in state["bases"]], dtype)


def _rotate(tensor: Tensor, bases: list[Tensor], dtype: torch.dtype = torch.float32) -> Tensor:
    for basis in bases:  # each contraction moves the first axis to the end
        tensor = torch.tensordot(tensor.to(dtype), basis.to(dtype), dims=([0], [0]))
    return tensor.float()
