"""From a Look to the Pipeline that paints it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ..basics.checks import MAX_PIXELS
from ..basics.errors import WCTError
from ..engine.cache import remembered
from ..engine.engine import Engine
from ..images.formats import is_video
from ..images.masks import MaskFile, MaskFolder, Selection, check_shape, empty_mask, fits, or_selection, turned_with
from ..images.picture import Picture
from ..images.read import read_picture
from ..images.xmp import goes_round
from ..looks.held import HeldMoments
from ..looks.look import Look
from ..looks.words import typed
from ..looks.written import described
from ..model.model import Model
from ..model.sources import load_model
from ..pipeline.regions import Area, Region
from ..pipeline.stages import Pipeline
from ..pipeline.stand_in import picture_with, with_pictures
from ..steps.pixels import Pixels
from ..styles.names import Named
from ..styles.style import Style, blend
from .advice import advise_model
from .genre import genre_of
from .inputs import PictureLike, mask_of, picture_of, style_of
from .mattes import Matte
from .results import Earlier, earlier_of


def pipeline_of(look: Look, engine: Engine, max_pixels: int = MAX_PIXELS, max_size: int | None = None) -> Pipeline:
    """The look is `settled`. A folder of masks stays a `MaskFolder`, for `for_photo`. `max_size` is what the
    photos are reduced to.
    """
    model, engine = load_model(look.model), engine.quiet()
    advise_model(look, engine)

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
    pipeline = Pipeline(look.way, model, regions, look.settings)
    if look.reference is not None:
        pipeline = _measured(pipeline, look, engine, max_pixels, max_size)
    return replace(pipeline, onto=earlier_of(look.onto, max_pixels))


def _measured(pipeline: Pipeline, look: Look, engine: Engine, max_pixels: int, max_size: int | None) -> Pipeline:
    """With the statistics of the look's `reference`."""
    if not isinstance(held := look.reference, HeldMoments):
        picture = picture_of(held, "picture for the statistics", max_pixels)
        pixels = Pixels(picture.pixels).shrunk(max_size, engine)

        def stretched(mask: Any) -> Any:
            """A mask that serves all photos serves this one too, whatever its shape."""
            mask = mask_for(mask, held, max_pixels, clip=True, may_be_empty=True)
            if isinstance(mask, Selection):
                return mask
            return F.interpolate(turned_with(mask[:1], picture)[None], pixels.size, mode="bilinear", antialias=True)[0]

        measuring = pipeline.masked(stretched)
    elif held.serves(described(look)):
        return replace(pipeline.steadied(dict(enumerate(held.whitenings))), reference=held.style.moments[0])
    elif held.style.fingerprint != pipeline.model.fingerprint:
        words = typed(["--statistics", held.name])
        raise WCTError(f"The look holds the statistics of {held.name} for another model. Give the file: {words}")
    else:  # the stand-in has none of the photo's parts, so each region measures the same share of all of it
        pixels = picture_with(held.style, pipeline.model, engine)
        measuring = pipeline.masked(lambda _: torch.full((1, 1, 1), 0.5))
    statistics = measuring.frames(slice(0, 1)).measured(pixels, engine)
    colours = engine.moments(pixels.rgb(engine), pixels.opacity(engine), pool=True)
    return replace(pipeline.steadied(statistics), reference=colours)


def analysed(style: Named, look: Look, engine: Engine, max_pixels: int, mask: PictureLike | None = None) -> Style:
    """A style of the look, as its way needs it."""
    # Only here is a style analysed at full size: pixel for pixel holds for both pictures, or their scales would part.
    options: dict[str, Any] = {"full_size": not look.settings.stroke_size, "originals": look.way.pieces, "pair": True}
    model, options["max_pixels"] = load_model(look.model), max_pixels
    if mask is None:
        return style_once(style, model, engine, **options)
    return style_of(style.value, model, engine, mask_of(mask, max_pixels), **options)


def suited(style: Any, photos: Sequence[Pixels], engine: Engine, pieces: bool = False) -> Named:
    """The style, with the work that suits these photos if it names a painter or a medium."""
    return Named.of(style).settled(pieces, partial(genre_of, photos, engine), engine.quiet().progress.listener)


def style_for(style: Any, photo: Pixels, model: Model, engine: Engine) -> Style:
    """For what needs its statistics alone."""
    return style_of(suited(style, [photo], engine).value, model, engine)


def style_once(style: Named, model: Model, engine: Engine, **options: Any) -> Style:
    """What `style_of` gives. Files and tensors are analysed once, while they stay the same."""
    analyse = partial(style_of, style.value, model, engine, **options)
    if not (contents := style.contents):
        return analyse()
    return remembered((style.name, contents, model.fingerprint, model.levels, *options.items()), analyse, engine)


def mask_or_folder(where: PictureLike | None, max_pixels: int) -> Any:
    """A mask, or what stands for one until `mask_for` knows the photo."""
    if not isinstance(path := or_selection(where), Path):
        return mask_of(path, max_pixels)
    if os.path.isdir(path) or (is_video(path) and os.path.isfile(path)):
        return MaskFolder(path)
    return MaskFile(cast(Tensor, mask_of(path, max_pixels)), path)


def mask_for(
    mask: Any,
    photo: object,
    max_pixels: int = MAX_PIXELS,
    clip: bool = False,
    picture: Picture | None = None,
    may_be_empty: bool = False,
    or_size: Sequence[int] | None = None,
) -> Any:
    """The photo's own, if the mask is a `MaskFolder`. For a `clip`, that may be a `Matte`.

    It is turned with the photo's `picture`, if that is given, and must have its shape, or that of `or_size`.
    """
    if isinstance(mask, MaskFolder):
        files = mask.find(photo, clip)
        if len(files) > 1 or is_video(files[0]):
            return Matte(files, max_pixels)
        own = cast(Tensor, mask_of(files[0], max_pixels, may_be_empty=True))
        if not (may_be_empty or own.any() or read_picture(files[0]).metadata.settings.startswith("wct select")):
            raise empty_mask(files[0])  # but a photo may well have no sky to select
        mask = MaskFile(own, files[0])
    mask, name = (mask.mask, f"The mask {mask.path}") if isinstance(mask, MaskFile) else (mask, "The mask")
    if picture and isinstance(mask, Tensor) and not (or_size and fits(mask, or_size)):
        check_shape(mask := turned_with(mask, picture), picture.pixels.shape[1:3], name, "the photo")
    return mask


def for_photo(
    pipeline: Pipeline, photo: object, max_pixels: int = MAX_PIXELS, clip: bool = False, picture: Picture | None = None
) -> Pipeline:
    """With the masks and the earlier result that go with the `photo`'s name, and that suit its `picture`."""
    if isinstance(onto := pipeline.onto, MaskFolder):
        onto = earlier_of(onto.find(photo)[0], max_pixels)
    if isinstance(onto, Earlier):
        pipeline = onto.beneath(pipeline, picture)
    if picture and goes_round(picture.metadata.xmp):
        pipeline = pipeline.going_round()
    frame = pipeline.settings.motion  # of a clip, from which the masked thing may be absent
    mended = pipeline.onto.shape[1:3] if pipeline.settings.print and pipeline.onto is not None else None
    return pipeline.masked(lambda mask: mask_for(mask, photo, max_pixels, clip, picture, frame, mended))
