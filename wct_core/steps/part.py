"""A part of an earlier painting that is painted again: where it lies, and how its strokes join those around it."""

from __future__ import annotations

from dataclasses import dataclass, fields, is_dataclass, replace
from functools import reduce
from typing import Any, TypeVar, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, Stored, Window, beside, clamped, pooled, resized
from ..engine.local import filled, grid, softened
from ..engine.places import cropped, pasted

T = TypeVar("T")
GRID, CONTEXT = 32, 32  # working pixels: the coarsest stride of any way, and how much of the surroundings is seen
STROKES = (1, 2, 4, 6)  # the steps of the blurs whose loss counts as strokes
MOST_DRIFT = 0.05  # by which a part's colours go astray because it is painted alone.
BLOT, BLOT_SIDE = 0.25, 8  # a square of this side is a blot if its colour is so far from the sketch's
FEW = 8  # such squares, which say little about a part's colour
HEM = (0.5, 0.95)  # of the blurred mask, between which old strokes turn into new ones


@dataclass(frozen=True, eq=False)
class Part:
    """`box` holds it and its surroundings, on a canvas of the working `size`. Within that box, `earlier` is the
    painting as it was, and `free` the mask of what may change. `whole` is all of that painting, at its full size.
    """

    box: Window
    size: Size
    earlier: Field
    free: Field
    whole: Field

    @staticmethod
    def of(whole: Field, mask: Field, size: Size, engine: Engine) -> Part | None:
        """None if the mask is empty."""
        free = engine.keep(resized(mask, size, smooth=True))
        if not (bounds := engine.bounds(free)):
            return None
        box = bounds.widened(CONTEXT, size).shrunk(GRID).grown(GRID).widened(0, size)
        earlier, free = (engine.keep(cropped(each, box)) for each in (resized(whole, size), free))
        return Part(box, size, earlier, free, whole)

    def cut(self, value: T) -> T:
        """A map of the canvas at any size, or a value that holds such maps, with only what lies in the box."""
        if isinstance(value, Field):
            return cast(T, cropped(value, self._box_on(value.size)))
        if is_dataclass(value) and value is not self:
            held: Any = value
            return cast(T, replace(held, **{each.name: self.cut(getattr(held, each.name)) for each in fields(held)}))
        return value

    def _box_on(self, size: Size) -> Window:
        for stride in (1, 2, 4, 8, 16, GRID):
            if size == grid(self.size, stride):
                return self.box.shrunk(stride)
        (_, top, bottom, left, right), (down, across) = self.box, (a / b for a, b in zip(size, self.size, strict=True))
        return Window(slice(None), int(top * down), round(bottom * down), int(left * across), round(right * across))

    def in_tone(self, picture: Field, sketch: Field, engine: Engine) -> Field:
        """A few free pieces have their colours by luck, so the part gets the mean colour that it had before. Where that
        was far from the `sketch`'s, it was a blot, and does not count.
        """

        def sound(_: Window, earlier: Tensor, drawn: Tensor, free: Tensor) -> Tensor:
            return free * ((earlier - drawn).abs().amax(1, keepdim=True) < BLOT)

        picture = engine.store(picture)
        weights = Pointwise(sound, *(pooled(each, BLOT_SIDE) for each in (self.earlier, sketch, self.free)), channels=1)
        apart = engine.moments(pooled(Pointwise(lambda _, a, b: a - b, self.earlier, picture), BLOT_SIDE), weights)
        shift = (apart.mean * apart.count / (apart.count + FEW)).float().view(1, 3, 1, 1).to(engine.device)
        return Pointwise(lambda _, rgb, free: rgb + free * shift, picture, self.free)

    def joined(self, patch: Field, apart: bool, engine: Engine) -> Field:
        """The whole painting with the box's new picture in it, which takes the surrounding colours at the join. One
        whose colours are meant to be `apart` was not brought `in_tone`, so its surroundings tell how far it drifted.
        """
        patch, free = engine.store(clamped(patch)), self.free.read_all()
        change = engine.keep(Pointwise(lambda _, a, b: a - b, self.earlier, resized(patch, self.box.size)))
        outside = (1 - 4 * free / free.max()).clamp(min=0)  # what lies within may be the very blot that is to go
        near, weight = reduce(softened, STROKES, torch.cat([change.read_all() * outside, outside], 1)).split(3, 1)
        around = near / (weight + 1e-3)
        drift = filled(around, weight * outside).clamp(-MOST_DRIFT, MOST_DRIFT) if apart else 0 * near
        tone = drift.lerp(around, (3 * weight).clamp(max=1))
        soft = reduce(softened, (1, 2), free).clone(memory_format=torch.contiguous_format)
        hem = soft / (F.max_pool2d(soft, 15, 1, 7) + 1e-6)  # so that a thin or a grey mask counts in full
        hem = ((hem - HEM[0]) / (HEM[1] - HEM[0])).clamp(0, 1)
        both = resized(beside(Stored(tone, engine.device), Stored(hem, engine.device)), patch.size, smooth=True)
        place = self._box_on(self.whole.size)
        new = Pointwise(lambda _, old, own, x: old.lerp(own + x[:, :3], x[:, 3:]), self.cut(self.whole), patch, both)
        return pasted(self.whole, new, (place.top, place.left))
