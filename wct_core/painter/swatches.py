"""Which parts of a style's pictures are painted from, at what size, and where each lies in the atlas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import Size
from ..images.frames import without_frame
from ..styles.style import Pool
from .maps import COARSEST

MOST_PIXELS = 3 << 19  # of all swatches together, before they are mirrored
LEAST_SIDE, LONGEST_SIDE = 64, 2048
LEAST_SHRINKING = 0.7  # of a picture with too little room, before it loses its margins


@dataclass(frozen=True, eq=False)
class Swatch:
    """A cut of a picture, uint8 [h, w, 4], that is drawn at `size` with its top left at `corner`, beside its mirror
    image. `pool_number` is that of its pool in a blend.
    """

    picture: Tensor
    size: Size
    pool_number: int
    corner: tuple[int, int] = (0, 0)

    @property
    def resolution(self) -> float:
        """The picture's pixels per pixel of the atlas, along a side."""
        return len(self.picture) / self.size[0]

    def box(self, zoom: float = 1) -> tuple[slice, slice]:
        """Its rows and columns in an atlas that is `zoom` times as large."""
        (top, left), (height, width) = self.corner, self.size
        left = round(left * zoom)
        return slice(round(top * zoom), round((top + height) * zoom)), slice(left, left + 2 * round(width * zoom))

    def draw(self, atlas: Tensor, zoom: float) -> None:
        """Writes itself to a uint8 atlas [H, W, 4]. What is masked out is first replaced by the mean colour."""
        into, shown, picture = atlas[self.box(zoom)], _shown(self.picture)[..., None], self.picture.clone()
        size, picture[..., 3] = (len(into), into.shape[1] // 2), 255
        if not shown.all():
            mean = (picture * shown).sum((0, 1)) // shown.sum().clamp(min=1)
            picture = torch.where(shown, picture, F.pad(mean[:3], (0, 1)).to(torch.uint8))
        drawn = F.interpolate(picture[None].permute(0, 3, 1, 2), size, mode="bicubic", antialias=True)[0]
        into[:, : size[1]] = drawn.permute(1, 2, 0)
        into[:, size[1] :] = into[:, : size[1]].flip(1)
        into[0, :, 3] = into[:, [0, size[1] - 1, size[1]], 3] = (
            0  # no piece may run across the mirror, or off the swatch
        )


def swatches_of(pools: Sequence[Pool], scale: float) -> tuple[list[Swatch], Size]:
    """The pools' pictures at `scale` times their analysed size, and the size of the atlas that holds them."""
    swatches = []
    for pool_number, pool in enumerate(pools):
        room = MOST_PIXELS / len(pools) / len(pool.pictures)
        for picture, original in zip(pool.pictures, pool.originals or pool.pictures, strict=True):
            swatches.append(_fitted(_trimmed(original), scale * len(picture) / len(original), room, pool_number))
    return _packed(swatches)


def _shown(picture: Tensor) -> Tensor:
    return picture[..., 3] > picture[..., 3].max() // 2


def _trimmed(picture: Tensor) -> Tensor:
    """Without the margins that are masked out or, if there is no mask, without the frame of a scan."""
    shown = _shown(picture)
    if not shown.all():
        rows, columns = (shown.any(axis).nonzero() for axis in (1, 0))
        return picture[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else picture
    return without_frame(picture)


def _fitted(picture: Tensor, scale: float, room: float, pool_number: int) -> Swatch:
    """A picture with too little room gives up some of its scale, and then its margins. A tiny one is repeated."""
    scale *= min(1, max(LEAST_SHRINKING, math.sqrt(room / picture[..., 0].numel()) / scale))
    kept = min(1, math.sqrt(room / picture[..., 0].numel()) / scale)
    size = []
    for axis in (0, 1):
        have = picture.shape[axis]
        side = max(LEAST_SIDE, round(min(have * scale * kept, LONGEST_SIDE) / COARSEST) * COARSEST)
        length = max(1, round(side / scale))
        if length > have + COARSEST / scale:
            turns = torch.arange(length) % (2 * have)
            picture = picture.index_select(axis, turns.minimum(2 * have - 1 - turns))
        elif length < have - COARSEST / scale:
            shown = _shown(picture).sum(1 - axis).cumsum(0)
            middle = int(torch.searchsorted(shown, (shown[-1] + 1) // 2))
            picture = picture.narrow(axis, min(max(middle - length // 2, 0), have - length), length)
        size.append(side)
    return Swatch(picture, (size[0], size[1]), pool_number)


def _packed(swatches: list[Swatch]) -> tuple[list[Swatch], Size]:
    """In rows, tallest first."""
    width, placed = 2 * max(each.size[1] for each in swatches), []
    top = bottom = left = 0
    for swatch in sorted(swatches, key=lambda each: -each.size[0]):
        if left + 2 * swatch.size[1] > width:
            top, left = bottom, 0
        placed.append(replace(swatch, corner=(top, left)))
        bottom, left = max(bottom, top + swatch.size[0]), left + 2 * swatch.size[1]
    return placed, (bottom, width)
