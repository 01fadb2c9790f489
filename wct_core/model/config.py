"""`config.json`: the versioned description that lies beside a model's weights."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

from ..basics.checks import MAX_LEVEL
from ..basics.errors import WCTError
from ..basics.versions import Versions
from .architecture import OPS, PADDINGS, PICTURE_CHANNELS, POOLS, Architecture, Decoder, Layer, stride
from .model import Borrowed

FORMAT, VERSIONS = "comfy-wct-model", Versions()
MAX_LAYERS, MAX_CHANNELS = 64, 2048


class ForeignModel(WCTError):
    """A sound config.json that belongs to some other library."""


@dataclass(frozen=True)
class Config:
    """`sha256` is that of the weights file; `fingerprint` covers the whole encoder, borrowed tensors included."""

    name: str
    architecture: Architecture
    sha256: str
    fingerprint: str
    borrowed: Borrowed | None = None

    def to_json(self) -> str:
        def layers(block: tuple[Layer, ...]) -> list[dict[str, Any]]:
            plain = asdict(Layer(""))
            return [{key: value for key, value in asdict(one).items() if value != plain[key]} for one in block]

        decoders = sorted(self.architecture.decoders.items())
        document = {
            "format": FORMAT,
            "version": VERSIONS.current,
            "name": self.name,
            "sha256": self.sha256,
            "fingerprint": self.fingerprint,
            "borrowed": asdict(self.borrowed) if self.borrowed else None,
            "padding": self.architecture.padding,
            "max_gain": self.architecture.max_gain,
            "encoder": [layers(block) for block in self.architecture.encoder],
            "decoders": {level: {"to": decoder.to, "layers": layers(decoder.layers)} for level, decoder in decoders},
        }
        return json.dumps(document, indent=1) + "\n"

    @staticmethod
    def parse(data: bytes, source: str) -> Config:
        """Reads and checks a config. `source` names the model in messages."""
        try:
            document = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise WCTError(f"The config.json of {source} is not valid JSON ({error}). Get the model again.") from None
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ForeignModel(
                f"{source} is not a WCT model: its config.json describes something else. If it is a VGG, "
                f"`wct models import {source}` makes a model of it."
            )
        document = VERSIONS.upgraded(document, source)
        try:
            return _config(document)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise WCTError(f"The config.json of {source} is damaged: {cause}. Get the model again.") from None


def _config(document: dict[str, Any]) -> Config:
    encoder = tuple(_layers(block) for block in document["encoder"])
    decoders = {int(n): Decoder(entry["to"], _layers(entry["layers"])) for n, entry in document["decoders"].items()}
    architecture = Architecture(document["padding"], encoder, decoders, float(document["max_gain"]))
    _require(1 <= architecture.max_gain < math.inf, "max_gain must be 1 or more")
    _require(architecture.padding in PADDINGS, f"the padding {architecture.padding!r} is unknown")
    _require(0 < len(encoder) <= MAX_LEVEL, f"it needs 1 to {MAX_LEVEL} levels")
    for level, block in enumerate(encoder, 1):
        scale = stride(level - 1) / stride(level)
        _require(_scale(block) == scale, f"encoder level {level} has the wrong stride")
    for level, decoder in decoders.items():
        leads = type(decoder.to) is int and 0 <= decoder.to < level <= len(encoder) and decoder.to in (0, *decoders)
        _require(leads, f"decoder {level} does not lead to the picture")
        width = architecture.channels(decoder.to) if decoder.to else PICTURE_CHANNELS
        fits = _scale(decoder.layers) == stride(level) / stride(decoder.to) and decoder.layers[-1].channels == width
        _require(fits, f"decoder {level} does not end in the shape of level {decoder.to}")
    borrowed = Borrowed(**document["borrowed"]) if document.get("borrowed") else None
    texts = [document[key] for key in ("name", "sha256", "fingerprint")]
    if borrowed:
        texts += [borrowed.repository, borrowed.revision, borrowed.file, *borrowed.tensors.values()]
    _require(all(isinstance(text, str) for text in texts), "a name or a hash is not text")
    return Config(document["name"], architecture, document["sha256"], document["fingerprint"], borrowed)


def _layers(entries: list[dict[str, Any]]) -> tuple[Layer, ...]:
    layers = tuple(Layer(**entry) for entry in entries)
    for layer in layers:
        _require(layer.op in OPS, f"the operation {layer.op!r} is unknown")
        sized = type(layer.channels) is int and 0 < layer.channels <= MAX_CHANNELS
        _require(layer.channels == 0 if layer.op in POOLS else sized, f"{layer.channels!r} is no number of channels")
        _require(not layer.grain or layer.op == "conv", "only a conv reads grain")
    _require(0 < len(layers) <= MAX_LAYERS and layers[-1].op not in POOLS, "a block must end in a convolution")
    return layers


def _scale(layers: tuple[Layer, ...]) -> float:
    return math.prod(OPS[layer.op][1] for layer in layers)


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
