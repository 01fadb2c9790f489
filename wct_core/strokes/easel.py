"""One coat of a brushed painting: what is matched, laid and aimed at there."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Stored, Window, pooled
from ..engine.local import Local, softened
from . import brush_tuning as tuning
from .descent import Aim
from .finish import joined_pieces
from .guide import Guide
from .match import match
from .render import Pieces
from .search import Matches
from .sketch import Sketch
from .stock import Stock
from .strokes import Strokes
from .traits import STRIDE, at_stride
from .tuning import Pass


@dataclass(frozen=True, eq=False)
class Easel:
    """Its pictures are RGB, `coat.reduction` times smaller than the sketch."""

    coat: tuning.Coat
    strokes: Strokes
    sketch: Sketch
    guide: Guide
    engine: Engine

    def primed(self, coarser: Field | None) -> Field:
        """The coarser painting at this size, with some of the sketch's fine detail where care is needed."""
        if coarser is None:
            return self._small
        height, width = self._small.size
        doubled = F.interpolate(coarser.read_all(), scale_factor=2, mode="bicubic")[..., :height, :width]
        share = Pointwise(lambda _, care: (self.coat.back * care).clamp_(max=1), self._at(self.guide.care, 1))
        return self._towards(Stored(doubled, self.engine.device), self._small, share, tuning.TAKEN_BANDS)

    def matched(self, picture: Field, earlier: Matches | None, how: Pass, seed: int) -> Matches:
        so_far = self._moved(self._stock.columns_of(picture, self.engine)) if earlier else None
        calm = [self._at(self.guide.calm, STRIDE)]
        sketch = replace(self.sketch, direction=Pointwise(lambda _, x: tuning.DIRECTION * x, self.sketch.direction))
        return match(self._own[1], so_far, earlier, sketch, self._stock.index, how, seed, self.engine, calm)

    def laid(self, picture: Field, matches: Matches) -> Field:
        """With the fine bands of the matched pieces in place of its own."""
        coat, care = self.coat, self._at(self.guide.care, 1)
        if not coat.laid:
            return picture
        if coat.reduction == 1:  # no finer coat will paint over the joins
            pieces = joined_pieces(matches, self.strokes.atlas, Pointwise(lambda _, care: tuning.SPARED * care, care))
        else:
            pieces = Pieces(matches, self._stock.pixels, picture.size, 1 / coat.reduction)
        share = Pointwise(lambda _, care: coat.laid * (1 - tuning.SPARED * care), care)
        return self._towards(picture, self.engine.store(pieces), share, tuning.LAID_BANDS)

    def aim(self, matches: Matches) -> Aim:
        coat, keep, matched = self.coat, self.engine.keep, self._stock.matched(matches.places)

        def anchored(_: Window, columns: Tensor, change: Tensor, care: Tensor, hold: Tensor) -> Tensor:
            return columns.addcmul_(change, (coat.base * hold + coat.anchor * care).clamp(max=1))

        def tone(_: Window, hold: Tensor) -> Tensor:
            return coat.tone * (tuning.LEAST_TONE + (1 - tuning.LEAST_TONE) * hold.square())

        own = Pointwise(lambda _, plain, moved: plain.lerp(moved, tuning.MOVED), *self._own)
        maps = (self._at(each, STRIDE) for each in (self.guide.care, self.guide.hold))
        columns = keep(Pointwise(anchored, matched, _fine(own, matched, tuning.TAKEN_BANDS), *maps))
        tones, weights = Pointwise(tone, self._at(self.guide.hold, 1)), self._weights(self.sketch, 1)
        return Aim(self._stock, columns, self._small, tones, weights, bool(self.sketch.whole))

    @cached_property
    def _stock(self) -> Stock:
        return self.strokes.stock(self.coat.reduction, self.engine)

    @cached_property
    def _small(self) -> Field:
        return self.engine.keep(pooled(self.sketch.picture, self.coat.reduction))

    @cached_property
    def _own(self) -> tuple[Field, Field]:
        """The sketch's columns, as they are and moved to the style's."""
        columns = self._stock.columns_of(self._small, self.engine)
        return columns, self.engine.store(self._moved(columns))

    def _moved(self, columns: Field) -> Field:
        """A part's own moments say nothing of the painting's, so those of the whole sketch stand in."""
        weights = self._weights(self.sketch.whole or self.sketch, STRIDE)
        return self._stock.moved(columns, self._whole or columns, weights, self.engine)

    @cached_property
    def _whole(self) -> Field | None:
        if not (whole := self.sketch.whole):
            return None
        return self._stock.columns_of(self.engine.keep(pooled(whole.picture, self.coat.reduction)), self.engine)

    def _weights(self, sketch: Sketch, stride: int) -> Field | None:
        weights = sketch.canvas.weights_at(stride * self.coat.reduction)
        return weights and self.engine.keep(weights)

    def _at(self, source: Field, stride: int) -> Field:
        return at_stride(source, stride * self.coat.reduction, self.sketch.picture)

    def _towards(self, picture: Field, other: Field, share: Field, bands: tuple[int, ...]) -> Field:
        change = _fine(other, picture, bands)
        return self.engine.keep(
            Pointwise(lambda _, own, change, share: own.addcmul(change, share), picture, change, share)
        )


def _fine(first: Field, second: Field, bands: tuple[int, ...]) -> Field:
    """What blurs of these steps take from their difference."""

    def fine(_: Window, a: Tensor, b: Tensor) -> Tensor:
        change = (a - b).contiguous() if a.shape[1] == 3 else a - b  # planes are quicker for few channels
        return change - reduce(softened, bands, change)

    return Local(fine, first, second, channels=first.channels, reach=sum(bands), footprint=4 * first.channels)
