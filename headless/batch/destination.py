"""The output folder, and the rules that keep anything in it from being lost."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import Stamp, canonical, identities
from ...wct_core.basics.storage import discard, file_hash, partial_path, publish
from ...wct_core.images.files import reached_from
from ...wct_core.images.formats import is_video
from ...wct_core.images.read import read_picture
from .jobs import Outcome, Source, Written, places
from .migrations import MAKERS_OF_1_0_0
from .record import Made, Record
from .replacing import REMEDY, Origin, check_no_trial, is_sealed, maker, seal
from .worker import failure


class Destination:
    """Without a `record`, as for a single named file, our own files are known by their seal."""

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
        home = canonical(folder)
        reached = {canonical(real) for each in input_folders for real in reached_from(each)}
        self._home, self._around = home, {real for real in reached if home.is_relative_to(real)}
        self._closed, self._sources = reached - self._around, sources

    def check_originals(self, name: str) -> None:
        """Nothing may land on an input, or among the inputs, whichever links lead there."""
        path = self.folder / name
        if ".." in Path(name).parts:
            raise WCTError(f"{path} would land outside the output folder. Rename what it is named after.")
        if identities(path) & self._originals:
            raise WCTError(f"{path} is one of the inputs, and would be lost. Choose another output.")
        parent = canonical(path.parent)
        among = self._closed if parent.is_relative_to(self._home) else self._closed | self._around
        if any(parent.is_relative_to(real) for real in among):
            raise WCTError(f"{path} would land among the input pictures. Choose another output.")

    def obstacle(self, name: str, origin: Origin | None, source: Source | None = None, staged: bool = False) -> str:
        """Why `name` must not be replaced by a result of this origin, if at all. A `staged` result is ready."""
        path, listed = self.folder / name, self.record and self.record.latest(name)
        if not os.path.lexists(path):
            return ""
        if self._around and not listed:  # left out of the search, yet an original like any other
            return f"{path} already exists inside the input folder. Move it, or choose another output."
        if self.overwrite:
            return ""
        if not origin:
            return f"{path} already exists. {REMEDY}"
        if self.record and source and (made := self.record.origin(name)):
            return self._of_another(self.record, made, origin, source)
        try:
            sealed = is_sealed(path, origin)
        except WCTError as error:
            return str(error)
        if listed:
            # A crash can cut a file short. That is proved once the result is there again, and begins with its bytes.
            if _begins(partial_path(path), path) if staged else _cut_short(path, listed.file.size):
                return ""
            return f"{path} was changed after wct wrote it. Move it, or pass --overwrite."
        made_by = f"`{maker(origin.command)}` wrote there for {Path(origin.input).name}"
        return "" if sealed else f"{path} already exists, and is not what {made_by}. {REMEDY}"

    def _of_another(self, record: Record, made: Made, origin: Origin, source: Source) -> str:
        """An input is the same if its place or its contents are. One of this batch may have moved to another name."""
        path, makers = self.folder / made.file.path, [maker(made.command)] if made.command else MAKERS_OF_1_0_0
        if maker(origin.command) not in makers:
            return f"{path} holds a result of `{makers[0]}`. {REMEDY}"
        if made.input_places.isdisjoint(self._places) and not record.is_of(made, source):
            return f"{path} holds the result of another picture, named {made.input}. {REMEDY}"
        return ""

    @cached_property
    def _places(self) -> set[str]:
        return {place for source in self._sources for place in places(source, self.folder)}

    def check_no_trial(self, name: str, origin: Origin) -> None:
        """For a name that has no obstacle."""
        if self.overwrite or not os.path.lexists(path := self.folder / name):
            return
        if self.record and (made := self.record.origin(name, trusting=True)):
            check_no_trial(path, origin.command, made.command)
        elif not (self.record and self.record.latest(name)):  # or else it was cut short
            check_no_trial(path, origin.command, None)

    def commit(self, outcome: Outcome) -> Outcome:
        """Records the outcome and gives its files their names; returns it as it finally stands."""
        origin = Origin(outcome.variant.command, outcome.source.path)
        try:
            for file in outcome.files:
                self.check_originals(file.path)
                if obstacle := self.obstacle(file.path, origin, outcome.source, staged=True):
                    raise WCTError(obstacle)
            outcome = replace(outcome, files=[self._sealed(file, origin) for file in outcome.files])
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

    def _sealed(self, file: Written, origin: Origin) -> Written:
        staged = partial_path(path := self.folder / file.path)
        seal(path, origin, file.sha256, staged)
        return file._replace(mtime_ns=Stamp.of(staged).mtime_ns)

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
