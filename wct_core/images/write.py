"""Pictures to files."""

import io
from pathlib import Path
from typing import Any

import torch
from PIL import Image, PngImagePlugin

from ..errors import WCTError
from ..storage import write_bytes
from .formats import DEFAULT_QUALITY, Format, format_of
from .metadata import SOFTWARE, as_exif
from .picture import Picture, from_image, to_image
from .read import HEIC_ADVICE, heif_available, opencv

_PNG_HEADER = 33  # the signature and IHDR
_LOSSY = ("JPEG", "WEBP", "AVIF", "HEIF")


def write_image(image: Image.Image, path: Path, quality: int = DEFAULT_QUALITY) -> None:
    write_bytes(path, encoded(Picture(from_image(image)), path, quality)[0])


def encoded(picture: Picture, path: Path, quality: int = DEFAULT_QUALITY) -> tuple[bytes, list[str]]:
    """The file's bytes, in the format that `path` names, and notes on what that format could not hold."""
    kind, frames = format_of(path), len(picture.pixels)
    if frames > 1 and not kind.frames:
        raise WCTError(f"{path} cannot hold the {frames} frames of an animation. Use gif, webp or png.")
    if kind.name == "HEIF" and not heif_available():
        raise WCTError(f"Cannot write {path}. {HEIC_ADVICE}")
    deep = picture.pixels.dtype == torch.uint16
    try:
        if deep and kind.name == "TIFF":
            return _deep_tiff(picture), []
        if deep and kind.name == "PNG" and frames == 1:
            return _deep_png(picture, path), []
        return _through_pillow(picture, kind, quality)
    except WCTError:
        raise
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise WCTError(f"Cannot write {path} as {kind.name} ({error}). Use png or tif.") from None


def _through_pillow(picture: Picture, kind: Format, quality: int) -> tuple[bytes, list[str]]:
    images, notes = [to_image(frame) for frame in picture.pixels], []
    if images[0].mode == "RGBA" and not kind.alpha:
        if images[0].getchannel("A").getextrema() != (255, 255):
            notes.append(f"{kind.name} has no transparency, so the picture was laid on white. png keeps it.")
        images = [Image.alpha_composite(Image.new("RGBA", images[0].size, "white"), images[0]).convert("RGB")]
    exif = as_exif(picture.tags)
    options: dict[str, Any] = {"tiffinfo": dict(exif)} if kind.name == "TIFF" else {"exif": exif.tobytes()}
    particular: dict[str, dict[str, Any]] = {
        "JPEG": {"subsampling": 0 if quality >= 90 else 2},
        "PNG": {"compress_level": 2, "pnginfo": _png_texts(picture)},
        "GIF": {"disposal": 2},
        "WEBP": {"exact": True},
        "AVIF": {"speed": 8},
    }
    options |= particular.get(kind.name, {})
    if kind.name in _LOSSY:
        options["quality"] = quality
    if len(images) > 1:
        once = {} if kind.name == "GIF" else {"loop": 1}
        options |= {"save_all": True, "append_images": images[1:], **once, **picture.timing}
    buffer = io.BytesIO()
    images[0].save(buffer, kind.name, **options)
    return buffer.getvalue(), notes


def _png_texts(picture: Picture) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    for key, text in picture.texts.items():
        info.add_text(key, text)
    return info


def _deep_png(picture: Picture, path: Path) -> bytes:
    pixels = picture.pixels[0].numpy()
    data = opencv(f"Writing the 16-bit picture {path}").imencode(".png", pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]])[
        1
    ]
    buffer = io.BytesIO()
    buffer.write(data[:_PNG_HEADER])
    for name, body, _ in [
        (b"eXIf", as_exif(picture.tags).tobytes().removeprefix(b"Exif\0\0"), False),
        *_png_texts(picture).chunks,
    ]:
        PngImagePlugin.putchunk(buffer, name, body)
    buffer.write(data[_PNG_HEADER:])
    return buffer.getvalue()


def _deep_tiff(picture: Picture) -> bytes:
    import tifffile  # OpenCV writes no tags

    buffer = io.BytesIO()
    tags = [(tag, "s", 0, value, True) for tag, value in picture.tags.items()]
    extra = ["unassalpha"] if picture.pixels.shape[-1] == 4 else None
    tifffile.imwrite(
        buffer,
        picture.pixels.numpy(),
        photometric="rgb",
        extrasamples=extra,
        software=SOFTWARE,
        metadata=None,
        extratags=tags,
    )
    return buffer.getvalue()
