"""A video is painted in parts, which are kept until they are joined. So it resumes, and spreads over workers."""

import contextlib
import json
import os
import shlex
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
from ...wct_core.basics.storage import beside, file_hash, hashed, partial_path, publish, seal
from ...wct_core.engine.engine import Engine
from ...wct_core.images.metadata import Metadata, split_comment
from ...wct_core.motion.cuts import THUMBNAIL, Cuts
from ...wct_core.pipeline.clips import Clip, stretches
from ...wct_core.steps.pixels import Pixels
from ...wct_core.video.read import Video, comment_of, survey
from ...wct_core.video.write import as_held, check_fits, frames_in, stage_part, stage_video
from ..console import printable, say
from .jobs import Outcome, Source, Variant, Written, output_name, source_hash
from .options import Options
from .task import LookTask

REPLACED = "{} was replaced while the video was being painted. Run the command again, to paint it as it is now."


class Footage(NamedTuple):
    """A video that has been read through once."""

    source: Source
    sha256: str
    video: Video
    shots: list[range]
    started: float


class Part(NamedTuple):
    """A stretch of some footage, in the variant of this number."""

    footage: Footage
    variant: int
    stretch: range


@dataclass(frozen=True)
class Videos:
    task: LookTask
    folder: Path
    options: Options

    def read(self, source: Source) -> Footage:
        started, sha256, cuts = time.time(), source_hash(source), Cuts()
        with _bar(source, None, "reading") as bar:

            def see(frame_at: Callable[[tuple[int, int]], np.ndarray]) -> None:
                cuts.see(frame_at(THUMBNAIL).astype(np.float32) / 255)
                bar.update()

            reading = {name: getattr(self.options, name) for name in ("start", "duration", "max_size", "max_pixels")}
            video = survey(Path(source.path), see=see, **reading)
        return Footage(source, sha256, video, cuts.shots, started)

    def missing(self, footage: Footage, index: int) -> list[Part]:
        check_fits(footage.video, result := self._result(footage, index))
        if footage.video.excerpt and not self.options.overwrite and _is_whole(result):
            raise WCTError(f"{result} holds the whole video, which a part would replace. Choose another output.")
        parts = (Part(footage, index, stretch) for stretch in stretches(footage.shots))
        return [part for part in parts if frames_in(self._path(part)) != len(part.stretch)]

    def paint(self, part: Part, engine: Engine, tick: Callable[[], object]) -> None:
        """`tick` is called after each frame."""
        footage, pipeline = part.footage, self.task.pipeline(part.footage.source, part.variant)
        pipeline.check(1)
        video, notes = as_held(footage.video, self._path(part)), dict[str, None]()
        engine = replace(engine, note=notes.setdefault)
        clip = Clip(lambda numbers: map(Pixels, video.frames(numbers)), lambda _: pipeline, footage.shots)

        def frames() -> Iterator[Tensor]:
            for frame in clip.frames(part.stretch, engine):
                yield frame
                tick()
            _check_unchanged(footage.source)

        try:
            _check_unchanged(footage.source)
            stage_part(frames(), video, self._path(part), self.options.quality)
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
        variant = self._variant(footage, index)
        parts = [self._path(Part(footage, index, stretch)) for stretch in stretches(footage.shots)]
        if source_hash(footage.source) != footage.sha256:  # then some parts may be of either
            shutil.rmtree(parts[0].parent, ignore_errors=True)
            raise WCTError(REPLACED.format(footage.source.path))
        stage_video(
            parts, as_held(video, result), result, Metadata(settings=variant.command, look=variant.look).comment()
        )
        seal(result)
        status, name = partial_path(result).stat(), output_name(footage.source, variant)
        file = Written(name, status.st_size, status.st_mtime_ns, file_hash(partial_path(result)))
        notes, seconds = self.notes(footage, index), time.time() - footage.started
        return Outcome(
            footage.source, variant, [file], footage.sha256, notes=notes, seconds=seconds, parts_folder=parts[0].parent
        )

    def _variant(self, footage: Footage, index: int) -> Variant:
        """With what only a video has."""
        variant, motion = self.task.variants[index], self.task.pipeline(footage.source, index).settings.motion
        excerpt = {name: value for name in ("start", "duration") if (value := getattr(self.options, name))}
        words = [variant.command, *(f"--{name} {value:g}" for name, value in excerpt.items())]
        look = json.dumps(json.loads(variant.look) | {"excerpt": excerpt}, separators=(",", ":"))
        return variant._replace(command=" ".join(words + ["--no-motion"] * (not motion)), look=look)

    def _result(self, footage: Footage, index: int) -> Path:
        return self.folder / output_name(footage.source, self.task.variants[index])

    def _path(self, part: Part) -> Path:
        footage, result = part.footage, self._result(part.footage, part.variant)
        key = hashed([footage.sha256, footage.source.key, self.task.variants[part.variant].key])
        return beside(result, ".parts") / f"{key}-{part.stretch.start}{result.suffix}"


def _check_unchanged(source: Source) -> None:
    if changed := source.changed():
        raise WCTError(REPLACED.format(changed[0]))


def _is_whole(result: Path) -> bool:
    """Results of release 1.1.0 hold no look, only their command line. If that cannot be read, they count as whole."""
    with contextlib.suppress(ValueError):
        said = split_comment(comment_of(result))
        if "look" in said:
            return not json.loads(said["look"]).get("excerpt")
        return {"--start", "--duration"}.isdisjoint(shlex.split(said["settings"]))
    return frames_in(result) > 0


def _bar(source: Source, total: int | None, doing: str, initial: int = 0) -> "tqdm[Any]":
    name = printable(os.path.basename(source.path))
    return tqdm(desc=f"{doing} {name}", total=total, initial=initial, unit="frame", disable=None, leave=False)
