"""The photo in the style's colours, part by part."""

import numpy as np
import torch
from torch import Tensor

from ..engine.cache import cached
from ..engine.devices import together_to
from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from ..transform import limits
from ..transform.moments import Moments
from ..transform.spectral import trace
from ..transform.transfer import Affine, transfer
from . import schedules
from .atlas import Atlas, demanded
from .maps import FLARE, STRIDE, blur, mean_of, resize, rows, unrows
from .parts import ANIMALS, CLOTHES, GROUND, HAIR, PARTS, SKIN, SKY, counted, regrouped

GREY = torch.ones(1, 3, 3, dtype=torch.float64) / 3  # projects RGB on the greys
MOST_GAIN = 2.5
BEHIND = -1  # the number of the map for the ground without the figures that it stands in for
PORTRAIT = 0.005, 0.03  # as skin comes to cover so much of a photo, its ground comes to be the style's
COLOURLESS = 0.045, 0.065  # between these distances from grey, a style comes to count as coloured
SLICES = 12  # sets of three axes
DARK = 0.03  # added before shadows are opened
DARKEST, LIGHTEST = 0.04, 0.88  # broad areas stay between these, so that what is in them is not clipped
TONES_KEPT, HUES_KEPT = 0.4, 0.9  # of the photo's, by a style that has every colour


def opened(photo: Tensor) -> Tensor:
    """With open shadows, so that a dark subject does not sink into a dark style. Black, white and the hues stay."""
    black, white = (each**schedules.SHADOWS for each in (DARK, 1 + DARK))
    light = luma(photo).clamp(min=0)
    return photo.add(((light + DARK) ** schedules.SHADOWS - black) / (white - black) - light)


def closed(colours: Tensor) -> Tensor:
    """The opposite of `opened`."""
    black, white = (each**schedules.SHADOWS for each in (DARK, 1 + DARK))
    light = luma(colours).clamp(min=0)
    return colours.add((black + light * (white - black)) ** (1 / schedules.SHADOWS) - DARK - light)


def colourfulness(colours: Moments) -> float:
    """From 0 to 1, by the distance from grey. A tint of the whole, such as old paper has, counts for half, and dark
    colours for more.
    """
    chroma = torch.eye(3, dtype=GREY.dtype) - GREY
    square = trace(colours.covariance @ chroma) + (colours.mean @ chroma[0] / 2).square().sum()
    return float(between(square.clamp(min=0).sqrt() / (2 * (colours.mean.mean() + FLARE)).clamp(max=1), COLOURLESS))


def colours_of(photo: Tensor, weights: Tensor) -> Moments:
    """The moments of each part's colours. `weights` [1, PARTS, h, w] are those of the places."""
    return Moments.of(rows(opened(pool(photo, STRIDE))).expand(len(PARTS), -1, -1), rows(weights).T + 1e-9).cpu()


def recoloured(
    photo: Tensor, parts: Tensor, figure: Tensor, own: Moments, common: Tensor, atlas: Atlas
) -> tuple[Tensor, Tensor]:
    """With each part's own map; and as if the `figure` were ground, which in a portrait becomes the style's own.

    `parts` [1, PARTS, h, w] are the photo's as they count in `common`, and `own` its colours before that.
    """
    portrait = float(between(own.count[SKIN] / own.count.sum(), PORTRAIT))
    groups = torch.cat([torch.ones(len(PARTS), 1), common, common[:, GROUND, None]], 1)  # the whole, the parts, BEHIND
    theirs = regrouped(atlas.colours, groups)
    groups[ANIMALS:, -1] = 0
    move = _move(regrouped(own, groups), theirs, atlas.breadth)
    share = schedules.PART_TONES * GREY + schedules.PART_HUES * (torch.eye(3) - GREY)
    share = share.repeat(len(PARTS), 1, 1)
    share[SKIN] += (torch.eye(3) - share[SKIN]) / 2  # painters keep a palette for it
    whole, *_, last = maps = torch.cat([move.matrix, move.offset[..., None]], 2)
    maps = whole + share @ (maps[1:-1] - whole)
    [maps] = together_to(photo.device, [torch.cat([maps, maps[GROUND].lerp(last, portrait)[None]])])
    flat = opened(photo)[0].flatten(1)

    def mapped(part: int) -> Tensor:
        return torch.addmm(maps[part, :, 3:], maps[part, :, :3], flat).view(photo.shape)

    def blended(ground: Tensor, *others: int) -> Tensor:
        present = [part for part in others if common[:, part].any()]
        return sum((resize(parts[:, n, None], photo.shape[2:]) * (mapped(n) - ground) for n in present), ground)

    moved = blended(mapped(GROUND), SKY, ANIMALS, CLOTHES, HAIR, SKIN)
    return _in_range(moved, figure), _in_range(blended(mapped(BEHIND), SKY), 1 - figure)


