"""Settings in words that can be typed back: for records, results, labels and advice. Free of torch."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any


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
