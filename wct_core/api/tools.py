"""The Python functions around painting: sheets, masks, styles, scores and textures. See docs/python.md."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import DEFAULT_MODEL, MAX_SIDE, SELECTIONS, choice, integer
from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from ..engine.engine import Engine
from ..images.formats import DEFAULT_QUALITY
from ..images.masks import Selection
from ..images.picture import as_integers, in_colour, to_image
from ..images.read import noted
from ..images.write import encoded
from ..insight.comparison import score_pair
from ..looks.settings import LUT_SIZE, Settings
from ..looks.ways import settings_for
from ..model.sources import ModelLike, load_model
from ..pipeline.grade import cube
from ..pipeline.texture import grow_texture
from ..scene.selection import drawn
from ..steps.pixels import Pixels
from ..styles.style import Style, blend
from .inputs import (
    PictureLike,
    StyleLike,
    mask_of,
    picture_of,
    style_of,
)
from .painting import Device
from .pipelines import style_for
from .sheets import Choices, at_hand, compare_methods, usable

Levels = str | int | Sequence[int] | None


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
    """The photo in each of `styles`, at each of the `values` of the setting named `vary`. The styles are by default
    every preset, and every work that needs no download.

    Each cell is labelled with the options that give it. `way` is "brush", "paint", "stylize" or "auto", which paints
    the styles that have a picture. `settings` hold for all cells.
    """
    engine, picture = Engine.on(device, precision, max_memory, progress), picture_of(content, "content")
    loaded = load_model(model)
    given = usable(at_hand(way), loaded, engine) if styles is None else styles
    listed: Any = given if isinstance(given, list | tuple) else [given]
    choices = Choices(listed, vary and vary.replace("-", "_"), values, way, settings)
    return choices.sheet(Pixels(picture.pixels[:1]), content, mask, loaded, engine, picture)


def select(
    content: PictureLike, what: str = "subject", *, device: Device = "auto", max_memory: int | str | None = None
) -> Image.Image | Tensor | np.ndarray:
    """A mask of the content's size. `what` is "subject", "background", "faces", "skin", "hair", "clothes" or "sky".

    A path, an open file or a Pillow image gives a grey Pillow image. A tensor or an array gives float32 [B, H, W] in
    0..1, or [H, W] if it had no B. Where nothing is found, a warning says so.
    """
    selection, engine = Selection(choice("what", what, SELECTIONS)), Engine.on(device, "auto", max_memory)
    pixels = Pixels(picture_of(content, "content").pixels)
    if isinstance(content, Tensor | np.ndarray):
        mask = drawn(selection, pixels, engine)
        mask = mask if content.ndim == 4 else mask[0]
        return mask if isinstance(content, Tensor) else mask.numpy()
    if len(pixels) > 1:
        raise WCTError(f"{content} has {len(pixels)} frames. Pass them as a tensor, or use `wct select`.")
    return Image.fromarray(drawn(selection, pixels, engine, torch.uint8)[0].numpy())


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
    pixels = Pixels(picture_of(content, "content").pixels)
    analysed = style_for(style, pixels, loaded, engine)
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
    return score_pair(pixels, style_for(style, pixels, loaded, engine), loaded, settings, engine).as_dict()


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
    chosen = settings_for("compare", settings)
    return compare_methods(pixels, style_for(style, pixels, loaded, engine), loaded, chosen, engine)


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
    analysed = style_of(style, loaded, engine, originals=chosen.strokes or chosen.brush)
    return to_image(grow_texture(loaded, analysed, (height, width), chosen, engine)[0])
