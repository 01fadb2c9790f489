"""Frames that belong together: statistics that they share, and strokes that stay on the scene."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..basics.checks import LONGEST_FRAME_SIDE
from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Stored, resized
from ..images.masks import Selection
from ..images.picture import as_float, in_colour
from ..motion import flow
from ..motion.carry import backwards, carried
from ..motion.coats import Coat, Frame
from ..motion.cuts import Cuts
from ..scene.selection import drawn
from ..scene.steady import Steady
from ..steps.canvas import composite, working_size
from ..steps.features import check_frame
from ..steps.pixels import Pixels
from .stages import Pipeline, Statistics

REVISION = 2  # raise it whenever frames are joined differently, so that a half-done clip is begun again
SHOT_SAMPLE, CLIP_SAMPLE = 4, 12  # frames that pooled statistics are measured on
FADED = 0.5  # of the contrast of the strongest of those frames
LONGEST_STRETCH, HANDOVER = 96, 12  # frames

Read = Callable[[Sequence[int]], Iterator[Pixels]]  # single frames, by their rising numbers


def measured_frames(statistics: str | int, count: int, shot: range = range(0)) -> list[int]:
    """The frames, of `count`, whose statistics stand for those of a `shot`."""
    if isinstance(statistics, int):
        check_frame(statistics, count)
        return [statistics]
    frames, most = (shot, SHOT_SAMPLE) if statistics == "frame" else (range(count), CLIP_SAMPLE)
    return [frames[n] for n in torch.linspace(0, len(frames) - 1, min(most, len(frames))).round().long()]


def pooled_over(frames: Iterable[tuple[Pipeline, Pixels]], engine: Engine) -> Statistics:
    """For single frames of any sizes, each with its own masks. They are measured at the first one's working size."""
    engine, size, first = engine.quiet(), None, None
    pictures, masks = [], []
    for pipeline, pixels in frames:
        first, size = first or pipeline, size or working_size(pixels.size, float(pipeline.settings.stroke_size > 0))
        picture = in_colour(as_float(pixels.resized(size, engine).tensor.cpu()))
        pictures.append(F.pad(picture, (0, 4 - picture.shape[-1]), value=1))
        fitted = (pixels.mask(mask, engine) for mask in pipeline.masks if isinstance(mask, Tensor))
        masks.append([resized(mask, size, smooth=True).read_all()[:, 0].cpu() for mask in fitted])
    assert first
    stacks, clip = (torch.cat(each) for each in zip(*masks, strict=True)), torch.cat(pictures)
    del pictures
    return first.masked(lambda mask: next(stacks) if isinstance(mask, Tensor) else mask).measured(Pixels(clip), engine)


def with_masks(
    read: Read, numbers: range, shot: range, masks: Iterable[Any], engine: Engine
) -> Iterator[tuple[Pixels, Callable[[Any], Any]]]:
    """Frames of a shot, each with a function that replaces a word among the `masks` by its steadied mask.

    Every run of frames starts from the masks of the shot's first frame, so that in a still shot they all agree.
    """
    words = {mask: Steady() for mask in masks if isinstance(mask, Selection)}
    wanted = sorted({shot.start, *numbers}) if words else numbers

    def replaced(found: dict[Selection, Tensor], mask: Any) -> Any:
        return found[mask] if isinstance(mask, Selection) else mask

    for number, pixels in zip(wanted, read(wanted), strict=True):
        own = engine if number in numbers else replace(engine, note=lambda _: None)
        found = {word: steady(pixels.tensor[0], drawn(word, pixels, own)[0])[None] for word, steady in words.items()}
        if number in numbers:
            yield pixels, partial(replaced, found)


