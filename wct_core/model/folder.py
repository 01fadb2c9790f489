"""A model as files: `config.json`, `model.safetensors`, and a card."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import atomic, read_bytes
from .architecture import Architecture
from .config import Config
from .model import Model
from .network import Network

CONFIG, WEIGHTS, CARD = "config.json", "model.safetensors", "README.md"


def save_model(model: Model, folder: Path) -> None:
    """Writes the model's own tensors and its config."""
    borrowed = model.borrowed.tensors if model.borrowed else {}
    state = model.network.state_dict().items()
    weights = safetensors.torch.save({name: t.cpu().contiguous() for name, t in state if name not in borrowed})
    config = Config(
        model.name, model.architecture, hashlib.sha256(weights).hexdigest(), model.fingerprint, model.borrowed
    )
    with atomic(folder / CONFIG) as config_file, atomic(folder / WEIGHTS) as weights_file:
        weights_file.write(weights)
        config_file.write(config.to_json().encode())


def read_config(folder: Path) -> Config:
    if not (folder / CONFIG).is_file():
        raise WCTError(
            f"{folder} is not a model folder: it has no {CONFIG}. If it holds .pth files, "
            "convert them with `wct models import FOLDER -o DIR`."
        )
    return Config.parse(read_bytes(folder / CONFIG), str(folder))


def own_tensors(config: Config, weights: Path) -> dict[str, Tensor]:
    """The tensors of the weights file, which must be the file that the config names."""
    data = read_bytes(weights)
    if hashlib.sha256(data).hexdigest() != config.sha256:
        raise WCTError(f"{weights} is damaged: its SHA-256 is not the one in {CONFIG}. Get the model again.")
    try:
        return safetensors.torch.load(data)
    except safetensors.SafetensorError as error:
        raise WCTError(f"{weights} is not a safetensors file ({error}). Get the model again.") from None


def assemble(architecture: Architecture, tensors: Mapping[str, Tensor], source: str) -> Network:
    """The network with these weights, each of which must be present, of the right shape, and finite."""
    with torch.device("meta"):
        network = Network(architecture)
    wanted = network.state_dict()
    for name, blank in wanted.items():
        if name not in tensors or tensors[name].shape != blank.shape:
            found = list(tensors[name].shape) if name in tensors else "nothing"
            raise WCTError(f"{source} is damaged: {name} should be {list(blank.shape)}, found {found}. Get it again.")
        if not tensors[name].isfinite().all():
            raise WCTError(f"{source} is damaged: {name} holds NaN or infinity. Get it again.")
    with torch.inference_mode(False):  # a model outlives the host's inference block
        network.load_state_dict({name: tensors[name].float().clone() for name in wanted}, assign=True)
    return network.requires_grad_(False)
