"""A picture to paint from, for a style that holds statistics only."""

import warnings
from dataclasses import replace

from ..engine.engine import Engine
from ..images.read import read_picture
from ..looks.settings import Settings
from ..looks.ways import STYLIZE
from ..model.model import Model
from ..steps.pixels import Pixels
from ..styles.files import preset_path
from ..styles.style import Pool, Style, analyse
from .regions import Region
from .stages import Pipeline

DRAWING, SIDE = "thick-oil", 1024


def with_pictures(style: Style, model: Model, engine: Engine) -> Style:
    """The style itself, if it has pictures. Otherwise one of our drawings, stylized, stands in for each it lacks."""
    if style.sources:
        return style
    parts = style.parts or ((style, 1.0),)
    for part in (part for part, _ in parts if not part.sources):
        warnings.warn(
            f"The style {part.name!r} has no picture, so its strokes are borrowed. The picture would give more.",
            stacklevel=2,
        )

    def pools() -> tuple[Pool, ...]:
        held = [(part.sources or _stand_in(part, model, engine), share) for part, share in parts]
        return tuple(replace(pool, weight=pool.weight * share) for sources, share in held for pool in sources)

    return style.once(("stand-in", model.fingerprint), lambda: replace(style, sources=pools()))


def _stand_in(style: Style, model: Model, engine: Engine) -> tuple[Pool, ...]:
    return analyse([(picture_with(style, model, engine), None)], model, engine, style.name).sources


def picture_with(style: Style, model: Model, engine: Engine) -> Pixels:
    """A picture that has about the style's moments."""
    drawing = Pixels(read_picture(preset_path(DRAWING)).pixels).shrunk(SIDE, engine)
    return Pixels(Pipeline(STYLIZE, model, [Region(style)], Settings())(drawing, engine))
