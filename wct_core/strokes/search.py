"""Finding, for each place of a picture, the place of the atlas that serves it best."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..engine.cache import cached
from ..engine.engine import Engine
from ..engine.fields import Field, Size, Window
from ..engine.local import Local
from . import tuning
from .index import EXTRAS, Index

MOST_BIDS = 1 << 25  # bounds the memory of setting prices
LOTS = 251  # the period of the random numbers that are fixed to the picture's grid
LOT_BITS = 20  # before torch 2.8, Apple's GPUs divide integers as float32, which is exact for these


@dataclass(frozen=True, eq=False)
class Matches:
    """`places` holds, for each position, the number of a key of `index`."""

    places: Field
    index: Index

    def carried(self, index: Index, size: Size) -> Field:
        """The same pieces as keys of a finer index, on that index's grid of `size`."""
        return _Carried(self, index, size)


class _Carried(Field):
    def __init__(self, matches: Matches, index: Index, size: Size) -> None:
        super().__init__(1, 1, size, footprint=6)
        self.matches, self.index = matches, index

    def read(self, window: Window) -> Tensor:
        coarse, factor = self.matches.index, self.matches.index.stride // self.index.stride
        outer = window.shrunk(factor).widened(1, self.matches.places.size)
        places = self.matches.places.read(outer)[0, 0].long()
        rows, columns = window.positions(places.device)
        rows, lots = rows[:, None], _lots(window, 1, places.device)
        # Each position takes one of the nearest coarse ones at random, or pieces would keep their square edges.
        down = ((rows + lots % factor - lots // 2**5 % factor) // factor).clamp(outer.top, outer.bottom - 1)
        across = ((columns + lots // 2**10 % factor - lots // 2**15 % factor) // factor).clamp(
            outer.left, outer.right - 1
        )
        own_rows, own_columns = outer.positions(places.device)
        shifts = (places // coarse.width - own_rows[:, None]) * self.index.width + places % coarse.width - own_columns
        places = shifts[down - outer.top, across - outer.left] * factor + rows * self.index.width + columns
        return places.clamp(0, len(self.index.keys) - 1).float()[None, None]


def find(queries: Field, index: Index, start: Field | None, search: tuning.Pass, seed: int, engine: Engine) -> Matches:
    """`queries` have one channel more than keys: what a place earns if all four neighbours go on with its piece.
    `start` holds keys to try first.
    """
    picks = np.unique(np.random.RandomState([seed, index.stride]).randint(len(index.usable), size=search.samples))
    sample, prices = index.usable[torch.from_numpy(picks).to(engine.device)].int(), None
    offers = index.keys[sample]
    if search.dearest or len(index.shares) > 1:
        queries = engine.store(queries)
        prices = _prices(engine.sample(queries, tuning.BIDDERS)[:, :-1], index, sample, search.dearest)
        offers[:, -1] -= prices[sample]
    jitter = _jitter(seed, index.keys.shape[1], engine.device) @ offers.T

    def improve(window: Window, tile: Tensor, first: Tensor | None = None) -> Tensor:
        asked, coherence = tile[0, :-1].permute(1, 2, 0).contiguous(), tile[0, -1] / 4
        lots = _lots(window, seed, tile.device)

        def worth(places: Tensor) -> Tensor:
            value = index.keys.index_select(0, places.flatten()).view_as(asked).mul_(asked).sum(-1)
            return value if prices is None else value - prices.index_select(0, places.flatten()).view_as(places)

        found = sample[_best(asked.flatten(0, 1), offers, jitter, (lots % LOTS).flatten())].view_as(lots)
        value = worth(found)
        if first is not None:
            other = worth(first := first[0, 0].int())
            found, value = _better(first, other, found, value, other + 4 * coherence > value)
        for turn, step in enumerate(search.steps):
            near, nudge = _neighbours(found, 1, index.width), lots // 16**turn % 64 % 9
            tried = [*_neighbours(found, step, index.width), found + (nudge // 3 - 1) * index.width + nudge % 3 - 1]
            best = value + coherence * _votes(found, near)
            for places in tried:
                other = worth(places := places.clamp(0, len(index.keys) - 1))
                total = other + coherence * _votes(places, near)
                (found, value), best = _better(places, other, found, value, total > best), best.maximum(total)
        return found[None, None].float()

    sources = (queries, start) if start else (queries,)
    field = Local(improve, *sources, channels=1, reach=sum(search.steps), footprint=3 * queries.channels)
    return Matches(engine.keep(field), index)


def _best(queries: Tensor, offers: Tensor, jitter: Tensor, lots: Tensor) -> Tensor:
    """The number of each query's best offer, after the row of `jitter` that its lot names is added to their worth."""
    rows = max(1, (1 << 18 if queries.is_cpu else 1 << 24) // len(offers))
    found = []
    for part, lot in zip(queries.split(rows), lots.split(rows), strict=True):
        worth = jitter.index_select(0, lot).addmm_(part, offers.T)
        # NumPy's argmax is vectorised, and torch's, on a CPU, is not.
        found.append(torch.from_numpy(worth.numpy().argmax(1)) if worth.is_cpu else worth.argmax(1))
    return torch.cat(found)


def _better(places: Tensor, worth: Tensor, found: Tensor, value: Tensor, wins: Tensor) -> tuple[Tensor, Tensor]:
    return torch.where(wins, places, found), torch.where(wins, worth, value)


def _votes(places: Tensor, near: list[Tensor]) -> Tensor:
    first, *others = ((each == places).view(torch.uint8) for each in near)
    return sum(others, first)


def _neighbours(found: Tensor, step: int, width: int) -> list[Tensor]:
    """For each of four directions, the key that goes on with the piece of the neighbour `step` away."""
    offers = []
    for axis, pitch in ((0, width), (1, 1)):
        length = found.shape[axis] - min(step, found.shape[axis])
        before, after = (found.narrow(axis, start, length) for start in (0, found.shape[axis] - length))
        first, last = (found.narrow(axis, start, found.shape[axis] - length) for start in (0, length))
        offers += [torch.cat([first, before + step * pitch], axis), torch.cat([after - step * pitch, last], axis)]
    return offers


def _prices(bidders: Tensor, index: Index, sample: Tensor, dearest: float) -> Tensor:
    """What each key costs [h * w]: more if many want it (unbalanced Sinkhorn), or want its part of a blend."""
    prices = bidders.new_zeros(len(index.keys))
    if dearest:
        likeness = bidders[: MOST_BIDS // len(index.usable)] @ index.keys[index.usable].T
        kernel = likeness.sub_(likeness.amax(1, keepdim=True)).div_(tuning.PRICE_SOFTNESS).clamp_(min=-40).exp_()
        scale = torch.ones_like(kernel[0])
        for _ in range(tuning.PRICE_ROUNDS):
            scale = 1 / (1 / (kernel @ scale) @ kernel + 1e-12)
            scale /= scale.log().mean().exp()
        price = -tuning.PRICE_SOFTNESS * scale.log()
        prices[index.usable] = (price - price.median()).clamp(-tuning.MOST_DISCOUNT, dearest)
    if len(index.shares) > 1:
        likeness, pools = bidders @ index.keys[sample].T - prices[sample], index.pool_numbers[sample]
        best = torch.stack([likeness.where(pools == n, -9).amax(1) for n in range(len(index.shares))], 1)
        extra, shares = best.new_zeros(len(index.shares)), index.shares.to(best.device)
        for _ in range(60):
            extra += tuning.PRICE_SOFTNESS * (
                (((best - extra) / tuning.PRICE_SOFTNESS).softmax(1).mean(0) + 1e-4) / shares
            ).log().clamp(-1, 1)
        prices += extra[index.pool_numbers]
    return prices


def _lots(window: Window, seed: int, device: torch.device) -> Tensor:
    """Random integers [h, w], fixed to the grid, so that tiles agree. Divide them: MPS shifts only from torch 2.5."""
    rows, columns = window.positions(device)
    return _table(seed, device)[rows % LOTS][:, columns % LOTS]


@cached
def _table(seed: int, device: torch.device) -> Tensor:
    return torch.from_numpy(np.random.RandomState(seed).randint(1 << LOT_BITS, size=(LOTS, LOTS), dtype=np.int32)).to(
        device
    )


@cached
def _jitter(seed: int, columns: int, device: torch.device) -> Tensor:
    noise = tuning.JITTER * np.random.RandomState(seed).standard_normal((LOTS, columns))
    noise[:, -EXTRAS:] = 0
    return torch.from_numpy(noise).float().to(device)
