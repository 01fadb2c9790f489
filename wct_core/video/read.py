"""Frames from video files: upright, with square pixels, in RGB, and never all in memory."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
from ..images.formats import PLAYLIST, VIDEO, kind_of
from ..images.read import ADVICE, decoding, opened
from ..images.samples import Unsupported

BT709, UNSPECIFIED, BT601 = 1, 2, 5  # FFmpeg's numbers for matrices, primaries and transfer curves
HDR_CURVES = (16, 18)  # PQ and HLG
SCALING = 0x4 | 0x2000 | 0x4000 | 0x40000  # bicubic, colour at full resolution both ways, and exact rounding
SLACK = 0.3  # seconds by which a whole file may end before its header says
SEEK_FROM = 2  # seconds ahead, from which seeking is quicker than decoding
# By the last part of their names, which Apple's start with com.apple.quicktime.
KEPT_TAGS = {"author": "artist", "creationdate": "date"}
KEPT_TAGS |= {name: name for name in ("title", "artist", "copyright", "description", "date", "creation_time")}
# Tags need not be UTF-8. From version 19, PyAV always reads them this way, and refuses the argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}


class Damaged(Exception):
    """Damage that FFmpeg passes over. The text says where."""


@contextlib.contextmanager
def container(path: Path) -> Iterator[Any]:
    """The demuxer is chosen here, and gets an open file and no protocol, so that it can reach nothing else."""
    with opened(path) as file, decoding(path, lambda error: isinstance(error, av.FFmpegError | Damaged)):
        head = file.read(40)
        file.seek(0)
        if kind_of(head) == PLAYLIST:
            raise Unsupported(ADVICE[PLAYLIST])
        if kind_of(head) != VIDEO:
            raise Unsupported("not an MP4, MOV, MKV, WebM or AVI video, or it is damaged. Get a fresh copy")
        demuxer = {b"RIFF": "avi", b"\x1aE\xdf\xa3": "matroska"}.get(head[:4], "mov")
        options = {"protocol_whitelist": "none"}
        with av.open(file, "r", demuxer, container_options=options, **ANY_TAGS) as source:
            yield source


@dataclass(frozen=True, eq=False)
class Video:
    """The chosen frames of a file. `size` is the height and width that they are given at.

    `stamps` tell the frames apart in the file. `times` are when each is shown, and last when the video ends, in units
    of `time_base`. A result starts at `origin`. `notes` tell of what a result will lack.
    """

    path: Path
    size: tuple[int, int]
    stamps: Sequence[int]
    times: Sequence[int]
    origin: int
    time_base: Fraction
    rate: Fraction
    excerpt: bool
    colours: tuple[int, int]  # primaries and transfer curve, which the result keeps
    tags: dict[str, str]
    sounds: dict[int, tuple[str, int]]  # each track's codec and channels, by its index
    notes: Sequence[str]

    def __len__(self) -> int:
        return len(self.stamps)

    def frames(self, numbers: Sequence[int]) -> Iterator[Tensor]:
        """Uint8 [1, H, W, 3], for rising frame numbers."""
        with container(self.path) as source:
            stream, at = _picture_stream(source), -math.inf
            frames: Iterator[tuple[int, Any]] = iter(())
            for number in numbers:
                if (self.times[number] - at) * self.time_base > SEEK_FROM:
                    frames = _from(source, stream, min(self.times[number], self.stamps[number]))
                frame, at = (
                    next((each for stamp, each in frames if stamp == self.stamps[number]), None),
                    self.times[number],
                )
                if frame is None:
                    raise WCTError(f"Frame {number} of {self.path} is gone. Wait until the file is complete.")
                yield torch.from_numpy(_rgb(frame, self.size))[None]


def survey(
    path: Path,
    start: float = 0,
    duration: float | None = None,
    max_size: int | None = None,
    max_pixels: int = MAX_PIXELS,
    see: Callable[[Callable[[tuple[int, int]], np.ndarray]], None] = lambda _: None,
) -> Video:
    """Decodes `duration` seconds from `start` once, so that damage is found before any painting.

    For each frame, `see` gets a function that gives it at any size.
    """
    with container(path) as source:
        stream, stamps, last = _picture_stream(source), list[int](), None
        _check_size(path, stream.codec_context.height, stream.codec_context.width, max_pixels)
        base, rate = _fraction(stream.time_base), _fraction(stream.guessed_rate or stream.average_rate or 25)
        # AVI has no times, and those that FFmpeg makes up for it may start late.
        lead = next(_decoded(source, stream), (0,))[0] if source.format.name == "avi" else 0
        begin = (lead or stream.start_time or 0) + round(start / base)
        stop = begin + round(duration / base) if duration else math.inf
        for stamp, frame in (
            _from(source, stream, begin) if start or source.format.name == "avi" else _decoded(source, stream)
        ):
            if stamp >= stop:
                break
            if stamp >= begin or not start:
                if not stamps:
                    size = _shown_size(path, frame, _fraction(stream.sample_aspect_ratio or 1), max_size, max_pixels)
                    colours, notes = _colours(frame), list(_losses(source, stream, frame))
                stamps.append(stamp)
                last = frame
                see(partial(_rgb, frame))
        if last is None and start:
            raise WCTError(f"{path} has no frame in the time asked for, from {start:g} s. Lower --start.")
        if last is None:
            raise Unsupported("empty, or only refers to other files, which are never opened. Export it with its frames")
        # Made-up times can be in the order of decoding, and a coarse clock can give two frames the same.
        times = list(accumulate(sorted(each - lead for each in stamps), lambda before, time: max(before + 1, time)))
        times.append(times[-1] + (last.duration or max(1, round(1 / (rate * base)))))
        tags = {kept: text for key, text in tags_of(source).items() if (kept := KEPT_TAGS.get(key.split(".")[-1]))}
        tags |= {"timecode": stream.metadata["timecode"]} if "timecode" in stream.metadata and not start else {}
        origin = times[0] if start or times[0] < 0 else 0
        return Video(
            path,
            size,
            stamps,
            times,
            origin,
            base,
            rate,
            bool(start or duration),
            colours,
            tags,
            _sounds(source),
            notes,
        )


def comment_of(path: Path) -> str:
    with container(path) as source:
        return tags_of(source).get("comment", "")


def middle_frame(path: Path, longest: int | None = None) -> Tensor:
    """Uint8 [H, W, 3], from about the middle."""
    with container(path) as source:
        stream = _picture_stream(source)
        middle = (stream.start_time or 0) + round((source.duration or 0) / av.time_base / 2 / stream.time_base)
        for stamp, frame in _from(source, stream, middle):  # noqa: B007
            if stamp >= middle:
                break
        _colours(frame)
        size = _shown_size(path, frame, _fraction(stream.sample_aspect_ratio or 1), longest, MAX_PIXELS)
        return torch.from_numpy(_rgb(frame, size))


def tags_of(holder: Any) -> dict[str, str]:
    """The tags of a file, a stream or a chapter, by lower-case names. What is not UTF-8 is read as Windows wrote it."""

    def text(stored: str) -> str:
        data = stored.encode(errors="surrogateescape")
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("cp1252", "replace")

    return {text(key).lower(): text(value) for key, value in holder.metadata.items()}


def _fraction(number: Any) -> Fraction:
    """PyAV 19 has a type of its own, with less arithmetic."""
    return Fraction(number.numerator, number.denominator)


def _picture_stream(source: Any) -> Any:
    streams = [each for each in source.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise Unsupported("without a picture stream. Name a video, and not only its sound")
    if streams[0].codec_context is None:
        raise Unsupported("in a codec that cannot be decoded. Convert it to H.264")
    streams[0].codec_context.options = {"err_detect": "explode"}  # or damage would be smeared over
    return streams[0]


def _decoded(source: Any, stream: Any) -> Iterator[tuple[int, Any]]:
    """Each frame from here on, with its stamp."""
    reached, stamp = 0.0, -1
    for packet in source.demux():
        if packet.dts is not None:
            reached = max(reached, (max(packet.dts, packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
        for frame in packet.decode() if packet.stream is stream else ():
            if frame.is_corrupt:
                raise Damaged(f"at {float(reached):.1f} s")
            stamp = stamp + 1 if frame.pts is None else frame.pts
            yield stamp, frame
    stated = stream.frames * stream.time_base if source.format.name == "avi" else (source.duration or 0) / av.time_base
    if reached and reached < stated - max(SLACK, 2 / (stream.average_rate or 25)):
        raise Damaged(f"it ends at {float(reached):.1f} of {float(stated):.1f} s")


def _from(source: Any, stream: Any, time: int) -> Iterator[tuple[int, Any]]:
    """The frames from `time` or a little before. An index can lead too far, and then an earlier time is tried."""
    first = stream.start_time or 0
    for back in (0, 1, 10, 100, 10**6):
        target = max(first, time - round(back / stream.time_base))
        source.seek(target, stream=stream)
        frames = _decoded(source, stream)
        found = next(frames, None)
        if found and (found[0] <= time or target == first):
            yield found
            yield from frames
            return


def _check_size(path: Path, height: int, width: int, max_pixels: int) -> None:
    if max(height, width) > LONGEST_FRAME_SIDE:
        raise WCTError(f"{path} is {width}x{height}, and a video's sides may be up to {LONGEST_FRAME_SIDE}. Reduce it.")
    if height * width > max_pixels:
        raise WCTError(f"{path} is {width}x{height}, over {max_pixels / 1e6:g} megapixels. Raise --max-pixels.")


def _shown_size(path: Path, frame: Any, aspect: Any, max_size: int | None, max_pixels: int) -> tuple[int, int]:
    """Pixels are made square, or strokes would be stretched when played."""
    sides = (frame.height, frame.width * aspect) if aspect >= 1 else (frame.height / aspect, frame.width)
    scale = min(1, (max_size or math.inf) / max(sides))
    as_stored = aspect == 1 and scale == 1
    height, width = (int(side) if as_stored else max(2, 2 * round(side * scale / 2)) for side in sides)
    _check_size(path, height, width, max_pixels)
    return (width, height) if _turn(frame)[0] else (height, width)


def _colours(frame: Any) -> tuple[int, int]:
    if frame.color_trc in HDR_CURVES:
        raise Unsupported(
            "an HDR video, which would come out washed out. Export it as SDR; docs/video.md has a command"
        )
    primaries, curve = (
        BT709 if each in (0, UNSPECIFIED) else each for each in (frame.color_primaries, frame.color_trc)
    )
    return primaries, curve


def _sounds(source: Any) -> dict[int, tuple[str, int]]:
    tracks = [each for each in source.streams.audio if each.codec_context]
    if source.streams.audio and not tracks:
        raise Unsupported("a video whose sound cannot be decoded. Convert the sound to AAC")
    return {each.index: (each.codec.canonical_name, each.channels) for each in tracks}


def _losses(source: Any, stream: Any, frame: Any) -> Iterator[str]:
    if len(_sounds(source)) < len(source.streams.audio):
        yield "A sound track that cannot be decoded is left out."
    if source.streams.subtitles:
        yield "Its subtitles are left out."
    if frame.interlaced_frame:
        yield "It is interlaced, and both fields are painted as one picture. Deinterlace it first for clean edges."
    beside = "alpha_mode" in map(str.lower, stream.metadata)  # as WebM holds it
    if beside or (any(each.is_alpha for each in frame.format.components) and not frame.format.has_palette):
        yield "Its transparency is left out."


def _turn(frame: Any) -> tuple[bool, int, int]:
    """What a player does: whether it swaps rows and columns, and then the direction of each."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return swapped, -1 if down < 0 else 1, -1 if across < 0 else 1


def _rgb(frame: Any, size: tuple[int, int]) -> np.ndarray:
    """A matrix that is not stated is guessed as players do: Rec. 709 for HD, and Rec. 601 below."""
    swapped, down, across = _turn(frame)
    height, width = size[::-1] if swapped else size
    if frame.colorspace == UNSPECIFIED:
        frame.colorspace = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
    rgb = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation=SCALING)
    return np.ascontiguousarray((rgb.swapaxes(0, 1) if swapped else rgb)[::down, ::across])
