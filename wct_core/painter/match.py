"""Whitening and colouring each part to its like in the style, and finding each place's piece there."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.devices import together_to
from ..engine.fields import pool
from ..transform.moments import Moments
from ..transform.transfer import matching_map
from . import schedules, search
from .atlas import demanded
from .bank import Bank
from .lots import Lots, sampled
from .maps import STRIDE, rows
from .parts import SKIN, counted
from .schedules import Pass
from .search import Matches
from .sketch import Sketch

NEAR_IN_FACE = 0.3  # of its width: a piece from any farther away suits less than one from no face


def coloured(features: Tensor, own: Moments, wanted: Moments, sketch: Sketch, methods: tuple[str, str]) -> Tensor:
    """Each part whitened from its `own` moments by the first method, and coloured to the `wanted` by the second."""
    ridge = schedules.RIDGE / features.shape[1] * torch.eye(features.shape[1])
    own, wanted = (replace(each, covariance=each.covariance + ridge) for each in (own, wanted))
    move, change = matching_map(own, wanted, *methods), torch.zeros_like(features)
    matrices, offsets = together_to(features.device, [move.matrix, move.offset])
    for part, share in enumerate(rows(sketch.parts).T):
        if own.count[part] > 1:
            change.addcmul_(share[:, None], torch.addmm(offsets[part], features, matrices[part].T) - features)
    return features + change * rows(sketch.free)


def unit(features: Tensor) -> Tensor:
    """Unit vectors, with one more channel, which keeps a faint place from matching a strong one of the same kind."""
    return F.normalize(F.pad(features, (0, 1), value=schedules.FAINT), dim=1)


def matched(features: Tensor, sketch: Sketch, bank: Bank, start: Matches, how: Pass, lots: Lots) -> Matches:
    atlas, own, colours = bank.atlas, rows(sketch.parts), bank.colours
    theirs = counted(bank.at(atlas.parts), sketch.common)
    colour = schedules.COLOUR * (1 + atlas.breadth / 2) * rows(0.3 + 0.7 * sketch.hold)
    terms = (  # what a place asks for, and what a key offers
        (unit(features), unit(bank.features)),
        # With the next, this is the squared distance.
        (colour * rows(sketch.unglazed(pool(sketch.picture, STRIDE))), colours),
        (colour, -colours.square().sum(1, keepdim=True) / 2),
        (schedules.DIRECTION * rows(sketch.direction), bank.at(atlas.direction)),
        *((like * own[:, part, None], theirs[:, part, None]) for part, like in enumerate(schedules.LIKE)),
        (schedules.STRAY * (own[:, SKIN, None] - 1), theirs[:, SKIN, None]),
        *_on_faces(sketch, bank),
        (-schedules.CALM * rows(sketch.plain), bank.at(atlas.busy)),
    )
    queries, keys = (torch.cat(each, 1) for each in zip(*terms, strict=True))

    offers = sampled(demanded(theirs, bank.weight, own.mean(0)), min(how.samples, len(keys)), lots)
    bids = search.bidders(queries, lots)
    costs = search.prices(bids, keys, offers, schedules.DEAREST) + search.BARRED * ~bank.usable
    costs += bank.at(atlas.signed)[:, 0]
    if len(atlas.shares) > 1:
        pools = F.interpolate(atlas.pools, scale_factor=1 / bank.reduction).flatten().long()
        costs += _pool_prices(bids @ keys[offers].T - costs[offers], pools[offers], atlas.shares)[pools]
    on_skin = schedules.SKIN_COHERENCE * sketch.skin * sketch.parts[:, SKIN, None] * (1 - sketch.features)
    coherence = how.coherence * (2 - sketch.fidelity.clamp(max=1) + on_skin)[0, 0]
    return search.search(queries, keys, costs, offers, start, coherence, lots)


def _on_faces(sketch: Sketch, bank: Bank) -> list[tuple[Tensor, Tensor]]:
    """Eyes and lips go only to eyes and lips, and skin to the same place in a face (after Fišer et al., 2017)."""
    (features, own), theirs = rows(sketch.landmarks).split(2, 1), bank.at(bank.atlas.landmarks[:, 2:])
    offered = bank.at(F.max_pool2d(bank.atlas.landmarks[:, :2].contiguous(), 5, 1, 2))  # a piece reaches so far
    face, styles = rows(sketch.parts[:, SKIN, None] * sketch.faces), bank.at(bank.atlas.faces)
    near = schedules.POSITION * face
    return [
        (schedules.MISPLACED * (features - 1), offered),
        (schedules.NOSTRIL * (features.amax(1, keepdim=True) - 1), bank.at(bank.atlas.features * bank.atlas.busy)),
        (2 * near * own, styles * theirs),  # with the next two, this is the squared distance
        (near, -styles * theirs.square().sum(1, keepdim=True)),
        (near * (NEAR_IN_FACE**2 - own.square().sum(1, keepdim=True)), styles),
    ]


def _pool_prices(worth: Tensor, pools: Tensor, shares: Tensor) -> Tensor:
    """What each pool of a blend must cost, to win its share of the bids. `worth` is [bids, offers]."""
    best = torch.stack([worth.where(pools == n, -9).amax(1) for n in range(len(shares))], 1)
    prices = torch.zeros_like(shares)
    for _ in range(60):
        won = ((best - prices) / search.SOFTNESS).softmax(1).mean(0)
        prices += search.SOFTNESS * ((won + 1e-4) / shares).log().clamp(-1, 1)
    return prices
