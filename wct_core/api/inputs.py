"""The forms in which callers give pictures, masks and styles."""

import io
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import MAX_PIXELS, SELECTIONS
from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.files import pictures_in
from ..images.masks import Selection, as_mask, check_shape, empty_mask, or_selection, turned_with
from ..images.picture import Picture, as_float
from ..images.read import from_pillow, noted, read_picture
from ..model.model import Model
from ..scene.selection import drawn
from ..steps.pixels import Pixels
from ..styles.files import SUFFIX, read_style
from ..styles.names import Named
from ..styles.style import Style, analyse, paired

PictureLike = str | os.PathLike[str] | BinaryIO | Image.Image | Tensor | np.ndarray
StyleLike = PictureLike | Style | Sequence[PictureLike]
RegionLike = tuple[PictureLike, StyleLike | None] | tuple[PictureLike, StyleLike | None, Mapping[str, Any]]


def picture_of(value: PictureLike, name: str, max_pixels: int = MAX_PIXELS) -> Picture:
    """A tensor or an array keeps its dtype and device."""
    if isinstance(value, Tensor | np.ndarray):
        return Picture(Pixels.of(_channels_last(tensor_of(value, name), name), name).tensor)
    if isinstance(value, Image.Image):
        picture = noted(from_pillow(value), f"The {name}")
        Pixels.of(picture.pixels, name)
        return picture
    if isinstance(value, str | os.PathLike):
        return noted(read_picture(Path(value), max_pixels), value)
    if isinstance(value, io.TextIOBase) or getattr(value, "closed", False):
        raise WCTError(f"The {name} is a file that is closed, or open as text. Open it with 'rb'.")
    if hasattr(value, "read"):
        return noted(read_picture(value, max_pixels), f"The {name}")
    batch = " For a batch, stack the arrays into one." * isinstance(value, list | tuple)
    raise WCTError(
        f"The {name} is a {type(value).__name__}. Pass a path, an open file, a Pillow image or an array.{batch}"
    )


def tensor_of(value: Tensor | np.ndarray, name: str) -> Tensor:
    """An array of two axes is grey."""
    if isinstance(value, Tensor):
        return value
    if value.dtype.kind not in "buif" or value.dtype.itemsize > 8:
        raise WCTError(f"The {name} is {value.dtype}. Use floats in 0..1, uint8 or uint16.")
    return torch.from_numpy(np.require(np.atleast_3d(value), value.dtype.newbyteorder("="), ["C", "W"]))


def _channels_last(tensor: Tensor, name: str) -> Tensor:
    if tensor.ndim not in (3, 4) or min(tensor.shape[-1], tensor.shape[-3]) > 4:
        raise WCTError(
            f"The {name} must be [B, H, W, C] or [B, C, H, W] with 1 to 4 channels (B may be left out), not "
            f"{list(tensor.shape)}."
        )
    batch = tensor if tensor.ndim == 4 else tensor[None]
    return batch.movedim(1, -1) if _channels_first(tensor) else batch


def _channels_first(tensor: Tensor) -> bool:
    return tensor.shape[-1] > 4 or (tensor.shape[-3] == 3 and tensor.shape[-1] < 3)


def like(result: Tensor, given: Tensor | np.ndarray) -> Tensor | np.ndarray:
    """[B, H, W, C] as the kind of thing that was `given`, in its layout."""
    tensor = tensor_of(given, "content")
    result = result.movedim(-1, 1) if _channels_first(tensor) else result
    result = result if tensor.ndim == 4 else result[0]
    return result if isinstance(given, Tensor) else result.contiguous().numpy()


