"""From matches to a picture. Pieces overlap, and each pixel shows the one that suits it, so that paint stays opaque."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.cache import cached
from ..engine.fields import pool
from ..images.picture import luma
from ..scene.subject import between
from . import schedules
from .atlas import Atlas
from .maps import FLARE, STRIDE, blur, resize, rows, unrows
from .parts import SKIN
from .search import Matches
from .sketch import Sketch

NEAR = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
REACH = 6.5  # pixels from a piece's centre. Any farther, and the edge of NEAR would show
BROAD = 1, 2, 4, 6  # the steps of the blur that leaves broad colours
RAGGED = 0.6  # how far a stroke of the usual darkness reaches into bare paper, as a share of the fade


class Tiles:
    """The `atlas`, `reduction` times smaller, with a row for each place, and `width` places to a line.

    `pixels` [places, 6, 16] come with their broad colours. `outlines` [places, 4, 16] are the pixels without their
    grain, and how far their strokes stand out.
    """

    def __init__(self, atlas: Atlas, reduction: int) -> None:
        pixels = pool(atlas.pixels, reduction)
        self.atlas, self.width, light = atlas, pixels.shape[3] // STRIDE, luma(pixels)
        strokes = blur((light - blur(light, 1, 2)).abs(), 1)
        relief = strokes / (blur(strokes, 2, 4, 8) + 0.3 * strokes.mean() + 1e-3)
        self.pixels = _tiled(torch.cat([pixels, blur(pixels, *BROAD)], 1))
        self.outlines = _tiled(torch.cat([blur(pixels, 1), relief], 1))


def laid(picture: Tensor, matches: Matches, sketch: Sketch, tiles: Tiles, share: float) -> Tensor:
    """The picture with that `share` of the pieces in its place, or more where it is free.

    Where the sketch's contours are kept, only the finest grain is laid. Where they are traced, and the style has no
    piece that is as strong, the sketch makes it up.
    """
    places, weights = votes(picture, matches, sketch, tiles)
    total = picture.new_zeros(places.shape[1], *tiles.pixels.shape[1:])
    for own, weight in zip(places, weights, strict=True):
        total.addcmul_(tiles.pixels.index_select(0, own), weight[:, None])
    pieces, broad = F.pixel_shuffle(unrows(total.flatten(1), matches.places.shape), STRIDE).split(3, 1)
    if sketch.drawing:
        return sketch.drawing.marked(pieces)
    maps = sketch.kept, sketch.traced, sketch.hold.clamp(max=1) * (1 - sketch.plain * sketch.skin)
    kept, traced, hold = resize(torch.cat(maps, 1), picture.shape[2:]).split(1, 1)

    change = _painted(pieces, broad, picture, sketch, tiles.atlas) - picture
    picture = picture + (change - kept * blur(change, 1)) * (1 - (1 - share) * hold)
    lacking = F.softshrink(blur(luma(sketch.picture - picture), 1), schedules.LEEWAY * tiles.atlas.spread)
    picture = picture.addcmul(traced, lacking).clamp(0, 1)
    return picture if sketch.bare is None else _on_paper(picture, pieces - broad, sketch.bare, tiles.atlas.paper)


def _painted(pieces: Tensor, broad: Tensor, picture: Tensor, sketch: Sketch, atlas: Atlas) -> Tensor:
    """The `pieces` in the colours that are wanted. On sitters, they are glazed and retouched."""
    strokes, size = schedules.GAIN * (pieces - broad), picture.shape[2:]
    if sketch.glaze is not None:
        gain = resize(sketch.glaze.exp(), size)
        strokes, broad = strokes * luma(gain).clamp(*schedules.GLAZE), (broad + FLARE) * gain - FLARE
    broad = broad + _tint(broad, picture, sketch, atlas)
    if sketch.retouched is None:
        return broad + strokes
    fainter = schedules.FAINTER[0] + schedules.FAINTER[1] * sketch.common[SKIN, SKIN].item() * sketch.plain
    retouched, fainter = resize(torch.cat([sketch.retouched, sketch.retouched * fainter], 1), size).split(1, 1)
    painted = broad.addcmul(strokes, 1 - fainter)
    return painted - _blemishes(painted - sketch.picture, retouched)


def _blemishes(strokes: Tensor, retouched: Tensor) -> Tensor:
    """What stands out from the other strokes: in brightness, as a scar would, or in hue, as a sore would."""

    def excess(values: Tensor, times: float) -> Tensor:
        most = (times * (values.abs() * retouched).mean() / (retouched.mean() + 1e-6)).clamp(max=schedules.BOLDEST)
        return values - most * (values / (most + 1e-6)).tanh()

    light = luma(strokes)
    return retouched * (excess(light, schedules.BLEMISH) + excess(strokes - light, schedules.STAIN))


def _tint(broad: Tensor, picture: Tensor, sketch: Sketch, atlas: Atlas) -> Tensor:
    """From the pieces' `broad` colours towards the sketch's. Skin from the style's own keeps the modelling that coarser
    passes gave the `picture`, or it would be the photo's under a fine texture.
    """
    loose, hold = (1 - sketch.fidelity.clamp(max=1)) * (1 - atlas.breadth**2 / 2), sketch.hold.clamp(max=1)
    shares = [(most - (most - least) * loose) * hold for least, most in (schedules.TONES, schedules.HUES)]
    modelled = schedules.MODELLING * sketch.skin * sketch.parts[:, SKIN, None] * (1 - sketch.kept.maximum(sketch.plain))
    firm = sketch.skin.maximum(schedules.FIRM * sketch.figure * hold)
    maps = *(each.maximum(firm) * (1 - modelled / 4) for each in shares), modelled
    tones, hues, modelled = resize(torch.cat(maps, 1), picture.shape[2:]).split(1, 1)
    model = modelled * (picture - sketch.picture)
    tint = blur(sketch.picture + luma(model).lerp(model, schedules.MODELLED_HUES), *BROAD) - broad
    return torch.addcmul(tones * luma(tint), hues, tint - luma(tint))


def sources(guide: Tensor, matches: Matches, sketch: Sketch, tiles: Tiles) -> Tensor:
    """[2, H, W]: how far down and across each pixel's foremost piece lies in the atlas."""
    places, weights = votes(guide, matches, sketch, tiles)
    foremost, (height, width) = places.T.gather(1, weights.argmax(0)).float(), matches.places.shape
    foremost = F.pixel_shuffle(unrows(foremost, (height, width)), STRIDE)[0, 0].long()
    down, across = (torch.arange(n * STRIDE, device=guide.device) // STRIDE for n in (height, width))
    return STRIDE * torch.stack([foremost // matches.width - down[:, None], foremost % matches.width - across])


def votes(guide: Tensor, matches: Matches, sketch: Sketch, tiles: Tiles) -> tuple[Tensor, Tensor]:
    """The keys [NEAR, places] of the pieces that reach each place, and their weights [NEAR, places, 16] in its pixels.

    A piece counts where it is near, where its colour is the `guide`'s, and where its strokes stand out. So the border
    between two pieces follows a contour of the picture, or else the edge of a stroke.
    """
    places, wanted = matches.continued(*NEAR).flatten(1), _tiled(blur(sketch.unglazed(guide), 1))
    strictness = rows(0.3 + 0.7 * sketch.fidelity.clamp(max=1)) / (schedules.TOLERANCE * tiles.atlas.spread**2)
    scores = []
    for own in places:
        colours, relief = tiles.outlines.index_select(0, own).split(3, 1)
        error = colours.sub_(wanted).square_().sum(1).mul_(strictness).log1p_()
        scores.append(torch.add(schedules.RELIEF * relief[:, 0], error, alpha=-schedules.FIT))
    return places, torch.stack(scores).add_(_nearness(guide.device), alpha=schedules.NEARNESS).softmax(0)


@cached
def _nearness(device: torch.device) -> Tensor:
    """[NEAR, 1, 16]: the logarithm of a weight that falls with a pixel's distance from each neighbour's centre."""
    down, across = (torch.arange(STRIDE) - (STRIDE - 1) / 2 - STRIDE * torch.tensor(NEAR).T[..., None]).square()
    squares = (down[:, :, None] + across[:, None]).view(len(NEAR), 1, -1)
    return torch.clamp(1 - squares / REACH**2, min=1e-6).log().to(device)


def _on_paper(picture: Tensor, strokes: Tensor, bare: Tensor, paper: Tensor) -> Tensor:
    """Where the paper is partly `bare`, only the darker of the `strokes` are there, so the paint ends raggedly."""
    bare, light = resize(bare, picture.shape[2:]), luma(strokes)
    bare = bare + RAGGED * bare * (1 - bare) * light / (light.abs().mean() + 1e-4)
    return picture.lerp(paper, between(bare, (0.2, 0.8)))


def _tiled(picture: Tensor) -> Tensor:
    """[places, C, 16]: the pixels of each place."""
    return rows(F.pixel_unshuffle(picture, STRIDE)).contiguous().view(-1, picture.shape[1], STRIDE**2)
