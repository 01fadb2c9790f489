"""Descent on the objective that the paper's cascade approximates (Eq. 31).

Each level's statistics are compared by the Wasserstein distance, which is how far the best colouring would move the
features. The distance between Gram matrices vanishes with it, but descends far more slowly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Window, clamped, product
from ..engine.gradients import Tape
from ..engine.layers import Mapped
from ..engine.local import Local, softened
from ..model.architecture import stride
from ..model.model import Model
from ..steps.features import Features
from ..transform.moments import Moments
from ..transform.scores import content_loss
from ..transform.spectral import mean_variance, power, trace
from ..transform.transfer import Affine, transfer
from . import tuning

HALVINGS = 4


@dataclass(frozen=True, eq=False)
class Objective:
    """For one picture: the distance of its deepest features from the `content`'s, plus that of each level's
    statistics from the `style`'s. Only what the canvas's weights cover is counted.
    """

    content: Features
    style: Mapping[int, Moments]

    def __call__(self, picture: Field, engine: Engine) -> tuple[float, Callable[[], Field]]:
        """The loss, and a function that gives half its gradient, times the number of pixels."""
        model, canvas, deepest = self.content.model, self.content.canvas, self.content.level
        tape, loss, gradients = Tape(model, picture, deepest, replace(engine, dtype=torch.float32)), 0.0, {}
        for level in tuning.STYLE.keys() & model.levels:
            features, weights, wanted = tape.levels[level], canvas.weights_at(stride(level)), self.style[level]
            own, area = engine.moments(features, weights), stride(level) ** 2
            variance = float(trace(wanted.covariance)) + 1e-6
            move = transfer(own, wanted, "optimal", max_gain=torch.tensor([tuning.REFINING_GAIN]))
            loss += tuning.STYLE[level] / variance * float(content_loss(move, own))
            away = move.scaled(-tuning.STYLE[level] / variance * area)
            gradient: Field = Mapped(features, replace(away, matrix=away.matrix - torch.eye(features.channels)))
            if level == deepest:
                apart = Pointwise(lambda _, a, b: a - b, features, self.content.values)
                loss += tuning.CONTENT / variance * float(trace(engine.moments(apart, weights).gram))
                gradient = Pointwise(
                    lambda _, a, b, scale=tuning.CONTENT / variance * area: a + scale * b, gradient, apart
                )
            gradients[level] = product(gradient, weights)
        return loss, lambda: tape.back(gradients)


def content_level(model: Model) -> int:
    """The level of an objective's `content`."""
    return max(tuning.STYLE.keys() & model.levels, default=0)


def refined(start: Field, objective: Objective, steps: int, engine: Engine) -> tuple[Field, float, float]:
    """`start` after some steps of descent, with the loss before and after. Where they overshoot, it stops short."""
    start = engine.keep(start)
    picture, before = _descended(start, objective, steps, engine)
    for _ in range(HALVINGS if picture is not start else 0):
        if (after := objective(picture := engine.keep(picture), engine)[0]) <= before:
            return picture, before, after
        picture = Pointwise(lambda _, a, b: (a + b) / 2, picture, start)
    return start, before, before


def _descended(start: Field, objective: Objective, steps: int, engine: Engine) -> tuple[Field, float]:
    """By descent with momentum, and the loss of `start`. Steps keep to the style's colours, so grey stays grey."""
    colours = objective.style[0].covariance
    mix = Affine(power(colours / (trace(colours) + 1e-12), 0.5, 1e-9), torch.zeros(1, 3, dtype=torch.float64))
    spread = float(mean_variance(colours).clamp(min=0).sqrt()) / tuning.USUAL_SPREAD
    picture, velocity, (loss, gradient) = start, None, objective(start, engine)
    before = loss
    for step in engine.progress.each(range(steps if objective.content.level else 0)):
        if step:
            loss, gradient = objective(picture := engine.keep(picture), engine)
        push = engine.store(Mapped(Local(_broadened, gradient(), channels=3, reach=7, footprint=12), mix))
        length = math.sqrt(float(mean_variance(engine.moments(push, objective.content.canvas.weights).gram))) + 1e-12
        rate = (
            tuning.RATE
            * min(1, tuning.SLOWING * (1 - step / steps))
            * min(1, math.sqrt(max(loss, 0)))
            * spread
            / length
        )

        def speed(_: Window, push: Tensor, before: Tensor | None = None, rate: float = rate) -> Tensor:
            return -rate * push if before is None else tuning.MOMENTUM * before - rate * push

        velocity = engine.keep(Pointwise(speed, push, *filter(None, [velocity])))
        picture = clamped(Pointwise(lambda _, a, b: a + b, picture, velocity))
        del gradient  # and with it the tape, before the next is made
    return picture, before


def _broadened(_: Window, gradient: Tensor) -> Tensor:
    """A gradient is mostly fine noise, so its broader parts count for more."""
    total = gradient = gradient.float().contiguous()
    for octave, weight in enumerate(tuning.BROADENING):
        gradient = softened(gradient, 1 << octave)
        total = total.add(gradient, alpha=weight)
    return total
