"""The step that turns a sketch into a drawing: tones in the medium's own way, and lines over them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ...images.picture import luma
from ...looks.settings import Settings
from ...scene.subject import between
from ...transform import limits
from ...transform.moments import Moments
from ..atlas import Atlas
from ..lots import Lots
from ..maps import blur, structure_tensor
from ..sketch import Photo, Sketch
from . import hatching, lines, paper
from .accents import accents
from .flat import Flat
from .grid import Grid, Layer, noise
from .marks import Drawing
from .medium import FLAT, LINE, PAINT, WASH, Medium
from .view import View
from .washes import Washes

LEAST = {FLAT: 36, LINE: 28, WASH: 45}  # what a contour must be worth
MARKS = {FLAT: 0, LINE: 0.04, WASH: 0.035}  # the brightness that the painter's marks may add to a dark tone
EDGE = 0.04  # beside a slope like this they may not, or it would have a halo


def drawn(photo: Photo, sketch: Sketch, steady: Moments | None, atlas: Atlas, settings: Settings) -> Sketch:
    """The `sketch` itself, if the medium is paint. With a clip's `steady` colours, all frames get the same tones."""
    kind = atlas.medium.kind if settings.medium == "auto" else settings.medium
    if kind == PAINT:
        return sketch
    medium, grid, colours = atlas.medium, Grid.of(photo.pixels), photo.colours
    view, lots = View.of(photo, sketch, steady or colours, settings.faces), Lots(grid.device, settings.seed)
    if kind == FLAT:
        layer = _printed(view, medium)
    else:
        to_edge = settings.wrap not in ("auto", "none") or (kind == LINE and not medium.crossed)  # a tile, or a block
        interest = paper.interest(view, 0 if to_edge else medium.bare, lots)
        layer = (_hatched if kind == LINE else _washed)(
            view, medium, interest, noise(photo.pixels, lots, 1.4 if kind == LINE else 2.2), lots
        )
    if (contrast := float(limits.contrast(colours.pooled()))) < 1:  # a flat photo stays flat, as the end of a fade must
        layer = partial(_faded, layer, torch.lerp(medium.ink, medium.paper, photo.pixels.mean()), contrast)

    picture = layer(grid)
    grain = 1.2 * medium.grain + MARKS[kind] * medium.darkness(picture).clamp(0, 1).sqrt()
    grain = grain / (1 + blur(structure_tensor(blur(luma(picture), 1))[:, 2:], 2, 3) / EDGE**2)
    return replace(sketch, picture=picture, drawing=Drawing(layer, grid.size, picture, grain))


def _printed(view: View, medium: Medium) -> Layer:
    """Outlines run between the inks, except within skin, hair and sky."""
    flat, (darks, _) = Flat.of(view, medium), accents(view, 0.7)
    within = between(blur(torch.cat([view.skin, view.hair, view.sky], 1), 1, 2), (0.6, 0.9)).sum(1, keepdim=True)
    borders = between(blur(flat.shares, 1).amax(1, keepdim=True), (0.9, 0.7)) * (1 - within)
    outlines = lines.contours(view, torch.cat([view.colours, 0.1 * flat.shares], 1), LEAST[FLAT], 2, borders)

    def layer(grid: Grid) -> Tensor:
        ink = lines.inked(outlines, 0.75 * medium.width, grid).maximum(darks(grid)) if medium.outlined else darks(grid)
        return flat(grid).lerp(medium.key.to(grid.device), ink)

    return layer


def _hatched(view: View, medium: Medium, interest: Tensor, tooth: Tensor, lots: Lots) -> Layer:
    """A soft point presses unevenly, and catches on the paper's `tooth`."""
    strokes = hatching.Hatching.of(view, hatching.tones(view, medium) * between(interest, (0, 0.5)), medium, lots)
    view, soft = _within(view, interest), 1 - medium.hardness
    outlines, (darks, lights) = lines.contours(view, view.colours, LEAST[LINE], 9), accents(view)
    pressure = 1 - soft * (0.3 + 0.15 * (noise(interest, lots, 30) * (1 - view.faces) + view.behind))

    def layer(grid: Grid) -> Tensor:
        line = lines.inked(outlines, (0.8 + soft / 4) * medium.width, grid).maximum(darks(grid)) * grid.read(pressure)
        ink = 1 - (1 - strokes(grid) * (1 - (1 - 0.6 * soft) * lights(grid))) * (1 - line)
        ink = (ink + 0.6 * soft * grid.read(tooth) * ink * (1.1 - ink)).clamp(0, 1)
        return torch.lerp(medium.paper.to(grid.device), medium.ink.to(grid.device), ink)

    return layer


def _washed(view: View, medium: Medium, interest: Tensor, tooth: Tensor, lots: Lots) -> Layer:
    """Colour has a faint line beneath it, and ink alone the bold strokes of a brush."""
    washes, view = Washes.of(view, medium, interest, tooth, lots), _within(view, interest)
    width, taper, strength = (1.5, 35, 0.55) if medium.hueless else (0.6, 14, 0.2)
    outlines, (darks, _) = lines.contours(view, view.colours, LEAST[WASH], taper), accents(view)
    pressure = (1 + 0.55 * noise(interest, lots, 25) * (1 - view.faces)).clamp(min=0) * (1 - view.behind / 2)

    def layer(grid: Grid) -> Tensor:
        line = (grid.read(pressure) * lines.inked(outlines, width * medium.width, grid)).maximum(1.5 * darks(grid))
        return washes(grid) * torch.pow((medium.key / medium.paper + 0.08).to(grid.device), strength * line)

    return layer


def _within(view: View, interest: Tensor) -> View:
    """Lines go on a little further than tones do."""
    return view.caring(view.care * between(interest, (-0.3, 0.1)).maximum(view.subject))


def _faded(layer: Layer, colour: Tensor, contrast: float, grid: Grid) -> Tensor:
    return colour.to(grid.device).lerp(layer(grid), contrast)
