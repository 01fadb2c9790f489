"""From a name to a model: bundled, a folder, or the Hugging Face Hub."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from ..basics.checks import DEFAULT_MODEL
from ..basics.errors import WCTError
from ..basics.names import word_in
from ..basics.storage import exists
from .config import Config
from .folder import CONFIG, WEIGHTS, assemble, own_tensors, read_config
from .model import Model

ModelLike = str | os.PathLike[str] | Model
_SHIPPED = Path(__file__).resolve().parents[2] / "weights"
MODELS = {path.parent.name: path.parent for path in sorted(_SHIPPED.glob(f"*/{CONFIG}"))}
BUNDLED = MODELS["compact"]
HUB_NAME = re.compile(r"(?!.*\.\.)(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w./-]*))?", re.ASCII)


def load_model(name: ModelLike = DEFAULT_MODEL) -> Model:
    """The model "compact" or "vgg16", the one in a folder, or `owner/repo[@revision]` from the Hub.

    Recent ones stay in memory.
    """
    if isinstance(name, Model):
        return name
    folder = model_folder(name)
    stamps = [
        (path.stat().st_mtime_ns, path.stat().st_size) for path in (folder / CONFIG, folder / WEIGHTS) if exists(path)
    ]
    return _load(folder.absolute(), tuple(stamps))


def model_folder(name: str | os.PathLike[str]) -> Path:
    """The folder that holds the named model, pulled first if it is on the Hub."""
    remedy = f"Name {', '.join(MODELS)}, a model folder, or owner/repo on the Hub."
    if not isinstance(name, str | os.PathLike):
        raise WCTError(f"The model is a {type(name).__name__}, which comfy-wct cannot run. {remedy}")
    if word := word_in(name, MODELS, "model"):
        return MODELS[word]
    if os.path.isdir(name):
        return Path(name)
    if exists(name):
        raise WCTError(f"The model {name} is a file. Name a model's folder; `wct models import` makes one.")
    if not isinstance(name, str) or not (match := HUB_NAME.fullmatch(name)):
        raise WCTError(f"There is no model {str(name)!r}. {remedy}")
    return _pulled(match["repository"], match["revision"])


@lru_cache(maxsize=16)
def _pulled(repository: str, revision: str | None) -> Path:
    from . import hub  # its client is slow to import

    return hub.pull(repository, revision)


def borrowed_by(config: Config, progress: Callable[[float], None] = lambda share: None) -> dict[str, Tensor]:
    """The tensors that a model takes from another repository, which are downloaded on their first use."""
    if not config.borrowed:
        return {}
    from . import hub

    try:
        return hub.borrow(config.borrowed, progress)
    except WCTError as error:
        raise WCTError(
            f"The model {config.name} has to download its encoder once. {error} The model compact needs no network."
        ) from error


@lru_cache(maxsize=4)
def _load(folder: Path, stamps: tuple[tuple[int, int], ...]) -> Model:
    config = read_config(folder)
    tensors = own_tensors(config, folder / WEIGHTS) | borrowed_by(config)
    model = Model(config.name, assemble(config.architecture, tensors, str(folder)), config.borrowed)
    if model.fingerprint != config.fingerprint:
        if config.borrowed:
            from . import hub

            hub.forget(config.borrowed)
        source = config.borrowed.repository if config.borrowed else folder
        raise WCTError(
            f"The encoder in {source} is not the one that {folder / CONFIG} names by SHA-256. Get the model again."
        )
    return model
