"""Masks that move: a video or its frames, read as they are needed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.identity import Stamp
from ..images.formats import is_video
from ..images.masks import as_mask
from ..images.picture import Picture
from ..images.read import read_picture
from ..motion.carry import MOST_AHEAD

if TYPE_CHECKING:
    from ..video.read import Video

HELD = MOST_AHEAD + 2  # painting with motion looks ahead
NOISE = 4  # 8-bit steps


@dataclass(eq=False)
class Matte:
    """Like a tensor [B, h, w], it has a length and can be sliced. `files` are one video, or frames. `numbers` are those
    of its frames that count.
    """

    files: Sequence[Path]
    max_pixels: int
    numbers: range | None = None
    _held: dict[int, Tensor] = field(default_factory=dict, init=False)
    _run: tuple[int, Iterator[Tensor]] | None = field(default=None, init=False)

    def __len__(self) -> int:
        if self.numbers is not None:
            return len(self.numbers)
        return len(self._video) if is_video(self.files[0]) else len(self.files)

    def __getitem__(self, frames: slice) -> Tensor:
        masks = [self._frame(number) for number in (self.numbers or range(len(self)))[frames]]
        if len({each.shape for each in masks}) > 1:
            raise WCTError(f"The frames of the mask {self.name} are of several sizes. Give them one.")
        return torch.cat(masks)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_held": {}, "_run": None}

    @property
    def name(self) -> Path:
        return self.files[0] if len(self.files) == 1 else self.files[0].parent

    def checked(self, count: int, clip: object) -> Matte:
        if len(self) != count:
            raise WCTError(f"The mask {self.name} has {len(self)} frames, and {clip} has {count}. Give it as many.")
        return self

    def of_video(self, video: Video) -> Matte:
        """For a part of a video, it may be as long as that, or as the whole."""
        if not video.excerpt or len(self) == len(video):
            return self.checked(len(video), video.path)
        whole = _surveyed(Stamp.of(video.path), self.max_pixels)
        first = whole.stamps.index(video.stamps[0])
        return replace(self.checked(len(whole), video.path), numbers=range(first, first + len(video)))

    @property
    def _video(self) -> Video:
        return _surveyed(Stamp.of(self.files[0]), self.max_pixels)

    def _frame(self, number: int) -> Tensor:
        if not is_video(self.files[0]):
            return as_mask(read_picture(self.files[number], self.max_pixels))[:1]
        if number not in self._held:
            at, run = self._run or (0, iter(()))
            if not self._run or not at <= number < at + HELD:
                at, run = number, self._video.frames(range(number, len(self._video)))
            self._held |= {n: next(run) for n in range(at, number + 1)}
            self._held, self._run = dict(list(self._held.items())[-HELD:]), (number + 1, run)
        # Compression leaves a few steps of noise in black and in white, which must not be taken for a faint mask.
        pixels = self._held[number]
        return as_mask(Picture(pixels.where(pixels > NOISE, 0).where(pixels < 255 - NOISE, 255)))


@lru_cache(maxsize=8)
def _surveyed(stamp: Stamp, max_pixels: int) -> Video:
    from ..video.read import survey  # PyAV takes time to load

    return survey(Path(stamp.path), max_pixels=max_pixels)
