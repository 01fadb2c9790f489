"""Where the people and animals of a photo have their heads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field
from ..scene.scene import Scene

REACH = 0.9, 0.5  # how far hair, a hat or ears may stand above a face, and beside it, in the face's longer side
ROOM = 0.12  # that is left around a head, in the same measure
BYSTANDER, SPECK = 0.3, 0.02  # a face's side, as a share of the largest face's and of the picture's shorter side


class Box(NamedTuple):
    """In shares of the photo's height and width. It may reach past the photo."""

    top: float
    bottom: float
    left: float
    right: float

    @property
    def turned(self) -> Box:
        """In the photo with its rows and columns swapped."""
        return Box(self.left, self.right, self.top, self.bottom)


@dataclass(frozen=True, eq=False)
class Sitters:
    """Their `heads`, those of `bystanders`, and the chances [h, w] of the `subject` and of `lettering`."""

    heads: list[Box]
    bystanders: list[Box]
    subject: Tensor
    lettering: Tensor

    @staticmethod
    def of(photo: Field, engine: Engine) -> Sitters:
        scene = Scene.of(photo, engine)
        size = scene.seen.shape[2] // 2, scene.seen.shape[3] // 2
        chances = scene.found("faces"), scene.found("hair"), scene.chance("subject"), scene.chance("lettering")
        faces, hair, subject, lettering = (F.interpolate(each.cpu(), size, mode="bilinear")[0, 0] for each in chances)
        found = [(_side(face), _head(face, subject.maximum(hair) > 0.5)) for face in _patches(faces > 0.5)]
        for patch in _patches(hair > 0.5):  # of someone who is seen from behind
            if not any(_overlap(patch, head) for _, head in found):
                found.append((_side(patch) / 2, patch))
        found = [(side, head) for side, head in found if side >= SPECK * min(size)]
        least = BYSTANDER * max((side for side, _ in found), default=0)
        heads, bystanders = (
            [_shares(head, size) for side, head in found if (side >= least) == near] for near in (True, False)
        )
        return Sitters(heads, bystanders, subject, lettering)

    @property
    def turned(self) -> Sitters:
        heads, bystanders = ([box.turned for box in boxes] for boxes in (self.heads, self.bystanders))
        return Sitters(heads, bystanders, self.subject.T, self.lettering.T)


Patch = tuple[int, int, int, int]  # top, bottom, left and right, in places


def _patches(inside: Tensor, top: int = 0, left: int = 0) -> Iterator[Patch]:
    """The boxes of what empty rows and columns keep apart."""
    rows, columns = _runs(inside.any(1)), _runs(inside.any(0))
    for first, last in rows:
        for start, stop in columns:
            if len(rows) == len(columns) == 1:
                yield top + first, top + last, left + start, left + stop
            else:
                yield from _patches(inside[first:last, start:stop], top + first, left + start)


def _runs(line: Tensor) -> list[list[int]]:
    runs: list[list[int]] = torch.diff(F.pad(line.int(), (1, 1))).nonzero().view(-1, 2).tolist()
    return runs


def _side(patch: Patch) -> float:
    return max(patch[1] - patch[0], patch[3] - patch[2])


def _head(face: Patch, figure: Tensor) -> Patch:
    """With as much of the `figure` as stands above the face and beside its upper half."""
    (top, bottom, left, right), side = face, _side(face)
    first, start = max(0, top - round(REACH[0] * side)), max(0, left - round(REACH[1] * side))
    near = figure[first : (top + bottom + 1) // 2, start : right + round(REACH[1] * side)]
    if near.any():
        rows, columns = first + near.any(1).nonzero(), start + near.any(0).nonzero()
        top, left, right = min(top, int(rows[0])), min(left, int(columns[0])), max(right, int(columns[-1]) + 1)
    room = round(ROOM * side) + 1
    return top - room, bottom + room, left - room, right + room


def _overlap(first: Patch, second: Patch) -> bool:
    return all(first[n] < second[n + 1] and second[n] < first[n + 1] for n in (0, 2))


def _shares(patch: Patch, size: tuple[int, int]) -> Box:
    return Box(*(min(max(edge / size[n // 2], 0), 1) for n, edge in enumerate(patch)))
