"""The painter's first step: the photo, simplified and in the style's colours, and how closely to keep to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.cache import attached
from ..engine.fields import pool
from ..looks.settings import Settings
from ..scene.subject import between
from ..transform import limits
from ..transform.moments import Moments
from . import palette, relight, schedules, sitters
from .atlas import FAINT, Atlas
from .complexion import own_colours
from .drawing.marks import Drawing
from .maps import FLARE, blur, enlarged, length, resize, rows, structure_tensor, unrows
from .parts import PARTS, SKIN, SKY, Parts, counted, has_sitters, in_common, present
from .schedules import Schedule

TAPS = -5, -3, -2, -1, 1, 2, 3, 5  # of the filter that simplifies


@dataclass(frozen=True, eq=False)
class Sketch:
    """The `picture` is [1, 3, H, W] in 0..1, unless `stacked`. `common` is what `in_common` gives, on the CPU. The
    other tensors are maps.

    `hold` is 1 at the default abstraction, more below it, and 0 in a free painting. `fidelity` is that times how much
    the place has to say: towards 1 its contours guide the pieces, and towards 2 they are `kept` as they are. A share of
    them is `traced`. `plain` places want calm strokes, and all want them in their `direction`. `skin` is the part of
    the `figure` that keeps its own colour, hair and fur included. `faces` are those that the style's face can model.
    `weights` say what counts in the statistics, and `bare` where paper is left.

    The style is painted from at `style_scale` times its usual size. Sitters have their faces and skin `retouched`, and
    a `glaze`: the logarithm of the gain from the style's colours to their own. `stroked` has two channels: where
    strokes model them, and where accents do. `face_size` and `own_area` are those of the photo's parts.

    With a backdrop, `sitter` is the matte of what is before it. A `drawing` is final: it takes the grain and the
    marks of the pieces, and nothing else.
    """

    picture: Tensor
    common: Tensor
    parts: Tensor
    faces: Tensor
    features: Tensor
    landmarks: Tensor
    hold: Tensor
    fidelity: Tensor
    traced: Tensor
    plain: Tensor
    direction: Tensor
    figure: Tensor
    skin: Tensor
    weights: Tensor
    style_scale: float
    face_size: float
    own_area: float
    retouched: Tensor | None
    stroked: Tensor | None
    glaze: Tensor | None
    sitter: Tensor | None = None
    bare: Tensor | None = None
    drawing: Drawing | None = None

    @property
    def kept(self) -> Tensor:
        return (self.fidelity - 1).clamp(0, 1)

    @property
    def free(self) -> Tensor:
        """How far a place may be changed to give its part the style's statistics."""
        return 1 - self.kept.maximum(self.plain).maximum(0.8 * self.skin)

    def unglazed(self, picture: Tensor) -> Tensor:
        """In the style's colours, in which it is compared with the style."""
        if self.glaze is None:
            return picture
        return (picture + FLARE) * resize((-self.glaze).exp(), picture.shape[2:]) - FLARE

    def fitted(self, picture: Tensor) -> Tensor:
        """At this sketch's size. A picture that grows takes its finer detail, where that has fidelity."""
        if picture.shape[2] >= self.picture.shape[2]:
            return pool(picture, picture.shape[2] // self.picture.shape[2])
        picture = enlarged(picture, self.picture.shape[2:])
        lost = self.picture - picture
        return picture + (lost - blur(lost, 1, 2)) * resize(self.fidelity.clamp(max=1), lost.shape[2:])

    def reduced(self, factor: int) -> Sketch:
        if factor != 1 and factor not in (held := attached(self)):
            held[factor] = self.mapped(lambda each: pool(each, factor))
        return self if factor == 1 else attached(self)[factor]

    @staticmethod
    def stacked(sketches: Sequence[Sketch]) -> Sketch:
        """Their pictures and maps as batches, for the loss. A map that one of them lacks is 0 there."""
        if len(sketches) == 1:
            return sketches[0]
        kinds = {name: each for sketch in sketches for name, each in sketch._maps().items()}
        maps: dict[str, Any] = {
            name: torch.cat([sketch._maps().get(name, 0 * like) for sketch in sketches]) for name, like in kinds.items()
        }
        return replace(sketches[0], **maps)

    def mapped(self, change: Callable[[Tensor], Tensor]) -> Sketch:
        """With `change` applied to the picture and to each map."""
        maps: dict[str, Any] = {name: change(each) for name, each in self._maps().items()}
        return replace(self, **maps, drawing=self.drawing and self.drawing.mapped(change))

    def _maps(self) -> dict[str, Tensor]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Tensor) and name != "common"}


@dataclass(frozen=True, eq=False)
class Photo:
    """Its `pixels` [1, 3, H, W], its parts, and the `weights` and the `abstraction` of its places."""

    pixels: Tensor
    parts: Parts
    weights: Tensor
    abstraction: Tensor

    @cached_property
    def colours(self) -> Moments:
        return palette.colours_of(self.pixels, self.parts.shares * self.weights)


