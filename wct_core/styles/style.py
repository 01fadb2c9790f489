"""A style: the moments of some pictures at every level, computed once."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..errors import WCTError
from ..model.model import Model
from ..steps.canvas import Canvas
from ..steps.features import encode, move
from ..steps.pixels import Pixels
from ..transform.barycentre import barycentre
from ..transform.moments import Moments

MOST_PICTURES = 64  # a larger pool keeps its statistics only, so that memory and files stay bounded


@dataclass(frozen=True)
class Pool:
    """Pictures that were pooled, each uint8 [H, W, 4] with its mask as alpha, and their weight in a blend."""

    pictures: tuple[Tensor, ...]
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Style:
    """Moments per level, for the encoder with this `fingerprint`. `sources` let another encoder analyse it anew.

    A blend remembers its `parts` and their shares, so that blending it further equals blending them all at once.
    """

    name: str
    fingerprint: str
    moments: Mapping[int, Moments] = field(repr=False)
    sources: tuple[Pool, ...] = field(default=(), repr=False)
    parts: tuple[tuple[Style, float], ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "moments", MappingProxyType(dict(self.moments)))

    def __reduce__(self) -> tuple[type[Style], tuple[object, ...]]:
        return Style, (self.name, self.fingerprint, dict(self.moments), self.sources, self.parts)

    def frames(self, frames: slice) -> Style:
        """What goes with some frames of a batch, if this holds a style for each."""
        if len(self.moments[0]) == 1:
            return self
        return replace(self, moments={level: each[frames] for level, each in self.moments.items()})

    def for_model(self, model: Model, engine: Engine) -> Style:
        """This style in the model's features."""
        widths = {level: moments.mean.shape[-1] for level, moments in self.moments.items()}
        fits = all(widths.get(level) == model.architecture.channels(level) for level in (0, *model.levels))
        if self.fingerprint == model.fingerprint and fits:
            return self
        if not self.sources:
            raise WCTError(
                f"The style {self.name!r} holds statistics for another encoder than that of {model.name!r}, and no "
                "picture to analyse again. Use the model that it was made with, or a style picture."
            )
        parts = [analyse(map(_unpacked, source.pictures), model, engine, self.name, True) for source in self.sources]
        return blend(parts, [source.weight for source in self.sources], model, engine)


def _canvas(pixels: Pixels, mask: Tensor | None, full_size: bool, engine: Engine) -> Canvas:
    return Canvas.of(pixels, None if mask is None else pixels.mask(mask, engine), 0 if full_size else 1, engine)


def _packed(canvas: Canvas, engine: Engine) -> Tensor:
    pictures = torch.full((canvas.working.batch, *canvas.working.size, 4), 255, dtype=torch.uint8)
    engine.draw(canvas.working, pictures[..., :3])
    if canvas.weights:
        engine.draw(canvas.weights, pictures[..., 3:])
    return pictures


def _unpacked(picture: Tensor) -> tuple[Pixels, Tensor]:
    return Pixels(picture[None, ..., :3]), picture[None, ..., 3]


def measure(canvas: Canvas, model: Model, engine: Engine, name: str) -> dict[int, Moments]:
    """Each frame's moments at every level of the model."""
    if not canvas.colours.count.all():
        raise WCTError(f"Nothing of the style {name!r} is left: it is all transparent or masked out. Check its mask.")
    moments, features = {0: canvas.colours}, encode(model, canvas, 0, engine)
    for level in engine.progress.each(sorted(model.levels)):
        features = move(features, level, engine)
        moments[level] = features.moments
    return moments


def analyse(
    pictures: Iterable[tuple[Pixels, Tensor | None]], model: Model, engine: Engine, name: str, full_size: bool = False
) -> Style:
    """One style pooled from pictures, each with a mask [B, h, w] or None. Every pixel counts equally."""
    pooled: dict[int, Moments] = {}
    kept: list[Tensor] = []
    count = 0
    for pixels, mask in pictures:
        canvas = _canvas(pixels, mask, full_size, engine)
        for level, moments in measure(canvas, model, engine, name).items():
            pooled[level] = Moments.merged([pooled[level], moments.pooled()]) if level in pooled else moments.pooled()
        count += len(pixels)
        kept = [*kept, *_packed(canvas, engine)] if count <= MOST_PICTURES else []
    if not pooled:
        raise WCTError("No style picture was given. Name at least one.")
    return Style(name, model.fingerprint, pooled, (Pool(tuple(kept)),) if kept else ())


def paired(pixels: Pixels, mask: Tensor | None, model: Model, engine: Engine, full_size: bool = False) -> Style:
    """One style for each picture of a batch, to go with as many content pictures."""
    canvas = _canvas(pixels, mask, full_size, engine)
    return Style("style", model.fingerprint, measure(canvas, model, engine, "style"))


def blend(styles: Sequence[Style], weights: Sequence[float], model: Model, engine: Engine) -> Style:
    """The Wasserstein barycentre at each level. Only the weights' proportions matter."""
    if len(styles) != len(weights):
        raise WCTError(f"There are {len(styles)} styles and {len(weights)} weights. Give one weight for each style.")
    if not all(0 <= weight < math.inf for weight in weights) or not sum(weights):
        raise WCTError(f"The weights are {list(weights)}. Use numbers of 0 or more, and at least one above 0.")
    parts = [(s.for_model(model, engine), w / sum(weights)) for s, w in zip(styles, weights, strict=True) if w]
    if len(parts) == 1:
        return parts[0][0]
    parts = [(part, share * inner) for style, share in parts for part, inner in style.parts or [(style, 1.0)]]
    shares = [share for _, share in parts]
    moments = {level: barycentre([s.moments[level] for s, _ in parts], shares) for level in (0, *model.levels)}
    sources = [Pool(source.pictures, source.weight * share) for style, share in parts for source in style.sources]
    complete = all(style.sources for style, _ in parts)
    name = " + ".join(style.name for style, _ in parts)
    return Style(name, model.fingerprint, moments, tuple(sources) if complete else (), tuple(parts))
