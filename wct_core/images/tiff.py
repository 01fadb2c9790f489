"""TIFF. Pillow reads the usual kinds. Of the others, tifffile gives the samples, and we work out their meaning."""

import io
import logging
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageSequence, TiffImagePlugin
from PIL.ExifTags import Base

from ..basics.packages import required
from . import pillow
from .colours import from_lab, srgb_profile
from .metadata import IPTC_TAG, Metadata
from .picture import Picture
from .samples import Decoded, Samples, SizeCheck, Unsupported

RAW_ADVICE = "a camera raw file. Export it as TIFF or JPEG from a raw developer"
_ADVICE = "Save it as an RGB TIFF of 8 or 16 bits"
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB, _ICC_LAB = 0, 1, 2, 3, 5, 6, 8, 9
_CHANNELS = {_WHITE_IS_ZERO: 1, _GREY: 1, _RGB: 3, _PALETTE: 1, _CMYK: 4, _YCBCR: 3, _LAB: 3, _ICC_LAB: 3}
_SENSOR = (32803, 34892)
_PREMULTIPLIED, _STRAIGHT = 1, 2
_JPEG = (6, 7)
_USUAL_COMPRESSIONS = (1, 2, 3, 4, 5, *_JPEG, 8, 32773, 32946)  # none, fax, LZW, JPEG, ZIP and PackBits
_LAYOUTS = b'{"shape"', b"ImageJ=", b"<?xml"  # no captions: such a description would make readers misread a result
_NO_RESOLUTION: dict[int, int] = {Base.XResolution: 1, Base.YResolution: 1, Base.ResolutionUnit: 1}  # obligatory tags

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what matters is raised


class _Tags(TiffImagePlugin.TiffImageFile):
    """The tags of any TIFF, also of one whose pixels Pillow cannot read."""

    def _setup(self) -> None:
        self._mode, self._size = "L", (1, 1)


def decode(file: BinaryIO, check: SizeCheck) -> Decoded:
    usual = _is_usual(file)
    file.seek(0)
    decoded = pillow.decode(file, check) if usual else _by_tifffile(file, check)
    file.seek(0)
    decoded.metadata = Metadata.of(_Tags(file))
    if decoded.metadata.main.get(Base.ImageDescription, b"").startswith(_LAYOUTS):
        del decoded.metadata.main[Base.ImageDescription]
    return decoded


def _is_usual(file: BinaryIO) -> bool:
    """Whether it is as cameras, scanners and editors write it. Pillow misreads some other kinds in silence."""
    try:
        with pillow.image_in(file) as image:
            pages = (page for page in ImageSequence.Iterator(image) if not pillow.is_preview(page))
            return not pillow.is_preview(image) and all(map(_is_usual_page, pages))
    except Metadata.DAMAGE:
        return False


def _is_usual_page(page: Any) -> bool:
    tags = page.tag_v2
    bits, kind = np.max(tags.get(Base.BitsPerSample, 1)), tags.get(Base.PhotometricInterpretation)
    if tags.keys() & {Base.SubIFDs, Base.DNGVersion, Base.InkSet} or not all(tags.get(Base.StripByteCounts, ())):
        return False
    if np.max(tags.get(Base.SampleFormat, 1)) != 1 or tags.get(Base.PlanarConfiguration) == 2:
        return False
    if tags.get(Base.Compression, 1) not in _USUAL_COMPRESSIONS:
        return False
    if kind == _PALETTE:
        return bool(max(tags[Base.ColorMap]) > 255)
    if bits != 16:
        return bool(bits <= 8 and (kind != _YCBCR or tags.get(Base.Compression) in _JPEG))
    return kind in (_GREY, _RGB, _CMYK) and _PREMULTIPLIED not in tags.get(Base.ExtraSamples, ())


def is_tiled(file: BinaryIO) -> bool:
    file.seek(0)
    return Base.TileWidth in _Tags(file).tag_v2


def _by_tifffile(file: BinaryIO, check: SizeCheck) -> Decoded:
    """A stock ComfyUI lacks these packages. They are not installed with ours, since they could replace its NumPy."""
    tifffile, _ = (required(name, name, "This kind of TIFF") for name in ("tifffile", "imagecodecs"))
    size, decoded = file.seek(0, io.SEEK_END), Decoded()
    file.seek(0)
    with tifffile.TiffFile(file, name="picture.tif") as tiff:
        every: list[Any] = list(tiff.pages)
        inner: list[Any] = list(every[0].pages or ())
        if Base.DNGVersion in every[0].tags or any(page.photometric in _SENSOR for page in every + inner):
            raise Unsupported(RAW_ADVICE)
        full = [[page for page in each if not page.is_reduced and not page.is_mask] for each in (every, inner)]
        pages = full[0] or full[1] or every
        if any(page.shaped[2:4] != pages[0].shaped[2:4] for page in pages):
            decoded.keep_only(0, len(pages))
            pages = pages[:1]
        check(pages[0].imagewidth, pages[0].imagelength, len(pages))
        for page in pages:
            # tifffile would fill in what is missing with black
            if not all(0 < at <= size - n for at, n in zip(page.dataoffsets, page.databytecounts, strict=True)):
                raise ValueError("some of its pixels are missing")
            decoded.add(_samples(page, decoded.notes))
    return decoded


