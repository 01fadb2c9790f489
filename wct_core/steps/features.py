"""Encode, whiten, colour, decode. Whitening and colouring only compose a map, which the next layer absorbs."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Field
from ..engine.kernels import kernels
from ..engine.layers import Grain, Mapped, through
from ..model.architecture import stride
from ..model.model import Model
from ..transform import limits
from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from ..transform.transfer import Affine, transfer, whitening_map
from .canvas import Canvas, Draft
from .pixels import check_pairing

LEAST_SAMPLES = 4  # fewer positions than this say nothing about a covariance
ONLY_WHITENED = "These features are whitened, so they resemble no style. Put a Color node before Match."
NOT_WHITENED = "These features are not whitened. Put a Whiten step between Encode and Color."


@dataclass(frozen=True)
class Whitening:
    """By which method features are whitened, and as if they had which moments and `limits.contrast`."""

    method: str
    moments: Moments
    contrast: Tensor


@dataclass(frozen=True)
class Colouring:
    whitening: Whitening
    method: str
    style: Moments


@dataclass(frozen=True, eq=False)
class Features:
    """One level's `values` [B, k, h, w] and each frame's `moments`. `brushwork` [B] is what the decoder may add.

    `last` is the step that they came from. A whitening waits there for its colouring, unapplied.
    """

    model: Model
    level: int
    canvas: Canvas
    values: Field
    moments: Moments
    brushwork: Tensor
    last: Whitening | Colouring | None = None

    @property
    def weights(self) -> Field | None:
        return self.canvas.weights_at(stride(self.level))

    def precise(self, engine: Engine) -> Engine:
        return replace(engine, dtype=torch.float32) if self.canvas.delicate else engine

    def applied(self) -> Field:
        """The values, with a waiting whitening applied."""
        if not isinstance(self.last, Whitening):
            return self.values
        return Mapped(self.values, whitening_map(self.last.moments, self.last.method))


def encode(model: Model, canvas: Canvas, level: int, engine: Engine) -> Features:
    return move(Features(model, 0, canvas, canvas.working, canvas.colours, torch.zeros(1)), level, engine)


def whiten(features: Features, method: str, statistics: str | int | Whitening = "frame") -> Features:
    """`statistics` is "frame", "pooled", the number of the frame that stands for all, or an earlier whitening."""
    if isinstance(statistics, Whitening):
        return replace(features, last=statistics)
    moments, colours = features.moments, features.canvas.colours
    if statistics == "pooled":
        moments, colours = moments.pooled(), colours.pooled()
    elif isinstance(statistics, int):
        check_frame(statistics, len(moments))
        moments, colours = moments[statistics], colours[statistics]
    return replace(features, last=Whitening(method, moments, limits.contrast(colours)))


def check_frame(number: int, count: int) -> None:
    if number >= count:
        raise WCTError(f"There is no frame {number}: frames are counted from 0, and the last is {count - 1}.")


def colour(features: Features, style: Moments, strength: float, method: str | None = None) -> Features:
    """Gives whitened features the style's moments, by the method that whitened unless `method` names another."""
    whitening = features.last
    if not isinstance(whitening, Whitening):
        raise WCTError(NOT_WHITENED)
    check_pairing(features.values.batch, len(style), "styles")
    content, method = whitening.moments, method or whitening.method
    gain = limits.max_gain(features.model.architecture.max_gain, whitening.contrast)
    matrix = transfer(content, style, whitening.method, colouring=method, max_gain=gain).matrix
    few = torch.minimum(content.count, style.count) < LEAST_SAMPLES
    if few.any():
        matrix = torch.where(few.view(-1, 1, 1), torch.eye(matrix.shape[-1]), matrix)
        if features.canvas.weights and content.count.max() > 0:
            warnings.warn(f"A region is too small for level {features.level}; only its mean was moved.", stacklevel=2)
    affine = Affine.between(matrix, content.mean, style.mean)
    allowed = strength * limits.contrast(features.canvas.colours) * (features.level > 0)
    return replace(
        features,
        values=Mapped(features.values, affine.scaled(strength)),
        moments=affine.scaled(strength).moved(features.moments),
        brushwork=features.brushwork.maximum(allowed * limits.brushwork(affine, content)),
        last=Colouring(whitening, method, style),
    )


def move(features: Features, level: int, engine: Engine, grain: float = 1.0, seed: int = 0) -> Features:
    """The features at another level: down through the decoder, or up through the encoder."""
    features.model.check_level(level)
    if level == features.level:
        return features
    engine = features.precise(engine)
    values = engine.store(_route(features, level, engine, grain, seed), engine.dtype if level else torch.float32)
    moments = engine.moments(values, features.canvas.weights_at(stride(level)), features.canvas.together)
    return replace(features, level=level, values=values, moments=moments, last=None)


def decode(features: Features, engine: Engine, grain: float = 1.0, seed: int = 0) -> Draft:
    return Draft(_route(features, 0, features.precise(engine), grain, seed), features.canvas)


def _route(features: Features, level: int, engine: Engine, amount: float, seed: int) -> Field:
    """Chains the blocks that lead to `level`, storing the coarse levels on the way to keep overlaps short."""
    features = _viewable(features)
    values, grain = features.values, Grain(features.brushwork, amount, seed) if features.brushwork.any() else None
    for start, end in features.model.route(features.level, level):
        block = kernels(features.model, start, end, engine.device, engine.dtype)
        values = through(values, block, features.canvas.working.size, stride(start), grain)
        if end > 1 and end != level:
            values = engine.store(values, engine.dtype)
    return values


def _viewable(features: Features) -> Features:
    """Whitened features are far outside what a decoder knows, so they get back their mean and overall spread."""
    if not isinstance(features.last, Whitening):
        return features
    moments = features.last.moments
    sphere = mean_variance(moments.covariance).unsqueeze(-1) * torch.eye(moments.mean.shape[-1])
    method = "adain" if features.last.method == "adain" else "zca"
    return replace(colour(features, replace(moments, covariance=sphere / 4), 1.0, method), brushwork=features.brushwork)
