"""Finishing band by band: the photo's edges and tones go back in, and the style's contrast too."""

from __future__ import annotations

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window
from ..engine.local import OCTAVES, Local, bands, softened, stretched
from ..images.picture import luma
from ..steps.canvas import Canvas
from ..transform.moments import Moments
from ..transform.spectral import power
from ..transform.transfer import Affine, transfer
from . import tuning
from .atlas import Atlas
from .render import Pieces
from .search import Matches
from .sketch import Sketch, freedom_of
from .traits import STRIDE, detail


def finished(matches: Matches, sketch: Sketch, atlas: Atlas, abstraction: float, engine: Engine) -> Field:
    """Mixes the `sketch` into the matched pieces. That, and their overlaps, cost contrast, so each band is then
    whitened and coloured like the style's. A style of every colour leaves the photo more of its colours.
    """
    photo, breadth = sketch.picture, atlas.breadth
    fidelity = stretched(sketch.fidelity, STRIDE, photo.size)
    pieces = joined_pieces(matches, atlas, fidelity)
    edges, tones, hues = torch.tensor([tuning.EDGES, tuning.TONES, tuning.HUES], device=engine.device)[
        ..., None, None, None
    ]
    calm = min(1, tuning.CALM * (1 - abstraction) + tuning.LEAST_CALM)
    tones, hues = tones * calm, hues * calm * breadth

    def mix(_: Window, own: Tensor, other: Tensor, fidelity: Tensor) -> Tensor:
        own = own.view(-1, 3, *own.shape[2:])
        change, share = (
            other.view_as(own) - own,
            torch.addcmul(tones, edges, fidelity.square()).clamp_(max=tuning.MOST_PHOTO),
        )
        if not breadth:
            return torch.addcmul(own, change, share).flatten(0, 1)[None]
        hue = (hues * (1 + fidelity)).clamp_(max=1) * (1 - share)
        return torch.addcmul(own, change, share + hue).addcmul_(luma(change), hue, value=-1).flatten(0, 1)[None]

    return with_contrast(
        Pointwise(mix, bands(pieces), bands(photo), fidelity), tuning.BAND_GAINS, sketch, atlas, engine
    )


def with_contrast(split: Field, gains: tuple[float, float], sketch: Sketch, atlas: Atlas, engine: Engine) -> Field:
    """The picture of these `bands`, each whitened and coloured like the style's, within the least and most `gains`."""
    mixed, (least, most) = engine.store(split), gains
    part = sketch.canvas.part
    own, wanted = _each(engine.moments(mixed, part.free if part else sketch.canvas.weights)), _each(sketch.bands)
    if part:  # it may be calmer or busier than the style, as it was before, and keeps its broad colours
        wanted = Moments.joined([_each(engine.moments(bands(part.earlier), part.free))[:OCTAVES], own[OCTAVES]])
    matrix = power(transfer(own, wanted, "optimal", max_gain=torch.tensor([most])).matrix, 1, least)
    broad = atlas.limited(Affine.between(matrix[-1:], own.mean[-1:], wanted.mean[-1:]))
    weight = torch.cat([*matrix[:-1], broad.matrix[-1]], 1).float().to(engine.device)
    offset = broad.offset[-1].float().to(engine.device)

    def add_up(_: Window, tile: Tensor) -> Tensor:
        return torch.addmm(offset, tile[0].flatten(1).T, weight.T).view(1, *tile.shape[2:], 3).permute(0, 3, 1, 2)

    return Pointwise(add_up, mixed, channels=3)


def joined_pieces(matches: Matches, atlas: Atlas, fidelity: Field) -> Field:
    """The matched pieces at the size of `fidelity`, with smooth joins where that is low."""
    both = (Pieces(matches, source, fidelity.size) for source in (atlas.pixels, atlas.soft))
    return Local(_joined, *both, fidelity, channels=3, reach=7, footprint=12)


def _joined(_: Window, pieces: Tensor, soft: Tensor, fidelity: Tensor) -> Tensor:
    """Whatever is sharp among blurred pieces is a join between two. In free places, it is smoothed away."""
    soft = soft.contiguous()
    smooth = softened(softened(softened(soft), 2), 4)
    return torch.addcmul(pieces, smooth.sub_(soft), (1 - fidelity).clamp_(0, tuning.MOST_SMOOTHED))


def _each(moments: Moments) -> Moments:
    """The moments of all bands together, as a batch with one entry for each."""
    blocks = moments.covariance.view(OCTAVES + 1, 3, OCTAVES + 1, 3).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
    return Moments(moments.count.expand(OCTAVES + 1), moments.mean.view(-1, 3), blocks)


def fidelity_of(canvas: Canvas, atlas: Atlas, abstraction: float, engine: Engine) -> Field:
    """For `paint`'s sketch: where the photo's edges go back in."""

    def fidelity(_: Window, detail: Tensor, freedom: Tensor) -> Tensor:
        freedom = freedom + atlas.breadth**2 * freedom * (
            1 - freedom
        )  # true colours keep a subject legible by themselves
        everywhere = (tuning.FAITHFUL_BELOW - freedom).clamp(min=0)
        own = (tuning.DETAIL_FIDELITY * (1 - freedom) * detail).clamp(max=tuning.MOST_DETAIL_FIDELITY)
        return (own + everywhere).clamp(max=tuning.MOST_FIDELITY)

    found = detail(canvas.working, canvas.weights, engine)
    return Pointwise(fidelity, found, freedom_of(canvas, abstraction, found))
