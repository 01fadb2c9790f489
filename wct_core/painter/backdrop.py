"""The step that puts the style's own ground, or bare paper, behind the sitter."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import pool
from ..engine.local import filled
from ..looks.settings import Settings
from ..scene.subject import between
from ..transform.moments import Moments
from .atlas import Atlas
from .drawing.medium import FLAT
from .maps import STRIDE, blur, resize, rows, unrows, with_rim
from .parts import ANIMALS, GROUND, HAIR, PARTS, SKIN, SKY, Parts, counted, inner
from .sketch import Photo, Sketch

LEAST_SITTER = 0.003  # of the picture
FADE = 0.02, 0.2  # of the shorter side: between these distances from the picture's edge, a figure on paper fades
# The sketch's maps that are 0 behind the sitter
CLEARED = "faces", "features", "retouched", "stroked", "glaze", "plain", "figure", "skin"
MARGIN = 6  # places: so near to the style's own figures, its ground may still have their colours


def with_backdrop(
    photo: Photo, sketch: Sketch, steady: Moments | None, atlas: Atlas, settings: Settings, engine: Engine
) -> tuple[Photo, Sketch]:
    """The sitter keeps the colours that the sketch gave them. One whom a clip's `steady` colours show may leave the
    frame.
    """
    if settings.backdrop == "photo":
        return photo, sketch
    found, matte = photo.parts, photo.parts.matte
    in_clip = settings.motion and steady and steady.count[ANIMALS:].sum() > LEAST_SITTER * steady.count.sum()
    if not in_clip and matte.mean() < LEAST_SITTER:
        engine.note("No subject was found to put before a backdrop, so the whole photo is painted.")
        return photo, sketch
    colours, direction, shares = resize(_ground(atlas), matte.shape[2:]).split([3, 2, len(PARTS)], 1)
    if settings.backdrop == "paper":
        colours, sketch = atlas.paper, replace(sketch, bare=(bare := _bare(found)))
        shares = torch.cat([torch.full_like(matte, part == GROUND) for part in PARTS], 1)
        flat = (atlas.medium.kind if settings.medium == "auto" else settings.medium) == FLAT  # inks cannot fade
        pixels = _before(photo.pixels, torch.ones_like(colours), matte if flat else 1 - bare)  # white is left bare
    else:
        pixels = _before(photo.pixels, colours, matte)
    found = replace(found, shares=shares.lerp(found.shares, matte), faces=found.faces * found.subject)
    outline = 4 * (soft := blur(matte, 1)) * (1 - soft) * sketch.hold.clamp(max=1)
    return replace(photo, pixels=pixels, parts=found), replace(
        sketch,
        picture=_before(sketch.picture, colours, matte),
        parts=unrows(counted(rows(found.shares), sketch.common), matte.shape[2:]),
        fidelity=(sketch.fidelity * matte).maximum(outline),
        traced=(sketch.traced * matte).maximum(outline / 2),
        sitter=matte,
        direction=direction.lerp(sketch.direction, found.subject),
        **{name: each * matte for name in CLEARED if (each := getattr(sketch, name)) is not None},
    )


def _ground(atlas: Atlas) -> Tensor:
    """The broad colours, the direction and the parts of the style's largest picture, with its figures painted over."""
    shares = atlas.shares.tolist()  # of a blend, only the leading style counts
    swatch = max(atlas.swatches, key=lambda each: (shares[each.pool_number], each.size[0] * each.size[1]))
    figures = F.max_pool2d(1 - atlas.parts[:, SKY, None] - atlas.parts[:, GROUND, None], 2 * MARGIN + 1, 1, MARGIN)
    known = atlas.shown * (1 - between(figures, (0.1, 0.4))) + 1e-5
    maps = torch.cat([pool(atlas.pixels, STRIDE), atlas.direction, atlas.parts, known], 1)
    upright = maps[(..., *swatch.box(1 / STRIDE))].chunk(2, 3)[0]
    return blur(filled(upright[:, :-1], upright[:, -1:]), 1, 2)


def _before(picture: Tensor, colours: Tensor, matte: Tensor) -> Tensor:
    """The subject's rim takes the colours from within it, since the old background would show there as a halo."""
    size = picture.shape[2:]
    return resize(colours, size).lerp(with_rim(picture, inner(matte)), resize(matte, size))


def _bare(found: Parts) -> Tensor:
    """Behind the figure, and where that nears the picture's edge. A head does not fade."""
    size = found.matte.shape[2:]
    down, across = (torch.arange(n, device=found.matte.device) / min(size) for n in size)
    down, across = (between(each.minimum(each.flip(0)), FADE) for each in (down, across))
    head = blur(found.faces, 2, 4, 8) * 3 + blur(found.shares[:, HAIR, None] * 0.7 + found.shares[:, SKIN, None] / 9, 2)
    return 1 - blur(found.matte, 1) * (down[:, None] * across + head).clamp(max=1)
