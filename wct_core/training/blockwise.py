"""The recipe of `vgg16`: each decoder is a block that leads to the level below.

The blocks learn one at a time to invert the encoder. Then they learn together to reconstruct and to stylize.
"""

import math
import random
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.devices import choose_dtype
from ..model.architecture import stride
from ..model.network import Network, layout
from ..transform.moments import Moments
from ..transform.transfer import transfer
from .data import Pictures
from .loop import Figures, Stage, warm_and_decay
from .losses import Target, grid_pattern, likeness, samples
from .options import BlockwiseOptions
from .soap import Soap

CLIP = 20.0
PIXEL_WEIGHT = 0.4  # while a block learns alone
# By level: how many crops are reconstructed at each joint step, and what their pixels count for.
RECONSTRUCTED = {1: (1, 0.03), 2: (8, 1.0), 3: (16, 1.5), 4: (2, 0.4)}
PAIRS, PHOTO_SIDE, STYLE_SIDE, CROP_SIDE = 300, 288, 224, 112
STYLE_WEIGHT, CONTENT_WEIGHT, GRID_WEIGHT = 2.0, 7.0, 2000.0
STYLIZING = 4  # one joint step in so many stylizes too


class Pair(NamedTuple):
    """A photo's deepest features as they are and `coloured`, and a style at each level from 1.

    A crop has too few positions to whiten the deepest level by, so that is done once, on the whole photo.
    """

    features: Tensor
    coloured: Tensor
    moments: list[Moments]
    targets: list[Target]


@dataclass
class BlockwiseRecipe:
    network: Network
    photos: Pictures
    paintings: Pictures
    options: BlockwiseOptions
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        self.network.to(self.device).to(memory_format=layout(self.device))
        self.dtype = choose_dtype("auto", self.device) if self.device.type == "cpu" else torch.float32
        self.depth, self.pair = len(self.network.encoder), lru_cache(maxsize=PAIRS)(self._pair)

    def stages(self) -> list[Stage]:
        stages, decoder = [], self.network.decoder
        for level in range(1, self.depth + 1):
            steps = math.ceil(self.options.block_steps * min(1, 4 / stride(level)))  # deep steps are dear
            optimizer = Soap(decoder[str(level)].parameters(), 0, self.dtype)
            rate = warm_and_decay(4e-3 / level, steps)
            stages.append(Stage(f"level {level}", steps, optimizer, partial(self._alone, level), rate, clip=CLIP))
        steps, optimizer = self.options.joint_steps, Soap(decoder.parameters(), 0, self.dtype)
        return [*stages, Stage("joint", steps, optimizer, self._joint, warm_and_decay(5e-4, steps), clip=5 * CLIP)]

    def _alone(self, level: int, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        """One block must give the features of the level below, and through the blocks below it the picture."""
        pictures = self._crops(rng, 24 + 6 * stride(level), min(8, 32 // stride(level)))
        self.network.requires_grad_(False).decoder[str(level)].requires_grad_(True)
        with self._fast():
            *_, wanted, features = self.network.encode(pictures, level)
            finer = self.network.decoder[str(level)](features)
            error = F.mse_loss(self.network.decode(finer, level - 1).float(), pictures) + 1e-5
        unexplained = _unexplained(finer, wanted)
        figures = {"dB": -10 * math.log10(error.item()), "unexplained": unexplained.item()}
        return unexplained + PIXEL_WEIGHT * error.log(), figures

    def _joint(self, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        self.network.decoder.requires_grad_(True)
        first, some = self._reconstruction(rng)
        second, others = (0, {}) if step % STYLIZING else self._stylization(rng)
        return first + second, some | others

    def _reconstruction(self, rng: random.Random) -> tuple[Tensor, Figures]:
        """Each crop's error counts by its logarithm, or busy crops would drown the colour of plain ones. The error of
        broad colours counts once more, since that is the part which can be learnt.
        """
        losses, figures = [], {}
        for level in range(1, self.depth + 1):
            count, weight = RECONSTRUCTED[min(level, 4)]
            pictures = self._crops(rng, 24 + 4 * stride(level), count)
            with self._fast():
                *_, wanted, features = self.network.encode(pictures, level)
                finer = self.network.decoder[str(level)](features)
                apart = self.network.decode(finer, level - 1).float() - pictures
            error, broad = ((x.square().mean((1, 2, 3)) + 1e-4).log().mean() for x in (apart, F.avg_pool2d(apart, 4)))
            losses.append(weight * (error + broad / 2) + _unexplained(finer, wanted) / 5)
            figures[f"dB{level}"] = -10 * error.item() / math.log(10)
        return torch.stack(losses).sum(), figures

    def _stylization(self, rng: random.Random) -> tuple[Tensor, Figures]:
        """A single pass over one crop. The encoder must find the style's moments in it, and the photo's forms."""
        pair, side = self.pair(rng.randrange(PAIRS)), CROP_SIDE // stride(self.depth)
        top, left = (rng.randint(0, length - side) for length in pair.features.shape[2:])
        photo, x = (each[..., top : top + side, left : left + side].float() for each in (pair.features, pair.coloured))
        alone = rng.random() < 0.15  # the cascade decodes each level without the finer levels' transforms
        for level in range(self.depth, 0, -1):
            x = x if alone or level == self.depth else self._coloured(x, pair.moments[level - 1])
            with self._fast():
                x = self.network.decoder[str(level)](x).float()
        with self._fast():
            seen = [each.float() for each in self.network.encode(x.clamp(0, 1), self.depth)[1:]]
        gaps = torch.stack([target.distance(each) for target, each in zip(pair.targets, seen, strict=True)])
        content = likeness(seen[-1], photo)
        figures = {f"gap{level}": gap for level, gap in enumerate(gaps.tolist(), 1)} | {"content": content.item()}
        grid = grid_pattern(x).square().mean()
        blemishes = GRID_WEIGHT * grid + 3 * F.mse_loss(x, x.clamp(0, 1))  # transposed convolutions leave a grid
        return STYLE_WEIGHT * gaps.sum() - CONTENT_WEIGHT * content + blemishes, figures

    @torch.no_grad()
    def _pair(self, index: int) -> Pair:
        rng = random.Random(f"{self.seed} pair {index}")
        photo, style = self.photos.content(rng, PHOTO_SIDE), self.paintings.style(rng, STYLE_SIDE)
        with self._fast():
            own, theirs = (self.network.encode(each.to(self.device), self.depth)[1:] for each in (photo, style))
        moments = [Moments.of(samples(each)) for each in theirs]
        coloured = self._coloured(own[-1].float(), moments[-1]).to(self.dtype)
        return Pair(own[-1], coloured, moments[:-1], [Target.of(each.float()) for each in theirs])

    def _coloured(self, features: Tensor, style: Moments) -> Tensor:
        gain = torch.tensor([self.network.architecture.max_gain])
        affine = transfer(Moments.of(samples(features)), style, "zca", max_gain=gain)
        return affine(samples(features)).mT.reshape(features.shape)

    def _crops(self, rng: random.Random, side: int, count: int) -> Tensor:
        draws = (self.photos.content if rng.random() < 0.85 else self.paintings.style for _ in range(count))
        return torch.cat([draw(rng, side) for draw in draws]).to(self.device)

    def _fast(self) -> torch.autocast:
        return torch.autocast("cpu", enabled=self.dtype == torch.bfloat16)


def _unexplained(features: Tensor, wanted: Tensor) -> Tensor:
    """The squared error, as a share of the variance of what is wanted."""
    return F.mse_loss(features.float(), wanted.float()) / (wanted.float().var() + 1e-3)
