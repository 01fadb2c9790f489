"""The photo in the style's colours, part by part."""

import numpy as np
import torch
from torch import Tensor

from ..engine.devices import together_to
from ..engine.fields import pool
from ..images.picture import luma
from ..transform import limits
from ..transform.moments import Moments
from ..transform.spectral import trace
from ..transform.transfer import Affine, transfer
from . import schedules
from .atlas import Atlas, demanded
from .maps import STRIDE, blur, mean_of, resize, rows, unrows
from .parts import PARTS, SKIN, counted, regrouped

GREY = torch.ones(1, 3, 3, dtype=torch.float64) / 3  # projects RGB on the greys
MOST_GAIN = 2.5
SLICES = torch.from_numpy(np.linalg.qr(np.random.RandomState(0).randn(12, 3, 3))[0]).float()  # sets of axes
DARK = 0.03  # added before shadows are opened
DARKEST, LIGHTEST = 0.04, 0.88  # broad areas stay between these, so that what is in them is not clipped
TONES_KEPT, HUES_KEPT = 0.4, 0.9  # of the photo's, by a style that has every colour


def opened(photo: Tensor) -> Tensor:
    """With open shadows, so that a dark subject does not sink into a dark style. Black, white and the hues stay."""
    black, white = (each**schedules.SHADOWS for each in (DARK, 1 + DARK))
    light = luma(photo).clamp(min=0)
    return photo.add(((light + DARK) ** schedules.SHADOWS - black) / (white - black) - light)


def colours_of(photo: Tensor, weights: Tensor) -> Moments:
    """The moments of each part's colours. `weights` [1, PARTS, h, w] are those of the places."""
    return Moments.of(rows(opened(pool(photo, STRIDE))).expand(len(PARTS), -1, -1), rows(weights).T + 1e-9).cpu()


def recoloured(photo: Tensor, parts: Tensor, own: Moments, common: Tensor, atlas: Atlas) -> Tensor:
    """`parts` [1, PARTS, h, w] are the photo's as they count in `common`, and `own` its colours before that."""
    own, theirs = (Moments.joined([each.pooled(), regrouped(each, common)]) for each in (own, atlas.colours))
    move = _move(own, theirs, atlas.breadth)  # of the whole, and then of each part
    share = schedules.PART_TONES * GREY + schedules.PART_HUES * (torch.eye(3) - GREY)
    share = share.repeat(len(PARTS), 1, 1)
    share[SKIN] += (torch.eye(3) - share[SKIN]) / 2  # painters keep a palette for it
    matrix = move.matrix[:1] + share @ (move.matrix[1:] - move.matrix[:1])
    offset = move.offset[:1] + ((move.offset[1:] - move.offset[:1])[:, None] @ share)[:, 0]
    flat, moved = opened(photo)[0].flatten(1), torch.zeros_like(photo)
    for part, (a, b) in enumerate(zip(*together_to(photo.device, [matrix, offset]), strict=True)):
        moved += resize(parts[:, part, None], photo.shape[2:]) * torch.addmm(b[:, None], a, flat).view(photo.shape)
    broad = blur(pool(luma(moved), STRIDE), 1, 2)
    return moved - resize(broad - broad.clamp(DARKEST, LIGHTEST), photo.shape[2:])


def transport(sketch: Tensor, parts: Tensor, weights: Tensor, common: Tensor, atlas: Atlas) -> Tensor:
    """The change that gives a sketch the style's several colours: sliced optimal transport (Pitié et al., 2007).

    The style's colours are drawn from each part as much as the photo has of it, and made as light as the sketch.
    """
    colours, weights = rows(pool(sketch, 2 * STRIDE)), pool(weights, 2).flatten() + 1e-6
    areas = mean_of(rows(pool(parts, 2)), weights)
    wanted = atlas.palette(demanded(counted(rows(atlas.parts), common), atlas.weight.flatten(), areas))
    wanted = (wanted + 0.1) * (mean_of(colours, weights).mean() + 0.1) / (wanted.mean() + 0.1) - 0.1
    moved = colours
    for axes in SLICES.to(sketch.device):
        own, order = (axes @ moved.T).sort()
        ranks = ((weights[order].cumsum(1) - weights[order] / 2) / weights.sum() * len(wanted)).long()
        steps = (axes @ wanted.T).sort().values.gather(1, ranks.clamp(0, len(wanted) - 1)) - own
        moved = moved + 0.8 * torch.zeros_like(own).scatter(1, order, steps).T @ axes
    change = unrows(moved - colours, [side // (2 * STRIDE) for side in sketch.shape[2:]])
    change = change - (1 - schedules.TRANSPORTED_TONES) * luma(change)
    return resize(blur(change, 1), sketch.shape[2:])


def _move(own: Moments, style: Moments, breadth: float) -> Affine:
    """The least move to the style's colours. A pale style lends some of the photo's contrast, a night stays dark, and a
    style that has every colour leaves the photo its hues.
    """
    lacking = schedules.LEAST_CONTRAST**2 * trace(own.covariance @ GREY) - trace(style.covariance @ GREY)
    had, has = (each.mean.mean(1, keepdim=True) for each in (own, style))
    light = has.clamp(schedules.DARKER * had, schedules.LIGHTER * had + 0.05)
    covariance = schedules.CONTRAST**2 * style.covariance + lacking.clamp(min=0).view(-1, 1, 1) * GREY
    wanted = Moments(style.count, (style.mean + 0.1) * (light + 0.1) / (has + 0.1) - 0.1, covariance)
    move = transfer(own, wanted, "optimal", max_gain=limits.max_gain(MOST_GAIN, limits.contrast(own[0])))
    identity = torch.eye(3, dtype=torch.float64)
    spanned = torch.linalg.solve(covariance + 1e-6 * identity, covariance)  # or a grey style would leave a trace of hue
    move = Affine.between(spanned @ move.matrix, own.mean, wanted.mean)
    share = identity - breadth**2 * (TONES_KEPT * GREY + HUES_KEPT * (identity - GREY))
    return Affine(identity + share @ (move.matrix - identity), move.offset @ share[0])
