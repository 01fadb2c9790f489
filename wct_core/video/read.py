"""Frames from video files: as a player shows them, in RGB, and never all in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import av
import numpy as np
import torch
from torch import Tensor

from ..basics.checks import LONGEST_FRAME_SIDE, MAX_PIXELS
from ..basics.errors import WCTError
from ..basics.privacy import is_private
from ..images.samples import Unsupported
from .decode import BROADCAST, Decoder, Frames, container, fraction, tags_of
from .display import BT709, UNSPECIFIED, Display, Size, is_transparent, side_data
from .header import Projection
from .tracks import Tracks, public

SEEK_FROM = 2  # seconds ahead, from which seeking is quicker than decoding
LONGEST_GAP = 10  # seconds between two frames of one broadcast recording
# By the last part of their names, which Apple's start with com.apple.quicktime.
KEPT_TAGS = {"author": "artist", "creationdate": "date"}
KEPT_TAGS |= {name: name for name in ("title", "artist", "copyright", "description", "date", "creation_time")}
SLOW_MOTION = "com.apple.quicktime.full-frame-rate-playback-intent", "com.android.capture.fps"  # kept as they are


@dataclass(frozen=True, eq=False)
class Video:
    """The chosen frames of a file. `size` is the height and width that they are given at.

    `stamps` tell the frames apart in the file. `times` are when each is shown, and last when the video ends, in units
    of `time_base`. A result starts at `origin`. `notes` tell of how any result will differ.
    """

    path: Path
    size: Size
    display: Display
    stamps: Sequence[int]
    times: Sequence[int]
    origin: int
    time_base: Fraction
    rate: Fraction
    excerpt: bool
    colours: tuple[int, int]  # the result's primaries and transfer curve
    tags: dict[str, str]
    projection: Projection
    tracks: Tracks
    notes: Sequence[str]

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def opaque(self) -> Video:
        return replace(self, display=replace(self.display, alpha=False, on_white=True)) if self.display.alpha else self

    @property
    def goes_round(self) -> bool:
        return self.projection.goes_round

    def frames(self, numbers: Sequence[int]) -> Iterator[Tensor]:
        """Uint8 [1, H, W, 3], or 4 if it has transparency, for rising frame numbers."""
        with container(self.path) as source:
            decoder, at = Decoder(source), -math.inf
            frames: Frames = iter(())
            for number in numbers:
                if (self.times[number] - at) * self.time_base > SEEK_FROM:
                    earliest = min(self.times[number], self.stamps[number]) - self.display.interlaced
                    frames = self.display.deinterlaced(decoder.frames_from(earliest))
                at, frame = self.times[number], next((x for stamp, x in frames if stamp == self.stamps[number]), None)
                if frame is None:
                    raise WCTError(f"Frame {number} of {self.path} is gone. Wait until the file is complete.")
                yield torch.from_numpy(self.display.shown(frame, self.size))[None]


def survey(
    path: Path,
    start: float = 0,
    duration: float | None = None,
    max_size: int | None = None,
    max_pixels: int = MAX_PIXELS,
    see: Callable[[Callable[[Size], np.ndarray]], None] = lambda _: None,
) -> Video:
    """Decodes `duration` seconds from `start` once, so that damage is found before any painting.

    For each frame, `see` gets a function that gives it at any size.
    """
    with container(path) as source:
        decoder, stamps, last = Decoder(source, strict=True), list[int](), None
        stream, base, display = decoder.stream, decoder.base, Display.of(decoder.stream)
        _check_size(path, stream.codec_context.height, stream.codec_context.width, max_pixels)
        # AVI has no times, and those that FFmpeg makes up for it may start late.
        lead = next(decoder.frames(), (0,))[0] if decoder.kind == "avi" else 0
        begin = (lead or stream.start_time or 0) + round(start / base)
        stop = begin + round(duration / base) if duration else math.inf
        sizes, notes, interlaced, alpha = dict[Size, Size](), dict[str, None](), False, False
        stereo = None
        for stamp, frame in decoder.frames_from(begin) if start or decoder.kind == "avi" else decoder.frames():
            if stamp >= stop:
                break
            if stamps and decoder.kind in BROADCAST and not -1 < (stamp - stamps[-1]) * base < LONGEST_GAP:
                raise Unsupported(
                    "several recordings, each with its own clock. `ffmpeg -i IN -c copy OUT.mkv` joins them"
                )
            stereo = stereo or side_data(frame, "STEREO3D")
            if stamp >= begin or not start:
                if (own := display.size_of(frame)) not in sizes:
                    sizes[own] = _check_size(path, *display.size_of(frame, max_size), max_pixels)
                notes |= dict.fromkeys(_differences(frame, display))
                interlaced, alpha = interlaced or frame.interlaced_frame, alpha or is_transparent(frame)
                stamps.append(stamp)
                last = frame
                see(partial(display.stretched, frame))
        if last is None and start:
            raise WCTError(f"{path} has no frame in the time asked for, from {start:g} s. Lower --start.")
        if last is None:
            raise Unsupported("empty, or only refers to other files, which are never opened. Export it with its frames")
        rate, (height, width) = fraction(stream.guessed_rate or stream.average_rate or 25), max(sizes, key=math.prod)
        rate /= 2 if interlaced and len(stamps) > 1 and (stamps[1] - stamps[0]) * base * rate > 1.9 else 1  # of fields
        # Made-up times can be in the order of decoding, and a coarse clock can give two frames the same.
        times = list(accumulate(sorted(each - lead for each in stamps), lambda before, time: max(before + 1, time)))
        times.append(times[-1] + (last.duration or max(1, round(1 / (rate * base)))))
        zero = min(times[0], round((source.start_time or 0) / av.time_base / base)) if decoder.kind in BROADCAST else 0
        tags = tags_of(source.metadata)
        if len(sizes) > 1:
            notes[f"Its size changes. All frames are fitted into the largest, {width}x{height}."] = None
        if (projection := Projection.of(stream, stereo)).stereo:
            notes["It is in stereo, and the two eyes' pictures get different strokes."] = None
        kept = {
            name: text
            for key, text in tags.items()
            if (name := KEPT_TAGS.get(key.split(".")[-1])) and not is_private(key)
        }
        kept = public(kept) | {name: tags[name] for name in SLOW_MOTION if name in tags}
        kept |= {"timecode": stream.metadata["timecode"]} if "timecode" in stream.metadata and not start else {}
        primaries, curve = (
            BT709 if each in (0, UNSPECIFIED) or display.is_hdr(last) else each for each in display.colours(last)
        )
        return Video(
            path,
            sizes[height, width],
            replace(display, interlaced=interlaced, alpha=alpha),
            stamps,
            times,
            times[0] if start or times[0] < 0 else zero,
            base,
            rate,
            bool(start or duration),
            (primaries, curve),
            kept,
            projection,
            Tracks.of(source, path),
            list(notes),
        )


def comment_of(path: Path) -> str:
    with container(path) as source:
        return tags_of(source.metadata).get("comment", "")


def middle_frame(path: Path, longest: int | None = None) -> Tensor:
    """Uint8 [H, W, 3], from about the middle."""
    with container(path) as source:
        decoder = Decoder(source)
        display, frame = Display.of(decoder.stream), None
        middle = (decoder.stream.start_time or 0) + round((source.duration or 0) / av.time_base / 2 / decoder.base)
        for stamp, frame in decoder.frames_from(middle):  # noqa: B007
            if stamp >= middle:
                break
        if frame is None:
            raise Unsupported("without a frame that can be decoded. Get a fresh copy")
        [(_, frame)] = replace(display, interlaced=frame.interlaced_frame).deinterlaced(iter([(0, frame)]))
        return torch.from_numpy(display.shown(frame, _check_size(path, *display.size_of(frame, longest), MAX_PIXELS)))


def _check_size(path: Path, height: int, width: int, max_pixels: int) -> Size:
    if max(height, width) > LONGEST_FRAME_SIDE:
        raise WCTError(f"{path} is {width}x{height}, and a video's sides may be up to {LONGEST_FRAME_SIDE}. Reduce it.")
    if height * width > max_pixels:
        raise WCTError(f"{path} is {width}x{height}, over {max_pixels / 1e6:g} megapixels. Raise --max-pixels.")
    return height, width


def _differences(frame: Any, display: Display) -> Iterator[str]:
    if display.is_hdr(frame):
        yield "It is HDR, and is tone-mapped to SDR."
    if frame.interlaced_frame:
        yield "It is interlaced, and is deinterlaced to one frame for each two fields."
