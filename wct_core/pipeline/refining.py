"""Descent from any picture on the objective that the paper's cascade approximates (Eq. 31).

Each level's statistics are compared by the Wasserstein distance, which is how far the best colouring would move the
features. The distance between Gram matrices vanishes with it, but descends far more slowly.
"""

import math
from dataclasses import replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Stored, frame, resized
from ..model.architecture import stride
from ..model.model import Model
from ..painter.descend import Loss, colour_mix, descend
from ..painter.encoder import BORDER, DEEPEST, levels
from ..painter.maps import mean_of, rows
from ..steps.canvas import Canvas, composite
from ..steps.pixels import Pixels
from ..styles.style import Style
from ..transform.moments import Moments
from ..transform.scores import content_loss
from ..transform.spectral import trace
from ..transform.transfer import transfer

STYLE = {1: 1.0, 2: 1.0, 3: 0.7, 4: 0.5}  # the paper's lambdas, for distances relative to the style's variance
CONTENT, MOST_GAIN = 0.1, 4.0
RATE, HALVINGS = 0.03, 4


def refine_pictures(
    pictures: Pixels, photos: Pixels, style: Style, model: Model, steps: int, mask: Field | None, engine: Engine
) -> tuple[Tensor, float, float]:
    """The refined pictures, and their mean loss before and after. A large one changes as its preview does."""
    result, before, after = pictures.blank(), 0.0, 0.0
    engine = replace(engine, dtype=torch.float32)
    for n in engine.progress.each(range(len(pictures)), share=1):
        own = mask and frame(mask, n)
        canvas, photo = (Canvas.of(Pixels(x.tensor[n : n + 1]), own, 1, engine.quiet()) for x in (pictures, photos))
        change, first, last = engine.differentiable(partial(_refined, canvas, photo, style, model, steps, engine))
        before, after = before + first / len(pictures), after + last / len(pictures)
        whole = Pointwise(lambda _, a, b: a + b, canvas.full, resized(Stored(change, engine.device), pictures.size))
        engine.draw(composite(canvas.full, [(whole, own)]), result[n : n + 1, ..., :3])
    return result, before, after


def _refined(
    canvas: Canvas, photo: Canvas, style: Style, model: Model, steps: int, engine: Engine
) -> tuple[Tensor, float, float]:
    """The change, and the loss before and after it. Where the steps overshoot, it stops short."""
    start = canvas.working.read_all().clone()
    weights = canvas.weights.read_all() if canvas.weights else torch.ones_like(start[:, :1])
    loss = _objective(photo.working.read_all(), weights, style, model, engine)
    before, mix = float(loss(start)), colour_mix(style.moments[0].covariance[0], engine.device)
    change = descend(start, loss, steps, RATE * min(1, math.sqrt(max(before, 0))), mix, engine.progress) - start
    for _ in range(HALVINGS if steps else 0):
        if (after := float(loss(start + change))) <= before:
            return change, before, after
        change = change / 2
    return 0 * change, before, before


def _objective(photo: Tensor, weights: Tensor, style: Style, model: Model, engine: Engine) -> Loss:
    def encoded(picture: Tensor) -> list[Tensor]:
        """Each level's features [places, channels], without the border that keeps the padding from showing."""
        found = enumerate(levels(F.pad(picture, (BORDER,) * 4, "replicate"), model, engine), 1)
        return [rows(F.pad(features, (-BORDER // stride(level),) * 4)) for level, features in found]

    def loss(picture: Tensor) -> Tensor:
        total = torch.zeros(1)
        for level, features in enumerate(encoded(picture), 1):
            if wanted := style.moments.get(level):
                counts = F.avg_pool2d(weights, stride(level), ceil_mode=True).flatten() + 1e-9
                own = Moments.of(features[None], counts[None]).cpu()
                move = transfer(own, wanted, "optimal", max_gain=torch.tensor([MOST_GAIN]))
                term = STYLE[level] * content_loss(move, own)
                if level == deepest:
                    term = term + CONTENT * mean_of((features - content).square(), counts).sum().cpu()
                total = total + term / (trace(wanted.covariance) + 1e-6)
        return total.sum()

    content, deepest = encoded(photo)[-1], min(model.depth, DEEPEST)
    return loss
