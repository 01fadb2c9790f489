"""Strokes that model a sitter, at the scale of their face. The style's pieces alone would be a texture over the photo.
Strokes are drawn in layers, from wide to narrow, after Hertzmann (1998), and then accents restate the drawing.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from .atlas import Atlas
from .flow import along, normals, turned, values_at
from .lots import Lots
from .maps import FLARE, STRIDE, blur, enlarged, resize, structure_tensor
from .search import Matches
from .sketch import Sketch

WIDTHS = np.linspace(0.11, 0.05, 12)  # of the strokes in each layer, as a share of the face's
OFFSETS = 0.7549, 0.5698  # of each layer from the last, which spreads them evenly (Roberts, 2018)
LARGE, SOFT = 260, 150  # pixels: a wider face is worked on at half size; in one still wider than this, more is blurred
LENGTH, TAPER = 3, 0.3  # of a stroke, in widths; the share of it over which the ends fade
TURN, BEND = 0.5, 0.5  # the range of a stroke's random turn, in radians; how far it follows the form
SLANT = 5e-4  # where the form has less of a slope, strokes are diagonal
ALIKE = 0.28  # a stroke ends where the colour is so far from its own, per unit of light
CAREFUL = 0.4  # the factor for that on a face's features
COVERED = 0.8  # the share of the finer detail that a stroke hides
SPARE = 1.4  # times the strokes that a sitter's area needs are drawn, for what lies at its rim

BRISTLES, BRISTLE_HUES = 0.6, 0.7  # the share of the style's brushwork in a stroke, and of that, the share of its hue
MOST_CONTRAST = 0.08  # of that brushwork
MOST_ZOOM, USUAL_FACE = 2.5, 150  # it is enlarged to suit the sitter's face, as if the style had one of at least this
STRETCH, RAGGED = 6, 4  # how far it is drawn out, and how far it frays the edge

CREASE = 0.015, 0.035  # the depths between which a crease gets an accent
ACCENT = 0.16, 0.22, 0.23  # the red, green and blue that this absorbs
OUTLINE = 0.35  # the figure counts as so much darker, so that it is outlined where the ground is as light


def modelled(picture: Tensor, matches: Matches, sketch: Sketch, atlas: Atlas, lots: Lots) -> Tensor:
    """Where the sketch is `stroked`. A stroke has the picture's colour at its middle, and the brushwork of the piece
    that lies there, turned to its own direction.
    """
    assert sketch.stroked is not None
    face = 2 ** (round(3 * math.log2(sketch.face_size)) / 3)  # in steps, or the strokes of a clip would crawl
    reduction = 1 + (face > LARGE)
    small = pool(picture, reduction)
    colours = blur(small, 1, 2) if face / reduction > SOFT else blur(small, 1)
    maps = _slopes(sketch.picture, reduction), 1 - (1 - CAREFUL) * sketch.features, sketch.stroked, sketch.figure
    slopes, leeway, share, accented, figure = resize(torch.cat(maps, 1), small.shape[2:]).split([2, 1, 1, 1, 1], 1)
    normal, strictness = normals(slopes), (ALIKE * (luma(colours) + 2 * FLARE) * leeway).square_().reciprocal_()
    guide = torch.cat([colours, normal, strictness], 1)

    sources = STRIDE / 2 * torch.stack([matches.places // matches.width, matches.places % matches.width])
    theirs = normals(blur(atlas.direction, 1))[0].flatten(1)[:, matches.places]
    zoom = min(max(face / max(atlas.face_size, USUAL_FACE), 1), MOST_ZOOM) * 2 / reduction
    seeds = torch.cat([sketch.stroked[0, :1], sources, theirs / zoom])
    strokes, covered = _layers(guide, seeds, _brushwork(atlas), face / reduction, sketch.own_area, lots).split(3, 1)

    change = share * (strokes - colours - COVERED * covered * leeway * (small - colours))
    light = (luma(pool(sketch.picture, reduction)) + 2 * FLARE).log() - OUTLINE * figure
    change -= _accents(blur(light, 1), normal, leeway, accented * colours)
    return (picture + enlarged(change, picture.shape[2:])).clamp_(0, 1)


def _slopes(sketch: Tensor, step: int) -> Tensor:
    """The direction of the form at each place, as a doubled angle. A plain cheek follows its outline."""
    slopes = blur(structure_tensor(blur(pool(sketch, STRIDE), 1))[:, :2], 1, step)
    slopes = slopes + blur(slopes, step, 2 * step, 4 * step)
    slopes[:, 1] += SLANT
    return slopes


def _brushwork(atlas: Atlas) -> Tensor:
    """The atlas at half size, without its broad colours, and without its eyes and lips."""
    half = pool(atlas.pixels, 2)
    features = F.max_pool2d(torch.cat([atlas.features, atlas.landmarks[:, :2]], 1).amax(1, keepdim=True), 3, 1, 1)
    fine = half - blur(half, 1, 2, 4, 6)
    usable = resize(atlas.shown * (1 - features), half.shape[2:])
    return MOST_CONTRAST * usable * (luma(fine).lerp(fine, BRISTLE_HUES) / MOST_CONTRAST).tanh_()


def _layers(guide: Tensor, seeds: Tensor, brushwork: Tensor, face: float, area: float, lots: Lots) -> Tensor:
    """The colours with all strokes on them, and how much those cover. A layer is a grid, with a stroke in each square.

    The `guide` has the colours, the normal of the form, and how strictly a stroke keeps to its colour. For each place,
    `seeds` have how far it is stroked, where its piece lies in the `brushwork`, and the normal of that piece.
    """
    margin, stride = round(LENGTH * WIDTHS[0] * face) + 2, guide.shape[2] // seeds.shape[1]
    guide = F.pad(guide, (margin,) * 4, "replicate")[0]
    canvas = F.pad(guide[:3], (0, 0, 0, 0, 0, 1))
    for layer, width in enumerate(WIDTHS):
        side = max(round(LENGTH * width * face), 2)
        top, left = starts = [margin - int(layer * step % 1 * side) for step in OFFSETS]
        squares, guides = (_squares(each[:, top:, left:], side) for each in (canvas, guide))
        down, across = (
            ((torch.arange(count, device=guide.device) * side + start - margin + side // 2) // stride).clamp(0, end - 1)
            for count, start, end in zip(squares.shape[:2], starts, seeds.shape[1:], strict=True)
        )
        middles = seeds[:, down[:, None], across].flatten(1).T
        # From the area, so that a GPU need not be asked how many squares lie on the sitter.
        most = round(SPARE * area * (stride / side) ** 2) + len(down) + len(across)
        chosen = middles[:, 0].topk(min(most, len(middles))).indices
        where, turns = (chosen // len(across), chosen % len(across)), lots.uniform(len(middles))[chosen]
        squares[where] = _drawn(squares[where], guides[where], middles[chosen], turns, brushwork)
    return canvas[None, :, margin:-margin, margin:-margin]


def _squares(maps: Tensor, side: int) -> Tensor:
    """A view [rows, columns, C, side, side] of as many squares as fit."""
    return maps.unfold(1, side, side).unfold(2, side, side).permute(1, 2, 0, 3, 4)


def _drawn(canvas: Tensor, guide: Tensor, seeds: Tensor, turns: Tensor, brushwork: Tensor) -> Tensor:
    """The squares [n, 4, side, side] with a stroke in the middle of each."""
    side, (colours, normal, strictness) = canvas.shape[2], guide.split([3, 2, 1], 1)
    colour, own, _ = guide[..., side // 2, side // 2, None, None].split([3, 2, 1], 1)
    share, source, theirs = seeds[..., None, None].split([1, 2, 2], 1)
    own = own + TURN * (turns.view(-1, 1, 1, 1) - 0.5) * turned(own)
    normal = torch.addcmul(own, normal, (normal * own).sum(1, keepdim=True), value=BEND)
    normal *= normal.square().sum(1, keepdim=True).rsqrt_()
    steps, (down, right) = torch.arange(side, device=canvas.device) - side // 2, normal.split(1, 1)
    across, lengthwise = steps[:, None] * down + steps * right, steps[:, None] * right - steps * down

    where = source.addcmul(theirs, across).addcmul_(turned(theirs) / STRETCH, lengthwise)
    column = values_at(brushwork, *where.transpose(0, 1).reshape(2, 1, -1, side))  # for a batch, CUDA would copy it
    bristles = column.view(3, -1, side, side).transpose(0, 1)
    radius, ends = side / LENGTH / 2, lengthwise.abs_().div_(0.45 * side)
    outside = (colours - colour).square_().sum(1, keepdim=True).mul_(strictness).addcmul_(across, across / radius**2)
    outside.add_(ends.square().square_(), alpha=0.6).add_(luma(bristles), alpha=RAGGED)
    alpha = (1 - outside).mul_(radius / 2).clamp_(0, 1).mul_((1 - ends).div_(TAPER).clamp_(0, 1))
    alpha *= between(share, (0, 0.3))  # or the ground would be dragged over the face
    paint = colour.addcmul(bristles, BRISTLES * (luma(colour) + FLARE) / (0.5 + FLARE))
    return canvas.lerp_(F.pad(paint, (0, 0, 0, 0, 0, 1), value=1), alpha)


def _accents(light: Tensor, normal: Tensor, leeway: Tensor, colours: Tensor) -> Tensor:
    """What thin, warm lines take from the `colours`, along the creases of `light`: between fingers, or under a nose."""
    depth = along(blur(light, 1, 2) - light, normal, 1.5, 4)
    absorbed = torch.cat([share * each for share, each in zip(ACCENT, colours.split(1, 1), strict=True)], 1)
    return between(depth / leeway, CREASE) * absorbed
