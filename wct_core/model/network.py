"""The autoencoder as a torch module: the definition that training differentiates and the tiled engine must equal."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .architecture import GRAIN_PLANES, OPS, PICTURE_CHANNELS, POOLS, Architecture, Layer

GrainPlanes = Callable[[Tensor], Tensor]  # from features [B, k, h, w] to planes [B, GRAIN_PLANES, h, w]


def pad(x: Tensor, sides: Sequence[int], padding: str) -> Tensor:
    """Pads (left, right, top, bottom) by at most one. A side of a single pixel cannot reflect, so it repeats."""
    if not any(sides):
        return x
    if padding == "reflect" and min(x.shape[-2:]) < 2:
        across, down = ("reflect" if side > 1 else "replicate" for side in (x.shape[-1], x.shape[-2]))
        return F.pad(F.pad(x, (*sides[:2], 0, 0), across), (0, 0, *sides[2:]), down)
    return F.pad(x, sides, "constant" if padding == "zeros" else padding)


def dense(x: Tensor) -> Tensor:
    """On Apple's GPUs, pools and convolutions misread a window of a channels-last tensor."""
    return x.contiguous() if x.is_mps else x


def layout(device: torch.device) -> torch.memory_format:
    """For weights. Channels-last is the quickest, but on macOS 15 a convolution may ignore a weight's strides."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def pool(x: Tensor, op: str) -> Tensor:
    """Halves each side, rounding up."""
    return (F.max_pool2d if op == "max-pool" else F.avg_pool2d)(dense(x), 2, ceil_mode=True)


def upsampling_kernel(weight: Tensor) -> Tensor:
    """The 4x4 transposed kernel that equals doubling each pixel and then convolving 3x3, at 4/9 of the work."""
    taps = weight.new_tensor([[0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
    return (taps @ weight @ taps.T).transpose(0, 1)


class Unit(nn.Module):
    """One layer and its weights."""

    def __init__(self, layer: Layer, inputs: int, padding: str) -> None:
        super().__init__()
        self.layer, self.padding = layer, padding
        if layer.op in POOLS:
            return
        side = OPS[layer.op][0]
        sizes = (inputs, layer.channels) if layer.op == "transposed-conv" else (layer.channels, inputs)
        self.weight = nn.Parameter(torch.empty(*sizes, side, side))
        self.bias = nn.Parameter(torch.empty(layer.channels))
        if layer.grain:
            self.grain = nn.Parameter(torch.empty(layer.channels, GRAIN_PLANES))

    def forward(self, x: Tensor, grain: GrainPlanes | None = None) -> Tensor:
        op = self.layer.op
        if op in POOLS:
            return pool(x, op)
        if op == "transposed-conv":
            x = F.conv_transpose2d(x, self.weight, self.bias, stride=2)
        elif op == "upsample-conv":
            padded = pad(x, (1, 1, 1, 1), "zeros" if self.padding == "zeros" else "replicate")
            x = F.conv_transpose2d(padded, dense(upsampling_kernel(self.weight)), self.bias, stride=2, padding=3)
        else:
            x = F.conv2d(pad(x, (1, 1, 1, 1), self.padding) if op == "conv" else x, self.weight, self.bias)
        if self.layer.grain and grain is not None:
            x = x + F.conv2d(grain(x), self.grain[..., None, None])
        return F.relu(x) if self.layer.relu else x


class Block(nn.ModuleList):
    """The layers between two levels."""

    def __init__(self, layers: Sequence[Layer], channels: int, padding: str) -> None:
        super().__init__()
        for layer in layers:
            self.append(Unit(layer, channels, padding))
            channels = layer.channels or channels

    def units(self) -> list[Unit]:
        return [unit for unit in self if isinstance(unit, Unit)]

    def forward(self, x: Tensor, grain: GrainPlanes | None = None) -> Tensor:
        for unit in self:
            x = unit(x, grain)
        return x


class Network(nn.Module):
    """Tensors are [B, channels, H, W]; pictures are RGB in 0..1. Weights start uninitialised."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        padding, channels = architecture.padding, architecture.channels
        self.encoder = nn.ModuleDict(
            {str(n + 1): Block(layers, channels(n), padding) for n, layers in enumerate(architecture.encoder)}
        )
        self.decoder = nn.ModuleDict(
            {str(n): Block(decoder.layers, channels(n), padding) for n, decoder in architecture.decoders.items()}
        )

    def encode(self, picture: Tensor, level: int) -> list[Tensor]:
        """The features at levels 0 to `level`."""
        features = [picture]
        for n in range(1, level + 1):
            features.append(self.encoder[str(n)](features[-1]))
        return features

    def decode(self, features: Tensor, level: int, grain: GrainPlanes | None = None) -> Tensor:
        """The picture, unclamped, with sides a multiple of the level's stride."""
        while level:
            features, level = self.decoder[str(level)](features, grain), self.architecture.decoders[level].to
        return features

    def initialise(self, part: nn.Module, pass_picture: bool = False) -> None:
        """He initialisation of `part`. With `pass_picture`, its first three channels start as the picture itself."""
        for unit in part.modules():
            if not isinstance(unit, Unit) or unit.layer.op in POOLS:
                continue
            with torch.no_grad():
                inputs = len(unit.weight) if unit.layer.op == "transposed-conv" else unit.weight[0].numel()
                unit.weight.normal_(0, ((1 + unit.layer.relu) / inputs) ** 0.5)
                unit.bias.zero_()
                if unit.layer.grain:
                    unit.grain.normal_(0, 0.03)[:PICTURE_CHANNELS] = 0
                if pass_picture:
                    unit.weight[PICTURE_CHANNELS:] -= unit.weight[PICTURE_CHANNELS:].mean((1, 2, 3), keepdim=True)
                    nn.init.dirac_(unit.weight[:PICTURE_CHANNELS])
