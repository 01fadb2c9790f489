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
from ...wct_core.basics.storage import beside, file_hash, unreadable, unwritable
from ...wct_core.basics.versions import Versions
from ...wct_core.images.files import RECORD
from .jobs import Outcome, Source, Variant, Written, output_name, work_key

LOCK, VERSIONS = ".wct-lock", Versions()


class Made(NamedTuple):
    """What a file was made from; `others` are further files of the same result."""

    file: Written
    others: tuple[Written, ...]
    source: Source
    source_sha256: str
    key: str

    def serves(self, source: Source, variant: Variant) -> bool:
        return self.key in (work_key(source, variant), variant.first_key or None) and self.is_of(source)

    def is_of(self, source: Source) -> bool:
        """Hashes the source only if it has moved or been touched."""
        if source.problem or source.size != self.source.size:
            return False
        try:
            untouched = (source.path, source.mtime_ns) == (self.source.path, self.source.mtime_ns)
            return untouched or file_hash(source.path) == self.source_sha256
        except WCTError:
            return False


class Record:
    """A line is appended before its files get their names, so a crash never leaves a result that we disown."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path, self._descriptor = folder, folder / RECORD, -1
        self._made: dict[str, tuple[Made, ...]] = {}
        entry = None
        for entry in self.entries():
            with contextlib.suppress(KeyError, TypeError):
                files = tuple(Written(*(file[key] for key in Written._fields)) for file in entry["files"])
                source = Source(entry["input"], "", entry["input_size"], entry["input_mtime_ns"])
                for file in files:
                    others = tuple(other for other in files if other is not file)
                    made = Made(file, others, source, entry["input_sha256"], sys.intern(entry["settings"]))
                    # The file on disk may be any earlier one, since later runs may have stopped before renaming theirs.
                    earlier = (each for each in self._made.get(file.path, ()) if each.file.sha256 != file.sha256)
                    self._made[file.path] = (made, *earlier)
        if entry is None and os.path.isfile(self.path) and self.path.stat().st_size:
            warnings.warn(
                f"No line of {self.path} is as wct writes them, so the results there count as yours.", stacklevel=2
            )

    def entries(self) -> Iterator[dict[str, Any]]:
        """Every whole line. A crash can tear one."""
        try:
            with open(self.path, encoding="utf-8-sig", errors="replace") as lines:
                for line in lines:
                    try:
                        entry = json.loads(line)
                    except (ValueError, RecursionError):
                        continue
                    if isinstance(entry, dict) and isinstance(entry.get("version"), int):
                        yield VERSIONS.upgraded(entry, self.path)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise unreadable(self.path, error) from None

    def latest(self, name: str) -> Made | None:
        return self._made.get(name, (None,))[0]

    def origin(self, name: str) -> Made | None:
        """What the file now at `name` was made from, if it is still exactly what we wrote."""
        return next((made for made in self._made.get(name, ()) if self.holds(made.file)), None)

    def finished(self, source: Source, variant: Variant) -> bool:
        """Skipping loses nothing, so here a file with the size and time that we gave it is not read."""
        versions = self._made.get(output_name(source, variant), ())
        made = next((made for made in versions if self.holds(made.file, trusting=True)), None)
        return bool(made and made.serves(source, variant) and all(self.holds(each, True) for each in made.others))

    def edited(self, source: Source, variant: Variant) -> bool:
        """Whether this work was finished, and its result has been changed since."""
        made = self.latest(name := output_name(source, variant))
        return bool(made and made.serves(source, variant) and (self.folder / name).exists() and not self.origin(name))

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
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(
                self.path,
                os.O_RDWR | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0),
                0o666,
            )
        except OSError as error:
            raise unwritable(self.path, error) from None
        try:
            with locked(self.folder / LOCK, self.folder):
                yield
        finally:
            os.close(self._descriptor)

    def append(self, outcome: Outcome) -> None:
        entry = {
            "version": VERSIONS.current,
            "status": "failed" if outcome.error else "done",
            "input": outcome.source.path,
            "input_size": outcome.source.size,
            "input_mtime_ns": outcome.source.mtime_ns,
            "input_sha256": outcome.source_sha256,
            "settings": work_key(outcome.source, outcome.variant),
            "command": outcome.variant.command,
            "look": json.loads(outcome.variant.look or "null"),
            "output": output_name(outcome.source, outcome.variant),
            "files": [file._asdict() for file in outcome.files],
            "seconds": round(outcome.seconds, 3),
        } | {name: value for name in ("error", "notes", "scores") if (value := getattr(outcome, name))}
        line = (json.dumps(entry, ensure_ascii=False) + "\n").encode("utf-8", "backslashreplace")
        try:
            if os.lseek(self._descriptor, 0, os.SEEK_END) and os.lseek(self._descriptor, -1, os.SEEK_END) >= 0:
                line = line if os.read(self._descriptor, 1) == b"\n" else b"\n" + line
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError as error:
            raise unwritable(self.path, error) from error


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
