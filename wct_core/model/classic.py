"""Models from the weight files that users already own: the set of Li et al., and AdaIN's pair."""

import re
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ..basics.errors import WCTError
from . import vgg
from .architecture import POOLS, Architecture, Layer
from .folder import assemble
from .model import Model
from .network import Block
from .pickles import CONVERTED, read_tensors

Convolutions = list[tuple[Tensor, Tensor]]
_ENCODER = re.compile(r"vgg_normali[sz]ed(_conv[1-5]_1)?\.(pth|t7)", re.IGNORECASE)
_DECODER = re.compile(r"(feature_invertor_conv(?P<level>[1-5])_1|decoder)\.(pth|t7)", re.IGNORECASE)
_ADAIN_LEVEL = 4
_LEAST_DECIBELS = 12  # a matching pair gives over 20 on the test card; AdaIN's decoder is not trained to reconstruct


def import_classic(folder: Path) -> Model:
    """Every level for which `folder`, or a folder below it, has a decoder."""
    if not folder.is_dir():
        raise WCTError(f"{folder} is not a folder. Name the folder that holds the .pth files.")
    files = sorted(folder.rglob("*.*"), key=lambda path: (path.suffix.lower() == ".pth", path.name))
    encoders = {path.stem.lower(): path for path in files if _ENCODER.fullmatch(path.name)}  # .pth outranks .t7
    decoders = {int(match["level"] or _ADAIN_LEVEL): path for path in files if (match := _DECODER.fullmatch(path.name))}
    if not encoders or not decoders:
        raise WCTError(
            f"{folder} needs an encoder and a decoder: vgg_normalised_convN_1.pth with feature_invertor_convN_1.pth, "
            f"or vgg_normalised.pth with decoder.pth. {CONVERTED}"
        )
    encoder = vgg.encoder(vgg.VGG19[: max(decoders)])
    layers = {level: vgg.decoder(encoder, level, transposed=False) for level in decoders}
    architecture = Architecture("reflect", encoder, layers)
    read = {path: _convolutions(path) for path in encoders.values()}
    deepest = max(read, key=lambda path: len(read[path]))
    tensors = encoder_tensors(architecture, read[deepest], deepest)
    for path, own in read.items():
        if not all(
            a.shape == b.shape and torch.allclose(a, b, atol=1e-4)
            for (a, _), (b, _) in zip(own, read[deepest], strict=False)
        ):
            raise WCTError(f"{path} and {deepest} are not parts of the same encoder. Take all files from one source.")
    for level, path in decoders.items():
        found, what = _convolutions(path), f"a level-{level} decoder"
        tensors |= _named(f"decoder.{level}", layers[level].layers, architecture.channels(level), found, path, what)
        if found:
            raise WCTError(f"{path} has too many layers for a level-{level} decoder. Check that it has its right name.")
    name = "li-vgg19" if any("invertor" in path.name.lower() for path in decoders.values()) else "adain-vgg19"
    model = Model(name, assemble(architecture, tensors, str(folder)))
    for level, path in decoders.items():
        if _decibels(model, level) < _LEAST_DECIBELS:
            raise WCTError(
                f"{path} does not invert the encoder {deepest}: it was trained for another one. "
                "These decoders need the normalised VGG-19 that came with them."
            )
    return model


def encoder_tensors(architecture: Architecture, found: Convolutions, path: Path) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    rest = list(found)
    for level, layers in enumerate(architecture.encoder, 1):
        what = f"the normalised VGG-19 encoder up to level {level}"
        tensors |= _named(f"encoder.{level}", layers, architecture.channels(level - 1), rest, path, what)
    return tensors


def _convolutions(path: Path) -> Convolutions:
    state = read_tensors(path)
    if "features.0.weight" in state:
        raise WCTError(
            f"{path} is torchvision's or Caffe's VGG-19, the wrong encoder for these decoders. Use the normalised one."
        )
    indices = sorted(int(key[:-7]) for key in state if re.fullmatch(r"[0-9]+\.weight", key))
    if not indices or any(f"{index}.bias" not in state for index in indices):
        raise WCTError(f"{path} does not have the numbered layers of Li's or AdaIN's files. {CONVERTED}")
    return [(state[f"{index}.weight"], state[f"{index}.bias"]) for index in indices]


def _named(
    prefix: str, layers: tuple[Layer, ...], inputs: int, found: Convolutions, path: Path, what: str
) -> dict[str, Tensor]:
    """Takes this block's convolutions off the front of `found`."""
    with torch.device("meta"):
        block = Block(layers, inputs, "reflect")
    tensors = {}
    for index, unit in enumerate(block.units()):
        if unit.layer.op in POOLS:
            continue
        if not found or found[0][0].shape != unit.weight.shape:
            has = f"a layer of {list(found[0][0].shape)}" if found else "no more layers"
            raise WCTError(
                f"{path} is not {what}: it has {has} where {list(unit.weight.shape)} belongs. "
                "Check its name and source."
            )
        tensors[f"{prefix}.{index}.weight"], tensors[f"{prefix}.{index}.bias"] = found.pop(0)
    return tensors


def _decibels(model: Model, level: int) -> float:
    """How well a test card of soft colours survives encoding and decoding."""
    card = F.interpolate(torch.rand(1, 3, 4, 4, generator=torch.Generator().manual_seed(0)), 64, mode="bilinear")
    decoded = model.network.decode(model.network.encode(card, level)[-1], level)
    return float(-10 * F.mse_loss(decoded, card).log10().nan_to_num(9))
