"""Video files: frames are encoded in parts, which are then joined, given their times, and put with the sound."""

import contextlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import staged
from ..images.formats import CONTAINERS
from .read import BT709, SCALING, Video, container, tags_of

LIMITED_RANGE = 1
KEY_INTERVAL = "48"
LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}  # by the count of channels; any other is stereo
# Without reordering, a part has one packet for each frame, in order. Stitchable parts have the same headers.
# x264's AVX-512 code would give other bytes from run to run.
_CODECS = {
    "libx264": {"preset": "faster", "bf": "0", "g": KEY_INTERVAL, "x264-params": "stitchable=1:cpu-independent=1"},
    "libvpx-vp9": {"cpu-used": "4", "row-mt": "1", "b": "0", "g": KEY_INTERVAL},
}
_RATE_FACTORS = {"libx264": (51, 15), "libvpx-vp9": (63, 18)}  # at qualities 0 and 100


def check_fits(video: Video, path: Path) -> list[str]:
    """Refuses a video that a file of this name cannot hold, and gives notes on what will differ."""
    kind = CONTAINERS[path.suffix.lower()]
    slots = ((time - video.times[0]) * video.time_base * video.rate for time in video.times[:-1])
    if kind.muxer == "avi" and len({round(each) for each in slots if abs(each - round(each)) < 0.25}) < len(video):
        raise WCTError(f"{video.path} has a variable frame rate, which {path} cannot hold. Use mp4.")
    mixed = [
        f"Its {channels} channels of sound are encoded as {LAYOUTS.get(channels, 'stereo')}. mkv would copy them."
        for codec, channels in video.sounds.values()
        if channels > 2 and codec not in kind.sounds
    ]
    height, width = _even(video.size)
    padded = f"Players need even sides, so its last row or column is repeated, to {width}x{height}."
    return [*video.notes, *mixed, *([padded] if (height, width) != video.size else [])]


def stage_part(frames: Iterable[Tensor], video: Video, path: Path, quality: int) -> None:
    """Writes uint8 frames [1, H, W, 3] of `video` to the partial file of `path`."""
    kind = CONTAINERS[path.suffix.lower()]
    worst, best = _RATE_FACTORS[kind.codec]
    options = _CODECS[kind.codec] | {"crf": str(round(worst + (best - worst) * quality / 100))}
    with _writing(path) as output:
        stream = output.add_stream(kind.codec, video.rate, options)
        codec, (height, width) = stream.codec_context, _even(video.size)
        codec.height, codec.width, codec.pix_fmt = height, width, "yuv420p"
        codec.colorspace, codec.color_range, (codec.color_primaries, codec.color_trc) = (
            BT709,
            LIMITED_RANGE,
            video.colours,
        )
        for number, pixels in enumerate(frames):
            padding = (0, height - video.size[0]), (0, width - video.size[1]), (0, 0)
            frame = av.VideoFrame.from_ndarray(np.pad(pixels[0].numpy(), padding, "edge"), format="rgb24").reformat(
                format="yuv420p", dst_colorspace=BT709, dst_color_range=LIMITED_RANGE, interpolation=SCALING
            )
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def frames_in(part: Path) -> int:
    """0 if it is missing or damaged."""
    with contextlib.suppress(WCTError), container(part) as source:
        return sum(1 for packet in source.demux() if packet.size and not packet.is_corrupt)
    return 0


def stage_video(parts: Sequence[Path], video: Video, path: Path, comment: str) -> None:
    """Joins the parts in the partial file of `path`, with the sound of `video`."""
    if CONTAINERS[path.suffix.lower()].muxer == "avi":
        video = replace(video, origin=video.times[0])
    with _writing(path) as output, contextlib.ExitStack() as files:
        output.metadata.update(video.tags | {"comment": comment})
        with container(parts[0]) as first:
            stream = output.add_stream_from_template(first.streams.video[0], opaque=True)
        stream.time_base = 1 / video.rate if output.format.name == "avi" else video.time_base
        sounds = [_sound(files.enter_context(container(video.path)), n, video, output, path) for n in video.sounds]
        for packet in heapq.merge(_timed(parts, video, stream), *sounds, key=lambda each: each.dts * each.time_base):
            output.mux(packet)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[Any]:
    muxer = CONTAINERS[path.suffix.lower()].muxer
    # Sound may start a little before 0, which must not shift the frames.
    options = {"avoid_negative_ts": "disabled"} if muxer in ("matroska", "webm") else {}
    options |= {"movflags": "+faststart"} if muxer in ("mp4", "mov") else {}  # to play while it downloads
    with staged(path) as file:
        file.close()  # faststart reads the file back by its name
        try:
            with av.open(
                f"file:{file.name}", "w", muxer, container_options=options | {"fflags": "+bitexact"}
            ) as output:
                yield output
        except av.FFmpegError as error:
            if isinstance(error, OSError):
                raise
            raise WCTError(f"Cannot write {path} ({error.strerror}). Use mp4 or mkv.") from None


def _timed(parts: Sequence[Path], video: Video, stream: Any) -> Iterator[Any]:
    number = 0
    for part in parts:
        with container(part) as source:
            for packet in (each for each in source.demux() if each.size):
                packet.stream, packet.time_base = stream, video.time_base
                packet.pts = packet.dts = video.times[number] - video.origin
                packet.duration, number = video.times[number + 1] - video.times[number], number + 1
                yield packet


def _sound(source: Any, index: int, video: Video, output: Any, path: Path) -> Iterator[Any]:
    """Adds a stream for this track at once, and gives its packets: copies, if the container takes them."""
    track, kind = source.streams[index], CONTAINERS[path.suffix.lower()]
    copied = video.sounds[index][0] in kind.sounds
    if copied:
        stream = output.add_stream_from_template(track, opaque=True)
    else:
        rate = track.rate if track.rate in (44100, 48000) and kind.sound != "libopus" else 48000
        stream = output.add_stream(kind.sound, rate, layout=LAYOUTS.get(track.channels, "stereo"))
        stream.bit_rate = 96_000 * stream.channels
    stream.disposition = track.disposition.value
    stream.metadata.update({key: text for key, text in tags_of(track).items() if key in ("language", "title")})
    moments = video.origin, video.times[0], video.times[-1]
    origin, begin, end = (round(each * video.time_base / track.time_base) for each in moments)

    def packets() -> Iterator[Any]:
        for packet in source.demux(track):
            if packet.pts is None or (video.excerpt and packet.pts + (packet.duration or 0) / 2 < begin):
                continue
            if video.excerpt and packet.pts >= end:
                break
            packet.pts = packet.dts = packet.pts - origin
            yield packet

    def copies() -> Iterator[Any]:
        for packet in packets():
            packet.stream = stream
            yield packet

    def encoded() -> Iterator[Any]:
        frames = (frame for packet in packets() for frame in packet.decode())
        for frame in chain(_gapless(frames, track) if kind.muxer == "avi" else frames, [None]):
            yield from stream.encode(frame)

    return copies() if copied else encoded()


def _gapless(frames: Iterable[Any], track: Any) -> Iterator[Any]:
    """The sound from time 0, with silence wherever it has none."""
    graph = av.filter.Graph()
    nodes = graph.add_abuffer(template=track), graph.add("aresample", "async=1:first_pts=0"), graph.add("abuffersink")
    graph.link_nodes(*nodes).configure()
    for frame in chain(frames, [None]):
        graph.push(frame)
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                yield graph.pull()


def _even(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] + size[0] % 2, size[1] + size[1] % 2
