"""What a painting needs besides the style: the photo in the style's palette, its directions, and what must stay."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, pooled, resized
from ..engine.layers import Mapped
from ..engine.local import Local, blurred, stretched
from ..images.picture import luma
from ..steps.canvas import Canvas
from ..steps.features import Whitening
from ..transform import limits
from ..transform.moments import Moments
from ..transform.spectral import trace
from ..transform.transfer import transfer
from . import traits, tuning
from .atlas import GREY, Atlas


@dataclass(frozen=True, eq=False)
class Sketch:
    """`canvas` holds the photo in the style's palette. At `traits.STRIDE`, `direction` is that for strokes, and
    `fidelity` how closely each place keeps to the photo: 0 is free, and from 1 on its edges stay. `bands`
    are the moments that the painting's bands should have. If it is a part, `whole` is all of the picture.
    """

    canvas: Canvas
    direction: Field
    fidelity: Field
    bands: Moments
    whole: Sketch | None = None

    @staticmethod
    def of(canvas: Canvas, whitening: Whitening, atlas: Atlas, fidelity: Field, engine: Engine) -> Sketch:
        """`whitening` is that of the photo's pixels."""
        direction = traits.direction(traits.slopes(canvas.working, engine), engine)
        colours, bands = (_tempered(each, whitening, atlas) for each in (atlas.colours, atlas.bands))
        gain = limits.max_gain(tuning.SKETCH_GAIN, whitening.contrast)
        move = transfer(whitening.moments, colours, "optimal", max_gain=gain)
        # Under a clip's statistics, a frame that is darker than the others stays so.
        apart = move.moved(canvas.colours).mean - colours.mean
        bands = replace(bands, mean=bands.mean + F.pad(apart, (bands.mean.shape[1] - 3, 0)))
        recoloured = replace(canvas, working=_in_palette(Mapped(canvas.working, atlas.limited(move)), atlas, engine))
        return Sketch(recoloured, direction, engine.keep(fidelity), bands)

    def of_part(self) -> Sketch:
        """Only the box of its canvas's part, if that has one."""
        return replace(self.canvas.part.cut(self), whole=self) if self.canvas.part else self

    @property
    def picture(self) -> Field:
        return self.canvas.working


def freedom_of(canvas: Canvas, abstraction: float, like: Field) -> Field:
    """The abstraction of each place of a map `like` those of `traits`: none within the faithful mask."""
    if canvas.faithful is None:
        return Pointwise(lambda _, tile: torch.full_like(tile, abstraction), like)
    return Pointwise(lambda _, mask: abstraction * (1 - mask), resized(canvas.faithful, like.size, smooth=True))


def _tempered(moments: Moments, photo: Whitening, atlas: Atlas) -> Moments:
    """The last three channels of `moments`, lent some of the photo's contrast and brightness where they are far from
    those. A pale style would otherwise swallow the subject.
    """
    own, style, before = photo.moments, atlas.colours, (moments.mean.shape[1] - 3, 0)
    lacking = tuning.LEAST_CONTRAST**2 * trace(own.covariance @ GREY) - trace(style.covariance @ GREY)
    shift = F.softshrink((own.mean - style.mean) @ GREY[0], tuning.LONGEST_SHIFT) / 2
    return Moments(
        moments.count,
        moments.mean + F.pad(shift, before),
        moments.covariance + F.pad(lacking.clamp(min=0) * GREY, before * 2),
    )


def _in_palette(moved: Field, atlas: Atlas, engine: Engine) -> Field:
    """Drawn towards the colours that the style really has."""
    palette = atlas.palette

    def towards_palette(_: Window, rgb: Tensor, broad: Tensor) -> Tensor:
        excess = luma(broad) - luma(broad).clamp(tuning.DARKEST, tuning.LIGHTEST)
        colours = (rgb - excess).permute(0, 2, 3, 1)
        nearness = (2 * colours @ palette.T - palette.square().sum(1)) / (2 * tuning.ATTRACTION**2)
        step = (nearness.softmax(-1) @ palette - colours).permute(0, 3, 1, 2)
        return tuning.PULL * (1 - atlas.breadth) * (step - tuning.PULL_SPARES * luma(step)) - excess

    small = engine.keep(pooled(moved, traits.STRIDE))
    steps = engine.keep(
        Local(towards_palette, small, blurred(small, 2), channels=3, reach=0, footprint=2 * len(palette))
    )
    return engine.store(Pointwise(lambda _, a, b: a + b, moved, stretched(steps, traits.STRIDE, moved.size)))
