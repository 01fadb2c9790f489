"""Which part of a photo a print shows."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import Size
from .sitters import Box, Sitters

SQUARE = 1.05  # a photo whose sides differ by less has no orientation of its own
PLACES = 201  # that are tried
HEAD_LINE = 0.36  # the share of a print's height that a portrait painter leaves above the middle of the heads
CUT_HEAD = 0.05  # how little is added at an edge that the photo itself runs through a head, beside a free one
CUT_BYSTANDER, LOST_SUBJECT = 1.0, 0.5  # what these cost, beside being a whole print's length from the best place


def is_landscape(size: Size, sitters: Sitters) -> bool:
    """As the photo is. A square one goes by its sitters: upright for one, and on its side for a row of them."""
    if max(size) > SQUARE * min(size):
        return size[1] > size[0]
    if not sitters.heads:
        return _spread(sitters.subject.sum(0)) >= _spread(sitters.subject.sum(1))
    top, bottom, left, right = _around(sitters.heads)
    return right - left > max(2 / 3, bottom - top)


def crop_of(size: Size, shape: Size, sitters: Sitters) -> Box:
    """The largest box of this `shape` in a photo of this `size`. It reaches past the photo if the heads need that."""
    ratio = size[0] * shape[1] / (size[1] * shape[0])
    if ratio <= 1:
        return _across(ratio, sitters, 0.5)
    return _across(1 / ratio, sitters.turned, HEAD_LINE).turned


def _across(width: float, sitters: Sitters, line: float) -> Box:
    """A box of the whole height and this `width`, with the heads near the `line` across it."""
    mass = F.pad(sitters.subject.sum(0).cumsum(0), (1, 0)) / (sitters.subject.sum() + 1)
    if sitters.heads:
        top, bottom, first, last = _around(sitters.heads)
        if last - first > width and (len(sitters.heads), top, bottom) == (1, 0, 1):
            return Box(0, 1, (first + last - width) / 2, (first + last + width) / 2)  # the photo cuts it on both sides
        if last - first > width:
            # More is added at an edge that the sitters leave free: a background is easier to continue than a body.
            above, below = (
                (1.05 - float(sitters.subject[row].mean())) * (CUT_HEAD if cut else 1)
                for row, cut in ((0, top == 0), (-1, bottom == 1))
            )
            added = ((last - first) / width - 1) / (above + below)
            return Box(-added * above, 1 + added * below, first, last)
        best, lefts = (first + last) / 2 - line * width, torch.linspace(last - width, first, PLACES).clamp(0, 1 - width)
    else:
        middle = float(1 - mass.mean()) if mass[-1] > 0.5 else 0.5
        best, lefts = middle - width / 2, torch.linspace(0, 1 - width, PLACES)
    start, stop = (mass[(edge * (len(mass) - 1)).round().long()] for edge in (lefts, lefts + width))
    costs = (lefts - best).abs() / width + LOST_SUBJECT * (start - stop)
    for box in sitters.bystanders:
        costs += CUT_BYSTANDER * sum((box.left < edge) & (edge < box.right) for edge in (lefts, lefts + width))
    left = float(lefts[costs.argmin()])
    return Box(0, 1, left, left + width)


def _around(boxes: list[Box]) -> Box:
    tops, bottoms, lefts, rights = zip(*boxes, strict=True)
    return Box(min(tops), max(bottoms), min(lefts), max(rights))


def _spread(mass: Tensor) -> float:
    places, shares = torch.linspace(0, 1, len(mass)), mass / (mass.sum() + 1e-6)
    return float(shares @ (places - shares @ places).square())
