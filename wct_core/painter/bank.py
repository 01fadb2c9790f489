"""A style's features and pixels at each scale. They are built once, and kept while there is room."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.cache import remembered
from ..engine.devices import together_to
from ..engine.engine import Engine
from ..engine.fields import Size, pool
from ..images.picture import luma
from ..model.model import Model
from ..steps.canvas import PREVIEW_PIXELS
from ..styles.style import Pool, Style
from .atlas import Atlas
from .encoder import components, hypercolumns
from .lots import sampled
from .maps import STRIDE, blur, rows

SAMPLES = 6000  # places on which a style is measured
BROAD = 1, 2, 4, 6  # the steps of the blur that leaves broad colours
SLACK = 0.5  # a style is reduced only for a photo of half its area or less


class Bank:
    """The `atlas`, `reduction` times smaller. The tables have a row for each place, `width` places to a line.

    `tiles` [places, 6, 16] are its pixels and their broad colours. `outlines` [places, 4, 16] are the pixels without
    their grain, and how far their strokes stand out. A place is `usable` if all around it is shown, and `samples` are
    the numbers of typical ones.
    """

    def __init__(self, atlas: Atlas, reduction: int, count: int, model: Model, engine: Engine) -> None:
        self.atlas, self.reduction, self.model = atlas, reduction, model
        pixels, shown = pool(atlas.pixels, reduction), -F.max_pool2d(-pool(atlas.shown, reduction), 3, 1, 1)
        self.width, self.usable = pixels.shape[3] // STRIDE, shown.flatten() >= 0.9 * shown.max()
        self.weight = self.at(atlas.weight)[:, 0] * self.usable
        self.samples = sampled(self.weight, SAMPLES)

        columns = hypercolumns(pixels, model, engine)
        projection = components(columns[self.samples], count, model)
        matrix, self._offset = together_to(engine.device, [projection.matrix[0].T, projection.offset])
        self._matrix = matrix.to(engine.dtype)
        self.features = (columns @ self._matrix).float() + self._offset

        light = luma(pixels)
        strokes = blur((light - blur(light, 1, 2)).abs(), 1)
        relief = strokes / (blur(strokes, 2, 4, 8) + 0.3 * strokes.mean() + 1e-3)
        self.tiles, self.outlines = (
            tiles(torch.cat(each, 1)) for each in ((pixels, blur(pixels, *BROAD)), (blur(pixels, 1), relief))
        )

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in vars(self).values() if isinstance(each, Tensor))

    def at(self, values: Tensor) -> Tensor:
        """One of the atlas's maps, as a table."""
        return rows(pool(values, self.reduction))

    def encode(self, picture: Tensor, engine: Engine) -> Tensor:
        """Float32 [places, components], to be compared with `features`. It has gradients."""
        return hypercolumns(picture, self.model, engine, self._matrix).float() + self._offset


def tiles(picture: Tensor) -> Tensor:
    """[places, C, 16]: the pixels of each place."""
    return rows(F.pixel_unshuffle(picture, STRIDE)).contiguous().view(-1, picture.shape[1], STRIDE**2)


class Banks:
    def __init__(self, pools: Sequence[Pool], scale: float, model: Model, engine: Engine) -> None:
        self.pools, self.scale, self.model, self.atlas = pools, scale, model, Atlas(pools, scale, engine)
        self._banks: dict[tuple[int, int], Bank] = {}
        self._smaller: dict[float, Banks] = {}

    @staticmethod
    def of(style: Style, photo: Size, scale: float, model: Model, engine: Engine) -> Banks:
        """For a photo of this size. A small one gets the style at down to half size, in steps of half the area."""
        largest = max(picture[..., 0].numel() for each in style.sources for picture in each.pictures)
        steps = round(math.log2(min(math.prod(photo), PREVIEW_PIXELS) / largest) + SLACK)
        scale *= math.sqrt(2) ** min(max(steps, -2), 0)
        return remembered((model.fingerprint, scale), lambda: Banks(style.sources, scale, model, engine), engine, style)

    @property
    def nbytes(self) -> int:
        return self.atlas.nbytes + sum(each.nbytes for held in (self._banks, self._smaller) for each in held.values())

    def at(self, reduction: int, count: int, engine: Engine) -> Bank:
        if (reduction, count) not in self._banks:
            with torch.inference_mode(False), torch.no_grad():  # it is kept, and autograd will meet it
                self._banks[reduction, count] = Bank(self.atlas, reduction, count, self.model, engine)
        return self._banks[reduction, count]

    def rescaled(self, factor: float, engine: Engine) -> Banks:
        """The same style at another size. The last one is kept, since a batch mostly has one size of picture."""
        if factor not in self._smaller:
            self._smaller = {factor: Banks(self.pools, self.scale * factor, self.model, engine)}
        return self._smaller[factor]
