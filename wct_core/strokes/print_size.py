"""A painting at more than its working size: enlarged, and then given the fine detail that enlarging cannot invent."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, Stored, Window, clamped, resized, scaled
from ..engine.local import Local, softened, stretched
from ..images.picture import luma
from ..steps.canvas import Draft
from . import tuning
from .atlas import Atlas
from .match import match
from .render import Pieces
from .search import Matches
from .sketch import Sketch
from .strokes import Strokes, encoded, scale_for
from .traits import STRIDE


@dataclass(frozen=True, eq=False)
class PaintedDraft(Draft):
    """`amount` is how much of the finest detail is the painting's, and not the photo's."""

    sketch: Sketch
    strokes: Strokes
    matches: Matches
    amount: float
    seed: int

    def enlarged(self, engine: Engine) -> Field:
        full, size = self.canvas.full, self.picture.size
        zoom = math.sqrt(math.prod(full.size) / math.prod(size))
        if zoom <= 1:
            return resized(clamped(self.picture), full.size)
        painted, atlas = engine.keep(clamped(self.picture)), self.strokes.atlas
        own = min(zoom, min(swatch.resolution for swatch in atlas.swatches))
        layers = []
        if own > tuning.WORTHWHILE:  # the same pieces, from the style's own finer pixels
            layers.append(resized(_detail(self.matches, atlas, own, own, scaled(size, own), engine), full.size))
        if (
            zoom / own > tuning.WORTHWHILE
        ):  # the painting, matched against a reduced style, has the style's detail to gain
            small = self.strokes.rescaled(own / zoom, engine)
            layers.append(
                _detail(
                    self._rematched(painted, small, engine),
                    small.atlas,
                    zoom,
                    tuning.BRUSHWORK * min(zoom, zoom / own),
                    full.size,
                    engine,
                )
            )

        def ingredients(_: Window, rgb: Tensor, photo: Tensor, fidelity: Tensor) -> Tensor:
            share = 1 - self.amount * (1 - tuning.PHOTO_DETAIL * fidelity.clamp(max=1) ** 3)
            light = luma(rgb)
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

        steepness = self.amount * tuning.STEEPNESS * min(1, (zoom - 1) / 2)
        sources = painted, self.canvas.working, stretched(self.sketch.fidelity, STRIDE, size)
        base = engine.keep(Local(ingredients, *sources, channels=6, reach=2, footprint=12))
        return Pointwise(joined, resized(base, full.size), full, *layers, channels=3)

    def _rematched(self, painted: Field, strokes: Strokes, engine: Engine) -> Matches:
        scale = scale_for(2, strokes.model)
        [index], sketch = (
            strokes.indices([scale], engine),
            replace(self.sketch, canvas=replace(self.canvas, working=painted)),
        )
        features = encoded(sketch.canvas, [scale], strokes.model, engine)[scale]
        return match(features.values, None, None, sketch, index, tuning.FINER, self.seed, engine)


def _detail(matches: Matches, atlas: Atlas, zoom: float, reduction: float, size: Size, engine: Engine) -> Field:
    """The matched pieces at `zoom`, but only what a `reduction` would take from their brightness, in 8-bit steps."""

    rgb = Stored(atlas.drawn(zoom)[..., :3].permute(2, 0, 1)[None], engine.device)
    light = engine.keep(Pointwise(lambda _, tile: luma(tile), rgb, channels=1))
    soft = resized(engine.keep(resized(light, scaled(light.size, 1 / reduction))), light.size)
    steps = torch.empty(1, *light.size, 1, dtype=torch.uint8)
    engine.draw(Pointwise(lambda _, a, b: a - b + 128 / 255, light, soft), steps)
    return Pieces(matches, (steps[0] - 128).view(torch.int8).to(engine.device), size, zoom)
