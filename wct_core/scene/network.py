"""The scene model: EfficientNet-B0 (Tan and Le, 2019) under three small decoders. See weights/scene/README.md."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from ..engine.cache import cached
from ..engine.devices import together_to

WEIGHTS = Path(__file__).resolve().parents[2] / "weights/scene"
MAPS = ("people", "animals", "sky", "main", "faces", "features", "skin", "hair", "clothes", "lettering")
# The last two are no chances, but the place in a human face, and mean nothing away from one. In an upright face, the
# pupils are at `across` 0.35 and 0.65, from the picture's left, and at `down` 0.4. The mouth is at 0.5 and 0.72.
FACE_MAPS = "eyes", "lips", "across", "down"
SMALL_DECODERS = {  # their hints and their maps
    "faces": (("faces", "features", "skin", "hair"), FACE_MAPS),
    "held": (("people", "main", "skin", "faces"), ("held",)),
}
STRIDE, COARSEST = 4, 32
# Blocks by their channels and kernel. Each row halves the size.
STAGES = (
    ((16, 3),),
    ((24, 3),) * 2,
    ((40, 5),) * 2,
    ((80, 3),) * 3 + ((112, 5),) * 3,
    ((192, 5),) * 4 + ((320, 3),),
)
LEVELS = [row[-1][0] for row in STAGES[:0:-1]]  # channels, coarsest first, as in the decoders
DECODER, SMALL_DECODER = (128, 96, 64, 32), (48, 64, 32, 16)
MEAN, SPREAD = 0.45, 0.225
D = TypeVar("D", bound="_Decoder")


class _Block(nn.Module):
    def __init__(self, before: int, after: int, kernel: int, stride: int, widening: int) -> None:
        super().__init__()
        wide, self.residual = before * widening, before == after
        self.widen = nn.Conv2d(before, wide, 1) if widening > 1 else None
        self.spread = nn.Conv2d(wide, wide, kernel, stride, kernel // 2, groups=wide)
        self.squeeze, self.excite = nn.Conv2d(wide, before // 4, 1), nn.Conv2d(before // 4, wide, 1)
        self.narrow = nn.Conv2d(wide, after, 1)

    def forward(self, x: Tensor) -> Tensor:
        y = F.silu(self.spread(F.silu(self.widen(x), inplace=True) if self.widen else x), inplace=True)
        z: Tensor = self.narrow(y * self.excite(F.silu(self.squeeze(y.mean((2, 3), keepdim=True)))).sigmoid())
        return x + z if self.residual else z


class _Decoder(nn.Module):
    def __init__(self, levels: Sequence[int], widths: Sequence[int], maps: int) -> None:
        super().__init__()
        self.context = nn.Conv2d(levels[0], widths[0], 1)
        self.sides = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in zip(levels, widths, strict=True))
        self.mixes = nn.ModuleList(nn.Conv2d(n, n, 3, 1, 1, padding_mode="replicate") for n in widths)
        self.ups = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in zip(widths, (*widths[1:], maps), strict=True))

    def decoded(self, levels: Sequence[Tensor]) -> Tensor:
        """Logits at the size of the last of the `levels`."""
        x: Tensor = self.context(levels[0].mean((2, 3), keepdim=True))
        for level, side, mix, up in zip(levels, self.sides, self.mixes, self.ups, strict=True):
            x = side(level) + F.interpolate(x, level.shape[2:], mode="bilinear")
            x = up(F.silu(x + mix(F.silu(x))))
        return x


class SceneNetwork(_Decoder):
    def __init__(self) -> None:
        super().__init__(LEVELS, DECODER, len(MAPS))
        self.stem, self.stages, before = nn.Conv2d(3, 32, 3, 2, 1), nn.ModuleList(), 32
        for number, row in enumerate(STAGES):
            self.stages.append(stage := nn.Sequential())
            for place, (after, kernel) in enumerate(row):
                stage.append(_Block(before, after, kernel, 2 if number and not place else 1, 6 if number else 1))
                before = after

    def levels(self, rgb: Tensor) -> list[Tensor]:
        """Of [B, 3, H, W] in 0..1, with sides that COARSEST divides: features at 1 / COARSEST to 1 / STRIDE of that."""
        levels = [F.silu(self.stem((rgb - MEAN) / SPREAD))]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[:1:-1]

    def forward(self, rgb: Tensor) -> Tensor:
        return self.decoded(self.levels(rgb))


class SmallDecoder(_Decoder):
    """Gives further `maps`, from the network's levels and from those of its own maps that are `hints`."""

    def __init__(self, hints: Sequence[str], maps: Sequence[str]) -> None:
        super().__init__([each + len(hints) for each in LEVELS], SMALL_DECODER, len(maps))
        self.hints = hints

    def hinted(self, levels: Sequence[Tensor], chances: Tensor) -> list[Tensor]:
        """What it decodes."""
        hints = torch.cat([chances.narrow(1, MAPS.index(name), 1) for name in self.hints], 1)
        return [torch.cat([each, F.avg_pool2d(hints, hints.shape[2] // each.shape[2])], 1) for each in levels]


def packed(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Large kernels become bytes, with a step for each output channel."""
    found = {name: each.detach().cpu().contiguous() for name, each in weights.items()}
    for name, each in list(found.items()):
        if each.ndim == 4 and each.shape[1] > 1 and each.numel() > 10_000:
            step = found[f"{name}.step"] = each.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-12) / 127
            found[name] = (each / step).round().to(torch.int8)
        elif each.ndim == 4:
            found[name] = each.half()
    return found


def _loaded(kind: Callable[[], D], stem: str, device: torch.device) -> D:
    held = load_file(WEIGHTS / f"{stem}.safetensors")
    with torch.device("meta"):  # random weights would cost time, and move the host's generator
        network = kind()
    weights = {name: held[name].float() * held.get(f"{name}.step", 1) for name in network.state_dict()}
    for name, weight in zip(weights, together_to(device, list(weights.values())), strict=True):
        layer, _, key = name.rpartition(".")
        delattr(network.get_submodule(layer), key)
        network.get_submodule(layer).register_buffer(key, weight)
    return network


@cached
def bundled(device: torch.device) -> SceneNetwork:
    return _loaded(SceneNetwork, "model", device)


@cached
def bundled_decoder(name: str, device: torch.device) -> SmallDecoder:
    return _loaded(lambda: SmallDecoder(*SMALL_DECODERS[name]), name, device)
