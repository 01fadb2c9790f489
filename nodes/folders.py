"""Folders of photos. Workflows come from strangers, so these reach only the host's input and output folders."""

import math
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from torch import Tensor

from ..wct_core.basics.checks import MAX_SIDE, choice, integer
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.identity import Stamp
from ..wct_core.basics.memory import free_memory
from ..wct_core.basics.storage import confined, hashed, write_beside
from ..wct_core.engine.engine import Engine
from ..wct_core.images.files import pictures_in, walk
from ..wct_core.images.formats import BY_SUFFIX
from ..wct_core.images.picture import Picture, as_integers, in_colour
from ..wct_core.images.read import noted, read_picture
from ..wct_core.images.write import encoded
from ..wct_core.steps.pixels import Pixels
from . import base, host
from .base import PHOTO, Inputs, Node
from .wires import PhotoWire, image_out, pixels_in

CATEGORY = "WCT/folders"
MOST_PHOTOS, COPIES = 1 << 20, 3  # the photo, its painting, and that at a lower opacity
AS_PHOTO = "as the photo"
FORMATS = AS_PHOTO, "png", "jpg", "webp", "tif"
BROWSERS_SHOW = "JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP"


class WCTLoadFolder(Node):
    TITLE, CATEGORY, SEARCH_ALIASES = "Load Folder", CATEGORY, ("load images", "directory", "batch")
    DESCRIPTION = "Loads a folder's photos and those of its subfolders: upright, in sRGB, in order, and of any sizes."
    OUTPUTS = (
        ("IMAGE", "images", "A list, with an entry for each photo. One with transparency has four channels."),
        (PHOTO, "photos", "Their names and metadata, for Save Folder."),
    )
    OUTPUT_IS_LIST = True, True

    @classmethod
    def required(cls) -> Inputs:
        names = [host.EXAMPLE_FOLDER, *host.current().picture_folders()]
        return {"folder": base.combo(list(dict.fromkeys(names)), "In ComfyUI's input or output. Press R for new ones.")}

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "max_size": base.integer(0, 0, MAX_SIDE, "Reduces each photo to this long side. 0 is off."),
            "skip": base.integer(0, 0, MOST_PHOTOS, "Leaves out so many photos at the start."),
            "limit": base.integer(0, 0, MOST_PHOTOS, "Loads only so many. 0 is all."),
        }

    @classmethod
    def VALIDATE_INPUTS(cls, folder: Any) -> bool:
        return True  # any folder that is there will do, listed or not, and the run says why one is not

    @classmethod
    def IS_CHANGED(cls, folder: str | None = None, **_: Any) -> str | float:
        try:
            return hashed([Stamp.of(path) for path, _ in walk(_source(folder)[1])]) if folder else math.nan
        except WCTError:
            return math.nan

    def run(self, folder: str, max_size: int = 0, skip: int = 0, limit: int = 0) -> dict[str, Any]:
        (root, home), engine = _source(folder), host.current().engine("auto", None, 0)
        every = pictures_in(home)
        paths = every[integer("skip", skip, 0, MOST_PHOTOS) :][: integer("limit", limit, 0, MOST_PHOTOS) or None]
        images, photos, faults, room = list[Tensor](), list[PhotoWire](), list[str](), free_memory()
        for path in engine.progress.each(paths, share=1):
            try:
                picture = _read(root, path, integer("max_size", max_size, 0, MAX_SIDE), engine.quiet())
            except WCTError as error:
                faults.append(str(error))
                continue
            images.append(image_out(picture.pixels))
            photos.append(PhotoWire.of(path.relative_to(home).as_posix(), picture))
            if (room := room - COPIES * images[-1].nbytes) < 0 and len(images) > 1:
                raise WCTError(
                    f"ComfyUI holds every photo and its result in memory, which has room for {len(images) - 1} of "
                    f"these {len(paths)}. Set max_size or limit, or use `wct brush`, which takes any number."
                )
        if not images:
            raise WCTError(" ".join(faults[:3]) or f"{folder} has {len(every)} photos, and skip is {skip}. Lower it.")
        return _shown(f"{len(images)} of {len(every)} photos", faults, images, photos)


def _source(folder: str) -> tuple[Path, Path]:
    """The host's folder that it is in, and its own path."""
    root = host.current().place("output" if folder.endswith(" [output]") else "input")
    if not (path := confined(root, host.without_place(folder))):
        raise WCTError(f"{folder!r} lies outside ComfyUI's input and output folders. Copy the photos into input.")
    if not os.path.isdir(path):
        raise WCTError(f"There is no folder {path}. Put your photos in a folder there, press R, and choose it.")
    return root, path


