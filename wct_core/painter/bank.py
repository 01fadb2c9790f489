"""A style's features and pixels at each scale. They are built once, and kept while there is room."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.cache import remembered
from ..engine.devices import together_to
from ..engine.engine import Engine
from ..engine.fields import Size, pool
from ..model.model import Model
from ..steps.canvas import PREVIEW_PIXELS
from ..styles.style import Pool, Style
from ..transform.moments import Moments
from .atlas import Atlas
from .encoder import components, hypercolumns
from .lay import Tiles
from .lots import sampled
from .maps import STRIDE, rows
from .parts import Parts

MOST_COMPONENTS = 144
SAMPLES = 6000  # places on which a style is measured
SLACK = 0.5  # a style is reduced only for a photo of half its area or less


class Bank:
    """The `features` of the `atlas`, `reduction` times smaller. The tables have a row for each place.

    A place is `usable` if all around it is shown, and `samples` are the numbers of typical ones.
    `moments` are those of each part.
    """

    def __init__(self, atlas: Atlas, reduction: int, model: Model, engine: Engine) -> None:
        self.atlas, self.reduction, self.model = atlas, reduction, model
        pixels, shown = pool(atlas.pixels, reduction), -F.max_pool2d(-pool(atlas.shown, reduction), 3, 1, 1)
        self.colours, self.usable = rows(pool(pixels, STRIDE)), shown.flatten() >= 0.9 * shown.max()
        self.weight = self.at(atlas.weight)[:, 0] * self.usable
        self.samples = sampled(self.weight, SAMPLES)

        columns = hypercolumns(pixels, model, engine)
        projection = components(columns[self.samples], min(columns.shape[1] // 3, MOST_COMPONENTS), model)
        matrix, self._offset = together_to(engine.device, [projection.matrix[0].T, projection.offset])
        self._matrix = matrix.to(engine.dtype)
        self.features = self.reduced(columns)
        self.moments = by_part(self.features[self.samples], self.at(atlas.parts)[self.samples].square())

    def at(self, values: Tensor) -> Tensor:
        """One of the atlas's maps, as a table."""
        return rows(pool(values, self.reduction))

    def reduced(self, columns: Tensor) -> Tensor:
        """Float32 [places, components] from hypercolumns, to be compared with `features`."""
        return (columns @ self._matrix).float() + self._offset


def by_part(features: Tensor, weights: Tensor) -> Moments:
    """The moments of `features` [places, n] in each part, from some of the places. `weights` are [places, PARTS]."""
    some = slice(None, None, len(features) // SAMPLES | 1)
    return Moments.of(features[some].expand(weights.shape[1], -1, -1), weights[some].T + 1e-6).cpu()


class Banks:
    """A style's atlas at one scale, and what the passes have needed of it so far."""

    def __init__(self, pools: Sequence[Pool], scale: float, seen: dict[Hashable, Parts], engine: Engine) -> None:
        self.pools, self.scale, self._seen, self.atlas = pools, scale, seen, Atlas(pools, scale, seen, engine)
        self._banks: dict[tuple[int, str], Bank] = {}
        self._tiles: dict[int, Tiles] = {}
        self._rescaled: dict[float, Banks] = {}

    @staticmethod
    def of(style: Style, photo: Size, scale: float, engine: Engine) -> Banks:
        """For a photo of this size. A small one gets the style at down to half size, in steps of half the area."""
        largest = max(picture[..., 0].numel() for each in style.sources for picture in each.pictures)
        steps = round(math.log2(min(math.prod(photo), PREVIEW_PIXELS) / largest) + SLACK)
        reduced = scale * math.sqrt(2) ** min(max(steps, -2), 0)

        def built() -> Banks:
            banks = Banks(style.sources, reduced, {}, engine)
            if scale != 1:  # enlarged, a style loses its margins, and with them the bare paper that tells its medium
                banks.atlas.medium.kind = Banks.of(style, photo, 1, engine).atlas.medium.kind
            return banks

        return remembered(("banks", scale, reduced), built, engine, style)

    @property
    def nbytes(self) -> int:
        held = self.atlas, *self._banks.values(), *self._tiles.values()
        own = sum(x.nbytes for each in held for x in vars(each).values() if isinstance(x, Tensor))
        return own + sum(each.nbytes for each in self._rescaled.values())

    def at(self, reduction: int, model: Model, engine: Engine) -> Bank:
        if (key := (reduction, model.fingerprint)) not in self._banks:
            with torch.inference_mode(False), torch.no_grad():  # it is kept, and autograd will meet it
                self._banks[key] = Bank(self.atlas, reduction, model, engine)
        return self._banks[key]

    def tiles(self, reduction: int) -> Tiles:
        if reduction not in self._tiles:
            self._tiles[reduction] = Tiles(self.atlas, reduction)
        return self._tiles[reduction]

    def rescaled(self, factor: float, engine: Engine) -> Banks:
        """The same style at another size. The last two are kept: one for the sitter's face, and one for the print."""
        if factor != 1 and factor not in self._rescaled:
            with torch.inference_mode(False):
                self._rescaled = dict(list(self._rescaled.items())[-1:])
                self._rescaled[factor] = Banks(self.pools, self.scale * factor, self._seen, engine)
        return self._rescaled.get(factor, self)
