"""One key's paint turns into another's, patch by patch: a plain mix would show both, and be dull."""

from functools import lru_cache

import numpy as np

from ..flow import blurred, grid, opencv, scaled_to
from . import tuning
from .fit import broad
from .key import mixed
from .trace import Trace


def turned(first: np.ndarray, second: np.ndarray, traces: tuple[Trace, Trace], time: float) -> np.ndarray:
    """Of one frame [H, W, 3] in two paints, at a `time` in 0..1. Places turn sooner where the second fits better."""
    cv, size, full = opencv(), traces[0].share.shape, first.shape[:2]
    gain = tuning.HASTE * broad(traces[0].harm - traces[1].harm, 4).clip(-2, 2)
    times = time + 4 * time * (1 - time) * gain
    origins = grid(*size) + broad(traces[0].tracked, 4)  # the patches move with the scene
    order = cv.remap(_order(*size), origins, None, cv.INTER_LINEAR, borderMode=cv.BORDER_REFLECT)
    share = ((times * (1 + tuning.BLEND) - order) / tuning.BLEND).clip(0, 1)
    change = broad(scaled_to(second - first, *size), tuning.BROAD)
    return np.asarray(mixed(first, second, share) + scaled_to(change * (times.clip(0, 1) - share)[..., None], *full))


@lru_cache(maxsize=1)
def _order(height: int, width: int) -> np.ndarray:
    """Smooth noise, evenly spread over 0..1."""
    noise = blurred(np.random.RandomState(0).rand(height, width), tuning.PATCH / 2)
    return np.asarray(noise.ravel().argsort().argsort().reshape(noise.shape) / noise.size, np.float32)
