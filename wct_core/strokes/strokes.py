"""What is built once from a style: its atlas, `paint`'s indices of it, and `brush`'s stocks."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..engine.cache import remembered
from ..engine.engine import Engine
from ..engine.fields import Size, pooled
from ..model.architecture import stride as stride_of
from ..model.model import Model
from ..steps.canvas import PREVIEW_PIXELS, Canvas
from ..steps.features import Features, encode, move
from ..styles.style import Pool, Style
from .atlas import Atlas
from .index import Index
from .stock import Stock

DEEPEST = 4
Scale = tuple[int, int]  # a level, and the factor by which the picture is reduced before it is encoded


def scale_for(stride: int, model: Model) -> Scale:
    """How this model describes places that are `stride` pixels apart."""
    level = max(level for level in (0, *model.levels) if level <= DEEPEST and stride_of(level) <= stride)
    return level, stride // stride_of(level)


def encoded(canvas: Canvas, scales: Sequence[Scale], model: Model, engine: Engine) -> dict[Scale, Features]:
    """The canvas's features at each scale, with one pass through the encoder for each reduction."""
    found: dict[Scale, Features] = {}
    for reduction in engine.progress.each(sorted({reduction for _, reduction in scales}), share=0.6):
        small = pooled(canvas.working, reduction)
        reduced = Canvas.at(
            small.size, engine.store(small), None, canvas.weights and pooled(canvas.weights, reduction), engine
        )
        features = encode(model, reduced, 0, engine)
        for level in sorted({level for level, each in scales if each == reduction}):
            features = found[level, reduction] = move(features, level, engine)
    return found


class Strokes:
    def __init__(self, pools: Sequence[Pool], scale: float, model: Model, engine: Engine) -> None:
        self.pools, self.scale, self.model, self.atlas = pools, scale, model, Atlas(pools, scale, engine)
        self._indices: dict[Scale, Index] = {}
        self._weighted: Atlas | None = None
        self._stocks: dict[int, Stock] = {}
        self._smaller: dict[float, Strokes] = {}

    @staticmethod
    def of(style: Style, photo: Size, scale: float, model: Model, engine: Engine, slack: float = 0) -> Strokes:
        """For a photo of this size. One that is smaller than the style's pictures gets them at down to half size, in
        steps of half the area. With `slack`, it may be so much of a step smaller before the next is taken.
        """
        largest = max(picture[..., 0].numel() for pool in style.sources for picture in pool.pictures)
        steps = round(math.log2(min(math.prod(photo), PREVIEW_PIXELS) / largest) + slack)
        scale *= math.sqrt(2) ** min(max(steps, -2), 0)
        return remembered(
            (model.fingerprint, scale), lambda: Strokes(style.sources, scale, model, engine), engine, style
        )

    @property
    def nbytes(self) -> int:
        own = 2 * self.atlas.pixels.nbytes + sum(index.keys.nbytes for index in self._indices.values())
        return own + sum(x.nbytes for x in self._stocks.values()) + sum(x.nbytes for x in self._smaller.values())

    def rescaled(self, factor: float, engine: Engine) -> Strokes:
        """The same style at another size. The last one is kept, since a batch mostly has one size of picture."""
        if factor not in self._smaller:
            self._smaller = {factor: Strokes(self.pools, self.scale * factor, self.model, engine)}
        return self._smaller[factor]

    def weighted_atlas(self, engine: Engine) -> Atlas:
        self._weighted = self._weighted or self.atlas.weighted(engine)
        return self._weighted

    def stock(self, reduction: int, engine: Engine) -> Stock:
        if reduction not in self._stocks:
            self._stocks[reduction] = Stock.of(self.weighted_atlas(engine), reduction, DEEPEST, self.model, engine)
        return self._stocks[reduction]

    def indices(self, scales: Sequence[Scale], engine: Engine) -> list[Index]:
        atlas = self.atlas
        canvas = Canvas(atlas.picture, None, atlas.picture, atlas.shown, atlas.colours)
        missing = [scale for scale in scales if scale not in self._indices]
        for (level, reduction), features in encoded(canvas, missing, self.model, engine).items():
            stride = stride_of(level) * reduction
            self._indices[level, reduction] = Index.of(atlas, features.values, features.moments, stride, engine)
        return [self._indices[scale] for scale in scales]
