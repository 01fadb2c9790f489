"""Opening a video file, and decoding it from any point. This is the only place that calls a file damaged."""

import contextlib
import errno
import io
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ..images.read import decoding, opened
from ..images.samples import Unsupported

SLACK = 0.3  # seconds by which a whole file may end before its header says
OPENING = {
    "format_whitelist": "avi,matroska,mov,mpeg,mpegts,asf,flv,mxf",  # others, such as playlists, would open more files
    "protocol_whitelist": "none",
    "analyzeduration": "120000000",  # a broadcast lists no streams, and its sound may start late
    "probesize": "200000000",
}
NO_VIDEO = (
    "damaged or cut short, or not an MP4, MOV, MKV, WebM, AVI, MPEG, WMV, FLV or MXF video. Get a fresh copy, or "
    "convert it. In place of a playlist, name the video itself"
)
BROADCAST = "mpeg", "mpegts"  # these have no index, and their clocks start anywhere
# Tags need not be UTF-8. From version 19, PyAV always reads them this way, and refuses the argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
Frames = Iterator[tuple[int, Any]]  # each with the stamp that tells it apart in its file


class Damaged(Exception):
    """The text says where."""


@contextlib.contextmanager
def container(path: Path) -> Iterator[Any]:
    """FFmpeg gets an open file and no protocol, so that it can reach nothing else."""
    with opened(path) as file, decoding(path, lambda error: isinstance(error, Damaged)):
        try:
            with _blaming("a file"):
                source = av.open(file, "r", container_options=OPENING, **ANY_TAGS)
        except Damaged:
            raise Unsupported(NO_VIDEO) from None
        with source:
            yield source


@contextlib.contextmanager
def _blaming(what: str) -> Iterator[None]:
    """For FFmpeg's reading alone. It has errors of their own for what is sound, but beyond it."""
    try:
        yield
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        if isinstance(error, av.error.PatchWelcomeError) or error.errno in (errno.ENOSYS, errno.ENOTSUP):
            raise Unsupported(f"{what} of a kind that is unsupported. Convert it to H.264 in MP4") from None
        raise Damaged(error.strerror) from None


def picture_stream(source: Any) -> Any:
    streams = [each for each in source.streams.video if not each.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise Unsupported("without a picture stream. Name a video, and not only its sound")
    if streams[0].codec_context is None:
        raise Unsupported("in a codec that is unsupported. Convert it to H.264")
    return streams[0]


def packets_of(source: Any, *streams: Any) -> Iterator[Any]:
    # Before version 19, PyAV trips at the very end over a stream that began late.
    with _blaming("a file"), contextlib.suppress(IndexError):
        yield from source.demux(*streams)


def header_of(stream: Any, muxer: str) -> bytes:
    """What this muxer writes for a copy of the stream. Empty if it cannot hold one."""
    file, options = io.BytesIO(), {"fflags": "+bitexact"}
    with contextlib.suppress(av.FFmpegError, ValueError):
        with av.open(file, "w", muxer, container_options=options) as output:
            output.add_stream_from_template(stream, opaque=True)
            output.start_encoding()
        return file.getvalue()
    return b""


def tags_of(tags: dict[str, str]) -> dict[str, str]:
    """By lower-case names, and fit to be written as UTF-8."""
    return {key.lower(): text.encode(errors="replace").decode() for key, text in tags.items()}


def fraction(number: Any) -> Fraction:
    """PyAV 19 has a type of its own, with less arithmetic."""
    return Fraction(number.numerator, number.denominator)


class Decoder:
    """The picture stream of an open file. If `strict`, damage that a player would smear over is raised."""

    def __init__(self, source: Any, strict: bool = False) -> None:
        self.source, self.stream, self.strict = source, picture_stream(source), strict
        self.kind, self.codec, self.base = (
            source.format.name,
            self.stream.codec_context,
            fraction(self.stream.time_base),
        )
        self.name = self.codec.codec.canonical_name
        if tags_of(self.stream.metadata).get("alpha_mode") == "1" and self.name in ("vp8", "vp9"):
            self.codec = av.CodecContext.create({"vp8": "libvpx", "vp9": "libvpx-vp9"}[self.name], "r")  # reads alpha
        # H.264 marks damaged frames by itself, and would stop at sound ones that name a frame from before a cut.
        self.codec.options = {"err_detect": "explode"} if strict and self.name != "h264" else {}

    def frames(self, sought: bool = False) -> Frames:
        """From where the file stands. After a seek, what cannot be whole without earlier frames is left out."""
        stamp, key, shown = -1, None, False
        for packet in self._packets():
            if sought and key is None:
                if packet.size and not packet.is_keyframe and self.kind in BROADCAST:
                    continue
                key = packet.pts if packet.is_keyframe and packet.pts is not None and self.kind != "avi" else -(2**63)
            excused = not self.strict or packet.is_discard or (not shown and self.kind in BROADCAST)
            for frame in self._decoded(packet, excused):
                known = frame.dts if frame.pts is None and self.kind != "avi" else frame.pts
                stamp, shown = stamp + (self.kind == "avi" or frame.duration or 1) if known is None else known, True
                if key is None or stamp >= key:
                    yield stamp, frame

    def frames_from(self, time: int) -> Frames:
        """From `time` or a little before. An index can lead too far, and then an earlier time is tried. With an edit
        list, even a seek to the start can, so the start is reached by opening the file again.
        """
        targets = (time - round(back / self.base) for back in (0, 1, 10, 100))
        for target in (each for each in targets if each > (self.stream.start_time or 0)):
            with _blaming("a file"):
                self.source.seek(target, stream=self.stream)
            self.codec.flush_buffers()
            frames = self.frames(sought=True)
            if (found := next(frames, None)) and found[0] <= time:
                yield found
                yield from frames
                return
        with container(Path(self.source.name)) as source:
            yield from Decoder(source, self.strict).frames()

    def _packets(self) -> Iterator[Any]:
        source, stream, reached = self.source, self.stream, 0.0
        for packet in packets_of(source):
            if packet.dts is not None:
                reached = max(reached, (max(packet.dts, packet.pts or 0) + (packet.duration or 0)) * packet.time_base)
            if packet.stream is stream:
                yield packet
        stated = stream.frames * self.base if self.kind == "avi" else (source.duration or 0) / av.time_base
        if reached and reached < stated - max(SLACK, 2 / float(stream.average_rate or 25)):
            raise Damaged(f"it ends at {float(reached):.1f} of {float(stated):.1f} s")

    def _decoded(self, packet: Any, excused: bool) -> list[Any]:
        if packet.has_sidedata("encryption_info"):
            raise Unsupported("encrypted, which is unsupported. Name a copy without protection")
        try:
            with _blaming(f"{self.name} video"):
                frames: list[Any] = self.codec.decode(packet)
            if excused or not any(frame.is_corrupt for frame in frames):
                return frames
        except Damaged:
            if excused:
                return []
        raise Damaged(f"at {float((packet.dts or 0) * self.base):.1f} s")
