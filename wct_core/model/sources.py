"""From a name to a model: bundled, a folder, or the Hugging Face Hub."""

import os
import re
from functools import lru_cache
from pathlib import Path

from ..basics.checks import DEFAULT_MODEL
from ..basics.errors import WCTError
from ..basics.storage import exists
from .config import Config
from .folder import CONFIG, WEIGHTS, assemble, own_tensors, read_config
from .model import Model

ModelLike = str | os.PathLike[str] | Model
BUNDLED = Path(__file__).resolve().parents[2] / "weights" / DEFAULT_MODEL
HUB_NAME = re.compile(r"(?!.*\.\.)(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*))?", re.ASCII)


def load_model(name: ModelLike = DEFAULT_MODEL) -> Model:
    """The model "compact", the one in a folder, or `owner/repo[@revision]` from the Hub. Recent ones stay in memory."""
    if isinstance(name, Model):
        return name
    folder = model_folder(name)
    stamps = [
        (path.stat().st_mtime_ns, path.stat().st_size) for path in (folder / CONFIG, folder / WEIGHTS) if exists(path)
    ]
    return _load(folder.absolute(), tuple(stamps))


def model_folder(name: str | os.PathLike[str]) -> Path:
    """The folder that holds the named model, pulled first if it is on the Hub."""
    if name == DEFAULT_MODEL:
        return BUNDLED
    if os.path.isdir(name):
        return Path(name)
    if exists(name):
        raise WCTError(
            f"The model {name} is a file. Name a model's folder; `wct models import` makes one from .pth files."
        )
    if not isinstance(name, str) or not (match := HUB_NAME.fullmatch(name)):
        raise WCTError(
            f"There is no model {str(name)!r}. Name {DEFAULT_MODEL}, a model folder, or owner/repo on the Hub."
        )
    return _pulled(match["repository"], match["revision"])


@lru_cache(maxsize=16)
def _pulled(repository: str, revision: str | None) -> Path:
    from . import hub  # its client is slow to import

    return hub.pull(repository, revision)


@lru_cache(maxsize=4)
def _load(folder: Path, stamps: tuple[tuple[int, int], ...]) -> Model:
    config: Config = read_config(folder)
    tensors = own_tensors(config, folder / WEIGHTS)
    if config.borrowed:
        from . import hub

        tensors |= hub.borrow(config.borrowed)
    model = Model(config.name, assemble(config.architecture, tensors, str(folder)), config.borrowed)
    if model.fingerprint != config.fingerprint:
        if config.borrowed:
            hub.forget(config.borrowed)
        source = config.borrowed.repository if config.borrowed else folder
        raise WCTError(
            f"The encoder in {source} is not the one that {folder / CONFIG} names by SHA-256. Get the model again."
        )
    return model
