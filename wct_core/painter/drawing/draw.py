"""The step that turns a sketch into a drawing: tones in the medium's own way, and lines over them."""

from __future__ import annotations

from dataclasses import replace

import torch

from ...looks.settings import Settings
from ...transform.moments import Moments
from ..atlas import Atlas
from ..maps import resize
from ..sketch import Photo, Sketch
from . import inks, lines
from .marks import Drawing
from .medium import FLAT, LINE, PAINT
from .shapes import shapes_of
from .view import View, reduced


def drawn(photo: Photo, sketch: Sketch, steady: Moments | None, atlas: Atlas, settings: Settings) -> Sketch:
    """The `sketch` itself, if the medium is paint."""
    medium, size = atlas.medium, photo.pixels.shape[2:]
    if (kind := settings.medium) not in (FLAT, LINE):
        kind = PAINT
    if kind == PAINT:
        return sketch
    view = View.of(photo.pixels, photo.parts, steady or photo.colours(), sketch.hold, settings.faces)
    if kind == FLAT:
        small = [side // 2 for side in view.size]
        wanted = reduced(medium.coloured(view.light, view.hue), small)
        shapes = shapes_of(wanted[0].cpu(), resize(view.care, small)[0, 0].cpu() ** 3, 0.03)
        palette = medium.inks[0]
        choice = inks.chosen(shapes, shapes.means, palette, torch.zeros_like(shapes.weights))[shapes.numbers]
        tones = inks.printed(choice.to(wanted.device), palette.to(wanted.device), size)
    else:
        tones = medium.paper.lerp(medium.ink, resize((1 - view.light) ** 2, size))
    found = lines.contours(view.colours, view.care, 0.01 + 0.015 * view.sky, 50)
    zoom = torch.tensor([a / b for a, b in zip(size, view.size, strict=True)])
    drawing = Drawing(medium, kind, tones, lines.inked(found, zoom, size, 2.5, tones.device))
    return replace(sketch, picture=drawing.picture, drawing=drawing)
