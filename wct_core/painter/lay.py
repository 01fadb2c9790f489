"""From matches to a picture. Pieces overlap, and each pixel shows the one that suits it, so that paint stays opaque."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..images.picture import luma
from . import schedules
from .bank import BROAD, Bank, tiles
from .maps import STRIDE, blur, resize, rows, unrows
from .search import Matches
from .sketch import Sketch

NEAR = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
REACH = 6.5  # pixels from a piece's centre. Any farther, and the edge of NEAR would show


def laid(picture: Tensor, matches: Matches, sketch: Sketch, bank: Bank, share: float) -> Tensor:
    """The picture with that `share` of the pieces in its place, or more where it is free.

    Each piece is tinted towards the sketch's broad colours, and on skin all the way. On a face its strokes are faint,
    and where the sketch's contours are kept, only its finest grain is laid. Where the style has no piece as strong as
    a contour, the sketch makes it up.
    """
    places, weights = votes(picture, matches, sketch, bank)
    total = picture.new_zeros(places.shape[1], *bank.tiles.shape[1:])
    for own, weight in zip(places, weights, strict=True):
        total.addcmul_(bank.tiles.index_select(0, own), weight[:, None])
    pieces, broad = F.pixel_shuffle(unrows(total.flatten(1), matches.places.shape), STRIDE).split(3, 1)
    if sketch.drawing:
        return sketch.drawing.marked(pieces)
    maps = sketch.fidelity.clamp(max=1), sketch.kept, sketch.hold.clamp(max=1), sketch.skin, sketch.faces
    fidelity, kept, hold, skin, faces = resize(torch.cat(maps, 1), picture.shape[2:]).split(1, 1)

    tint, loose = blur(sketch.picture, *BROAD) - broad, (1 - fidelity) * (1 - bank.atlas.breadth**2 / 2)
    tones, hues = (
        ((most - (most - least) * loose) * hold).maximum(skin) for least, most in (schedules.TONES, schedules.HUES)
    )
    tint = tones * luma(tint) + hues * (tint - luma(tint))
    change = broad.lerp(pieces, schedules.GAIN) + tint - picture
    apart = picture + change - sketch.picture
    change = change - faces * F.softshrink(luma(apart), schedules.ON_FACES)
    change = change - schedules.STAINS * skin * (apart - luma(apart))
    picture = picture + (change - kept * blur(change, 1)) * (1 - (1 - share) * hold)
    lacking = F.softshrink(blur(luma(sketch.picture - picture), 1), schedules.LEEWAY * bank.atlas.spread)
    return picture.addcmul(fidelity, lacking).clamp(0, 1)


def sources(guide: Tensor, matches: Matches, sketch: Sketch, bank: Bank) -> Tensor:
    """[2, H, W]: how far down and across each pixel's foremost piece lies in the atlas."""
    places, weights = votes(guide, matches, sketch, bank)
    foremost, (height, width) = places.T.gather(1, weights.argmax(0)).float(), matches.places.shape
    foremost = F.pixel_shuffle(unrows(foremost, (height, width)), STRIDE)[0, 0].long()
    down, across = (torch.arange(n * STRIDE, device=guide.device) // STRIDE for n in (height, width))
    return STRIDE * torch.stack([foremost // bank.width - down[:, None], foremost % bank.width - across])


def votes(guide: Tensor, matches: Matches, sketch: Sketch, bank: Bank) -> tuple[Tensor, Tensor]:
    """The keys [NEAR, places] of the pieces that reach each place, and their weights [NEAR, places, 16] in its pixels.

    A piece counts where it is near, where its colour is the `guide`'s, and where its strokes stand out. So the border
    between two pieces follows a contour of the picture, or else the edge of a stroke.
    """
    places, wanted = torch.stack([matches.continued(*step).flatten() for step in NEAR]), tiles(blur(guide, 1))
    strictness = rows(0.3 + 0.7 * sketch.fidelity.clamp(max=1)) / (schedules.TOLERANCE * bank.atlas.spread**2)
    pixels, scores = torch.arange(STRIDE, device=guide.device) - (STRIDE - 1) / 2, []
    for own, (down, across) in zip(places, NEAR, strict=True):
        squares = (pixels - STRIDE * down)[:, None].square() + (pixels - STRIDE * across).square()
        nearness = (1 - squares.flatten() / REACH**2).clamp(min=1e-6).log()
        colours, relief = bank.outlines.index_select(0, own).split(3, 1)
        error = colours.sub_(wanted).square_().sum(1).mul_(strictness).log1p_()
        scores.append(schedules.NEARNESS * nearness + schedules.RELIEF * relief[:, 0] - schedules.FIT * error)
    return places, torch.stack(scores).softmax(0)
