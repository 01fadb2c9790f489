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
from .images.picture import to_image
from .inputs import PictureLike, StyleLike, laid_out_like, mask_of, picture_of, pipeline_of, style_of
from .model.model import Model
from .model.sources import ModelLike, load_model
from .pipeline.levels import Stylizer
from .pipeline.passes import Painter
from .pipeline.stages import Way
from .pipeline.texture import grow_texture
from .settings import DEFAULT_MODEL, Settings, offered_by, settings_for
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
    machine = Engine.on(device, precision, max_memory, progress)
    masks = {"mask": mask, "style_mask": style_mask, "regions": regions}
    return _painted(Stylizer, content, style, settings_for("stylize", settings), load_model(model), machine, masks)


@overload
def paint(content: Tensor, style: StyleLike | None, **options: Any) -> Tensor: ...
@overload
def paint(content: str | os.PathLike[str] | Image.Image, style: StyleLike | None, **options: Any) -> Image.Image: ...
@_spelt_out
def paint(
    content: PictureLike,
    style: StyleLike | None,
    *,
    mask: PictureLike | None = None,
    style_mask: PictureLike | None = None,
    regions: Sequence[tuple[PictureLike, StyleLike]] = (),
    faithful: PictureLike | None = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> Image.Image | Tensor:
    """Paints `content` with the strokes and motifs of `style`. The result contains pieces of the style's picture.

    Pictures go in and come out as for `stylize`. Where the mask `faithful` is white, the painting keeps to the photo.
    """
    machine = Engine.on(device, precision, max_memory, progress)
    masks = {"mask": mask, "style_mask": style_mask, "regions": regions, "faithful": faithful}
    return _painted(Painter, content, style, settings_for("paint", settings), load_model(model), machine, masks)


def _painted(
    way: Way,
    content: PictureLike,
    style: StyleLike | None,
    settings: Settings,
    model: Model,
    engine: Engine,
    masks: dict[str, Any],
) -> Image.Image | Tensor:
    picture = picture_of(content, "content")
    if len(picture.pixels) > 1 and not isinstance(content, Tensor):
        command = "paint" if way is Painter else "stylize"
        raise WCTError(
            f"{content} has {len(picture.pixels)} frames. Use `wct {command}`, or pass the frames as a tensor."
        )
    result = pipeline_of(way, [] if style is None else [style], model, settings, engine, **masks)(
        Pixels(picture.pixels), engine
    )
    if isinstance(content, Tensor):
        return laid_out_like(result, content)
    image = to_image(result[0])
    image.info |= picture.metadata.info()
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
