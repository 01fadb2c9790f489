"""The JSON Lines record of a batch: what lets it resume, and tell its own files from anyone else's."""

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import composed
from ...wct_core.basics.storage import beside, file_hash, unreadable, unwritable, write_bytes
from ...wct_core.images.files import RECORD
from .jobs import (
    Outcome,
    Source,
    Variant,
    Written,
    former_work_keys,
    output_name,
    place_key,
    places,
    shareable,
    work_key,
)
from .migrations import RECORD_VERSIONS

LOCK = ".wct-lock"


class Made(NamedTuple):
    """What a file was made from, and how; `others` are further files of the same result."""

    file: Written
    others: tuple[Written, ...]
    input: str
    input_places: frozenset[str]
    input_size: int
    input_mtime_ns: int
    input_sha256: str
    key: str
    command: str
    revision: int


class Record:
    """A line is appended before its files get their names, so a crash never leaves a result that we disown."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self._descriptor = folder, folder / RECORD, -1
        self._made: dict[str, tuple[Made, ...]] = {}
        entry = None
        for entry in self.entries():
            with contextlib.suppress(KeyError, TypeError, ValueError):
                files = tuple(Written(*(file[key] for key in Written._fields)) for file in entry["files"])
                source = entry["input"], frozenset(entry["input_places"]), entry["input_size"], entry["input_mtime_ns"]
                work = sys.intern(entry["settings"]), sys.intern(entry.get("command", "")), int(entry["revision"])
                for file in files:
                    others, name = tuple(other for other in files if other is not file), composed(file.path)
                    made = Made(file, others, *source, entry["input_sha256"], *work)
                    # The file on disk may be any earlier one, since later runs may have stopped before renaming theirs.
                    earlier = (each for each in self._made.get(name, ()) if each.file.sha256 != file.sha256)
                    self._made[name] = (made, *earlier)
        if entry is None and os.path.isfile(self.path) and self.path.stat().st_size:
            warnings.warn(
                f"No line of {self.path} is as wct writes them, so the results there count as yours.", stacklevel=2
            )

    def entries(self) -> Iterator[dict[str, Any]]:
        return (RECORD_VERSIONS.upgraded(entry, self.path) for entry in self._stored())

    def _stored(self) -> Iterator[dict[str, Any]]:
        """Every whole line. A crash can tear one."""
        try:
            with open(self.path, encoding="utf-8-sig", errors="replace") as lines:
                for line in lines:
                    try:
                        entry = json.loads(line)
                    except (ValueError, RecursionError):
                        continue
                    if isinstance(entry, dict) and isinstance(entry.get("version"), int):
                        yield entry
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise unreadable(self.path, error) from None

    def latest(self, name: str) -> Made | None:
        return self._made.get(composed(name), (None,))[0]

    def origin(self, name: str, trusting: bool = False) -> Made | None:
        """What the file now at `name` was made from, if it is still exactly what we wrote."""
        versions = self._made.get(composed(name), ())
        return next((made for made in versions if self.holds(made.file._replace(path=name), trusting)), None)

    def finished(self, source: Source, variant: Variant) -> Made | None:
        """Skipping loses nothing, so here a file with the size and time that we gave it is not read."""
        made = self.origin(output_name(source, variant), trusting=True)
        whole = made and self._serves(made, source, variant) and all(self.holds(each, True) for each in made.others)
        return made if whole else None

    def edited(self, source: Source, variant: Variant) -> bool:
        """Whether this work was finished, and its result has been changed since."""
        made = self.latest(name := output_name(source, variant))
        if not (made and self._serves(made, source, variant)):
            return False
        with contextlib.suppress(WCTError):  # it is gone, or another program holds it
            return file_hash(self.folder / name) not in {each.file.sha256 for each in self._made[composed(name)]}
        return False

    def _serves(self, made: Made, source: Source, variant: Variant) -> bool:
        better = work_key(source, variant._replace(key=variant.better_key or variant.key))
        keys = work_key(source, variant), better, *former_work_keys(source, variant)
        return made.key in keys and self.is_of(made, source)

    def is_of(self, made: Made, source: Source) -> bool:
        """Whether it was made from these very bytes. Hashes the source only if it has moved or been touched."""
        if source.problem or source.size != made.input_size:
            return False
        try:
            untouched = source.mtime_ns == made.input_mtime_ns and place_key(source.path) in made.input_places
            return untouched or file_hash(source.path) == made.input_sha256
        except WCTError:
            return False

    def holds(self, file: Written, trusting: bool = False) -> bool:
        try:
            status = os.stat(os.path.join(self.folder, file.path))
            if status.st_size != file.size:
                return False
            untouched = trusting and status.st_mtime_ns == file.mtime_ns
            return untouched or file_hash(self.folder / file.path) == file.sha256
        except (OSError, ValueError):
            return False

    def is_in_place(self) -> bool:
        """Whether the record that is being written is still in the output folder."""
        try:
            held, named = os.fstat(self._descriptor), os.stat(self.path)
            return os.path.samestat(held, named) or held.st_size == named.st_size  # some drives renumber files
        except OSError:
            return False

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(self.folder / LOCK, self.folder))
                if any(entry["version"] < RECORD_VERSIONS.current for entry in self._stored()):
                    write_bytes(self.path, b"".join(map(_line, self.entries())))  # old lines hold local paths
                flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
                self._descriptor = os.open(self.path, flags, 0o666)
            except OSError as error:
                raise unwritable(self.path, error) from None
            stack.callback(os.close, self._descriptor)
            yield

    def append(self, outcome: Outcome) -> None:
        source, variant = outcome.source, outcome.variant
        entry = {
            "version": RECORD_VERSIONS.current,
            "status": "failed" if outcome.error else "done",
            "input": os.path.basename(source.path),
            "input_places": places(source, self.folder),
            "input_size": source.size,
            "input_mtime_ns": source.mtime_ns,
            "input_sha256": outcome.source_sha256,
            "settings": work_key(source, variant),
            "revision": variant.revision,
            "output": output_name(source, variant),
            "files": [file._asdict() for file in outcome.files],
            "seconds": round(outcome.seconds, 3),
        }
        told = {"command": variant.command, "look": json.loads(variant.look or "null")}
        told |= {name: value for name in ("error", "notes", "scores") if (value := getattr(outcome, name))}
        line = _line(entry | shareable(told, source.path, self.path))
        try:
            if os.lseek(self._descriptor, 0, os.SEEK_END) and os.lseek(self._descriptor, -1, os.SEEK_END) >= 0:
                line = line if os.read(self._descriptor, 1) == b"\n" else b"\n" + line
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError as error:
            raise unwritable(self.path, error) from error


def _line(entry: dict[str, Any]) -> bytes:
    return (json.dumps(entry, ensure_ascii=False) + "\n").encode("utf-8", "backslashreplace")


@contextlib.contextmanager
def locked(path: Path, output: Path) -> Iterator[None]:
    lock = filelock.FileLock(path, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise WCTError(f"Another wct is writing to {output}. Wait for it, or choose another output.") from None
    except (OSError, NotImplementedError):
        pass  # some network file systems have no locks
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def writing_alone(output: Path) -> Iterator[None]:
    """For a single result, which has no record. It leaves no lock behind."""
    with locked(path := beside(output, ".lock"), output):
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release instead
                path.unlink()
