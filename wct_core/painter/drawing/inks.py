"""The choice of inks: each shape gets one that suits it, and by which it can be told from its neighbours."""

import torch
from torch import Tensor

from ...images.picture import luma
from ...scene.subject import between
from .medium import Medium
from .shapes import Shapes
from .view import BORDER

TONE = 1.5  # what an error in brightness counts for, beside one in hue
VIVID, STRONGEST = 2.1, 0.36  # the factor for a photo's hues, and the most that a hue counts for
GREY = 0.02, 0.11  # between these, a hue comes to count
COOL = torch.tensor([-0.02, 0, 0.03])  # the hue of a shadow
USUAL = 0.004  # what it counts for that the style has much of an ink
STEPS, APART, TIDY = 0.7, 1.5, 0.9  # the weights of a border's contrast, of its showing, and of its length
ROUNDS = 16


def _roles(medium: Medium) -> Tensor:
    """[k, 4]: the tone and the hue for which each ink stands. The paper and the darkest ink stand for greys. A tone is
    partly the ink's rank, so that a drawing has about as much of each as the style.
    """
    inks, shares = medium.inks
    light = luma(inks[..., None, None]).flatten()
    rank = ((light[:, None] - light).sign() + 1) / 2 @ (shares.sqrt() / shares.sqrt().sum())
    tones = ((light - light[1]) / (light[0] - light[1] + 1e-3)).lerp(rank, 0.5)
    hues = inks - light[:, None]
    hues = hues - 0.6 * hues[0]
    tones[0], hues[:2] = 0.95, 0
    hues *= (STRONGEST / hues.norm(dim=1).max()).clamp(1, 2.5)
    return _coordinates(tones.minimum(1 - 0.6 * hues.norm(dim=1))[:, None], hues)  # no strong colour is quite light


def chosen(shapes: Shapes, medium: Medium) -> Tensor:
    """For each shape, the number of an ink: near its own colour, and as far from each neighbour's as the edge between
    them says. All choose at once, ever more firmly (mean-field annealing).
    """
    (colours, shares), inks = medium.inks, _roles(medium)
    tone, hue, parts = shapes.means.split([1, 3, 5], 1)
    parts = between(parts / BORDER, (0.3, 0.7))
    skin, hair = parts[:, :1], parts[:, 1:3].sum(1, keepdim=True)
    hue = hue * between(hue.norm(dim=1, keepdim=True), GREY)
    wanted = _coordinates(tone, (hue + COOL * (1 - tone)) * VIVID * (1 - hair / 3) * between(tone, (-0.05, 0.3)))
    costs = torch.cdist(wanted, inks).square() + 2 * (-wanted[:, 1:] @ inks[:, 1:].T).clamp(min=0)  # opposite hues
    redness = [each[:, 1] - each[:, 2] for each in (wanted, inks)]
    costs += (redness[1] - redness[0][:, None]).clamp(min=0).square()  # red is noticed where it does not belong
    costs[:, :1] *= (1 - medium.bare * (1 - parts[:, 4:])) * (1 - parts[:, 3:4] / 2)  # in doubt, ground stays bare
    costs += (2 * skin + hair * colours.mean(1)) * _unlike_skin(colours) - USUAL * (shares + 0.01).log()

    own, other = torch.cat([shapes.pairs, shapes.pairs.flip(0)], 1)
    lengths, contrast = shapes.borders.repeat(2, 1).T[..., None]
    share = lengths / torch.zeros_like(tone).index_add_(0, own, lengths)[own]
    kin = (parts[own, :4] * parts[other, :4]).sum(1, keepdim=True)
    foreign = (parts[own] - parts[other]).abs().amax(1, keepdim=True)
    edge = (10 * contrast / lengths).clamp(max=1.2)
    step = (wanted[own] - wanted[other]) * edge * (1 - 0.4 * kin)
    distinct = step.square().sum(1, keepdim=True).clamp(max=0.14) + 0.05 * foreign - 0.04 * kin - 0.11 + 0.065 * edge
    merging = APART * distinct * share - TIDY * lengths / shapes.weights[own, None]
    chances = (-costs / 0.03).softmax(1)
    for turn in range(ROUNDS):
        astray = torch.cdist(chances[other] @ inks + step, inks).square()
        total = costs.index_add(0, own, merging * chances[other] + STEPS * share * astray)
        chances = chances.lerp((-total / (0.03 * 0.8**turn)).softmax(1), 0.5)
    return chances.argmax(1)


def _unlike_skin(colours: Tensor) -> Tensor:
    """How far each of [k, 3] is from any skin's or hair's colour: too green, too blue, too red or too yellow."""
    red, green, blue = colours.T
    return torch.stack([green - red + 0.02, blue - green, red - green - 0.3, green - blue - 0.25]).clamp(min=0).sum(0)


def _coordinates(tones: Tensor, hues: Tensor) -> Tensor:
    strength = hues.norm(dim=1, keepdim=True) + 1e-6
    return torch.cat([TONE * tones, hues * STRONGEST * torch.tanh(strength / STRONGEST) / strength], 1)
