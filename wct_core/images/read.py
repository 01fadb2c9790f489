"""Pictures from files and Pillow images, as people really have them."""

import contextlib
import io
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import torch
import torch.nn.functional as F
from PIL import Image, UnidentifiedImageError
from torch import Tensor

from ..basics.checks import MAX_PIXELS
from ..basics.errors import WCTError
from ..basics.packages import MissingPackage
from ..basics.storage import unreadable
from . import pillow, tiff
from .formats import BY_SUFFIX, NAMES, OTHER_KINDS, PLAYLIST, RAW, VIDEO, kind_of
from .metadata import Metadata
from .picture import Picture, as_float, as_integers, to_image
from .samples import Decoded, SizeCheck, Unsupported

ADVICE = {
    RAW: tiff.RAW_ADVICE,
    VIDEO: "a video, where a picture is needed. To paint it, name it, with its own suffix, in `wct brush` or `paint`",
    PLAYLIST: "a playlist. Name the video file itself, since other files and addresses are never opened",
}


def read_picture(source: Path | BinaryIO, max_pixels: int = MAX_PIXELS) -> Picture:
    """Every frame, upright, in sRGB and at the file's depth. A file is known by its content, and not by its name.

    More than `max_pixels` is refused from the header.
    """
    name = source if isinstance(source, Path) else getattr(source, "name", "the open file")

    def check(width: int, height: int, frames: int) -> None:
        if width * height * frames > max_pixels:
            size = f"{width}x{height}" + (f" in {frames} frames" if frames > 1 else "")
            raise WCTError(f"{name} is {size}, over the limit of {max_pixels / 1e6:g} megapixels. Raise --max-pixels.")

    with opened(source) as file, decoding(name):
        return _picture(_decoded(file, Path(str(name)), check))


def _from_bad_data(error: Exception) -> bool:
    """Picture decoders raise nearly anything on damaged data, but these are the marks of a wrong call."""
    return not isinstance(error, TypeError | AttributeError | NameError | ImportError)


@contextlib.contextmanager
def decoding(name: object, is_damage: Callable[[Exception], bool] = _from_bad_data) -> Iterator[None]:
    """Puts a decoder's errors in plain words. The file is blamed only for those that pass `is_damage`."""
    try:
        yield
    except (WCTError, MemoryError):
        raise
    except Unsupported as error:
        raise WCTError(f"Cannot read {name}: it is {error}.") from None
    except Exception as error:
        if not is_damage(error):
            raise WCTError(
                f"Cannot read {name} ({type(error).__name__}: {error}). "
                "If other programs open it, the fault is comfy-wct's: please report it."
            ) from error
        cause = "" if isinstance(error, UnidentifiedImageError) else f" ({getattr(error, 'strerror', None) or error})"
        raise WCTError(f"Cannot read {name}: it is damaged or cut short{cause}. Get a fresh copy.") from None


def opened(source: Path | BinaryIO) -> BinaryIO:
    if not isinstance(source, Path):
        data = source.read()  # it may not be able to seek, and it is not ours to close
        with contextlib.suppress(OSError, AttributeError):
            source.seek(-len(data), io.SEEK_CUR)  # so that it can be passed again
        return io.BytesIO(data)
    try:
        if not source.is_file():
            source.stat()
            raise WCTError(f"{source} is not a file. Name a picture.")
        return open(source, "rb")
    except OSError as error:
        raise unreadable(source, error) from None


def _decoded(file: BinaryIO, name: Path, check: SizeCheck) -> Decoded:
    head, named = file.read(40), OTHER_KINDS.get(name.suffix.lower())
    file.seek(0)
    kind = kind_of(head)
    if not head:
        raise Unsupported("empty. Get a fresh copy")
    if (kind, named) == ("TIFF", RAW):
        raise Unsupported(ADVICE[RAW])
    try:
        if kind not in ("PNG", "WEBP"):  # presets and saved styles are these, and any Pillow reads them
            pillow.check_pillow()
        if kind in (None, "AVIF", "HEIF") and BY_SUFFIX.get(name.suffix.lower()) == BY_SUFFIX[".heic"]:
            pillow.register_heif()
        return tiff.decode(file, check) if kind == "TIFF" else pillow.decode(file, check)
    except MissingPackage as error:
        raise WCTError(f"Cannot read {name}. {error}") from None
    except UnidentifiedImageError:
        if kind:
            raise
        other = named and ADVICE.get(named, f"a {named} file, which is unsupported. Save it as one of: {NAMES}")
        raise Unsupported(other or f"not a picture, or it is damaged. Use one of these kinds: {NAMES}") from None


def _picture(decoded: Decoded) -> Picture:
    frames, notes = decoded.frames, tuple(dict.fromkeys(decoded.notes))
    if len(frames) == 1:
        return Picture(frames[0][None], decoded.metadata, notes=notes, orientation=decoded.orientation)
    channels, dtype = max(each.shape[-1] for each in frames), max(frames, key=Tensor.element_size).dtype
    frames = [
        each
        if (each.shape[-1], each.dtype) == (channels, dtype)
        else as_integers(F.pad(as_float(each), (0, channels - each.shape[-1]), value=1), dtype)
        for each in frames
    ]
    timing = tuple(decoded.durations), decoded.plays
    return Picture(torch.stack(frames), decoded.metadata, *timing, notes=notes, orientation=decoded.orientation)


def from_pillow(image: Image.Image) -> Picture:
    """The image's current frame, as `read_picture` would give it."""
    decoded = Decoded()
    try:
        decoded.add(pillow.samples_of(image))
    except OSError as error:
        raise WCTError(f"The Pillow image cannot be decoded ({error}). Open a fresh copy of its file.") from None
    decoded.metadata = Metadata.of(image)
    return _picture(decoded)


def noted(picture: Picture, name: object) -> Picture:
    """The picture, after its notes have been raised as warnings."""
    for note in picture.notes:
        warnings.warn(f"{name}: {note}", stacklevel=3)
    return picture


def read_rgb(path: Path, longest: int) -> Image.Image:
    """The first frame as an 8-bit RGB image, reduced to fit `longest`."""
    image = to_image(read_picture(path).pixels[0, ..., :3])
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    return image
