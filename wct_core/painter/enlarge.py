"""A painting at more than its working size: enlarged, and then given the fine detail that enlarging cannot invent."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, Stored, Window, clamped, product, resized, scaled
from ..engine.local import Local, softened, stretched
from ..images.picture import luma
from ..steps.canvas import Draft
from .atlas import Atlas
from .lay import sources
from .loop import Painter, Painting
from .maps import STRIDE, padded
from .schedules import FINER

WORTHWHILE = 1.2  # a smaller enlargement loses nothing that can be seen
STEEPNESS = 0.5  # of enlarged edges
BRUSHWORK = 1.3  # the finer brushwork reaches this far into what the enlargement has, or it would look like noise
PHOTO_DETAIL = 0.7  # the photo's share of the finest detail, where its contours are kept


@dataclass(frozen=True, eq=False)
class PaintedDraft(Draft):
    """`amount` is how much of the finest detail is the painting's, and not the photo's."""

    painter: Painter
    painting: Painting
    amount: float

    def enlarged(self, engine: Engine) -> Field:
        full, size = self.canvas.full, self.picture.size
        zoom = math.sqrt(math.prod(full.size) / math.prod(size))
        if zoom <= 1:
            return resized(clamped(self.picture), full.size)
        painted, layers = (
            engine.keep(clamped(self.picture)),
            engine.guarded(lambda: self._details(zoom, engine.quiet())),
        )

        def ingredients(_: Window, rgb: Tensor, photo: Tensor, kept: Tensor) -> Tensor:
            share, light = 1 - self.amount * (1 - PHOTO_DETAIL * kept), luma(rgb)
            darkest, lightest = softened(-F.max_pool2d(-light, 3, 1, 1)), softened(F.max_pool2d(light, 3, 1, 1))
            return torch.cat([rgb - share * luma(photo), share, darkest, lightest - darkest], 1)

        def joined(_: Window, base: Tensor, photo: Tensor, *details: Tensor) -> Tensor:
            rgb, share, darkest, span = base.split([3, 1, 1, 1], 1)
            added = luma(photo).mul_(share)
            for detail in details:
                added.add_(detail, alpha=self.amount / 255)
            # An enlarged edge is a ramp. Each pixel is drawn to the nearer end of its ramp, to make it a step again.
            along = luma(rgb).add_(added).sub_(darkest).div_(span.clamp(min=0.02)).clamp_(0, 1).mul_(2).sub_(1)
            return torch.add(rgb, added.addcmul_(along.mul_(1 - along.abs()), span, value=steepness))

        steepness = self.amount * STEEPNESS * min(1, (zoom - 1) / 2)
        kept = stretched(Stored(self.painting.sketch.kept, engine.device), STRIDE, size)
        base = engine.keep(Local(ingredients, painted, self.canvas.working, kept, channels=6, reach=2, footprint=12))
        return Pointwise(joined, resized(base, full.size), full, *layers, channels=3)

    def _details(self, zoom: float, engine: Engine) -> list[Field]:
        painter, full, layers = replace(self.painter, engine=engine), self.canvas.full.size, []
        own = min(zoom, *(swatch.resolution for swatch in painter.tiles(self.painting).atlas.swatches))
        if own > WORTHWHILE:  # the same pieces, from the style's own finer pixels
            layers.append(resized(_detail(painter, self.painting, own, own, scaled(self.picture.size, own)), full))
        if zoom / own > WORTHWHILE:  # matched against a reduced style, the painting has the style's detail to gain
            painter = replace(painter, schedule=replace(painter.schedule, passes=(FINER,)))
            sketch, picture = self.painting.sketch, padded(self.picture.read_all())
            sketch = replace(sketch, picture=picture, style_scale=sketch.style_scale * own / zoom)
            again = painter.match(painter.encode(Painting(sketch, picture)))
            layers.append(_detail(painter, again, zoom, BRUSHWORK * min(zoom, zoom / own), full))
        if (bare := self.painting.sketch.bare) is not None:
            covered = resized(stretched(Stored(1 - bare, engine.device), STRIDE, self.picture.size), full)
            return [product(each, covered) for each in layers]
        return layers


def _detail(painter: Painter, painting: Painting, zoom: float, reduction: float, size: Size) -> Field:
    """The painting's pieces at `zoom`, but only what a `reduction` would take from their brightness, in 8-bit steps."""
    assert painting.matches
    tiles = painter.tiles(painting)
    steps = _fine_steps(tiles.atlas, zoom, reduction, painter.engine)
    shifts = sources(painting.picture, painting.matches, painting.sketch, tiles) * zoom
    return _Pieces(shifts.round().int(), steps, zoom, size)


def _fine_steps(atlas: Atlas, zoom: float, reduction: float, engine: Engine) -> Tensor:
    rgb = Stored(atlas.drawn(zoom)[..., :3].permute(2, 0, 1)[None], engine.device)
    light = engine.keep(Pointwise(lambda _, tile: luma(tile), rgb, channels=1))
    soft = resized(engine.keep(resized(light, scaled(light.size, 1 / reduction))), light.size)
    steps = torch.empty(1, *light.size, 1, dtype=torch.uint8)
    engine.draw(Pointwise(lambda _, a, b: a - b + 128 / 255, light, soft), steps)
    return (steps[0, ..., 0] - 128).view(torch.int8).to(engine.device)


class _Pieces(Field):
    """Each pixel shows the one of `source` [H, W] that lies its `shifts` [2, h, w] away, down and across. Those are
    given for a picture that is `zoom` times smaller. They are whole pixels, which keeps the pieces sharp.
    """

    def __init__(self, shifts: Tensor, source: Tensor, zoom: float, size: Size) -> None:
        super().__init__(1, 1, size, footprint=6)
        self.shifts, self.source, self.zoom = shifts[0] * source.shape[1] + shifts[1], source, zoom

    def read(self, window: Window) -> Tensor:
        rows, columns = window.positions(self.source.device)
        down, across = (
            (x / self.zoom).long().clamp(max=n - 1) for x, n in zip((rows, columns), self.shifts.shape, strict=True)
        )
        where = (self.shifts[down][:, across] + rows[:, None] * self.source.shape[1] + columns).flatten()
        return (
            self.source.flatten()
            .index_select(0, where.clamp_(0, self.source.numel() - 1))
            .view(1, 1, *window.size)
            .float()
        )
