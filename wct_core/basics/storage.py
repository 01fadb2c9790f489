"""Files that appear whole or not at all, and plain words for what can go wrong with them."""

import contextlib
import hashlib
import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO

from .errors import WCTError

RETRIES = (0.05, 0.15, 0.3, 0.5)  # seconds
PARTIAL = ".wct-partial"


def partial_path(path: Path) -> Path:
    """Where `path` is written first. It depends on `path` alone, so the next attempt clears what a killed one left.
    It has no leading dot, for which Samba would hide the file under its final name too.
    """
    return path.with_name(hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16] + PARTIAL)


def beside(path: Path, suffix: str) -> Path:
    """A hidden name for what belongs to `path` while it is being made."""
    return path.with_name(f".{partial_path(path).stem}{suffix}")


@contextlib.contextmanager
def staged(path: Path) -> Iterator[BinaryIO]:
    """The partial file of `path`, open for writing, and removed again on any failure. Makes missing folders."""
    partial = partial_path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        with open(partial, "x+b") as file:
            yield file
    except BaseException as error:
        discard(path)
        if isinstance(error, OSError):
            raise unwritable(path, error) from error
        raise


def publish(path: Path) -> None:
    """Gives the finished partial file its name. On Windows, a virus scanner may hold either for a moment."""
    for pause in (*RETRIES, None):
        try:
            os.replace(partial_path(path), path)
            break
        except OSError as error:
            if pause is None or not isinstance(error, PermissionError):
                discard(path)
                held = WCTError(f"Cannot replace {path}: it is in use, or read-only. Close it in other programs.")
                raise (held if isinstance(error, PermissionError) else unwritable(path, error)) from error
            time.sleep(pause)


def discard(path: Path) -> None:
    """Removes the partial file of `path`. If something holds it, the next attempt will."""
    with contextlib.suppress(OSError):
        partial_path(path).unlink()


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the name `path` only once it is complete."""
    with staged(path) as file:
        yield file
    publish(path)


def stage_bytes(path: Path, data: bytes) -> None:
    with staged(path) as file:
        file.write(data)


def write_bytes(path: Path, data: bytes) -> None:
    stage_bytes(path, data)
    publish(path)


def write_beside(path: Path, data: bytes, is_same: Callable[[Path], bool]) -> Path:
    """Replaces nothing: where the name is taken, a number is added, unless the file there `is_same` already."""
    paths = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in itertools.count(1))
    path = next(each for each in paths if not os.path.lexists(each) or (each.is_file() and is_same(each)))
    if not path.exists():
        write_bytes(path, data)
    return path


def confined(root: Path, name: str) -> Path | None:
    """The path below `root` that a stranger's workflow names, with either kind of slash. None if it leads outside."""
    relative = PureWindowsPath(name)
    if relative.anchor or ".." in relative.parts or "\0" in name:
        return None
    path = root.joinpath(*relative.parts)
    return path if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)) else None


def exists(path: str | os.PathLike[str]) -> bool:
    """Unlike `os.path.exists`, this does not take a closed folder for an empty one."""
    try:
        os.stat(path)
    except PermissionError as error:
        raise unreadable(Path(path), error) from None
    except (OSError, ValueError):
        return False
    return True


def file_hash(path: str | Path, length: int = sys.maxsize) -> str:
    """Of its first `length` bytes."""
    total = hashlib.sha256()
    for block in _blocks(path):
        total.update(block[:length])
        length = max(0, length - len(block))
    return total.hexdigest()


def hashed(everything: Any) -> str:
    """Of JSON values, and of paths, which count by their files' contents."""
    return hashlib.sha256(json.dumps(everything, sort_keys=True, default=cache(file_hash)).encode()).hexdigest()[:24]


def _blocks(path: str | Path) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                yield block
    except OSError as error:
        raise unreadable(Path(path), error) from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def unreadable(path: str | Path, error: OSError) -> WCTError:
    return _failed("read", path, error, "Check the path and its permissions.")


def unwritable(path: Path, error: OSError) -> WCTError:
    return _failed("write", path, error, "Check the path, its permissions and free space.")


def _failed(verb: str, path: str | Path, error: OSError, remedy: str) -> WCTError:
    if isinstance(error, PermissionError) and os.path.isfile(path):  # Windows says that of a file in use, too
        remedy = "Close it in other programs, or check its permissions."
    return WCTError(f"Cannot {verb} {path}: {error.strerror or error}. {remedy}")
