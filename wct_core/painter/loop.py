"""The whole method. From coarse to fine, each pass matches the painting with pieces of the style and refines it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Size, Stored
from ..steps.features import NOT_WHITENED, ONLY_WHITENED
from ..transform.moments import Moments
from . import losses, schedules
from .bank import Bank, Banks, by_part
from .descend import Loss, descend
from .encoder import hypercolumns
from .lay import Tiles, laid
from .lots import Lots
from .maps import resize, rows
from .match import coloured, matched
from .parts import regrouped
from .schedules import Pass, Schedule
from .search import Matches
from .sketch import Sketch
from .strokes import modelled

BYTES_PER_PIXEL = 400  # that painting takes


@dataclass(frozen=True, eq=False)
class Painting:
    """The `picture` in the pass of this `number`, and what the steps have made of it so far. `drawn` holds the
    hypercolumns of the sketch at the picture's scale.
    """

    sketch: Sketch
    picture: Tensor
    number: int = -1
    drawn: Tensor | None = None
    features: Tensor | None = None
    whitening: tuple[str, Moments] | None = None
    matches: Matches | None = None

    def to(self, device: torch.device) -> Painting:
        sketch = self.sketch.mapped(lambda each: each.to(device))
        drawn, features = (each if each is None else each.to(device) for each in (self.drawn, self.features))
        matches = self.matches and replace(self.matches, places=self.matches.places.to(device))
        picture = self.picture.to(device)
        return replace(self, sketch=sketch, picture=picture, drawn=drawn, features=features, matches=matches)


@dataclass(frozen=True, eq=False)
class Painter:
    """For a picture of `size`, before it is padded. If that is not the `whole` painting, its statistics count for
    nothing. `term` is a user's own term of the loss. Each step is a node too.
    """

    banks: Banks
    schedule: Schedule
    size: Size
    seed: int
    engine: Engine
    whole: bool = True
    term: Loss | None = None

    def __call__(self, paintings: Sequence[Painting], method: str) -> list[Painting]:
        """Several must have one `style_scale`. They descend together, which spares a GPU most of its launches."""
        progress, guarded = self.engine.progress, self.engine.guarded
        steps = self.encode, partial(self.whiten, method=method), self.colour, self.match
        sketches = guarded(partial(Sketch.stacked, [each.sketch for each in paintings]))
        for how in progress.each(self.schedule.passes, share=0.95):
            for step in progress.each(steps if how.samples else (self.begin, self.lay), share=0.6 if how.steps else 1):
                paintings = [guarded(partial(step, each)) for each in paintings]
            paintings = guarded(partial(self._refined, paintings, sketches))
            self.engine.show(Stored(self._unpadded(paintings[0].picture, paintings[0]), self.engine.device))
        return list(paintings)

    def begin(self, painting: Painting) -> Painting:
        """Brings the picture and its matches to the scale of the next pass."""
        last, painting = self._pass(painting), replace(painting, number=painting.number + 1)
        if painting.matches and self._pass(painting).reduction == last.reduction:
            return painting
        sketch, tiles = painting.sketch.reduced(self._pass(painting).reduction), self.tiles(painting)
        start = painting.matches or Matches(torch.zeros_like(sketch.hold[0, 0]).long(), tiles.width, len(tiles.pixels))
        matches = start.enlarged(tiles.width // start.width, Lots(self.engine.device, self.seed, painting.number, 1))
        return replace(painting, picture=sketch.fitted(painting.picture), drawn=None, matches=matches)

    def encode(self, painting: Painting) -> Painting:
        """Begins a pass. Below full size, the features are partly the sketch's, so that its forms are not lost."""
        painting = self.begin(painting)
        (how, sketch, bank), drawn = self.at(painting), painting.drawn
        columns = self._columns(painting.picture, sketch, bank)
        if how.reduction > 1:
            if drawn is None:
                drawn = self._columns(sketch.picture, sketch, bank) if painting.number else columns
            columns = columns.lerp(drawn, schedules.SKETCH_SHARE)
        return replace(painting, drawn=drawn, features=bank.reduced(columns))

    def whiten(self, painting: Painting, method: str) -> Painting:
        """Only measures each part. The map is applied together with the colouring."""
        assert painting.features is not None
        _, sketch, _ = self.at(painting)
        return replace(painting, whitening=(method, by_part(painting.features, rows(sketch.parts * sketch.weights))))

    def colour(self, painting: Painting, strength: float = 1, method: str | None = None) -> Painting:
        assert painting.features is not None
        if not painting.whitening:
            raise WCTError(NOT_WHITENED)
        (_, sketch, bank), (whitened, own) = self.at(painting), painting.whitening
        moved = coloured(
            painting.features, own, regrouped(bank.moments, sketch.common), sketch, (whitened, method or whitened)
        )
        return replace(painting, features=painting.features.lerp(moved, strength * self.whole), whitening=None)

    def match(self, painting: Painting) -> Painting:
        assert painting.features is not None
        assert painting.matches
        if painting.whitening:
            raise WCTError(ONLY_WHITENED)
        (how, sketch, bank), lots = self.at(painting), Lots(self.engine.device, self.seed, painting.number)
        matches = matched(painting.features, sketch, bank, painting.matches, how, lots)
        return self.lay(replace(painting, features=None, matches=matches))

    def lay(self, painting: Painting) -> Painting:
        assert painting.matches
        how, tiles = self._pass(painting), self.tiles(painting)
        picture = laid(painting.picture, painting.matches, painting.sketch.reduced(how.reduction), tiles, how.laid)
        if how.reduction == 1 and how.laid and painting.sketch.stroked is not None and not painting.sketch.drawing:
            picture = modelled(picture, painting.matches, painting.sketch, tiles.atlas, Lots(picture.device, self.seed))
        return replace(painting, picture=picture)

    def refine(self, painting: Painting, steps: int | None = None) -> Painting:
        how, sketch, mix = self._pass(painting), painting.sketch, self.banks.atlas.mix
        if not (steps := how.steps if steps is None else steps) or (sketch.drawing and not self.term):
            return painting
        picture = descend(painting.picture, self.loss(painting), steps, how.rate, mix, self.engine.progress)
        if sketch.bare is not None:
            picture = picture.lerp(painting.picture, resize(sketch.bare, picture.shape[2:]))
        return replace(painting, picture=picture)

    def loss(self, painting: Painting) -> Loss:
        if not painting.matches:
            raise WCTError("This painting has no pieces yet. Put Encode, Whiten, Color and Match before Refine.")
        how, sketch, bank = self.at(painting)
        drawn = self._columns(sketch.picture, sketch, bank) if painting.drawn is None else painting.drawn
        target = bank.features[painting.matches.places.flatten()].lerp(bank.reduced(drawn), rows(sketch.traced))
        forms = partial(losses.forms, model=bank.model, size=sketch.hold.shape[2:])
        sketched, held, tones = forms(drawn), losses.content_weights(sketch), losses.tone_weights(sketch, how.reduction)

        def loss(picture: Tensor) -> Tensor:
            columns = self._columns(picture, sketch, bank)
            total = losses.matching(bank.reduced(columns), target)
            total = total + self.schedule.content * losses.content(forms(columns), sketched, held)
            total = total + schedules.TONE * losses.tone(picture, sketch.picture, tones).div(bank.atlas.spread**2)
            return total.add(self.term(self._unpadded(picture, painting))) if self.term else total

        return loss

    def at(self, painting: Painting) -> tuple[Pass, Sketch, Bank]:
        """The painting's pass, with the sketch and the bank at that scale."""
        how, banks = self._pass(painting), self.banks.rescaled(painting.sketch.style_scale, self.engine)
        model = self.schedule.encoder if how.reduction > 1 else self.schedule.finest_encoder
        return how, painting.sketch.reduced(how.reduction), banks.at(how.reduction, model, self.engine)

    def tiles(self, painting: Painting) -> Tiles:
        return self.banks.rescaled(painting.sketch.style_scale, self.engine).tiles(self._pass(painting).reduction)

    def _columns(self, picture: Tensor, sketch: Sketch, bank: Bank) -> Tensor:
        """Its hypercolumns, in the style's colours."""
        return hypercolumns(sketch.unglazed(picture), bank.model, self.engine)

    def _refined(self, paintings: Sequence[Painting], sketches: Sketch) -> list[Painting]:
        first, drawn = paintings[0], [each.drawn for each in paintings if each.drawn is not None]
        assert first.matches
        if not self._pass(first).steps:
            return list(paintings)
        if self.engine.squeezed:  # memory has run out
            return [self.refine(each) for each in paintings]
        matches = replace(first.matches, places=torch.cat([each.matches.places for each in paintings if each.matches]))
        picture = torch.cat([each.picture for each in paintings])
        together = Painting(sketches, picture, first.number, torch.cat(drawn) if drawn else None, matches=matches)
        pictures = self.refine(together).picture.split(1)
        return [replace(each, picture=picture) for each, picture in zip(paintings, pictures, strict=True)]

    def _pass(self, painting: Painting) -> Pass:
        """Past the end of the schedule, the last one repeats."""
        return self.schedule.passes[min(painting.number, len(self.schedule.passes) - 1)]

    def _unpadded(self, picture: Tensor, painting: Painting) -> Tensor:
        height, width = (math.ceil(n * picture.shape[2] / painting.sketch.picture.shape[2]) for n in self.size)
        return picture[..., :height, :width]
