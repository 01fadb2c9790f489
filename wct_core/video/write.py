"""Video files: frames are encoded in parts, which are then joined, given their times, and put with the sound."""

import contextlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import partial_path, staged, unwritable
from ..images.formats import CONTAINERS
from .decode import container, packets_of
from .display import BT709, SCALING
from .header import blank_apple_box
from .read import SLOW_MOTION, Video
from .tracks import Span, add_sound, add_subtitles, chapters_of

LIMITED_RANGE = 1
KEY_INTERVAL = "48"
# Without reordering, a part has one packet for each frame, in order. Stitchable parts have the same headers.
# x264's AVX-512 code would give other bytes from run to run.
_CODECS = {
    "libx264": {"preset": "faster", "bf": "0", "g": KEY_INTERVAL, "x264-params": "stitchable=1:cpu-independent=1"},
    "libvpx-vp9": {"cpu-used": "4", "row-mt": "1", "b": "0", "g": KEY_INTERVAL},
    "prores_ks": {"profile": "4444", "vendor": "apl0"},
}
_WITH_ALPHA = {"libvpx-vp9": "yuva420p", "prores_ks": "yuva444p10le"}
_RATE_FACTORS = {"libx264": (51, 15), "libvpx-vp9": (63, 18)}  # at qualities 0 and 100


def check_fits(video: Video, path: Path, chosen: bool = True) -> list[str]:
    """Refuses a video that a file of this name cannot hold, and gives notes on what will differ. Unless the user has
    `chosen` the format, it may lose nothing that another would keep.
    """
    kind = CONTAINERS[path.suffix.lower()]
    slots = ((time - video.times[0]) * video.time_base * video.rate for time in video.times[:-1])
    if kind.muxer == "avi" and len({round(each) for each in slots if abs(each - round(each)) < 0.25}) < len(video):
        raise WCTError(f"{video.path} has a variable frame rate, which {path} cannot hold. Use mp4.")
    lost = {
        "transparency": "mov" * (video.display.alpha and not kind.alpha),
        "subtitles": "mkv" * (len(video.tracks.subtitles_for(kind)) < len(video.tracks.subtitles)),
        "chapters": "mp4" * (video.tracks.chapters and kind.muxer == "avi"),
        "360-degree or stereo tags": "mkv" * (not video.projection.fits(kind.muxer)),
        "slow-motion tags": "mp4" * (_is_slow(video) and kind.muxer == "avi"),
    }
    losses = [
        f"{path.suffix[1:]} cannot hold its {what}. --format {other} can." for what, other in lost.items() if other
    ]
    if losses and not chosen:
        raise WCTError(f"{video.path}: {' '.join(losses)} To do without, give --format {path.suffix[1:]}.")
    height, width = _even(video.size)
    padded = f"Players need even sides, so its last row or column is repeated, to {width}x{height}."
    return [*video.notes, *video.tracks.notes(kind), *losses, *([padded] if (height, width) != video.size else [])]


def as_held(video: Video, path: Path) -> Video:
    """Laid on white, unless a file of this name can hold transparency."""
    return video if CONTAINERS[path.suffix.lower()].alpha else video.opaque


def stage_part(frames: Iterable[Tensor], video: Video, path: Path, quality: int) -> None:
    """Writes uint8 frames [1, H, W, 3 or 4] of `video`, `as_held`, to the partial file of `path`."""
    kind, alpha = CONTAINERS[path.suffix.lower()], video.display.alpha
    name, (height, width) = kind.alpha if alpha else kind.codec, _even(video.size)
    options, layout = _CODECS[name], _WITH_ALPHA[name] if alpha else "yuv420p"
    if name in _RATE_FACTORS:
        worst, best = _RATE_FACTORS[name]
        options = options | {"crf": str(round(worst + (best - worst) * quality / 100))}
    with _writing(path) as output:
        stream = output.add_stream(name, video.rate, options)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = height, width, layout
        codec.colorspace, codec.color_range, (codec.color_primaries, codec.color_trc) = (
            BT709,
            LIMITED_RANGE,
            video.colours,
        )
        for number, pixels in enumerate(frames):
            padding = (0, height - video.size[0]), (0, width - video.size[1]), (0, 0)
            frame = av.VideoFrame.from_ndarray(np.pad(pixels[0].numpy(), padding, "edge"), "rgba" if alpha else "rgb24")
            frame = frame.reformat(
                format=layout, dst_colorspace=BT709, dst_color_range=LIMITED_RANGE, interpolation=SCALING
            )
            if name == "prores_ks":  # which takes its tags from each frame
                frame.color_primaries, frame.color_trc = video.colours
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def frames_in(part: Path) -> int:
    """0 if it is missing or damaged."""
    with contextlib.suppress(WCTError), container(part) as source:
        return sum(1 for packet in packets_of(source) if packet.size and not packet.is_corrupt)
    return 0