def _in_range(picture: Tensor, mask: Tensor) -> Tensor:
    """With its broad areas between DARKEST and LIGHTEST. Only the `mask` is measured, or the rest would cast a halo."""
    broad = blur(pool(luma(picture), STRIDE) * (mask + 1e-3), 1, 2) / blur(mask + 1e-3, 1, 2)
    return picture - resize(broad - broad.clamp(DARKEST, LIGHTEST), picture.shape[2:])


def transport(sketch: Tensor, parts: Tensor, weights: Tensor, common: Tensor, atlas: Atlas) -> Tensor:
    """The change that gives a sketch the style's several colours: sliced optimal transport (Pitié et al., 2007).

    The style's colours are drawn from each part as much as the photo has of it, and made as light as the sketch.
    """
    colours, weights = rows(pool(sketch, 2 * STRIDE)), pool(weights, 2).flatten() + 1e-6
    areas = mean_of(rows(pool(parts, 2)), weights)
    wanted = atlas.palette(demanded(counted(rows(atlas.parts), common), atlas.weight.flatten(), areas))
    wanted = (wanted + FLARE) * (mean_of(colours, weights).mean() + FLARE) / (wanted.mean() + FLARE) - FLARE
    moved = colours
    for axes in _axes(sketch.device):
        own, order = (axes @ moved.T).sort()
        ranks = ((weights[order].cumsum(1) - weights[order] / 2) / weights.sum() * len(wanted)).long()
        steps = (axes @ wanted.T).sort().values.gather(1, ranks.clamp(0, len(wanted) - 1)) - own
        moved = moved + 0.8 * torch.zeros_like(own).scatter(1, order, steps).T @ axes
    change = unrows(moved - colours, [side // (2 * STRIDE) for side in sketch.shape[2:]])
    change = change - (1 - schedules.TRANSPORTED_TONES) * luma(change)
    return resize(blur(change, 1), sketch.shape[2:])


@cached
def _axes(device: torch.device) -> Tensor:
    return torch.from_numpy(np.linalg.qr(np.random.RandomState(0).randn(SLICES, 3, 3))[0]).float().to(device)


def _move(own: Moments, style: Moments, breadth: float) -> Affine:
    """The least move to the style's colours. A pale style lends some of the photo's contrast, a night stays dark, and a
    style that has every colour leaves the photo its hues. The last, which is BEHIND, may change more.
    """
    lacking = schedules.LEAST_CONTRAST**2 * trace(own.covariance @ GREY) - trace(style.covariance @ GREY)
    had, has = (each.mean.mean(1, keepdim=True) for each in (own, style))
    leeway = torch.ones_like(had)
    leeway[BEHIND] = schedules.LEEWAY_BEHIND
    light = has.clamp(schedules.DARKER * had / leeway, schedules.LIGHTER * had * leeway + 0.05)
    covariance = schedules.CONTRAST**2 * style.covariance + lacking.clamp(min=0).view(-1, 1, 1) * GREY
    wanted = Moments(style.count, (style.mean + FLARE) * (light + FLARE) / (has + FLARE) - FLARE, covariance)
    move = transfer(own, wanted, "optimal", max_gain=limits.max_gain(MOST_GAIN, limits.contrast(own[0])))
    identity = torch.eye(3, dtype=torch.float64)
    spanned = torch.linalg.solve(covariance + 1e-6 * identity, covariance)  # or a grey style would leave a trace of hue
    move = Affine.between(spanned @ move.matrix, own.mean, wanted.mean)
    share = identity - breadth**2 * (TONES_KEPT * GREY + HUES_KEPT * (identity - GREY))
    return Affine(identity + share @ (move.matrix - identity), move.offset @ share[0])
