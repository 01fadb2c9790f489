"""Finding, for each place of a picture, the key that serves its query best: the one with the highest dot product."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.cache import cached
from . import schedules
from .lots import Lots

Step = tuple[int, int]  # down and across
AROUND = (0, 1), (1, 0), (0, -1), (-1, 0)
HOPS = 2, 1, 1  # from how far away a place is offered its neighbours' pieces, in each round
RESTING = 0.2  # of the places in each round, or neighbours would swap for ever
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

    def continued(self, *steps: Step) -> Tensor:
        """[steps, h, w]: for each place, the key that goes on with the piece of the neighbour that lies a step away."""
        neighbours, down, across = _neighbours(self.places.shape, steps, self.places.device)
        return (self.places.flatten()[neighbours] - down * self.width - across).clamp_(0, self.count - 1)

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


@cached
def _neighbours(size: torch.Size, steps: tuple[Step, ...], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The number of the place that lies each step away, or as far as the picture goes, and how far that is."""
    rows, columns = (torch.arange(n, device=device) for n in size)
    down = torch.stack([(rows + step[0]).clamp(0, size[0] - 1) for step in steps])[:, :, None]
    across = torch.stack([(columns + step[1]).clamp(0, size[1] - 1) for step in steps])[:, None]
    return down * size[1] + across, down - rows[:, None], across - columns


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
    key's `costs`, and more if others use that key. It earns its `coherence` [h, w] if all four neighbours go on with
    its piece.
    """
    keys, queries = torch.cat([keys, -costs[:, None]], 1), F.pad(queries, (0, 1), value=1)
    grid = start.places.shape

    def worth(*places: Tensor) -> Tensor:
        return torch.stack([keys.index_select(0, each.flatten()).mul_(queries).sum(1) for each in places]).view(
            -1, *grid
        )

    found = offers[_best(queries, keys[offers], lots)].view(grid)
    value, before = worth(found, start.places)
    better = value > before + coherence
    found, value = found.where(better, start.places), value.where(better, before)
    for hop in HOPS:
        matches, nudges = replace(start, places=found), lots.integers(3, 2, *grid) - 1
        nudged = (found + nudges[0] * start.width + nudges[1]).clamp(0, start.count - 1)
        offered = matches.continued(*((hop * down, hop * across) for down, across in AROUND))
        tried = torch.cat([found[None], offered, nudged[None]])
        values = torch.cat([value[None], worth(*tried[1:])])
        uses = torch.ones_like(costs).index_add_(0, found.flatten(), torch.ones_like(value).flatten())[tried]
        uses[0] -= 1
        near = (matches.continued(*AROUND)[:, None] == tried).sum(0, dtype=value.dtype)
        best = (values + coherence / 4 * near - schedules.REUSE * uses.log()).max(0, keepdim=True).indices
        best = best * (lots.uniform(*grid) > RESTING)
        found, value = tried.gather(0, best)[0], values.gather(0, best)[0]
    return replace(start, places=found)


def _best(queries: Tensor, keys: Tensor, lots: Lots) -> Tensor:
    noise, kinds = JITTER * lots.uniform(JITTERS, len(keys)), lots.integers(JITTERS, len(queries))
    count, found = max(1, (1 << 18 if queries.is_cpu else 1 << 24) // len(keys)), []
    for part, kind in zip(queries.split(count), kinds.split(count), strict=True):
        worth = noise.index_select(0, kind).addmm_(part, keys.T)
        # NumPy's argmax is vectorised, and torch's, on a CPU, is not.
        found.append(torch.from_numpy(worth.numpy().argmax(1)) if worth.is_cpu else worth.argmax(1))
    return torch.cat(found)
