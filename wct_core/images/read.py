"""Pictures and masks from files and Pillow images, as people really have them."""

import contextlib
import importlib
import threading
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch
from PIL import ExifTags, Image, UnidentifiedImageError
from torch import Tensor

from ..checks import MAX_PIXELS
from ..errors import WCTError
from ..storage import unreadable
from .formats import FORMATS, NAMES
from .metadata import read_tags
from .picture import Picture, as_float, from_image, to_image
from .profiles import UnusableProfile, deep_to_srgb, to_srgb

HEIC_ADVICE = "HEIC needs the heic extra: pip install '.[heic]' in the comfy-wct folder."
_BITS_PER_SAMPLE = 258
_pillow = threading.RLock()


@cache
def heif_available() -> bool:
    try:
        importlib.import_module("pillow_heif").register_heif_opener()
    except ImportError:
        return False
    return True


def opencv(purpose: str) -> ModuleType:
    try:
        return importlib.import_module("cv2")
    except ImportError:
        raise WCTError(f"{purpose} needs OpenCV: pip install opencv-python-headless.") from None


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """The file with its header read, by its content and not its name. Decoding errors inside become WCTError."""
    try:
        if not path.is_file():
            path.stat()
            raise WCTError(f"{path} is not a file. Name a picture.")
        with open(path, "rb") as file:
            head = file.read(32)
    except OSError as error:
        raise unreadable(path, error) from None
    heic = head[4:8] == b"ftyp" and b"avi" not in head[8:]
    if heic and not heif_available():
        raise WCTError(f"Cannot read {path}. {HEIC_ADVICE}")
    names = ["HEIF"] if heic else [each.name for each in FORMATS if each.name != "HEIF"]
    with _pillow:  # Pillow's own size limit is a global, and refuses photos that ours accepts
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            with open(path, "rb") as file, Image.open(file, formats=names) as image:
                yield image
        except (WCTError, MemoryError):
            raise
        except UnidentifiedImageError:
            cause = "it is not a picture, or it is damaged" if head else "it is empty"
            raise WCTError(f"Cannot read {path}: {cause}. Use a file of one of these kinds: {NAMES}.") from None
        except Exception as error:  # decoders raise nearly anything on damaged data
            raise WCTError(f"Cannot read {path}: it is damaged or cut short ({error}). Get a fresh copy.") from None
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def read_picture(path: Path, max_pixels: int = MAX_PIXELS) -> Picture:
    """Every frame, upright, in sRGB and at the file's depth. More than `max_pixels` is refused from the header."""
    with opened(path) as image:
        return _picture(image, str(path), max_pixels, path)


def from_pillow(image: Image.Image) -> Picture:
    """The image's current frame, as `read_picture` would give it."""
    notes: list[str] = []
    try:
        pixels = _frame(image, None, notes)
    except OSError as error:
        raise WCTError(f"The Pillow image cannot be decoded ({error}). Open a fresh copy of its file.") from None
    if image.format != "MPO" and getattr(image, "n_frames", 1) > 1:
        notes.append("Only the current frame of the animated Pillow image was used. Pass its path for all of them.")
    return Picture(pixels[None], notes=tuple(notes))


def _picture(image: Image.Image, name: str, max_pixels: int, path: Path) -> Picture:
    def check(frames: int) -> None:
        if image.width * image.height * frames > max_pixels:
            size = f"{image.width}x{image.height}" + (f" in {frames} frames" if frames > 1 else "")
            raise WCTError(f"{name} is {size}, over the limit of {max_pixels / 1e6:g} megapixels. Raise --max-pixels.")

    check(1)
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # a JPEG's further pictures are previews
    check(count)
    notes: list[str] = []
    main, size, loop = image.tell(), image.size, image.info.get("loop")
    frames: list[Tensor] = []
    first, durations = _frame(image, path, notes), []
    tags = read_tags(image) if _exif(image) is not None else {}
    for index in range(count if count > 1 else 0):
        image.seek(index)
        if image.size != size:
            notes.append(f"It holds {count} pictures of different sizes; only picture {main + 1} was used.")
            frames = []
            break
        frames.append(_frame(image, path, notes))
        durations.append(image.info.get("duration", 100))
    if not frames:
        return Picture(first[None], tags, notes=tuple(notes))
    if any(frame.shape[-1] == 4 for frame in frames):
        frames = [frame if frame.shape[-1] == 4 else _with_alpha(frame) for frame in frames]
    timing = {"duration": durations} | ({} if loop is None else {"loop": loop})
    return Picture(torch.stack(frames), tags, timing, notes=tuple(dict.fromkeys(notes)))


def _with_alpha(frame: Tensor) -> Tensor:
    return torch.cat([frame, torch.full_like(frame[..., :1], torch.iinfo(frame.dtype).max)], -1)


