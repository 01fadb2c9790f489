"""Keys are checked against their clip. Each goes to the frame that both its name and its picture allow."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ..basics.errors import WCTError
from ..engine.fields import Size, Stored, resized
from ..images.picture import as_float, in_colour
from ..motion.flow import blurred, grey, reduced
from ..motion.keyframes.likeness import allows, likenesses
from ..motion.keyframes.names import Claim, Names
from ..steps.pixels import Pixels
from .clips import Read, frame_of

MOST_STRETCH = 0.025  # of a key's shape, since models round the sides of what they paint
# What another decoder or a JPEG changes, in 8-bit steps: the light on average, the light in a spot, and its colour.
SAVING = 4, 6, 8


class Painted(NamedTuple):
    """A key as it was given: what to call it, one picture, and what its name or number says."""

    name: str
    pixels: Pixels
    claim: Claim

    def paint(self, size: Size) -> np.ndarray:
        return _scaled(self.pixels, size)


def placed(keys: Sequence[Painted], read: Read, count: int, names: Names) -> dict[int, Painted]:
    """By their frames' numbers. Keys that are unpainted, or are another clip's, are left out with a warning."""
    if not keys:
        raise WCTError("No key was given. Paint one frame, and give it with its number.")
    paints = [reduced(key.paint(key.pixels.size)) for key in keys]
    figures = likenesses(paints, (frame_of(each).small for each in read(range(count))))
    checked = [_Checked(*each, read, names) for each in zip(keys, paints, figures, strict=True)]
    found, left_out = dict[int, Painted](), list[str]()
    for each in checked:
        if each.is_another_clips(checked):
            usual = names.of_key(each.allowed[-1][0] if each.allowed else 0, count)
            left_out.append(
                f"{each.key.name} seems to be of another clip. If it is of this one, name it like {usual}.png."
            )
        elif each.is_unpainted:
            left_out.append(f"{each.key.name} is its frame, unpainted. A key is a painted copy of a frame.")
        elif (first := found.setdefault(frame := each.frame(), each.key)) is not each.key:
            raise WCTError(f"Frame {names.label(frame)} has two keys: {first.name} and {each.key.name}. Leave one out.")
    if not found:
        raise WCTError(f"No key can be used. {' '.join(left_out)}")
    for reason in left_out:
        warnings.warn(f"Left out: {reason}", stacklevel=2)
    return found


@dataclass(frozen=True, eq=False)
class _Checked:
    """A key, its `small` paint, and its `likeness` to each frame."""

    key: Painted
    small: np.ndarray
    likeness: np.ndarray
    read: Read
    names: Names

    @cached_property
    def allowed(self) -> list[list[int]]:
        """For each number in its name, the frames that it may mean and that the picture allows, if there are any."""
        meant = self.key.claim.numbers.values()
        return [
            found
            for each in meant
            if (found := [n for n in each if n < len(self.likeness) and allows(self.likeness, n)])
        ]

    @property
    def is_recognised(self) -> bool:
        return bool(self.likeness.max() >= 1)

    @cached_property
    def is_unpainted(self) -> bool:
        """Whether it is one of the frames that are most like it, or that it names, saved again at most."""
        for frame in self.read(sorted({int(self.likeness.argmax()), *(each[0] for each in self.allowed)})):
            size = min(frame.size, self.key.pixels.size)
            paint, photo = self.key.paint(size), _scaled(frame, size)
            if paint.shape == photo.shape and _is_slight(255 * (paint - photo)):
                return True
        return False

    def is_another_clips(self, every: Sequence[_Checked]) -> bool:
        """By its name; or since it is like no frame, and is named unlike the keys that surely are this clip's."""
        claim = self.key.claim
        if claim.foreign or claim.own or not (claim.words and claim.numbers) or self.is_recognised:
            return claim.foreign
        ours = [each for each in every if each.key.claim.own or (each.is_recognised and not each.key.claim.foreign)]
        kin = (x.key.claim.words == claim.words or (x.allowed == self.allowed and x.is_unpainted) for x in ours)
        return bool(ours) and self.small.shape[2] == 3 and not any(kin)

    def frame(self) -> int:
        """Its frame, or else an error."""
        (name, pixels, claim), label, last = self.key, self.names.label, len(self.likeness) - 1
        if not claim.numbers:
            raise WCTError(f"The name of {name} tells no frame. End it in the frame's number, or move it away.")
        *_, (number, meant) = claim.numbers.items()
        if min(meant) > last and not (
            self.allowed and self.is_recognised
        ):  # an earlier number needs the picture's word
            raise WCTError(
                f"{name} is for frame {number}, but frames are counted from 0, and the last is {label(last)}."
            )
        frame = self.allowed[-1][0] if self.allowed else min(meant)
        (height, width), (rows, columns) = next(self.read([frame])).size, pixels.size
        if abs(columns * height / rows / width - 1) > MOST_STRETCH + 1 / min(rows, columns):
            raise WCTError(
                f"{name} is {columns}x{rows}, and frame {label(frame)} is {width}x{height}. Give the key that shape."
            )
        if self.small.shape[2] == 4 and not self.small.any():
            raise WCTError(f"{name} is all transparent, so it paints nothing. Export it with its paint.")
        if not self.allowed:
            raise WCTError(
                f"{name} shows frame {label(int(self.likeness.argmax()))}, and not frame {label(frame)}. Frames are "
                "counted from 0. Give it the number of the frame that it shows."
            )
        if len(frames := sorted({each[0] for each in self.allowed})) > 1:
            raise WCTError(f"{name} may be of frame {' or '.join(map(label, frames))}. Leave one number in its name.")
        return frame


def _is_slight(change: np.ndarray) -> bool:
    light = grey(change)
    found = np.abs(light).mean(), np.abs(blurred(light, 1.5)).max(), np.abs(blurred(change, 3)).max()
    return bool(np.less(found, SAVING).all())


def _scaled(pixels: Pixels, size: Size) -> np.ndarray:
    """Float32 [H, W, 3], or 4 with colours times alpha if any of it is transparent."""
    paint = in_colour(as_float(pixels.tensor.cpu())).clamp(0, 1)
    colours, alpha = paint[..., :3], paint[..., 3:]
    paint = torch.cat([colours * alpha, alpha], -1) if (alpha < 1).any() else colours
    scaled = resized(Stored(paint.permute(0, 3, 1, 2), paint.device), size).read_all()
    return scaled[0].permute(1, 2, 0).clamp(0, 1).contiguous().numpy()
