"""Restarting units that have stopped firing (Sokar et al. 2023). Left alone, most of the widest layers die."""

import itertools
from collections.abc import Callable

import torch
from torch import Tensor

from ..model.architecture import PICTURE_CHANNELS, POOLS
from ..model.network import Block, Network, Unit

DORMANT = 2e-3  # of the layer's mean activity


@torch.no_grad()
def revive(network: Network, exercise: Callable[[], object]) -> None:
    """Gives each hidden unit that stays silent during `exercise` new inputs, centred, and no say yet in the output."""
    blocks = [
        [unit for unit in block.units() if unit.layer.op not in POOLS]
        for block in network.modules()
        if isinstance(block, Block)
    ]
    pairs = [pair for units in blocks for pair in itertools.pairwise(units)]
    seen: dict[Unit, list[tuple[Tensor, Tensor]]] = {unit: [] for unit, _ in pairs}

    def note(unit: Unit, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        seen[unit].append((inputs[0].mean((0, 2, 3)), output.var((0, 2, 3))))

    hooks = [unit.register_forward_hook(note) for unit in seen]
    exercise()
    for hook in hooks:
        hook.remove()
    for unit, following in pairs:
        mean, activity = (torch.stack(part).mean(0) for part in zip(*seen[unit], strict=True))
        dormant = activity < DORMANT * activity.mean()
        dormant[:PICTURE_CHANNELS] = False
        fresh = torch.randn_like(unit.weight[dormant]) * unit.weight[~dormant].std()
        unit.weight[dormant], unit.bias[dormant] = fresh, -fresh.sum((2, 3)) @ mean
        following.weight[:, dormant] = 0