def mask_of(
    value: PictureLike | Selection | None, max_pixels: int = MAX_PIXELS, may_be_empty: bool = False
) -> Tensor | Selection | None:
    """Float [B, h, w] in 0..1, from a picture, or from a tensor or an array [h, w] or [B, h, w]; or a `Selection`.

    A file that selects nothing is a mistake, unless it `may_be_empty`.
    """
    if isinstance(value := or_selection(value), Selection):
        return value
    if isinstance(value, Path) and str(value).isalpha() and str(value) not in SELECTIONS and not os.path.lexists(value):
        raise WCTError(f"There is no mask named {value}. Name a picture, or one of: {', '.join(SELECTIONS)}.")
    if isinstance(value, np.ndarray) and value.ndim == 3 and value.shape[-1] == 1:
        value = value[..., 0]
    if isinstance(value, np.ndarray) and (value.ndim == 2 or (value.ndim == 3 and value.shape[-1] > 4)):
        value = tensor_of(value, "mask").reshape(value.shape)
    if value is None:
        return None
    if not isinstance(value, Tensor):
        mask = as_mask(picture_of(value, "mask", max_pixels))
        if not (may_be_empty or isinstance(value, np.ndarray | Image.Image) or mask.any()):
            raise empty_mask(value if isinstance(value, Path) else "file")
        return mask
    if value.ndim not in (2, 3) or not value.numel():
        raise WCTError(f"A mask must be [H, W] or [B, H, W], not {list(value.shape)}.")
    mask = as_float(value) if value.dtype in (torch.uint8, torch.uint16) and value.float().max() > 1 else value.float()
    return mask.reshape(-1, *mask.shape[-2:])


def style_of(
    value: StyleLike,
    model: Model,
    engine: Engine,
    mask: Tensor | Selection | None = None,
    *,
    full_size: bool = False,
    pair: bool = False,
    originals: bool = False,
    max_size: int | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Style:
    """A folder or a list is pooled. So is a tensor batch, unless `pair` keeps a style for each entry.

    Pictures above a megapixel are reduced to that, unless `full_size`. `originals` keeps more of them as well.
    """

    def masked(picture: Picture) -> tuple[Pixels, Tensor | None]:
        pixels = Pixels(picture.pixels)
        if not isinstance(mask, Tensor):
            return pixels, None if mask is None else drawn(mask, pixels, engine)
        check_shape(turned := turned_with(mask, picture), pixels.size, "The style mask", f"the style {name!r}")
        return pixels, turned

    name = "style"
    if isinstance(value, str | os.PathLike):
        given = Named.of(value)
        path = (named := given.settled(originals and not given.files, tick=engine.quiet().progress.listener)).value
        name = path.resolve().name if path.is_dir() else path.stem
        value = read_style(path) if path.suffix.lower() == SUFFIX else path
        value = replace(value, work=named.name) if given.choice and isinstance(value, Style) else value
    if isinstance(value, Style):
        if mask is not None:
            raise WCTError(
                f"The style {value.name!r} is already analysed, so it takes no mask. Give its picture instead."
            )
        return value.for_model(model, engine)
    if pair and isinstance(value, Tensor | np.ndarray | Image.Image):
        return paired(*masked(picture_of(value, "style")), model, engine, full_size, originals)
    pictures = map(masked, _usable(list(_expanded(value)), max_pixels))
    return analyse(pictures, model, engine, name, full_size, originals, max_size)


def _usable(pool: Sequence[PictureLike], max_pixels: int) -> Iterator[Picture]:
    """Of several files, one that is damaged or all transparent is left out, with a note, unless all are."""
    found = False
    for number, each in enumerate(pool, 1):
        try:
            pixels = Pixels((picture := picture_of(each, "style", max_pixels)).pixels)
            if isinstance(each, str | os.PathLike) and pixels.alpha is not None and not pixels.alpha.bool().any():
                raise WCTError(f"Nothing of the style {each} is left: it is all transparent. Name another picture.")
        except WCTError as error:
            if not (isinstance(each, str | os.PathLike) and os.path.isfile(each) and (found or number < len(pool))):
                raise
            warnings.warn(f"One picture is left out of the style. {error}", stacklevel=2)
        else:
            found = True
            yield picture


def _expanded(value: PictureLike | Sequence[PictureLike]) -> Iterator[PictureLike]:
    for each in value if isinstance(value, Sequence) and not isinstance(value, str) else [value]:
        if isinstance(each, str | os.PathLike) and os.path.isdir(each):
            yield from pictures_in(Path(each))
        else:
            yield each
