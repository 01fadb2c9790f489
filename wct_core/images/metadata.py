"""What a result keeps of its photo: who took it, when and with what, its rights, words and print size. Never where."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import IFDRational

from ..basics.privacy import scrubbed
from . import xmp

SOFTWARE = "comfy-wct"
IPTC_TAG, IPTC_RESOURCE = 33723, 0x0404
_UTF8 = b"\x1b%G"  # as IPTC names it


def _tags(names: str) -> tuple[int, ...]:
    return tuple(int(Base[name]) for name in names.split())


_TEXTS = _tags("ImageDescription Make Model DateTime Artist Copyright")
_RATINGS = _tags("Rating RatingPercent")
_WINDOWS = _tags("XPTitle XPComment XPAuthor XPKeywords XPSubject")
_CAPTURE = _tags(
    "DateTimeOriginal DateTimeDigitized OffsetTime OffsetTimeOriginal OffsetTimeDigitized SubsecTimeOriginal LensMake "
    "LensModel LensSpecification FocalLength FocalLengthIn35mmFilm ExposureTime FNumber ISOSpeedRatings "
    "ExposureBiasValue ExposureProgram MeteringMode Flash WhiteBalance"
)
_SIZE = _tags("XResolution YResolution ResolutionUnit Orientation")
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
_AS_XMP: dict[int, str] = {  # the EXIF tags that say the same as an XMP property
    **dict.fromkeys(_tags("Artist XPAuthor"), "dc:creator"),
    **dict.fromkeys(_RATINGS, "xmp:Rating"),
    Base.XPTitle: "dc:title",
    Base.XPKeywords: "dc:subject",
    Base.Copyright: "dc:rights",
    Base.ImageDescription: "dc:description",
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
    def of(image: Image.Image) -> Metadata:
        found: dict[int, Any] = {}
        info, iptc = image.info, list[tuple[int, str]]()
        with contextlib.suppress(*Metadata.DAMAGE):
            exif = image.getexif()
            found |= {tag: exif[tag] for tag in (*_TEXTS, *_RATINGS, *_WINDOWS, *_CAPTURE, *_SIZE) if tag in exif}
            found |= exif.get_ifd(IFD.Exif)
        with contextlib.suppress(*Metadata.DAMAGE):
            iptc += [(number, public) for number, text in _datasets(image) if (public := scrubbed(text))]
        texts = {int(tag): str(info[key]).encode() for key, tag in _PNG_TEXTS.items() if key in info}
        # Pillow reads text as Latin-1, and would write it as ASCII.
        texts |= {tag: found[tag].encode("latin-1", "replace") for tag in _TEXTS if isinstance(found.get(tag), str)}
        texts |= {tag: found[tag] for tag in _WINDOWS if isinstance(found.get(tag), bytes)}
        main: dict[int, Any] = {tag: data for tag, text in texts.items() if (data := _scrubbed(tag, text))}
        main |= {tag: found[tag] for tag in _RATINGS if found.get(tag) in range(101)}
        capture = {tag: found[tag] for tag in _CAPTURE if tag in found and _is_writable(tag, found[tag])}
        properties, ours = xmp.kept(info.get("xmp") or b"")
        if isinstance(comment := info.get("comment"), bytes) and comment.startswith(b"wct "):  # a GIF holds no XMP
            ours = split_comment(comment.decode(errors="replace"))
        return Metadata(main, capture, properties, tuple(iptc), _dpi(info, found), **ours)

    def over(self, other: Metadata) -> Metadata:
        """These tags, and those of `other` that they lack. A title counts as one in EXIF, XMP and IPTC alike."""
        said = {*(_AS_XMP.get(tag, tag) for tag in self.main), *map(xmp.name_of, self.xmp)}
        said |= {_IPTC[number] for number, _ in self.iptc}
        return replace(
            self,
            main={tag: value for tag, value in other.main.items() if _AS_XMP.get(tag, tag) not in said} | self.main,
            capture=other.capture | self.capture,
            xmp=(*self.xmp, *(each for each in other.xmp if xmp.name_of(each) not in said)),
            iptc=(*self.iptc, *(each for each in other.iptc if _IPTC[each[0]] not in said)),
            dpi=self.dpi or other.dpi,
        )

    def printed(self, dpi: int | None) -> Metadata:
        """For a print at this resolution, if any. Being cropped, that is no panorama."""
        flat = tuple(each for each in self.xmp if not xmp.name_of(each).startswith("GPano:"))
        return replace(self, dpi=(dpi, dpi), xmp=flat) if dpi else self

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
        datasets = [(1, 90, _UTF8), (2, 0, b"\0\4"), *((2, n, text.encode()[:32767]) for n, text in self.iptc)]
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


def _scrubbed(tag: int, text: bytes) -> bytes:
    codec = ("utf-16-le", "ignore") if tag in _WINDOWS else ("utf-8", "surrogateescape")
    return scrubbed(text.decode(*codec)).encode(*codec)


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


def _datasets(image: Image.Image) -> Iterator[tuple[int, str]]:
    holder: Any = image
    if image.format != "TIFF":  # Pillow reads the block in `info` only for a JPEG, but our results have one too
        holder = JpegImageFile.__new__(JpegImageFile)
        holder.info = image.info
    found = IptcImagePlugin.getiptcinfo(holder) or {}
    encoding = "utf-8" if found.get((1, 90)) == _UTF8 else "cp1252"
    for number in _IPTC:
        texts = found.get((2, number))
        for text in filter(None, texts if isinstance(texts, list) else [texts]):
            yield number, text.decode(encoding, "replace")
