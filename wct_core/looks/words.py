"""Settings in words that can be typed back: for records, results, labels and advice. Free of torch."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any


def flag_of(name: str) -> str:
    return "--print" if name == "print_size" else f"--{name.replace('_', '-')}"


def as_flags(values: Mapping[str, Any]) -> list[str]:
    """The words of a command line that give these settings."""
    words = []
    for name, value in values.items():
        if value is not None and value is not False and value != "":
            words += [flag_of(name)] if value is True else [flag_of(name), as_text(value)]
    return words


def as_text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def typed(words: Sequence[str]) -> str:
    """Words as this system's shell needs them."""
    return " ".join(word if re.fullmatch(r"[\w./:=,+-]+", word) else _quoted(word) for word in words)


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    escaped = subprocess.list2cmdline([word])
    return escaped if escaped.startswith('"') else f'"{escaped}"'  # for & and its like, too
