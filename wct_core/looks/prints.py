"""The size of a print, from words such as 40x50cm. Free of torch, for `wct --help`."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ..basics.checks import MAX_PIXELS, MAX_SIDE
from ..basics.errors import WCTError

PER_INCH = {"cm": 2.54, "mm": 25.4, "in": 1.0}
PAPERS = {"a0": "841x1189mm", "a1": "594x841mm", "a2": "420x594mm", "a3": "297x420mm", "a4": "210x297mm"}
PAPERS |= {"a5": "148x210mm", "a6": "105x148mm"}
LEAST_SIDE, LEAST_DPI, MOST_DPI = 64, 36, 2400
STILLS_ONLY = "A print is one still picture. For a clip or an animation, set its size to none (--print none)."
_NUMBER, _UNIT = r"([0-9]{1,6}(?:[.,][0-9]{1,4})?|\.[0-9]{1,4})", "(cm|mm|in)"


def print_size(value: Any) -> str:
    """Spelt canonically, with the short side first, since the photo decides which is the width. Empty for no print."""
    text = _plain(value)
    turned = next((word for word in ("portrait", "landscape") if text.endswith(word)), "")
    size = text.removesuffix(turned).rstrip("-,")
    found = re.fullmatch(rf"{_NUMBER}{_UNIT}?[x\u00d7*]{_NUMBER}{_UNIT}", PAPERS.get(size, size))
    if found and found[2] in (None, found[4]):
        short, long = sorted(map(_number, (found[1], found[3])))
        if short:
            return f"{short:.10g}x{long:.10g}{found[4]}{f'-{turned}' if turned else ''}"
    if text in ("", "none"):
        return ""
    raise WCTError(
        f"The print size is {value!r}. Give both sides in cm, mm or in, such as 40x50cm or 16x20in, or A0 to A6."
    )


def bleed(value: Any) -> str:
    """Spelt canonically. Empty for none."""
    if found := re.fullmatch(_NUMBER + _UNIT, text := _plain(value)):
        return f"{length:.10g}{found[2]}" if (length := _number(found[1])) else ""
    if text in ("", "none", "0", "0.0"):
        return ""
    raise WCTError(f"bleed is {value!r}. Give a length in cm, mm or in, such as 3cm or 0.125in.")


@dataclass(frozen=True)
class Print:
    """In pixels. The `bleed` is added on every side. `turned` is portrait, landscape, or empty to suit the photo."""

    short: int
    long: int
    bleed: int
    dpi: int
    turned: str

    @staticmethod
    def of(size: str, dpi: int, bleed: str) -> "Print":
        """From canonical words. One past the limit is refused."""
        sides, _, turned = size.partition("-")
        inches = [float(side) / PER_INCH[sides[-2:]] for side in sides[:-2].split("x")]
        margin = float(bleed[:-2]) / PER_INCH[bleed[-2:]] if bleed else 0
        short, long, edge = (round(length * dpi) for length in (*inches, margin))
        width, height = short + 2 * edge, long + 2 * edge
        said = f"A print of {size}{f' with a bleed of {bleed}' * bool(bleed)} at {dpi} DPI is {width}x{height} pixels"
        if short < LEAST_SIDE:
            raise WCTError(f"{said}, which is too small to paint. Check the unit, or raise dpi.")
        if 2 * edge > short:
            raise WCTError(f"A bleed of {bleed} is more than half the side of a print of {size}. Check the unit.")
        if width * height > MAX_PIXELS or height > MAX_SIDE:
            most = int(0.99 * dpi * min(math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / height))
            remedy = f"Lower dpi to {most} or less, or ask" if most >= LEAST_DPI else "Ask"
            raise WCTError(
                f"{said}, and the limit is {MAX_PIXELS / 1e6:g} megapixels, with {MAX_SIDE} to a side. "
                f"{remedy} for a smaller print."
            )
        return Print(short, long, edge, dpi, turned)

    def size(self, landscape: bool, bleed: bool = True) -> tuple[int, int]:
        """Its height and width."""
        short, long = (side + 2 * self.bleed * bleed for side in (self.short, self.long))
        return (short, long) if landscape else (long, short)


def _plain(value: Any) -> str:
    return re.sub(r'inch(es)?|["″”]', "in", "".join(str(value).lower().split()))


def _number(text: str) -> float:
    return float(text.replace(",", "."))
