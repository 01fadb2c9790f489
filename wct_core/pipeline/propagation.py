"""Painted keys, spread over a clip."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Size, Stored
from ..looks.settings import Settings
from ..model.model import Model
from ..motion.flow import reduced, scaled_to
from ..motion.keyframes.key import Key
from ..motion.keyframes.plan import Anchor, Span, lender, spans_of
from ..motion.keyframes.trace import Trace
from ..motion.keyframes.turning import turned
from ..steps.canvas import composite
from ..steps.pixels import Pixels
from .clips import Read, frame_of, with_masks
from .keys import Painted
from .regions import Area, mask_at

REVISION = 2  # raise it whenever the frames change, so that a half-done clip is begun again
MARGIN = 1 / 8  # of the width of a frame that goes round, repeated on either side
SETTLING = 3  # steps in which borrowed paint finds its places


@dataclass(frozen=True, eq=False)
class Propagation:
    """`keys` go by their frames' numbers. `mask` is as for an `Area`, and has one entry, or one for each frame.

    Frames that `go_round` are followed past their sides, so that paint which leaves on one comes back on the other.
    """

    keys: Mapping[int, Painted]
    shots: Sequence[range]
    model: Model
    mask: Any = None
    go_round: bool = False

    @cached_property
    def spans(self) -> list[Span]:
        return spans_of(self.shots, self.keys)

    def warn(self) -> None:
        for shot in (shot for shot in self.shots if not any(number in shot for number in self.keys)):
            warnings.warn(
                f"The shot of frames {shot[0]} to {shot[-1]} has no key, so it borrows paint from frame "
                f"{lender(shot, self.keys)}. A key of its own would look better.",
                stacklevel=2,
            )

    def frames(self, read: Read, span: Span, engine: Engine) -> Iterator[tuple[Tensor, float]]:
        """Each frame [1, H, W, 3 or 4], and the part of it that had no good match."""
        quiet, size = engine.quiet(), next(read(span.frames[:1])).size
        margin = round(MARGIN * size[1]) * self.go_round

        def padded(pixels: Pixels) -> Pixels:
            return Pixels(pixels.tensor[:, :, torch.arange(-margin, size[1] + margin) % size[1]]) if margin else pixels

        def wide(numbers: Sequence[int]) -> Iterator[Pixels]:
            return map(padded, read(numbers))

        keys = {number: self._key(number, wide, size, margin, quiet) for number in span.keys}
        later = self._backwards(wide, span, span.end, keys[span.end.key], engine) if span.end else {}
        trace, before = span.start and _reached(wide, span.start, keys[span.start.key], quiet), None
        shot = next(each for each in self.shots if span.frames.start in each)
        run = with_masks(read, span.frames, shot, [self.mask], quiet)
        for number, (pixels, masks) in zip(engine.progress.each(span.frames, share=1), run, strict=True):
            frame, time, sides = frame_of(padded(pixels)), span.turn(number), list[tuple[Key, Trace]]()
            if span.start and trace and time < 1:
                trace = trace if before is None else keys[span.start.key].followed(trace, before, frame.small)
                sides.append((keys[span.start.key], trace))
            if span.end and time > 0:
                sides.append((keys[span.end.key], later.pop(number)))
            (paint, *other), traces = [key.painted(frame, each) for key, each in sides], [each for _, each in sides]
            paint, before = turned(paint, other[0], (traces[0], traces[1]), time) if other else paint, frame.small
            mask = masks(mask_at(self.mask, slice(number, number + 1)))
            layer = Stored(torch.from_numpy(paint[:, margin : margin + size[1]]).permute(2, 0, 1)[None], engine.device)
            shown = composite(pixels.rgb(quiet), [(layer, Area(mask).fitted(pixels, Settings(), quiet))])
            yield pixels.repainted(shown, quiet), float(np.mean(np.minimum.reduce([each.harm for each in traces]) > 1))

    def _key(self, number: int, read: Read, size: Size, margin: int, engine: Engine) -> Key:
        paint = np.pad(self.keys[number].paint(size), ((0, 0), (margin, margin), (0, 0)), "wrap")
        photo = scaled_to(frame_of(next(read([number]))).small, *reduced(paint).shape[:2])
        return Key(photo, paint, self.model, engine)

    def _backwards(self, read: Read, span: Span, end: Anchor, key: Key, engine: Engine) -> dict[int, Trace]:
        numbers = [number for number in span.frames if span.turn(number) > 0]
        smalls = [frame_of(each).small for each in read([*numbers, end.frame])]
        trace, traces = _reached(read, end, key, engine.quiet()), {}
        for number in engine.progress.each(numbers[::-1], share=len(numbers) / len(span.frames) / 2):
            trace = traces[number] = key.followed(trace, smalls.pop(), smalls[-1])
        return traces


def _reached(read: Read, anchor: Anchor, key: Key, engine: Engine) -> Trace:
    route = anchor.route
    smalls = dict(zip(sorted(route), (frame_of(each).small for each in read(sorted(route))), strict=True))
    trace, route = Trace.at_key(key.photo), [anchor.root] * SETTLING * (anchor.root != anchor.key) + route
    for before, now in engine.progress.each(list(pairwise(route))):
        trace = key.followed(trace, smalls[before], smalls[now])
    return trace
