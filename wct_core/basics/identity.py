"""Whether two names are one file, and whether a file is still as it was."""

from __future__ import annotations

import contextlib
import os
import sys
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .errors import WCTError


class Stamp(NamedTuple):
    path: str
    size: int
    mtime_ns: int

    @staticmethod
    def of(path: str | Path) -> Stamp:
        try:
            status = os.stat(path)
        except OSError:
            return Stamp(str(path), 0, 0)
        return Stamp(str(path), status.st_size, status.st_mtime_ns)


def changed(stamps: Iterable[Stamp]) -> list[str]:
    return [each.path for each in stamps if Stamp.of(each.path) != each]


@contextlib.contextmanager
def unchanged(paths: Iterable[Path]) -> Iterator[None]:
    """For files that are both read and hashed within it, which must be of the same bytes."""
    stamps = [Stamp.of(path) for path in paths if os.path.isfile(path)]
    yield
    if names := changed(stamps):
        raise WCTError(f"{names[0]} was saved anew while it was being read. Run the command again.")


def identities(path: str | Path) -> set[Hashable]:
    """Two names of one file share one of these. On FAT, network and cloud drives, a file's number may be 0, change, or
    pass to another, so it counts only together with the size and the time, and never alone.
    """
    try:
        status = os.stat(path)
    except OSError:
        return set()
    numbered = {(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)} if status.st_ino else set()
    return {os.path.normcase(os.path.realpath(path)), *numbered}


def composed(name: str) -> str:
    """macOS may spell an accented letter as two characters, where other systems use one."""
    return unicodedata.normalize("NFC", name)


def canonical(path: str | Path) -> Path:
    """A path to compare, and not to open: without links, and in one of the spellings that may name the same file."""
    real = composed(os.path.realpath(path))
    return Path(real if sys.platform == "linux" else real.casefold())


def seen_from(folder: str | Path, path: str | Path) -> str:
    """Where `path` lies, in words that stay the same when it moves together with `folder`."""
    try:
        return os.path.relpath(canonical(path), canonical(folder))
    except ValueError:  # on another drive
        return str(canonical(path))
