"""The output folder, and the rules that keep anything in it from being lost."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import identities
from ...wct_core.basics.storage import discard, file_hash, is_sealed, partial_path, publish
from ...wct_core.images.files import reached_from
from ...wct_core.images.formats import WRITABLE, is_video
from ...wct_core.images.read import read_picture
from .jobs import Outcome, Source
from .record import Record
from .worker import failure


class Destination:
    """Without a `record`, as for a single named file, our own pictures are known by their seal."""

    def __init__(
        self,
        folder: Path,
        record: Record | None,
        originals: Iterable[str | Path],
        input_folders: Sequence[Path],
        overwrite: bool,
        sources: Sequence[Source] = (),
    ) -> None:
        self.folder, self.record, self.overwrite = folder, record, overwrite
        self._originals = {each for path in originals for each in identities(path)}
        home = Path(os.path.realpath(folder))
        reached = {real for each in input_folders for real in reached_from(each)}
        self._home, self._around = home, {real for real in reached if home.is_relative_to(real)}
        self._closed, self._sources = reached - self._around, {source.path for source in sources}

    def check_originals(self, name: str) -> None:
        """Nothing may land on an input, or among the inputs, whichever links lead there."""
        path = self.folder / name
        if ".." in Path(name).parts:
            raise WCTError(f"{path} would land outside the output folder. Rename what it is named after.")
        if identities(path) & self._originals:
            raise WCTError(f"{path} is one of the inputs, and would be lost. Choose another output.")
        parent = Path(os.path.realpath(path.parent))
        among = self._closed if parent.is_relative_to(self._home) else self._closed | self._around
        if any(parent.is_relative_to(real) for real in among):
            raise WCTError(f"{path} would land among the input pictures. Choose another output.")

    def obstacle(self, name: str, source: Source | None = None, staged: bool = False) -> str:
        """Why `name` must not be replaced by the result of `source`, if at all. A `staged` result is ready."""
        path, listed = self.folder / name, self.record and self.record.latest(name)
        if not os.path.lexists(path):
            return ""
        if self._around and not listed:  # left out of the search, yet an original like any other
            return f"{path} already exists inside the input folder. Move it, or choose another output."
        if self.overwrite:
            return ""
        if self.record and (made := self.record.origin(name)):
            other = made.source.path  # one of this batch has moved on to another name
            if source and other not in self._sources and os.path.exists(other) and not made.is_of(source):
                return (
                    f"{path} holds the result of another picture, {made.source.path}. "
                    "Choose another output, or pass --overwrite."
                )
            return ""
        if listed:
            # A crash can cut a file short. That is proved once the result is there again, and begins with its bytes.
            if _begins(partial_path(path), path) if staged else _cut_short(path, listed.file.size):
                return ""
            return f"{path} was changed after wct wrote it. Move it, or pass --overwrite."
        if not self.record and path.suffix.lower() in (*WRITABLE, ".cube") and is_sealed(path):
            return ""
        return f"{path} already exists. Choose another output, or pass --overwrite."

    def commit(self, outcome: Outcome) -> Outcome:
        """Records the outcome and gives its files their names; returns it as it finally stands."""
        try:
            for file in outcome.files:
                self.check_originals(file.path)
                if obstacle := self.obstacle(file.path, outcome.source, staged=True):
                    raise WCTError(obstacle)
            if self.record:
                self.record.append(outcome)
                self._drop_surplus(self.record, outcome)
            for file in outcome.files:
                publish(self.folder / file.path)
            if outcome.parts_folder:
                shutil.rmtree(outcome.parts_folder, ignore_errors=True)
        except WCTError as error:
            self.discard(outcome)
            failed = failure(outcome.source, outcome.variant, error)
            return (
                self.commit(failed)
                if outcome.files
                else replace(outcome, disk_full=outcome.disk_full or failed.disk_full)
            )
        return outcome

    def discard(self, outcome: Outcome) -> None:
        for file in outcome.files:
            discard(self.folder / file.path)

    def _drop_surplus(self, record: Record, outcome: Outcome) -> None:
        """Removes our own further files of the result that this one replaces, if it has fewer."""
        names = [file.path for file in outcome.files]
        former = record.latest(names[0]) if names else None
        for file in former.others if former else ():
            path = self.folder / file.path
            if file.path.startswith(f"{names[0]}.") and path.parent == (self.folder / names[0]).parent:
                ours = file.path not in names and record.holds(file) and not identities(path) & self._originals
                with contextlib.suppress(OSError):
                    if ours:
                        path.unlink()


def _begins(whole: Path, start: Path) -> bool:
    return start.is_file() and file_hash(whole, start.stat().st_size) == file_hash(start)


def _cut_short(path: Path, size: int) -> bool:
    try:
        if is_video(path):
            from ...wct_core.video.read import survey  # PyAV takes time to load

            survey(path)
        else:
            read_picture(path)
    except WCTError:
        return path.is_file() and path.stat().st_size < size
    return False
