"""A loaded model."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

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
    """An encoder and any decoders that it has, float32 on the CPU. Treat it as read-only."""

    name: str
    network: Network = field(repr=False)
    borrowed: Borrowed | None = None

    @property
    def architecture(self) -> Architecture:
        return self.network.architecture

    @property
    def depth(self) -> int:
        return len(self.architecture.encoder)

    @property
    def levels(self) -> tuple[int, ...]:
        """Those that styles are measured at, deepest first: each that has a decoder, or all if none has."""
        return tuple(sorted(self.architecture.decoders or range(1, self.depth + 1), reverse=True))

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the encoder. Styles and features mean the same to two models exactly if this is equal."""
        operations = [f"{layer.op}:{layer.relu:d}" for block in self.architecture.encoder for layer in block]
        return digest(self.network.encoder.state_dict(), " ".join([self.architecture.padding, *operations]))

    def check_level(self, level: int) -> None:
        if level not in (*self.levels, 0):
            choices = ", ".join(map(str, (*self.levels, 0)))
            raise WCTError(f"The model {self.name!r} has no level {level}. Choose from: {choices}.")

    def check_decoder(self, level: int) -> None:
        if level and not self.architecture.decoders:
            raise WCTError(
                f"The model {self.name!r} is an encoder only, so it cannot decode. Use vgg16 or compact, or train "
                "decoders for it with `wct train`. It can score, and paint with brush or paint."
            )
        self.check_level(level)

    def route(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The levels that each block on the way leads from and to: up through the encoder, or down through decoders."""
        while start != end:
            if start > end:
                self.check_decoder(start)
            following = self.architecture.decoders[start].to if start > end else start + 1
            yield start, following
            start = following


def digest(tensors: Mapping[str, Tensor], salt: str = "") -> str:
    """SHA-256 of names, shapes and float32 values. Unlike a file's hash, it survives being saved again."""
    total = hashlib.sha256(salt.encode())
    for name, tensor in sorted(tensors.items()):
        total.update(f"{name}{list(tensor.shape)}".encode())
        total.update(tensor.detach().float().cpu().contiguous().numpy().tobytes())
    return total.hexdigest()
