"""Text on pictures. Pillow's own font has little more than ASCII, so other letters come from the system's fonts."""

import contextlib
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import cast

from PIL import ImageDraw, ImageFont
from PIL.ImageFont import FreeTypeFont

SIZE, SPACING = 16, 2
NO_LETTER = "\uffff"  # each font draws its box for this
SYSTEM_FONTS = (  # Pillow finds them by these names
    *("segoeui.ttf", "msyh.ttc", "malgun.ttf", "Nirmala.ttf", "Nirmala.ttc", "LeelawUI.ttf", "seguiemj.ttf"),  # Windows
    *("Helvetica.ttc", "Arial Unicode.ttf", "Hiragino Sans GB.ttc", "AppleSDGothicNeo.ttc"),  # macOS
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "NotoSansCJK-Regular.ttc"),  # Linux
    *("NotoSansCJK-VF.ttc", "wqy-microhei.ttc", "wqy-zenhei.ttc", "DroidSansFallbackFull.ttf", "unifont.otf"),
)


def line_width(line: str) -> float:
    return sum(font.getlength(text) + SPACING for text, font in _runs(line)) - SPACING


def draw_line(draw: ImageDraw.ImageDraw, line: str, left: float, baseline: int, colour: str) -> None:
    for text, font in _runs(line):
        draw.text((left, baseline), text, colour, font, anchor="ls")
        left += font.getlength(text) + SPACING


def _runs(line: str) -> Iterator[tuple[str, FreeTypeFont]]:
    """The line in parts of one font each. The font that has most of it comes first, so that words look whole."""
    line = unicodedata.normalize("NFC", line)
    fonts = [_own_font(), *(() if line.isascii() else _system_fonts())]
    letters = "".join(each if any(_has(font, each) for font in fonts) else _in_ascii(each) for each in line)
    fonts.sort(key=lambda font: sum(not _has(font, each) for each in letters if each < "\u2e80"))  # up to Chinese
    for font, run in groupby(letters, lambda each: next((font for font in fonts if _has(font, each)), fonts[0])):
        for text in re.split("(?<=-)(?=-)", "".join(run)):  # or the two hyphens of an option would merge into a dash
            yield text, font


def _in_ascii(letter: str) -> str:
    """For a letter that no font has: the letter without its accent, or else its number, so that names still differ."""
    return unicodedata.normalize("NFKD", letter).encode("ascii", "ignore").decode() or ascii(letter)[1:-1]


@cache
def _has(font: FreeTypeFont, letter: str) -> bool:
    return letter == " " or bytes(font.getmask(letter)) != bytes(font.getmask(NO_LETTER))


@cache
def _own_font() -> FreeTypeFont:
    return cast(FreeTypeFont, ImageFont.load_default(SIZE))


@cache
def _system_fonts() -> list[FreeTypeFont]:
    fonts = []
    for name in SYSTEM_FONTS:
        with contextlib.suppress(OSError):
            fonts.append(ImageFont.truetype(name, SIZE))
    return fonts