def sketch_of(photo: Photo, steady: Moments | None, atlas: Atlas, settings: Settings, schedule: Schedule) -> Sketch:
    """With the `steady` colours of a clip's parts, every frame is recoloured by the same maps, and by those alone."""
    found, colours, size = photo.parts, steady or photo.colours, photo.pixels.shape[2:]
    common = in_common(colours, atlas.colours)
    textured = float(limits.contrast(atlas.colours.pooled()))  # a flat style has neither strokes nor light to give
    like, skin = float(common[SKIN, SKIN]), textured * (1 - (1 - settings.skin) ** 2)
    parts = unrows(counted(rows(found.shares), common), found.shares.shape[2:])
    known = present(colours)  # someone may enter a clip later
    complexion = Moments.joined([(colours if known[part] else photo.colours)[part] for part in PARTS])
    own = own_colours(photo.pixels, found, complexion)

    contours, plain, direction = _edges(photo.pixels, found, photo.weights)
    model = like * sitters.suited(found.face_size, atlas.face_size)
    hold = (1 - photo.abstraction) / (1 - Settings.abstraction)
    likeness = sitters.likeness(found, contours, settings.faces, model)
    faithful = (1 - photo.abstraction / Settings.abstraction).clamp(min=0)
    loose = schedule.loose * sitters.portrait(found) * textured * (1 - faithful)
    focus = 1 - loose * (1 - sitters.in_focus(found, own))
    fidelity = (schedule.edges * contours * focus * hold + (hold - 1).clamp(min=0)).maximum(likeness)
    traced = (fidelity.clamp(max=1) * faithful.clamp(min=schedule.traced)).maximum(1.5 * (fidelity - 1)).clamp(max=1)
    plain = plain * hold.clamp(max=1) * (1 - parts[:, SKY, None])  # the style's own sky is as plain as a sky need be
    plain = plain + (sitters.calm(found, atlas, like, model) - plain) * settings.skin * found.shares[:, SKIN, None]

    detail, anyone = (schedules.DETAIL * focus + fidelity / 2).clamp(max=1), has_sitters(photo.colours)
    painterly = anyone and schedule.loose * textured * settings.abstraction > 0
    if (stroked := sitters.stroked(found, own, settings.faces, loose) if painterly else None) is not None:
        detail = detail.maximum(stroked[:, 1:])  # the strokes will simplify it
    simple = simplified(photo.pixels).lerp(photo.pixels, resize(detail, size)).clamp(0, 1)
    if schedule.loose and found.face_size > sitters.LEAST_FACE:
        simple = sitters.out_of_focus(simple, found, loose)
    (picture, behind), glaze = palette.recoloured(simple, parts, found.figure, colours, common, atlas), None
    if not steady:
        variety = float(limits.contrast(colours.pooled())) * (1 - atlas.breadth**2)
        share = variety * (1 - 0.7 * found.subject) * (1 - 0.7 * plain)  # it would look like stains there
        change = resize(share, size) * palette.transport(picture, parts, photo.weights, common, atlas)
        picture, behind = picture + change, behind + change
    if anyone and skin:
        share = skin * (own / (found.figure + 1e-3)).lerp(torch.ones_like(own), schedules.OWN_CLOTHES)
        picture, glaze = relight.relit(picture, simple, found, share, complexion, like, atlas)
        behind = relight.set_off(behind, found, complexion, skin * (1 - faithful))
    if anyone or has_sitters(colours):  # the ground must not change when they leave a clip
        picture = relight.matted(picture, behind, found)
    return Sketch(
        picture=picture.clamp(0, 1),
        common=common,
        glaze=glaze,
        parts=parts,
        faces=model * found.faces,
        features=found.features,
        landmarks=found.landmarks,
        hold=hold.maximum(likeness.clamp(max=1)),
        fidelity=fidelity,
        traced=traced,
        plain=plain,
        direction=direction,
        figure=found.figure,
        skin=skin * own,
        weights=photo.weights,
        retouched=settings.faces * sitters.retouched(found, own) if anyone else None,
        stroked=stroked,
        face_size=found.face_size,
        own_area=found.own_area,
        style_scale=sitters.style_scale(found.face_size, atlas.face_size) if like > 0.5 and not steady else 1,
    )


def _edges(photo: Tensor, found: Parts, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The contours, how plain each place is, and the direction for its strokes.

    Along a contour, slopes agree. In grass or gravel they cancel, so the painter is free there.
    """
    slopes = blur(pool(structure_tensor(blur((pool(photo, 2).clamp(min=0) + 0.3).log(), 1)), 2), 1, 2)
    agreeing, energy = blur(length(slopes[:, :2]), 1).sqrt(), slopes[:, 2:].sqrt()
    usual = (agreeing * weights).sum() / (weights.sum() + 1e-6) + FAINT / 4
    borders = 1 - blur(found.shares, 1).square().sum(1, keepdim=True)  # between parts
    strength = agreeing / usual * (1 + found.subject - found.shares[:, SKIN, None] / 3)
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
