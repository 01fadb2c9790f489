"""Opening a video file, and decoding it from any point. This is the only place that calls a file damaged."""

import contextlib
import errno
import io
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from ..images.formats import PLAYLIST, kind_of
from ..images.read import ADVICE, decoding, opened
from ..images.samples import Unsupported

SLACK = 0.3  # seconds by which a whole file may end before its header says
MOST_REFERENCES = 16  # frames that one of H.264 can refer back to
DEMUXERS = {
    "avi": rb"RIFF....AVI ",
    "matroska": rb"\x1aE\xdf\xa3",
    "mov": rb"....(ftyp|moov|mdat|wide|free|skip)",
    "mpeg": rb"\x00{2,}\x01\xba",
    "asf": rb"0&\xb2u\x8ef\xcf\x11",
    "flv": rb"FLV\x01",
    "mxf": rb"\x06\x0e\+4\x02\x05\x01\x01",
    "mpegts": rb".{0,191}?(G.{187}G.{187}G|G.{191}G.{191}G)",
}
BROADCAST = "mpeg", "mpegts"  # these have no index, and their clocks start anywhere
LOOK_AHEAD = {"analyzeduration": "120000000", "probesize": "200000000"}  # for their sound, which may start late
# Tags need not be UTF-8. From version 19, PyAV always reads them this way, and refuses the argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
Frames = Iterator[tuple[int, Any]]  # each with the stamp that tells it apart in its file


class Damaged(Exception):
    """The text says where."""


@contextlib.contextmanager
def container(path: Path) -> Iterator[Any]:
    """The demuxer is chosen here, and gets an open file and no protocol, so that it can reach nothing else."""
    with opened(path) as file, decoding(path, lambda error: isinstance(error, Damaged)):
        head = file.read(1024)
        file.seek(0)
        if kind_of(head) == PLAYLIST:
            raise Unsupported(ADVICE[PLAYLIST])
        if not (demuxer := next((name for name, start in DEMUXERS.items() if re.match(start, head, re.DOTALL)), None)):
            raise Unsupported("not an MP4, MOV, MKV, WebM, AVI, MPEG, WMV, FLV or MXF video. Convert it to one")
        options = {"protocol_whitelist": "none"} | ({"fflags": "+genpts"} if demuxer == "mpeg" else {})
        options |= LOOK_AHEAD if demuxer in BROADCAST else {}
        with _blaming("a file"):
            source = av.open(file, "r", demuxer, container_options=options, **ANY_TAGS)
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
    """By lower-case names. What is not UTF-8 is read as Windows wrote it."""

    def text(stored: str) -> str:
        data = stored.encode(errors="surrogateescape")
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("cp1252", "replace")

    return {text(key).lower(): text(value) for key, value in tags.items()}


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
        self.codec.options = {"err_detect": "explode"} if strict else {}

    def frames(self, sought: bool = False) -> Frames:
        """From where the file stands. After a seek, what cannot be whole without earlier frames is left out."""
        stamp, key, shown, unsure = -1, None, False, -1
        for packet in self._packets():
            if sought and key is None:
                if packet.size and not packet.is_keyframe and self.kind in BROADCAST:
                    continue
                key = packet.pts if packet.is_keyframe and packet.pts is not None and self.kind != "avi" else -(2**63)
            if unsure < 0 and packet.is_keyframe:  # the start, or the next part of an edit list
                unsure = MOST_REFERENCES + 1 if self.name == "h264" and not _stands_alone(bytes(packet)) else 0
            excused = not self.strict or unsure > 0 or packet.is_discard or (not shown and self.kind in BROADCAST)
            unsure = -1 if packet.is_discard and shown else unsure - (unsure > 0)
            for frame in self._decoded(packet, excused):
                known = frame.dts if frame.pts is None and self.kind != "avi" else frame.pts
                stamp, shown = stamp + (self.kind == "avi" or frame.duration or 1) if known is None else known, True
                if key is None or stamp >= key:
                    yield stamp, frame

    def frames_from(self, time: int) -> Frames:
        """From `time` or a little before. An index can lead too far, and then an earlier time is tried."""
        first = (self.stream.start_time or 0) - round(10 / self.base) * (self.kind in BROADCAST)
        for back in (0, 1, 10, 100, 10**6):
            target = max(first, time - round(back / self.base))
            with _blaming("a file"):
                self.source.seek(target, stream=self.stream)
            self.codec.flush_buffers()
            frames = self.frames(sought=target != first)
            found = next(frames, None)
            if found and (found[0] <= time or target == first):
                yield found
                yield from frames
                return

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


def _stands_alone(data: bytes) -> bool:
    """Whether a key frame of H.264 is an IDR picture. After any other, frames may name earlier ones, and be sound."""
    if data.startswith((b"\0\0\1", b"\0\0\0\1")) and (
        found := re.search(rb"\x00\x00\x01([\x21\x25\x41\x45\x61\x65])", data)
    ):
        return found[1][0] & 31 == 5
    at = 0
    while at + 4 < len(data) and data[at + 4] & 31 not in (1, 5):
        at += 4 + int.from_bytes(data[at : at + 4], "big")
    return at + 4 >= len(data) or data[at + 4] & 31 == 5
