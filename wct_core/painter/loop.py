"""The whole method. From coarse to fine, each pass matches the painting with pieces of the style and refines it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Size, Stored, pool
from ..steps.features import NOT_WHITENED, ONLY_WHITENED
from ..transform.moments import Moments
from . import losses, schedules
from .bank import Bank, Banks
from .descend import Loss, descend
from .lay import laid
from .lots import Lots
from .maps import blur, enlarged, resize, rows
from .match import by_part, coloured, matched, style_moments
from .schedules import Pass, Schedule
from .search import Matches
from .sketch import Sketch

LEAST_AREA = 0.02  # of a part whose covariance counts
TONE_PIXELS = 8  # the size of broad colours


@dataclass(frozen=True, eq=False)
class Painting:
    """The `picture` in the pass of this `number`, and what the steps have made of it so far."""

    sketch: Sketch
    picture: Tensor
    number: int = -1
    features: Tensor | None = None
    whitening: tuple[str, Moments] | None = None
    matches: Matches | None = None

    def to(self, device: torch.device) -> Painting:
        sketch = replace(self.sketch.mapped(lambda each: each.to(device)), common=self.sketch.common.to(device))
        features = None if self.features is None else self.features.to(device)
        matches = self.matches and replace(self.matches, places=self.matches.places.to(device))
        return replace(self, sketch=sketch, picture=self.picture.to(device), features=features, matches=matches)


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

    def __call__(self, painting: Painting, method: str) -> Painting:
        progress, guarded = self.engine.progress, self.engine.guarded
        steps = self.encode, partial(self.whiten, method=method), self.colour, self.match, self.refine
        for _ in progress.each(self.schedule.passes, share=0.95):
            for step in progress.each(steps, share=1):
                painting = guarded(partial(step, painting))
            self.engine.show(Stored(self._unpadded(painting.picture, painting), self.engine.device))
        return painting

    def encode(self, painting: Painting) -> Painting:
        """Begins the next pass. A picture that grows takes the sketch's finer detail, where that has fidelity."""
        painting = replace(painting, number=painting.number + 1)
        (_, sketch, bank), picture = self.at(painting), painting.picture
        if picture.shape[2] >= sketch.picture.shape[2]:
            picture = pool(picture, picture.shape[2] // sketch.picture.shape[2])
        else:
            picture = enlarged(picture, sketch.picture.shape[2:])
            lost = sketch.picture - picture
            picture = picture + (lost - blur(lost, 1, 2)) * resize(sketch.fidelity.clamp(max=1), lost.shape[2:])
        return replace(painting, picture=picture, features=bank.encode(picture, self.engine))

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
        moved = coloured(painting.features, own, style_moments(bank, sketch), sketch, (whitened, method or whitened))
        return replace(painting, features=painting.features.lerp(moved, strength * self.whole), whitening=None)

    def match(self, painting: Painting) -> Painting:
        assert painting.features is not None
        if painting.whitening:
            raise WCTError(ONLY_WHITENED)
        (how, sketch, bank), lots = self.at(painting), Lots(self.engine.device, self.seed, painting.number)
        start = painting.matches or Matches(torch.zeros_like(sketch.hold[0, 0]).long(), bank.width, len(bank.features))
        start = start.enlarged(bank.width // start.width, lots)
        matches = matched(painting.features, sketch, bank, start, how, lots)
        picture = laid(painting.picture, matches, sketch, bank, how.laid)
        return replace(painting, picture=picture, features=None, matches=matches)

    def refine(self, painting: Painting, steps: int | None = None) -> Painting:
        how, mix = self._pass(painting), self.banks.atlas.mix
        if not (steps := how.steps if steps is None else steps) or (painting.sketch.drawing and not self.term):
            return painting
        picture = descend(painting.picture, self.loss(painting), steps, how.rate, mix, self.engine.progress)
        return replace(painting, picture=picture)

    def loss(self, painting: Painting) -> Loss:
        if not painting.matches:
            raise WCTError("This painting has no pieces yet. Put Encode, Whiten, Color and Match before Refine.")
        how, sketch, bank = self.at(painting)
        drawn, hold = bank.encode(sketch.picture, self.engine), rows(sketch.hold)
        target = bank.features[painting.matches.places.flatten()].lerp(drawn, rows(sketch.fidelity).clamp(max=1))
        similarity, weights = losses.self_similarity(drawn), rows(sketch.parts * sketch.weights * sketch.free)
        covariances = style_moments(bank, sketch).covariance.float().to(drawn.device)
        parts = [part for part, area in enumerate(weights.mean(0).tolist()) if self.whole and area > LEAST_AREA]
        squares = [side * how.reduction // TONE_PIXELS for side in sketch.picture.shape[2:]]
        tones = (
            resize(0.1 + sketch.hold.square() * (0.3 + sketch.fidelity) + 3 * sketch.skin, squares)
            / bank.atlas.spread**2
        )

        def loss(picture: Tensor) -> Tensor:
            features = bank.encode(picture, self.engine)
            total = losses.matching(features, target)
            for n in parts:
                total = total + schedules.COVARIANCE * losses.covariance(features, weights[:, n], covariances[n])
            total = total + self.schedule.structure * losses.structure(features, similarity, hold)
            total = total + schedules.TONE * losses.tone(picture, sketch.picture, tones)
            return total + self.term(self._unpadded(picture, painting)) if self.term else total

        return loss

    def at(self, painting: Painting) -> tuple[Pass, Sketch, Bank]:
        """The painting's pass, with the sketch and the bank at that scale."""
        how = self._pass(painting)
        sketch = painting.sketch.mapped(lambda each: pool(each, how.reduction))
        return how, sketch, self.banks.at(how.reduction, self.schedule.components, self.engine)

    def _pass(self, painting: Painting) -> Pass:
        """Past the end of the schedule, the last one repeats."""
        return self.schedule.passes[min(painting.number, len(self.schedule.passes) - 1)]

    def _unpadded(self, picture: Tensor, painting: Painting) -> Tensor:
        height, width = (math.ceil(n * picture.shape[2] / painting.sketch.picture.shape[2]) for n in self.size)
        return picture[..., :height, :width]
