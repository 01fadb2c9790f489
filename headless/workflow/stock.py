"""The stock ComfyUI nodes that WCT graphs use, with the host's inputs and results. Images are [B, H, W, C] in 0..1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ...nodes.wires import EMPTY_MASK
from ...wct_core.images.picture import Picture, as_float, from_image
from .sandbox import sandbox

Function = TypeVar("Function", bound=Callable[..., Any])
Spec = tuple[Any, dict[str, Any]]
IMAGE: Spec = "IMAGE", {}
MASK: Spec = "MASK", {}
TEXT: Spec = "STRING", {"default": ""}
RESAMPLING: Spec = ["nearest-exact", "bilinear", "area", "bicubic", "lanczos"], {"default": "nearest-exact"}
CHANNELS = ["red", "green", "blue", "alpha"]
SIDE, HUGE = 16384, 2**63
MOST_IMAGES = 50


@dataclass(frozen=True)
class Stock:
    """Stands in for a node class; calling it gives the "instance", which is itself."""

    run: Callable[..., Any]
    RETURN_TYPES: tuple[str, ...]
    inputs: dict[str, Spec]
    optional: dict[str, Spec]

    def INPUT_TYPES(self) -> dict[str, dict[str, Spec]]:
        return {"required": self.inputs, "optional": self.optional}

    def __call__(self) -> "Stock":
        return self


STOCK_NODES: dict[str, Stock] = {}


def _stock(
    name: str, outputs: str, optional: dict[str, Spec] | None = None, **inputs: Spec
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        STOCK_NODES[name] = Stock(function, tuple(outputs.split()), inputs, optional or {})
        return function

    return register


def _number(default: float, least: float, most: float, **more: Any) -> Spec:
    return "INT" if isinstance(default, int) else "FLOAT", {"default": default, "min": least, "max": most, **more}


@_stock("LoadImage", "IMAGE MASK", image=TEXT)
def load_image(image: str | Picture) -> tuple[Tensor, Tensor]:
    pixels = as_float((image if isinstance(image, Picture) else sandbox().picture(image)).pixels)
    return pixels[..., :3], 1 - pixels[..., 3] if pixels.shape[-1] == 4 else torch.zeros(len(pixels), *EMPTY_MASK)


@_stock("LoadImageMask", "MASK", image=TEXT, channel=(CHANNELS, {"default": "alpha"}))
def _load_mask(image: str, channel: str) -> tuple[Tensor]:
    rgb, mask = load_image(image)
    return (mask if channel == "alpha" else rgb[..., CHANNELS.index(channel)],)


@_stock("SaveImage", "IMAGE", images=IMAGE, filename_prefix=("STRING", {"default": "ComfyUI"}))
@_stock("PreviewImage", "IMAGE", images=IMAGE)
def _show(images: Tensor, filename_prefix: str = "") -> tuple[Tensor]:
    return (images,)


@_stock("MaskPreview", "MASK", mask=MASK)
def _show_mask(mask: Tensor) -> tuple[Tensor]:
    return (mask,)


@_stock("MaskToImage", "IMAGE", mask=MASK)
def mask_to_image(mask: Tensor) -> tuple[Tensor]:
    return (mask.reshape(-1, *mask.shape[-2:], 1).expand(-1, -1, -1, 3),)


@_stock("PreviewAny", "STRING", source=("*", {}))
def _preview_any(source: Any) -> tuple[str]:
    return (str(source),)


@_stock("ImageToMask", "MASK", image=IMAGE, channel=(CHANNELS, {"default": "red"}))
def _image_to_mask(image: Tensor, channel: str) -> tuple[Tensor]:
    return (_rgba(image)[..., CHANNELS.index(channel)],)


@_stock("InvertMask", "MASK", mask=MASK)
def _invert_mask(mask: Tensor) -> tuple[Tensor]:
    return (1 - mask,)


@_stock("ImageInvert", "IMAGE", image=IMAGE)
def _invert_image(image: Tensor) -> tuple[Tensor]:
    return (1 - image,)


@_stock("SolidMask", "MASK", value=_number(1.0, 0, 1), width=_number(512, 1, SIDE), height=_number(512, 1, SIDE))
def _solid_mask(value: float, width: int, height: int) -> tuple[Tensor]:
    sandbox().check_size(1, height, width)
    return (torch.full((1, height, width), value),)


@_stock("JoinImageWithAlpha", "IMAGE", image=IMAGE, alpha=MASK)
def _join_alpha(image: Tensor, alpha: Tensor) -> tuple[Tensor]:
    count = max(len(image), len(alpha))
    sandbox().check_size(count, *image.shape[1:3])
    opacity = 1 - F.interpolate(alpha[:, None], image.shape[1:3], mode="bilinear").movedim(1, -1)
    return (torch.cat([part[torch.arange(count) % len(part)] for part in (image[..., :3], opacity)], -1),)


@_stock("SplitImageWithAlpha", "IMAGE MASK", image=IMAGE)
def _split_alpha(image: Tensor) -> tuple[Tensor, Tensor]:
    return image[..., :3], 1 - _rgba(image)[..., 3]


@_stock(
    "ImageScale",
    "IMAGE",
    image=IMAGE,
    upscale_method=RESAMPLING,
    width=_number(512, 0, SIDE),
    height=_number(512, 0, SIDE),
    crop=(["disabled", "center"], {"default": "disabled"}),
)
def _scale(image: Tensor, upscale_method: str, width: int, height: int, crop: str = "disabled") -> tuple[Tensor]:
    if not width and not height:
        return (image,)
    rows, columns = image.shape[1:3]
    width, height = width or max(1, round(columns * height / rows)), height or max(1, round(rows * width / columns))
    sandbox().check_size(len(image), height, width)
    if crop == "center":
        excess = (columns / rows) / (width / height)
        left, top = max(0, round(columns * (1 - 1 / excess) / 2)), max(0, round(rows * (1 - excess) / 2))
        image = image[:, top : rows - top, left : columns - left]
    if upscale_method != "lanczos":
        return (F.interpolate(image.movedim(-1, 1), (height, width), mode=upscale_method).movedim(1, -1),)
    frames = (Image.fromarray((255 * frame).clamp(0, 255).byte().numpy()) for frame in image)  # the host truncates too
    return (
        as_float(torch.cat([from_image(frame.resize((width, height), Image.Resampling.LANCZOS)) for frame in frames])),
    )


@_stock("ImageScaleBy", "IMAGE", image=IMAGE, upscale_method=RESAMPLING, scale_by=_number(1.0, 0.01, 8))
def _scale_by(image: Tensor, upscale_method: str, scale_by: float, step: int = 1) -> tuple[Tensor]:
    height, width = (max(1, round(side * scale_by / step)) * step for side in image.shape[1:3])
    return _scale(image, upscale_method, width, height)


@_stock(
    "ImageScaleToTotalPixels",
    "IMAGE",
    {"resolution_steps": _number(1, 1, 256)},
    image=IMAGE,
    upscale_method=RESAMPLING,
    megapixels=_number(1.0, 0.01, 16),
)
def _scale_to_total(image: Tensor, upscale_method: str, megapixels: float, resolution_steps: int = 1) -> tuple[Tensor]:
    return _scale_by(
        image, upscale_method, math.sqrt(megapixels * 2**20 / (image.shape[1] * image.shape[2])), resolution_steps
    )


@_stock("ImageBatch", "IMAGE", image1=IMAGE, image2=IMAGE)
@_stock(
    "BatchImagesNode", "IMAGE", {f"images.image{n}": IMAGE for n in range(1, MOST_IMAGES)}, **{"images.image0": IMAGE}
)
def _batch(**named: Tensor) -> tuple[Tensor]:
    images = list(named.values())
    height, width = images[0].shape[1:3]
    sandbox().check_size(sum(map(len, images)), height, width)
    if any(image.shape[-1] == 4 for image in images):
        images = [_rgba(image) for image in images]
    return (torch.cat([_scale(image, "bilinear", width, height, "center")[0] for image in images]),)


@_stock("RepeatImageBatch", "IMAGE", image=IMAGE, amount=_number(1, 1, 4096))
def _repeat(image: Tensor, amount: int) -> tuple[Tensor]:
    sandbox().check_size(len(image) * amount, *image.shape[1:3])
    return (image.repeat(amount, 1, 1, 1),)


@_stock("ImageFromBatch", "IMAGE", image=IMAGE, batch_index=_number(0, -SIDE, SIDE), length=_number(1, 1, 4096))
def _from_batch(image: Tensor, batch_index: int, length: int) -> tuple[Tensor]:
    return (image[min(batch_index, len(image) - 1) :][:length],)


@_stock("PrimitiveInt", "INT", value=_number(0, -HUGE, HUGE, control_after_generate=True))
@_stock("PrimitiveFloat", "FLOAT", value=_number(0.0, -HUGE, HUGE))
@_stock("PrimitiveString", "STRING", value=TEXT)
@_stock("PrimitiveStringMultiline", "STRING", value=TEXT)
@_stock("PrimitiveBoolean", "BOOLEAN", value=("BOOLEAN", {"default": False}))
def _primitive(value: Any) -> tuple[Any]:
    return (value,)


def _rgba(image: Tensor) -> Tensor:
    return F.pad(image, (0, 4 - image.shape[-1]), value=1)
