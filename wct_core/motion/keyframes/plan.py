"""Which keys paint which frames. A clip is cut into spans, each of which can be painted alone."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

LONGEST_SPAN, HANDOVER = 96, 12  # frames
MOST_STEPS = 24  # by which a key reaches a distant anchor


class Anchor(NamedTuple):
    """A `frame` whose paint is fixed. It is that of the frame `key`, followed from `root`, which is another frame only
    in a shot that borrows.
    """

    frame: int
    key: int
    root: int

    @property
    def route(self) -> list[int]:
        """The frames by which its paint gets there."""
        steps = min(abs(self.frame - self.root), MOST_STEPS)
        return [self.root, *(self.root + round((self.frame - self.root) * (n + 1) / steps) for n in range(steps))]


class Span(NamedTuple):
    """`start` is at the first of the `frames`, and `end` just after the last. One of them may be missing."""

    frames: range
    start: Anchor | None
    end: Anchor | None

    @property
    def keys(self) -> list[int]:
        return sorted({anchor.key for anchor in (self.start, self.end) if anchor})

    def turn(self, number: int) -> float:
        """How far a frame has turned from the start's paint to the end's. Of one key, the nearer anchor leads."""
        if not (self.start and self.end):
            return float(self.start is None)
        length = len(self.frames) if self.start.key != self.end.key else min(HANDOVER, len(self.frames))
        first = self.frames.start if self.end.root >= self.end.frame else self.frames.stop - length
        return min(max((number - first) / length, 0), 1)


def spans_of(shots: Sequence[range], keys: Collection[int]) -> list[Span]:
    spans = []
    for shot in shots:
        roots = [Anchor(n, n, n) for n in sorted(keys) if n in shot] or [_borrowed(shot, keys)]
        first, last = roots[0], roots[-1]
        anchors: list[Anchor | None] = [None] * (first.frame > shot.start)
        anchors += [first._replace(frame=n) for n in _cuts(shot.start, first.frame)]
        for one, other in pairwise(roots):
            cuts = _cuts(one.frame, other.frame, odd=True)  # so that they turn in the middle
            anchors += [one, *((one if 2 * i < len(cuts) else other)._replace(frame=n) for i, n in enumerate(cuts))]
        anchors += [last, *(last._replace(frame=n) for n in _cuts(last.frame, shot.stop)), None]
        for start, end in pairwise(anchors):
            spans.append(Span(range(start.frame if start else shot.start, end.frame if end else shot.stop), start, end))
    return spans


def lender(shot: range, keys: Collection[int]) -> int:
    """The key that is nearest to a shot."""
    return min(sorted(keys), key=lambda key: max(shot[0] - key, key - shot[-1]))


def _borrowed(shot: range, keys: Collection[int]) -> Anchor:
    key = lender(shot, keys)
    root = shot[0] if key < shot[0] else shot[-1]
    return Anchor(root, key, root)


def _cuts(start: int, stop: int, odd: bool = False) -> list[int]:
    count = math.ceil((stop - start) / LONGEST_SPAN) | odd
    return [start + (stop - start) * n // count for n in range(1, count)]
