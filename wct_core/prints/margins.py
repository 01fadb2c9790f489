"""A picture continued past its edges, as something for the painter to paint."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, Stored, Window, resized, scaled
from ..engine.local import softened
from .sitters import Sitters

SIDE = 256  # of the picture on which the margins are worked out
MIRRORED = 0.03, 0.2  # the distances between which the mirror image fades, as shares of the picture's shorter side
BLURS = 1, 1, 2, 4, 8, 16


def continued(picture: Field, window: Window, sitters: Sitters, engine: Engine) -> Field:
    """A `window` of one picture, which may reach past its edges.

    There it shows the mirror image, which has the photo's texture. Farther out, and wherever a head or lettering
    would stand twice, it shows the colours of the edge, which run on and grow softer.
    """
    mirrored = _Mirrored(picture, window)
    if min(window.top, window.left, picture.size[0] - window.bottom, picture.size[1] - window.right) >= 0:
        return mirrored
    small = scaled(window.size, min(1, SIDE / max(window.size)))
    # Where the middle of each small pixel lies in the picture, which runs from -1 to 1.
    down, across = (
        2 * (start + (torch.arange(count) + 0.5) * length / count) / side - 1
        for start, count, length, side in zip((window.top, window.left), small, window.size, picture.size, strict=True)
    )
    grid = torch.stack(torch.meshgrid(across, down, indexing="xy"), -1)[None]
    sides = torch.tensor(picture.size[::-1]) / min(picture.size)
    distance = ((grid.abs() - 1).clamp(min=0) * sides / 2).norm(dim=-1)[None]
    pixel = window.size[0] / small[0] / min(picture.size)

    reduced = resized(picture, scaled(picture.size, min(1, small[0] / window.size[0])), smooth=True)
    edge = F.grid_sample(engine.keep(reduced).read_all().cpu(), grid, padding_mode="border", align_corners=False)
    for step in BLURS:
        edge = edge.lerp(softened(edge, step), (distance / pixel / step / 2).clamp(max=1))
    twice = F.grid_sample(_unique(sitters), grid, padding_mode="reflection", align_corners=False)
    share = ((distance - MIRRORED[0]) / (MIRRORED[1] - MIRRORED[0])).maximum(twice).clamp(0, 1)
    share = share * (distance / pixel - 1).clamp(0, 1)  # so that none of it is scaled into the picture itself
    layers = (resized(Stored(each, engine.device), window.size, smooth=True) for each in (edge, share))
    return Pointwise(lambda _, near, far, weight: near.lerp(far, weight), mirrored, *layers)


def _unique(sitters: Sitters) -> Tensor:
    """[1, 1, h, w]: what must not be mirrored."""
    unique = (2 * sitters.lettering).clamp(max=1)
    height, width = unique.shape
    for top, bottom, left, right in (*sitters.heads, *sitters.bystanders):
        unique[round(top * height) : round(bottom * height), round(left * width) : round(right * width)] = 1
    return softened(softened(F.max_pool2d(unique[None, None], 7, 1, 3)), 2)


class _Mirrored(Field):
    def __init__(self, source: Field, window: Window) -> None:
        super().__init__(source.batch, source.channels, window.size, source.footprint + source.channels, source.reach)
        self.source, self.corner = source, (window.top, window.left)

    def read(self, window: Window) -> Tensor:
        rows, columns = _reflected(window, self.corner, self.source.size)
        (top, bottom), (left, right) = ((int(each.min()), int(each.max()) + 1) for each in (rows, columns))
        tile = self.source.read(Window(window.frames, top, bottom, left, right))
        return tile.index_select(2, (rows - top).to(tile.device)).index_select(3, (columns - left).to(tile.device))


def _reflected(window: Window, corner: tuple[int, int], size: Size) -> list[Tensor]:
    places = zip(window.positions(torch.device("cpu")), corner, size, strict=True)
    turns = [((each + shift) % (2 * side), side) for each, shift, side in places]
    return [each.minimum(2 * side - 1 - each) for each, side in turns]
