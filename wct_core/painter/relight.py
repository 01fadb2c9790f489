"""Sitters keep their own colours, in the style's light. One map serves the whole figure, so that no border between its
parts can show.
"""

import math

import torch
from torch import Tensor

from ..engine.fields import pool
from ..engine.local import filled
from ..images.picture import luma
from ..scene.subject import between
from ..transform.moments import Moments
from . import schedules
from .atlas import Atlas
from .complexion import hue_of, mean_colour, natural, painted_hue, skin_or_fur
from .maps import FLARE, STRIDE, blur, resize, with_rim
from .palette import colourfulness
from .parts import HAIR, SKIN, Parts, inner

LIGHTEST = 0.86, 0.9  # the least and the most that the lightest place of a figure may be
NEAR = 0.14  # in brightness, the reach of the modelling of skin
DARK = 0.38, 0.25  # between these, skin or fur comes to need a lighter ground


def relit(
    sketch: Tensor, photo: Tensor, found: Parts, share: Tensor, colours: Moments, like: float, atlas: Atlas
) -> tuple[Tensor, Tensor]:
    """The `sketch` with that `share` of the `photo`'s colours, and the glaze that this amounts to.

    `colours` are the moments of the photo's parts, and `like` is 1 if the style shows skin too.
    """
    own, size = skin_or_fur(colours), photo.shape[2:]
    theirs = atlas.colours[SKIN] if like > 0.5 else atlas.colours.pooled()
    had, has = mean_colour(own), theirs.mean.float().view(1, 3, 1, 1)
    level = float(luma(had).lerp(luma(has), (0.6 + 0.4 * like) * schedules.SKIN_LIGHT[bool(luma(has) > luma(had))]))
    level = min(level, schedules.LIGHTEST_SKIN)
    light = _tones(luma(photo), float(luma(had)), level, (_depth(theirs) / _depth(own)) ** (like / 2), atlas)

    hue = painted_hue(photo, (light - level) / (level + FLARE), found, colours, theirs, like)
    varnish = schedules.VARNISH * hue_of(atlas.lightest) * natural(atlas.lightest)
    hue.addcmul_(light, varnish.to(light))
    hue = hue_of(sketch.clamp(0, 1)).lerp_(hue, colourfulness(atlas.colours.pooled()))
    result = sketch.lerp(torch.addcmul(light, hue, light + FLARE), resize(share, size)).clamp_(0, 1)
    gain = found.figure * ((pool(result, STRIDE) + FLARE) / (pool(sketch, STRIDE).clamp(0, 1) + FLARE)).log()
    glaze = found.figure * blur(gain, 1, 2, 4) / (blur(found.figure, 1, 2, 4) + 0.02)
    return result, glaze


def _tones(light: Tensor, had: float, level: float, depth: float, atlas: Atlas) -> Tensor:
    """Brightness that `had` the mean of skin gets its `level`, and near that, `depth` times the contrast. It is eased
    into the style's darkest and lightest.
    """
    down = max(level - float(luma(atlas.darkest)), 0.85 * level)
    up = min(max(float(luma(atlas.lightest)), LIGHTEST[0]), LIGHTEST[1]) - level
    deeper, steps = min(max(depth, schedules.DEPTH[0]), schedules.DEPTH[1]) - 1, light - had
    steps = steps * (level + FLARE) / (had + FLARE) + deeper * NEAR * (steps / NEAR).tanh()
    return level + steps * (1 + (steps / torch.where(steps > 0, up + 0.02, down + 0.02)) ** 4).rsqrt().sqrt()


def matted(sketch: Tensor, behind: Tensor, found: Parts) -> Tensor:
    """The figure of the `sketch` before what is `behind` it. At the rim, a pixel is partly the background, and would be
    a halo in the figure's colours. So it differs from the background as the figure within does.
    """
    behind = behind.clamp(0, 1)
    change, inside = sketch.clamp(0, 1) - behind, inner(found.figure - found.doubtful)
    inside = inside.maximum(found.figure * between(blur(inside, 1, 2, 4), (0.02, 0)))  # one who is all rim
    return behind.addcmul(resize(found.figure, sketch.shape[2:]), with_rim(change, inside))


def set_off(sketch: Tensor, found: Parts, colours: Moments, share: Tensor) -> Tensor:
    """Behind a dark head, a dark ground is lightened, by that `share`."""
    if not (need := float(between(luma(mean_colour(skin_or_fur(colours))), DARK))):
        return sketch
    head = pool(found.faces.maximum(found.shares[:, HAIR, None]), 4)
    near = resize((4 * blur(head, 1, 2, 4, 6)).tanh(), found.faces.shape[2:])
    usual = blur(filled(luma(pool(sketch, STRIDE)).clamp(min=0), between(found.figure, (0.1, 0))), 2, 4, 8)
    gain = ((schedules.LEAST_GROUND + FLARE) / (usual + FLARE) - 1).clamp(min=0)
    return sketch.addcmul(sketch + FLARE, resize(need * share * near * gain, sketch.shape[2:]))


def _depth(colours: Moments) -> float:
    """The spread of brightness, per unit of light."""
    return math.sqrt(max(float(colours.covariance.mean()), 1e-4)) / (float(colours.mean.mean()) + FLARE)
