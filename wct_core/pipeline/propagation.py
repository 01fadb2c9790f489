"""Painted keys, spread over a clip."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Size, Stored, resized
from ..images.picture import as_float, in_colour
from ..looks.settings import Settings
from ..model.model import Model
from ..motion.coats import Frame
from ..motion.flow import scaled_to
from ..motion.keyframes.advice import NEARBY, better_frame
from ..motion.keyframes.key import Key
from ..motion.keyframes.plan import Anchor, Span, lender, spans_of
from ..motion.keyframes.trace import Trace
from ..motion.keyframes.turning import turned
from ..steps.canvas import composite
from ..steps.pixels import Pixels
from .clips import Read, frame_of, with_masks
from .regions import Area, mask_at

REVISION = 2  # raise it whenever the frames change, so that a half-done clip is begun again
MOST_STRETCH = 0.025  # of a key's shape, since models round the sides of what they paint
SETTLING = 3  # steps in which borrowed paint finds its places


class Painted(NamedTuple):
    """A key as it was given: one picture, and what to call it."""

    name: str
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class Propagation:
    """`keys` go by their frames' numbers. `mask` is as for an `Area`, and has one entry, or one for each frame."""

    keys: Mapping[int, Painted]
    shots: Sequence[range]
    model: Model
    mask: Any = None

    @cached_property
    def spans(self) -> list[Span]:
        return spans_of(self.shots, self.keys)

    def check(self, read: Read) -> None:
        """Refuses keys that cannot be of their frames, and warns of those that seem not to be."""
        count = self.shots[-1].stop
        for number, (name, pixels) in sorted(self.keys.items()):
            if number >= count:
                raise WCTError(
                    f"{name} is for frame {number}, but frames are counted from 0, and the last is {count - 1}."
                )
            near = range(max(number - NEARBY, 0), min(number + NEARBY + 1, count))
            frames = dict(zip(near, map(frame_of, read(near)), strict=True))
            (height, width), (rows, columns) = frames[number].full.shape[:2], pixels.size
            if abs(columns * height / rows / width - 1) > MOST_STRETCH + 1 / min(rows, columns):
                raise WCTError(
                    f"{name} is {columns}x{rows}, and frame {number} is {width}x{height}. Give the key that shape."
                )
            paint = _paint(pixels, (height, width))
            if paint.shape[2] == 4 and not paint.any():
                raise WCTError(f"{name} is all transparent, so it paints nothing. Export it with its paint.")
            if (better := better_frame(paint, number, {n: each.small for n, each in frames.items()})) is not None:
                warnings.warn(
                    f"{name} is more like frame {better} than its frame {number}. Frames are counted from 0.",
                    stacklevel=2,
                )
            elif paint.shape[2] == 3 and np.abs(paint - frames[number].full).max() < 2 / 255:
                warnings.warn(f"{name} is its frame, unpainted. Paint it, or leave it out.", stacklevel=2)
        for shot in (shot for shot in self.shots if not any(number in shot for number in self.keys)):
            warnings.warn(
                f"The shot of frames {shot[0]} to {shot[-1]} has no key, so it borrows paint from frame "
                f"{lender(shot, self.keys)}. A key of its own would look better.",
                stacklevel=2,
            )

    def frames(self, read: Read, span: Span, engine: Engine) -> Iterator[tuple[Tensor, float]]:
        """Each frame [1, H, W, 3 or 4], and the part of it that had no good match."""
        quiet, size = engine.quiet(), frame_of(next(read(span.frames[:1])))
        keys = {number: self._key(number, read, size, quiet) for number in span.keys}
        later = self._backwards(read, span, span.end, keys[span.end.key], engine) if span.end else {}
        trace, before = span.start and _reached(read, span.start, keys[span.start.key], quiet), None
        shot = next(each for each in self.shots if span.frames.start in each)
        run = with_masks(read, span.frames, shot, [self.mask], quiet)
        for number, (pixels, masks) in zip(engine.progress.each(span.frames, share=1), run, strict=True):
            frame, time, sides = frame_of(pixels), span.turn(number), list[tuple[Key, Trace]]()
            if span.start and trace and time < 1:
                trace = trace if before is None else keys[span.start.key].followed(trace, before, frame.small)
                sides.append((keys[span.start.key], trace))
            if span.end and time > 0:
                sides.append((keys[span.end.key], later.pop(number)))
            (paint, *other), traces = [key.painted(frame, each) for key, each in sides], [each for _, each in sides]
            paint, before = turned(paint, other[0], (traces[0], traces[1]), time) if other else paint, frame.small
            mask = masks(mask_at(self.mask, slice(number, number + 1)))
            layer = Stored(torch.from_numpy(paint).permute(2, 0, 1)[None], engine.device)
            shown = composite(pixels.rgb(quiet), [(layer, Area(mask).fitted(pixels, Settings(), quiet))])
            yield pixels.repainted(shown, quiet), float(np.mean(np.minimum.reduce([each.harm for each in traces]) > 1))

    def _key(self, number: int, read: Read, like: Frame, engine: Engine) -> Key:
        photo = scaled_to(frame_of(next(read([number]))).small, *like.small.shape[:2])
        return Key(photo, _paint(self.keys[number].pixels, like.full.shape[:2]), self.model, engine)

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


def _paint(pixels: Pixels, size: Size) -> np.ndarray:
    """Float32 [H, W, 3], or 4 with colours times alpha if any of it is transparent."""
    paint = in_colour(as_float(pixels.tensor.cpu())).clamp(0, 1)
    colours, alpha = paint[..., :3], paint[..., 3:]
    paint = torch.cat([colours * alpha, alpha], -1) if (alpha < 1).any() else colours
    scaled = resized(Stored(paint.permute(0, 3, 1, 2), paint.device), size).read_all()
    return scaled[0].permute(1, 2, 0).clamp(0, 1).contiguous().numpy()
