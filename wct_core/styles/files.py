"""Style files: safetensors, with moments as tensors and source pictures as PNG bytes. See docs/formats.md."""

import io
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import MAX_PIXELS
from ..basics.errors import WCTError
from ..basics.names import canonical
from ..basics.storage import write_bytes
from ..basics.versions import Document, Versions
from ..engine.engine import Engine
from ..images.picture import from_image, to_image
from ..steps.pixels import Pixels
from ..transform.moments import Moments
from .archive import Tensors, archived, opened_archive, within
from .pictures import cleared
from .style import Pool, Style

FORMAT, VERSIONS = "comfy-wct-style", Versions()
SUFFIX = ".safetensors"
PRESETS = Path(__file__).resolve().parents[2] / "weights" / "styles"
_MOMENTS = "count", "mean", "covariance"


def _presets() -> dict[str, Path]:
    paths = (path for suffix in (".webp", SUFFIX) for path in PRESETS.glob(f"[!.]*{suffix}"))
    return {canonical(path.stem): path for path in paths}


def preset_names() -> list[str]:
    """The drawn presets, and those that hold statistics."""
    return sorted(_presets())


def preset_path(name: str) -> Path:
    """A picture, or a style file that holds statistics only."""
    return _presets()[name]


def save_style(style: Style, path: str | Path, *, pictures: bool = True) -> None:
    """Writes a style file. Without `pictures` it is small, but works with its own encoder only."""
    if Path(path).suffix.lower() != SUFFIX:
        raise WCTError(f"{path} would not be known as a style file. End its name in {SUFFIX}.")
    write_bytes(Path(path), style_bytes(style, pictures))


def style_bytes(style: Style, pictures: bool = True) -> bytes:
    return archived(*packed(style, pictures))


def packed(style: Style, pictures: bool = True) -> tuple[Document, Tensors]:
    sources = style.sources if pictures else ()
    tensors = {
        f"level{n}.{part}": tensor for n, each in style.moments.items() for part, tensor in packed_moments(each).items()
    }
    for index, source in enumerate(sources):
        for kind, held in (("picture", source.pictures), ("original", source.originals)):
            tensors |= {f"source{index}.{kind}{number}": _png(picture) for number, picture in enumerate(held)}
    header = {
        "format": FORMAT,
        "version": VERSIONS.current,
        "name": style.name,
        "fingerprint": style.fingerprint,
        "levels": sorted(style.moments),
        "sources": [{"weight": source.weight, "pictures": len(source.pictures)} for source in sources],
    }
    if pictures and not sources and any(part.sources for part, _ in style.parts):  # only some of a blend have pictures
        parts = [(*packed(part), share) for part, share in style.parts]
        header["parts"] = [own | {"share": share} for own, _, share in parts]
        tensors |= {f"part{n}.{name}": tensor for n, (_, held, _) in enumerate(parts) for name, tensor in held.items()}
    return header, tensors


def packed_moments(moments: Moments) -> Tensors:
    return {part: getattr(moments, part)[0].clone(memory_format=torch.contiguous_format) for part in _MOMENTS}


def _png(picture: Tensor) -> Tensor:
    """Cleared once more, since the pictures of files up to release 1.2.0 are whole under their transparency."""
    buffer = io.BytesIO()
    to_image(cleared(Pixels(picture[None]), None, Engine.on("cpu")).tensor[0]).save(buffer, "PNG")
    return torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8)


def read_style(path: Path) -> Style:
    with opened_archive(path, "style", VERSIONS, f"`wct style PICTURE -o NAME{SUFFIX}`") as (header, tensors):
        return unpacked(header, tensors)


def unpacked(header: Document, tensors: Tensors) -> Style:
    moments = {int(level): unpacked_moments(within(tensors, f"level{level}.")) for level in header["levels"]}
    sources = tuple(_source(tensors, index, entry) for index, entry in enumerate(header["sources"]))
    parts = tuple(
        (unpacked(own, within(tensors, f"part{n}.")), float(own["share"]))
        for n, own in enumerate(header.get("parts", ()))
    )
    return Style(str(header["name"]), str(header["fingerprint"]), moments, sources, parts)


def unpacked_moments(tensors: Tensors) -> Moments:
    count, mean, covariance = (tensors[part].double()[None] for part in _MOMENTS)
    if count.shape != (1,) or mean.ndim != 2 or covariance.shape != (*mean.shape, mean.shape[1]):
        raise ValueError("its moments have the wrong shape")
    if not all(part.isfinite().all() for part in (count, mean, covariance)):
        raise ValueError("its moments hold NaN or infinity")
    return Moments(count, mean, covariance)


def _source(tensors: Tensors, index: int, entry: dict[str, Any]) -> Pool:
    def pictures(kind: str) -> tuple[Tensor, ...]:
        return tuple(_picture(tensors[f"source{index}.{kind}{number}"]) for number in range(entry["pictures"]))

    originals = pictures("original") if f"source{index}.original0" in tensors else ()
    return Pool(pictures("picture"), float(entry["weight"]), originals)


def _picture(png: Tensor) -> Tensor:
    image = Image.open(io.BytesIO(png.numpy().tobytes()), formats=["PNG"])
    if image.width * image.height > MAX_PIXELS:
        raise ValueError("a source picture is too large")
    return from_image(image.convert("RGBA"))[0]
