"""The output folder, and the rules that keep anything in it from being lost."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...wct_core.errors import WCTError
from ...wct_core.images.formats import BY_SUFFIX
from ...wct_core.images.read import read_picture
from ...wct_core.storage import is_sealed, partial_path, publish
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
    ) -> None:
        self.folder, self.record, self.overwrite = folder, record, overwrite
        self._originals = {identity for path in originals if (identity := _identity(path))}
        home = Path(os.path.realpath(folder))
        self._closed = [real for each in input_folders if not home.is_relative_to(real := Path(os.path.realpath(each)))]
        self._around = [
            (real, home) for each in input_folders if home.is_relative_to(real := Path(os.path.realpath(each)))
        ]

    def check_originals(self, name: str) -> None:
        """Nothing may land on an input, or among the inputs, whichever links lead there."""
        path = self.folder / name
        if _identity(path) in self._originals:
            raise WCTError(f"{path} is one of the inputs, and would be lost. Choose another output.")
        parent = Path(os.path.realpath(path.parent))
        among = [*self._closed, *(real for real, home in self._around if not parent.is_relative_to(home))]
        if any(parent.is_relative_to(real) for real in among):
            raise WCTError(f"{path} would land among the input pictures. Choose another output.")

    def obstacle(self, name: str, source: Source | None = None) -> str:
        """Why `name` must not be replaced by the result of `source`, if there is a reason."""
        path, listed = self.folder / name, self.record and self.record.latest(name)
        if not os.path.lexists(path):
            return ""
        if self._around and not listed:  # left out of the search, yet an original like any other
            return f"{path} already exists inside the input folder. Move it, or choose another output."
        if self.overwrite:
            return ""
        if self.record and (made := self.record.origin(name)):
            if (
                source
                and made.source.path != source.path
                and os.path.exists(made.source.path)
                and not made.is_of(source)
            ):
                return (
                    f"{path} holds the result of another picture, {made.source.path}. "
                    "Choose another output, or pass --overwrite."
                )
            return ""
        if listed:
            return (
                ""
                if _cut_short(path, listed.file.size)
                else f"{path} was changed after wct wrote it. Move it, or pass --overwrite."
            )
        if not self.record and path.suffix.lower() in BY_SUFFIX and is_sealed(path):
            return ""
        return f"{path} already exists. Choose another output, or pass --overwrite."

    def commit(self, outcome: Outcome) -> Outcome:
        """Records the outcome and gives its files their names; returns it as it finally stands."""
        try:
            for file in outcome.files:
                self.check_originals(file.path)
                if obstacle := self.obstacle(file.path, outcome.source):
                    raise WCTError(obstacle)
            if self.record:
                self.record.append(outcome)
            for file in outcome.files:
                publish(self.folder / file.path)
        except WCTError as error:
            for file in outcome.files:
                partial_path(self.folder / file.path).unlink(missing_ok=True)
            failed = failure(outcome.source, outcome.variant, error)
            return (
                self.commit(failed)
                if outcome.files
                else replace(outcome, disk_full=outcome.disk_full or failed.disk_full)
            )
        return outcome


def _identity(path: str | Path) -> tuple[int, int] | str | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def _cut_short(path: Path, size: int) -> bool:
    try:
        read_picture(path)
    except WCTError:
        return path.is_file() and path.stat().st_size < size
    return False
