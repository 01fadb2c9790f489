"""What the sketch does for people and animals: their likeness, and strokes that suit a portrait."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..engine.local import filled
from ..scene.subject import between
from . import schedules
from .atlas import Atlas
from .maps import STRIDE, blur, resize
from .palette import colourfulness
from .parts import ANIMALS, HAIR, SKIN, Parts

LEAST_FACE = 20  # pixels
PORTRAIT = 0.002, 0.012  # as faces come to cover so much of it, a picture comes to be a portrait


def likeness(found: Parts, contours: Tensor, faces: float, like: float) -> Tensor:
    """The fidelity that the setting `faces` asks for. `like` is 1 if the style shows skin, which can model a face.

    A small face needs more, since a piece is then large beside an eye. Hands, ears and wrinkles keep their `contours`.
    """
    usual = schedules.FACE * (1 - like / 2)
    whole = usual + (schedules.SMALL_FACE - usual) * _smaller(found, schedules.SMALL_FACES)
    least = (whole * found.faces).maximum(schedules.FEATURES * found.features)
    least = least.maximum(schedules.EYES * found.eyes_and_lips)
    return faces * least.maximum(schedules.FORMS * blur(contours * found.shares[:, SKIN, None], 1))


def retouched(found: Parts, own: Tensor) -> Tensor:
    """All skin that keeps its `own` colour, up to the hair. Hair and the faces of animals count for less."""
    hair, fur = found.shares[:, HAIR, None], found.shares[:, ANIMALS, None]
    skin = blur(F.max_pool2d(own - hair - fur, 7, 1, 3), 1) * found.figure
    return skin.maximum(0.4 * hair.maximum(found.faces)).clamp(0, 1)


def portrait(found: Parts) -> Tensor:
    """From 0 to 1."""
    return between(found.faces.mean(), PORTRAIT)


def in_focus(found: Parts, own: Tensor) -> Tensor:
    """1 on a sitter's `own` skin, hair and fur, less on their clothes, and 0 behind them."""
    return found.subject * (1 - schedules.LOOSE_CLOTHES * (1 - F.max_pool2d(own, 5, 1, 2)))


def out_of_focus(photo: Tensor, found: Parts, loose: Tensor) -> Tensor:
    """With a blurred ground, as far as that may be `loose`."""
    ground = blur(filled(pool(photo, STRIDE), behind := 1 - found.subject), 1, 2)
    return photo.lerp(*resize(torch.cat([ground, loose * behind], 1), photo.shape[2:]).split(3, 1))


def stroked(found: Parts, own: Tensor, faces: float, loose: Tensor) -> Tensor | None:
    """[1, 2, h, w]: where strokes model the sitter, and where accents do. Eyes and lips take mostly those."""
    if not (share := (1 - _smaller(found, schedules.STROKED)) * float(np.interp(faces, *schedules.STROKED_BY_FACES))):
        return None
    hair = found.shares[:, HAIR, None] + found.shares[:, ANIMALS, None]
    accents = share * (1.2 * loose).clamp(max=1) * (own - 0.25 * hair).clamp(min=0)
    spared = (0.7 + 0.25 * _smaller(found, schedules.SMALL_EYES)) * found.eyes_and_lips.maximum(found.features / 3)
    return torch.cat([accents * (1 - spared), accents], 1)


def calm(found: Parts, atlas: Atlas, like: float, model: float) -> Tensor:
    """How plain skin is. A busy stroke is a rash, unless it is line art's hatching, or is in a face whose `model` it
    comes from. Elsewhere the little skin that a style shows would be repeated, so that is the plainest.
    """
    usual = 0.2 + colourfulness(atlas.colours.pooled()) / 4
    return usual + (0.95 - usual) * like - (0.95 - 0.6 * usual) * model * blur(found.faces, 1, 2)


def suited(size: float, styles: float) -> float:
    """From 0 to 1: whether the style's face can be the model for one of this `size`. A small one would be repeated."""
    return float(np.interp(size / (styles + 1), schedules.SUITED[::-1], (1, 0)))


def style_scale(size: float, styles: float) -> float:
    """The factor that brings the style's faces nearer to this `size`. Any larger, and its strokes would blur."""
    if min(size, styles) < LEAST_FACE:
        return 1
    return math.sqrt(2) ** min(max(round(1.5 * math.log2(size / styles)), -1), 1)


def _smaller(found: Parts, sizes: tuple[int, int]) -> float:
    """From 1 for a face of the first size to 0 for one of the second."""
    return float(np.interp(found.face_size, sizes, (1, 0)))
