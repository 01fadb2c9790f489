"""The ways of painting, a row each, and the settings that each command offers. Free of torch, for `wct --help`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..basics.errors import WCTError
from .settings import DECLARED, Setting, Settings

_SHARED = (
    "strength opacity color_amount stroke_size style_scale keep_colors motion seed statistics feather invert_mask wrap"
)


@dataclass(frozen=True)
class Way:
    """`loop` is its class in pipeline/ways/`name`.py. A way that lays `pieces` needs the style's pictures, takes a
    faithful mask, and can repaint a part. Raise its `revision` whenever its pictures change, as they do with the
    scene model's weights, so that a half-done clip is begun again.
    """

    name: str
    loop: str
    settings: str
    pieces: bool
    revision: int
    summary: str


BRUSH = Way(
    "brush",
    "BrushLoop",
    f"{_SHARED} abstraction effort faces skin backdrop medium print_size dpi bleed",
    pieces=True,
    revision=5,
    summary="turn pictures, videos or whole folders into paintings, subject and all",
)
PAINT = Way(
    "paint",
    "PaintLoop",
    f"{_SHARED} abstraction refine method",
    pieces=True,
    revision=5,
    summary="paint them with pieces of a style, and keep the photo's own edges",
)
STYLIZE = Way(
    "stylize",
    "StylizeLoop",
    f"{_SHARED} photo method levels level_strengths chain grain",
    pieces=False,
    revision=3,
    summary="give them a style's palette and grain, at once",
)
WAYS = {way.name: way for way in (BRUSH, PAINT, STYLIZE)}
_OFFERS = {name: way.settings for name, way in WAYS.items()} | {
    "texture": "stroke_size style_scale strokes brush seamless method levels level_strengths chain grain seed",
    "compare": "strength levels level_strengths chain grain seed",
    "lut": "strength opacity method",
    "score": "levels",
}


def offered_by(command: str) -> dict[str, Setting]:
    return {name: setting for name, setting in DECLARED.items() if name in _OFFERS.get(command, "").split()}


SHEET_WAYS = ("auto", *WAYS)
_UNSEEN = "motion", "statistics", "wrap", "print_size", "dpi", "bleed"  # in one small picture
SHEET_SETTINGS = tuple({name: 0 for way in WAYS for name in offered_by(way) if name not in _UNSEEN})


def settings_for(command: str, values: Mapping[str, Any]) -> Settings:
    """Refuses a setting that the command would ignore. Those of `stylize` hold for the commands that build on it."""
    known = offered_by(command) | (offered_by("stylize") if command in ("texture", "compare") else {})
    if foreign := [name for name in values if name not in known]:
        raise WCTError(f"{command} has no setting {foreign[0]}. Its settings are: {', '.join(known)}.")
    return Settings(**values)
