"""The pixels that ComfyUI's Load Image gives. A painter lays other strokes if they differ even slightly."""

import contextlib
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...wct_core.images.formats import kind_of
from ...wct_core.images.picture import Picture, as_float, as_integers
from ...wct_core.images.read import opened
from ...wct_core.images.samples import upright
from ...wct_core.images.tiff import is_tiled

_IN_8_BITS = ("yuvj420p", "yuvj422p", "yuvj444p", "rgb24", "rgba", "pal8")  # ComfyUI converts all others to floats
_ALIGNMENT = 32


def as_comfyui_loads(path: Path, picture: Picture) -> Picture:
    """`picture`, which was read from `path`, with the colours that FFmpeg decodes. It ignores colour profiles.

    What FFmpeg does not give whole, such as HEIC or a TIFF of tiles or pages, stays as we read it.
    """
    import av

    frames: list[Tensor] = []
    with opened(path) as file, contextlib.suppress(av.FFmpegError):
        if (kind := kind_of(file.read(40))) not in (None, "HEIF") and not (kind == "TIFF" and is_tiled(file)):
            file.seek(0)
            with av.open(file, "r", container_options={"protocol_whitelist": "none"}) as source:
                decoded = islice(source.decode(*source.streams.video[:1]), len(picture.pixels))
                frames = [upright(_rgb(frame), picture.orientation) for frame in decoded]
    if [frame.shape[:2] for frame in frames] != [frame.shape[:2] for frame in picture.pixels]:
        return picture
    rgb, alpha = torch.stack(frames), picture.pixels[..., 3:]
    pixels = torch.cat([rgb, as_float(alpha) if rgb.is_floating_point() else as_integers(alpha)], -1)
    return replace(picture, pixels=pixels, notes=())


def _rgb(frame: Any) -> Any:
    if frame.format.name in _IN_8_BITS:
        return frame.to_ndarray(format="rgb24")
    aligned = _padded(frame) if frame.width % _ALIGNMENT else frame
    return aligned.to_ndarray(format="gbrpf32le")[: frame.height, : frame.width]


def _padded(frame: Any) -> Any:
    """With its last row and column repeated, as in ComfyUI, where the conversion would otherwise read past them."""
    from av.filter import Graph

    graph, right, bottom = Graph(), -frame.width % _ALIGNMENT, -frame.height % _ALIGNMENT
    graph.link_nodes(
        graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1)),
        graph.add("pad", f"{frame.width + right}:{frame.height + bottom}"),
        graph.add("fillborders", f"right={right}:bottom={bottom}:mode=smear"),
        graph.add("buffersink"),
    ).configure()
    graph.push(frame)
    return graph.pull()
