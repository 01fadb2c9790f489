"""Settings in words that can be typed back: for records, results, labels and advice. Free of torch."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from ..basics.checks import DEFAULT_MODEL
from .settings import DECLARED, Settings, offered_by


def stated(
    command: str,
    settings: Settings,
    styles: Sequence[object],
    regions: Sequence[Sequence[Any]] = (),
    blend: Sequence[float] | None = None,
    **named: object,
) -> str:
    """How a result was made, as a command line without its input and output.

    Each region is a mask, a style or None, and perhaps its own settings. `named` are further options, or None.
    """
    words = ["--style", *map(bare, styles)] if styles else []
    words += ["--blend", *(f"{each:g}" for each in blend)] if blend else []
    options = {name: bare(value) for name, value in named.items() if value is not None}
    words += as_flags({name: value for name, value in options.items() if (name, value) != ("model", DEFAULT_MODEL)})
    for mask, style, *own in regions:
        pairs = dict(*own) | ({} if style is None else {"style": bare(style)})
        words += ["--within", bare(mask), *(f"{name}={value}" for name, value in pairs.items())]
    values = {name: getattr(settings, name) for name in offered_by(command)}
    shown = {
        name: each for name, each in values.items() if not DECLARED[name].advanced or each != DECLARED[name].default
    }
    return typed(["wct", command, *words, *as_flags(shown)])


def bare(value: object) -> str:
    """A file goes by its name alone, since results are passed on to others. What has no name is PICTURE."""
    name = value if isinstance(value, str | int | os.PathLike) else getattr(value, "name", None)
    return os.path.basename(os.path.abspath(str(name))) if name else "PICTURE"


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """The words of a command line that give these settings."""
    words = []
    for name, value in values.items():
        text = ",".join(f"{each:.10g}" for each in value) if isinstance(value, tuple) else value
        flag = f"--{name.replace('_', '-')}"
        if value is not None and value is not False:
            words += [flag] if value is True else [flag, f"{text:.10g}" if isinstance(text, float) else str(text)]
    return words


def typed(words: Sequence[str]) -> str:
    """Words as this system's shell needs them."""
    return " ".join(word if re.fullmatch(r"[\w./:=,+-]+", word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    escaped = subprocess.list2cmdline([word])
    return escaped if escaped.startswith('"') else f'"{escaped}"'  # for & and its like, too
