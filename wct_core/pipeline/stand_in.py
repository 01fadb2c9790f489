"""A picture to paint from, for a style that holds statistics only."""

import warnings
from dataclasses import replace
from pathlib import Path

from ..engine.engine import Engine
from ..images.read import read_picture
from ..looks.settings import Settings
from ..looks.ways import STYLIZE
from ..model.model import Model
from ..steps.pixels import Pixels
from ..styles.files import preset_path
from ..styles.names import Named
from ..styles.style import Pool, Style, analyse
from .regions import Region
from .stages import Pipeline

DRAWING, SIDE = "thick-oil", 1024


def with_pictures(style: Style, model: Model, engine: Engine) -> Style:
    """The style itself, if it has pictures. A famous preset gets that of its work, and one of our drawings, stylized,
    stands in for any other that it lacks.
    """
    if style.sources:
        return style
    parts = style.parts or ((style, 1.0),)
    named = {part: Named.of(part).settled(True, tick=engine.quiet().progress.listener) for part, _ in parts}
    scans = {part: each.value for part, each in named.items() if each.work}
    for part in (part for part, _ in parts if not part.sources and part not in scans):
        warnings.warn(
            f"The style {part.name!r} has no picture, so its strokes are borrowed. The picture would give more.",
            stacklevel=2,
        )

    def pools() -> tuple[Pool, ...]:
        held = [(part.sources or _pictures(part, scans.get(part), model, engine), share) for part, share in parts]
        return tuple(replace(pool, weight=pool.weight * share) for sources, share in held for pool in sources)

    return style.once(("stand-in", model.fingerprint, *scans.values()), lambda: replace(style, sources=pools()))


def _pictures(style: Style, scan: Path | None, model: Model, engine: Engine) -> tuple[Pool, ...]:
    pixels = Pixels(read_picture(scan).pixels) if scan else picture_with(style, model, engine)
    return analyse([(pixels, None)], model, engine, style.name, originals=True).sources


def picture_with(style: Style, model: Model, engine: Engine) -> Pixels:
    """A picture that has about the style's moments."""
    drawing = Pixels(read_picture(preset_path(DRAWING)).pixels).shrunk(SIDE, engine)
    return Pixels(Pipeline(STYLIZE, model, [Region(style)], Settings())(drawing, engine))
