"""Flat colour: each shape gets one of the style's inks, so that it can be told from its neighbours."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..maps import blur, resize
from .shapes import Shapes

TONE = 1.5  # what an error in brightness counts for, beside one in hue
APART = 2.0
ROUNDS = 12
TIDY = 0.12


def chosen(shapes: Shapes, wanted: Tensor, inks: Tensor, skin: Tensor) -> Tensor:
    """For each shape, the number of one of the `inks` [k, 3]: near the `wanted` colour [n, 3], and unlike that of a
    neighbour that looks different. Shapes choose in turns, as in iterated conditional modes (Besag, 1986).
    """
    apart = wanted[:, None] - inks
    light = apart.mean(2)
    costs = (TONE * light).square() + (apart - light[..., None]).square().sum(2)
    own, other = torch.cat([shapes.pairs, shapes.pairs.flip(0)], 1)
    lengths, contrast = shapes.borders.repeat(2, 1).T
    step = wanted[own] - wanted[other]
    distinct = (step.square().sum(1) / 3).clamp(max=0.04) * (contrast / lengths / 0.08).clamp(max=1)
    share = lengths / torch.zeros(len(wanted)).index_add_(0, own, lengths)[own]
    merging = APART * distinct * share * (1 - skin[own] * skin[other]) - TIDY * lengths / shapes.weights[own]
    tones, choice = inks.mean(1), costs.argmin(1)
    for turn in range(ROUNDS):
        # An ink on the wrong side of the neighbour's brightness is as bad as the same ink.
        wrong = ((tones[choice[other], None] - tones) * step.mean(1, keepdim=True)).clamp(min=0)
        same = F.one_hot(choice[other], len(inks))
        beside = merging[:, None] * same + 4 * share[:, None] * wrong
        best = costs.index_add(0, own, beside).argmin(1)
        choice = best.where(torch.arange(len(best)) % 3 == turn % 3, choice)
    return choice


def printed(choice: Tensor, inks: Tensor, size: Sequence[int]) -> Tensor:
    """[1, 3, *size], from the number of each pixel's ink. Borders become smooth curves, a pixel wide."""
    shares = (choice == torch.arange(len(inks), device=choice.device)[:, None, None])[None].float()
    zoom = size[0] / shares.shape[2]
    shares = resize(blur(shares, 1), size)
    shares = ((shares - shares.amax(1, keepdim=True)) * zoom * 1.3 + 1).clamp_(min=0)
    return (inks.T @ (shares / shares.sum(1, keepdim=True))[0].flatten(1)).view(1, 3, *size)
