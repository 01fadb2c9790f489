"""The task of every way of painting: a pipeline for each look, applied to pictures, frames and videos."""

import contextlib
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from torch import Tensor

from ...wct_core.api.pipelines import for_photo
from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from ...wct_core.images.picture import Picture
from ...wct_core.images.read import read_picture
from ...wct_core.pipeline.clips import Clip, painted_batch, shots_of, stretches
from ...wct_core.pipeline.stages import Pipeline
from ...wct_core.steps.pixels import Pixels
from .jobs import Product, Source, Task, Variant
from .reader import Reader


@dataclass(frozen=True)
class Reel:
    """The pictures of one folder, as the frames of a clip."""

    frames: list[Source]
    shots: list[range]

    @staticmethod
    def of(sources: Sequence[Source], read: Reader) -> "Reel":
        """Animations are clips of their own, and one with a bad file or a bad mask fails in its turn."""
        frames = []

        def stills() -> Iterator[Pixels]:
            for source in sources:
                with contextlib.suppress(WCTError):
                    masks = [read_picture(Path(each.path), read.max_pixels).pixels for each in source.masks]
                    if {len(pixels := read.pixels(source)), *map(len, masks)} == {1}:
                        frames.append(source)
                        yield pixels

        return Reel(frames, shots_of(stills()))


@dataclass
class LookTask(Task):
    """One variant per style. `clips` are the sources that are frames, by their folder. `video_motion` is for videos."""

    variants: Sequence[Variant]
    pipelines: Sequence[Pipeline]
    read: Reader
    clips: dict[str, list[Source]]
    video_motion: bool
    _places: dict[str, dict[Source, tuple[Reel, int, range]]] = field(default_factory=dict, init=False)
    _runs: dict[int, tuple[Sequence[Source], Iterator[Tensor]]] = field(default_factory=dict, init=False)

    def pipeline(self, source: Source, index: int) -> Pipeline:
        pipeline = for_photo(self.pipelines[index], source.path, self.read.max_pixels)
        if not is_video(source.path):
            return pipeline
        own = pipeline if pipeline.settings.statistics == "frame" else pipeline.steadied({})  # not the photos' pool
        return replace(own, settings=replace(own.settings, motion=self.video_motion))

    def group(self, source: Source) -> Hashable:
        place = self._place(source)
        return (os.path.dirname(source.path), place[2]) if place else source

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        for index in engine.progress.each(wanted, share=1):
            if place := self._place(source):
                pixels = self._frame(*place, index, engine.quiet())
            else:
                pipeline = self.pipeline(source, index)
                if len(picture.pixels) > 1:
                    pipeline = replace(pipeline, settings=pipeline.settings.for_animation())
                pixels = painted_batch(pipeline, Pixels(picture.pixels), engine)
            yield Product([replace(picture, pixels=pixels)])

    def _place(self, source: Source) -> tuple[Reel, int, range] | None:
        """The reel that a source is a frame of, its number, and its stretch."""
        folder = os.path.dirname(source.path)
        if folder in self.clips and folder not in self._places:
            reel = Reel.of(self.clips[folder], self.read)
            self._places[folder] = {reel.frames[n]: (reel, n, each) for each in stretches(reel.shots) for n in each}
        return self._places.get(folder, {}).get(source)

    def _frame(self, reel: Reel, number: int, stretch: range, index: int, engine: Engine) -> Tensor:
        """From the run that is under way for this variant, or else from a new run of the frame's stretch."""
        frames = reel.frames
        ahead, run = self._runs.pop(index, ((), iter(())))
        if frames[number] not in ahead:
            clip = Clip(
                lambda ns: (self.read.pixels(frames[n]) for n in ns),
                lambda n: self.pipeline(frames[n], index),
                reel.shots,
            )
            ahead, run = frames[stretch.start : stretch.stop], clip.frames(stretch, engine)
        passed = ahead.index(frames[number])
        frame = next(islice(run, passed, None))
        self._runs[index] = ahead[passed + 1 :], run
        return frame
