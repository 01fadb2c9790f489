"""Noise moves the edges of the scene model's masks. In a clip, a mask is held wherever the picture stands still."""

import torch.nn.functional as F
from torch import Tensor

from ..images.picture import as_float, in_colour

CELLS, LEAST_CELL = 96, 6  # pictures are compared in so many cells along their longer side, of at least so many pixels
LEAST_CHANGE, MOST_NOISE = 0.02, 0.05  # of a cell's colour
REACH = 2  # cells round a change, in which the mask is taken anew
MOST_CHANGED = 0.5  # of the cells; with more, it is another picture
PACE, SLACK = 0.1, 0.45  # the share of each frame in the running mean, and how far a mask may stay from that mean


class Steady:
    """Takes the frames of a clip in turn. A mask follows its running mean with hysteresis, so it cannot get stuck."""

    def __init__(self) -> None:
        self._state: tuple[Tensor, Tensor, Tensor] | None = None

    def __call__(self, frame: Tensor, mask: Tensor) -> Tensor:
        """For a frame [H, W, C] and its own float mask [H, W]."""
        cell = max(LEAST_CELL, max(mask.shape) // CELLS)
        now = F.avg_pool2d(as_float(in_colour(frame)).movedim(-1, 0), cell, ceil_mode=True)
        state, self._state = self._state, (now, mask, mask)
        if state is None or state[0].shape != now.shape or state[1].shape != mask.shape:
            return mask
        then, mean, held = state
        apart = (now - then)[:3].abs().mean(0, keepdim=True)
        changed = (apart > (3 * apart.median()).clamp(LEAST_CHANGE, MOST_NOISE)).float()
        changed = F.max_pool2d(changed, 2 * REACH + 1, 1, REACH)
        if changed.mean() > MOST_CHANGED:
            return mask
        fresh = F.interpolate(changed[None], mask.shape, mode="bilinear")[0, 0]
        mean = mean.lerp(mask, fresh.clamp(min=PACE))
        slack = SLACK * 4 * mean * (1 - mean)  # none where the model is sure
        held = held.clamp(mean - slack, mean + slack).lerp(mask, fresh)
        self._state = then.lerp(now, changed), mean, held  # a slow change adds up until it counts
        return held
