"""Fields that are others moved about: cut out, pasted in or repeated."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .fields import Field, Size, Window

Corner = tuple[int, int]  # top, left


class _Cropped(Field):
    def __init__(self, source: Field, size: Size, corner: Corner) -> None:
        super().__init__(source.batch, source.channels, size, source.footprint, source.reach)
        self.source, self.corner = source, corner

    def read(self, window: Window) -> Tensor:
        rows = list(_runs(window.top, window.bottom, self.corner[0], self.source.size[0]))
        columns = list(_runs(window.left, window.right, self.corner[1], self.source.size[1]))
        tiles = [[self.source.read(Window(window.frames, *down, *across)) for across in columns] for down in rows]
        return tiles[0][0] if len(rows) == len(columns) == 1 else torch.cat([torch.cat(row, 3) for row in tiles], 2)


def _runs(start: int, stop: int, shift: int, period: int) -> Iterator[tuple[int, int]]:
    while start < stop:
        first = (start + shift) % period
        yield first, (last := min(first + stop - start, period))
        start += last - first


def cropped(source: Field, size: Size | Window, corner: Corner = (0, 0)) -> Field:
    """A window of a field, or so much of it from this corner on. Past its edges, the field repeats."""
    if isinstance(size, Window):
        return _Cropped(source, size.size, (size.top, size.left))
    return _Cropped(source, size, corner)


class _Pasted(Field):
    def __init__(self, base: Field, patch: Field, corner: Corner) -> None:
        footprint = max(base.footprint, patch.footprint) + base.channels
        super().__init__(patch.batch, base.channels, base.size, footprint, max(base.reach, patch.reach))
        self.base, self.patch = base, patch
        self.place = Window(slice(None), corner[0], corner[0] + patch.size[0], corner[1], corner[1] + patch.size[1])

    def read(self, window: Window) -> Tensor:
        tile, (_, top, bottom, left, right) = self.base.read(window), self.place
        rows = max(top, window.top), min(bottom, window.bottom)
        both = Window(window.frames, *rows, max(left, window.left), min(right, window.right))
        if both.top < both.bottom and both.left < both.right:
            tile = tile.clone()
            both.within(window).cut(tile).copy_(self.patch.read(both.within(self.place)._replace(frames=window.frames)))
        return tile


def pasted(base: Field, patch: Field, corner: Corner = (0, 0)) -> Field:
    """Both have one number of frames."""
    return _Pasted(base, patch, corner)
