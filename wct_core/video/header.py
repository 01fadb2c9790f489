"""What a stream says of its crop, projection and stereo layout. PyAV shows none of these, but hands them from a
demuxer to a muxer. So they are read from a small Matroska file in memory, and written by way of one.
"""

from __future__ import annotations

import contextlib
import io
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from .decode import header_of

# Matroska's elements
SEGMENT, TRACKS, TRACK, VIDEO = 0x18538067, 0x1654AE6B, 0xAE, 0xE0
TO_VIDEO = SEGMENT, TRACKS, TRACK, VIDEO
UNWANTED = 0x114D9B74, 0x1C53BB6B, 0xBF  # two indices and a checksum, which any change would make wrong
CROPS = 0x54BB, 0x54AA, 0x54CC, 0x54DD  # top, bottom, left and right
PROJECTION, PROJECTION_TYPE, PROJECTION_BOUNDS = 0x7670, 0x7671, 0x7672
EQUIRECTANGULAR = 1
# Matroska's names, by FFmpeg's number for a layout, and whether the right eye comes first.
STEREO = {(1, 0): "left_right", (1, 1): "right_left", (2, 0): "top_bottom", (2, 1): "bottom_top"}


@dataclass(frozen=True)
class Projection:
    """How a player spreads the frames. `sphere` is Matroska's element, if any, and `stereo` its name for the layout."""

    sphere: bytes = b""
    stereo: str = ""

    @staticmethod
    def of(stream: Any, stereo: Any) -> Projection:
        """`stereo` is a frame's side data, since H.264 may state the layout in its frames alone."""
        sphere = _video_elements(stream).get(PROJECTION, b"")
        is_flat = not any(_elements(sphere).get(PROJECTION_TYPE, b""))  # then it only holds a rotation
        layout, flags = (0, 0) if stereo is None else struct.unpack_from("ii", bytes(stereo))
        return Projection(b"" if is_flat else sphere, STEREO.get((layout, flags & 1), ""))

    def __bool__(self) -> bool:
        return bool(self.sphere or self.stereo)

    @property
    def goes_round(self) -> bool:
        """Whether its left and right sides meet, which those of a 180-degree video do not."""
        own = _elements(self.sphere)
        cut_off = any(own.get(PROJECTION_BOUNDS, b"")[12:20])
        return int.from_bytes(own.get(PROJECTION_TYPE, b""), "big") == EQUIRECTANGULAR and not cut_off

    def fits(self, muxer: str) -> bool:
        if muxer == "mp4":
            return self.stereo in ("", "left_right", "top_bottom")
        return not self or muxer in ("matroska", "webm") or (muxer == "mov" and self.goes_round and not self.stereo)

    @contextlib.contextmanager
    def on(self, stream: Any, muxer: str) -> Iterator[Any]:
        """A template that is like the stream, but has this projection, if the muxer can write that."""
        if not (self and self.fits(muxer)):
            yield stream
            return
        file = io.BytesIO()
        with av.open(file, "w", "matroska") as output:
            copy = output.add_stream_from_template(stream, opaque=True)
            copy.metadata.update({"stereo_mode": self.stereo} if self.stereo else {})
            packet = next(stream.container.demux(stream))  # without one, the format of its pixels would be unknown
            packet.stream = copy
            output.mux(packet)
        data = _added(file.getvalue(), (*TO_VIDEO, PROJECTION), self.sphere) if self.sphere else file.getvalue()
        with av.open(io.BytesIO(data), "r", "matroska") as template:
            yield template.streams.video[0]


def blank_apple_box(path: Path) -> None:
    """FFmpeg states an MP4's projection twice. Apple's form outranks the other, but lacks the layout and pose."""
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        if (at := data.find(b"vexu", data.find(b"stsd"), data.find(b"stts"))) >= 0:
            data[at : at + 4] = b"free"


def crop_of(stream: Any) -> tuple[int, ...]:
    found = _video_elements(stream)
    return tuple(int.from_bytes(found.get(each, b""), "big") for each in CROPS)


def _video_elements(stream: Any) -> dict[int, bytes]:
    data = header_of(stream, "matroska")
    for name in TO_VIDEO:
        data = _elements(data).get(name, b"")
    return _elements(data)


def _elements(data: bytes) -> dict[int, bytes]:
    """An element is an id, a size and its content. The first byte of an id or a size tells that number's length."""
    found, at = {}, 0
    while at < len(data):
        middle = at + 9 - data[at].bit_length()
        start = middle + 9 - data[middle].bit_length()
        size = int.from_bytes(data[middle:start], "big") ^ (1 << 7 * (start - middle))
        found[int.from_bytes(data[at:middle], "big")], at = data[start : start + size], start + size
    return found


def _added(data: bytes, path: tuple[int, ...], content: bytes) -> bytes:
    found = _elements(data)
    found[path[0]] = _added(found[path[0]], path[1:], content) if path[1:] else content
    return b"".join(
        name.to_bytes(4, "big").lstrip(b"\0") + (1 << 56 | len(each)).to_bytes(8, "big") + each
        for name, each in found.items()
        if name not in UNWANTED
    )
