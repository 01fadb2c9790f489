"""Step 4 of the scene model's recipe: `python scripts/scene/train.py PICTURES LABELS MODEL`. Needs timm."""

import argparse
import math
import random
from pathlib import Path

import numpy as np
import timm
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils import parametrize

from comfy_wct.wct_core.images.picture import luma
from comfy_wct.wct_core.scene.network import MAPS, MEAN, SPREAD, STRIDE, SceneNetwork, packed

BATCH, SIDES = 12, (256, 384)  # of the crops: at first, and in the last fifth of the steps
RATES, DECAY = (3e-4, 3e-3), 0.02  # of the backbone and of the decoder
FROZEN = 3  # stages. They hold a fiftieth of the weights, and would take most of the time.
WEIGHTS = {"people": 1.5, "main": 0.5, "features": 2}


class Scaled(nn.Module):
    """A batch norm's gain, kept apart so that a step moves all channels alike."""

    def __init__(self, gain: Tensor) -> None:
        super().__init__()
        self.gain = nn.Buffer(gain[:, None, None, None])

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.gain


@torch.no_grad()
def pretrained() -> SceneNetwork:
    network, source = SceneNetwork(), timm.create_model("efficientnet_b0.ra_in1k", pretrained=True)
    theirs = [each for each in source.modules() if isinstance(each, nn.Conv2d | nn.BatchNorm2d)]
    for own in (network.stem, *(each for each in network.stages.modules() if isinstance(each, nn.Conv2d))):
        conv = theirs.pop(0)
        own.weight.copy_(conv.weight)
        bias = conv.bias
        if isinstance(norm := theirs[0], nn.BatchNorm2d):
            gain = theirs.pop(0).weight / (torch.as_tensor(norm.running_var) + norm.eps).sqrt()
            bias = norm.bias - gain * torch.as_tensor(norm.running_mean)
            if own is network.stem:  # it expects each colour to have a mean and a spread of its own
                mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
                bias += gain * (own.weight * (MEAN - mean) / spread).sum((1, 2, 3))
                own.weight *= SPREAD / spread
            parametrize.register_parametrization(own, "weight", Scaled(gain))
        own.get_parameter("bias").copy_(torch.as_tensor(bias))
    for side in network.sides:
        side.get_parameter("weight").mul_(0.2)
    network.context.weight *= 0.2
    network.ups[-1].get_parameter("bias").fill_(-2.5)
    # A processor is slow to find the gradient of a depthwise kernel, and any gradient through one with a stride.
    for layer in network.stages[FROZEN:].modules():
        if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.requires_grad_(False).stride == (2, 2):
            layer.stride = 1, 1
            layer.register_forward_hook(lambda _, __, x: x[..., ::2, ::2].clone(memory_format=torch.channels_last))
    for part in (network.stem, network.stages[:FROZEN]):
        part.requires_grad_(False)
    return network


def cut(picture: Image.Image, label: Image.Image, side: int) -> tuple[Tensor, Tensor]:
    """Some part of it, turned a little: RGB [3, side, side] and maps at STRIDE."""
    rgb, maps = torch.from_numpy(np.array(picture)).permute(2, 0, 1), torch.from_numpy(np.array(label))
    size = torch.tensor(picture.size) / math.sqrt(math.prod(picture.size))
    reach = side / (side * 0.9 * (560 / side / 0.9) ** random.random())
    angle = random.gauss(0, 0.1) if random.random() < 0.9 else random.uniform(-1.6, 1.6)
    turn = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    turn = turn * torch.tensor([random.choice((-1, 1)), 1]) * reach / size[:, None]
    move = torch.cat([turn, ((2 * torch.rand(2) - 1) * (1 - reach / size).clamp(min=0.1))[:, None]], 1)[None]

    def sampled(planes: Tensor, side: int) -> Tensor:
        places = F.affine_grid(move, [1, 1, side, side], align_corners=False)
        return F.grid_sample(planes[None] / 255, places, padding_mode="reflection", align_corners=False)[0]

    return sampled(rgb, side), sampled(maps.view(len(MAPS), -1, label.width), side // STRIDE)


def varied(rgb: Tensor, maps: Tensor) -> Tensor:
    """The pictures have too little dark skin, too few black animals, and too little black and white."""
    if random.random() < 0.35:
        skin, features, animals = (maps[MAPS.index(name)] for name in ("skin", "features", "animals"))
        where = (skin * (1 - 0.4 * features) + animals).clamp(max=1)[None, None]
        darker = random.uniform(0.25, 0.7) ** torch.tensor([1, 1.15, 1.25])[:, None, None] * rgb**1.2
        rgb = rgb.lerp(darker, F.interpolate(where, rgb.shape[1:], mode="bilinear")[0])
    colour = 0 if random.random() < 0.1 else random.uniform(0.6, 1.3)
    rgb = luma(rgb[None])[0].lerp(rgb, colour) * (1 + 0.05 * torch.randn(3, 1, 1)) * random.uniform(0.7, 1.2)
    return rgb.clamp(0, 1) ** math.exp(random.gauss(0, 0.2))


def loss_of(logits: Tensor, maps: Tensor) -> Tensor:
    """Cross entropy, and an overlap that makes the small maps count."""
    chances, axes = logits.sigmoid(), (0, 2, 3)
    overlap = (2 * (chances * maps).sum(axes) + 20) / ((chances.square() + maps.square()).sum(axes) + 20)
    each = 2 * F.binary_cross_entropy_with_logits(logits, maps, reduction="none").mean(axes) + (1 - overlap) / 2
    return each @ torch.tensor([WEIGHTS.get(name, 1.0) for name in MAPS], device=each.device)


def train(examples: list[tuple[Image.Image, Image.Image]], steps: int, device: str, target: Path) -> None:
    network = pretrained().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    parts = [[x for name, x in network.named_parameters() if name.startswith("st") == own] for own in (True, False)]
    optimiser = torch.optim.AdamW([{"params": each} for each in parts], weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, list(RATES), steps, pct_start=0.08, cycle_momentum=False)
    often, losses = [0.5 if max(picture.size) <= 320 else 1 for picture, _ in examples], []  # close-ups are easy
    for step in range(steps):
        crops = [cut(*each, SIDES[step > 0.8 * steps]) for each in random.choices(examples, often, k=BATCH)]
        rgb, maps = torch.stack([varied(*each) for each in crops]), torch.stack([maps for _, maps in crops])
        with torch.autocast(device, torch.bfloat16):
            logits = network(rgb.to(device, memory_format=torch.channels_last))
        optimiser.zero_grad()
        (loss := loss_of(logits.float(), maps.to(device))).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 100 == 99 or step == steps - 1:
            print(f"{step + 1}: {sum(losses[-100:]) / 100:.3f}", flush=True)
            convs = {name: each for name, each in network.named_modules() if isinstance(each, nn.Conv2d)}
            weights = {
                f"{name}.{key}": getattr(each, key) for name, each in convs.items() for key in ("weight", "bias")
            }
            save_file(packed(weights), target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pictures", "labels", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    paths = ((arguments.pictures / f"{path.stem}.jpg", path) for path in sorted(arguments.labels.glob("*.png")))
    examples = [(Image.open(picture).copy(), Image.open(label).copy()) for picture, label in paths]
    train(examples, arguments.steps, arguments.device, arguments.model)
