"""A video is painted in parts, which are kept until they are joined. So it resumes, and spreads over workers."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor
from tqdm import tqdm

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import file_hash, partial_path, publish, seal
from ...wct_core.engine.engine import Engine
from ...wct_core.motion.cuts import THUMBNAIL, Cuts
from ...wct_core.pipeline.clips import Clip, stretches
from ...wct_core.pipeline.stages import Pipeline
from ...wct_core.steps.pixels import Pixels
from ...wct_core.video.read import Video, comment_of, survey
from ...wct_core.video.write import check_fits, frames_in, stage_part, stage_video
from ..console import printable
from .jobs import Outcome, Source, Variant, Written, output_name, source_hash
from .keys import hashed


class Footage(NamedTuple):
    """A video that has been read through once."""

    source: Source
    sha256: str
    video: Video
    shots: list[range]


class Part(NamedTuple):
    """A stretch of some footage, in the variant of this number."""

    footage: Footage
    variant: int
    stretch: range


@dataclass(frozen=True)
class Videos:
    """`pipeline` gives what paints a source in the variant of a number."""

    pipeline: Callable[[Source, int], Pipeline]
    variants: list[Variant]
    folder: Path
    quality: int
    overwrite: bool
    reading: dict[str, Any]  # options of `survey`

    def read(self, source: Source) -> Footage:
        sha256, cuts = source_hash(source), Cuts()
        with frame_bar(source, None, "reading") as bar:

            def see(frame_at: Callable[[tuple[int, int]], np.ndarray]) -> None:
                cuts.see(frame_at(THUMBNAIL).astype(np.float32) / 255)
                bar.update()

            video = survey(Path(source.path), see=see, **self.reading)
        return Footage(source, sha256, video, cuts.shots)

    def missing(self, footage: Footage, index: int) -> list[Part]:
        check_fits(footage.video, result := self._result(footage, index))
        if footage.video.excerpt and not self.overwrite and _is_whole(result):
            raise WCTError(f"{result} holds the whole video, which a part would replace. Choose another output.")
        parts = (Part(footage, index, stretch) for stretch in stretches(footage.shots))
        return [part for part in parts if frames_in(self._path(part)) != len(part.stretch)]

    def paint(self, part: Part, engine: Engine, tick: Callable[[], object] = lambda: None) -> None:
        """`tick` is called after each frame."""
        footage, pipeline = part.footage, self.pipeline(part.footage.source, part.variant)
        pipeline.check(1)
        clip = Clip(lambda numbers: map(Pixels, footage.video.frames(numbers)), lambda _: pipeline, footage.shots)

        def frames() -> Iterator[Tensor]:
            for frame in clip.painted(part.stretch, engine):
                yield frame
                tick()

        stage_part(frames(), footage.video, self._path(part), self.quality)
        publish(self._path(part))

    def finish(self, footage: Footage, index: int, engine: Engine) -> Outcome:
        """Paints the parts that are still missing, and joins them all under the result's partial name."""
        start, missing = time.perf_counter(), self.missing(footage, index)
        video, result = footage.video, self._result(footage, index)
        variant = self.variants[index]._replace(command=self._command(footage, index))
        parts = [self._path(Part(footage, index, stretch)) for stretch in stretches(footage.shots)]
        try:
            with frame_bar(
                footage.source, len(video), initial=len(video) - sum(len(each.stretch) for each in missing)
            ) as bar:
                for part in missing:
                    self.paint(part, engine.quiet(), bar.update)
            stage_video(parts, video, result, variant.command)
        finally:
            with contextlib.suppress(OSError):  # unless it holds finished parts
                parts[0].parent.rmdir()
        seal(result)
        status, name = partial_path(result).stat(), output_name(footage.source, variant)
        file = Written(name, status.st_size, status.st_mtime_ns, file_hash(partial_path(result)))
        notes, seconds = check_fits(video, result), time.perf_counter() - start
        return Outcome(
            footage.source, variant, [file], footage.sha256, notes=notes, seconds=seconds, parts=parts[0].parent
        )

    def _command(self, footage: Footage, index: int) -> str:
        motion = self.pipeline(footage.source, index).settings.motion
        words = [f"--{name} {self.reading[name]:g}" for name in ("start", "duration") if self.reading[name]]
        return " ".join([self.variants[index].command, *words, *([] if motion else ["--no-motion"])])

    def _result(self, footage: Footage, index: int) -> Path:
        return self.folder / output_name(footage.source, self.variants[index])

    def _path(self, part: Part) -> Path:
        footage, result = part.footage, self._result(part.footage, part.variant)
        key = hashed([footage.sha256, footage.source.key, self.variants[part.variant].key])
        return partial_path(result).with_suffix(".parts") / f"{key}-{part.stretch.start}{result.suffix}"


def _is_whole(result: Path) -> bool:
    with contextlib.suppress(WCTError):
        return {"--start", "--duration"}.isdisjoint(comment_of(result).split())
    return False


def frame_bar(source: Source, total: int | None, doing: str = "painting", initial: int = 0) -> "tqdm[Any]":
    name = printable(os.path.basename(source.path))
    return tqdm(desc=f"{doing} {name}", total=total, initial=initial, unit="frame", disable=None, leave=False)
