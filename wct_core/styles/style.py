"""A style: the moments of some pictures at every level, computed once."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TypeVar

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.cache import attached
from ..engine.engine import Engine
from ..engine.fields import scaled
from ..model.model import Model
from ..steps.canvas import PREVIEW_PIXELS, Canvas
from ..steps.features import encode, move
from ..steps.pixels import Pixels
from ..transform.barycentre import barycentre
from ..transform.moments import Moments
from .pictures import cleared, on_paper

T = TypeVar("T")
MOST_PICTURES = 64  # a larger pool keeps only cut-outs, so that memory and files stay bounded
CUT_OUT, MOST_CUT_OUTS = 128, 384
ORIGINAL_PIXELS = 9 << 20  # of a pool's originals together


@dataclass(frozen=True)
class Pool:
    """Pictures that were pooled, each uint8 [H, W, 4] with its mask as alpha, and their weight in a blend.

    `originals`, if there are any, are the same pictures with more of their resolution, for painting at print size.
    """

    pictures: tuple[Tensor, ...]
    weight: float = 1.0
    originals: tuple[Tensor, ...] = ()

    def frames(self, frames: slice) -> Pool:
        return Pool(self.pictures[frames], self.weight, self.originals[frames])


@dataclass(frozen=True, eq=False)
class Style:
    """Moments per level, for the encoder with this `fingerprint`. `sources` let another encoder analyse it anew.

    A blend remembers its `parts` and their shares, so that blending it further equals blending them all at once.
    The statistics of a famous preset know their `work`, whose picture the painter takes in their place.
    """

    name: str
    fingerprint: str
    moments: Mapping[int, Moments] = field(repr=False)
    sources: tuple[Pool, ...] = field(default=(), repr=False)
    parts: tuple[tuple[Style, float], ...] = field(default=(), repr=False)
    work: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "moments", MappingProxyType(dict(self.moments)))

    def __reduce__(self) -> tuple[type[Style], tuple[object, ...]]:
        return Style, (self.name, self.fingerprint, dict(self.moments), self.sources, self.parts, self.work)

    @property
    def nbytes(self) -> int:
        return sum(picture.nbytes for pool in self.sources for picture in (*pool.pictures, *pool.originals))

    def frames(self, frames: slice) -> Style:
        """What goes with some frames of a batch, if this holds a style for each."""
        if len(self.moments[0]) == 1:
            return self
        moments = {level: each[frames] for level, each in self.moments.items()}
        return replace(self, moments=moments, sources=tuple(pool.frames(frames) for pool in self.sources))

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
        return self._analysed_again(model, 1.0, engine)

    def scaled(self, scale: float, model: Model, engine: Engine) -> Style:
        """This style as if its pictures were `scale` times as large. Without pictures, it stays as it is."""
        return self._analysed_again(model, scale, engine) if scale != 1 and self.sources else self

    def _analysed_again(self, model: Model, scale: float, engine: Engine) -> Style:
        def pooled(pictures: Sequence[Tensor]) -> Style:
            return _pooled((_unpacked(each, scale, engine) for each in pictures), model, engine, self.name, True)

        def moments() -> Mapping[int, Moments]:
            if len(self.moments[0]) > 1:
                each = [pooled([picture]).moments for picture in self.sources[0].pictures]
                return {level: Moments.joined([one[level] for one in each]) for level in each[0]}
            parts = [pooled(pool.pictures) for pool in self.sources]
            return blend(parts, [pool.weight for pool in self.sources], model, engine).moments

        return self.once(
            ("again", model.fingerprint, scale), lambda: Style(self.name, model.fingerprint, moments(), self.sources)
        )

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What derives from this style is computed once, and lives as long as it does."""
        if key not in (derived := attached(self)):
            derived[key] = compute()
        value: T = derived[key]
        return value


def _canvas(pixels: Pixels, full_size: bool, engine: Engine) -> Canvas:
    return Canvas.of(pixels, None, 0 if full_size else 1, engine)


def _packed(canvas: Canvas, engine: Engine) -> Tensor:
    pictures = torch.full((canvas.working.batch, *canvas.working.size, 4), 255, dtype=torch.uint8)
    engine.draw(canvas.working, pictures[..., :3])
    if canvas.weights:
        engine.draw(canvas.weights, pictures[..., 3:])
    return pictures


