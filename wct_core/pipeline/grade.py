"""The transform of the pixels alone, as a look-up table for other programs."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Pointwise
from ..engine.layers import Mapped
from ..looks.settings import Settings
from ..looks.ways import offered_by
from ..looks.words import as_flags, typed
from ..model.model import Model
from ..steps.canvas import Canvas
from ..steps.features import colour, encode, whiten
from ..steps.pixels import Pixels
from ..styles.names import bare
from ..styles.style import Style
from ..transform.transfer import Affine

SAMPLES = 129  # a side, at which a faded table is checked


def cube(pixels: Pixels, style: Style, model: Model, settings: Settings, size: int, engine: Engine) -> str:
    """A .cube file of `size` points a side. Values past 0..1 are left in it: between those of an affine map,
    interpolation is exact, and clipping them first would bend the colours near black and white.
    """
    engine = replace(engine, device=torch.device("cpu"))
    canvas = Canvas.of(pixels, None, 1, engine)
    # The table reaches far beyond the photo's colours, where the rounding of float32 sums would show.
    colours = engine.moments(Pointwise(lambda _, rgb: rgb.double(), canvas.working), canvas.weights)
    features = whiten(encode(model, replace(canvas, colours=colours), 0, engine), settings.method, "pooled")
    graded = colour(features, style.moments[0], settings.applied_strength).values
    assert isinstance(graded, Mapped)
    share = settings.share
    values = graded.affine(_points(size)[None])[0] if share == 1 else _faded(graded.affine, share, size)
    flags = as_flags({name: getattr(settings, name) for name in offered_by("lut")})
    about = ascii(typed(["wct", "lut", "--style", bare(style), *flags]))[1:-1]
    rows = (f"{red:.6f} {green:.6f} {blue:.6f}" for red, green, blue in values.tolist())
    return "\n".join([f"# {about[:240]}", 'TITLE "comfy-wct"', f"LUT_3D_SIZE {size}", *rows, ""])


def _points(size: int) -> Tensor:
    steps = torch.linspace(0, 1, size, dtype=torch.float64)
    return torch.cartesian_prod(steps, steps, steps).flip(1)  # red runs fastest


def _faded(grade: Affine, share: float, size: int) -> Tensor:
    """A grade is clipped before it is faded, and interpolation cuts that corner. So each point moves by half of what
    is cut off about it, which halves the largest error.
    """

    def exact(size: int) -> Tensor:
        points = _points(size)
        return points.lerp(grade(points[None])[0].clamp(0, 1), share).T.reshape(1, 3, size, size, size).float()

    table, between = exact(size), (SAMPLES - 1) // (size - 1)
    truth = exact(between * (size - 1) + 1)
    error = truth - F.interpolate(table, truth.shape[2:], mode="trilinear", align_corners=True)
    above, below = (F.max_pool3d(each, between // 2 * 2 + 1, between, between // 2) for each in (error, -error))
    return (table + (above - below) / 2).view(3, -1).T
