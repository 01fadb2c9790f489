"""`propagate`, and the forms in which callers give frames and keys."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ..basics.checks import DEFAULT_MODEL, MAX_PIXELS, integer
from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.files import folded, no_pictures, passed_over, pictures_in, walk
from ..images.formats import BY_SUFFIX, is_video
from ..images.picture import to_image
from ..model.model import Model
from ..model.sources import ModelLike, load_model
from ..motion.keyframes.advice import further_keys
from ..motion.keyframes.names import Claim, Names
from ..pipeline.clips import shots_of
from ..pipeline.keys import Painted, placed
from ..pipeline.propagation import Propagation
from ..steps.pixels import Pixels, check_pairing
from .inputs import PictureLike, like, picture_of
from .mattes import Matte
from .painting import Device
from .pipelines import mask_for, mask_or_folder

MOST_FRAMES = 10**9
UNNAMED = Names()


def propagate(
    frames: PictureLike | Sequence[PictureLike],
    keys: Mapping[int, PictureLike] | str | os.PathLike[str],
    *,
    mask: PictureLike | None = None,
    model: ModelLike = DEFAULT_MODEL,
    device: Device = "auto",
    precision: str = "auto",
    max_memory: int | str | None = None,
    progress: Callable[[float], None] | None = None,
) -> Tensor | np.ndarray | list[Image.Image]:
    """Spreads painted frames over a clip. `keys` maps a frame's number, from 0, to its painting. It may also be a
    folder of pictures whose names hold those numbers. A key with transparency paints only that part.

    A tensor or an array [B, H, W, C] or [B, C, H, W] gives the same again. A video, a folder of frames, an animation or
    a list of pictures gives a list of 8-bit Pillow images. All is held in memory; `wct propagate` streams.
    """
    if not isinstance(keys, Mapping | str | os.PathLike):
        raise WCTError(f"The keys are a {type(keys).__name__}. Give {{frame's number: picture}}, or a folder.")
    clip, names, go_round = _clip(frames)
    given = keys_of(keys.items(), names) if isinstance(keys, Mapping) else keys_in(Path(keys), names)
    engine, own = Engine.on(device, precision, max_memory, progress), mask_or_folder(mask, MAX_PIXELS)
    own = mask_for(own, frames, clip=True)
    painted = list(propagated(clip, given, own, load_model(model), engine, names, go_round))
    return (
        like(torch.cat(painted), frames)
        if isinstance(frames, Tensor | np.ndarray)
        else [to_image(x[0]) for x in painted]
    )


def propagated(
    clip: Sequence[Pixels],
    keys: Sequence[Painted],
    mask: Any,
    model: Model,
    engine: Engine,
    names: Names = UNNAMED,
    go_round: bool = False,
) -> Iterator[Tensor]:
    """Each of the single frames. At the end, a warning names those where another key would help."""

    def read(numbers: Sequence[int]) -> Iterator[Pixels]:
        return (clip[number] for number in numbers)

    mask, lacking = fitting(mask, len(clip), "the clip"), []
    job = Propagation(placed(keys, read, len(clip), names), shots_of(clip), model, mask, go_round)
    job.warn()
    for span in engine.progress.each(job.spans, share=1):
        for frame, share in job.frames(read, span, engine):
            lacking.append(share)
            engine.show(Pixels(frame).rgb(engine))
            yield frame
    if advice := further_keys(lacking, job.shots, job.keys, names):
        warnings.warn(advice, stacklevel=2)


def fitting(mask: Any, count: int, clip: object) -> Any:
    """The mask, if it has one frame or `count`."""
    if isinstance(mask, Matte):
        return mask.checked(count, clip)
    check_pairing(count, 1 if mask is None else len(mask), "masks")
    return mask


def keys_in(folder: Path, names: Names, max_pixels: int = MAX_PIXELS) -> list[Painted]:
    """The pictures in the folder itself. Its subfolders are where earlier versions go."""
    if not folder.is_dir():
        raise WCTError(f"The keys {folder} are no folder. Name one, or give each picture with its frame's number.")
    found = [(path, kind) for path, kind in walk(folder) if path.parent == folder]
    if not (paths := [path for path, _ in found if path.suffix.lower() in BY_SUFFIX]):
        raise no_pictures(folder, passed_over(found))
    return [_painted(path, str(path), names.claim(path), max_pixels) for path in paths]


def keys_of(
    given: Iterable[tuple[Any, PictureLike]], names: Names = UNNAMED, max_pixels: int = MAX_PIXELS
) -> list[Painted]:
    """From pairs of a frame's number and a picture."""
    keys = []
    for place, value in given:
        number = integer("A key's frame", place, 0, MOST_FRAMES)
        name = str(value) if isinstance(value, str | os.PathLike) else f"The key of frame {number}"
        keys.append(_painted(value, name, Claim({number: names.meant(number)}), max_pixels))
    return keys


def names_of(video: Path) -> Names:
    from ..video.read import comment_of  # PyAV takes time to load

    def is_clip(name: str) -> bool:
        """Whether a video of that name lies beside this one. Our own results are often named like their keys."""
        with contextlib.suppress(OSError, WCTError):
            paths = (path for path in video.parent.iterdir() if is_video(path) and folded(path.stem) == name)
            return any(not comment_of(path).startswith("wct ") for path in paths)
        return False

    return Names(video.stem, (), is_clip)


def _painted(picture: PictureLike, name: str, claim: Claim, max_pixels: int) -> Painted:
    if len(pixels := Pixels(picture_of(picture, "key", max_pixels).pixels)) > 1:
        raise WCTError(f"{name} has {len(pixels)} frames. A key is one picture.")
    return Painted(name, pixels, claim)


def _clip(frames: PictureLike | Sequence[PictureLike]) -> tuple[list[Pixels], Names, bool]:
    """Single frames, their names, and whether they are those of a 360-degree video."""
    paths = pictures_in(Path(frames)) if isinstance(frames, str | os.PathLike) and os.path.isdir(frames) else []
    if not paths and isinstance(frames, str | os.PathLike) and is_video(str(frames)):
        from ..video.read import survey  # PyAV takes time to load

        video = survey(Path(frames))
        return list(map(Pixels, video.frames(range(len(video))))), names_of(Path(frames)), video.goes_round
    listed: Any = paths or (frames if isinstance(frames, list | tuple) and frames else [frames])
    clip = [Pixels(frame) for each in listed for frame in picture_of(each, "clip").pixels.split(1)]
    paths = [Path(each) for each in listed if isinstance(each, str | os.PathLike)]
    return clip, Names(frames=paths) if len(paths) == len(clip) else UNNAMED, False
