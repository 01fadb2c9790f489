"""The frame or the margin around the scan of a picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

DEEPEST_FRAME = 0.13  # of a side
FRAME_STEP, FRAME_RUN = 0.04, 0.8  # its edge is at least so strong, for so much of the side
SURVEY_SIDE = 128  # frames are looked for at this size, at which a slight tilt vanishes


def without_frame(picture: Tensor, least: float = 0) -> Tensor:
    """Of integers [H, W, C]. At `least` this share goes from each side."""
    if min(picture.shape[:2]) < SURVEY_SIDE:
        return picture
    step = max(1, min(picture.shape[:2]) // (4 * SURVEY_SIDE))
    rgb = picture[::step, ::step, :3].permute(2, 0, 1).float() / torch.iinfo(picture.dtype).max
    small = F.adaptive_avg_pool2d(rgb, SURVEY_SIDE)
    sides = small, small.flip(1), small.mT, small.mT.flip(1)
    (top, bottom, left, right), (height, width) = (max(least, _frame(side)) for side in sides), picture.shape[:2]
    return picture[round(top * height) : round((1 - bottom) * height), round(left * width) : round((1 - right) * width)]


def _frame(small: Tensor) -> float:
    """The share of [3, n, n], from the top, that lies outside the innermost edge that runs all the way across."""
    rows = small[:, : round(DEEPEST_FRAME * SURVEY_SIDE) + 2, SURVEY_SIDE // 6 : -SURVEY_SIDE // 6]
    steps = rows[:, 2:] - rows[:, :-2]
    along = (steps * F.normalize(steps.mean(2, keepdim=True), dim=0)).sum(0)
    edges = ((along > FRAME_STEP).float().mean(1) > FRAME_RUN).nonzero()
    return (int(edges[-1]) + 3) / SURVEY_SIDE if len(edges) else 0
