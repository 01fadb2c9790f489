"""The values that a batch passes around."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...wct_core.basics.identity import Stamp, changed, composed, seen_from
from ...wct_core.basics.privacy import without_paths
from ...wct_core.basics.storage import file_hash, hashed
from ...wct_core.engine.engine import Engine
from ...wct_core.images.files import folded
from ...wct_core.images.picture import Picture

if TYPE_CHECKING:
    from ...wct_core.video.read import Video


class Source(NamedTuple):
    """An input file, and the relative name of its result. `problem` is why it cannot even be tried. `key` changes with
    anything else that affects this input's results alone, such as its `masks`. `former_key` is the one that
    earlier releases gave it, if that differs.
    """

    path: str
    name: str
    size: int
    mtime_ns: int
    problem: str = ""
    key: str = ""
    masks: tuple[Stamp, ...] = ()
    former_key: str | None = None

    def changed(self) -> list[str]:
        """Those of its files that were saved anew since its key was taken."""
        return changed([Stamp(self.path, self.size, self.mtime_ns), *self.masks])


class Variant(NamedTuple):
    """One result per input: a style, or a workflow's Save Image. `key` changes with anything asked for that affects it.

    `command` says it in words, and `look` as JSON. For the same work, release 1.0.0 recorded `first_key`, and later
    ones `former_key` in place of `key`. The `revision` is that of the code that paints it. If each folder's pictures
    are `frames` of a clip, they must all be of one revision, as a video's parts must. If statistics stand in for
    a work, what was painted from its picture has the `better_key`, and stays.
    """

    folder: str
    key: str
    first_key: str = ""
    command: str = ""
    look: str = ""
    former_key: str = ""
    revision: int = 1
    frames: bool = False
    better_key: str = ""


class Job(NamedTuple):
    """A source, and the variants of it that are still to do."""

    source: Source
    wanted: tuple[int, ...]


@dataclass(frozen=True)
class Product:
    """One variant's files for one input, and its Score results by node, or other figures by name. Its own `look`
    takes the place of the variant's.
    """

    pictures: Sequence[Picture]
    scores: dict[str, Any] = field(default_factory=dict)
    look: str = ""


class Task(ABC):
    """What a batch does to each picture. It must pickle, to reach Ray's workers."""

    variants: Sequence[Variant]

    @abstractmethod
    def __call__(
        self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine
    ) -> Iterator[Product]: ...

    def variant(self, source: Source, index: int) -> Variant:
        """With what only this source's result says of itself."""
        return self.variants[index]

    def group(self, source: Source) -> Hashable:
        """Neighbouring sources of one group are best done by one worker, in order."""
        return source


class Footage(NamedTuple):
    """A video that has been read through once."""

    source: Source
    sha256: str
    video: "Video"
    shots: list[range]
    started: float


class VideoTask(Task):
    """A task that takes videos too, a stretch at a time. `footage` is a video that has been read already. If it
    `keeps_parts`, a later run can use those that have not changed.
    """

    footage: Footage | None = None
    keeps_parts = False

    @abstractmethod
    def stretches(self, footage: Footage, index: int) -> dict[range, str]:
        """Each with a key that changes with anything but the source that affects it. Refuses what cannot be done."""

    @abstractmethod
    def frames(self, footage: Footage, index: int, stretch: range, engine: Engine) -> Iterator[Product]: ...


class Written(NamedTuple):
    """A result file; `path` is relative to the output folder."""

    path: str
    size: int
    mtime_ns: int
    sha256: str


@dataclass(frozen=True)
class Outcome:
    """One variant of one source: files that wait under their partial names, or an error."""

    source: Source
    variant: Variant
    files: Sequence[Written] = ()
    source_sha256: str = ""
    error: str = ""
    disk_full: bool = False
    notes: Sequence[str] = ()
    scores: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    parts_folder: Path | None = None  # a video's parts are kept until it has its name


def output_name(source: Source, variant: Variant) -> str:
    return f"{variant.folder}/{source.name}" if variant.folder else source.name


def source_hash(source: Source) -> str:
    """Take it before reading: if the file is saved anew at any time after it, the result counts as stale."""
    return file_hash(source.path) if os.path.isfile(source.path) else ""


def work_key(source: Source, variant: Variant) -> str:
    """What the record knows this work by."""
    return f"{variant.key}-{source.key}" if source.key else variant.key


def former_work_keys(source: Source, variant: Variant) -> list[str]:
    """What earlier releases knew it by."""
    own = source if source.former_key is None else source._replace(key=source.former_key)
    later = variant.former_key and work_key(own, variant._replace(key=variant.former_key))
    return [key for key in (variant.first_key, later) if key]


def combined(revisions: Iterable[int]) -> int:
    """A revision that rises whenever one of these does."""
    return 1 + sum(each - 1 for each in revisions)


def place_key(path: str) -> str:
    """Tells one path from another, without giving it away."""
    return hashed(composed(path))


def places(source: Source, folder: Path) -> list[str]:
    """Where it lies. One stays the same if the output `folder` is moved, and the other if both are moved together."""
    return [place_key(source.path), place_key(seen_from(folder, source.path))]


def shareable(told: Any, *paths: str | Path) -> Any:
    """A text or a JSON document without this machine's folders. Those above `paths` go whatever their names hold."""
    text = json.dumps(told)
    folders = {path[: slash.end()] for path in map(str, paths) for slash in re.finditer(r"(?<=[^/\\])[/\\]", path)}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(json.dumps(folder)[1:-1], "/folder/")
    return without_paths(json.loads(text))


def unique_names(names: Sequence[str]) -> list[str]:
    """The names, with -2, -3 and so on after any that a file system could confuse with an earlier one."""
    taken: dict[str, str] = {}
    for name in names:
        candidates = (f"{name}-{n}" if n > 1 else name for n in range(1, len(names) + 1))
        chosen = next(each for each in candidates if folded(each) not in taken)
        taken[folded(chosen)] = chosen
    return list(taken.values())
