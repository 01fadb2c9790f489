"""Pictures as masks, folders of them, and words in their place."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor

from ..basics.checks import SELECTIONS
from ..basics.errors import WCTError
from .files import RECORD, pictures_in
from .picture import Picture, as_float


def as_mask(picture: Picture) -> Tensor:
    """Float32 [frames, H, W] in 0..1: the brightest channel times alpha, or alpha alone over a single colour.

    Label maps, whether coloured or of just 0 and 1, are stretched so that their brightest label is 1.
    """
    pixels = as_float(picture.pixels)
    mask, alpha = pixels[..., :3].amax(-1), pixels[..., 3] if pixels.shape[-1] == 4 else None
    if alpha is not None and alpha.min() < 1 and mask.min() == mask.max():
        return alpha
    if 0 < mask.max() < 1.5 / 255 or (pixels[..., :3].amin(-1) < mask - 0.1).any():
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
    """Masks that are named like their photos, in any format and letter case: a.png or a.jpg.png for a.jpg."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._named = Path(os.path.abspath(folder)), dict[str, list[Path]]()
        for path in pictures_in(self.folder, results=True):
            self._named.setdefault(path.stem.casefold(), []).append(path)

    def find(self, photo: object) -> Path:
        """Of several of that name, the one whose subfolders are those of the photo."""
        if not isinstance(photo, str | os.PathLike):
            raise WCTError(f"The masks in {self.folder} go with photos by name. Pass the photo's path, or one mask.")
        path = Path(os.path.abspath(photo))
        named = self._named.get(path.name.casefold()) or self._named.get(path.stem.casefold(), [])
        below = {each: each.relative_to(self.folder).parts[:-1] for each in named if each != path}
        fitting = [each for each, parts in below.items() if path.parts[-1 - len(parts) : -1] == parts]
        best = [each for each in fitting if len(each.parts) == max(len(other.parts) for other in fitting)]
        if len(best) != 1:
            found = f"several masks ({', '.join(each.name for each in best)})" if best else "no mask"
            raise WCTError(f"{photo} has {found} in {self.folder}. Put one there, named {path.stem}.png.")
        return best[0]
