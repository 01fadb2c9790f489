"""A video is painted in parts, which are kept until they are joined. So it resumes, and spreads over workers."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from tqdm import tqdm

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import file_hash, hashed, partial_path, publish, seal
from ...wct_core.engine.engine import Engine
from ...wct_core.images.metadata import Metadata, split_comment
from ...wct_core.motion.cuts import THUMBNAIL, Cuts
from ...wct_core.pipeline.clips import Clip, stretches
from ...wct_core.steps.pixels import Pixels
from ...wct_core.video.read import Video, comment_of, survey
from ...wct_core.video.write import check_fits, frames_in, stage_part, stage_video
from ..console import printable
from .jobs import Outcome, Source, Written, output_name, source_hash
from .options import Options
from .task import LookTask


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
        clip = Clip(lambda numbers: map(Pixels, footage.video.frames(numbers)), lambda _: pipeline, footage.shots)

        def frames() -> Iterator[Tensor]:
            for frame in clip.frames(part.stretch, engine):
                yield frame
                tick()

        try:
            stage_part(frames(), footage.video, self._path(part), self.options.quality)
            publish(self._path(part))
        finally:
            with contextlib.suppress(OSError):  # unless it holds finished parts
                self._path(part).parent.rmdir()

    def bar(self, footage: Footage, missing: Sequence[Part]) -> "tqdm[Any]":
        total = len(footage.video)
        return _bar(footage.source, total, "painting", total - sum(len(part.stretch) for part in missing))

    def join(self, footage: Footage, index: int) -> Outcome:
        """Joins all the parts under the result's partial name."""
        video, result = footage.video, self._result(footage, index)
        variant = self.task.variants[index]._replace(command=self._command(footage, index))
        parts = [self._path(Part(footage, index, stretch)) for stretch in stretches(footage.shots)]
        stage_video(parts, video, result, Metadata(settings=variant.command, look=variant.look).comment())
        seal(result)
        status, name = partial_path(result).stat(), output_name(footage.source, variant)
        file = Written(name, status.st_size, status.st_mtime_ns, file_hash(partial_path(result)))
        notes, seconds = check_fits(video, result), time.time() - footage.started
        return Outcome(
            footage.source, variant, [file], footage.sha256, notes=notes, seconds=seconds, parts_folder=parts[0].parent
        )

    def _command(self, footage: Footage, index: int) -> str:
        motion = self.task.pipeline(footage.source, index).settings.motion
        words = [
            f"--{name} {getattr(self.options, name):g}" for name in ("start", "duration") if getattr(self.options, name)
        ]
        return " ".join([self.task.variants[index].command, *words, *([] if motion else ["--no-motion"])])

    def _result(self, footage: Footage, index: int) -> Path:
        return self.folder / output_name(footage.source, self.task.variants[index])

    def _path(self, part: Part) -> Path:
        footage, result = part.footage, self._result(part.footage, part.variant)
        key = hashed([footage.sha256, footage.source.key, self.task.variants[part.variant].key])
        return partial_path(result).with_suffix(".parts") / f"{key}-{part.stretch.start}{result.suffix}"


def _is_whole(result: Path) -> bool:
    with contextlib.suppress(WCTError):
        return {"--start", "--duration"}.isdisjoint(split_comment(comment_of(result))["settings"].split())
    return False


def _bar(source: Source, total: int | None, doing: str, initial: int = 0) -> "tqdm[Any]":
    name = printable(os.path.basename(source.path))
    return tqdm(desc=f"{doing} {name}", total=total, initial=initial, unit="frame", disable=None, leave=False)
