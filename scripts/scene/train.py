"""Step 3 of the scene model's recipe: `python scripts/scene/train.py FIRST WORK MODEL`. It fine-tunes FIRST."""

import argparse
import random
from pathlib import Path

import torch
import torch.nn.functional as F
from crops import Example, crop
from describe import first_model
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize

from comfy_wct.wct_core.scene.network import MAPS, SceneNetwork, packed

BATCHES = (10, 256), (5, 384)  # how many crops, and their side: at first, and in the last third of the steps
RATES = 1.5e-3, 2.5e-3  # of the backbone, as a share of its weights' size, and of the decoder
FROZEN = 3  # stages. They hold a fiftieth of the weights, and would take most of the time.
WEIGHTS = {"people": 1.5, "sky": 1.5, "main": 0.5, "features": 1.5}
DOUBT = 0.08, 0.6  # between these, a label of lettering may be a faint signature, and does not count


class Scaled(nn.Module):
    """Each channel's size, kept apart so that a step moves all channels alike."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.gain = nn.Buffer(weight.detach().square().mean((1, 2, 3), keepdim=True).sqrt() + 1e-8)

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.gain

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / self.gain


def trainable(network: SceneNetwork) -> SceneNetwork:
    network.stem.requires_grad_(False)
    network.stages[:FROZEN].requires_grad_(False)
    for layer in [each for each in network.stages[FROZEN:].modules() if isinstance(each, nn.Conv2d)]:
        if layer.groups == 1:
            parametrize.register_parametrization(layer, "weight", Scaled(layer.weight))
        # A processor is slow to find the gradient of a depthwise kernel, and any gradient through one with a stride.
        elif layer.requires_grad_(False).stride == (2, 2):
            layer.stride = 1, 1
            layer.register_forward_hook(lambda _, __, x: x[..., ::2, ::2].clone(memory_format=torch.channels_last))
    return network


def loss_of(logits: Tensor, maps: Tensor) -> Tensor:
    """Of each map: cross entropy, and an overlap that makes the small maps count."""
    counted, letters, axes = torch.ones_like(maps), maps[:, MAPS.index("lettering")], (0, 2, 3)
    counted[:, MAPS.index("lettering")] = (letters < DOUBT[0]) | (letters > DOUBT[1])
    chances, maps = logits.sigmoid() * counted, maps * counted
    overlap = (2 * (chances * maps).sum(axes) + 20) / ((chances.square() + maps.square()).sum(axes) + 20)
    entropy = F.binary_cross_entropy_with_logits(logits, maps, counted, reduction="none").mean(axes)
    return 2 * entropy + (1 - overlap) / 2


def train(first: Path, work: Path, model: Path, steps: int, seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    examples = [Example.of(path) for path in sorted(work.glob("*.png"))]
    network, often, losses = trainable(first_model(first)), [each.often for each in examples], []
    parts = [[x for name, x in network.named_parameters() if name.startswith("st") == own] for own in (True, False)]
    optimiser = torch.optim.AdamW([{"params": each} for each in parts], weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, list(RATES), steps, pct_start=0.05, cycle_momentum=False)
    weights = torch.tensor([WEIGHTS.get(name, 1.0) for name in MAPS])
    for step in range(steps):
        count, side = BATCHES[3 * step > 2 * steps]
        crops = [crop(each, side) for each in random.choices(examples, often, k=count)]
        rgb, maps = map(torch.stack, zip(*crops, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(rgb.contiguous(memory_format=torch.channels_last))
        optimiser.zero_grad()
        loss = loss_of(logits.float(), maps)
        torch.autograd.backward(loss @ weights)
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        schedule.step()
        losses.append(loss.detach())
        if step % 100 == 99 or step == steps - 1:
            print(step + 1, *(f"{each:.3f}" for each in torch.stack(losses[-100:]).mean(0)), flush=True)
            convs = {name: each for name, each in network.named_modules() if isinstance(each, nn.Conv2d)}
            held = {f"{name}.{key}": getattr(each, key) for name, each in convs.items() for key in ("weight", "bias")}
            save_file(packed(held), model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("first", "work", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=2600)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
