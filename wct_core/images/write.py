"""Pictures to files, tagged as sRGB."""

import io
import struct
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import torch
from PIL import Image, PngImagePlugin

from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from . import tiff
from .colours import srgb_profile
from .formats import DEFAULT_QUALITY, Format, format_of
from .metadata import IPTC_RESOURCE
from .picture import Picture, from_image, to_image
from .pillow import check_pillow, register_heif

_PNG_HEADER = 33  # the signature and IHDR
_LOSSY = ("JPEG", "WEBP", "AVIF", "HEIF")


def write_image(image: Image.Image, path: Path, quality: int = DEFAULT_QUALITY) -> None:
    write_bytes(path, encoded(Picture(from_image(image)), path, quality)[0])


def encoded(picture: Picture, path: Path, quality: int = DEFAULT_QUALITY) -> tuple[bytes, list[str]]:
    """The file's bytes, in the format that `path` names, and notes on what that format could not hold."""
    kind, frames = format_of(path), len(picture.pixels)
    if frames > 1 and not kind.frames:
        raise WCTError(f"{path} cannot hold the {frames} frames of an animation. Use gif, webp or png.")
    check_pillow()
    if kind.name == "HEIF":
        register_heif()
    try:
        if kind.name == "TIFF":
            return tiff.encode(picture), []
        if picture.pixels.dtype == torch.uint16 and kind.name == "PNG" and frames == 1:
            return _deep_png(picture, kind), []
        return _through_pillow(picture, kind, quality)
    except (OSError, ValueError, KeyError, RuntimeError, struct.error) as error:
        raise WCTError(f"Cannot write {path} as {kind.name} ({error}). Use png or tif.") from None


def _through_pillow(picture: Picture, kind: Format, quality: int) -> tuple[bytes, list[str]]:
    images, notes = [to_image(frame) for frame in picture.pixels], []
    if images[0].mode == "RGBA" and not kind.alpha:
        if images[0].getchannel("A").getextrema() != (255, 255):
            notes.append(f"{kind.name} has no transparency, so the picture was laid on white. png keeps it.")
        images = [Image.alpha_composite(Image.new("RGBA", images[0].size, "white"), images[0]).convert("RGB")]
    options = picture.metadata.info() | {"icc_profile": srgb_profile()}
    particular: dict[str, dict[str, Any]] = {
        "JPEG": {"subsampling": 0 if quality >= 90 else 2, "extra": _iptc_segment(picture.metadata.iptc_block())},
        "PNG": {"compress_level": 2, "pnginfo": _png_texts(picture)},
        "GIF": {"disposal": 2, "comment": picture.metadata.comment().encode(errors="replace")},
        "WEBP": {"exact": True},
        "AVIF": {"speed": 8},
    }
    options |= particular.get(kind.name, {})
    if kind.name in _LOSSY:
        options["quality"] = quality
    if len(images) > 1:
        options |= {"save_all": True, "append_images": images[1:], **_timing(picture, kind)}
        if kind.name == "AVIF" and picture.plays:
            notes.append("As AVIF, the animation plays for ever.")
    buffer = io.BytesIO()
    images[0].save(buffer, kind.name, **options)
    return buffer.getvalue(), notes


def _timing(picture: Picture, kind: Format) -> dict[str, Any]:
    durations, plays = picture.durations or (100,) * len(picture.pixels), picture.plays
    if kind.name != "GIF":
        ends = (round(end) for end in accumulate(durations, initial=0))
        return {"duration": [end - start for start, end in pairwise(ends)], "loop": plays}
    # A GIF counts repeats, and hundredths of a second. Browsers slow a single hundredth down to ten.
    delays = [each if each % 10 == 0 else max(20, 10 * round(each / 10)) for each in durations]
    return {"duration": delays} | ({} if plays == 1 else {"loop": max(plays - 1, 0)})


def _iptc_segment(block: bytes) -> bytes:
    body = b"Photoshop 3.0\x008BIM" + struct.pack(">HHI", IPTC_RESOURCE, 0, len(block)) + block
    return struct.pack(">HH", 0xFFED, len(body) + 2) + body if block else b""


def _png_texts(picture: Picture) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    info.add_itxt("XML:com.adobe.xmp", picture.metadata.xmp_packet().decode())
    for key, text in picture.texts.items():
        info.add_text(key, text)
    return info


def _deep_png(picture: Picture, kind: Format) -> bytes:
    """FFmpeg's pixels, with the chunks that Pillow puts before those of a picture of one pixel."""
    import av

    pixels = picture.pixels[0].cpu().contiguous().numpy()
    frame = av.VideoFrame.from_ndarray(pixels, "rgb48be" if pixels.shape[-1] == 3 else "rgba64be")
    encoder: Any = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
    encoder.options = {"compression_level": "2", "pred": "paeth"}
    data = b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))
    small, _ = _through_pillow(replace(picture, pixels=picture.pixels[:, :1, :1]), kind, 0)
    tags = small[_PNG_HEADER : small.rindex(b"IDAT") - 4]
    return data[:_PNG_HEADER] + tags + data[data.index(b"IDAT", _PNG_HEADER) - 4 :]
