"""The looks that earlier releases wrote."""

import shlex

from ..basics.versions import Document
from .settings import DECLARED, STATISTICS

Options = list[tuple[str, list[str]]]


def described_by(command: str) -> Document:
    """Version 1 of the look of a result of release 1.1.0, which holds only its command line."""
    flags = dict(_options(command))
    settings = {name: each[0] if each else True for name, each in flags.items() if name in DECLARED}
    measured = str(settings.get("statistics", "frame"))
    picture = None if measured in STATISTICS or measured.isdecimal() else settings.pop("statistics")
    return {
        "version": 1,
        "way": command.split()[1],
        "settings": settings,
        "video_motion": "no_motion" not in flags,
        "styles": [_credit(name) for name in flags.get("style", ())],
        "weights": flags.get("blend"),
        "statistics": picture and {"name": picture, "sha256": ""},
        "model": {"name": "".join(flags.get("model", "")), "fingerprint": "unknown" * ("model" in flags)},
        "masks": [name for name in ("mask", "style_mask", "faithful", "within") if name in flags],
    }


def with_masks(look: Document) -> Document:
    """Version 1 says only that there were masks. A result's `command` line says which."""
    options = _options(look.get("command", "")) if look["masks"] else []
    flags = {name: each[0] if each else True for name, each in options}
    regions = []
    for mask, *pairs in (each for name, each in options if name == "within"):
        own = dict(pair.split("=", 1) for pair in pairs)
        regions.append({"mask": mask, "style": _credit(own.pop("style")) if "style" in own else None, "settings": own})
    whole, settings = "onto" not in flags, dict(look["settings"])
    if "command" not in look and settings["wrap"] == "none":  # a look file's, where it was the default
        settings["wrap"] = "auto"
    return look | {
        "settings": settings | {"invert_mask": whole and "invert_mask" in flags},
        "styles": [style | {"mask": flags.get("style_mask")} for style in look["styles"]],
        "masks": {name: flags[name] for name in ("mask", "faithful") if name in flags and (whole or name != "mask")},
        "regions": [each for each in regions if whole or not each["style"]],
    }


def _credit(name: str) -> Document:
    return {"name": name, "sha256": "", "preset": name, "mask": None}


def _options(command: str) -> Options:
    options: Options = []
    for word in shlex.split(command):
        if word.startswith("--"):
            options.append((word[2:].replace("-", "_"), []))
        elif options:
            options[-1][1].append(word)
    return options
