"""Noise moves the edges of the scene model's masks. In a clip, a mask is held wherever the picture stands still."""

import torch.nn.functional as F
from torch import Tensor

from ..images.picture import as_float, in_colour

CELLS, LEAST_CELL = 96, 6  # pictures are compared in so many cells along their longer side, of at least so many pixels
LEAST_CHANGE, MOST_NOISE = 0.02, 0.08  # of a cell's colour. Over nine cells, half as much counts
NOISE_PEAK = 5  # times its median
REACH = 2  # cells round a change, in which the mask is taken anew
MOST_CHANGED = 0.5  # of the cells; with more, it is another picture
PACE, SLACK = 0.1, 0.45  # the largest share of a frame in the running mean, and how far a mask may stay from that mean
STIR, CALM = 0.05, 0.97  # a change of so many cells may change the subject, and brings that pace, which then decays


class Steady:
    """Takes the frames of a clip in turn. After any change, the rest of the mask follows its running mean for a while,
    with hysteresis, so it cannot get stuck.
    """

    def __init__(self) -> None:
        self._state: tuple[Tensor, Tensor, Tensor] | None = None
        self._pace = 0.0

    def __call__(self, frame: Tensor, mask: Tensor) -> Tensor:
        """For a frame [H, W, C] and its own float mask [H, W]."""
        cell = min(max(LEAST_CELL, max(mask.shape) // CELLS), *mask.shape)
        now = F.avg_pool2d(as_float(in_colour(frame)).movedim(-1, 0), cell)
        state, self._state = self._state, (now, mask, mask)
        if state is None or state[0].shape != now.shape or state[1].shape != mask.shape:
            return mask
        then, mean, held = state
        change = (now - then)[:3]
        own, broad = (x.abs().mean(0, keepdim=True) for x in (change, F.avg_pool2d(change, 3, 1, 1)))
        limit = (NOISE_PEAK * own.median()).clamp(LEAST_CHANGE, MOST_NOISE)
        changed = F.max_pool2d((own.maximum(2 * broad) > limit).float(), 2 * REACH + 1, 1, REACH)
        if changed.mean() > MOST_CHANGED:
            return mask
        self._pace = max(CALM * self._pace, PACE * min(1, float(changed.mean()) / STIR))
        fresh = F.interpolate(changed[None], mask.shape, mode="bilinear")[0, 0]
        mean = mean.lerp(mask, fresh.clamp(min=self._pace))
        slack = SLACK * 4 * mean * (1 - mean)  # none where the model is sure
        held = held.clamp(mean - slack, mean + slack).lerp(mask, fresh)
        self._state = then.lerp(now, changed), mean, held  # a slow change adds up until it counts
        return held
