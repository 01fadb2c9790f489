"""A video is painted in parts, which are kept until they are joined. So it resumes, and spreads over workers."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from tqdm import tqdm

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import beside, file_hash, hashed, partial_path, publish, read_bytes, write_bytes
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import CONTAINERS
from ...wct_core.images.metadata import Metadata
from ...wct_core.motion.cuts import THUMBNAIL, Cuts
from ...wct_core.video.read import survey
from ...wct_core.video.write import as_held, check_fits, frames_in, stage_part, stage_video
from ..console import printable, say
from .jobs import Footage, Outcome, Source, VideoTask, Written, output_name, source_hash
from .options import Options
from .sources import names_one_file

REPLACED = "{} was replaced while the video was being painted. Run the command again, to paint it as it is now."


class Part(NamedTuple):
    """A stretch of some footage, in the variant of this number."""

    footage: Footage
    variant: int
    stretch: range
    key: str


def footage_of(source: Source, options: Options) -> Footage:
    started, sha256, cuts = time.time(), source_hash(source), Cuts()
    with _bar(source, None, "reading") as bar:

        def see(frame_at: Callable[[tuple[int, int]], np.ndarray]) -> None:
            cuts.see(frame_at(THUMBNAIL).astype(np.float32) / 255)
            bar.update()

        reading = {name: getattr(options, name) for name in ("start", "duration", "max_size", "max_pixels")}
        video = survey(Path(source.path), see=see, **reading)
    return Footage(source, sha256, video, cuts.shots, started)


@dataclass(frozen=True)
class Videos:
    task: VideoTask
    folder: Path
    options: Options

    def read(self, source: Source) -> Footage:
        return self.task.footage or footage_of(source, self.options)

    def missing(self, footage: Footage, index: int) -> list[Part]:
        chosen = self.options.format in CONTAINERS or names_one_file(self.options.inputs, self.options.output)
        check_fits(footage.video, self._result(footage, index), chosen)
        return [part for part in self._parts(footage, index) if frames_in(self._path(part)) != len(part.stretch)]

    def paint(self, part: Part, engine: Engine, tick: Callable[[], object]) -> None:
        """`tick` is called after each frame."""
        video, notes, scores = as_held(part.footage.video, self._path(part)), dict[str, None](), list[Any]()
        footage, engine = part.footage._replace(video=video), replace(engine, note=notes.setdefault)

        def frames() -> Iterator[Tensor]:
            for product in self.task.frames(footage, part.variant, part.stretch, engine):
                yield product.pictures[0].pixels
                scores.append(product.scores)
                tick()
            _check_unchanged(footage.source)

        try:
            _check_unchanged(footage.source)
            stage_part(frames(), video, self._path(part), self.options.quality)
            if any(scores):
                write_bytes(self._path(part).with_suffix(".json"), json.dumps(scores).encode())
            publish(self._path(part))
        finally:
            with contextlib.suppress(OSError):  # unless it holds finished parts
                self._path(part).parent.rmdir()
        for note in notes:
            say(f"note: {footage.source.path}, frames {part.stretch[0]} to {part.stretch[-1]}: {note}")

    def notes(self, footage: Footage, index: int) -> list[str]:
        return check_fits(footage.video, self._result(footage, index))

    def bar(self, footage: Footage, missing: Sequence[Part]) -> "tqdm[Any]":
        total = len(footage.video)
        return _bar(footage.source, total, "painting", total - sum(len(part.stretch) for part in missing))

    def join(self, footage: Footage, index: int) -> Outcome:
        """Joins all the parts under the result's partial name."""
        video, result = footage.video, self._result(footage, index)
        variant, parts = self.task.variant(footage.source, index), list(map(self._path, self._parts(footage, index)))
        if source_hash(footage.source) != footage.sha256:  # then some parts may be of either
            shutil.rmtree(parts[0].parent, ignore_errors=True)
            raise WCTError(REPLACED.format(footage.source.path))
        stage_video(
            parts, as_held(video, result), result, Metadata(settings=variant.command, look=variant.look).comment()
        )
        status, name = partial_path(result).stat(), output_name(footage.source, variant)
        file = Written(name, status.st_size, status.st_mtime_ns, file_hash(partial_path(result)))
        notes, seconds = self.notes(footage, index), time.time() - footage.started
        outcome = Outcome(footage.source, variant, [file], footage.sha256, notes=notes, seconds=seconds)
        if not self.task.keeps_parts:
            return replace(outcome, parts_folder=parts[0].parent)
        for stale in (path for path in parts[0].parent.iterdir() if path.with_suffix(result.suffix) not in parts):
            stale.unlink()
        with contextlib.suppress(WCTError, ValueError):  # the result is whole without them
            frames = [each for part in parts for each in json.loads(read_bytes(part.with_suffix(".json")))]
            return replace(outcome, scores={name: [each[name] for each in frames] for name in frames[0]})
        return outcome

    def _parts(self, footage: Footage, index: int) -> list[Part]:
        return [Part(footage, index, *each) for each in self.task.stretches(footage, index).items()]

    def _result(self, footage: Footage, index: int) -> Path:
        return self.folder / output_name(footage.source, self.task.variants[index])

    def _path(self, part: Part) -> Path:
        footage, result = part.footage, self._result(part.footage, part.variant)
        revision = self.task.variants[part.variant].revision  # the first is not named, as it was not in 1.2.0
        key = hashed([footage.sha256, footage.source.key, part.key, *[revision] * (revision > 1)])
        return beside(result, ".parts") / f"{key}-{part.stretch.start}{result.suffix}"


def _check_unchanged(source: Source) -> None:
    if changed := source.changed():
        raise WCTError(REPLACED.format(changed[0]))


def _bar(source: Source, total: int | None, doing: str, initial: int = 0) -> "tqdm[Any]":
    name = printable(os.path.basename(source.path))
    return tqdm(desc=f"{doing} {name}", total=total, initial=initial, unit="frame", disable=None, leave=False)