def _samples(page: Any, notes: list[str]) -> Samples:
    import tifffile

    kind, bits = int(page.photometric), page.bitspersample
    if kind not in _CHANNELS or page.imagedepth > 1 or page.tags.valueof("InkSet", 1) != 1:
        raise Unsupported(f"a TIFF of the kind {getattr(page.photometric, 'name', kind)}. {_ADVICE}")
    if page.dtype is None or page.dtype.kind == "c" or page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise Unsupported(f"a TIFF with {bits}-bit samples in {page.compression!r}. {_ADVICE}")
    planes = page.asarray(squeeze=False)[:, 0]
    values = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    count = _CHANNELS[kind]
    colour, extras = values[..., :count], [*page.extrasamples] or [_STRAIGHT] * (values.shape[-1] - count)
    which = next((n for n, extra in enumerate(extras) if extra in (_PREMULTIPLIED, _STRAIGHT)), None)
    alpha = None if which is None else _integers(values[..., count + which, None], bits, notes)
    dtype = np.uint8 if np.max(bits) <= 8 else np.uint16

    if kind == _PALETTE:
        table = page.colormap.T.astype(np.uint16)
        table = table * 257 if table.max() < 256 else table  # some writers fill it with 8-bit values
        colour = (table >> 8 if dtype == np.uint8 else table).astype(dtype)[colour[..., 0].astype(np.intp)]
    elif kind in (_LAB, _ICC_LAB):
        colour = (from_lab(_lab(colour, kind)) * np.iinfo(dtype).max).round().astype(dtype)
    else:
        colour = _integers(colour, bits, notes)
    if kind == _YCBCR and (page.compression not in _JPEG or len(planes) > 1):  # else the codec has made it RGB
        if dtype != np.uint8:
            raise Unsupported(f"a YCbCr TIFF of {bits} bits. {_ADVICE}")
        colour = np.array(Image.frombytes("YCbCr", colour.shape[1::-1], colour.tobytes()).convert("RGB"))
    if which is not None and alpha is not None and extras[which] == _PREMULTIPLIED:
        top = np.iinfo(dtype).max
        colour = (colour * (np.float32(top) / alpha.clip(min=1))).round().clip(max=top).astype(dtype)
    profile = None if kind in (_LAB, _ICC_LAB) else page.iccprofile
    orientation = page.tags.valueof(Base.Orientation, 1)
    return Samples(~colour if kind == _WHITE_IS_ZERO else colour, alpha, profile, orientation=orientation)


def _integers(values: np.ndarray, bits: Any, notes: list[str]) -> np.ndarray:
    """Uint8 from up to 8 bits, and uint16 from more."""
    if values.dtype.kind == "u" and (bits in (8, 16) or isinstance(bits, tuple)):  # 5-6-5 comes scaled
        return values
    if values.dtype.kind == "f":
        values, top = np.nan_to_num(values.astype(np.float32)), 1.0
        if (outside := ((values < -0.02) | (values > 1.02)).mean()) > 0.5:
            raise Unsupported(f"a TIFF of floats from {values.min():g} to {values.max():g}, not 0 to 1. {_ADVICE}")
        if outside:
            notes.append("It is HDR, or has floats outside 0..1, and those were clipped.")
    elif values.dtype.kind == "i":
        if values.min() < 0:
            raise Unsupported(f"a TIFF with negative samples, which have no agreed black. {_ADVICE}")
        top = 65535 if bits == 32 and values.max() < 65536 else 2 ** (bits - 1) - 1  # Pillow keeps 16 bits in 32
    else:
        top = 2**bits - 1
    dtype = np.uint8 if bits <= 8 else np.uint16
    return np.asarray(((values.astype(np.float32) / np.float32(top)).clip(0, 1) * np.iinfo(dtype).max).round(), dtype)


def _lab(values: np.ndarray, kind: int) -> np.ndarray:
    if values.dtype.kind == "f":
        return values.astype(np.float32)
    step, unsigned = 256.0 ** (values.itemsize - 1), values.astype(f"u{values.itemsize}")
    sides = unsigned[..., 1:].astype(f"i{values.itemsize}") / step if kind == _LAB else unsigned[..., 1:] / step - 128
    return np.concatenate([unsigned[..., :1] * (100 / (256 * step - 1)), sides], -1).astype(np.float32)


def encode(picture: Picture) -> bytes:
    """Uncompressed. EXIF has the layout of a TIFF, so Pillow writes the tags of each page, even at 16 bits."""
    metadata, buffer = picture.metadata, io.BytesIO()
    height, width, channels = picture.pixels.shape[1:]
    with TiffImagePlugin.AppendingTiffWriter(buffer) as pages:
        for number, frame in enumerate(picture.pixels.cpu().numpy()):
            tags = Image.Exif() if number else metadata.exif()
            tags.endian = "<"
            described: dict[int, Any] = {
                Base.ImageWidth: width,
                Base.ImageLength: height,
                Base.BitsPerSample: (8 * frame.itemsize,) * channels,
                Base.Compression: 1,
                Base.PhotometricInterpretation: _RGB,
                Base.SamplesPerPixel: channels,
                Base.ExtraSamples: (_STRAIGHT,) * (channels - 3),
                Base.RowsPerStrip: height,
                Base.StripOffsets: (0,),  # from the end of the tags
                Base.StripByteCounts: (frame.nbytes,),
                Base.InterColorProfile: srgb_profile(),
            }
            described |= {} if number else {Base.XMLPacket: metadata.xmp_packet(), IPTC_TAG: metadata.iptc_block()}
            described |= {} if Base.XResolution in tags else _NO_RESOLUTION
            tags.update({tag: value for tag, value in described.items() if value})
            pages.write(tags.tobytes().removeprefix(b"Exif\0\0"))
            pages.write(frame.tobytes())
            pages.newFrame()
    return buffer.getvalue()
