"""Finding, in the model's features, the places of a key's photo that are like those of a frame."""

import math

import numpy as np
import torch
from torch import Tensor

from ...engine.engine import Engine
from ...engine.fields import Field, Pointwise, Stored, Window, pooled
from ...model.model import Model
from ...steps.canvas import Canvas
from ...steps.features import Features
from ...strokes.index import EXTRAS, Index, fitted, joined, projected, unit
from ...strokes.search import Matches, find
from ...strokes.strokes import encoded, scale_for
from ..flow import grid
from . import tuning


class Finder:
    """For a reduced `photo`, float32 [h, w, 3]."""

    def __init__(self, photo: np.ndarray, model: Model, engine: Engine) -> None:
        self._model, self._engine = model, engine
        described = self._described(photo, np.zeros_like(photo[..., :2]))
        self._indices = [self._index(stride, *each) for stride, each in zip(tuning.PASSES, described, strict=True)]

    def __call__(self, frame: np.ndarray, likely: np.ndarray) -> np.ndarray:
        """A map, in square pieces. Of places that serve equally well, it takes those near the `likely` map's."""
        matches: Matches | None = None
        for index, (features, extras) in zip(self._indices, self._described(frame, likely), strict=True):
            how, size = tuning.PASSES[index.stride], features.values.size

            def asked(
                _: Window, values: Tensor, extras: Tensor, floor: float = index.floor, bonus: float = how.coherence
            ) -> Tensor:
                one = torch.ones_like(extras[:, :1])
                return joined(*unit(values, floor), extras, one, bonus * one)

            queries = Pointwise(asked, index.projected(features.values), extras, channels=tuning.COLUMNS + 1)
            matches = find(queries, index, matches.carried(index, size) if matches else None, how, 0, self._engine)
        assert matches
        rows, columns = np.divmod(matches.places.read_all()[0, 0].cpu().numpy(), index.width)
        offsets = (np.dstack([columns, rows]) - grid(*size)) * index.stride
        return np.array(offsets.repeat(index.stride, 0).repeat(index.stride, 1)[: frame.shape[0], : frame.shape[1]])

    def _described(self, rgb: np.ndarray, offsets: np.ndarray) -> list[tuple[Features, Field]]:
        """At each stride: features, and the colours and the places in the key, weighted."""
        size, scales = rgb.shape[:2], [scale_for(stride, self._model) for stride in tuning.PASSES]
        places = (grid(*size) + offsets) / math.hypot(*size)
        extras = np.dstack([rgb * math.sqrt(2 * tuning.COLOUR), places * math.sqrt(2 * tuning.PLACE)])
        picture, more = (Stored(torch.from_numpy(x).permute(2, 0, 1)[None], self._engine.device) for x in (rgb, extras))
        found = encoded(Canvas.at(picture.size, picture, None, None, self._engine), scales, self._model, self._engine)
        return [(found[scale], pooled(more, stride)) for scale, stride in zip(scales, tuning.PASSES, strict=True)]

    def _index(self, stride: int, features: Features, extras: Field) -> Index:
        values, engine = self._engine.keep(features.values), self._engine
        usable = torch.arange(math.prod(values.size), device=engine.device)
        projection, floor = fitted(values.read_all()[0], features.moments, usable, tuning.COLUMNS - EXTRAS, engine)

        def keys(_: Window, values: Tensor, extras: Tensor) -> Tensor:
            return joined(*unit(values, floor), extras, -extras.square().sum(1, keepdim=True) / 2)

        field = Pointwise(keys, projected(values, projection), extras, channels=tuning.COLUMNS)
        table = engine.keep(field).read_all()[0].permute(1, 2, 0).flatten(0, 1)
        return Index(
            stride, values.size[1], features.moments, projection, floor, 1, table, usable, 0 * usable, torch.ones(1)
        )
