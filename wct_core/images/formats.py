"""The picture formats that we read and write. Free of torch and Pillow."""

from dataclasses import dataclass
from pathlib import PurePath

from ..errors import WCTError


@dataclass(frozen=True)
class Format:
    """`name` is Pillow's; `deep` formats hold 16 bits."""

    name: str
    suffixes: tuple[str, ...]
    alpha: bool = True
    frames: bool = True
    deep: bool = False


FORMATS = (
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), alpha=False, frames=False),
    Format("PNG", (".png", ".apng"), deep=True),
    Format("WEBP", (".webp",)),
    Format("TIFF", (".tif", ".tiff"), deep=True),
    Format("BMP", (".bmp",), alpha=False, frames=False),
    Format("GIF", (".gif",)),
    Format("AVIF", (".avif",)),
    Format("HEIF", (".heic", ".heif")),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
NAMES = ", ".join(each.suffixes[0][1:] for each in FORMATS)
DEFAULT_QUALITY = 95


def format_of(path: PurePath) -> Format:
    """The format that a file of this name is written in."""
    if path.suffix.lower() not in BY_SUFFIX:
        raise WCTError(f"Cannot tell a picture format from the name {path}. End it in one of: {NAMES}.")
    return BY_SUFFIX[path.suffix.lower()]
