"""Folders of photos. Workflows come from strangers, so these reach only the host's input and output folders."""

import contextlib
import itertools
import math
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Any

import torch
from torch import Tensor

from ..wct_core.basics.checks import MAX_SIDE, choice, integer
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.identity import Stamp
from ..wct_core.basics.memory import free_memory
from ..wct_core.basics.storage import confined, hashed, read_bytes, write_beside, write_bytes
from ..wct_core.engine.engine import Engine
from ..wct_core.images.files import numbered_name, pictures_in, result_names, walk
from ..wct_core.images.formats import BY_SUFFIX
from ..wct_core.images.picture import Picture, as_integers, in_colour, to_image
from ..wct_core.images.pillow import check_pillow
from ..wct_core.images.read import noted, read_picture
from ..wct_core.images.write import encoded
from ..wct_core.steps.pixels import Pixels
from . import base, host
from .base import PHOTO, Inputs, Node
from .wires import PhotoWire, dpi_of, photo_out, pixels_in

CATEGORY = "WCT/folders"
MOST_PHOTOS, COPIES = 1 << 20, 3  # the photo, its painting, and that at a lower opacity
AS_PHOTO = "as the photo"
FORMATS = AS_PHOTO, "png", "jpg", "webp", "tif"
BROWSERS_SHOW = "JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP"
PREVIEW_SIDE = 1024
FOLDER, UNNAMED = "wct-painted", PhotoWire("painting.png", Picture(torch.empty(1, 0, 0, 3, dtype=torch.uint8)))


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
        kind, options = base.combo(list(dict.fromkeys(names)), "In ComfyUI's input or output. Press R for new ones.")
        return {"folder": (kind, options | {"suffixes": list(BY_SUFFIX)})}  # web/upload.js sends only these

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
        check_pillow()  # before anything is painted
        (root, home), engine = _source(folder), host.current().engine("auto", None, 0)
        every, max_size = pictures_in(home), integer("max_size", max_size, 0, MAX_SIDE)
        names = tuple(path.relative_to(home).as_posix() for path in every)
        paths = every[integer("skip", skip, 0, MOST_PHOTOS) :][: integer("limit", limit, 0, MOST_PHOTOS) or None]
        images, photos, faults, room = list[Tensor](), list[PhotoWire](), list[str](), free_memory()
        for path in engine.progress.each(paths, share=1):
            with _collecting(faults):
                picture = _read(root, path, max_size, engine.quiet())
                images.append(photo_out(picture))
                photos.append(PhotoWire.of(path.relative_to(home).as_posix(), picture, names))
                room -= COPIES * images[-1].nbytes
            if room < 0 and len(images) > 1:
                raise WCTError(
                    f"ComfyUI holds every photo and its result in memory, which has room for {len(images) - 1} of "
                    f"these {len(paths)}. Set max_size or limit, or use `wct brush`, which takes any number."
                )
        if not images:
            raise WCTError(" ".join(faults[:3]) or f"{folder} has {len(every)} photos, and skip is {skip}. Lower it.")
        return {"ui": {"text": _lines(f"{len(images)} of {len(every)} photos", faults)}, "result": (images, photos)}


def _source(folder: str) -> tuple[Path, Path]:
    """The host's folder that it is in, and its own path."""
    root = host.current().place("output" if folder.endswith(" [output]") else "input")
    if not (path := confined(root, host.without_place(folder))):
        raise WCTError(f"{folder!r} lies outside ComfyUI's input and output folders. Copy the photos into input.")
    if not os.path.isdir(path):
        raise WCTError(f"There is no folder {folder!r}. Press Upload a folder, or choose another.")
    return root, path


def _read(root: Path, path: Path, max_size: int, engine: Engine) -> Picture:
    if not confined(root, str(path.relative_to(root))):
        raise WCTError(f"{path} is a link that leads outside {root}. Copy the photo there.")
    picture = noted(read_picture(path), path.name)
    return replace(picture, pixels=Pixels(picture.pixels).shrunk(max_size, engine).tensor)


