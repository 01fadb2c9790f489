"""The Python function of each way of painting. docs/python.md describes them with examples."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, BinaryIO, Protocol, cast, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.picture import to_image
from ..looks.kept import read_look
from ..looks.look import Look
from ..looks.ways import BRUSH, PAINT, STYLIZE, Way, offered_by
from ..looks.written import look_text
from ..model.sources import ModelLike
from ..painter.descend import Loss
from ..pipeline.clips import painted_batch
from ..pipeline.printing import for_print
from ..steps.pixels import Pixels
from .genre import genre_of
from .inputs import PictureLike, RegionLike, StyleLike, like, picture_of
from .looks import looks_of
from .pipelines import for_photo, pipeline_of
from .results import metadata_of

FileOrImage = str | os.PathLike[str] | BinaryIO | Image.Image
Device = str | torch.device
_PAINTERS = "faithful", "onto", "loss"  # arguments that stylize lacks


class WayFunction(Protocol):
    @overload
    def __call__(self, content: Tensor, style: StyleLike | None = None, **options: Any) -> Tensor: ...
    @overload
    def __call__(self, content: np.ndarray, style: StyleLike | None = None, **options: Any) -> np.ndarray: ...
    @overload
    def __call__(self, content: FileOrImage, style: StyleLike | None = None, **options: Any) -> Image.Image: ...


def _function_of(way: Way, summary: str) -> WayFunction:
    def function(
        content: PictureLike,
        style: StyleLike | None = None,
        *,
        look: str | os.PathLike[str] | Image.Image | None = None,
        look_masks: bool = True,
        mask: PictureLike | None = None,
        style_mask: PictureLike | None = None,
        regions: Sequence[RegionLike] = (),
        faithful: PictureLike | None = None,
        onto: PictureLike | None = None,
        loss: Loss | None = None,
        model: ModelLike | None = None,
        device: Device = "auto",
        precision: str = "auto",
        max_memory: int | str | None = None,
        progress: Callable[[float], None] | None = None,
        **settings: Any,
    ) -> Image.Image | Tensor | np.ndarray:
        """The result has the content's own size, or a print's. A path, an open file or a Pillow image gives an 8-bit
        Pillow image. A tensor or an array [B, H, W, C] or [B, C, H, W], with or without B, of floats in 0..1, uint8 or
        uint16, gives the same again. Alpha is kept.

        `style` is a picture, a folder or list of pictures, a style file, a `Style`, or the name of a preset, a work, a
        painter or a medium. It applies within `mask`, and is taken from within `style_mask`. `regions` are laid over
        it: each is (mask, style), or (mask, style, settings), where a style of None is the main one. With regions, a
        `style` of None leaves the rest alone.

        `statistics` may be a picture. `progress` hears the share done, and may raise to cancel.

        `look` is a look file or an earlier result. It gives the style, the settings and the masks that are not given
        here, or with `look_masks=False` no masks. `model` is the look's, or else "compact".
        """
        if faithful is not None and not way.pieces:
            raise WCTError(f"{way.name} takes no faithful mask. Leave it out, or use brush or paint.")
        if onto is not None and not way.pieces:
            raise WCTError(f"{way.name} cannot repaint a part. Leave onto out, or use brush or paint.")
        if loss is not None and not (way.pieces and callable(loss)):
            raise WCTError("loss is for brush and paint, and is a function that takes a picture and gives a number.")
        masks: dict[str, Any] = {"mask": mask, "style_mask": style_mask, "regions": regions, "faithful": faithful}
        styles, kept = [] if style is None else [style], None if look is None else read_look(look)
        [chosen] = looks_of(way, styles, settings, kept, **masks, onto=onto, model=model, look_masks=look_masks)
        return _painted(content, chosen, loss and _checked(loss), Engine.on(device, precision, max_memory, progress))

    # The settings show in the signature, for `help` and editors.
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    *named, _ = (each for each in signature.parameters.values() if way.pieces or each.name not in _PAINTERS)
    named += [inspect.Parameter(name, keyword, default=each.default) for name, each in offered_by(way.name).items()]
    vars(function)["__signature__"] = signature.replace(parameters=named)
    function.__name__ = function.__qualname__ = way.name
    function.__doc__ = f"{summary}\n\n{inspect.getdoc(function)}"
    return cast(WayFunction, function)


_FAITHFUL = """
Where the mask `faithful` is white, the painting keeps to the photo. With `onto`, an earlier result, only the part of
that within `mask` is painted again, and what comes back has its size. `loss` gives a number that is added to the
painter's own loss at each step, from the picture so far: float32 [1, 3, h, w] in 0..1, at each scale in turn."""
brush = _function_of(BRUSH, f"Repaints all of `content`, its subject too, in the strokes of `style`.{_FAITHFUL}")
paint = _function_of(PAINT, f"Paints `content` with pieces of `style`, and holds on to the photo's edges.{_FAITHFUL}")
stylize = _function_of(STYLIZE, "Gives `content` the palette and the grain of `style`.")


def _checked(loss: Loss) -> Loss:
    def checked(picture: Tensor) -> Tensor:
        value = loss(picture)
        if not (isinstance(value, Tensor) and value.numel() == 1 and value.requires_grad):
            raise WCTError("loss must give a tensor of one number, computed from the picture with torch's functions.")
        return value.sum()

    return checked


def _painted(content: PictureLike, look: Look, loss: Loss | None, engine: Engine) -> Image.Image | Tensor | np.ndarray:
    picture = picture_of(content, "content")
    if len(picture.pixels) > 1 and not isinstance(content, Tensor | np.ndarray):
        raise WCTError(
            f"{content} has {len(picture.pixels)} frames. Use `wct {look.way.name}`, or pass the frames as a tensor."
        )
    subject = cache(partial(genre_of, [Pixels(picture.pixels)], engine))
    look = look.settled(subject, engine.quiet().progress.listener)
    pipeline = for_photo(replace(pipeline_of(look, engine), loss=loss), content, picture=picture)
    pipeline, pixels = for_print(pipeline, Pixels(picture.pixels), engine)
    result = painted_batch(pipeline, pixels, engine)
    if isinstance(content, Tensor | np.ndarray):
        return like(result, content)
    image = to_image(result[0])
    image.info |= replace(metadata_of(picture, pipeline, look_text(look)), settings=look.command()).info()
    return image
