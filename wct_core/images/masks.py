"""Pictures as masks, folders of them, and words in their place."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..basics.checks import SELECTIONS
from ..basics.errors import WCTError
from .files import RECORD, no_pictures, passed_over, walk
from .formats import VIDEO, is_video
from .picture import Picture, as_float


def as_mask(picture: Picture) -> Tensor:
    """Float32 [frames, H, W] in 0..1: the brightest channel times alpha, or alpha alone over a single colour.

    Label maps, whether coloured or of just 0 and 1, are stretched so that their brightest label is 1.
    """
    pixels = picture.pixels if picture.pixels.dtype == torch.uint8 else as_float(picture.pixels)  # bytes are quicker
    red, green, blue, *rest = pixels.unbind(-1)
    brightest, darkest = red.maximum(green).maximum(blue), red.minimum(green).minimum(blue)
    mask, alpha = as_float(brightest), as_float(rest[0]) if rest else None
    if alpha is not None and alpha.min() < 1 and mask.min() == mask.max():
        return alpha
    if 0 < mask.max() < 1.5 / 255 or as_float((brightest - darkest).max()) > 0.1:
        mask = mask / mask.max()
    return mask if alpha is None else mask * alpha


@dataclass(frozen=True)
class Selection:
    """One of SELECTIONS, to be found in each picture. Like a batch of one mask, it serves any number of them."""

    name: str

    def __len__(self) -> int:
        return 1


def or_selection(mask: Any) -> Any:
    """A `Selection` for its word, and anything else as it is. A file of that name comes first, but not our results."""
    if not isinstance(mask, str | os.PathLike) or (word := os.fspath(mask)).lower() not in SELECTIONS:
        return mask
    if not os.path.exists(word) or os.path.isfile(os.path.join(word, RECORD)):
        return Selection(word.lower())
    warnings.warn(f"There is a file or folder named {word} here, so that is the mask.", stacklevel=2)
    return Path(word).absolute()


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
        if others := passed_over(each for each in found if each[1] != VIDEO):
            warnings.warn(f"{self.folder}: {others}", stacklevel=2)
        for path, kind in found:
            if kind in ("", VIDEO):
                (self._moving if kind else self._stills).setdefault(path.stem.casefold(), []).append(path)
            if not kind and path.stem[-1:].isdecimal():
                self._frames.setdefault(path.parent, []).append(path)
        for each in self._frames.keys() - {self.folder}:
            self._moving.setdefault(each.name.casefold(), []).append(each)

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
            best = [each for each in best if each.name == path.name] or best
        if len(best) == 1:
            return self._frames.get(best[0], best)
        if clip and whole and not best:
            return whole
        if self.folder.is_file():
            raise WCTError(
                f"The mask {self.folder} is a video, and {photo} is not. Give a picture, or a folder of them."
            )
        found = f"several {self.holds}s ({', '.join(each.name for each in best)})" if best else f"no {self.holds}"
        raise WCTError(f"{photo} has {found} in {self.folder}. Put one there, named {path.stem}.png.")

    def _nearest(self, path: Path, masks: dict[str, list[Path]]) -> list[Path]:
        named = masks.get(path.name.casefold()) or masks.get(path.stem.casefold(), [])
        below = {each: each.relative_to(self.folder).parts[:-1] for each in named if each != path}
        fitting = [each for each, parts in below.items() if path.parts[-1 - len(parts) : -1] == parts]
        return [each for each in fitting if len(each.parts) == max(len(other.parts) for other in fitting)]
