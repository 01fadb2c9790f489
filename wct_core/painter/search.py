"""Finding, for each place of a picture, the key that serves its query best: the one with the highest dot product."""

from __future__ import annotations

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from .lots import Lots

AROUND = (0, 1), (1, 0), (0, -1), (-1, 0)
HOPS = 2, 1, 1  # from how far away a place is offered its neighbours' pieces, in each round
JITTER, JITTERS = 0.07, 251  # keeps the places of a plain area from all choosing one piece; kinds of that noise
BIDDERS, SOFTNESS, ROUNDS = 256, 0.03, 4  # of setting prices
DISCOUNT = 0.1  # more would draw in what nothing resembles
BARRED = 99.0  # the price of a key that has no weight


@dataclass(frozen=True, eq=False)
class Matches:
    """`places` [h, w] holds the number of a key for each place. The keys lie `width` to a line, and are `count`."""

    places: Tensor
    width: int
    count: int

    def continued(self, down: int, across: int) -> Tensor:
        """For each place, the key that goes on with the piece of the neighbour that lies so far away."""
        (height, width), device = self.places.shape, self.places.device
        rows, columns = (torch.arange(n, device=device) for n in (height, width))
        other_rows, other_columns = (rows + down).clamp(0, height - 1), (columns + across).clamp(0, width - 1)
        steps = (rows - other_rows)[:, None] * self.width + columns - other_columns
        return (self.places[other_rows][:, other_columns] + steps).clamp(0, self.count - 1)

    def enlarged(self, factor: int, lots: Lots) -> Matches:
        """The same pieces on a finer grid. A place takes one of the nearest at random, or they would stay square."""
        (height, width), device = self.places.shape, self.places.device
        rows, columns = (torch.arange(side * factor, device=device) for side in (height, width))
        rows, moves = rows[:, None], lots.integers(factor, 4, len(rows), len(columns))
        down = ((rows + moves[0] - moves[1]) // factor).clamp(0, height - 1)
        across = ((columns + moves[2] - moves[3]) // factor).clamp(0, width - 1)
        coarse, line = self.places[down, across], self.width * factor
        new_rows, new_columns = (coarse // self.width - down) * factor + rows, (coarse % self.width - across) * factor
        places = new_rows * line + new_columns + columns
        return Matches(places.clamp(0, self.count * factor**2 - 1), line, self.count * factor**2)


def bidders(queries: Tensor, lots: Lots) -> Tensor:
    return queries[lots.integers(len(queries), BIDDERS)]


def prices(bids: Tensor, keys: Tensor, offers: Tensor, dearest: float) -> Tensor:
    """What each key costs: more if many want it, by Sinkhorn's iteration on the queries `bids` and the `offers`."""
    worth = bids @ keys[offers].T / SOFTNESS
    best = worth.amax(1, keepdim=True)
    kernel = (worth - best).clamp(min=-40).exp()
    supply = torch.ones_like(kernel[0])
    for _ in range(ROUNDS):
        supply = 1 / (1 / (kernel @ supply) @ kernel + 1e-12)
    urgency = -best[:, 0] - (kernel @ supply).log()
    demand = torch.cat([torch.addmm(urgency, x, bids.T, alpha=1 / SOFTNESS).logsumexp(1) for x in keys.split(4096)])
    return (SOFTNESS * (demand - demand[offers].median())).clamp(-DISCOUNT, dearest)


def search(
    queries: Tensor, keys: Tensor, costs: Tensor, offers: Tensor, start: Matches, coherence: Tensor, lots: Lots
) -> Matches:
    """Each place tries the `offers`, its key in `start`, and then its neighbours' finds, as PatchMatch does. It pays a
    key's `costs`, and earns its `coherence` [h, w] if all four neighbours go on with its piece.
    """
    keys, queries = torch.cat([keys, -costs[:, None]], 1), F.pad(queries, (0, 1), value=1)
    grid = start.places.shape

    def worth(places: Tensor) -> Tensor:
        return keys.index_select(0, places.flatten()).mul_(queries).sum(1).view(grid)

    found = offers[_best(queries, keys[offers], lots)].view(grid)
    found = found.where(worth(found) > worth(start.places) + coherence, start.places)
    value = worth(found)
    for hop in HOPS:
        matches, nudges = Matches(found, start.width, start.count), lots.integers(3, 2, *grid) - 1
        resting = lots.uniform(*grid) < 0.2  # or neighbours would swap for ever
        near = torch.stack([matches.continued(*step) for step in AROUND])
        nudged = (found + nudges[0] * start.width + nudges[1]).clamp(0, start.count - 1)
        best = value + coherence / 4 * (near == found).sum(0)
        for places in (*(matches.continued(hop * down, hop * across) for down, across in AROUND), nudged):
            own = worth(places)
            total = own + coherence / 4 * (near == places).sum(0)
            stays = (total <= best) | resting
            found, value, best = found.where(stays, places), value.where(stays, own), best.where(stays, total)
    return Matches(found, start.width, start.count)


def _best(queries: Tensor, keys: Tensor, lots: Lots) -> Tensor:
    noise, kinds = JITTER * lots.uniform(JITTERS, len(keys)), lots.integers(JITTERS, len(queries))
    count, found = max(1, (1 << 18 if queries.is_cpu else 1 << 24) // len(keys)), []
    for part, kind in zip(queries.split(count), kinds.split(count), strict=True):
        worth = noise.index_select(0, kind).addmm_(part, keys.T)
        # NumPy's argmax is vectorised, and torch's, on a CPU, is not.
        found.append(torch.from_numpy(worth.numpy().argmax(1)) if worth.is_cpu else worth.argmax(1))
    return torch.cat(found)
