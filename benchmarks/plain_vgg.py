"""The baseline: Li et al.'s four-level VGG-19 cascade, written the usual way. Random weights cost the same time."""

import itertools

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

WIDTHS = (3, 64, 64, 128, 128, 256, 256, 256, 256, 512)
DEPTHS = (9, 5, 3, 1)  # convolutions up to relu4_1, relu3_1, relu2_1 and relu1_1
POOL_BEFORE = (2, 4, 8)


def _convolution(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect")
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU(inplace=True))


def _power(features: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(features.cov(correction=0))
    result: Tensor = vectors * values.clamp(min=1e-5) ** exponent @ vectors.T
    return result


class PlainCascade:
    def __init__(self, device: torch.device) -> None:
        self.device, self.levels = device, []
        for depth in DEPTHS:
            encoder, decoder = nn.Sequential(), nn.Sequential()
            for index, (narrow, wide) in enumerate(itertools.pairwise(WIDTHS[: depth + 1])):
                if index in POOL_BEFORE:
                    encoder.append(nn.MaxPool2d(2))
                    decoder.insert(0, nn.Upsample(scale_factor=2))
                encoder.append(_convolution(narrow, wide))
                decoder.insert(0, _convolution(wide, narrow))
            self.levels.append((encoder.to(device), decoder.to(device)))

    @torch.no_grad()
    def __call__(self, content: Image.Image, style: Image.Image) -> Image.Image:
        x, s = (
            torch.from_numpy(np.array(image)).to(self.device).permute(2, 0, 1).contiguous()[None] / 255
            for image in (content, style)
        )
        for encoder, decoder in self.levels:
            features = encoder(x)
            own, wanted = features[0].flatten(1).double(), encoder(s)[0].flatten(1).double()
            moved = _power(wanted, 0.5) @ _power(own, -0.5) @ (own - own.mean(1, keepdim=True))
            x = decoder((moved + wanted.mean(1, keepdim=True)).float().view(features.shape)).clamp(0, 1)
        return Image.fromarray((x[0] * 255).byte().permute(1, 2, 0).cpu().numpy())
