"""The Python interface. docs/python.md describes it with examples."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import DEFAULT_MODEL, MAX_SIDE, integer
from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from ..engine.engine import Engine
from ..images.formats import DEFAULT_QUALITY
from ..images.picture import as_integers, in_colour, to_image
from ..images.read import noted
from ..images.write import encoded
from ..insight.comparison import score_pair
from ..looks.look import Look
from ..looks.settings import LUT_SIZE, Settings
from ..looks.ways import PAINT, STYLIZE, Way, offered_by, settings_for
from ..model.sources import ModelLike, load_model
from ..pipeline.clips import painted_batch
from ..pipeline.grade import cube
from ..pipeline.texture import grow_texture
from ..steps.pixels import Pixels
from ..styles.files import preset_names
from ..styles.style import Style, blend
from .inputs import (
    PictureLike,
    RegionLike,
    StyleLike,
    laid_out_like,
    mask_of,
    picture_of,
    style_of,
    tensor_of,
)
from .pipelines import for_photo, pipeline_of
from .sheets import Choices, compare_methods

Function = TypeVar("Function", bound=Callable[..., Any])
FileLike = str | os.PathLike[str] | BinaryIO
Device = str | torch.device
Levels = str | int | Sequence[int] | None


def _spelt_out(function: Function) -> Function:
    """Shows the settings in the function's signature, for `help` and editors."""
    signature = inspect.signature(function)
    declared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=setting.default)
        for name, setting in offered_by(function.__name__).items()
    ]
    vars(function)["__signature__"] = signature.replace(
        parameters=[*list(signature.parameters.values())[:-1], *declared]
    )
    return function


