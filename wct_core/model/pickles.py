"""Tensors from PyTorch's .pth files, without running anything that they name."""

import collections
import io
import pickle
import struct
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import read_bytes

CONVERTED = (
    "Use the .pth conversions: Li's are in pietrocarbo/deep-transfer, AdaIN's in naoto0804/pytorch-AdaIN, on GitHub."
)
_MAGIC = 0x1950A86A20F9469CFC6C
_STORAGES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2", "LongStorage": "<i8"}


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The file's state dict, in its order, as float32 on the CPU."""
    data = read_bytes(path)
    head = data[:256].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if path.suffix.lower() == ".t7" or data[:4] in (b"\x03\0\0\0", b"\x04\0\0\0"):
        raise WCTError(f"{path} is a Lua Torch (.t7) file, which PyTorch no longer reads. {CONVERTED}")
    if head.startswith(b"<"):
        raise WCTError(f"{path} is a web page, not weights. Download it again with the page's raw or download link.")
    if head.startswith(b"version https://git-lfs"):
        raise WCTError(f"{path} is a Git LFS pointer, not weights. Run `git lfs pull` where it came from.")
    try:
        zipped = data[:2] == b"PK"
        state = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True) if zipped else _read_legacy(data)
    except Exception as error:  # a cut pickle raises nearly anything
        if isinstance(error, _Refused) or "Unsupported global" in str(error):
            raise WCTError(
                f"{path} holds code as well as tensors, and was not run. Save its state_dict() alone."
            ) from None
        raise WCTError(f"{path} is cut short or damaged ({len(data):,} bytes). Download it again.") from None
    state = state.get("model", state) if isinstance(state, dict) else None
    if not isinstance(state, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in state.items()):
        raise WCTError(f"{path} is not a state dict of named tensors. {CONVERTED}")
    return {name: tensor.detach().float() for name, tensor in state.items()}


def convolutions(state: dict[str, Tensor]) -> list[tuple[Tensor, Tensor]]:
    """Each (weight, bias), in the file's order."""
    names = [key.removesuffix("weight") for key in state if key.endswith(".weight")]
    return [(state[f"{name}weight"], state[f"{name}bias"]) for name in names if f"{name}bias" in state]


class _Refused(pickle.UnpicklingError):
    pass


class _View:
    """A tensor whose storage comes later in the file."""

    def __init__(self, storage: str, offset: int, size: tuple[int, ...], stride: tuple[int, ...], *_: object) -> None:
        self.storage, self.layout = storage, (size, stride, offset)


class _LegacyUnpickler(pickle.Unpickler):
    """The classic files predate torch 1.6, and recent torch refuses that format in its weights-only mode."""

    def __init__(self, file: io.BytesIO, dtypes: dict[str, str]) -> None:
        super().__init__(file, encoding="latin-1")
        self.dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda *arguments: _View(*arguments)
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda view, *_: view
        if module in ("torch", "torch.cuda") and name in _STORAGES:
            return _STORAGES[name]
        raise _Refused(name)

    def persistent_load(self, saved: Any) -> str:
        if saved[0] != "storage":
            raise _Refused(saved[0])
        _, dtype, key, _, _, *view = saved
        if any(view) or dtype not in _STORAGES.values():
            raise ValueError("unsupported storage")
        self.dtypes[key] = dtype
        return str(key)


def _read_legacy(data: bytes) -> Any:
    file = io.BytesIO(data)
    dtypes: dict[str, str] = {}
    magic, _, _, state, keys = (_LegacyUnpickler(file, dtypes).load() for _ in range(5))
    if magic != _MAGIC:
        raise ValueError("not a torch file")
    storages = {}
    for key in keys:
        (count,) = struct.unpack("<q", file.read(8))
        values = np.frombuffer(data, dtypes[key], count, file.tell())
        storages[key] = torch.from_numpy(values.copy())
        file.seek(values.nbytes, io.SEEK_CUR)

    def rebuilt(value: Any) -> Any:
        if isinstance(value, _View):
            return storages[value.storage].as_strided(*value.layout)
        return {key: rebuilt(each) for key, each in value.items()} if isinstance(value, dict) else value

    return rebuilt(state)
