"""What a result keeps of its photo: who took it, when and with what, its rights, words and print size. Never where."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational

from . import xmp

SOFTWARE = "comfy-wct"
IPTC_TAG, IPTC_RESOURCE = 33723, 0x0404


def _tags(names: str) -> tuple[int, ...]:
    return tuple(int(Base[name]) for name in names.split())


TEXTS = _tags("ImageDescription Make Model DateTime Artist Copyright")
_RATINGS = _tags("Rating RatingPercent")
_WINDOWS = _tags("XPTitle XPComment XPAuthor XPKeywords XPSubject")
_CAPTURE = _tags(
    "DateTimeOriginal DateTimeDigitized OffsetTime OffsetTimeOriginal OffsetTimeDigitized SubsecTimeOriginal LensMake "
    "LensModel LensSpecification FocalLength FocalLengthIn35mmFilm ExposureTime FNumber ISOSpeedRatings "
    "ExposureBiasValue ExposureProgram MeteringMode Flash WhiteBalance"
)
_PNG_TEXTS = {"Copyright": Base.Copyright, "Author": Base.Artist, "Description": Base.ImageDescription}
_IPTC = {  # the datasets of record 2 that are kept, and their XMP names, for formats that hold no IPTC
    5: "dc:title",
    25: "dc:subject",
    80: "dc:creator",
    105: "photoshop:Headline",
    110: "photoshop:Credit",
    115: "photoshop:Source",
    116: "dc:rights",
    120: "dc:description",
}


@dataclass(frozen=True)
class Metadata:
    """`main` and `capture` are EXIF values by number, with text as bytes. `xmp` holds the kept properties as XML,
    and `iptc` pairs of dataset and text. `settings` says how the picture was painted, as a command line, and
    `look` as JSON.
    """

    main: dict[int, Any] = field(default_factory=dict)
    capture: dict[int, Any] = field(default_factory=dict)
    xmp: tuple[bytes, ...] = ()
    iptc: tuple[tuple[int, str], ...] = ()
    dpi: tuple[float, float] | None = None
    settings: str = ""
    look: str = ""

    # Broken tags are no reason to refuse a picture.
    DAMAGE: ClassVar = (OSError, SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, struct.error)

    @staticmethod
    def of(read_exif: Callable[[], Image.Exif], info: Mapping[Any, Any]) -> Metadata:
        """From a Pillow image's `getexif` and `info`."""
        found: dict[int, Any] = {}
        with contextlib.suppress(*Metadata.DAMAGE):
            found |= (exif := read_exif())
            found |= exif.get_ifd(IFD.Exif)
        main: dict[int, Any] = {int(tag): str(info[key]).encode() for key, tag in _PNG_TEXTS.items() if key in info}
        # Pillow reads text as Latin-1, and would write it as ASCII.
        main |= {tag: found[tag].encode("latin-1", "replace") for tag in TEXTS if isinstance(found.get(tag), str)}
        main |= {tag: found[tag] for tag in _RATINGS if found.get(tag) in range(101)}
        main |= {tag: found[tag] for tag in _WINDOWS if isinstance(found.get(tag), bytes)}
        capture = {tag: found[tag] for tag in _CAPTURE if tag in found and _is_writable(tag, found[tag])}
        properties, ours = xmp.kept(info.get("xmp") or found.get(Base.XMLPacket) or b"")
        iptc = tuple(_datasets(info.get("photoshop", {}).get(IPTC_RESOURCE) or found.get(IPTC_TAG) or b""))
        if isinstance(comment := info.get("comment"), bytes) and comment.startswith(b"wct "):  # a GIF holds no XMP
            ours = split_comment(comment.decode(errors="replace"))
        return Metadata(main, capture, properties, iptc, _dpi(info, found), **ours)

    def exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.update(self.main | {Base.Software: SOFTWARE})
        if self.dpi:
            exif.update({Base.XResolution: self.dpi[0], Base.YResolution: self.dpi[1], Base.ResolutionUnit: 2})
        exif.get_ifd(IFD.Exif).update(self.capture | {Base.ExifVersion: b"0232", Base.ColorSpace: 1})  # sRGB
        return exif

    def comment(self) -> str:
        """For formats that hold no XMP."""
        return f"{self.settings}\n{self.look}".strip()

    def xmp_packet(self) -> bytes:
        ours = ("wct:Settings", self.settings), ("wct:Look", self.look)
        return xmp.packet(
            self.xmp,
            [(_IPTC[number], text) for number, text in self.iptc] + [(name, text) for name, text in ours if text],
        )

    def iptc_block(self) -> bytes:
        """In UTF-8, and saying so."""
        datasets = [(1, 90, b"\x1b%G"), (2, 0, b"\0\4"), *((2, n, text.encode()[:32767]) for n, text in self.iptc)]
        block = b"".join(struct.pack(">BBBH", 0x1C, record, n, len(data)) + data for record, n, data in datasets)
        return block + bytes(-len(block) % 4) if self.iptc else b""

    def info(self) -> dict[Any, Any]:
        """As a Pillow image's `info`, from which `of` reads it back."""
        info = {"exif": self.exif().tobytes(), "xmp": self.xmp_packet(), "dpi": self.dpi}
        info["photoshop"] = self.iptc and {IPTC_RESOURCE: self.iptc_block()}  # type: ignore[assignment]
        return {key: value for key, value in info.items() if value}


def split_comment(comment: str) -> dict[str, Any]:
    """The `settings` and the `look` of `Metadata.comment`."""
    settings, brace, rest = comment.rpartition('\n{"')
    return {"settings": settings, "look": brace[1:] + rest} if brace else {"settings": comment}


def _is_writable(tag: int, value: Any) -> bool:
    probe = Image.Exif()
    probe[IFD.Exif] = {tag: value}
    with contextlib.suppress(*Metadata.DAMAGE):
        return bool(probe.tobytes())
    return False


def _dpi(info: Mapping[Any, Any], found: dict[int, Any]) -> tuple[float, float] | None:
    per_unit = {2: 1, 3: 2.54}.get(found.get(Base.ResolutionUnit, 2), 0)
    values = [found.get(Base.XResolution), found.get(Base.YResolution)]
    if not (per_unit and all(isinstance(each, IFDRational | int | float) for each in values)):
        values, per_unit = list(info.get("dpi", (0, 0))), 1
    across, down = (round(float(each or 0) * per_unit, 1) for each in values)
    if not (1 < across < 65536 and 1 < down < 65536):
        return None
    return (down, across) if found.get(Base.Orientation) in (5, 6, 7, 8) else (across, down)


def _datasets(block: Any) -> Iterator[tuple[int, str]]:
    if isinstance(block, tuple):  # Photoshop declares the bytes as 32-bit numbers, in the file's byte order
        orders = (struct.pack(f"{order}{len(block)}I", *block) for order in "<>")
        block = next((each for each in orders if each.startswith(b"\x1c")), b"")
    at = 0
    while isinstance(block, bytes) and block[at : at + 1] == b"\x1c" and at + 5 <= len(block):
        record, number, length = struct.unpack_from(">BBH", block, at + 1)
        data, at = block[at + 5 : at + 5 + length], at + 5 + length
        if record == 2 and number in _IPTC:
            text = data.decode(errors="replace")  # few files say which they are in: UTF-8, or else Windows' Latin
            yield number, data.decode("cp1252", "replace") if "\ufffd" in text else text
