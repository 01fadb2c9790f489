"""The EXIF values that a result keeps: when it was taken, by whom and with what. Never where."""

from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

SOFTWARE = "comfy-wct"
MAIN = (Base.ImageDescription, Base.Make, Base.Model, Base.DateTime, Base.Artist, Base.Copyright)
CAPTURE = (
    Base.DateTimeOriginal,
    Base.DateTimeDigitized,
    Base.OffsetTime,
    Base.OffsetTimeOriginal,
    Base.OffsetTimeDigitized,
    Base.SubsecTimeOriginal,
)
_PNG_TEXTS = {"Copyright": Base.Copyright, "Author": Base.Artist}


def read_tags(image: Image.Image) -> dict[int, bytes]:
    """The kept values, as the bytes that the file had."""
    tags = {int(tag): str(image.info[key]).encode() for key, tag in _PNG_TEXTS.items() if key in image.info}
    exif = image.getexif()
    found: dict[int, Any] = {**exif, **exif.get_ifd(IFD.Exif)}
    for tag in (*MAIN, *CAPTURE):
        if isinstance(found.get(tag), str):  # Pillow reads these as Latin-1, and would write them as ASCII
            tags[int(tag)] = found[tag].encode("latin-1", "replace")
    return tags


def as_exif(tags: dict[int, bytes]) -> Image.Exif:
    exif = Image.Exif()
    exif.update({tag: value for tag, value in tags.items() if tag in MAIN} | {Base.Software: SOFTWARE})
    # Pillow knows no types for these, and would store bytes as something other than text.
    if capture := {tag: value.decode("latin-1") for tag, value in tags.items() if tag in CAPTURE}:
        exif[IFD.Exif] = capture
    return exif