def _originals(pixels: Pixels, engine: Engine) -> Tensor:
    stroke_size = math.sqrt(PREVIEW_PIXELS / min(math.prod(pixels.size), ORIGINAL_PIXELS))
    return _packed(Canvas.of(pixels, None, stroke_size, engine), engine)


def _cut_out(picture: Tensor) -> Tensor:
    top, left = (max(side - CUT_OUT, 0) // 2 for side in picture.shape[:2])
    return picture[top : top + CUT_OUT, left : left + CUT_OUT].clone()


def _unpacked(picture: Tensor, scale: float, engine: Engine) -> Pixels:
    pixels = cleared(Pixels(picture[None]), None, engine)
    return pixels if scale == 1 else pixels.resized(scaled(pixels.size, scale), engine)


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
    pictures: Iterable[tuple[Pixels, Tensor | None]],
    model: Model,
    engine: Engine,
    name: str,
    full_size: bool = False,
    originals: bool = False,
    max_size: int | None = None,
) -> Style:
    """One style pooled from pictures, each with a mask [B, h, w] or None. Every pixel counts equally."""
    counted = (cleared(on_paper(pixels, engine), mask, engine).shrunk(max_size, engine) for pixels, mask in pictures)
    return _pooled(counted, model, engine, name, full_size, originals)


def _pooled(
    pictures: Iterable[Pixels], model: Model, engine: Engine, name: str, full_size: bool, originals: bool = False
) -> Style:
    pooled: dict[int, Moments] = {}
    kept: list[Tensor] = []
    large: list[Tensor] = []
    for pixels in pictures:
        canvas = _canvas(pixels, full_size, engine)
        for level, moments in measure(canvas, model, engine, name).items():
            pooled[level] = Moments.merged([pooled[level], moments.pooled()]) if level in pooled else moments.pooled()
        kept += _packed(canvas, engine)
        if originals:
            large += kept[-len(pixels) :] if canvas.working.size == pixels.size else _originals(pixels, engine)
            originals = sum(each[..., 0].numel() for each in large) < 1.1 * ORIGINAL_PIXELS
        if len(kept) > MOST_PICTURES:
            kept = [_cut_out(each) for each in kept[:: math.ceil(len(kept) / MOST_CUT_OUTS)]]
            originals = False
    if not pooled:
        raise WCTError("No style picture was given. Name at least one.")
    larger = originals and any(a is not b for a, b in zip(kept, large, strict=True))
    return Style(name, model.fingerprint, pooled, (Pool(tuple(kept), 1.0, tuple(large) if larger else ()),))


def paired(
    pixels: Pixels, mask: Tensor | None, model: Model, engine: Engine, full_size: bool = False, originals: bool = False
) -> Style:
    """One style for each picture of a batch, to go with as many content pictures."""
    pixels = cleared(on_paper(pixels, engine), mask, engine)
    canvas = _canvas(pixels, full_size, engine)
    large = tuple(_originals(pixels, engine)) if originals and canvas.working.size != pixels.size else ()
    pool = Pool(tuple(_packed(canvas, engine)), 1.0, large)
    return Style("style", model.fingerprint, measure(canvas, model, engine, "style"), (pool,))


def check_weights(count: int, weights: Sequence[float]) -> None:
    if count != len(weights):
        raise WCTError(f"There are {count} styles and {len(weights)} weights. Give one weight for each style.")
    if not all(0 <= weight < math.inf for weight in weights) or not sum(weights):
        raise WCTError(f"The weights are {list(weights)}. Use numbers of 0 or more, and at least one above 0.")


def blend(styles: Sequence[Style], weights: Sequence[float], model: Model, engine: Engine) -> Style:
    """The Wasserstein barycentre at each level. Only the weights' proportions matter."""
    check_weights(len(styles), weights)
    parts = [(s.for_model(model, engine), w / sum(weights)) for s, w in zip(styles, weights, strict=True) if w]
    if len(parts) == 1:
        return parts[0][0]
    parts = [(part, share * inner) for style, share in parts for part, inner in style.parts or [(style, 1.0)]]
    shares = [share for _, share in parts]
    moments = {level: barycentre([s.moments[level] for s, _ in parts], shares) for level in (0, *model.levels)}
    sources = [replace(pool, weight=pool.weight * share) for style, share in parts for pool in style.sources]
    complete = all(style.sources for style, _ in parts)
    name = " + ".join(style.name for style, _ in parts)
    return Style(name, model.fingerprint, moments, tuple(sources) if complete else (), tuple(parts))
