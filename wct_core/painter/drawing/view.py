"""The photo as it is looked at for a drawing: at one size, with a full range of tones, and with what matters in it."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ...engine.fields import Stored, pool, resized
from ...images.picture import luma
from ...scene.subject import between
from ...transform.moments import Moments
from ..flow import along, normals
from ..maps import STRIDE, blur, length, resize, structure_tensor
from ..palette import opened
from ..parts import ANIMALS, HAIR, SKIN, SKY
from ..sketch import Photo, Sketch
from .shapes import Shapes, shapes_of

PIXELS = 400_000
BLACK, WHITE, LEAST_RANGE = 0.2, 0.96, 0.5  # the most that those are, and the least that is stretched between them
METERING = torch.tensor([0.3, 1, 3, 3, 1, 3])  # what each part counts for in the exposure
CAST = 0.4  # the share of a photo's warmth that is put down to its light
GROUND, BEHIND = 0.9, 0.6  # the care for the ground: in a scene, and behind a subject
FACE, FEATURES = 0.2, 0.6  # what these add to it
BORDER = 0.3  # the edge of a part counts as much as this step in brightness


@dataclass(eq=False)
class View:
    """Maps of one size. `light` is in 0..1, `glare` is what would lie above that, and `hue` has three channels that
    add up to 0. `care` is about 1, and more where smaller things are worth drawing. What lies `behind` a subject
    matters least. `figures` are people and animals. `key` is the mean of `light`, over a whole shot if there is one.
    """

    key: float
    light: Tensor
    glare: Tensor
    hue: Tensor
    care: Tensor
    subject: Tensor
    behind: Tensor
    faces: Tensor
    features: Tensor
    figures: Tensor
    skin: Tensor
    hair: Tensor
    fur: Tensor
    sky: Tensor

    @staticmethod
    def of(photo: Photo, sketch: Sketch, colours: Moments, likeness: float) -> View:
        """`colours` are the moments of the photo's parts, and `likeness` is the setting `faces`."""
        found, scale = photo.parts, min(1, math.sqrt(PIXELS / photo.pixels[0, 0].numel()))
        height, width = (4 * max(round(side * scale / 4), 2) for side in photo.pixels.shape[2:])
        small = resized(Stored(photo.pixels, photo.pixels.device), (height, width), smooth=True)
        light, glare, hue, key = _exposed(opened(small.read_all().contiguous()), colours)

        figures = found.shares[:, ANIMALS:].sum(1, keepdim=True)
        subject, sky = blur(found.matte, 1), found.shares[:, SKY, None]
        white = between(luma(pool(photo.pixels, STRIDE)), (0.96, 0.99))
        sky = sky * between((sky * white).sum() / (sky.sum() + 1e-3), (0.95, 0.8))  # a cut-out has none
        behind = between(subject.mean(), (0.05, 0.25))
        care = torch.lerp(GROUND + (BEHIND - GROUND) * behind, torch.ones_like(subject), found.subject)
        small_faces = 1 - 0.7 * between(blur(found.faces, 2, 4, 8, 16, 24), (0.3, 0.8))
        care = care * (0.5 + sketch.hold / 2) + likeness * small_faces * (
            FACE * found.faces + FEATURES * found.features
        )
        parts = (found.shares[:, part, None] for part in (SKIN, HAIR, ANIMALS))
        maps = care, subject, behind * (1 - subject), found.faces, found.features, figures, *parts, sky
        return View(key, light, glare, hue, *(resize(each, (height, width)) for each in maps))

    @property
    def size(self) -> Sequence[int]:
        return self.light.shape[2:]

    @cached_property
    def colours(self) -> Tensor:
        """`light` and `hue`."""
        return torch.cat([self.light, self.hue], 1)

    @cached_property
    def slopes(self) -> Tensor:
        """The structure tensor of its colours."""
        return structure_tensor(blur(self.colours, 1))

    @cached_property
    def normal(self) -> Tensor:
        return normals(blur(self.slopes, 1, 1, 2))

    @cached_property
    def clutter(self) -> Tensor:
        """The strength of the slopes that disagree with their neighbours, as in grass and gravel."""
        flow = blur(pool(self.slopes, 2), 1, 1)
        return resize(blur((flow[:, 2:] - length(flow[:, :2])).clamp(min=0).sqrt(), 1, 2, 4), self.size)

    @cached_property
    def complexion(self) -> Tensor:
        """The `colours` of the nearest skin, where light falls on it."""
        weights = self.skin * (1 - 0.8 * self.features) * (self.light + 0.1) ** 3
        total, count = blur(pool(torch.cat([self.colours * weights, weights], 1), 4), 1, 2, 4, 8).split(4, 1)
        return resize(total / (count + 1e-7), self.size)

    @property
    def shade(self) -> Tensor:
        """How much darker than that each pixel is, in 0..1."""
        return (1 - (self.light + 0.05) / (self.complexion[:, :1] + 0.05)).clamp(min=0)

    def caring(self, care: Tensor) -> View:
        """With another `care`, and with all that was computed so far."""
        view = copy.copy(self)
        view.care = care
        return view

    def accented(self, light: Tensor, amount: float) -> Tensor:
        """With so much more contrast between neighbours. White stays white."""
        broad = resize(blur(pool(light, 4), 1, 2, 4, 8), self.size)
        return light + amount * (light - broad) * between(light, (1, 0.85))

    def darkness(self, light: Tensor, depth: float) -> Tensor:
        """The opposite of `light`, by a curve that takes a dark photo towards a mean of this `depth`."""
        power = math.log(depth) / math.log(clamp(1 - self.key, 0.2, 0.8))
        return (1 - light).clamp(min=0).pow(clamp(power, 0.9, 2.2))

    def shapes(self, colours: Tensor, price: float) -> Shapes:
        """Those of `colours` [1, 4, h, w], at half size. Their means go on with BORDER times their shares of skin,
        hair, fur, sky and figures.
        """
        parts = BORDER * between(torch.cat([self.skin, self.hair, self.fur, self.sky, self.figures], 1), (0.35, 0.65))
        maps = pool(torch.cat([along(colours, self.normal, 2), parts, self.care**3], 1), 2)[0].cpu()
        return shapes_of(maps[:-1], maps[-1], price)

    def filled(self, shapes: Shapes, values: Tensor) -> Tensor:
        """[1, C, h, w]: each shape in its `values` [n, C]. Borders follow the edges, and are round where those fail."""
        values = values[shapes.numbers].permute(2, 0, 1)[None].to(self.light.device)
        edges = length(blur(pool(self.slopes[:, :2], 2), 1, 1)).sqrt() * pool(self.care, 2) ** 2
        values = blur(values, 1, 1, 2).lerp(values, between(edges, (0, 0.05)))
        return along(resize(values, self.size), self.normal, 2.5)


def clamp(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _exposed(photo: Tensor, colours: Moments) -> tuple[Tensor, Tensor, Tensor, float]:
    """The light, the glare, the hue and the key. A part that is all white, as round a cut-out, does not count."""
    colours = replace(colours, count=colours.count * (between(colours.mean.mean(1), (0.97, 0.88)) + 0.02))
    whole, metered = colours.pooled(), replace(colours, count=colours.count * METERING).pooled()
    mean, spread = float(whole.mean.mean()), float(whole.covariance.mean().clamp(min=0).sqrt())
    black = clamp(mean - 2 * spread, 0, BLACK)
    span = clamp(mean + 2 * spread - black, LEAST_RANGE, WHITE - black)
    light, hue = ((luma(photo) - black) / span).clamp(0, 1), photo - luma(photo)
    cast = CAST * clamp(float(whole.mean[0, 0] - whole.mean[0, 2]) / 2, -0.04, 0.1) * 4 * light * (1 - light)
    hue[:, :1] -= cast
    hue[:, 2:] += cast
    glare = (luma(photo).clamp(max=WHITE) - black - span).clamp(min=0) / span
    return light, glare, hue / span**0.7, (float(metered.mean.mean()) - black) / span
