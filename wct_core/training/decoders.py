"""Fresh decoders for a VGG encoder that stays fixed."""

from dataclasses import replace
from pathlib import Path

import torch

from ..basics.errors import WCTError
from ..model import timm, vgg
from ..model.architecture import Architecture
from ..model.model import Model
from ..model.network import Network
from ..model.sources import HUB_NAME, load_model

GREY = 0.45


def source_of(name: str, depth: int) -> Model:
    """The model of this name, or the first `depth` levels of a VGG on the Hub in timm's layout."""
    match = None if Path(name).exists() else HUB_NAME.fullmatch(name)
    return timm.from_hub(match["repository"], match["revision"], depth) if match else load_model(name)


def with_decoders(source: Model, levels: tuple[int, ...], transposed: bool, blockwise: bool) -> Model:
    """The encoder of `source`, with a decoder from each of `levels` to the picture, or with blocks from the deepest."""
    depth = max(levels)
    encoder = source.architecture.encoder[:depth]
    if len(encoder) < depth or encoder != vgg.encoder([[x.channels for x in b if x.op == "conv"] for b in encoder]):
        raise WCTError(f"{source.name} has no VGG encoder up to level {depth}. Name another, or fewer --levels.")
    mirrors = {level: vgg.decoder(encoder, level, transposed) for level in levels}
    decoders = vgg.blocks(encoder, transposed) if blockwise else mirrors
    network = Network(Architecture(source.architecture.padding, encoder, decoders))
    network.encoder.requires_grad_(False).load_state_dict(source.network.encoder.state_dict(), strict=False)
    network.initialise(network.decoder)
    for level, decoder in decoders.items():  # start from a flat output, whatever the scale of the features
        last = f"decoder.{level}.{len(decoder.layers) - 1}"
        torch.nn.init.zeros_(network.get_parameter(f"{last}.weight"))
        torch.nn.init.constant_(network.get_parameter(f"{last}.bias"), GREY)
    if borrowed := source.borrowed:
        used = {ours: theirs for ours, theirs in borrowed.tensors.items() if ours in network.state_dict()}
        borrowed = replace(borrowed, tensors=used)
    return Model(source.name.partition(".")[0], network, borrowed)
