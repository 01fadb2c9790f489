"""Pictures whose opposite edges meet. They are painted on past those edges, and what stands twice is joined."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Size, Stored, clamped, resized
from ..engine.local import blurred
from ..engine.places import cropped, pasted
from ..steps.canvas import Canvas
from .seamless import cut_through

MARGIN = 35  # working pixels that are painted and cut off again. Odd, or the edge would lie between a decoder's blocks
OVERLAP = 96  # painted twice, to be joined in
BROAD = 24  # working pixels along the join, over which colours count as broad


@dataclass(frozen=True)
class Wrap:
    """For a picture of `size`, which is `zoom` times as large as it is painted. `axes` say whether its rows and its
    columns go round.
    """

    size: Size
    zoom: float
    axes: tuple[bool, bool]

    @staticmethod
    def of(setting: str, size: Size, working: Size) -> Wrap:
        return Wrap(size, max(size) / max(working), (setting in ("y", "both"), setting in ("x", "both")))

    def _lengths(self, working: int) -> Size:
        down, across = (min(round(working * self.zoom), self.size[n]) * self.axes[n] for n in (0, 1))
        return down, across

    def padded(self, picture: Field) -> Field:
        if not any(self.axes):
            return picture
        (top, left), (down, across) = self._lengths(MARGIN), self._lengths(OVERLAP)
        return cropped(picture, (self.size[0] + 2 * top + down, self.size[1] + 2 * left + across), (-top, -left))

    def blurred(self, mask: Field, octaves: int) -> Field:
        """Round the edges too."""
        return cropped(blurred(self.padded(mask), octaves), self.size, self._lengths(MARGIN))

    def canvas(self, own: Canvas, engine: Engine) -> Canvas:
        """Padded, and painted at the same scale."""
        if not any(self.axes):
            return own
        full = self.padded(own.full)
        height, width = (round(full.size[n] * own.working.size[n] / self.size[n]) for n in (0, 1))
        maps = own.mask, own.weights and resized(own.weights, self.size, smooth=True), own.faithful
        mask, weights, faithful = (each and self.padded(each) for each in maps)
        new = Canvas.at((height, width), full, mask, weights, engine)
        return replace(new, colours=own.colours, faithful=faithful, delicate=own.delicate, together=own.together)

    def joined(self, painted: Field, engine: Engine) -> Field:
        """A padded picture at its own size again. Each side starts with what lay past its end."""
        if not any(self.axes):
            return painted
        overlaps = self._lengths(OVERLAP)
        painted = cropped(clamped(painted), _sum(self.size, overlaps), self._lengths(MARGIN))
        for axis, length in enumerate(self.size):
            if count := overlaps[axis]:
                start, past = (
                    engine.keep(cropped(painted, _with(painted.size, axis, count), _with((0, 0), axis, at))).read_all()
                    for at in (0, length)
                )
                pairs = zip(*(each.cpu().movedim((2 + axis, 1), (1, 3)) for each in (start, past)), strict=True)
                strip = torch.stack([self._strip(*pair) for pair in pairs]).movedim((1, 3), (2 + axis, 1))
                painted = pasted(cropped(painted, _with(painted.size, axis, length)), Stored(strip, engine.device))
        return painted

    def _strip(self, start: Tensor, past: Tensor) -> Tensor:
        """[across, along, 3]. Strokes change sides along a cut, which keeps them sharp, and broad colours gradually."""
        (count, length, _), change = start.shape, start - past
        gains = (-2 * (torch.pi * BROAD * self.zoom * torch.fft.rfftfreq(length)) ** 2).exp()
        broad = torch.fft.irfft(torch.fft.rfft(change.mean(0), dim=0) * gains[:, None], length, dim=0)
        fine, ramp = change - broad, torch.linspace(0, 1, count)[:, None, None]
        return past.addcmul(ramp, broad).addcmul_(cut_through(fine), fine)


def _with(pair: Size, axis: int, value: int) -> Size:
    return (pair[0], value) if axis else (value, pair[1])


def _sum(first: Size, second: Size) -> Size:
    return first[0] + second[0], first[1] + second[1]
