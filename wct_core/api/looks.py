"""Looks from what is asked for and what was kept, and saving them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from ..engine.engine import Engine
from ..images.picture import Picture
from ..looks.kept import Kept, read_look
from ..looks.look import Look
from ..looks.ways import Way
from ..looks.written import look_bytes
from ..steps.pixels import Pixels
from .inputs import picture_of
from .pipelines import analysed


def looks_of(
    way: Way,
    styles: Sequence[Any],
    values: Mapping[str, Any],
    kept: Kept | None,
    weights: Sequence[float] | None = None,
    **others: Any,
) -> list[Look]:
    """One look for the blend of the styles, or else one for each. What is given overrides what was `kept`.

    `values` are the settings that were given, and `others` are as for `Look.of`. If nothing was kept, the result that
    is painted onto gives its look.
    """
    regional = not styles and any(region[1] is not None for region in others.get("regions", ()))
    kept = kept or (None if regional else _look_beneath(others.get("onto"), way, needed=not styles))
    video_motion = bool(values.get("motion", kept.video_motion if kept else True))
    if kept:
        kept.check(way, others["model"])
        styles, values = kept.styles_with(styles, others.get("leave_out")), kept.values_with(values)
        weights = weights or kept.weights_for(styles)
    groups = [styles] if weights or not styles else [[style] for style in styles]
    return [Look.of(way, group, values, weights=weights, video_motion=video_motion, **others) for group in groups]


def _look_beneath(onto: Any, way: Way, needed: bool) -> Kept | None:
    if not isinstance(onto, str | os.PathLike | Image.Image):
        return None
    try:
        if not isinstance(onto, Image.Image) and os.path.isdir(onto):
            raise WCTError(f"The results in {onto} may differ in their looks. Name one with --look, or give a style.")
        kept = read_look(onto)
    except WCTError:
        if needed:
            raise
        return None
    return kept if needed or kept.way == way.name else None


def save_look(look: Look, path: Path, engine: Engine, max_pixels: int, max_size: int | None) -> None:
    """`max_size` is what the photos are reduced to."""
    if not look.styles:
        raise WCTError("A look needs a style for the whole picture, since it holds no masks. Add --style.")
    if look.masks.keys() - {"style_mask"} or look.regions:
        warnings.warn(f"Masks and regions belong to a photo, so {path} does not hold them.", stacklevel=2)
    styles, reference = [analysed(style, look, engine, max_pixels, look.style_mask) for style in look.styles], None
    if look.reference is not None:
        pixels = Pixels(picture_of(look.reference, "picture for the statistics", max_pixels).pixels)
        reference = Picture(pixels.shrunk(max_size, engine).tensor)
    write_bytes(path, look_bytes(look, styles, reference))
