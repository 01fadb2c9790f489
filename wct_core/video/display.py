"""What a player does with decoded frames: it deinterlaces, crops, scales and turns them, and converts their colours."""

from __future__ import annotations

import contextlib
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from typing import Any

import av
import av.filter
import numpy as np
from av.sidedata.sidedata import SideDataContainer

from ..images.samples import Unsupported
from .decode import Frames, fraction
from .hdr import HLG, PQ, tone_mapped
from .header import crop_of

BT709, UNSPECIFIED, BT601, YCGCO = 1, 2, 5, 8  # FFmpeg's numbers for matrices, primaries and transfer curves
MATRICES, FULL_RANGE = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9), 2
SCALING = 0x4 | 0x2000 | 0x4000 | 0x40000  # bicubic, colour at full resolution both ways, and exact rounding
STEEPEST = 32  # FFmpeg cannot reduce by much more at once
Size = tuple[int, int]


@dataclass(frozen=True)
class Display:
    """What a stream says of all its frames: the `crop` of their top, bottom, left and right, the `aspect` of a pixel,
    and the `stated` matrix, primaries, curve and range, for frames that state none. The rest shows in the frames.
    Transparency is given as `alpha`, or laid `on_white`.
    """

    crop: tuple[int, ...]
    aspect: Fraction
    stated: tuple[int, ...]
    interlaced: bool = False
    alpha: bool = False
    on_white: bool = False

    @staticmethod
    def of(stream: Any) -> Display:
        """Take it before decoding, which overwrites what the container says."""
        codec = stream.codec_context
        stated = codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range
        return Display(crop_of(stream), fraction(stream.sample_aspect_ratio or 1), stated)

    def colours(self, frame: Any) -> tuple[int, int]:
        """Its primaries and its transfer curve."""
        own = zip((frame.color_primaries, frame.color_trc), self.stated[1:3], strict=True)
        primaries, curve = (stated if each in (0, UNSPECIFIED) else each for each, stated in own)
        return primaries, curve

    def is_hdr(self, frame: Any) -> bool:
        return self.colours(frame)[1] in (PQ, HLG)

    def size_of(self, frame: Any, longest: int | None = None) -> Size:
        """As shown. Pixels are made square, or strokes would be stretched when played."""
        top, bottom, left, right = self._crop_of(frame)
        rows, columns, aspect = frame.height - top - bottom, frame.width - left - right, self.aspect
        sides = (rows, columns * aspect) if aspect >= 1 else (rows / aspect, columns)
        scale = min(1, (longest or math.inf) / max(sides))
        as_stored = aspect == 1 and scale == 1
        height, width = (int(side) if as_stored else max(2, 2 * round(side * scale / 2)) for side in sides)
        return (width, height) if _turn(frame)[0] else (height, width)

    def deinterlaced(self, frames: Frames) -> Frames:
        """Each is made whole from its neighbours, so begin one before the first that is wanted."""
        runs = groupby(frames, lambda each: (each[1].width, each[1].height, each[1].format.name))
        return chain.from_iterable(_deinterlaced(run) for _, run in runs) if self.interlaced else frames

    def shown(self, frame: Any, size: Size) -> np.ndarray:
        """Uint8 [H, W, 3], or 4 with `alpha`. A frame of another shape gets black bars."""
        own, (top, bottom, left, right) = self.size_of(frame), self._crop_of(frame)
        scale = min(wanted / side for wanted, side in zip(size, own, strict=True))
        rows, columns = (
            wanted if wanted - side * scale <= max(2, wanted / 50) else max(1, round(side * scale))
            for wanted, side in zip(size, own, strict=True)
        )
        if top or bottom or left or right:
            [frame] = filtered([frame], "crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1")
        down, across = size[0] - rows, size[1] - columns
        bars = (down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)
        return np.pad(self.stretched(frame, (rows, columns)), bars)

    def stretched(self, frame: Any, size: Size) -> np.ndarray:
        """Upright, but not cropped."""
        swapped, down, across = _turn(frame)
        height, width = size[::-1] if swapped else size
        matrix, colours = self._matrix(frame), self.colours(frame)
        frame.colorspace = BT601 if matrix == YCGCO else matrix
        frame.color_range = frame.color_range or self.stated[3]
        while frame.width > STEEPEST * width or frame.height > STEEPEST * height:
            frame = frame.reformat(max(width, frame.width // STEEPEST), max(height, frame.height // STEEPEST))
        scaling: dict[str, Any] = {"width": width, "height": height, "interpolation": SCALING}
        if matrix == YCGCO:  # which FFmpeg's scaler refuses
            rgb = _from_ycgco(frame.to_ndarray(format="yuv444p", **scaling), frame.color_range == FULL_RANGE)
        elif colours[1] in (PQ, HLG):
            rgb = tone_mapped(frame.to_ndarray(format="rgb48le", **scaling), *colours)
        else:
            rgb = frame.to_ndarray(format="rgb24", **scaling)
        if self.alpha or self.on_white:
            alpha = frame.to_ndarray(format="rgba", **scaling)[..., 3:]
            rgb = np.dstack([rgb, alpha]) if self.alpha else (255.5 - (255 - rgb) * (alpha / 255)).astype(np.uint8)
        return np.ascontiguousarray((rgb.swapaxes(0, 1) if swapped else rgb)[::down, ::across])

    def _matrix(self, frame: Any) -> int:
        """One that is not stated is guessed as players do: Rec. 709 for HD, and Rec. 601 below."""
        matrix: int = self.stated[0] if frame.colorspace == UNSPECIFIED else frame.colorspace
        if matrix not in MATRICES:
            raise Unsupported(f"in an unsupported colour space (matrix {matrix}), such as ICtCp. Export it as SDR")
        usual = 9 if self.is_hdr(frame) else BT709 if frame.width >= 1280 or frame.height > 576 else BT601
        return usual if matrix == UNSPECIFIED else matrix

    def _crop_of(self, frame: Any) -> tuple[int, ...]:
        fits = sum(self.crop[:2]) < frame.height and sum(self.crop[2:]) < frame.width
        return self.crop if fits else (0, 0, 0, 0)


def is_transparent(frame: Any) -> bool:
    has_alpha = any(each.is_alpha for each in frame.format.components) and not frame.format.has_palette
    return bool(has_alpha and frame.to_ndarray(format="rgba")[..., 3].min() < 254)  # deep ones may round down


def side_data(frame: Any, name: str) -> Any:
    """Or None. PyAV 17 shows none of a frame that has a kind unknown to it, such as EXIF."""
    with contextlib.suppress(ValueError):
        # frame.side_data would make a cycle, which keeps frames alive.
        return SideDataContainer(frame).get(name)  # type: ignore[call-arg, unused-ignore]


def filtered(frames: Iterable[Any], name: str, options: str) -> Iterator[Any]:
    """Frames of one size and format, or sound of one, through a filter of FFmpeg's."""
    rest, graph = iter(frames), av.filter.Graph()
    if (first := next(rest, None)) is None:
        return
    base = first.time_base or Fraction(1, 1000)
    if isinstance(first, av.AudioFrame):
        source = graph.add_abuffer(None, first.sample_rate, first.format.name, first.layout.name, time_base=base)
        sink = graph.add("abuffersink")
    else:
        kind = f"pix_fmt={first.format.name}:colorspace={first.colorspace}:range={first.color_range}"
        source = graph.add("buffer", f"video_size={first.width}x{first.height}:time_base={base}:{kind}")
        sink = graph.add("buffersink")
    graph.link_nodes(source, graph.add(name, options), sink).configure()
    for frame in chain([first], rest, [None]):
        graph.push(frame)
        with contextlib.suppress(BlockingIOError, EOFError):
            while True:
                yield graph.pull()


def _deinterlaced(frames: Frames) -> Frames:
    stamps = deque[int]()

    def noted() -> Iterator[Any]:
        for stamp, frame in frames:
            stamps.append(stamp)
            yield frame

    return ((stamps.popleft(), frame) for frame in filtered(noted(), "bwdif", "mode=send_frame:deint=interlaced"))


def _turn(frame: Any) -> tuple[bool, int, int]:
    """Whether rows and columns are swapped, and then the direction of each."""
    if (matrix := side_data(frame, "DISPLAYMATRIX")) is None:
        a, c = (round(each(math.radians(frame.rotation))) for each in (math.cos, math.sin))
        b, d = -c, a
    else:
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    swapped = abs(b) > abs(a)
    down, across = (b, c) if swapped else (d, a)
    return swapped, -1 if down < 0 else 1, -1 if across < 0 else 1


def _from_ycgco(planes: np.ndarray, full_range: bool) -> np.ndarray:
    light, green, orange = planes.astype(np.float32) - np.array([0 if full_range else 16, 128, 128])[:, None, None]
    if not full_range:
        light, green, orange = light * 255 / 219, green * 255 / 224, orange * 255 / 224
    rgb = np.dstack([light - green + orange, light + green, light - green - orange])
    return np.asarray(rgb.round().clip(0, 255), np.uint8)
