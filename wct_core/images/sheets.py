"""Labelled sheets of pictures, and pictures of matrices."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor

from .lettering import draw_line, line_width
from .picture import to_image

GAP, LINE, BASELINE = 8, 21, 19


def sheet(cells: Sequence[tuple[Image.Image, str]], columns: int) -> Image.Image:
    """Pictures in rows, each above its label."""
    lines = (math.ceil(line_width(line)) for _, label in cells for line in label.splitlines())
    width = GAP + max(1, *lines, *(image.width for image, _ in cells))
    rows = [cells[start : start + columns] for start in range(0, len(cells), columns)]
    heights = [max(image.height + LINE * len(label.splitlines()) for image, label in row) + GAP for row in rows]
    page = Image.new("RGB", (width * len(rows[0]) + GAP, sum(heights) + GAP), "white")
    draw = ImageDraw.Draw(page)
    for index, (image, label) in enumerate(cells):
        left, top = GAP + index % columns * width, GAP + sum(heights[: index // columns])
        page.paste(image, (left, top), image if image.mode == "RGBA" else None)
        for number, line in enumerate(label.splitlines()):
            draw_line(draw, line, left, top + image.height + BASELINE + number * LINE, "#555" if number else "black")
    return page


def heatmap(matrix: Tensor, side: int) -> Image.Image:
    """Positive red, negative blue and zero white, on a square-root scale up to the largest magnitude."""
    scaled = (matrix / matrix.abs().max().clamp(min=1e-30)).float()
    if len(scaled) > side:  # keep each block's extreme, so that a thin diagonal survives
        high, low = (F.adaptive_max_pool2d(x[None], side)[0] for x in (scaled, -scaled))
        scaled = torch.where(high >= low, high, -low)
    colour = torch.where(scaled[..., None] > 0, torch.tensor([0.75, 0.1, 0.12]), torch.tensor([0.1, 0.3, 0.75]))
    return to_image(1 + scaled.abs().sqrt()[..., None] * (colour - 1)).resize((side, side), Image.Resampling.NEAREST)


def mosaic(tiles: Tensor, columns: int, width: int) -> Image.Image:
    """Tiles [n, h, w, 1 or 3] in 0..1 in a grid about `width` pixels wide."""
    side = max(1, (width - 2 * (columns - 1)) // columns)
    size = side, min(4 * side, max(1, round(side * tiles.shape[1] / tiles.shape[2])))
    page = Image.new("RGB", ((size[0] + 2) * columns - 2, (size[1] + 2) * math.ceil(len(tiles) / columns) - 2), "white")
    resample = Image.Resampling.NEAREST if side >= tiles.shape[2] else Image.Resampling.BOX
    for index, tile in enumerate(tiles):
        place = index % columns * (size[0] + 2), index // columns * (size[1] + 2)
        page.paste(to_image(tile.expand(-1, -1, 3)).resize(size, resample), place)
    return page
