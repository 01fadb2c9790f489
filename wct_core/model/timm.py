"""An encoder from any VGG in the layout of timm and torchvision, on the Hub or in a safetensors file."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import safetensors
import torch
from torch import Tensor

from ..basics.errors import WCTError
from . import hub, vgg
from .architecture import Architecture
from .folder import WEIGHTS, assemble
from .model import Borrowed, Model

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH_NORM, BATCH_NORM_EPSILON = ("weight", "bias", "running_mean", "running_var"), 1e-5
DEPTH = 5
Shapes = Mapping[str, Sequence[int]]


def from_hub(repository: str, revision: str | None, depth: int = DEPTH) -> Model:
    """The model borrows the tensors, unless they have to be folded with batch normalisation."""
    commit, shapes = hub.shapes_in(repository, revision)
    architecture, names = _layout(shapes, depth, repository)
    borrowed = Borrowed(repository, commit, WEIGHTS, names)
    network = assemble(architecture, _folded(hub.borrow(borrowed)), repository)
    return Model(
        repository.partition("/")[2], network, borrowed if names.keys() <= network.state_dict().keys() else None
    )


def from_file(path: Path) -> Model:
    try:
        with safetensors.safe_open(path, "pt") as file:
            shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118, it is no dict
            architecture, names = _layout(shapes, DEPTH, path)
            tensors = {ours: file.get_tensor(theirs) for ours, theirs in names.items()}
    except (OSError, safetensors.SafetensorError) as error:
        raise WCTError(f"{path} is not a readable safetensors file ({error}). Download it again.") from None
    name = path.absolute().parent.name if path.name == WEIGHTS else path.stem
    return Model(name, assemble(architecture, _folded(tensors), str(path)))


def _layout(shapes: Shapes, depth: int, source: object) -> tuple[Architecture, dict[str, str]]:
    """The architecture, and their name for each of our tensors.

    Their layers are numbered in one row, so a pool shows as a longer step from one convolution to the next.
    """
    numbered = ((re.fullmatch(r"features\.(\d+)\.weight", name), shape) for name, shape in shapes.items())
    widths = dict(sorted((int(match[1]), shape[0]) for match, shape in numbered if match and len(shape) == 4))
    normalised = "features.1.running_mean" in shapes
    levels: list[list[int]] = [[0], []]
    for before, number in pairwise(widths):
        levels[-1].append(number)
        if number - before == 3 + normalised:
            levels.append([])
    if list(shapes.get("features.0.weight", ()))[1:] != [3, 3, 3] or len(levels) < 3:
        raise WCTError(f"{source} is not a VGG in timm's layout. Name one such as timm/vgg16.tv_in1k.")
    levels = levels[:-1][:depth]
    encoder = vgg.encoder([[widths[number] for number in level] for level in levels])
    blocks = enumerate(encoder, 1)
    ours = (f"encoder.{level}.{n}" for level, block in blocks for n, layer in enumerate(block) if layer.op == "conv")
    names: dict[str, str] = {}
    for name, number in zip(ours, widths, strict=False):
        names |= {f"{name}.{part}": f"features.{number}.{part}" for part in ("weight", "bias")}
        names |= {f"{name}.norm.{part}": f"features.{number + 1}.{part}" for part in BATCH_NORM if normalised}
    # The network was trained with zeros, which would draw a frame round every picture.
    return Architecture("reflect", encoder, {}), names


def _folded(found: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """With the preprocessing before them, and each batch normalisation folded into its convolution."""
    scale, tensors = 1 / torch.tensor(IMAGENET_DEVIATION), {name: tensor.float() for name, tensor in found.items()}
    tensors["encoder.1.0.weight"] = scale.diag()[..., None, None]
    tensors["encoder.1.0.bias"] = -torch.tensor(IMAGENET_MEAN) * scale
    for name in (name.removesuffix(".norm.bias") for name in found if name.endswith(".norm.bias")):
        gain, shift, mean, variance = (tensors[f"{name}.norm.{part}"] for part in BATCH_NORM)
        gain = gain / (variance + BATCH_NORM_EPSILON).sqrt()
        tensors[f"{name}.weight"] = tensors[f"{name}.weight"] * gain.view(-1, 1, 1, 1)
        tensors[f"{name}.bias"] = (tensors[f"{name}.bias"] - mean) * gain + shift
    return tensors
