"""What may be replaced without --overwrite.

A file is replaced only by the subcommand that wrote it, for the same input, and only if it is untouched since. A trial
never replaces a fuller result. A folder's record knows who wrote each file, and a single file's seal does.
"""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import seen_from
from ...wct_core.basics.storage import file_hash, hashed
from ...wct_core.images.formats import is_video
from ...wct_core.images.metadata import split_comment
from ...wct_core.images.read import read_picture
from ...wct_core.looks.settings import DECLARED
from .reader import still

REMEDY = "Choose another output, or pass --overwrite."
EFFORT = DECLARED["effort"]


class Origin(NamedTuple):
    """Who writes a file: a command line without its input and output, and that input."""

    command: str
    input: str | Path


def maker(command: str) -> str:
    """The subcommand. A mend is made from the painting that it mends too, so that is named as well."""
    return " ".join([*command.split()[:2], *(f"--onto {name}" for name in _values(command, "--onto"))])


def seal(path: Path, origin: Origin, sha256: str = "", staged: Path | None = None) -> None:
    """Makes the microseconds of the file's time a hash of its contents, its place and its origin. It may still be
    `staged` under another name.
    """
    with contextlib.suppress(OSError):
        mark = _mark(path, origin, sha256 or file_hash(path))
        os.utime(staged or path, ns=(time.time_ns(), (int(time.time()) - 1) * 10**9 + mark))


def is_sealed(path: Path, origin: Origin) -> bool:
    """Whether it is of this origin, and untouched since. Always false where times are coarse, as on FAT."""
    return path.is_file() and path.stat().st_mtime_ns % 10**9 == _mark(path, origin, file_hash(path))


def _mark(path: Path, origin: Origin, sha256: str) -> int:
    """The input and the result may move together."""
    places = seen_from(Path(origin.input).parent, path), seen_from(path.parent, origin.input)
    return 1000 * (1 + int(hashed([sha256, maker(origin.command), places]), 16) % 999_999)


def check_no_trial(path: Path, command: str, earlier: str | None) -> None:
    """Refuses a `command` that does less than the `earlier` one that wrote `path`. None is what the file states."""
    new, old = _Extent.of(command), _Extent.of(_stated(path) if earlier is None else earlier)
    if new.span < old.span:
        held = f"{'the whole' if old.span == (math.inf, 0) else 'more of the'} video, which a shorter part"
    elif new.effort < old.effort:
        held = f"a result of effort {EFFORT.choices[old.effort]}, which one of effort {EFFORT.choices[new.effort]}"
    elif new.size < old.size and new.size < _long_side(path):
        held = f"a larger result, which one of {new.size:g} pixels"
    elif 0 < new.dpi < old.dpi:
        held = f"a print at {old.dpi:g} DPI, which one at {new.dpi:g}"
    else:
        return
    raise WCTError(f"{path} holds {held} would replace. {REMEDY}")


class _Extent(NamedTuple):
    """How much a command does. In each respect, less makes it a trial."""

    size: float
    effort: int
    span: tuple[float, float]
    dpi: float

    @staticmethod
    def of(command: str) -> _Extent:
        def number(*flags: str, default: float) -> float:
            with contextlib.suppress(ValueError):
                return max(float(value) for flag in flags for value in _values(command, flag))
            return default

        changes = (change.rpartition(".effort=")[2].lower() for change in _values(command, "--set"))
        efforts = [each for each in (*_values(command, "--effort"), *changes) if each in EFFORT.choices]
        duration = number("--duration", default=math.inf)
        return _Extent(
            number("--max-size", "--width", "--height", default=math.inf),
            min(map(EFFORT.choices.index, efforts or [EFFORT.default])),
            (duration, -number("--start", default=0) if duration == math.inf else 0),
            number("--dpi", default=DECLARED["dpi"].default) if _values(command, "--print") else 0,
        )


def _values(command: str, flag: str) -> list[str]:
    with contextlib.suppress(ValueError):  # a stored command may be anything
        return [value for word, value in pairwise(shlex.split(command)) if word == flag]
    return []


def _stated(path: Path) -> str:
    with contextlib.suppress(WCTError):
        if not is_video(path):
            return read_picture(path).metadata.settings
        from ...wct_core.video.read import comment_of  # PyAV takes time to load

        return str(split_comment(comment_of(path))["settings"])
    return ""


def _long_side(path: Path) -> float:
    with contextlib.suppress(WCTError):
        return max(still(path).shape[:2])
    return math.inf
