"""The painter's first step: the photo, simplified and in the style's colours, and how closely to keep to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..images.picture import luma
from ..looks.settings import Settings
from ..scene.subject import between
from ..transform import limits
from ..transform.moments import Moments
from . import palette, schedules
from .atlas import FAINT, Atlas
from .drawing.marks import Drawing
from .maps import blur, enlarged, length, resize, rows, structure_tensor, unrows
from .parts import HAIR, SKIN, SKY, Parts, in_common

TAPS = -5, -3, -2, -1, 1, 2, 3, 5  # of the filter that simplifies


@dataclass(frozen=True, eq=False)
class Sketch:
    """The `picture` is [1, 3, H, W] in 0..1. `common` is what `in_common` gives. The rest has a value for each place.

    `hold` is 1 at the default abstraction, more below it, and 0 in a free painting. `fidelity` is that times how much
    the place has to say: towards 1 its contours guide the pieces, and towards 2 they are `kept` as they are. `plain`
    places want calm strokes, and all want them in their `direction`. `skin` is what keeps its own colour, hair
    included. `weights` say what counts in the statistics.

    A `drawing` is final: it takes the grain and the marks of the pieces, and nothing else.
    """

    picture: Tensor
    common: Tensor
    parts: Tensor
    faces: Tensor
    features: Tensor
    hold: Tensor
    fidelity: Tensor
    plain: Tensor
    direction: Tensor
    skin: Tensor
    weights: Tensor
    drawing: Drawing | None = None

    @property
    def kept(self) -> Tensor:
        return (self.fidelity - 1).clamp(0, 1)

    @property
    def free(self) -> Tensor:
        """How far a place may be changed to give its part the style's statistics."""
        return 1 - self.kept.maximum(self.plain).maximum(self.skin / 2)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> Sketch:
        """With `change` applied to the picture and to each map."""
        maps = {name: change(each) for name, each in vars(self).items() if name not in ("common", "drawing")}
        return replace(self, **maps, drawing=self.drawing and self.drawing.mapped(change))


@dataclass(frozen=True, eq=False)
class Photo:
    """Its `pixels` [1, 3, H, W], its parts, and the `weights` and the `abstraction` of its places."""

    pixels: Tensor
    parts: Parts
    weights: Tensor
    abstraction: Tensor

    def colours(self) -> Moments:
        return palette.colours_of(self.pixels, self.parts.shares * self.weights)


def sketch_of(photo: Photo, steady: Moments | None, atlas: Atlas, settings: Settings, edges: float) -> Sketch:
    """With the `steady` colours of a clip's parts, every frame is recoloured by the same maps, and by those alone."""
    found, colours, size = photo.parts, steady or photo.colours(), photo.pixels.shape[2:]
    common = in_common(colours, atlas.colours)
    regrouping = common.to(photo.pixels.device)
    parts = unrows(rows(found.shares) @ regrouping, found.shares.shape[2:])

    contours, plain, direction = _edges(photo.pixels, found, photo.weights)
    hold = (1 - photo.abstraction) / (1 - Settings.abstraction)
    faces = settings.faces * torch.maximum(schedules.FACE * found.faces, schedules.FEATURES * found.features)
    fidelity = (edges * contours * hold + (hold - 1).clamp(min=0)).maximum(faces)
    skin = (1 - (1 - settings.skin) ** 2) * found.shares[:, SKIN, None] + 0.7 * settings.skin * found.shares[
        :, HAIR, None
    ]
    plain = plain * hold.clamp(max=1) * (1 - parts[:, SKY, None])  # the style's own sky is as plain as a sky need be
    on_skin = 0.2 + palette.colourfulness(atlas) / 4  # a busy stroke is a rash, but line art needs its hatching
    plain = plain + (on_skin - plain) * settings.skin * found.shares[:, SKIN, None]

    simple = simplified(photo.pixels).lerp(photo.pixels, resize((schedules.DETAIL + fidelity / 2).clamp(max=1), size))
    picture = palette.recoloured(simple, parts, colours, common, atlas)
    if not steady:
        variety = float(limits.contrast(colours.pooled())) * (1 - atlas.breadth**2)
        share = variety * (1 - 0.7 * resize(found.subject, size))  # it would look like stains there
        picture += share * palette.transport(picture, parts, photo.weights, regrouping, atlas)
    picture = palette.with_own_skin(picture, simple, skin, colours, common, atlas)
    light = luma(picture)
    picture += schedules.ACCENT * resize((fidelity - faces).clamp(0, 1), size) * (light - blur(light, 1, 2, 4, 8))
    faces = faces.clamp(max=1)
    maps = parts, faces, found.features, hold.maximum(faces), fidelity, plain, direction, skin, photo.weights
    return Sketch(picture.clamp(0, 1), regrouping, *maps)


def _edges(photo: Tensor, found: Parts, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The contours, how plain each place is, and the direction for its strokes.

    Along a contour, slopes agree. In grass or gravel they cancel, so the painter is free there.
    """
    slopes = blur(pool(structure_tensor(blur((pool(photo, 2).clamp(min=0) + 0.3).log(), 1)), 2), 1, 2)
    agreeing, energy = blur(length(slopes[:, :2]), 1).sqrt(), slopes[:, 2:].sqrt()
    usual = (agreeing * weights).sum() / (weights.sum() + 1e-6) + FAINT / 4
    borders = 1 - blur(found.shares, 1).square().sum(1, keepdim=True)  # between parts
    strength = agreeing / usual * (1 + found.subject + found.shares[:, SKIN, None])
    contours = between(strength, schedules.CONTOURS).maximum(1.4 * borders)
    contours = contours * (1 + (schedules.SUBJECT - 1) * found.subject)
    plain = 1 - (energy / usual / schedules.PLAIN).clamp(max=1)
    slopes = slopes + 0.3 * blur(slopes, 4, 8, 16)  # a plain area borrows the direction of the nearest forms
    level = torch.cat([slopes[:, :1] - FAINT**2 / 4, slopes[:, 1:2]], 1)  # and an empty sky is brushed sideways
    return contours, plain, level / (length(level) + 0.15 * slopes[:, 2:] + 1e-9)


def simplified(photo: Tensor) -> Tensor:
    """Without small detail, but with sharp edges: the rolling guidance filter (Zhang et al., 2014), at half size."""
    half = pool(photo, 2)
    guide = blur(half, 1, 2)
    for _ in range(3):
        guide = _along(_along(half, guide).mT, guide.mT).mT
    return enlarged(guide, photo.shape[2:])


def _along(values: Tensor, guide: Tensor) -> Tensor:
    """A joint bilateral filter along each row."""
    reach, width = max(TAPS), values.shape[3]
    wide, guides = (F.pad(each, (reach, reach, 0, 0), "replicate").contiguous() for each in (values, guide))
    total, weights = wide.narrow(3, reach, width).clone(), torch.ones_like(values[:, :1]).contiguous()
    for tap in TAPS:
        apart = (guides.narrow(3, reach + tap, width) - guides.narrow(3, reach, width)).square_().sum(1, keepdim=True)
        weight = apart.div_(-2 * schedules.SIMILAR**2).clamp_(min=-20).exp_()
        total.addcmul_(weight, wide.narrow(3, reach + tap, width))
        weights += weight
    return total / weights
