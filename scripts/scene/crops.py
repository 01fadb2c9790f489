"""The crops that the scene model is trained on. They are varied to make up for what the pictures lack."""

import math
from dataclasses import dataclass
from pathlib import Path
from random import choice, gauss, randint, random, uniform

import torch
import torch.nn.functional as F
from describe import planes
from lettering import lettered
from PIL import Image, ImageDraw
from torch import Tensor

from comfy_wct.wct_core.images.picture import luma
from comfy_wct.wct_core.scene.network import MAPS, STRIDE

PEOPLE, ANIMALS, SKY, FEATURES, SKIN, HAIR, LETTERING = map(
    MAPS.index, ("people", "animals", "sky", "features", "skin", "hair", "lettering")
)


def picture_of(rgb: Tensor) -> Image.Image:
    return Image.fromarray(rgb.permute(1, 2, 0).contiguous().numpy())


def sized(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(maps[None].float(), size, mode="bilinear", antialias=size[0] < maps.shape[1])[0]


@dataclass
class Example:
    picture: Image.Image
    maps: Tensor
    close_up: bool
    often: float

    @staticmethod
    def of(labels: Path) -> "Example":
        held, maps = torch.load(labels.with_suffix(".pt")), planes(Image.open(labels))[0].unflatten(0, (len(MAPS), -1))
        rare = held["painted"] and (bool(maps[SKY].float().mean() > 20) or labels.name.startswith("ukiyoe"))
        close_up = ".head" in labels.name
        return Example(picture_of(held["rgb"]), maps, close_up, 0.6 if close_up else 1 + 1.5 * rare)


def cut(example: Example, side: int) -> tuple[Tensor, Tensor]:
    """RGB [3, side, side] and maps at STRIDE. A picture that is too small is tiled, or laid on a plain ground."""
    picture, maps = example.picture, example.maps / 255
    crowd = random() < (0.3 if example.close_up else 0.03)
    shorter = uniform(0.9 * side, 480 if example.close_up else 430)
    if crowd:
        shorter = uniform(40, 110) if example.close_up else uniform(80, 200)
    width, height = (round(each * shorter / min(picture.size)) for each in picture.size)
    picture = picture.resize((width, height), Image.Resampling.BICUBIC)
    lying = random() < 0.15 and maps[PEOPLE].mean() + maps[ANIMALS].mean() > 0.1 > maps[SKY].mean()
    angle = gauss(0, 0.06) + lying * choice((-1, 1)) * min(uniform(0.5, 3), math.pi / 2)
    reach = side / torch.tensor([width, height])
    turn = torch.tensor([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    turn = turn * torch.tensor([choice((-1, 1)), 1]) * reach[:, None]
    shift = (2.6 * torch.rand(2) - 1.3).clamp(-1, 1) * (1 - reach).abs().clamp(max=1)
    move, gap = torch.cat([turn, shift[:, None]], 1)[None], choice((0, 0, 0.3, 1))

    def sampled(source: Tensor, side: int) -> Tensor:
        places = F.affine_grid(move, [1, 1, side, side], align_corners=False)
        places = (places + 1) % (2 + gap) - 1 if crowd else places
        return F.grid_sample(source[None], places, "bilinear", "zeros" if crowd else "reflection", False)[0]

    ground = random() + 0.05 * torch.randn(3, 1, 1)
    maps = sized(maps, (height // STRIDE, width // STRIDE))
    return sampled(planes(picture) / 255 - ground, side) + ground, sampled(maps, side // STRIDE)


def stroked(rgb: Tensor, length: float, spread: float) -> Tensor:
    """Repainted in strokes that wind about a few eddies."""
    side, count, width = rgb.shape[1], rgb[0].numel() // 60, randint(2, 4)
    eddies, path = side * torch.rand(4, dtype=torch.cfloat), [(side - 1) * torch.rand(count, dtype=torch.cfloat)]
    colours = rgb[:, path[0].imag.long(), path[0].real.long()].T
    colours = colours + spread * (torch.randn(count, 1) + 0.5 * torch.randn(count, 3))
    for _ in range(3):
        flow = (1j / (path[-1][:, None] - eddies).conj()).sum(1) + 3 / side
        path.append(path[-1] + length / 3 * flow.sgn())
    pen = ImageDraw.Draw(picture := picture_of(as_bytes(rgb)))
    points = torch.view_as_real(torch.stack(path, 1)).flatten(1).tolist()
    for line, colour in zip(points, as_bytes(colours).tolist(), strict=True):
        pen.line(line, tuple(colour), width)
    return planes(picture) / 255


def as_bytes(values: Tensor) -> Tensor:
    return (255 * values).clamp(0, 255).byte()


def printed(rgb: Tensor) -> Tensor:
    """Outlines and pale tints on paper."""
    grey = (luma(rgb[None])[0] + 0.1).log()
    lines = ((F.avg_pool2d(grey, 5, 1, 2, count_include_pad=False) - grey - 0.02) * uniform(4, 10)).clamp(0, 0.85)
    paper = uniform(0.75, 0.97) * uniform(0.88, 1) ** torch.tensor([0, 0.6, 2])[:, None, None]
    return paper * (1 - lines) * (rgb / uniform(0.4, 0.9)).clamp(0.02, 1) ** uniform(0.1, 0.8)


def varied(rgb: Tensor, maps: Tensor) -> Tensor:
    def within(where: Tensor, other: Tensor) -> Tensor:
        return rgb.lerp(other, sized(where[None].clamp(0, 1), rgb.shape[1:]))

    grey, beings = luma(rgb[None])[0], maps[PEOPLE] + maps[ANIMALS]
    if random() < 0.3:  # dark skin and black animals
        darker = uniform(0.25, 0.7) ** torch.tensor([1, 1.15, 1.25])[:, None, None] * rgb.clamp(min=0) ** 1.2
        rgb = within(maps[SKIN] * (1 - 0.4 * maps[FEATURES]) + maps[ANIMALS], darker)
    if random() < 0.15:  # grey, fair and dyed hair
        rgb = within(
            maps[HAIR], grey.clamp(min=0) ** uniform(0.4, 1) * (1 + choice((0.05, 0.4)) * torch.randn(3, 1, 1))
        )
    if maps[SKY].mean() > 0.08 and beings.mean() < 0.1 and random() < 0.35:
        if random() < 0.5:  # night
            dark = torch.tensor([uniform(0.2, 0.6), uniform(0.4, 0.7), 1])[:, None, None] * uniform(0.03, 0.7)
            rgb = rgb * rgb.abs() ** random() * uniform(0.5, 1)
            rgb = within(maps[SKY], grey * dark)
        else:  # bands of any colours, most of them warm
            bands = torch.rand(3, randint(1, 6), 1) * 0.7 + torch.tensor([0.5, 0.25, 0.05])[:, None, None]
            rgb = within(maps[SKY], sized(bands, rgb.shape[1:]) * (0.4 + 0.6 * grey))
    if random() < (0.3 if maps[SKY].mean() > 0.08 else 0.1):  # behind sitters too, so that strokes alone make no sky
        rgb = within(1 - beings, stroked(rgb, uniform(4, 12), uniform(0.02, 0.1)))
        if maps[SKY].mean() > 0.08:
            rgb = within(maps[SKY], stroked(rgb, uniform(12, 40), uniform(0.04, 0.18)))
    elif random() < 0.1:
        rgb = printed(rgb.clamp(0, 1))
    return rgb


def crop(example: Example, side: int) -> tuple[Tensor, Tensor]:
    rgb, maps = cut(example, side)
    rgb = varied(rgb, maps)
    if random() < 0.35:
        picture, mask = lettered(picture_of(as_bytes(rgb)), randint(1, 3))
        rgb, maps[LETTERING] = planes(picture) / 255, maps[LETTERING].maximum(planes(mask.reduce(STRIDE))[0] / 255)
    colour = 0 if random() < 0.08 else uniform(0.7, 1.4)
    rgb = luma(rgb[None])[0].lerp(rgb, colour) * (1 + 0.05 * torch.randn(3, 1, 1)) * uniform(0.75, 1.2)
    return rgb.clamp(0, 1) ** math.exp(gauss(0, 0.2)), maps