@overload
def stylize(content: Tensor, style: StyleLike | None, **options: Any) -> Tensor: ...
@overload
def stylize(content: np.ndarray, style: StyleLike | None, **options: Any) -> np.ndarray: ...
@overload
def stylize(content: FileLike | Image.Image, style: StyleLike | None, **options: Any) -> Image.Image: ...
@_spelt_out
def stylize(
    content: PictureLike,
    style: StyleLike | None,
    *,
    mask: PictureLike | None = None,
    style_mask: PictureLike | None = None,
    regions: Sequence[RegionLike] = (),
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Image.Image | Tensor | np.ndarray:
    """Paints `content` in `style`, at the content's own size. `Settings` explains the painting options.

    A path, an open file or a Pillow image gives an 8-bit Pillow image. A tensor or an array [B, H, W, C] or
    [B, C, H, W], with or without B, of floats in 0..1, uint8 or uint16, gives the same again. Alpha is kept.

    `style` is a picture, a folder or list of pictures, a style file, a preset's name or a `Style`. It applies within
    `mask`, and is taken from within `style_mask`. `regions` are laid over it: each is (mask, style), or
    (mask, style, settings), where a style of None is the main one. With regions, a `style` of None leaves the rest
    alone. `statistics` may be a picture. `progress` hears the share done, and may raise to cancel.
    """
    look = _look(STYLIZE, style, settings, mask=mask, style_mask=style_mask, regions=regions, model=model)
    return _painted(content, look, Engine.on(device, precision, max_memory, progress))


@overload
def paint(content: Tensor, style: StyleLike | None, **options: Any) -> Tensor: ...
@overload
def paint(content: np.ndarray, style: StyleLike | None, **options: Any) -> np.ndarray: ...
@overload
def paint(content: FileLike | Image.Image, style: StyleLike | None, **options: Any) -> Image.Image: ...
@_spelt_out
def paint(
    content: PictureLike,
    style: StyleLike | None,
    *,
    mask: PictureLike | None = None,
    style_mask: PictureLike | None = None,
    regions: Sequence[RegionLike] = (),
    faithful: PictureLike | None = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Image.Image | Tensor | np.ndarray:
    """Paints `content` with the strokes and motifs of `style`. The result contains pieces of the style's picture.

    Pictures go in and come out as for `stylize`. Where the mask `faithful` is white, the painting keeps to the photo.
    """
    masks = {"mask": mask, "style_mask": style_mask, "regions": regions, "faithful": faithful}
    look = _look(PAINT, style, settings, **masks, model=model)
    return _painted(content, look, Engine.on(device, precision, max_memory, progress))


def _look(way: Way, style: StyleLike | None, values: dict[str, Any], **others: Any) -> Look:
    return Look.of(way, [] if style is None else [style], values, **others)


def _painted(content: PictureLike, look: Look, engine: Engine) -> Image.Image | Tensor | np.ndarray:
    picture = picture_of(content, "content")
    if len(picture.pixels) > 1 and not isinstance(content, Tensor | np.ndarray):
        raise WCTError(
            f"{content} has {len(picture.pixels)} frames. Use `wct {look.way.name}`, or pass the frames as a tensor."
        )
    result = painted_batch(for_photo(pipeline_of(look, engine), content), Pixels(picture.pixels), engine)
    if isinstance(content, Tensor):
        return laid_out_like(result, content)
    if isinstance(content, np.ndarray):
        return laid_out_like(result, tensor_of(content, "content")).contiguous().numpy()
    image = to_image(result[0])
    image.info |= replace(picture.metadata, settings=look.command()).info()
    return image


def save_picture(
    picture: Image.Image | Tensor | np.ndarray, path: str | os.PathLike[str], *, quality: int = DEFAULT_QUALITY
) -> None:
    """Writes a file as the command line does: whole, tagged sRGB, and with the metadata of the result's photo.

    The format is that of the name. A tensor or an array of uint16 keeps its 16 bits in PNG and TIFF. A file of
    that name is replaced.
    """
    if not isinstance(path, str | os.PathLike):
        raise WCTError(
            f"save_picture got a {type(path).__name__} to write to. Give a file's name, which tells the format."
        )
    given = picture_of(picture, "picture")
    pixels = as_integers(
        in_colour(given.pixels.cpu()), torch.uint16 if given.pixels.dtype == torch.uint16 else torch.uint8
    )
    data, notes = encoded(replace(given, pixels=pixels), Path(path), integer("quality", quality, 1, 100))
    noted(replace(given, notes=tuple(notes)), path)
    write_bytes(Path(path), data)


def sheet(
    content: PictureLike,
    styles: StyleLike | Sequence[StyleLike] | None = None,
    *,
    vary: str | None = None,
    values: Sequence[Any] = (),
    way: str = "auto",
    mask: PictureLike | None = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Image.Image:
    """The photo in each of `styles`, by default every preset, at each of the `values` of the setting named `vary`.

    Each cell is labelled with the options that give it. `way` is "paint", "stylize" or "auto", which paints the styles
    that have a picture. `settings` hold for all cells.
    """
    engine, pixels = Engine.on(device, precision, max_memory, progress), picture_of(content, "content").pixels[:1]
    listed: Any = preset_names() if styles is None else styles if isinstance(styles, list | tuple) else [styles]
    choices = Choices(listed, vary and vary.replace("-", "_"), values, way, settings)
    return choices.sheet(Pixels(pixels), content, mask, load_model(model), engine)


def lut(
    content: PictureLike,
    style: StyleLike,
    path: str | os.PathLike[str] | None = None,
    *,
    size: int = LUT_SIZE,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    **settings: Any,
) -> str:
    """The text of a .cube file that grades as `stylize(content, style, levels=0)` does. It is written to `path`, if
    there is one. The settings are `method`, `strength` and `opacity`.
    """
    loaded, engine, chosen = load_model(model), Engine.on(device, precision, max_memory), settings_for("lut", settings)
    pixels, analysed = Pixels(picture_of(content, "content").pixels), style_of(style, loaded, engine)
    text = cube(pixels, analysed, loaded, chosen, integer("size", size, 2, 129), engine)
    if path is not None:
        write_bytes(Path(path), text.encode())
    return text


def score(
    content: PictureLike,
    style: StyleLike,
    *,
    levels: Levels = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
) -> dict[str, Any]:
    """The paper's table, as `wct score --json` prints it: `score(...)["scores"]["zca"]["4"]`."""
    loaded, engine, settings = load_model(model), Engine.on(device, precision, max_memory), Settings(levels=levels)  # type: ignore[arg-type]
    pixels = Pixels(picture_of(content, "content").pixels)
    return score_pair(pixels, style_of(style, loaded, engine), loaded, settings, engine).as_dict()


def compare(
    content: PictureLike,
    style: StyleLike,
    *,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    **settings: Any,
) -> Image.Image:
    """A labelled sheet of every method with its score. `settings` are painting options, as for `stylize`."""
    loaded, engine = load_model(model), Engine.on(device, precision, max_memory)
    pixels = Pixels(picture_of(content, "content").pixels[:1])
    return compare_methods(pixels, style_of(style, loaded, engine), loaded, settings_for("compare", settings), engine)


def load_style(
    style: StyleLike,
    *,
    mask: PictureLike | None = None,
    max_size: int | None = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
) -> Style:
    """Analyses a style once, for many calls. `max_size` reduces its pictures first, which makes their motifs finer."""
    max_size = None if max_size is None else integer("max_size", max_size, 1, MAX_SIDE)
    return style_of(
        style,
        load_model(model),
        Engine.on(device, precision, max_memory),
        mask_of(mask),
        max_size=max_size,
        originals=True,
    )


def blend_styles(
    styles: Sequence[StyleLike],
    weights: Sequence[float] | None = None,
    *,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
) -> Style:
    """The Wasserstein barycentre of styles. Weights are proportions, equal if left out."""
    loaded, engine = load_model(model), Engine.on(device, precision, max_memory)
    parts = [style_of(style, loaded, engine, originals=True) for style in styles]
    return blend(parts, [1.0] * len(parts) if weights is None else weights, loaded, engine)


def texture(
    style: StyleLike,
    width: int,
    height: int,
    *,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    **settings: Any,
) -> Image.Image:
    """The style's texture, grown from seeded noise. `settings` are painting options, such as `seed`."""
    loaded, engine = load_model(model), Engine.on(device, precision, max_memory)
    chosen = settings_for("texture", settings)
    analysed = style_of(style, loaded, engine, originals=chosen.strokes)
    return to_image(grow_texture(loaded, analysed, (height, width), chosen, engine)[0])
