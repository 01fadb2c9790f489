"""What an autoencoder is made of, as plain data, and the architecture of the bundled model."""

from __future__ import annotations

from dataclasses import dataclass

PICTURE_CHANNELS = 3
GRAIN_PLANES = 8  # one constant plane and seven of noise
PADDINGS = ("replicate", "reflect", "zeros")
POOLS = ("max-pool", "avg-pool")
# op: (kernel side, output size over input size)
OPS = {
    "conv": (3, 1.0),
    "pointwise": (1, 1.0),
    "upsample-conv": (3, 2.0),
    "transposed-conv": (2, 2.0),
    "max-pool": (2, 0.5),
    "avg-pool": (2, 0.5),
}


@dataclass(frozen=True)
class Layer:
    """One operation, giving `channels` outputs (a pool keeps its input's). With `grain` it also reads noise planes."""

    op: str
    channels: int = 0
    relu: bool = True
    grain: bool = False


@dataclass(frozen=True)
class Decoder:
    """Layers that lead from one level to the finer level `to`; 0 is the picture."""

    to: int
    layers: tuple[Layer, ...]


@dataclass(frozen=True)
class Architecture:
    """`encoder[n - 1]` leads from level n - 1 to level n; `decoders[n]`, if there is one, starts at level n.

    `max_gain` caps how much a transform may widen the features. A VGG's sparse ones need a loose cap.
    """

    padding: str
    encoder: tuple[tuple[Layer, ...], ...]
    decoders: dict[int, Decoder]
    max_gain: float = 32.0

    def channels(self, level: int) -> int:
        return self.encoder[level - 1][-1].channels if level else PICTURE_CHANNELS


def stride(level: int) -> int:
    """Pixels per feature position, along one side."""
    return 1 << max(level - 1, 0)


def compact() -> Architecture:
    """The bundled model: narrow at full resolution, with decoder blocks that chain, so one set serves every level."""
    encoder = ((Layer("conv", 16),), *((Layer("avg-pool"), Layer("conv", n), Layer("conv", n)) for n in (32, 64, 80)))
    decoders = {
        4: Decoder(3, (Layer("conv", 96, grain=True), Layer("upsample-conv", 64), Layer("conv", 64))),
        3: Decoder(2, (Layer("conv", 64, grain=True), Layer("upsample-conv", 32), Layer("conv", 32))),
        2: Decoder(1, (Layer("conv", 32, grain=True), Layer("upsample-conv", 16))),
        1: Decoder(0, (Layer("conv", PICTURE_CHANNELS, relu=False),)),
    }
    return Architecture("replicate", encoder, decoders, max_gain=8.0)
