"""The recipe of `vgg16`: each decoder leads to the level below, as in Chiu and Gurari's PhotoWCT2.

The blocks learn one at a time to invert the encoder, and then together to paint.
"""

import math
import random
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.devices import choose_dtype
from ..model.architecture import stride
from ..model.network import Network, layout
from .data import Pictures
from .loop import Figures, Stage, warm_and_decay
from .options import BlockwiseOptions
from .soap import Soap

BATCH, CLIP = 8, 20.0
PIXEL_WEIGHT = 0.4


@dataclass
class BlockwiseRecipe:
    network: Network
    photos: Pictures
    paintings: Pictures
    options: BlockwiseOptions
    device: torch.device

    def __post_init__(self) -> None:
        self.network.to(self.device).to(memory_format=layout(self.device))

    def stages(self) -> list[Stage]:
        stages, steps = [], self.options.block_steps
        for level in sorted(self.network.architecture.decoders):
            optimizer = Soap(self.network.decoder[str(level)].parameters(), 0)
            rate = warm_and_decay(4e-3 / level, steps)
            stages.append(Stage(f"level {level}", steps, optimizer, partial(self._invert, level), rate, clip=CLIP))
        return stages

    def _invert(self, level: int, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        """One block must give the features of the level below, and through the blocks below it the picture."""
        pictures = self._crops(rng, 24 + 6 * stride(level), BATCH)
        self.network.requires_grad_(False).decoder[str(level)].requires_grad_(True)
        with self._half_precision():
            *_, wanted, features = self.network.encode(pictures, level)
            finer = self.network.decoder[str(level)](features)
            error = F.mse_loss(self.network.decode(finer, level - 1).float(), pictures) + 1e-5
        unexplained = _unexplained(finer, wanted)
        figures = {"dB": -10 * math.log10(error.item()), "unexplained": unexplained.item()}
        return unexplained + PIXEL_WEIGHT * error.log(), figures

    def _crops(self, rng: random.Random, side: int, count: int) -> Tensor:
        draws = (self.photos.content if rng.random() < 0.7 else self.paintings.style for _ in range(count))
        return torch.cat([draw(rng, side) for draw in draws]).to(self.device)

    def _half_precision(self) -> torch.autocast:
        return torch.autocast("cpu", enabled=choose_dtype("auto", self.device) == torch.bfloat16)


def _unexplained(features: Tensor, wanted: Tensor) -> Tensor:
    """The squared error, as a share of the variance of what is wanted."""
    return F.mse_loss(features.float(), wanted.float()) / (wanted.float().var() + 1e-3)
