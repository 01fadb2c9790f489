"""One pass of painting: coloured features ask for pieces of the style, and get the best that it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled
from . import tuning
from .index import Index, joined, unit
from .search import Matches, find
from .sketch import Sketch
from .traits import at_stride
from .tuning import Pass


def pass_at(stride: int, abstraction: float) -> Pass:
    """An abstract painting listens less to the photo, and prefers larger pieces."""
    usual, more = tuning.PASSES[stride], abstraction - tuning.PASSES_ABSTRACTION
    return replace(usual, free=usual.free * (1 - tuning.DEAFNESS * more), coherence=usual.coherence * (1 + more))


def match(
    wanted: Field,
    so_far: Field | None,
    earlier: Matches | None,
    sketch: Sketch,
    index: Index,
    how: Pass,
    seed: int,
    engine: Engine,
    more: Sequence[Field] = (),
) -> Matches:
    """`wanted` and `so_far` are the coloured features of the photo and of the painting so far, made of `earlier`.
    `more` says what the index's further columns count for.
    """

    def ask(
        _: Window, photo: Tensor, rgb: Tensor, direction: Tensor, fidelity: Tensor, painting: Tensor | None = None
    ) -> Tensor:
        described, rest = unit(photo, index.floor)
        if painting is not None:
            share = (how.free + (how.faithful - how.free) * fidelity).clamp(max=1)
            own, own_rest = unit(painting, index.floor)
            described, rest = unit(own.lerp_(described, share), own_rest.lerp_(rest, share))
        return joined(described, rest, *index.extras(rgb, direction), how.coherence * (2 - fidelity.clamp(max=1)))

    columns = index.keys.shape[1] + 1
    maps = [at_stride(each, index.stride, sketch.picture) for each in (sketch.direction, sketch.fidelity)]
    sources = [index.projected(wanted), pooled(sketch.picture, index.stride), *maps]
    queries = Pointwise(ask, *sources, *([index.projected(so_far)] if so_far else []), channels=columns - len(more))
    queries = Pointwise(lambda _, *tiles: joined(*tiles), *more, queries, channels=columns) if more else queries
    return find(queries, index, earlier.carried(index, queries.size) if earlier else None, how, seed, engine)
