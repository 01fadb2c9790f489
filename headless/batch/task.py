"""The task of every way of painting: a pipeline for each look, applied to pictures, frames and videos."""

import contextlib
import json
import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from torch import Tensor

from ...wct_core.api.mattes import Matte
from ...wct_core.api.pipelines import for_photo
from ...wct_core.api.results import metadata_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from ...wct_core.images.picture import Picture
from ...wct_core.images.read import read_picture
from ...wct_core.looks import prints
from ...wct_core.pipeline.clips import Clip, painted_batch, shots_of, stretches
from ...wct_core.pipeline.printing import for_print
from ...wct_core.pipeline.stages import Pipeline
from ...wct_core.steps.pixels import Pixels
from .jobs import Footage, Product, Source, Variant, VideoTask
from .reader import Reader
from .runs import Run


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
class LookTask(VideoTask):
    """One variant per style. `clips` are the sources that are frames, by their folder. `video_motion` and the flags of
    an `excerpt` are for videos.
    """

    variants: Sequence[Variant]
    pipelines: Sequence[Pipeline]
    read: Reader
    clips: dict[str, list[Source]]
    video_motion: bool
    excerpt: dict[str, float]
    _places: dict[str, dict[Source, tuple[Reel, int, range]]] = field(default_factory=dict, init=False)
    _runs: dict[int, Run[Tensor]] = field(default_factory=dict, init=False)

    def pipeline(self, source: Source, index: int, picture: Picture | None = None) -> Pipeline:
        pipeline = for_photo(self.pipelines[index], source.path, self.read.max_pixels, picture=picture)
        if not is_video(source.path):
            return pipeline
        own = pipeline if pipeline.settings.statistics == "frame" else pipeline.steadied({})  # not the photos' pool
        return replace(own, settings=replace(own.settings, motion=self.video_motion))

    def stretches(self, footage: Footage, index: int) -> dict[range, str]:
        self._clip(footage, index)
        return dict.fromkeys(stretches(footage.shots), self.variants[index].key)

    def frames(self, footage: Footage, index: int, stretch: range, engine: Engine) -> Iterator[Product]:
        return (Product([Picture(frame)]) for frame in self._clip(footage, index).frames(stretch, engine))

    def variant(self, source: Source, index: int) -> Variant:
        variant = self.variants[index]
        if not is_video(source.path):
            return variant
        words = [variant.command, *(f"--{name} {value:g}" for name, value in self.excerpt.items())]
        look = json.dumps(json.loads(variant.look) | {"excerpt": self.excerpt}, separators=(",", ":"))
        return variant._replace(command=" ".join(words + ["--no-motion"] * (not self.video_motion)), look=look)

    def _clip(self, footage: Footage, index: int) -> Clip:
        video, pipeline = footage.video, self.pipeline(footage.source, index)
        pipeline = pipeline.masked(lambda mask: mask.of_video(video) if isinstance(mask, Matte) else mask)
        pipeline = pipeline.going_round() if video.goes_round else pipeline
        pipeline.check(len(video))
        return Clip(lambda ns: map(Pixels, video.frames(ns)), lambda n: pipeline.frames(slice(n, n + 1)), footage.shots)

    def group(self, source: Source) -> Hashable:
        place = self._place(source)
        return (os.path.dirname(source.path), place[2]) if place else source

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        for index in engine.progress.each(wanted, share=1):
            pipeline = self.pipeline(source, index, picture)
            if place := self._place(source):
                pixels = self._frame(*place, index, engine.quiet())
            else:
                if len(picture.pixels) > 1 and pipeline.settings.print:
                    raise WCTError(prints.STILLS_ONLY)
                if len(picture.pixels) > 1:
                    pipeline = replace(pipeline, settings=pipeline.settings.for_animation())
                pipeline, pixels = _painted(*for_print(pipeline, Pixels(picture.pixels), engine), engine)
            metadata = metadata_of(picture, pipeline, self.variants[index].look)
            yield Product([replace(picture, pixels=pixels, metadata=metadata)], look=metadata.look)

    def _place(self, source: Source) -> tuple[Reel, int, range] | None:
        """The reel that a source is a frame of, its number, and its stretch."""
        folder = os.path.dirname(source.path)
        if folder in self.clips and folder not in self._places:
            reel = Reel.of(self.clips[folder], self.read)
            self._places[folder] = {reel.frames[n]: (reel, n, each) for each in stretches(reel.shots) for n in each}
        return self._places.get(folder, {}).get(source)

    def _frame(self, reel: Reel, number: int, stretch: range, index: int, engine: Engine) -> Tensor:
        frames = reel.frames
        clip = Clip(
            lambda ns: (self.read.pixels(frames[n]) for n in ns),
            lambda n: self.pipeline(frames[n], index, self.read(frames[n]).picture),
            reel.shots,
        )
        run = self._runs.setdefault(index, Run())
        return run.take(frames[number], frames[stretch.start : stretch.stop], lambda: clip.frames(stretch, engine))


def _painted(pipeline: Pipeline, pixels: Pixels, engine: Engine) -> tuple[Pipeline, Tensor]:
    """A print's enlarged photo is let go here, before its result is written."""
    return pipeline, painted_batch(pipeline, pixels, engine)
