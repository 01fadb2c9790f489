"""A print is a painting of the photo and its masks, once those have the print's shape and size."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.memory import free_memory
from ..engine.engine import Engine, empty
from ..engine.fields import Field, Size, Stored, Window, frame, resized, scaled
from ..images.masks import fits
from ..looks.prints import Print
from ..prints.crop import crop_of, is_landscape
from ..prints.margins import continued
from ..prints.sitters import Box, Sitters
from ..steps.pixels import Pixels
from .stages import Pipeline

NOTICEABLE = 0.02  # of a side
COPIES = 2  # the enlarged photo and its painting


def for_print(pipeline: Pipeline, pixels: Pixels, engine: Engine) -> tuple[Pipeline, Pixels]:
    """Both as they are, unless the settings ask for a print. The pictures of a batch are cropped one by one, and are
    all turned like the first.
    """
    if not (sheet := pipeline.settings.print):
        return pipeline, pixels
    earlier = None if pipeline.onto is None else Pixels(pipeline.onto).size
    if earlier == pixels.size and earlier in (sheet.size(False), sheet.size(True)):  # a print is mended from itself
        return pipeline, pixels
    pipeline.check(len(pixels))
    _check_room(sheet, pixels)
    engine, photos = engine.quiet(), Stored(pixels.tensor.permute(0, 3, 1, 2), engine.device)
    sitters = [
        engine.guarded(partial(Sitters.of, Pixels(one).visible(engine), engine)) for one in pixels.tensor.split(1)
    ]
    landscape = sheet.turned == "landscape" if sheet.turned else is_landscape(pixels.size, sitters[0])
    landscape = earlier[1] > earlier[0] if earlier else landscape
    crops = [pipeline.crop or crop_of(pixels.size, sheet.size(landscape, bleed=False), each) for each in sitters]
    if not earlier and (most := max(max(box.bottom - box.top, box.right - box.left) for box in crops)) > 1 + NOTICEABLE:
        engine.note(
            f"The heads do not fit a print of {pipeline.settings.print_size}, so {1 - 1 / most:.0%} of it is "
            "made up, past the photo's edges. A print that is nearer to the photo's shape needs less of that."
        )
    size, windows = sheet.size(landscape), [_window(box, pixels.size, sheet, landscape) for box in crops]

    def fitted(mask: Any) -> Any:
        """One that was drawn on the print to be mended stays as it is."""
        if not isinstance(mask, Tensor) or (earlier and fits(mask, earlier)):
            return mask
        own = scaled(size, min(1, max(windows[0].size) / max(size)))  # it is scaled when it is read
        result = torch.empty(len(pixels), *own, 1, device=mask.device)
        return _drawn(pixels.mask(mask, engine), windows, sitters, result, engine)[..., 0]

    pipeline = replace(pipeline.masked(fitted), crop=crops[0])
    result = empty((len(pixels), *size, photos.channels), pixels.tensor.dtype, pixels.tensor.device)
    return pipeline, Pixels(_drawn(photos, windows, sitters, result, engine))


def _window(crop: Box, photo: Size, sheet: Print, landscape: bool) -> Window:
    """The crop and its bleed, in the photo's pixels."""
    edges = []
    for start, stop, side, trimmed in zip(crop[::2], crop[1::2], photo, sheet.size(landscape, False), strict=True):
        bleed = (stop - start) * sheet.bleed / trimmed
        edges += [first := round((start - bleed) * side), max(first + 1, round((stop + bleed) * side))]
    return Window(slice(None), *edges)


def _drawn(
    source: Field, windows: Sequence[Window], sitters: Sequence[Sitters], into: Tensor, engine: Engine
) -> Tensor:
    for number, (window, own, one) in enumerate(zip(windows, sitters, into.split(1), strict=True)):
        engine.draw(resized(continued(frame(source, number), window, own, engine), Pixels(one).size), one)
    return into


def _check_room(sheet: Print, pixels: Pixels) -> None:
    height, width = size = sheet.size(False)
    need = COPIES * len(pixels) * math.prod(size) * max(3, pixels.tensor.shape[-1]) * pixels.tensor.itemsize
    if need > free_memory():
        raise WCTError(
            f"{'A print' if len(pixels) == 1 else f'A batch of {len(pixels)} prints'} of {width}x{height} pixels takes "
            f"over {need / 2**30:.1f} GB, which is not free. Lower dpi, or ask for a smaller print."
        )
