"""Files through Pillow. It lacks 16-bit colour, so libpng gives the samples of such a PNG, and TIFF is apart."""

import contextlib
import io
import re
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from ..basics.packages import required
from .formats import SHALLOW, has_codecs
from .metadata import Metadata
from .samples import Decoded, Samples, SizeCheck, Unsupported

_HEADER_BYTES = 1 << 16
_CODE_POINTS = {"PNG": rb"\0\0\0\x04cICP(.)(.)", "AVIF": rb"colrnclx\0(.)\0(.)"}  # Pillow passes over both
_END_OF_JPEG = b"\xff\xd9"
_lock = threading.RLock()


def check_pillow() -> None:
    """ComfyUI may have an older one, which lacks AVIF, and drops XMP and dates in silence."""
    required("PIL", "Pillow", "Reading and saving photos", least="11.3")


def register_heif(purpose: str) -> None:
    required("pillow_heif", "pillow-heif", purpose).register_heif_opener()


@contextlib.contextmanager
def _unlimited() -> Iterator[None]:
    """Pillow's own size limit is a global, and refuses photos that ours accepts."""
    with _lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def decode(file: BinaryIO, kind: str, check: SizeCheck) -> Decoded:
    head, decoded = file.read(_HEADER_BYTES), Decoded()
    with _unlimited(), Image.open(file, formats=[kind]) as image:
        check(*image.size, 1)
        count = 1 if kind == "JPEG" else getattr(image, "n_frames", 1)  # a JPEG's further pictures are previews
        check(*image.size, count)
        main, size, code_points = image.tell(), image.size, _code_points(image, kind, head)
        loop = image.info.get("loop", 0 if kind == "AVIF" else None)
        decoded.plays = 1 if loop is None else loop + (kind == "GIF" and loop > 0)  # a GIF counts its repeats
        numbers = range(bool(image.info.get("default_image")), count) if count > 1 else [main]
        if kind in ("HEIF", "TIFF") and any(each.size != size for each in ImageSequence.Iterator(image)):
            decoded.keep_only(main, count)
            numbers = [main]
        for number in numbers:
            image.seek(number)
            deep = kind == "PNG" and head[24] == 16
            if deep and count == 1 and has_codecs():
                samples = _deep_png(image, file)
            else:
                decoded.notes += [SHALLOW] * (deep and not has_codecs() and not image.mode.startswith("I"))
                samples = _jpeg_samples(image, file) if kind == "JPEG" else samples_of(image)
            samples.code_points = code_points
            decoded.add(samples, image.info.get("duration", 100))
            if number == numbers[0]:
                decoded.metadata = Metadata.of(image.getexif, image.info)
    return decoded


def decode_tiff(file: BinaryIO, check: SizeCheck) -> Decoded:
    """Only the plain kinds, since Pillow misreads some others in silence."""
    with contextlib.suppress(UnidentifiedImageError), _unlimited():
        image, names = Image.open(file, formats=["TIFF"]), ExifTags.Base
        tags = image.getexif()
        bits, apart = np.max(tags.get(names.BitsPerSample, 1)), tags.get(names.PlanarConfiguration) == 2
        plain = bits <= 8 or (bits == 16 and not apart and tags.get(names.PhotometricInterpretation) in (1, 2))
        if (
            plain
            and np.max(tags.get(names.SampleFormat, 1)) == 1
            and not tags.keys() & {names.SubIFDs, names.DNGVersion}
        ):
            file.seek(0)
            decoded = decode(file, "TIFF", check)
            decoded.notes += [SHALLOW] * int(bits > 8 and "RGB" in image.mode)
            return decoded
    raise Unsupported("a kind of TIFF that needs tifffile and imagecodecs. Install those, or save it as 8-bit RGB")


def _code_points(image: Image.Image, kind: str, head: bytes) -> tuple[int, int] | None:
    if image.info.get("icc_profile") and kind != "PNG":  # only in PNG do they outrank a profile
        return None
    if named := image.info.get("nclx_profile"):
        return named["color_primaries"], named["transfer_characteristics"]
    found = kind in _CODE_POINTS and re.search(_CODE_POINTS[kind], head, re.DOTALL)
    return (ord(found[1]), ord(found[2])) if found else None


def samples_of(image: Image.Image) -> Samples:
    """The image's current frame."""
    tiles = getattr(image, "tile", None)
    packing = tiles[0][3] if tiles and image.format == "PNG" else ""
    image.load()
    key, alpha = image.info.get("transparency"), None
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        grey: Any = np.array(image)[..., None]
        colour = (np.nan_to_num(grey) * 65535 + 0.5 if image.mode == "F" else grey).clip(0, 65535).astype(np.uint16)
        alpha = None if key is None else np.where(grey == key, 0, 65535).astype(np.uint16)
        return _described(image, colour, alpha)
    if packing in ("L;2", "L;4") and isinstance(key, int) and key < 16:  # Pillow scales the pixels but not this value
        image.info["transparency"] = key * (85 if packing == "L;2" else 17)
    plain = image
    if image.has_transparency_data:
        plain = image.convert("LA" if image.mode == "La" else "RGBA")
        alpha = np.array(plain.getchannel("A"))[..., None]
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "CMYK" if image.mode == "CMYK" else "RGB"
    return _described(image, np.atleast_3d(np.array(plain if plain.mode == mode else plain.convert(mode))), alpha)


def _described(image: Image.Image, colour: np.ndarray, alpha: np.ndarray | None) -> Samples:
    samples = Samples(colour, alpha, None if image.mode == "LAB" else image.info.get("icc_profile"))
    with contextlib.suppress(*Metadata.DAMAGE):
        if image.format not in ("TIFF", "HEIF"):  # those load upright
            samples.orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    return samples


def _deep_png(image: Image.Image, file: BinaryIO) -> Samples:
    import imagecodecs

    image.load()  # its tags may follow its pixels
    file.seek(0)
    values = np.atleast_3d(imagecodecs.png_decode(file.read()))
    if values.shape[-1] % 2:
        return _described(image, values, None)
    return _described(image, values[..., :-1], values[..., -1:])


def _jpeg_samples(image: Image.Image, file: BinaryIO) -> Samples:
    """Some phones leave out the end marker. No pixel is missing then, so it cannot matter what comes before one."""
    try:
        return samples_of(image)
    except OSError:
        file.seek(0)
        data = file.read()
        first, second = (
            samples_of(Image.open(io.BytesIO(data + filler + _END_OF_JPEG))) for filler in (b"", b"U" * 64)
        )
        if (first.colour[-1, -1] == 128).all() or not np.array_equal(first.colour, second.colour):  # 128 is the filling
            raise
        return first
