"""The hue of a sitter's skin and hair. A hue here is a colour's difference from grey, per unit of light, so that it is
the same in a shadow.
"""

import math
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.devices import together_to
from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from ..transform.moments import Moments
from . import schedules
from .maps import FLARE, STRIDE, blur, length, resize
from .palette import closed
from .parts import ANIMALS, CLOTHES, HAIR, SKIN, Parts

FLESH, RUDDY = (0.18, -0.055, -0.17), 0.9  # the hue of light skin, and the least share of it that any skin gets
USUAL = 0.6  # the brightness of light skin in a painting
NATURAL = 0.6, 0.9  # between these cosines with FLESH, the hue of a style's skin or light comes to be taken
ALIKE = 0.75, 0.4  # times the skin's hue: between these distances from it, clothes come to count as skin
GREEN = 0.08  # hair with so much more green than red is leaves that show through it


def hue_of(rgb: Tensor) -> Tensor:
    return (rgb - (light := luma(rgb))) / (light + FLARE)


def mean_colour(colours: Moments) -> Tensor:
    """[1, 3, 1, 1], from the moments of a part of the photo."""
    return closed(colours.mean.float().view(1, 3, 1, 1))


def skin_or_fur(colours: Moments) -> Moments:
    """Fur counts only where there is next to no skin, or a pet would change its owner's complexion."""
    fur = 1 - between(colours.count[SKIN] / colours.count[ANIMALS], (0.01, 0.05))
    return Moments.joined([colours[SKIN], replace(colours[ANIMALS], count=fur * colours[ANIMALS].count)]).pooled()


def natural(colour: Tensor) -> float:
    """From 0 to 1: whether skin could have its hue."""
    return float(between(F.cosine_similarity(hue_of(colour).flatten(), torch.tensor(FLESH), 0), NATURAL))


def own_colours(photo: Tensor, found: Parts, colours: Moments) -> Tensor:
    """The map of skin, hair and fur. It takes in clothes that are near skin and have its hue, since those are mostly
    skin, and slivers of clothes, which are mostly the rim of a head.
    """
    skin = hue_of(mean_colour(colours[SKIN])).flatten().tolist()
    apart = torch.cat([x - own for x, own in zip(hue_of(pool(photo, STRIDE)).split(1, 1), skin, strict=True)], 1)
    alike = between(blur(length(apart), 1) / (math.hypot(*skin) + 1e-3), ALIKE)
    near = between(blur(found.shares[:, SKIN, None], 2, 4, 8), (0.02, 0.12)) * min(1, (math.hypot(*skin) / 0.08) ** 2)
    own = found.figure - found.shares[:, CLOTHES, None] * (1 - alike * near)
    return own.maximum(found.figure * between(blur(own, 1, 2, 4) / (blur(found.figure, 1, 2, 4) + 1e-3), (0.4, 0.8)))


def painted_hue(photo: Tensor, light: Tensor, found: Parts, colours: Moments, theirs: Moments, like: float) -> Tensor:
    """The `photo`'s. Skin goes towards the hue that the style's has in the same `light`, which is relative to its mean.
    What has another colour stays, such as teeth. Skin that is left grey or green is warmed.
    """
    had, own, anyone = mean_colour(skin_or_fur(colours)), hue_of(mean_colour(colours[SKIN])), colours.count[SKIN] > 1
    (has, slope, like), flesh = _styles_skin(theirs, like), torch.tensor(FLESH).view(1, 3, 1, 1)
    as_light = float((luma(had) / (luma(has) + 1e-3)).clamp(max=1)) ** 2  # darker skin would turn olive
    towards = float(np.interp(like, (0, 1), schedules.SKIN_HUE)) * as_light * bool(anyone)
    reached = own.lerp(hue_of(has), towards * _fleshy(own, hue_of(had)))
    lacking = (RUDDY - (reached * flesh).sum() / flesh.square().sum()).clamp(0, 1)
    usual, has, slope, warmth = together_to(photo.device, [hue_of(had), has, slope, lacking * flesh])

    hue, wanted = hue_of(photo), hue_of(torch.addcmul(has, slope, light.clamp(-0.6, 0.4)).clamp(0, 1))
    hue.addcmul_(_fleshy(hue, usual), wanted - usual, value=towards)
    warmed = blur(found.shares[:, SKIN, None], 1).mul(1.5).clamp(0.3 * bool(anyone), 1) * (1 - 0.7 * _whites(found))
    hue.addcmul_(warmth, resize(warmed, hue.shape[2:]))
    red, green, _ = mean_colour(colours[HAIR]).flatten()
    if green <= red + 0.02:  # unless it is dyed
        leaves = (hue[:, 1:2] - hue[:, :1]).clamp(min=0) * resize(found.shares[:, HAIR, None], hue.shape[2:])
        hue *= (1 - leaves / GREEN).clamp(min=0)
    return hue


def _styles_skin(theirs: Moments, like: float) -> tuple[Tensor, Tensor, float]:
    """Its mean, how that changes with relative light, and how far it is the style's own. A usual skin stands in for
    none, and for a green one.
    """
    mean, flesh = theirs.mean.float().view(1, 3, 1, 1), torch.tensor(FLESH).view(1, 3, 1, 1)
    slope = (theirs.covariance.mean(2) / (theirs.covariance.mean() + 1e-4)).float().view(1, 3, 1, 1)
    like *= natural(mean)
    mean = (USUAL + flesh * (USUAL + FLARE)).lerp(mean, like)
    return mean, (1 + flesh).lerp(slope, like) * (luma(mean) + FLARE), like


def _fleshy(hue: Tensor, skin: Tensor) -> Tensor:
    """From 0 for grey to 1 for the hue of `skin`."""
    return ((hue * skin).sum(1, keepdim=True) / (skin.square().sum() + 0.005)).clamp(0, 1)


def _whites(found: Parts) -> Tensor:
    """The eyes, and the teeth, which lie between lips."""
    eyes, lips = found.landmarks[:, :2].contiguous().split(1, 1)
    return torch.maximum(eyes, -F.max_pool2d(-F.max_pool2d(lips, 5, 1, 2), 5, 1, 2) - lips)
