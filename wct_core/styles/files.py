"""Style files: safetensors, with moments as tensors and source pictures as PNG bytes. See docs/formats.md."""

import io
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import MAX_PIXELS
from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from ..basics.versions import Document, Versions
from ..images.picture import from_image, to_image
from ..transform.moments import Moments
from .archive import Tensors, archived, opened_archive, tensor_names, within
from .style import Pool, Style

FORMAT, VERSIONS = "comfy-wct-style", Versions()
SUFFIX = ".safetensors"
PRESETS = Path(__file__).resolve().parents[2] / "weights" / "styles"


def _presets() -> dict[str, Path]:
    return {path.stem: path for suffix in (".webp", SUFFIX) for path in PRESETS.glob(f"*{suffix}")}


def preset_names() -> list[str]:
    return sorted(_presets())


def preset_path(name: str) -> Path:
    """A picture, or a style file that holds statistics only."""
    if path := _presets().get(name.lower().replace("_", "-")):
        return path
    raise WCTError(f"There is no style file, picture or preset named {name!r}. Presets: {', '.join(preset_names())}.")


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
        f"level{n}.{part}": getattr(moments, part)[0].clone(memory_format=torch.contiguous_format)
        for n, moments in style.moments.items()
        for part in ("count", "mean", "covariance")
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


def _png(picture: Tensor) -> Tensor:
    buffer = io.BytesIO()
    to_image(picture).save(buffer, "PNG")
    return torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8)


def has_picture(path: Path) -> bool:
    """Of a preset or a style file, without reading it all."""
    return path.suffix.lower() != SUFFIX or "source0.picture0" in tensor_names(path)


def read_style(path: Path) -> Style:
    with opened_archive(path, "style", VERSIONS, f"`wct style PICTURE -o NAME{SUFFIX}`") as (header, tensors):
        return unpacked(header, tensors)


def unpacked(header: Document, tensors: Tensors) -> Style:
    moments = {int(level): _moments(tensors, level) for level in header["levels"]}
    sources = tuple(_source(tensors, index, entry) for index, entry in enumerate(header["sources"]))
    parts = tuple(
        (unpacked(own, within(tensors, f"part{n}.")), float(own["share"]))
        for n, own in enumerate(header.get("parts", ()))
    )
    return Style(str(header["name"]), str(header["fingerprint"]), moments, sources, parts)


def _moments(tensors: Tensors, level: int) -> Moments:
    count, mean, covariance = (
        tensors[f"level{level}.{part}"].double()[None] for part in ("count", "mean", "covariance")
    )
    if count.shape != (1,) or mean.ndim != 2 or covariance.shape != (*mean.shape, mean.shape[1]):
        raise ValueError(f"level {level} has the wrong shape")
    if not all(part.isfinite().all() for part in (count, mean, covariance)):
        raise ValueError(f"level {level} holds NaN or infinity")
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
