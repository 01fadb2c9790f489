"""Which frames are worth painting."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

import numpy as np

from ...engine.engine import Engine
from ...model.model import Model
from . import tuning
from .key import Key
from .names import Names
from .trace import Trace

MOST_ADVISED = 3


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


def further_keys(lacking: Sequence[float], shots: Sequence[range], keys: Collection[int], names: Names) -> str:
    """A sentence, from the part of each frame that had no good match."""
    bounds, found = sorted({*keys, *(shot.start for shot in shots), len(lacking)}), []
    for start, stop in pairwise(bounds):
        if max(lacking[start:stop]) > tuning.SLIGHT:
            need = np.cumsum(np.square(lacking[start:stop]))
            found.append((-need[-1], start + int(np.searchsorted(need, need[-1] / 2))))
    listed = [f"{names.label(n)}, where {lacking[n]:.0%} has no good match" for _, n in sorted(found)[:MOST_ADVISED]]
    return f"Another key would help most at frame {'; then at '.join(listed)}." if listed else ""
