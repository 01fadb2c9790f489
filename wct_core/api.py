"""The Python interface. docs/python.md describes it with examples."""

import inspect
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

import torch
from PIL import Image
from torch import Tensor

from .checks import MAX_SIDE, integer
from .comparison import compare_methods, score_pair
from .engine.engine import Engine
from .errors import WCTError
from .images.metadata import as_exif
from .images.picture import to_image
from .inputs import PictureLike, StyleLike, laid_out_like, mask_of, picture_of, regions_of, style_of
from .model.sources import ModelLike, load_model
from .pipeline.levels import Stylizer
from .pipeline.stages import Pipeline
from .pipeline.texture import grow_texture
from .settings import DEFAULT_MODEL, Settings, offered_by
from .steps.pixels import Pixels
from .styles.style import Style, blend

Function = TypeVar("Function", bound=Callable[..., Any])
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
def stylize(content: str | os.PathLike[str] | Image.Image, style: StyleLike | None, **options: Any) -> Image.Image: ...
@_spelt_out
def stylize(
    content: PictureLike,
    style: StyleLike | None,
    *,
    mask: PictureLike | None = None,
    style_mask: PictureLike | None = None,
    regions: Sequence[tuple[PictureLike, StyleLike]] = (),
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Image.Image | Tensor:
    """Paints `content` in `style`, at the content's own size. `Settings` explains the painting options.

    A path or a Pillow image gives an 8-bit Pillow image. A tensor [B, H, W, C] or [B, C, H, W], with or without B,
    of floats in 0..1, uint8 or uint16, gives a tensor of the same layout, dtype and device. Alpha is kept.

    `style` is a picture, a folder or list of pictures, a style file, a preset's name or a `Style`. It applies within
    `mask`, and is taken from within `style_mask`. `regions` are (mask, style) pairs laid over it; with them, a
    `style` of None leaves the rest alone. `progress` hears the share done, and may raise to cancel.
    """
    chosen = Settings(**settings)
    loaded, engine = load_model(model), Engine.on(device, precision, max_memory, progress)
    picture = picture_of(content, "content")
    if len(picture.pixels) > 1 and not isinstance(content, Tensor):
        raise WCTError(
            f"{content} has {len(picture.pixels)} frames. Use `wct stylize`, or pass the frames as a tensor."
        )

    styles = [] if style is None else [style]
    layers = regions_of(styles, loaded, chosen, engine, mask=mask, style_mask=style_mask, regions=regions)
    result = Pipeline(Stylizer, loaded, layers, chosen)(Pixels(picture.pixels), engine)
    if isinstance(content, Tensor):
        return laid_out_like(result, content)
    image = to_image(result[0])
    if picture.tags:
        image.info["exif"] = as_exif(picture.tags).tobytes()
    return image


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
    return compare_methods(pixels, style_of(style, loaded, engine), loaded, Settings(**settings), engine)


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
        style, load_model(model), Engine.on(device, precision, max_memory), mask_of(mask), max_size=max_size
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
    parts = [style_of(style, loaded, engine) for style in styles]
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
    return to_image(
        grow_texture(loaded, style_of(style, loaded, engine), (height, width), Settings(**settings), engine)[0]
    )
