"""What the sketch does for people and animals: their likeness, their own colours, and strokes that suit a face."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from ..transform.moments import Moments
from ..transform.spectral import trace
from . import schedules
from .atlas import Atlas
from .maps import STRIDE, blur, resize
from .palette import GREY
from .parts import ANIMALS, HAIR, SKIN, Parts

SITTER = [SKIN, HAIR, ANIMALS]  # the parts that keep their colour
LEAST_FACE = 20  # pixels
PORTRAIT = 0.002, 0.012  # as faces come to cover so much of it, a picture comes to be a portrait
COMPLEXION = 1, 2, 4, 8, 12  # the steps of the blur that leaves the colour of a whole face
COLOURLESS, GREY_PHOTO = (0.045, 0.07), (0.01, 0.03)  # between these, a style and a photo come to count as coloured
FLESH = 0.17, -0.05, -0.18  # the tint of a grey photo's skin, per unit of light
WARMTH = 0.2  # its share in any other skin, hair or fur, from which cool strokes take as much away


def face_sizes(*faces: Tensor) -> list[float]:
    """The width in pixels of a typical face of each map, from area over outline, so that many faces count as one."""
    outlines = (each.diff(dim=2).abs().sum() + each.diff(dim=3).abs().sum() for each in faces)
    ratios = torch.stack([each.sum() / (outline + 1) for each, outline in zip(faces, outlines, strict=True)])
    return (5 * STRIDE * ratios).tolist()


def likeness(found: Parts, faces: float, like: float, size: float) -> Tensor:
    """The fidelity that the setting `faces` asks for. `like` is 1 if the style shows skin, which can model a face.

    A face of a large `size` needs less, since a stroke is then small beside an eye.
    """
    eyes = blur(F.max_pool2d(found.landmarks[:, :2].amax(1, keepdim=True), 5, 1, 2), 1)
    least = (schedules.FACE * (1 - like / 2) * found.faces).maximum(schedules.FEATURES * found.features)
    return (
        faces
        * float(np.interp(size, schedules.FACE_SIZES, (1, schedules.LARGE_FACE)))
        * least.maximum(schedules.EYES * eyes)
    )


def in_focus(found: Parts, behind: float) -> Tensor:
    """A factor for the fidelity. What is behind a sitter is painted more loosely."""
    return 1 - (1 - behind) * (1 - found.subject) * between(found.faces.mean(), PORTRAIT)


def own_colour(found: Parts, skin: float) -> Tensor:
    """[3, 1, h, w]: how far skin, hair and fur keep theirs, by that setting."""
    shares = torch.cat([found.shares[:, part, None] for part in SITTER])
    inside = between(blur(shares.sum(0, keepdim=True), 1, 2), (0.4, 0.9))  # the rim has the background's colour
    return (1 - (1 - skin) ** 2) * shares * inside


def calm(atlas: Atlas, like: float) -> float:
    """How plain skin is. A busy stroke is a rash, unless it is line art's hatching, or from the style's own skin."""
    return (0.2 + _coloured(atlas.colours.pooled(), COLOURLESS) / 4) * (1 - 0.6 * like)


def style_scale(size: float, styles: float) -> float:
    """The factor that brings the style's faces nearer to this `size`. Any larger, and its strokes would blur."""
    if min(size, styles) < LEAST_FACE:
        return 1
    return math.sqrt(2) ** min(max(round(1.5 * math.log2(size / styles)), -1), 1)


def in_own_colours(
    sketch: Tensor, photo: Tensor, masks: Tensor, features: Tensor, colours: Moments, like: float, atlas: Atlas
) -> Tensor:
    """Within the `masks` of `own_colour`, the photo's brightness and hue, as far as the style has colour at all.

    If the style shows skin too, a face keeps its colour on the whole, but is modelled in the style's.
    """
    sketch, size, total = sketch.clamp(0, 1), sketch.shape[2:], masks.sum(0, keepdim=True)
    if colours.count[SITTER].sum() < 1e-3:
        return sketch
    weights = blur(masks, *COMPLEXION) + 1e-3

    def overall(change: Tensor) -> Tensor:
        means = blur(pool(change, STRIDE) * masks, *COMPLEXION) / weights
        return resize((means * masks).sum(0, keepdim=True) / (total + 1e-3), size)

    maps = total, masks[:1] / (total + 1e-3), 1 - features  # teeth and eyes must not take the hues of a cheek
    (within, skin, cheeks), had, has = resize(torch.cat(maps, 1), size).split(1, 1), luma(photo), luma(sketch)
    change = ((had + 0.1) / (has + 0.1)).log() * (1 - torch.where(has < had, *schedules.SKIN_LIGHT))
    lit = (sketch + 0.1) * change.lerp(overall(change), schedules.MODELLING).exp() - 0.1
    light, flesh = luma(lit), (skin * (1 - _coloured(colours.pooled(), GREY_PHOTO))).clamp(min=WARMTH)
    own = (photo - had) / (had + 0.1) + flesh * photo.new_tensor(FLESH).view(3, 1, 1)
    change = own - (lit - light) / (light + 0.1)  # per unit of light, or a shadow would turn blue
    mean, (unlike, alike) = overall(change), schedules.SKIN_HUE
    theirs = (unlike + like * (alike - unlike)) * (1 + 2 * skin) / 3  # hair and fur take a third of that
    modelled = alike * like * skin * cheeks
    hue = (mean * (1 - theirs) + (change - mean) * (1 - modelled)) * _coloured(atlas.colours.pooled(), COLOURLESS)
    return sketch.lerp(lit + hue * (light + 0.1), within)


def _coloured(colours: Moments, ends: tuple[float, float]) -> float:
    """From 0 to 1, by the distance from grey. A tint of the whole, such as old paper has, counts for half."""
    chroma = torch.eye(3, dtype=GREY.dtype) - GREY
    square = trace(colours.covariance @ chroma) + (colours.mean @ chroma[0] / 2).square().sum()
    return float(between(square.clamp(min=0).sqrt(), ends))
