"""From matches to a picture: overlapping pieces of the atlas's own pixels."""

from __future__ import annotations

import torch
from torch import Tensor

from ..engine.devices import together_to
from ..engine.fields import Field, Size, Window
from .search import Matches


class Pieces(Field):
    """A picture of `size`, in which each match shows its piece of `source` [H, W, C], fading into its neighbours'.

    `source` is the atlas, and the picture is the matched one, both `zoom` times as large. Pieces are only ever moved
    by whole pixels, which keeps them sharp.
    """

    def __init__(self, matches: Matches, source: Tensor, size: Size, zoom: float = 1) -> None:
        super().__init__(1, source.shape[-1], size, footprint=3 * source.shape[-1] + 4)
        self.matches, self.source, self.pitch = matches, source, matches.index.stride * zoom

    def read(self, window: Window) -> Tensor:
        width, pixels = self.matches.index.width, self.source.flatten(0, 1).squeeze(1)
        (above, below, down), (before, after, across) = (self._taps(window, axis) for axis in (0, 1))
        span = Window(window.frames, int(above[0]), int(below[-1]) + 1, int(before[0]), int(after[-1]) + 1)
        places = self.matches.places.read(span)[0, 0].long()
        device, (own_rows, own_columns) = places.device, span.positions(places.device)
        shifts = ((places // width - own_rows[:, None]) * self.pitch).round().int() * self.source.shape[1]
        shifts += ((places % width - own_columns) * self.pitch).round().int()
        rows, columns = (each.int() for each in window.positions(device))
        starts = rows[:, None] * self.source.shape[1] + columns
        taps = together_to(
            device, [above - span.top, below - span.top, before - span.left, after - span.left, down, across]
        )
        (above, below, before, after), down, across = (
            (x.long() for x in taps[:4]),
            taps[4][:, None, None],
            taps[5][:, None],
        )

        def piece(shift: Tensor, row: Tensor) -> Tensor:
            where = shift.index_select(0, row).add_(starts).clamp_(0, len(pixels) - 1)
            return pixels.index_select(0, where.flatten()).view(*where.shape, -1).float()

        left, right = (
            piece(shift, above).lerp_(piece(shift, below), down)
            for shift in (shifts[:, column] for column in (before, after))
        )
        return left.lerp_(right, across).permute(2, 0, 1)[None]

    def _taps(self, window: Window, axis: int) -> tuple[Tensor, Tensor, Tensor]:
        """Along an axis, the two places between which each pixel lies, and the second one's weight."""
        at = (window.positions(torch.device("cpu"))[axis].double() + 0.5) / self.pitch - 0.5
        first, last = at.floor(), self.matches.places.size[axis] - 1
        weight = (at - first).float()
        return first.long().clamp(0, last), (first.long() + 1).clamp(0, last), weight * weight * (3 - 2 * weight)
