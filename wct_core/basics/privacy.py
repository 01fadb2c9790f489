"""Takes private data out of what is sent on: places, contact details and the folders of this machine."""

import re
from typing import Any, TypeVar

T = TypeVar("T")

_PLACE = "gps geo location locations sublocation loci xyz latitude longitude altitude city province state country"
_CONTACT = "contact address adr email mail phone telephone tel postcode"
_PRIVATE_WORDS = frozenset(f"{_PLACE} {_CONTACT}".split())
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_DEGREES = r"\d{1,3}[.,]\d{2,}"
_ANGLE = r"""(?:\d{1,3}\s?(?:[^\x00-\x7f]|deg)[\d\s.,'"\u2032\u2033]{0,20}|\d{1,5}[.,]\d{2,}[°,\s]{0,2})"""
_POSITION = re.compile(
    "|".join(
        [
            rf"(?i:gps|gnss|rtk|\bhome)\s*[(\[]\W?[NSEW]?\W{{0,3}}{_DEGREES}",  # GPS (11.5755, 48.1372, 19)
            rf"(?i:(?<![a-z])(?:gps|geo|lat|lon|lng|latitude|longt?itude))[^\w\n]{{0,4}}[NSEW]?\s?{_DEGREES}",
            rf"{_ANGLE}[NS][\s,;/]*{_ANGLE}[EW]\b|{_ANGLE}[EW][\s,;/]*{_ANGLE}[NS]\b",  # 48°8'14"N 11°34'32"E
            rf"\b[NS]:?\s?{_ANGLE}[\s,;/]*[EW]:?\s?\d|\b[EW]:?\s?{_ANGLE}[\s,;/]*[NS]:?\s?\d",  # N48.1372 E11.5755
            r"[+-]\d\d\.\d+[+-]\d{3}\.\d+",  # ISO 6709
            r"(?<![\d.])(?!0\.\d+\W+0\.)\d{1,3}\.\d{4,}°?[\s,;/]+[+-]?\d{1,3}\.\d{4,}",  # two numbers, but no shares
        ]
    )
)

_ROOT = r"file:/+(?:[a-z]:[\\/])?|(?:\\\\[?.]\\)?[a-z]:[\\/]+|\\{2,}(?:\?\\)?|(?:~|\.\.)[\\/]+"
# A folder's name may hold spaces, so it is known by what it cannot hold: a file's suffix, a flag, a closing quote.
_FOLDER = (
    r"""(?!\s)(?:(?!\.[a-z][a-z\d]{1,3}[,.')]*\s|\s--\w|[":][\s,]|\s[a-z]:)[^\\/\n]){1,255}(?<![\s=(\['"`])[\\/]+"""
)
_FOLDERS = re.compile(
    rf"""(?P<address>\bhttps?://\S+)|(?<![\w.\\/<>)\]}}%-])(?:(?:{_ROOT})(?:{_FOLDER})*|(?:(?<!:)/)?/(?:{_FOLDER})+)"""
    r"""(?=[^\s'"`\\/])(?![.,:;)](?:\s|$))""",
    re.IGNORECASE,
)


def is_private(key: str) -> bool:
    """Whether an EXIF, XMP, IPTC or video tag of this name holds a place or contact details."""
    return not _PRIVATE_WORDS.isdisjoint(word.lower() for word in _WORD.findall(key))


def holds_position(text: str) -> bool:
    """Whether it gives coordinates, as drones and dashboard cameras write them in subtitles and captions."""
    return bool(_POSITION.search(text))


def without_paths(value: T) -> T:
    """A copy of a text or a JSON document, with each POSIX, Windows or UNC path cut down to its last name."""
    bare: Any = value
    if isinstance(value, str):
        bare = _FOLDERS.sub(lambda found: found["address"] or "", value)
    elif isinstance(value, dict):
        bare = {without_paths(key): without_paths(each) for key, each in value.items()}
    elif isinstance(value, list | tuple):
        bare = [without_paths(each) for each in value]
    return bare  # type: ignore[no-any-return]


def scrubbed(caption: str) -> str:
    """What may be sent on of a title, a caption or a keyword: nothing, if it gives coordinates."""
    return "" if holds_position(caption) else without_paths(caption)
