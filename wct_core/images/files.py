"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import WCTError
from ..storage import unreadable
from .formats import BY_SUFFIX, NAMES

# Camera raw files are TIFF inside, and would give their thumbnail, so TIFF is known by its name alone.
_SIGNATURES = re.compile(rb"\xff\xd8\xff|\x89PNG\r\n|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_CLUTTER_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10 and ignores letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def walk(
    folder: Path, leave_out: Path | None = None, on_error: Callable[[Path, OSError], None] | None = None
) -> Iterator[Path]:
    """Every picture below `folder`, in natural order. Follows links, but not in circles; skips hidden files."""
    excluded = leave_out and os.path.realpath(leave_out)

    def descend(here: Path, above: tuple[str, ...]) -> Iterator[Path]:
        real = os.path.realpath(here)
        if real in above or (above and real == excluded):
            return
        try:
            names = sorted(os.listdir(here), key=natural)
        except OSError as error:
            if on_error is None or not above:
                raise unreadable(here, error) from None
            on_error(here, error)
            return
        for name in names:
            path = here / name
            if _is_clutter(name):
                continue
            if os.path.isdir(path):
                yield from descend(path, (*above, real))
            elif path.suffix.lower() in BY_SUFFIX or _looks_like_picture(path):
                yield path

    return descend(folder, ())


def reached_from(folder: Path) -> set[Path]:
    """The real paths of `folder`, and of every folder that a link below it leads to."""
    found, waiting = set[Path](), [folder]
    while waiting:
        if (real := Path(os.path.realpath(waiting.pop()))) not in found:
            found.add(real)
            for here, names, _ in os.walk(real):
                names[:] = [name for name in names if not _is_clutter(name)]
                waiting += [path for name in names if (path := Path(here, name)).resolve() != path]
    return found


def pictures_in(folder: Path, leave_out: Path | None = None) -> list[Path]:
    """Like `walk`, for a folder that must hold some."""
    paths = list(walk(folder, leave_out))
    if not paths:
        raise no_pictures(folder)
    return paths


def no_pictures(folder: Path) -> WCTError:
    return WCTError(f"There are no pictures in {folder}. Name a folder with files of these kinds: {NAMES}.")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER_FOLDERS


def _looks_like_picture(path: Path) -> bool:
    if not os.path.isfile(path):  # opening a pipe would block
        return False
    try:
        with open(path, "rb") as file:
            return _SIGNATURES.match(file.read(12)) is not None
    except OSError:
        return False