def stage_video(parts: Sequence[Path], video: Video, path: Path, comment: str) -> None:
    """Joins the parts in the partial file of `path`, with the sound, the subtitles and the chapters of `video`."""
    kind = CONTAINERS[path.suffix.lower()]
    video = replace(video, origin=video.times[0]) if kind.muxer == "avi" else video
    moments = (video.origin, video.times[0], video.times[-1]) if video.excerpt else (video.origin,)
    span = Span(*(each * video.time_base for each in moments))
    with _writing(path, own_tags=_is_slow(video)) as output, contextlib.ExitStack() as files:

        def track(index: int) -> Any:
            return files.enter_context(container(video.path)).streams[index]

        output.metadata.update(video.tags | {"comment": comment})
        with container(parts[0]) as first, video.projection.on(first.streams.video[0], kind.muxer) as template:
            stream = output.add_stream_from_template(template, opaque=True)
        stream.time_base = 1 / video.rate if kind.muxer == "avi" else video.time_base
        if video.display.alpha and kind.muxer != "mov":
            stream.metadata["alpha_mode"] = "1"
        if video.tracks.chapters and kind.muxer != "avi":
            with container(video.path) as source:
                output.set_chapters(chapters_of(source, span))
        others = [add_sound(track(n), sound, span, output, kind) for n, sound in video.tracks.sounds.items()]
        others += [add_subtitles(track(n), span, output, kind) for n in video.tracks.subtitles_for(kind)]
        with _unwritable(path):  # or the files that are being read would be blamed
            for packet in heapq.merge(_timed(parts, video, stream), *others, key=lambda x: x.dts * x.time_base):
                output.mux(packet)
    if video.projection and kind.muxer == "mp4":
        blank_apple_box(partial_path(path))


@contextlib.contextmanager
def _writing(path: Path, own_tags: bool = False) -> Iterator[Any]:
    muxer = CONTAINERS[path.suffix.lower()].muxer
    # Sound may start a little before 0, which must not shift the frames.
    options = {"avoid_negative_ts": "disabled"} if muxer in ("matroska", "webm") else {}
    if muxer in ("mp4", "mov"):
        options["movflags"] = "+faststart" + "+use_metadata_tags" * own_tags  # the first, to play while it downloads
        options["strict"] = "unofficial"  # as FFmpeg calls the 360-degree and stereo tags
    with staged(path) as file:
        file.close()  # faststart reads the file back by its name
        options["fflags"] = "+bitexact"
        with _unwritable(path), av.open(f"file:{file.name}", "w", muxer, container_options=options) as output:
            yield output


@contextlib.contextmanager
def _unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise unwritable(path, error) from error
        raise WCTError(f"Cannot write {path} ({error.strerror}). Use mp4 or mkv.") from None


def _timed(parts: Sequence[Path], video: Video, stream: Any) -> Iterator[Any]:
    number = 0
    for part in parts:
        with container(part) as source:
            for packet in (each for each in packets_of(source) if each.size and not each.is_corrupt):
                if number < len(video):
                    packet.stream, packet.time_base = stream, video.time_base
                    packet.pts = packet.dts = video.times[number] - video.origin
                    packet.duration = video.times[number + 1] - video.times[number]
                    yield packet
                number += 1
    if number != len(video):
        raise WCTError(f"The parts in {parts[0].parent} hold {number} of {len(video)} frames. Run the command again.")


def _is_slow(video: Video) -> bool:
    return not video.tags.keys().isdisjoint(SLOW_MOTION)


def _even(size: tuple[int, int]) -> tuple[int, int]:
    return size[0] + size[0] % 2, size[1] + size[1] % 2
