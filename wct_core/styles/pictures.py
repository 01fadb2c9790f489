"""What counts of a style's picture: not what its mask or its transparency cuts away. A drawing gets its paper."""

import math

import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine, empty
from ..engine.fields import Pointwise, Stored, product
from ..images.picture import as_float, in_colour, luma
from ..steps.pixels import Pixels

FAINTEST = 0.1  # of a mask's strongest value. Below it lie the ringing of a JPEG and the doubts of a selection
SURVEY_SIDE = 512
LINE_WIDTH = 0.04  # of a drawing's longer side, at most
DARK, LIGHT, ONE_COLOUR = 0.35, 0.8, 0.05  # an ink's brightness, and its deviation


def cleared(pixels: Pixels, mask: Tensor | None, engine: Engine) -> Pixels:
    """With the mask [B, h, w] in their alpha, and the mean of the rest in place of all that is cut away."""
    if mask is None and not _is_transparent(pixels):
        return pixels
    engine = engine.quiet()
    own = pixels.opacity(engine)
    weights = own if mask is None else product(pixels.mask(mask, engine), own)
    assert weights
    least = FAINTEST * math.prod(float(as_float(each).max()) for each in (mask, pixels.alpha) if each is not None)
    result = empty((len(pixels), *pixels.size, 4), pixels.tensor.dtype, pixels.tensor.device)
    result[..., :3] = in_colour(pixels.tensor)[..., :3]
    engine.draw(Pointwise(lambda _, tile: tile * (tile >= least), weights), result[..., 3:])
    engine.draw(Pixels(result).visible(engine), result[..., :3])
    return Pixels(result)


def on_paper(pixels: Pixels, engine: Engine) -> Pixels:
    """Drawings on transparency are laid on paper. Cut-out pictures stay as they are."""
    if not _is_transparent(pixels):
        return pixels
    result, engine = in_colour(pixels.tensor).clone(), engine.quiet()
    for frame in result.split(1):
        if (paper := _paper(frame[0])) is not None:
            _lay(frame, paper, engine)
    return Pixels(result)


def _is_transparent(pixels: Pixels) -> bool:
    return pixels.alpha is not None and bool(as_float(pixels.alpha).min() < 1)


def _lay(frame: Tensor, paper: float, engine: Engine) -> None:
    """In place, on RGBA [1, H, W, 4]."""

    def laid(_: object, rgba: Tensor) -> Tensor:
        return F.pad(paper + (rgba[:, :3] - paper) * rgba[:, 3:], (0, 0, 0, 0, 0, 1), value=1)

    engine.draw(Pointwise(laid, Stored(frame.clone().permute(0, 3, 1, 2), engine.device)), frame)


def _paper(picture: Tensor) -> float | None:
    """The paper's grey, if RGBA [H, W, 4] is thin lines or one dark ink: white, or black under a light ink."""
    step = math.ceil(max(picture.shape[:2]) / SURVEY_SIDE)
    rgb, alpha = as_float(picture[::step, ::step].cpu()).permute(2, 0, 1)[None].split(3, 1)
    if not alpha.any() or alpha.min() > alpha.max() / 2:
        return None
    shares = alpha / alpha.sum()
    ink = (rgb * shares).sum((2, 3), keepdim=True)
    deviation = ((rgb - ink).square() * shares).sum((2, 3)).mean().sqrt()
    extent = max(int(each[-1] - each[0]) for each in (alpha[0, 0].sum(axis).nonzero() for axis in (0, 1)))
    reach = max(1, round(extent * LINE_WIDTH / 4))
    inside = -F.max_pool2d(-alpha, 2 * reach + 1, 1, reach)
    if inside.sum() < alpha.sum() / 2 or (luma(ink) < DARK and deviation < ONE_COLOUR):
        return float(luma(ink) < LIGHT)
    return None
