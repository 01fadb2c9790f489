"""From a Look to the Pipeline that paints it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..basics.checks import MAX_PIXELS
from ..basics.errors import WCTError
from ..engine.cache import remembered
from ..engine.engine import Engine
from ..images.formats import is_video
from ..images.masks import MaskFolder
from ..looks.look import STILLS_ONLY, Look
from ..model.model import Model
from ..model.sources import load_model
from ..pipeline.regions import Area, Region
from ..pipeline.stages import Pipeline
from ..pipeline.stand_in import with_pictures
from ..steps.pixels import Pixels
from ..styles.names import Named
from ..styles.style import Style, blend
from .inputs import PictureLike, mask_of, picture_of, style_of
from .mattes import Matte


def pipeline_of(look: Look, engine: Engine, max_pixels: int = MAX_PIXELS, max_size: int | None = None) -> Pipeline:
    """A folder of masks stays a `MaskFolder`, for `for_photo`. `max_size` is what the photos are reduced to."""
    model, engine = load_model(look.model), engine.quiet()

    def area(where: PictureLike | None, own: Mapping[str, Any]) -> Area:
        return Area(mask_or_folder(where, max_pixels), own)

    faithful, regions = area(look.faithful, {}).mask, []
    if styles := [analysed(style, look, engine, max_pixels, look.style_mask) for style in look.styles]:
        main, own = blend(styles, look.weights or [1.0], model, engine), {"invert_mask": look.settings.invert_mask}
        insets = [area(mask, settings) for mask, style, settings in look.regions if not style]
        regions.append(Region(main, area(look.mask, own), insets, faithful))
    for mask, style, settings in look.regions:
        if style:
            regions.append(Region(analysed(style, look, engine, max_pixels), area(mask, settings), (), faithful))
    if look.way.pieces:
        regions = [replace(region, style=with_pictures(region.style, model, engine)) for region in regions]
    pipeline, onto = Pipeline(look.way, model, regions, look.settings), _earlier(look.onto, max_pixels)
    if look.reference is None:
        return replace(pipeline, onto=onto)
    pixels = Pixels(picture_of(look.reference, "picture for the statistics", max_pixels).pixels)
    measuring = for_photo(pipeline, look.reference, max_pixels, clip=True).frames(slice(0, 1))
    pixels = pixels.shrunk(max_size, engine)
    colours = engine.moments(pixels.rgb(engine), pool=True)
    return replace(pipeline.steadied(measuring.measured(pixels, engine)), reference=colours, onto=onto)


def _earlier(onto: PictureLike | None, max_pixels: int) -> Any:
    if not isinstance(onto, str | os.PathLike):
        return None if onto is None else picture_of(onto, "onto").pixels
    if is_video(str(onto)):
        raise WCTError(STILLS_ONLY)
    return MaskFolder(Path(onto), "result") if os.path.isdir(onto) else picture_of(onto, "onto", max_pixels).pixels


def analysed(style: Named, look: Look, engine: Engine, max_pixels: int, mask: PictureLike | None = None) -> Style:
    """A style of the look, as its way needs it."""
    # Only here is a style analysed at full size: pixel for pixel holds for both pictures, or their scales would part.
    options: dict[str, Any] = {"full_size": not look.settings.stroke_size, "originals": look.way.pieces, "pair": True}
    model, options["max_pixels"] = load_model(look.model), max_pixels
    if mask is None:
        return style_once(style, model, engine, **options)
    return style_of(style.value, model, engine, mask_of(mask, max_pixels), **options)


def style_once(style: Named, model: Model, engine: Engine, **options: Any) -> Style:
    """What `style_of` gives. Files and tensors are analysed once, while they stay the same."""
    analyse = partial(style_of, style.value, model, engine, **options)
    if not (contents := style.contents):
        return analyse()
    return remembered((style.name, contents, model.fingerprint, model.levels, *options.items()), analyse, engine)


def mask_or_folder(where: PictureLike | None, max_pixels: int) -> Any:
    """A mask, or a `MaskFolder` for what depends on the photo."""
    if isinstance(where, str | os.PathLike) and (
        os.path.isdir(where) or (is_video(str(where)) and os.path.isfile(where))
    ):
        return MaskFolder(Path(where))
    return mask_of(where, max_pixels)


def mask_for(mask: Any, photo: object, max_pixels: int = MAX_PIXELS, clip: bool = False) -> Any:
    """The photo's own, if the mask is a `MaskFolder`. For a `clip`, that may be a `Matte`."""
    if not isinstance(mask, MaskFolder):
        return mask
    files = mask.find(photo, clip)
    return Matte(files, max_pixels) if len(files) > 1 or is_video(files[0]) else mask_of(files[0], max_pixels)


def for_photo(pipeline: Pipeline, photo: object, max_pixels: int = MAX_PIXELS, clip: bool = False) -> Pipeline:
    if isinstance(pipeline.onto, MaskFolder):
        pipeline = replace(pipeline, onto=_earlier(pipeline.onto.find(photo)[0], max_pixels))
    return pipeline.masked(lambda mask: mask_for(mask, photo, max_pixels, clip))