def _read(root: Path, path: Path, max_size: int, engine: Engine) -> Picture:
    if not confined(root, str(path.relative_to(root))):
        raise WCTError(f"{path} is a link that leads outside {root}. Copy the photo there.")
    picture = noted(read_picture(path), path.name)
    return replace(picture, pixels=Pixels(picture.pixels).shrunk(max_size, engine).tensor)


class WCTSaveFolder(Node):
    TITLE, CATEGORY, SEARCH_ALIASES = "Save Folder", CATEGORY, ("save images", "keep names")
    DESCRIPTION = "Saves results under their photos' names, with their metadata. It never replaces a file."
    OUTPUTS = ()
    OUTPUT_NODE = INPUT_IS_LIST = True

    @classmethod
    def required(cls) -> Inputs:
        return {
            "images": base.socket("IMAGE", "The results."),
            "photos": base.socket(PHOTO, "From Load Folder."),
            "folder": base.text("In ComfyUI's output. It is made if need be.", "wct-painted"),
            "format": base.combo(FORMATS, "A PNG holds the workflow too."),
        }

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return super().INPUT_TYPES() | {"hidden": {"prompt": "PROMPT", "extra_pnginfo": "EXTRA_PNGINFO"}}

    @classmethod
    def IS_CHANGED(cls, **_: Any) -> float:
        return math.nan  # always, since a file may have been deleted

    def run(
        self, images: list[Tensor], photos: list[PhotoWire], folder: list[str], format: list[str], **hidden: list[Any]
    ) -> dict[str, Any]:
        if len(photos) not in (1, len(images)):
            raise WCTError(f"There are {len(images)} images for {len(photos)} photos. Use one Load Folder for both.")
        root, kind = host.current().place("output"), choice("format", format[0], FORMATS)
        if not confined(root, home := folder[0].strip()):
            raise WCTError(f"{home!r} lies outside ComfyUI's output folder. Give a plain name, such as painted.")
        texts, saved, faults = host.current().texts(**{name: each[0] for name, each in hidden.items()}), [], []
        for image, photo in zip(images, photos * (len(images) // len(photos)), strict=True):
            try:
                for picture in _results(image, photo.picture, texts):
                    saved.append(_saved(picture, root, Path(home, _named(photo.name, kind))).relative_to(root))
            except WCTError as error:
                faults.append(str(error))
        if not saved:
            raise WCTError(" ".join(faults[:3]))
        reply = _shown(f"Saved {len(saved)} in {os.path.join('output', home)}", faults)
        viewable = (path for path in saved if BY_SUFFIX[path.suffix.lower()].name in BROWSERS_SHOW)
        reply["ui"]["images"] = [
            {"filename": p.name, "subfolder": p.parent.as_posix(), "type": "output"} for p in viewable
        ]
        return reply


def _named(photo: str, kind: str) -> str:
    stem, own = os.path.splitext(photo)
    if own.lower() not in BY_SUFFIX:  # it was known by its content
        stem, own = photo, ".png"
    return stem + (own if kind == AS_PHOTO else f".{kind}")


def _results(image: Tensor, photo: Picture, texts: dict[str, str]) -> Iterator[Picture]:
    """An animation stays one. Any other batch gives a file for each picture."""
    pixels = as_integers(in_colour(pixels_in(image).tensor.cpu()), photo.pixels.dtype)
    for part in [pixels] if len(pixels) == len(photo.pixels) else pixels.split(1):
        yield replace(photo, pixels=part, texts=texts, metadata=replace(photo.metadata, settings="", look=""))


def _saved(picture: Picture, root: Path, name: Path) -> Path:
    if not (path := confined(root, str(name.parent))):
        raise WCTError(f"{name.parent} is a link that leads outside ComfyUI's output folder. Choose another folder.")
    data, notes = encoded(picture, path / name.name)
    for note in notes:
        warnings.warn(f"{name.name}: {note}", stacklevel=2)
    return write_beside(path / name.name, data, partial(_holds, data))


def _holds(data: bytes, path: Path) -> bool:
    """The same picture, though the workflow in it may have been moved about."""
    try:
        new, old = read_picture(BytesIO(data)), read_picture(path)
    except WCTError:
        return False
    return (
        new.pixels.dtype == old.pixels.dtype and new.pixels.equal(old.pixels) and new.metadata.xmp == old.metadata.xmp
    )


def _shown(summary: str, faults: list[str], *result: Any) -> dict[str, Any]:
    """The faults stay on the node, since notes fade."""
    if faults:
        warnings.warn(f"{len(faults)} left out. {faults[0]}", stacklevel=2)
    return {"ui": {"text": [summary, *faults]}, "result": result}
