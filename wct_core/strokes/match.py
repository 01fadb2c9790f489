"""One pass of painting: coloured features ask for pieces of the style, and get the best that it has."""

from __future__ import annotations

from dataclasses import dataclass, replace

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled
from ..looks.settings import Settings
from .index import Index, joined, unit
from .search import Matches, Search, find
from .sketch import Sketch
from .traits import at_stride


@dataclass(frozen=True)
class Pass:
    """The photo's share of what is asked for, beside the painting so far: in `free` places, and in `faithful` ones.
    `coherence` is the bonus for going on with the neighbours' piece; free places earn twice that.
    """

    free: float
    faithful: float
    coherence: float
    search: Search
    seed: int = 0

    @staticmethod
    def at(stride: int, settings: Settings) -> Pass:
        """An abstract painting listens less to the photo, and prefers larger pieces."""
        usual, more = PASSES[stride], settings.abstraction - Settings.abstraction
        return replace(
            usual, free=usual.free * (1 - 0.7 * more), coherence=usual.coherence * (1 + more), seed=settings.seed
        )


PASSES = {  # by the pixels from one place to the next
    32: Pass(0.8, 0.9, 0.1, Search(1024, (2, 1, 1), balanced=True)),
    16: Pass(0.8, 0.9, 0.1, Search(2048, (2, 1, 1, 1), balanced=True)),
    8: Pass(0.4, 0.8, 0.1, Search(1024, (2, 1, 1), balanced=True)),
    4: Pass(0.2, 0.7, 0.15, Search(512, (1, 1), balanced=False)),
    2: Pass(0.1, 0.7, 0.15, Search(128, (1,), balanced=False)),
}


def match(
    wanted: Field,
    so_far: Field | None,
    earlier: Matches | None,
    sketch: Sketch,
    index: Index,
    how: Pass,
    engine: Engine,
) -> Matches:
    """`wanted` and `so_far` are the coloured features of the photo and of the painting so far, made of `earlier`."""

    def ask(
        _: Window, photo: Tensor, rgb: Tensor, flow: Tensor, fidelity: Tensor, painting: Tensor | None = None
    ) -> Tensor:
        described, rest = unit(photo, index.floor)
        if painting is not None:
            share = (how.free + (how.faithful - how.free) * fidelity).clamp(max=1)
            own, own_rest = unit(painting, index.floor)
            described, rest = unit(own.lerp_(described, share), own_rest.lerp_(rest, share))
        return joined(described, rest, *index.extras(rgb, flow), how.coherence * (2 - fidelity.clamp(max=1)))

    maps = [at_stride(each, index.stride, sketch.picture) for each in (sketch.flow, sketch.fidelity)]
    sources = [index.projected(wanted), pooled(sketch.picture, index.stride), *maps]
    queries = Pointwise(ask, *sources, *([index.projected(so_far)] if so_far else []), channels=index.keys.shape[1] + 1)
    return find(queries, index, earlier.carried(index, queries.size) if earlier else None, how.search, how.seed, engine)
