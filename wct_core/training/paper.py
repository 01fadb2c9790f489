"""The paper's recipe (Chiu 2019, section 4.1): a fixed VGG-19 encoder, and a mirrored decoder for each level."""

import math
import random
from dataclasses import dataclass, replace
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
from ..model import hub
from ..model.architecture import Architecture, stride, vgg19_decoder, vgg19_encoder
from ..model.folder import assemble
from ..model.model import Borrowed, Model
from ..model.network import Network
from ..model.sources import HUB_NAME, load_model
from .data import as_tensor
from .loop import Figures, Stage
from .options import PaperOptions

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_TORCHVISION_INDICES = (0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28)


def untrained(encoder: str, levels: tuple[int, ...], transposed: bool) -> Model:
    """Fresh decoders on an encoder: an imported model's, or that of a Hub repository in torchvision's layout."""
    decoders = {level: vgg19_decoder(level, transposed) for level in levels}
    architecture, borrowed = Architecture("zeros", vgg19_encoder(max(levels)), decoders), None
    if not Path(encoder).exists() and (match := HUB_NAME.fullmatch(encoder)):
        borrowed = _borrowing(architecture, match["repository"], match["revision"])
        scale = 1 / torch.tensor(IMAGENET_DEVIATION)
        tensors = {
            "encoder.1.0.weight": scale.diag()[..., None, None],
            "encoder.1.0.bias": -torch.tensor(IMAGENET_MEAN) * scale,
        }
        tensors |= hub.borrow(borrowed)
    else:
        source = load_model(encoder)
        if source.architecture.encoder[: max(levels)] != architecture.encoder:
            raise WCTError(
                f"{encoder} has no VGG-19 encoder up to level {max(levels)}. Name another, or fewer --levels."
            )
        architecture = replace(architecture, padding=source.architecture.padding)
        tensors = {name: t for name, t in source.network.state_dict().items() if name.startswith("encoder")}
    blank = Network(architecture)
    blank.initialise(blank.decoder)
    for level, decoder in decoders.items():  # start from a grey picture, whatever the scale of the features
        last = f"decoder.{level}.{len(decoder.layers) - 1}"
        torch.nn.init.zeros_(blank.get_parameter(f"{last}.weight"))
        torch.nn.init.constant_(blank.get_parameter(f"{last}.bias"), 0.45)
    tensors |= {f"decoder.{name}": tensor for name, tensor in blank.decoder.state_dict().items()}
    return Model("vgg19", assemble(architecture, tensors, encoder), borrowed)


def _borrowing(architecture: Architecture, repository: str, revision: str | None) -> Borrowed:
    blocks = enumerate(architecture.encoder, 1)
    ours = [f"encoder.{level}.{n}" for level, block in blocks for n, layer in enumerate(block) if layer.op == "conv"]
    pairs = zip(ours, _TORCHVISION_INDICES, strict=False)
    names = {f"{name}.{part}": f"features.{index}.{part}" for name, index in pairs for part in ("weight", "bias")}
    return Borrowed(repository, hub.commit_of(repository, "model.safetensors", revision), "model.safetensors", names)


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
        self.network.to(self.device).to(memory_format=torch.channels_last)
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