def _exif(image: Image.Image) -> Image.Exif | None:
    """Broken EXIF is no reason to refuse a picture."""
    try:
        exif = image.getexif()
        exif.get_ifd(ExifTags.IFD.Exif)
    except (OSError, SyntaxError, ValueError, TypeError, KeyError):
        return None
    return exif


def _frame(image: Image.Image, path: Path | None, notes: list[str]) -> Tensor:
    """[H, W, 3 or 4]. With a `path`, 16-bit colour is read again from there, since Pillow drops the low byte."""
    tiles = getattr(image, "tile", None)
    packing = tiles[0][3] if tiles and image.format == "PNG" else ""
    bits = np.max(getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, 8))
    deep_colour = path and image.mode in ("RGB", "RGBA") and (";16" in packing or bits == 16)
    image.load()
    profile = image.info.get("icc_profile")
    if deep_colour or image.mode in ("I", "F") or image.mode.startswith("I;16"):
        pixels = _deep_colour(path, image) if path and deep_colour else _deep_grey(image)
        with _noting_profile(notes):
            if profile:
                deep_to_srgb(pixels[..., :3], profile)
    else:
        pixels = _shallow(image, packing, profile, notes)
    orientation = (_exif(image) or {}).get(ExifTags.Base.Orientation, 1)  # type: ignore[call-overload]
    return _upright(pixels, orientation) if image.format not in ("TIFF", "HEIF") else pixels  # those load upright


@contextlib.contextmanager
def _noting_profile(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except UnusableProfile:
        notes.append("Its colour profile is unusable, so it was read as sRGB.")


def _shallow(image: Image.Image, packing: str, profile: bytes | None, notes: list[str]) -> Tensor:
    key = image.info.get("transparency")
    if packing in ("L;2", "L;4") and isinstance(key, int) and key < 16:  # Pillow scales the pixels but not this value
        image.info["transparency"] = key * (85 if packing == "L;2" else 17)
    transparent = image.has_transparency_data
    rgba = image.convert("LA" if image.mode == "La" else "RGBA") if transparent else image
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "CMYK" if image.mode == "CMYK" else "RGB"
    colour = rgba if rgba.mode == mode else rgba.convert(mode)
    with _noting_profile(notes):
        colour = to_srgb(colour, profile) if profile and image.mode != "LAB" else colour
    colour = colour if colour.mode == "RGB" else colour.convert("RGB")
    if transparent:
        colour.putalpha(rgba.getchannel("A"))
    return from_image(colour)[0]


def _deep_grey(image: Image.Image) -> Tensor:
    grey: Any = np.array(image)
    values = np.nan_to_num(grey) * 65535 + 0.5 if image.mode == "F" else grey
    planes = [values.clip(0, 65535).astype(np.uint16)] * 3
    if "transparency" in image.info:
        planes.append(np.where(grey == image.info["transparency"], 0, 65535).astype(np.uint16))
    return torch.from_numpy(np.stack(planes, -1))


def _deep_colour(path: Path, image: Image.Image) -> Tensor:
    cv2 = opencv(f"Reading the 16-bit picture {path}")
    _, pages = cv2.imdecodemulti(
        np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED, range=(image.tell(), image.tell() + 1)
    )
    order = [2, 1, 0, 3] if image.has_transparency_data else [2, 1, 0]
    return torch.from_numpy(np.ascontiguousarray(pages[0][..., order]))


def _upright(pixels: Tensor, orientation: Any) -> Tensor:
    if orientation not in range(2, 9):
        return pixels
    array = pixels.numpy().swapaxes(0, 1) if orientation > 4 else pixels.numpy()
    flips = {2: (1,), 3: (0, 1), 4: (0,), 5: (), 6: (1,), 7: (0, 1), 8: (0,)}[orientation]
    return torch.from_numpy(np.flip(array, flips).copy())


def noted(picture: Picture, name: object) -> Picture:
    """The picture, after its notes have been raised as warnings."""
    for note in picture.notes:
        warnings.warn(f"{name}: {note}", stacklevel=3)
    return picture


def as_mask(picture: Picture) -> Tensor:
    """Float32 [frames, H, W] in 0..1: the brightest channel times alpha, or alpha alone over a single colour.

    Label maps, whether coloured or of just 0 and 1, are stretched so that their brightest label is 1.
    """
    pixels = as_float(picture.pixels)
    mask, alpha = pixels[..., :3].amax(-1), pixels[..., 3] if pixels.shape[-1] == 4 else None
    if alpha is not None and alpha.min() < 1 and mask.min() == mask.max():
        return alpha
    if 0 < mask.max() < 1.5 / 255 or (pixels[..., :3].amin(-1) < mask - 0.1).any():
        mask = mask / mask.max()
    return mask if alpha is None else mask * alpha


def read_rgb(path: Path, longest: int) -> Image.Image:
    """The first frame as an 8-bit RGB image, reduced to fit `longest`."""
    image = to_image(read_picture(path).pixels[0, ..., :3])
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return image
