"""Following a key from frame to frame. What still holds is carried, and only what has worn off is searched for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..flow import blurred, opencv, sampled, shifts
from . import tuning
from .fit import Fit, broad, common, continued, looked_up, relaxed, seams, softened

Search = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trace:
    """Where a frame has its paint from, at the tracked size.

    The map `tracked` follows each place of the key, and goes on behind whatever hides it. The map `found` is a
    patchwork of places that look alike, and `share` [h, w] is how much of that shows. `harm` is that of what shows.
    """

    tracked: np.ndarray
    found: np.ndarray
    share: np.ndarray
    harm: np.ndarray

    @staticmethod
    def at_key(small: np.ndarray) -> Trace:
        still, none = np.zeros_like(small[..., :2]), np.zeros_like(small[..., 0])
        return Trace(still, still, none, none)

    @property
    def lacking(self) -> float:
        """The part of the frame that is like nothing in the key."""
        return float(np.mean(self.harm > 1))

    def moved(self, before: np.ndarray, now: np.ndarray, photo: np.ndarray, search: Search) -> Trace:
        """From one reduced frame to another. `photo` is the key's, softened."""
        fit, moves = Fit(softened(now), photo), shifts(now, before)
        then = fit.places + moves
        tracked, harm = _tracked(fit, looked_up(self.tracked, then) + moves)
        share, worn = sampled(self.share, then), harm > 1
        if not worn.any() and not share.any():
            return Trace(tracked, tracked, share, harm)
        carried = _where(share > 0, looked_up(self.found, then) + moves, tracked)
        found, own = _found(fit, carried, search(now, tracked))
        wanted = (harm > np.where(share > 0.5, tuning.SOUND, 1)) & (
            harm > np.where(share > 0.5, 1, tuning.BETTER) * own
        )
        pace = tuning.FADE * np.maximum(np.abs(harm - own), 1) ** 2
        share = (share + pace * (2 * blurred(np.float32(1) * wanted, 1) - 1)).clip(0, 1)
        return Trace(tracked, found, share, harm + share * (own - harm))


def _tracked(fit: Fit, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map, corrected, and mended from its sound parts; and its harm."""
    mismatch = fit.mismatch(offsets)
    rigid = common(offsets, mismatch < tuning.SOUND)
    offsets = relaxed(offsets - rigid) + rigid
    for _ in range(tuning.ROUNDS):
        offsets = fit.aligned(offsets, _trust(mismatch))
    harm = fit.harm(offsets)
    sound = opencv().dilate(harm, None, iterations=2) < tuning.SOUND
    if sound.all() or not sound.any():
        return offsets, harm
    mended = continued(offsets - rigid, sound) + rigid
    for _ in range(2):
        mended = _where(sound, mended, fit.aligned(mended, _trust(fit.mismatch(mended))))
    other = fit.harm(mended)
    taken = (blurred(other - harm, 2) < 0) & (other < 1)
    return _where(taken, mended, offsets), np.where(taken, other, harm)


def _found(fit: Fit, carried: np.ndarray, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The better of two patchworks in each place, and its harm."""

    def priced(offsets: np.ndarray) -> np.ndarray:
        return broad(fit.mismatch(offsets) + np.float32(tuning.SEAM) * seams(offsets), tuning.PIECE)

    cost = priced(fresh)
    for far in tuning.SPREADS:
        for step in ((far, 0), (0, far), (-far, 0), (0, -far)):
            other = priced(offered := sampled(fresh, fit.places + np.array(step, np.float32)))
            fresh, cost = _where(other < cost, offered, fresh), np.minimum(other, cost)
    fresh, carried = (fit.aligned(relaxed(each), np.ones_like(cost)) for each in (fresh, carried))
    new, old = fit.harm(fresh), fit.harm(carried)
    taken = broad(tuning.LOYALTY * new + 0.1 - old, tuning.PIECE) < 0
    return _where(taken, fresh, carried), np.where(taken, new, old)


def _trust(harm: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.square(np.square(harm))))


def _where(chosen: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray(opencv().copyTo(first, chosen.view(np.uint8), second.copy()))
