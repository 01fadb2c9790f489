"""A loaded model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from torch import Tensor

from ..basics.errors import WCTError
from .architecture import Architecture
from .network import Network


@dataclass(frozen=True)
class Borrowed:
    """Encoder tensors that live in another Hub repository; `tensors` maps our names to theirs."""

    repository: str
    revision: str
    file: str
    tensors: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """An encoder and its decoders, float32 on the CPU. Treat it as read-only."""

    name: str
    network: Network = field(repr=False)
    borrowed: Borrowed | None = None
    prepared: dict[Any, Any] = field(default_factory=dict, repr=False, init=False)  # kernels, per device and precision

    @property
    def architecture(self) -> Architecture:
        return self.network.architecture

    @property
    def levels(self) -> tuple[int, ...]:
        """The levels that can be decoded, deepest first, without the pixels' level 0."""
        return tuple(sorted(self.architecture.decoders, reverse=True))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the encoder. Styles and features mean the same to two models exactly if this is equal."""
        operations = [f"{layer.op}:{layer.relu:d}" for block in self.architecture.encoder for layer in block]
        return digest(self.network.encoder.state_dict(), " ".join([self.architecture.padding, *operations]))

    def check_level(self, level: int) -> None:
        if level not in (*self.levels, 0):
            choices = ", ".join(map(str, (*self.levels, 0)))
            raise WCTError(f"The model {self.name!r} has no level {level}. Choose from: {choices}.")

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "prepared": {}}


def digest(tensors: Mapping[str, Tensor], salt: str = "") -> str:
    """SHA-256 of names, shapes and float32 values. Unlike a file's hash, it survives being saved again."""
    total = hashlib.sha256(salt.encode())
    for name, tensor in sorted(tensors.items()):
        total.update(f"{name}{list(tensor.shape)}".encode())
        total.update(tensor.detach().float().cpu().contiguous().numpy().tobytes())
    return total.hexdigest()
