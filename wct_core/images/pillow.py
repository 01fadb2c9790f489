"""Files through Pillow. Its images lack 16-bit colour, which is read with only what every ComfyUI has."""

import contextlib
import io
import re
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from ..basics.packages import MissingPackage, required
from .formats import FORMATS, kind_of
from .metadata import Metadata
from .samples import Decoded, Samples, SizeCheck

_HEADER_BYTES = 1 << 16
_CODE_POINTS = {"PNG": rb"\0\0\0\x04cICP(.)(.)", "AVIF": rb"colrnclx\0(.)\0(.)"}  # Pillow passes over both
_JPEG_PADDING = b"\xff\0" * 8  # libjpeg reads a few bytes ahead, and some phones leave out the end marker
_lock = threading.RLock()


def check_pillow() -> None:
    """ComfyUI may have an older one, which lacks AVIF, and drops XMP and dates in silence."""
    required("PIL", "Pillow", "Reading and saving photos", least="11.3")


def register_heif() -> None:
    required("pillow_heif", "pillow-heif", "HEIC").register_heif_opener()


@contextlib.contextmanager
def _unlimited() -> Iterator[None]:
    """Pillow's own size limit is a global, and refuses photos that ours accepts."""
    with _lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


@contextlib.contextmanager
def image_in(file: BinaryIO) -> Iterator[Image.Image]:
    """Raises UnidentifiedImageError for all but our formats."""
    with contextlib.suppress(MissingPackage):  # the other formats are read without it
        register_heif()
    Image.init()
    with _unlimited(), Image.open(file, formats=[each.name for each in FORMATS if each.name in Image.OPEN]) as image:
        yield image


def decode(file: BinaryIO, check: SizeCheck) -> Decoded:
    head, decoded = file.read(_HEADER_BYTES), Decoded()
    file = io.BytesIO(head + file.read() + _JPEG_PADDING) if kind_of(head) == "JPEG" else file
    with image_in(file) as image:
        check(*image.size, 1)
        kind = str(image.format)
        count = 1 if kind == "MPO" else getattr(image, "n_frames", 1)  # a JPEG's further pictures are previews
        check(*image.size, count)
        main, code_points = image.tell(), _code_points(image, kind, head)
        loop = image.info.get("loop", 0 if kind == "AVIF" else None)
        decoded.plays = 1 if loop is None else loop + (kind == "GIF" and loop > 0)  # a GIF counts its repeats
        numbers = list(range(bool(image.info.get("default_image")), count)) if count > 1 else [main]
        if kind in ("HEIF", "TIFF"):
            sizes = {each.tell(): each.size for each in ImageSequence.Iterator(image) if not is_preview(each)}
            numbers = list(sizes)
            if len(set(sizes.values())) > 1:
                decoded.keep_only(main, len(sizes))
                numbers = [main]
        for number in numbers:
            image.seek(number)
            deep = _has_deep_colour(image) and (kind == "TIFF" or count == 1)
            samples = (_deep_tiff if kind == "TIFF" else _deep_png)(image, file) if deep else samples_of(image)
            samples.code_points = code_points
            decoded.add(samples, image.info.get("duration", 100))
            if number == numbers[0]:
                decoded.metadata = Metadata.of(image)
    return decoded


def is_preview(page: Image.Image) -> bool:
    """Whether this page of a TIFF is marked as a small copy, or as a mask."""
    return page.format == "TIFF" and bool(page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 0b101)


def _has_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow would drop the low half of 16 bits. It must not have been loaded."""
    return not image.mode.startswith("I") and any(";16" in str(tile[3]) for tile in _tiles(image, "PNG", "TIFF"))


def _tiles(image: Image.Image, *kinds: str) -> list[Any]:
    return getattr(image, "tile", [])[:1] if image.format in kinds else []


def _code_points(image: Image.Image, kind: str, head: bytes) -> tuple[int, int] | None:
    if image.info.get("icc_profile") and kind != "PNG":  # only in PNG do they outrank a profile
        return None
    if named := image.info.get("nclx_profile"):
        return named["color_primaries"], named["transfer_characteristics"]
    found = kind in _CODE_POINTS and re.search(_CODE_POINTS[kind], head, re.DOTALL)
    return (ord(found[1]), ord(found[2])) if found else None


def samples_of(image: Image.Image) -> Samples:
    """The image's current frame."""
    packing = next((tile[3] for tile in _tiles(image, "PNG")), "")
    described = _loaded(image)
    key, alpha = image.info.get("transparency"), None
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        grey: Any = np.array(image)[..., None]
        colour = (np.nan_to_num(grey) * 65535 + 0.5 if image.mode == "F" else grey).clip(0, 65535).astype(np.uint16)
        return described(colour, None if key is None else np.where(grey == key, 0, 65535).astype(np.uint16))
    if packing in ("L;2", "L;4") and isinstance(key, int) and key < 16:  # Pillow scales the pixels but not this value
        image.info["transparency"] = key * (85 if packing == "L;2" else 17)
    plain = image
    if image.has_transparency_data:
        plain = image.convert("LA" if image.mode == "La" else "RGBA")
        alpha = np.array(plain.getchannel("A"))[..., None]
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "CMYK" if image.mode == "CMYK" else "RGB"
    return described(np.atleast_3d(np.array(plain if plain.mode == mode else plain.convert(mode))), alpha)


def _loaded(image: Image.Image) -> Callable[..., Samples]:
    """Loads the frame, and gives what makes `Samples` of its colour and alpha. TIFF and HEIF load upright."""
    if image.format != "TIFF":  # a PNG's tags may follow its pixels, whereas a TIFF loses its orientation
        image.load()
    orientation = 1
    with contextlib.suppress(*Metadata.DAMAGE):
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.format == "HEIF":
        orientation = image.info.get("original_orientation") or 1
    image.load()
    profile = None if image.mode == "LAB" else image.info.get("icc_profile")
    return partial(Samples, profile=profile, orientation=orientation, turned=image.format in ("TIFF", "HEIF"))


def _deep_png(image: Image.Image, file: BinaryIO) -> Samples:
    import av

    described = _loaded(image)  # this finds any damage, too
    file.seek(0)
    decoder: Any = av.CodecContext.create("png", "r")
    frame = decoder.decode(av.Packet(file.read()))[0]
    channels = len(frame.format.components)
    rows = np.frombuffer(frame.planes[0], ">u2").reshape(frame.height, -1)[:, : frame.width * channels]
    values = rows.astype(np.uint16).reshape(frame.height, frame.width, channels)
    return described(values, None) if channels % 2 else described(values[..., :-1], values[..., -1:])


def _deep_tiff(image: Image.Image, file: BinaryIO) -> Samples:
    """Pillow keeps the high byte of each sample. Told the opposite byte order, it keeps the low one."""
    other: Any = Image.open(file, formats=["TIFF"])
    other.seek(image.tell())
    packing = other.tile[0].args[0]  # such as RGB;16L. N is for native, which is little-endian wherever torch runs
    swapped = packing[:-1] + ("L" if packing.endswith("B") else "B")
    other.tile = [tile._replace(args=(swapped, *tile.args[1:])) for tile in other.tile]
    described = _loaded(image)
    values = np.array(image).astype(np.uint16) << 8 | np.array(other)
    return described(values[..., :3], values[..., 3:]) if image.mode == "RGBA" else described(values, None)
