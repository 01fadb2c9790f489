"""Training a small decoder. The scene network stays as it is, so its levels of each crop are computed once."""

import math
import time
from collections.abc import Callable, Sequence
from random import choice

import numpy as np
import torch
from torch import Tensor

from comfy_wct.wct_core.scene.network import SmallDecoder, bundled

RATE = 5e-3
Batch = tuple[list[Tensor], Tensor]  # levels and labels


@torch.no_grad()
def with_levels(crops: Sequence[tuple[np.ndarray, np.ndarray]], decoder: SmallDecoder) -> Batch:
    """From pairs of a picture and its labels, both float32 [H, W, C]."""
    rgb, labels = (torch.from_numpy(np.stack(each)).permute(0, 3, 1, 2) for each in zip(*crops, strict=True))
    levels = (network := bundled(torch.device("cpu"))).levels(rgb)
    return [each.bfloat16() for each in decoder.hinted(levels, network.decoded(levels).sigmoid())], labels


def joined(batches: Sequence[Batch]) -> Batch:
    levels, labels = zip(*batches, strict=True)
    return [torch.cat(each) for each in zip(*levels, strict=True)], torch.cat(labels)


def fitted(
    decoder: SmallDecoder,
    sources: Sequence[tuple[Batch, int]],
    loss_of: Callable[[Tensor, Tensor], Tensor],
    until: float,
) -> dict[str, Tensor]:
    """Its weights. Each step takes so many crops from one of the `sources`."""
    decoder, start, losses = decoder.to(memory_format=torch.channels_last), time.time(), list[Tensor]()
    print(*(len(labels) for (_, labels), _ in sources), "crops", flush=True)
    spreads = [each[:200].float().square().mean((0, 2, 3), keepdim=True).sqrt() for each in sources[0][0][0]]
    optimiser = torch.optim.AdamW(decoder.parameters(), betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    while (done := (time.time() - start) / (until - start)) < 1:
        optimiser.param_groups[0]["lr"] = RATE * min((len(losses) + 1) / 40, (1 + math.cos(math.pi * done)) / 2)
        (levels, labels), count = choice(sources)
        index = torch.randint(len(labels), (count,))
        loss = loss_of(decoder.decoded([x[index] / by for x, by in zip(levels, spreads, strict=True)]), labels[index])
        optimiser.zero_grad()
        torch.autograd.backward(loss.sum())
        torch.nn.utils.clip_grad_norm_(decoder.parameters(), 2)
        optimiser.step()
        losses.append(loss.detach())
        if len(losses) % 200 == 0:
            print(len(losses), f"{done:.0%}", torch.stack(losses[-200:]).mean(0).tolist(), flush=True)
    weights = decoder.state_dict()
    for name, by in zip(("context", *(f"sides.{n}" for n in range(len(spreads)))), spreads[:1] + spreads, strict=True):
        weights[f"{name}.weight"].div_(by)
    return weights
