"""Finding, in the model's features, the places of a key's photo that are like those of a frame."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...engine.engine import Engine
from ...engine.fields import pool
from ...model.model import Model
from ...painter import search
from ...painter.bank import SAMPLES
from ...painter.encoder import components, hypercolumns
from ...painter.lots import Lots, sampled
from ...painter.maps import STRIDE, padded, rows
from ...painter.match import unit
from ...painter.search import Matches
from ...transform.transfer import Affine
from ..flow import grid
from . import tuning


class Finder:
    """For a reduced `photo`, float32 [h, w, 3]."""

    def __init__(self, photo: np.ndarray, model: Model, engine: Engine) -> None:
        self._model, self._engine = model, engine
        self._keys = [engine.guarded(partial(self._keys_of, photo, reduction)) for reduction, *_ in tuning.PASSES]

    def __call__(self, frame: np.ndarray, likely: np.ndarray) -> np.ndarray:
        """A map, in square pieces. Of places that serve equally well, it takes those near the `likely` map's."""
        matches = self._engine.guarded(lambda: self._matches(frame, likely))
        down, across = np.divmod(matches.places.cpu().numpy(), matches.width)
        offsets = ((np.dstack([across, down]) - grid(*down.shape)) * STRIDE).astype(np.float32)
        return np.array(offsets.repeat(STRIDE, 0).repeat(STRIDE, 1)[: frame.shape[0], : frame.shape[1]])

    def _matches(self, frame: np.ndarray, likely: np.ndarray) -> Matches:
        lots, matches = Lots(self._engine.device, 0), None
        for how, (projection, keys, shown) in zip(tuning.PASSES, self._keys, strict=True):
            reduction, samples, coherence, dearest = how
            columns, extras, _ = self._described(frame, likely, reduction)
            queries = torch.cat([unit(projection(columns[None])[0]), extras, torch.ones_like(extras[:, :1])], 1)
            unmoved = Matches(torch.arange(len(keys), device=keys.device).view_as(shown), shown.shape[1], len(keys))
            start = matches.enlarged(unmoved.width // matches.width, lots) if matches else unmoved
            offers = sampled(shown.flatten(), min(samples, len(keys)), lots)
            costs = search.prices(search.bidders(queries, lots), keys, offers, dearest)
            costs += search.BARRED * (shown.flatten() == 0)
            matches = search.search(queries, keys, costs, offers, start, torch.full_like(shown, coherence), lots)
        assert matches
        return matches

    def _keys_of(self, photo: np.ndarray, reduction: int) -> tuple[Affine, Tensor, Tensor]:
        columns, extras, shown = self._described(photo, np.zeros_like(photo[..., :2]), reduction)
        projection = components(columns[:: len(columns) // SAMPLES | 1], tuning.COMPONENTS, self._model)
        keys = unit(projection(columns[None])[0]), extras, -extras.square().sum(1, keepdim=True) / 2
        return projection, torch.cat(keys, 1), shown

    def _described(self, rgb: np.ndarray, offsets: np.ndarray, reduction: int) -> tuple[Tensor, Tensor, Tensor]:
        """For each place: its features; its colour and its place in the key, weighted; and its share of picture."""
        places = (grid(*rgb.shape[:2]) + offsets) / math.hypot(*rgb.shape[:2])
        extras = np.dstack([rgb * math.sqrt(2 * tuning.COLOUR), places * math.sqrt(2 * tuning.PLACE)])
        picture, more = (
            torch.from_numpy(x).float().permute(2, 0, 1)[None].to(self._engine.device) for x in (rgb, extras)
        )
        inside = pool(padded(torch.ones_like(picture[:, :1]), "constant"), reduction * STRIDE)[0, 0]
        columns = hypercolumns(pool(padded(picture), reduction), self._model, self._engine)
        return columns.float(), rows(pool(padded(more), reduction * STRIDE)), inside
