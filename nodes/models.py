"""Choosing a model."""

from pathlib import Path
from typing import Any

from ..wct_core.basics.checks import PRECISIONS, choice, integer
from ..wct_core.basics.errors import WCTError
from ..wct_core.model.folder import CONFIG, read_config
from ..wct_core.model.sources import HUB_NAME, MODELS, borrowed_by, load_model, model_folder
from . import base, host
from .base import Inputs, Node
from .wires import ModelWire

MOST_MEGABYTES, DEFAULT_MODEL = 1 << 20, "compact"


class WCTLoadModel(Node):
    TITLE = "Load Model"
    DESCRIPTION = (
        "Chooses the autoencoder, and how it runs. Optional: the other nodes use the bundled model without it."
    )
    OUTPUTS = ((base.MODEL, "model", "For every Encode, Stylize and style node of the graph."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "model": base.combo(
                list(dict.fromkeys([*MODELS, *host.current().models()])),
                "compact is quick, vgg16 is the paper's system and downloads 12 MB once, and others are in models/wct.",
            )
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "hub": base.text("owner/repo or owner/repo@revision on the Hugging Face Hub. If set, it is used instead."),
            "precision": base.combo(PRECISIONS, "auto is the fastest that the device has natively."),
            "max_memory_mb": base.integer(
                0, 0, MOST_MEGABYTES, "A bound on working memory. 0 takes half of what is free."
            ),
        }

    @classmethod
    def IS_CHANGED(cls, model: str = DEFAULT_MODEL, **_: Any) -> int:
        folder = host.current().models().get(model)
        return (folder / CONFIG).stat().st_mtime_ns if folder else 0

    def run(
        self, model: str = DEFAULT_MODEL, hub: str = "", precision: str = "auto", max_memory_mb: int = 0
    ) -> tuple[ModelWire]:
        budget = integer("max_memory_mb", max_memory_mb, 0, MOST_MEGABYTES) << 20
        folder = model_folder(_source(model, hub.strip()))
        borrowed_by(read_config(folder), host.current().engine("auto", None, 0).progress.listener)
        return (ModelWire(load_model(folder), choice("precision", precision, PRECISIONS), budget or None),)


def _source(name: str, hub: str) -> str | Path:
    if hub:
        if not HUB_NAME.fullmatch(hub):
            raise WCTError(f"{hub!r} is not a Hub name. Write owner/repo or owner/repo@revision, or leave hub empty.")
        return host.current().hub_model(hub)
    # Workflows that chose a folder named vgg16 keep it, and the default is the same on every machine.
    known = {**MODELS, **host.current().models(), DEFAULT_MODEL: MODELS[DEFAULT_MODEL]}
    if name not in known:
        raise WCTError(f"There is no model {name!r} in models/wct. Choose one of: {', '.join(known)}.")
    return known[name]
