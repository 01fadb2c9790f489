"""From a run of frames to their painted layers, painting as few of them as will do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from .coats import GONE, PATCHINESS, WORN, Coat, Frame, bare, laid, thinned
from .flow import shifts

MOST_AHEAD = 6  # frames that wait for the next painted one
SOME, MUCH, MOST = 0.0005, 0.15, 0.5  # bare parts: worth painting, worth it soon, and worth it at once


def carried(
    frames: Iterator[Frame], count: int, paint: Callable[[int], Coat], ending: Sequence[Coat] = ()
) -> Iterator[list[np.ndarray]]:
    """The layers of `count` frames. `paint` gives a fresh coat for a frame, by its number.

    What the coats of earlier frames leave bare is filled from a later frame's, carried backwards. The last frames
    turn into the coats of `ending`, patch by patch.
    """

    def layers(number: int, frame: Frame, coats: Sequence[Coat]) -> list[np.ndarray]:
        if (left := count - number) <= len(ending):
            last = ending[-left]
            hidden = (3 * left / len(ending) - 2 * last.first / PATCHINESS).clip(0, 1)
            coats = [replace(last, wear=np.maximum(last.wear, WORN + (GONE - WORN) * hidden)), *coats]
        return laid(coats, frame)

    before, coats = next(frames), [paint(0)]
    yield layers(0, before, coats)
    waiting: list[tuple[int, Frame, list[Coat]]] = []
    for number, frame in enumerate(frames, 1):
        moves = shifts(frame.small, before.small)
        before, coats = frame, [coat.moved(frame.small, moves) for coat in coats]
        waiting.append((number, frame, coats))
        share, due = bare(coats), len(waiting) == MOST_AHEAD or number == count - 1
        if SOME <= share < (MOST if len(waiting) == 1 else MUCH) and not due:
            continue
        fresh = [] if share < SOME else backwards(paint(number), [each.small for _, each, _ in waiting])
        for index, (at, each, own) in enumerate(waiting):
            yield layers(at, each, [*own, *fresh[index : index + 1]])
        coats, waiting = thinned([*coats, fresh[-1]], frame) if fresh else coats, []


def backwards(last: Coat, smalls: Sequence[np.ndarray]) -> list[Coat]:
    """The coat of the last of some reduced frames, in each of them."""
    coats = [last]
    for later, earlier in pairwise(smalls[::-1]):
        coats.append(coats[-1].moved(earlier, shifts(earlier, later)))
    return coats[::-1]
