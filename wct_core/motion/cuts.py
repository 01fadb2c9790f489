"""Where one shot ends and the next begins."""

import math
from itertools import pairwise

import numpy as np

from .flow import dense_flow, grey, grid, opencv, sampled, scaled_to

THUMBNAIL = (96, 128)
CHANGE, JUMP, LIKENESS = 0.04, 3.0, 0.4


class Cuts:
    """Sees the frames in turn. A cut is a change that no motion explains, and that is sudden or leaves no likeness."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._count, self._usual, self._before = 0, math.inf, np.empty(0)
        self._size: object = None

    def see(self, rgb: np.ndarray, size: object = ()) -> None:
        """Float32 [h, w, 3] in 0..1, which may be a THUMBNAIL. A frame of another `size` starts a shot."""
        now = grey(scaled_to(rgb, *THUMBNAIL))
        if size != self._size or self._is_cut(now):
            self._starts.append(self._count)
        self._before, self._size, self._count = now, size, self._count + 1

    @property
    def shots(self) -> list[range]:
        return [range(*each) for each in pairwise([*self._starts, self._count])]

    def _is_cut(self, now: np.ndarray) -> bool:
        flow = dense_flow(now, self._before, opencv().DISOPTICAL_FLOW_PRESET_FAST)
        moved = sampled(self._before, grid(*now.shape) + flow)
        usual, self._usual = self._usual, float(np.abs(moved - now).mean())
        likeness = np.mean((moved - moved.mean()) * (now - now.mean())) / (moved.std() * now.std() + 1e-6)
        return bool(self._usual > CHANGE and (self._usual > JUMP * usual or likeness < LIKENESS))
