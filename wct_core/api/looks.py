"""Looks from what is asked for and what was kept, and saving them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from PIL import Image

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.masks import or_selection
from ..looks.held import HeldMoments
from ..looks.kept import Kept, read_look
from ..looks.look import Look, picture_in
from ..looks.ways import Way
from ..looks.written import described, look_bytes
from ..model.sources import ModelLike
from ..steps.pixels import Pixels
from ..styles.style import analyse, check_weights
from .inputs import picture_of
from .pipelines import analysed, pipeline_of


def looks_of(
    way: Way,
    styles: Sequence[Any],
    values: Mapping[str, Any],
    kept: Kept | None,
    weights: Sequence[float] | None = None,
    model: ModelLike | None = None,
    look_masks: bool = True,
    **others: Any,
) -> list[Look]:
    """One look for the blend of the styles, or else one for each. What is given overrides what was `kept`.

    `values` are the settings that were given, and `others` are as for `Look.of`. If nothing was kept, the result that
    is painted onto gives its look.
    """
    regional = not styles and any(region[1] is not None for region in others.get("regions", ()))
    kept = kept or (None if regional else _look_beneath(others.get("onto"), way, needed=not styles))
    video_motion = bool(values.get("motion", kept.video_motion if kept else True))
    if (reference := picture_in(values.get("statistics"))) is not None:
        values = {**values, "statistics": reference}
    if kept:
        kept.check(way)
        model = kept.own_model() if model is None else model
        if (own := kept.styles_with(styles, others.get("leave_out"))) is not None:
            styles, weights = own, weights or kept.weights
        values = kept.values_with(values, mending=others.get("onto") is not None)
        others |= kept.masks_with(others, own is not None) if look_masks else {}
        if look_masks and others.get("onto") is None:
            values = {"invert_mask": kept.inverts(or_selection(others.get("mask"), others.get("leave_out"))), **values}
    others |= {"weights": weights, "video_motion": video_motion} | ({} if model is None else {"model": model})
    groups = [styles] if weights or not styles else [[style] for style in styles]
    looks = [Look.of(way, group, values, **others) for group in groups]
    if looks[0].settings.invert_mask and looks[0].mask is None:
        raise WCTError("invert_mask has no mask to invert. Add a mask, or give a region its own invert_mask=true.")
    return looks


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


def look_file(look: Look, engine: Engine, max_pixels: int, max_size: int | None) -> bytes:
    """The same bytes each time. `max_size` is what the photos are reduced to."""
    if look.weights:
        check_weights(len(look.styles), look.weights)
    look = look.essence
    if not (look.styles or any(region.style for region in look.regions)):
        raise WCTError("A look needs a style, and the part that is repainted is no part of it. Add --style.")
    styles = [analysed(style, look, engine, max_pixels, look.style_mask) for style in look.styles]
    styles += [analysed(style, look, engine, max_pixels) for _, style, _ in look.regions if style]
    measured = None if look.reference is None else _measured(look, engine, max_pixels, max_size)
    return look_bytes(look, styles, measured)


def _measured(look: Look, engine: Engine, max_pixels: int, max_size: int | None) -> HeldMoments:
    header, pipeline = described(look), pipeline_of(look, engine, max_pixels, max_size)
    if isinstance(look.reference, HeldMoments):
        moments = look.reference.style
    else:
        pixels = Pixels(picture_of(look.reference, "picture for the statistics", max_pixels).pixels)
        moments = analyse([(pixels, None)], pipeline.model, engine, "statistics", max_size=max_size)
    whitenings = [region.steady for region in pipeline.regions]
    return HeldMoments(**header["statistics"], style=moments, whitenings=whitenings, look=header)
