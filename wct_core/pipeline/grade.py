"""The transform of the pixels alone, as a look-up table for other programs."""

from dataclasses import replace

import torch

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
    steps = torch.linspace(0, 1, size, dtype=torch.float64)
    points = torch.cartesian_prod(steps, steps, steps).flip(1)  # red runs fastest
    values, share = graded.affine(points[None])[0], settings.share
    values = values if share == 1 else points.lerp(values.clamp(0, 1), share)
    flags = as_flags({name: getattr(settings, name) for name in offered_by("lut")})
    about = ascii(typed(["wct", "lut", "--style", bare(style), *flags]))[1:-1]
    rows = (f"{red:.6f} {green:.6f} {blue:.6f}" for red, green, blue in values.tolist())
    return "\n".join([f"# {about[:240]}", 'TITLE "comfy-wct"', f"LUT_3D_SIZE {size}", *rows, ""])
