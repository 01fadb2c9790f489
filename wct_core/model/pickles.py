"""Tensors from PyTorch's .pth files, without running anything that they name."""

import io
import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import read_bytes

CONVERTED = (
    "Use the .pth conversions: Li's are in pietrocarbo/deep-transfer, AdaIN's in naoto0804/pytorch-AdaIN, on GitHub."
)
_ALLOWED = {
    "collections": ("OrderedDict",),
    "torch._utils": ("_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"),
}


class _TensorsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"Unsupported global: {module}.{name}")
        return super().find_class(module, name)


# The classic files are older than torch's zip format, and torch 2.16 refuses such files in its weights-only mode.
_OLD_FORMAT = SimpleNamespace(
    __name__=__name__, Unpickler=_TensorsOnly, load=lambda file, **options: _TensorsOnly(file, **options).load()
)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The file's state dict, in its order, as float32 on the CPU."""
    if path.suffix.lower() == ".t7":
        raise WCTError(f"{path} is a Lua Torch (.t7) file, which PyTorch no longer reads. {CONVERTED}")
    data = read_bytes(path)
    zipped = data.startswith(b"PK")
    try:
        state = torch.load(io.BytesIO(data), "cpu", None if zipped else _OLD_FORMAT, weights_only=zipped)
    except Exception as error:  # a cut pickle raises nearly anything
        if "Unsupported global" in str(error):
            raise WCTError(
                f"{path} holds code as well as tensors, and was not run. Save its state_dict() alone."
            ) from None
        raise WCTError(
            f"{path} is not a whole .pth file ({len(data):,} bytes). It may be cut short, or be a web page, a Git LFS "
            "pointer or a Lua Torch file. Download it again, by the page's raw link."
        ) from None
    state = state.get("model", state) if isinstance(state, dict) else None
    if not isinstance(state, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in state.items()):
        raise WCTError(f"{path} is not a state dict of named tensors. {CONVERTED}")
    return {name: tensor.detach().float() for name, tensor in state.items()}


def convolutions(state: dict[str, Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Each (weight, bias), in the file's order."""
    names = [key.removesuffix("weight") for key in state if key.endswith(".weight")]
    return [(state[f"{name}weight"], state[f"{name}bias"]) for name in names if f"{name}bias" in state]
