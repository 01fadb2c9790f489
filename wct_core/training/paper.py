"""The paper's recipe (Chiu 2019, section 4.1): a fixed VGG encoder, and a mirrored decoder for each level."""

import math
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ..basics.checks import MAX_SIDE
from ..basics.errors import WCTError
from ..images.files import pictures_in
from ..images.read import read_rgb
from ..model.architecture import stride
from ..model.network import Network, layout
from .data import as_tensor
from .loop import Figures, Stage
from .options import PaperOptions


@dataclass
class PaperRecipe:
    network: Network
    folder: Path
    options: PaperOptions
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        self.paths = pictures_in(self.folder)
        self.per_epoch = math.ceil(len(self.paths) / self.options.batch)
        self.network.to(self.device).to(memory_format=layout(self.device))
        self.network.decoder.requires_grad_(True)

    def stages(self) -> list[Stage]:
        stages = []
        for level in sorted(self.network.architecture.decoders):
            if self.options.crop % stride(level) or self.options.crop > self.options.resize:
                raise WCTError(
                    f"The crop of {self.options.crop} must be a multiple of {stride(level)}, and no larger than "
                    "--resize."
                )
            steps = self.options.steps or self.per_epoch * (self.options.epochs or (10 if level > 2 else 5))
            optimizer = torch.optim.Adam(self.network.decoder[str(level)].parameters(), self.options.rate)
            stages.append(
                Stage(f"level {level}", steps, optimizer, partial(self._loss, level), lambda _: self.options.rate)
            )
        return stages

    def _loss(self, level: int, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        epoch, index = divmod(step, self.per_epoch)
        order = random.Random(f"{self.seed} {epoch}").sample(self.paths, len(self.paths))
        chosen = order[index * self.options.batch :][: self.options.batch]
        pictures = torch.cat([self._crop(path, rng) for path in chosen]).to(self.device)
        error = F.mse_loss(self.network.decode(self.network.encode(pictures, level)[-1], level), pictures)
        return error, {"dB": float(-10 * error.detach().log10())}

    def _crop(self, path: Path, rng: random.Random) -> Tensor:
        side, crop = self.options.resize, self.options.crop
        left, top = (rng.randint(0, side - crop) for _ in range(2))
        square = read_rgb(path, MAX_SIDE).resize((side, side), Image.Resampling.BILINEAR)
        return as_tensor(square.crop((left, top, left + crop, top + crop)))