class WCTSaveFolder(Node):
    TITLE, CATEGORY, SEARCH_ALIASES = "Save Folder", CATEGORY, ("save images", "keep names")
    DESCRIPTION = "Saves results under their photos' names, with their metadata and a print's DPI. It replaces nothing."
    OUTPUTS = ()
    OUTPUT_NODE = INPUT_IS_LIST = True

    @classmethod
    def required(cls) -> Inputs:
        return {
            "images": base.socket("IMAGE", "The results."),
            "folder": base.text(
                "In ComfyUI's output. If it holds other pictures of these names, -2 is added, then -3.", FOLDER
            ),
            "format": base.combo(FORMATS, "A PNG holds the workflow too."),
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {"photos": base.socket(PHOTO, f"From Load Folder. Without it, the result is named {UNNAMED.name}.")}

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return super().INPUT_TYPES() | {"hidden": {"prompt": "PROMPT", "extra_pnginfo": "EXTRA_PNGINFO"}}

    @classmethod
    def IS_CHANGED(cls, **_: Any) -> float:
        return math.nan  # always, since a file may have been deleted

    def run(
        self,
        images: list[Tensor],
        photos: list[PhotoWire] | None = None,
        folder: Sequence[str] = (FOLDER,),
        format: Sequence[str] = (AS_PHOTO,),
        **hidden: list[Any],
    ) -> dict[str, Any]:
        photos = [UNNAMED] if photos is None else photos
        if len(photos) not in (1, len(images)):
            raise WCTError(f"There are {len(images)} images for {len(photos)} photos. Use one Load Folder for both.")
        root, kind = host.current().place("output"), choice("format", format[0], FORMATS)
        if not confined(root, home := folder[0].strip()):
            raise WCTError(f"{home!r} lies outside ComfyUI's output folder. Give a plain name, such as painted.")
        texts = host.current().texts(**{name: each[0] for name, each in hidden.items()})
        files, faults, counts, names = list[_File](), list[str](), Counter[str](), _names(photos, kind)
        for image, photo in zip(images, photos * (len(images) // len(photos)), strict=True):
            for picture in _results(image, photo.picture, texts):
                counts[name := names[photo.name]] += 1
                with _collecting(faults):
                    files.append(_File(numbered_name(name, counts[name]), picture))
        home, saved = _free_folder(root, home, files), dict[str, dict[str, str]]()
        for file in files:
            with _collecting(faults):
                saved[file.name] = file.saved(root, home)
        if not saved:
            raise WCTError(" ".join(faults[:3]))
        lines = _lines(f"Saved {len(saved)} in {Path('output', home).as_posix()}", faults)
        return {"ui": {"text": [*lines, ", ".join(saved)], "images": list(saved.values())}, "result": ()}


def _names(photos: list[PhotoWire], kind: str) -> dict[str, str]:
    """Each photo's name, and that which the command line gives its result."""
    folders = {id(photo.folder): photo.folder for photo in photos}.values()
    names = list(dict.fromkeys(itertools.chain(*folders, (photo.name for photo in photos))))
    return dict(zip(names, result_names(names, None if kind == AS_PHOTO else f".{kind}"), strict=True))


def _results(image: Tensor, photo: Picture, texts: dict[str, str]) -> Iterator[Picture]:
    """An animation stays one. Any other batch gives a file for each picture."""
    pixels = as_integers(in_colour(pixels_in(image).tensor.cpu()), photo.pixels.dtype)
    metadata = replace(photo.metadata.printed(dpi_of(image)), settings="", look="")
    for part in [pixels] if len(pixels) == len(photo.pixels) else pixels.split(1):
        yield replace(photo, pixels=part, texts=texts, metadata=metadata)


class _File:
    """A result that is ready to be written. If browsers cannot show its format, it has a `preview` that they can."""

    def __init__(self, name: str, picture: Picture) -> None:
        self.name, self.preview, (self.data, notes) = name, BytesIO(), encoded(picture, Path(name))
        for note in notes:
            warnings.warn(f"{name}: {note}", stacklevel=2)
        if BY_SUFFIX[Path(name).suffix.lower()].name not in BROWSERS_SHOW:
            (image := to_image(picture.pixels[0])).thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
            image.save(self.preview, "WEBP", quality=90)
        self.is_at = cache(partial(_holds, self.data))

    def saved(self, root: Path, home: str) -> dict[str, str]:
        """Writes it, and says where the editor finds a picture of it."""
        name = Path(home, self.name)
        if not (folder := confined(root, str(name.parent))):
            raise WCTError(
                f"{name.parent} is a link that leads outside ComfyUI's output folder. Choose another folder."
            )
        path, place = write_beside(folder / name.name, self.data, self.is_at).relative_to(root), "output"
        if preview := self.preview.getvalue():
            path, place = Path("wct", f"{path}.webp"), "temp"
            write_bytes(host.current().place(place) / path, preview)
        return {"filename": path.name, "subfolder": path.parent.as_posix(), "type": place}


def _free_folder(root: Path, home: str, files: list[_File]) -> str:
    """The first of `home`, `home`-2 and so on in which no file's name is taken by another picture."""

    def is_free(name: str) -> bool:
        paths = ((file, path) for file in files if (path := confined(root, os.path.join(name, file.name))))
        return all(not os.path.lexists(path) or file.is_at(path) for file, path in paths)

    stem = "/".join(PureWindowsPath(home).parts)
    return next(filter(is_free, itertools.chain([stem], (f"{stem or 'wct'}-{n}" for n in itertools.count(2)))))


def _holds(data: bytes, path: Path) -> bool:
    """The same picture, though the workflow in it may have been moved about."""
    try:
        if not path.is_file() or read_bytes(path) == data:
            return path.is_file()
        new, old = read_picture(BytesIO(data)), read_picture(path)
    except WCTError:
        return False
    same_tags = (new.metadata.xmp, new.metadata.dpi) == (old.metadata.xmp, old.metadata.dpi)
    return same_tags and new.pixels.dtype == old.pixels.dtype and new.pixels.equal(old.pixels)


@contextlib.contextmanager
def _collecting(faults: list[str]) -> Iterator[None]:
    """One bad file must not stop the others."""
    try:
        yield
    except WCTError as error:
        faults.append(host.current().shown(str(error)))


def _lines(summary: str, faults: list[str]) -> list[str]:
    """The faults stay on the node, since notes fade."""
    if faults:
        warnings.warn(f"{len(faults)} left out. {faults[0]}", stacklevel=2)
    return [summary, *faults]
