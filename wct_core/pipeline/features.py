"""Encode, whiten, colour, decode: the steps that both the small nodes and the one-call stylizer are made of."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from ..errors import WCTError
from ..model.architecture import stride
from ..model.model import Model
from ..transform import restraint
from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from ..transform.transfer import Affine, transfer
from ..transform.whitening import whitening_matrix
from .canvas import Canvas, check_pairing
from .engine import Engine
from .fields import Field
from .finish import restore_size
from .kernels import kernels
from .layers import Grain, mapped, through

LEAST_SAMPLES = 4  # fewer positions than this say nothing about a covariance


@dataclass(frozen=True)
class Whitening:
    """How features are whitened: by which method, and as if they had which moments and liveliness."""

    method: str
    moments: Moments
    lively: Tensor


@dataclass(frozen=True)
class Colouring:
    """What a Color step did, for scoring."""

    whitening: Whitening
    method: str
    style: Moments


@dataclass(frozen=True, eq=False)
class Features:
    """One level's features [B, k, h, w]: `values` after `affine` and `whitening`, which wait until they are needed."""

    model: Model
    level: int
    canvas: Canvas
    values: Field
    paint: Tensor
    affine: Affine | None = None
    whitening: Whitening | None = None
    colouring: Colouring | None = None
    measured: list[Moments] = field(default_factory=list, repr=False)  # of `values`, shared by all that hold them

    @property
    def weights(self) -> Field | None:
        return self.canvas.weights_at(stride(self.level))

    def moments(self, engine: Engine) -> Moments:
        """Each frame's moments, before any whitening that is still waiting for its colouring."""
        if not self.measured:
            self.measured.append(engine.moments(self.values, self.weights))
        return self.affine.moved(self.measured[0]) if self.affine else self.measured[0]

    def numbers(self) -> Field:
        """The features themselves, with everything applied."""
        if self.whitening is None:
            return mapped(self.values, self.affine)
        moments = self.whitening.moments
        white = Affine.between(
            whitening_matrix(moments.covariance, self.whitening.method), moments.mean, 0 * moments.mean
        )
        return mapped(self.values, white.after(self.affine) if self.affine else white)


def encode(model: Model, canvas: Canvas, level: int, engine: Engine) -> Features:
    return move(Features(model, 0, canvas, canvas.working, torch.zeros(1)), level, engine)


def whiten(features: Features, method: str, engine: Engine, statistics: str | int = "frame") -> Features:
    """`statistics` is "frame", "pooled", or the number of the frame that stands for all."""
    moments, colours = features.moments(engine), features.canvas.colours
    if statistics == "pooled":
        moments, colours = moments.pooled(), colours.pooled()
    elif isinstance(statistics, int):
        if not 0 <= statistics < len(moments):
            raise WCTError(f"There is no frame {statistics}: the {len(moments)} frames are counted from 0.")
        moments, colours = moments[statistics], colours[statistics]
    return replace(features, whitening=Whitening(method, moments, restraint.liveliness(colours)), colouring=None)


def colour(features: Features, style: Moments, strength: float, method: str | None = None) -> Features:
    """Gives whitened features the style's moments, by the method that whitened unless `method` names another."""
    whitening = features.whitening
    if whitening is None:
        raise WCTError("These features are not whitened. Put a Whiten step between Encode and Color.")
    check_pairing(features.values.batch, len(style), "styles")
    content, method = whitening.moments, method or whitening.method
    gain = restraint.max_gain(features.model.architecture.max_gain, whitening.lively)
    matrix = transfer(content, style, whitening.method, colouring=method, max_gain=gain).matrix
    few = torch.minimum(content.count, style.count) < LEAST_SAMPLES
    if few.any():
        matrix = torch.where(few.view(-1, 1, 1), torch.eye(matrix.shape[-1]), matrix)
        if features.canvas.weights and content.count.max() > 0:
            warnings.warn(f"A region is too small for level {features.level}; only its mean was moved.", stacklevel=2)
    affine = Affine.between(matrix, content.mean, style.mean)
    paint = strength * restraint.paint(affine, content) * features.canvas.lively * (features.level > 0)
    affine = affine.scaled(strength)
    return replace(
        features,
        paint=features.paint.maximum(paint),
        affine=affine.after(features.affine) if features.affine else affine,
        whitening=None,
        colouring=Colouring(whitening, method, style),
    )


def move(features: Features, level: int, engine: Engine, grain: float = 1.0, seed: int = 0) -> Features:
    """The features at another level: down through the decoder, or up through the encoder."""
    features.model.check_level(level)
    if level == features.level:
        return features
    return _at(features, level, engine.settle(_route(features, level, engine, grain, seed), _dtype(level, engine)))


def decode(features: Features, engine: Engine, grain: float = 1.0, seed: int = 0) -> Field:
    """The picture at its full size, not yet clamped or computed."""
    return restore_size(_route(features, 0, engine, grain, seed), features.canvas, engine)


def _at(features: Features, level: int, values: Field) -> Features:
    return Features(features.model, level, features.canvas, values, features.paint)


def _dtype(level: int, engine: Engine) -> torch.dtype:
    return engine.dtype if level else torch.float32


def _route(features: Features, level: int, engine: Engine, amount: float, seed: int) -> Field:
    """Chains the blocks that lead to `level`, storing the coarse levels on the way to keep overlaps short."""
    features = _viewable(features)
    model, at, values, affine = features.model, features.level, features.values, features.affine
    grain = Grain(features.paint, amount, seed) if features.paint.any() else None
    while at != level:
        down = at > level
        block = kernels(model, "decoder" if down else "encoder", at if down else at + 1, engine.device, engine.dtype)
        values, affine = through(values, affine, block, features.canvas.working.size, stride(at), grain), None
        at = model.architecture.decoders[at].to if down else at + 1
        if at > 1 and at != level:
            values = engine.quiet().settle(values, engine.dtype)
    return mapped(values, affine)


def _viewable(features: Features) -> Features:
    """Whitened features are far outside what a decoder knows, so they get back their mean and overall spread."""
    if features.whitening is None:
        return features
    moments = features.whitening.moments
    sphere = mean_variance(moments.covariance).unsqueeze(-1) * torch.eye(moments.mean.shape[-1])
    method = "adain" if features.whitening.method == "adain" else "zca"
    return replace(colour(features, replace(moments, covariance=sphere / 4), 1.0, method), paint=features.paint)
