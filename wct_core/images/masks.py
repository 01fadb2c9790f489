"""Pictures as masks, folders of them, and words in their place."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..basics.checks import SELECTIONS
from ..basics.errors import WCTError
from ..basics.names import word_in
from .files import RECORD, folded, no_pictures, passed_over, walk
from .formats import VIDEO, is_video
from .picture import Picture, as_float
from .samples import upright

ROUNDING, CROPPING = 1.5, 0.02  # by which a side of a scaled picture may be off, in pixels; and a mask's, as a share


def as_mask(picture: Picture) -> Tensor:
    """Float32 [frames, H, W] in 0..1: the opaque part of shapes on transparency, and else the brightest channel.

    Label maps, whether coloured or of just 0 and 1, are stretched so that their brightest label is 1.
    """
    pixels = picture.pixels if picture.pixels.dtype == torch.uint8 else as_float(picture.pixels)  # bytes are quicker
    red, green, blue, *rest = pixels.unbind(-1)
    brightest, darkest = red.maximum(green).maximum(blue), red.minimum(green).minimum(blue)
    mask, colour, alpha = as_float(brightest), brightest - darkest, as_float(rest[0]) if rest else None
    if alpha is not None and alpha.min() < 0.5:
        opaque = alpha == alpha.max()  # programs leave anything under the rest
        in_greys = (mask * opaque).max() > 0.9 and as_float((colour * opaque).max()) <= 0.1
        return mask * alpha if in_greys and mask[opaque].min() < 0.9 else alpha
    if 0 < mask.max() < 1.5 / 255 or as_float(colour.max()) > 0.1:
        mask = mask / mask.max()
    return mask if alpha is None else mask * alpha


def empty_mask(name: object) -> WCTError:
    return WCTError(
        f"The mask {name} is empty: all black, or all transparent. Make the part to select white, or draw it on "
        "transparency."
    )


def same_shape(first: Sequence[int], second: Sequence[int], share: float = 0) -> bool:
    """Whether one size is the other scaled, but for rounding, or for this `share` of a side."""
    (height, width), (rows, columns) = first, second
    return abs(rows * width - columns * height) <= max(ROUNDING * max(*first, *second), share * rows * width)


def fits(mask: Tensor, size: Sequence[int]) -> bool:
    """A mask of one value, such as ComfyUI's empty one, or of one row or column, has no shape. One with NaN is
    refused later, for that.
    """
    return same_shape(mask.shape[1:], size, CROPPING) or 1 in mask.shape[1:] or not mask.amin() < mask.amax()


def check_shape(mask: Tensor, size: Sequence[int], name: str = "The mask", picture: str = "its picture") -> None:
    if not fits(mask, size):
        raise WCTError(
            f"{name} is {mask.shape[2]}x{mask.shape[1]}, and {picture} is {size[1]}x{size[0]}, which is another shape. "
            "Crop and turn the two alike."
        )


def turned_with(mask: Tensor, picture: Picture) -> Tensor:
    """Programs that ignore EXIF make a mask [B, h, w] in the orientation in which the picture is stored."""
    if fits(mask, size := picture.pixels.shape[1:3]):
        return mask
    turned = upright(mask.detach().cpu().movedim(0, -1), picture.orientation).movedim(-1, 0)
    return turned if fits(turned, size) else mask


@dataclass(frozen=True, eq=False)
class MaskFile:
    """A `mask` that has yet to meet its photo, and the `path` that it was read from."""

    mask: Tensor
    path: Path


@dataclass(frozen=True)
class Selection:
    """One of SELECTIONS, to be found in each picture. Like a batch of one mask, it serves any number of them."""

    name: str

    def __len__(self) -> int:
        return 1


def or_selection(mask: Any, output: Path | None = None) -> Any:
    """A `Selection` for its word, a Path for a file's name, and anything else as it is.

    A batch can be run again though its `output` is named after its mask.
    """
    if word := word_in(mask, SELECTIONS, "mask", [output] if output and os.path.isfile(output / RECORD) else []):
        return Selection(word)
    return Path(mask) if isinstance(mask, str | os.PathLike) else mask


class MaskFolder:
    """Masks that are named like their photos, in any format and letter case: a.png or a.jpg.png for a.jpg.

    A clip's may be a video too, or a subfolder of frames. If none has its name, numbered pictures are its frames.
    A `folder` that is itself a video is the mask of every clip.

    It `holds` masks, or else other pictures that are found in that way.
    """

    def __init__(self, folder: Path, holds: str = "mask") -> None:
        self.folder, self.holds = Path(os.path.abspath(folder)), holds
        self._stills, self._moving, self._frames = (dict[Any, list[Path]]() for _ in range(3))
        found = list(walk(self.folder)) if self.folder.is_dir() else []
        if self.folder.is_dir() and not any(kind in ("", VIDEO) for _, kind in found):
            raise no_pictures(self.folder, passed_over(found))
        self._others = passed_over(each for each in found if each[1] != VIDEO)
        for path, kind in found:
            if kind in ("", VIDEO):
                (self._moving if kind else self._stills).setdefault(folded(path.stem), []).append(path)
            if not kind and path.stem[-1:].isdecimal():
                self._frames.setdefault(path.parent, []).append(path)
        for each in self._frames.keys() - {self.folder}:
            self._moving.setdefault(folded(each.name), []).append(each)

    def find(self, photo: object, clip: bool = False) -> list[Path]:
        """One picture; or for a `clip`, such as a video or a batch, perhaps a video or its frames. Of several masks of
        that name, it takes the one whose subfolders are those of the photo.
        """
        frames = self._frames.get(self.folder, [])
        whole = [self.folder] if self.folder.is_file() else frames * (len(frames) > 1)
        if not isinstance(photo, str | os.PathLike):
            if not whole or self.holds != "mask":
                raise WCTError(
                    f"The {self.holds}s in {self.folder} go with photos by name. Pass the photo's path, or one "
                    f"{self.holds}."
                )
            return whole
        path, clip = Path(os.path.abspath(photo)), clip or is_video(str(photo))
        best = self._nearest(path, self._stills) or (self._nearest(path, self._moving) if clip else [])
        if self.holds != "mask":  # a result has its photo's very name, unless its format was changed
            best = [each for each in best if folded(each.name) == folded(path.name)] or best
        if len(best) == 1:
            return self._frames.get(best[0], best)
        if clip and whole and not best:
            return whole
        if self.folder.is_file():
            raise WCTError(
                f"The mask {self.folder} is a video, and {photo} is not. Give a picture, or a folder of them."
            )
        found = f"several {self.holds}s ({', '.join(each.name for each in best)})" if best else f"no {self.holds}"
        raise WCTError(
            f"{photo} has {found} in {self.folder}. Put one there, named {path.stem}.png. {self._others}".strip()
        )

    def _nearest(self, path: Path, masks: dict[str, list[Path]]) -> list[Path]:
        named = masks.get(folded(path.name)) or masks.get(folded(path.stem), [])
        below = {each: each.relative_to(self.folder).parts[:-1] for each in named if each != path}
        fitting = [each for each, parts in below.items() if _same_names(path.parts[-1 - len(parts) : -1], parts)]
        return [each for each in fitting if len(each.parts) == max(len(other.parts) for other in fitting)]


def _same_names(first: Sequence[str], second: Sequence[str]) -> bool:
    return list(map(folded, first)) == list(map(folded, second))
