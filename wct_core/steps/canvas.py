"""The reduced copy of a picture that is actually painted, and the way back to its full size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import torch

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, beside, clamped, frame, pooled, product, resized, scaled, stacked
from ..engine.layers import Mapped
from ..engine.local import Local, softened
from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from ..transform.transfer import Affine
from .part import Part
from .pixels import Pixels

PREVIEW_PIXELS = 1 << 20
# A picture is delicate if the spread of its detail, of some 8 pixels, is below this. One photo in ten is below 0.02.
SMOOTH = {torch.bfloat16: 0.02, torch.float16: 0.01}


def working_size(size: Size, stroke_size: float) -> Size:
    """The size at which a picture is painted. The model's strokes are a fixed number of these pixels."""
    if not stroke_size:
        return size
    return scaled(size, min(1, math.sqrt(PREVIEW_PIXELS / (size[0] * size[1]))) / stroke_size)


@dataclass(frozen=True, eq=False)
class Canvas:
    """`full` and `working` are RGB in 0..1. `mask` says where to paint, and `weights`, at the working size, which
    pixels the statistics count. `colours` are the moments of those pixels. `faithful`, at the full size like `mask`,
    says where to keep to the photo. A `delicate` picture is computed in float32, whatever the engine's precision.
    If its frames go `together`, their features have one set of moments. With a `part`, that alone is painted.
    """

    full: Field
    mask: Field | None
    working: Field
    weights: Field | None
    colours: Moments
    faithful: Field | None = None
    delicate: bool = False
    together: bool = False
    part: Part | None = None

    @staticmethod
    def of(pixels: Pixels, mask: Field | None, stroke_size: float, engine: Engine) -> Canvas:
        """Statistics count what is both opaque and inside `mask`."""
        alpha = pixels.opacity(engine)
        weights = product(alpha, mask) if alpha else mask
        canvas = Canvas.at(working_size(pixels.size, stroke_size), pixels.visible(engine), mask, weights, engine)
        deep = pixels.tensor.dtype == torch.uint16
        return replace(canvas, delicate=engine.dtype != torch.float32 and (deep or canvas._is_smooth(engine)))

    def _is_smooth(self, engine: Engine) -> bool:
        """Whitening amplifies whatever little a smooth picture has, and in half precision that is rounding."""
        small = pooled(self.working, 4)
        detail = Local(lambda _, tile: tile - softened(tile), small, channels=3, reach=1, footprint=9)
        variance = mean_variance(engine.quiet().moments(detail, self.weights_at(4)).covariance)
        return bool((variance < SMOOTH[engine.dtype] ** 2).any())

    @staticmethod
    def at(size: Size, full: Field, mask: Field | None, weights: Field | None, engine: Engine) -> Canvas:
        working = engine.store(resized(full, size)) if size != full.size else full
        weights = weights and engine.store(resized(weights, size, smooth=True))
        return Canvas(full, mask, working, weights, engine.moments(working, weights))

    def frame(self, number: int) -> Canvas:
        mask, weights, faithful = (each and frame(each, number) for each in (self.mask, self.weights, self.faithful))
        full, working = frame(self.full, number), frame(self.working, number)
        return Canvas(full, mask, working, weights, self.colours[number], faithful, self.delicate)

    def weights_at(self, stride: int) -> Field | None:
        return self.weights and pooled(self.weights, stride)


@dataclass(frozen=True, eq=False)
class Draft:
    """A picture painted on `canvas`, at the working size and not yet clamped. If it is a part, the `whole` would have
    about these colours. Outside the mask `sitter`, the photo was replaced by a backdrop.
    """

    picture: Field
    canvas: Canvas
    whole: Moments | None = field(default=None, kw_only=True)
    sitter: Field | None = field(default=None, kw_only=True)

    def as_canvas(self, engine: Engine) -> Canvas:
        """The canvas with this painted on it, to be painted on again."""
        old = self.canvas
        picture = engine.store(clamped(composite(old.full, [(self.enlarged(engine), old.mask)])))
        new = Canvas.at(old.working.size, picture, old.mask, old.weights, engine)
        return replace(new, delicate=old.delicate, together=old.together)

    def enlarged(self, engine: Engine) -> Field:
        """At the full size, with the detail that the reduction left out."""
        painted, canvas = self.picture, self.canvas
        if painted.size == canvas.full.size:
            return painted
        painted = engine.store(clamped(painted))
        if painted.size > canvas.full.size:
            return resized(painted, canvas.full.size)
        tint = tint_between(engine.moments(beside(canvas.working, painted), canvas.weights))
        rest = engine.store(Pointwise(lambda _, a, b: a - b, painted, Mapped(canvas.working, tint)))
        return Pointwise(lambda _, a, b: a + b, resized(rest, canvas.full.size), Mapped(canvas.full, tint))


@dataclass(frozen=True, eq=False)
class Drafts(Draft):
    """Of a batch whose `frames` are each enlarged in their own way."""

    frames: Sequence[Draft]

    def enlarged(self, engine: Engine) -> Field:
        return stacked([each.enlarged(engine) for each in self.frames])


def tint_between(both: Moments) -> Affine:
    """The linear map that best explains a painting from its picture, given the moments of the two side by side."""
    own, joint, painted = both.covariance[:, :3, :3], both.covariance[:, :3, 3:], both.covariance[:, 3:, 3:]
    ridge = (1e-3 * mean_variance(own) + 1e-5).unsqueeze(-1) * torch.eye(3)
    spread = mean_variance(painted) / (mean_variance(own) + 1e-5)
    matrix = torch.linalg.solve(own + ridge, joint + ridge * spread.sqrt().clamp(max=1).unsqueeze(-1)).mT
    return Affine(matrix, matrix.new_zeros(len(matrix), 3))


def composite(base: Field, layers: Sequence[tuple[Field, Field | None]]) -> Field:
    """Each picture shown where its mask is; the masks add up to 1 at most, and `base` has what is left."""
    result = base
    for picture, mask in layers:
        if mask is None:
            return picture
        result = Pointwise(lambda _, total, b, p, m: total + m * (p - b), result, base, clamped(picture), mask)
    return result
