"""What reads the records of earlier releases, so that their finished results stay finished. Nothing here changes."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import hashed
from ...wct_core.basics.versions import Document, Versions
from ...wct_core.images.masks import Selection
from ...wct_core.looks.kept import read_look
from ...wct_core.looks.look import Look
from ...wct_core.looks.settings import DECLARED
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from .jobs import Source, place_key, shareable
from .keys import result_key
from .options import Options

MAKERS_OF_1_0_0 = ("wct stylize", "wct run")  # its records do not say which

# The defaults of those releases, which need not be today's.
_DEFAULTS_1_0_0 = {
    "strength": 1.0, "stroke_size": 1.0, "keep_colors": False, "photo": False, "method": "zca", "levels": None,
    "level_strengths": None, "chain": "single-pass", "grain": 1.0, "seed": 0, "statistics": "frame",
}  # fmt: skip
_LEFT_OUT = _DEFAULTS_1_0_0 | {
    "abstraction": 0.3, "opacity": 1, "color_amount": 1, "refine": 1, "style_scale": 1, "motion": False, "feather": 0,
    "invert_mask": False, "wrap": "none",
}  # fmt: skip
_DEFAULTS_1_2_0 = _LEFT_OUT | {"effort": "normal", "faces": 0.8, "skin": 0.8}


def drop_paths(entry: Document) -> Document:
    """Version 1 of a record's line held the input's absolute path, and no revision."""
    path = str(entry.get("input", ""))
    name = PureWindowsPath(path).name  # it knows both kinds of slash
    told = {key: entry[key] for key in ("command", "look", "error", "notes", "scores") if key in entry}
    added = {"version": 2, "input": name, "input_places": [place_key(path)], "revision": 1}
    return {**entry, **shareable(told, path), **added}


RECORD_VERSIONS = Versions((drop_paths,))


def key_of_1_0_0(options: Options, facts: Any, files: Iterable[Path | None]) -> str:
    return hashed(["1.0.0", options.quality, options.max_size, options.precision, facts, list(files)])


def look_key_of_1_0_0(look: Look, sample: Sequence[Source], options: Options) -> str:
    """Empty, unless that release could paint this look."""
    own = _changed(look, options)
    later = own.keys() - _DEFAULTS_1_0_0.keys() or look.reference or any(each.settings for each in look.regions)
    words = any(isinstance(mask, Selection) for mask in (*look.masks.values(), *(each.mask for each in look.regions)))
    if options.command != "stylize" or later or words:
        return ""
    files = [file for style in look.styles for file in style.files]
    regional = [file for _, style, _ in look.regions if style for file in style.files]
    listed = [*files, look.mask, look.style_mask, *(region.mask for region in look.regions), *regional]
    settings, stamps = _DEFAULTS_1_0_0 | own, [(each.size, each.mtime_ns) for each in sample]
    return key_of_1_0_0(
        options, [settings, digest(load_model(look.model).network.state_dict()), look.weights, stamps], listed
    )


def look_of_1_2_0(look: Look, options: Options) -> Look:
    """What the same command painted then. An earlier result or a look file gave all its settings, and no masks."""
    with contextlib.suppress(WCTError):
        kept = read_look(look.kept_in or look.onto)
        values = {name: value for name, value in kept.values.items() if name in ("wrap", "motion", "statistics")}
        values |= {"invert_mask": False}
        settings = replace(look.settings, **{name: v for name, v in values.items() if name not in options.typed})
        masks: dict[str, Any] = {name: None for name in look.masks if name not in options.typed}
        regions = look.regions if "within" in options.typed or "region" in options.typed else ()
        return replace(look, settings=settings, regions=regions, **masks) if kept.way == look.way.name else look
    return look


def look_key_of_1_2_0(look: Look, facts: Sequence[Any], options: Options) -> str:
    """Release 1.1.0 had the same. `facts` are those of `keys.look_facts`."""
    return result_key(options, [{name: v for name, v in _changed(look, options).items() if name != "motion"}, *facts])


def _changed(look: Look, options: Options) -> dict[str, Any]:
    """The settings that the same command had in those releases' keys: what was not typed had their default."""
    values = {}
    for name, value in look.values.items():
        if value != DECLARED[name].default or (name in options.typed and name in _DEFAULTS_1_2_0):
            values[name] = value
        elif name in _DEFAULTS_1_2_0:
            values[name] = _DEFAULTS_1_2_0[name]
    return {name: value for name, value in values.items() if (name, value) not in _LEFT_OUT.items()}
