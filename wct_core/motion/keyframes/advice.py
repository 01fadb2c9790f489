"""Which frames are worth painting, and whether a key is of the frame that it is said to be."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...engine.engine import Engine
from ...model.model import Model
from ..flow import blurred, grey, length, opencv, scaled_to
from . import tuning
from .key import Key
from .trace import Trace

MOST_ADVISED = 3
NEARBY = 2  # frames


def worth_painting(shot: range, smalls: Iterable[np.ndarray], model: Model, engine: Engine) -> list[int]:
    """From every STRIDE-th reduced frame. Paint is followed until it lacks, and every second such frame is a key, which
    so serves the frames on both sides.
    """
    frames = iter(smalls)
    before, stops = next(frames), [shot.start]
    key, trace = Key(before, before, model, engine), Trace.at_key(before)
    for number, small in zip(shot[tuning.STRIDE :: tuning.STRIDE], frames, strict=True):
        trace, before = key.followed(trace, before, small), small
        if trace.lacking > tuning.LACKING and number - stops[-1] >= tuning.LEAST_REACH:
            key, trace = Key(small, small, model, engine), Trace.at_key(small)
            stops.append(number)
    unserved = len(stops) == 1 or (len(stops) % 2 and shot[-1] - stops[-1] >= tuning.LEAST_REACH)
    return stops[1::2] + [(stops[-1] + shot[-1]) // 2] * bool(unserved)


def further_keys(lacking: Sequence[float], shots: Sequence[range], keys: Collection[int]) -> str:
    """A sentence, from the part of each frame that had no good match."""
    bounds, found = sorted({*keys, *(shot.start for shot in shots), len(lacking)}), []
    for start, stop in pairwise(bounds):
        if max(lacking[start:stop]) > tuning.SLIGHT:
            need = np.cumsum(np.square(lacking[start:stop]))
            found.append((-need[-1], start + int(np.searchsorted(need, need[-1] / 2))))
    listed = [f"{number} ({lacking[number]:.0%} of it has no good match)" for _, number in sorted(found)[:MOST_ADVISED]]
    return f"Another key would help most at frame {', then '.join(listed)}." if listed else ""


def better_frame(paint: np.ndarray, number: int, smalls: Mapping[int, np.ndarray]) -> int | None:
    """The one of these reduced frames whose edges the `paint` [H, W, 3 or 4] has clearly more than its own frame's."""
    cv, small = opencv(), scaled_to(paint, *smalls[number].shape[:2])
    shown = np.ones(small.shape[:2], bool) if small.shape[2] == 3 else cv.erode(small[..., 3], None, iterations=3) > 0.5

    def edges(rgb: np.ndarray) -> np.ndarray:
        soft = blurred(grey(np.ascontiguousarray(rgb[..., :3])), 1)
        strength = length(cv.Sobel(soft, -1, 1, 0), cv.Sobel(soft, -1, 0, 1))
        fine = (strength - blurred(strength, 4))[shown]
        return np.asarray(fine / (np.linalg.norm(fine) + 1e-6))

    own = edges(small)
    likeness = {n: float(own @ edges(each)) for n, each in smalls.items() if each.shape == smalls[number].shape}
    best = max(likeness, key=likeness.__getitem__)
    return best if likeness[best] > max(0.15, 1.1 * likeness[number] + 0.01) else None