@dataclass(eq=False)
class Clip:
    """`pipeline` gives what paints the frame of a number.

    A shot is painted in stretches, each of which depends on the frames alone, and ends by turning into the strokes that
    the next one starts with. So they can be painted in any order, and anywhere.
    """

    read: Read
    pipeline: Callable[[int], Pipeline]
    shots: Sequence[range]
    _measured: tuple[list[int], Statistics] | None = field(default=None, init=False)

    def frames(self, stretch: range, engine: Engine) -> Iterator[Tensor]:
        """Each frame [1, H, W, 3 or 4], as `Pipeline` gives it."""
        for frame in self._frames(stretch, replace(engine, show=lambda _: None)):
            engine.show(Pixels(frame).rgb(engine))
            yield frame

    def _frames(self, stretch: range, engine: Engine) -> Iterator[Tensor]:
        shot, quiet = next(each for each in self.shots if stretch.start in each), engine.quiet()
        statistics, held = self._statistics(shot, quiet), dict[int, tuple[Pipeline, Pixels]]()
        first = self.pipeline(stretch.start)  # once, since it may read a mask

        def frames(run: range) -> Iterator[tuple[Pipeline, Pixels]]:
            for number, (pixels, masks) in zip(run, with_masks(self.read, run, shot, first.masks, quiet), strict=True):
                pipeline = self.pipeline(number).masked(masks)
                yield pipeline.steadied(statistics) if statistics else pipeline, pixels

        def coat(pipeline: Pipeline, pixels: Pixels) -> Coat:
            layers = []
            for painted, _ in pipeline.layers(pixels, quiet):
                painted = first.wrap(pixels.size).padded(painted)
                quiet.draw(painted, layer := torch.empty(1, *painted.size, 3))
                layers.append(layer[0].numpy())
            return Coat.of(seen(pixels), layers)

        def seen(pixels: Pixels) -> Frame:
            """Paint that leaves a wrapped frame on one side must come back on the other."""
            if (padded := first.wrap(pixels.size).padded(pixels.rgb(quiet))).size != pixels.size:
                pixels = Pixels(padded.read_all().movedim(1, -1))
            return frame_of(pixels)

        def holding() -> Iterator[Frame]:
            for number, (pipeline, pixels) in zip(stretch, frames(stretch), strict=True):
                held[number] = pipeline, pixels
                yield seen(pixels)

        numbers = engine.progress.each(stretch, share=1)
        if not first.settings.motion:
            yield from (pipeline(pixels, quiet) for _, (pipeline, pixels) in zip(numbers, frames(stretch), strict=True))
            return
        ending: Sequence[Coat] = ()
        if stretch.stop in shot:
            smalls = [seen(each).small for each in self.read(range(stretch.stop - HANDOVER, stretch.stop + 1))]
            [following] = frames(range(stretch.stop, stretch.stop + 1))
            ending = backwards(coat(*following), smalls)[:-1]
        run = carried(holding(), len(stretch), lambda n: coat(*held[stretch[n]]), ending)
        for number, layers in zip(numbers, run, strict=True):
            pipeline, pixels = held.pop(number)
            fields = [Stored(torch.from_numpy(layer).permute(2, 0, 1)[None], engine.device) for layer in layers]
            joined = [first.wrap(pixels.size).joined(each, quiet) for each in fields]
            masks = [mask for _, mask in pipeline.showing(pixels, quiet)]
            yield pixels.repainted(composite(pixels.rgb(quiet), list(zip(joined, masks, strict=True))), quiet)

    def _statistics(self, shot: range, engine: Engine) -> Statistics:
        """Those of the shot, unless the setting asks for the whole clip's or for one frame's."""
        first, count = self.pipeline(shot.start), self.shots[-1].stop
        if first.is_steady:
            return {}
        numbers = measured_frames(first.settings.statistics, count, shot)
        if not self._measured or self._measured[0] != numbers:
            frames = list(zip(map(self.pipeline, numbers), self.read(numbers), strict=True))
            if first.settings.statistics == "frame":  # the dark of a fade would make the rest of the shot too bright
                spreads = [_rgb(pixels).std((0, 1)).sum() for _, pixels in frames]
                frames = [each for each, spread in zip(frames, spreads, strict=True) if spread >= FADED * max(spreads)]
            self._measured = numbers, pooled_over(frames, engine)
        return self._measured[1]


def stretches(shots: Sequence[range]) -> list[range]:
    parts = ((shot, math.ceil(len(shot) / LONGEST_STRETCH)) for shot in shots)
    return [shot[len(shot) * n // count : len(shot) * (n + 1) // count] for shot, count in parts for n in range(count)]


def shots_of(frames: Iterable[Pixels]) -> list[range]:
    cuts = Cuts()
    for each in frames:
        cuts.see(_rgb(each), each.size)
    return cuts.shots


def painted_batch(pipeline: Pipeline, pixels: Pixels, engine: Engine) -> Tensor:
    """What the pipeline gives for a batch, with `motion` if its settings ask for that."""
    if len(pixels) == 1:
        return pipeline(pixels, engine)
    if not pipeline.settings.motion:  # words become masks first, to be steadied over the whole batch
        return pipeline.masked(lambda x: drawn(x, pixels, engine) if isinstance(x, Selection) else x)(pixels, engine)
    result = pixels.blank(pipeline.is_opaque)
    for number, frame in enumerate(painted_frames(frames_of(pipeline, pixels), engine)):
        result[number] = frame[0]
    return result


def frames_of(pipeline: Pipeline, pixels: Pixels) -> list[tuple[Pipeline, Pixels]]:
    """Each frame of a batch, with its own masks and style."""
    pipeline.check(len(pixels))
    return [(pipeline.frames(slice(n, n + 1)), Pixels(each)) for n, each in enumerate(pixels.tensor.split(1))]


def painted_frames(frames: Sequence[tuple[Pipeline, Pixels]], engine: Engine) -> Iterator[Tensor]:
    """Single frames of any sizes, with `motion` and shared statistics if their settings ask for those."""
    (pipelines, pictures), settings = zip(*frames, strict=True), frames[0][0].settings
    if not settings.motion and settings.statistics == "frame":
        yield from (pipeline(pixels, engine) for pipeline, pixels in engine.progress.each(frames, share=1))
        return
    shots = shots_of(pictures) if settings.motion else [range(len(frames))]
    clip = Clip(lambda numbers: (pictures[n] for n in numbers), pipelines.__getitem__, shots)
    for stretch in engine.progress.each(stretches(shots), share=1):
        yield from clip.frames(stretch, engine)


def _rgb(pixels: Pixels) -> np.ndarray:
    return as_float(in_colour(pixels.tensor[0].cpu())[..., :3]).contiguous().numpy()


def frame_of(pixels: Pixels) -> Frame:
    if max(pixels.size) > LONGEST_FRAME_SIDE:
        raise WCTError(f"A frame has a side of {max(pixels.size)}; motion takes {LONGEST_FRAME_SIDE}. Reduce it first.")
    return Frame(full := _rgb(pixels), flow.reduced(full))
