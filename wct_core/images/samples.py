"""What a decoder gives, and the one way from there to upright sRGB."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .colours import UnusableProfile, by_code_points, by_profile, is_hdr
from .metadata import Metadata

SizeCheck = Callable[[int, int, int], None]  # of width, height and frames, before anything is decoded
_FLIPS = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}


class Unsupported(Exception):
    """A sound file that we do not read. The text goes on from "it is", and ends in a remedy."""


@dataclass
class Samples:
    """One frame. `colour` [H, W, 1, 3 or 4] is grey, RGB or CMYK; it and `alpha` [H, W, 1] are uint8 or uint16.

    Its colour space is named by `code_points` (primaries and transfer, as in H.273), or else by an ICC `profile`.
    It is `turned` if the decoder has applied its EXIF `orientation` already.
    """

    colour: np.ndarray
    alpha: np.ndarray | None = None
    profile: bytes | None = None
    code_points: tuple[int, int] | None = None
    orientation: Any = 1
    turned: bool = False

    def pixels(self, notes: list[str]) -> Tensor:
        """[H, W, 3 or 4]."""
        rgb = self._srgb(notes)
        array = rgb if self.alpha is None else np.concatenate([rgb, self.alpha], -1)
        return upright(array, 1 if self.turned else self.orientation)

    def _srgb(self, notes: list[str]) -> np.ndarray:
        if self.code_points:
            if is_hdr(self.code_points[1]):
                notes.append("It is HDR, so its highlights were compressed to fit sRGB.")
            return by_code_points(_plain_rgb(self.colour), *self.code_points)
        try:
            return _plain_rgb(by_profile(self.colour, self.profile) if self.profile else self.colour)
        except UnusableProfile:
            notes.append("Its colour profile is unusable, so it was read as sRGB.")
            return _plain_rgb(self.colour)


@dataclass
class Decoded:
    """A file's frames, each [H, W, 3 or 4], and the rest of what a `Picture` holds."""

    frames: list[Tensor] = field(default_factory=list)
    metadata: Metadata = field(default_factory=Metadata)
    durations: list[float] = field(default_factory=list)
    plays: int = 1
    notes: list[str] = field(default_factory=list)
    orientation: int = 1

    def add(self, samples: Samples, duration: float = 100) -> None:
        self.frames.append(samples.pixels(self.notes))
        self.durations.append(duration)
        self.orientation = samples.orientation if samples.orientation in _FLIPS else 1

    def keep_only(self, number: int, count: int) -> None:
        self.notes.append(f"It holds {count} pictures of different sizes; only picture {number + 1} was used.")


def upright(stored: np.ndarray | Tensor, orientation: int) -> Tensor:
    """[H, W, ...] on the CPU, turned as this EXIF orientation says."""
    array = np.asarray(stored)  # torch cannot flip 16 bits
    if orientation in _FLIPS:
        array = np.flip(array.swapaxes(0, 1) if orientation > 4 else array, _FLIPS[orientation]).copy()
    return torch.from_numpy(np.ascontiguousarray(array))


def _plain_rgb(colour: np.ndarray) -> np.ndarray:
    if colour.shape[-1] == 4:
        light = (~colour).astype(np.float32)
        return np.asarray((light[..., :3] * (light[..., 3:] / np.iinfo(colour.dtype).max)).round(), colour.dtype)
    return colour if colour.shape[-1] == 3 else colour.repeat(3, -1)
