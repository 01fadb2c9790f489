"""`propagate`, and the forms in which callers give frames and keys."""

import os
import re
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
from ..images.files import pictures_in
from ..images.formats import is_video
from ..images.picture import to_image
from ..model.model import Model
from ..model.sources import ModelLike, load_model
from ..motion.keyframes.advice import further_keys
from ..pipeline.clips import shots_of
from ..pipeline.propagation import Painted, Propagation
from ..steps.pixels import Pixels, check_pairing
from .inputs import PictureLike, like, picture_of
from .mattes import Matte
from .painting import Device
from .pipelines import mask_for, mask_or_folder

MOST_FRAMES = 10**9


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
    folder of pictures whose names end in those numbers. A key with transparency paints only that part.

    A tensor or an array [B, H, W, C] or [B, C, H, W] gives the same again. A video, a folder of frames, an animation or
    a list of pictures gives a list of 8-bit Pillow images. All is held in memory; `wct propagate` streams.
    """
    if not isinstance(keys, Mapping | str | os.PathLike):
        raise WCTError(f"The keys are a {type(keys).__name__}. Give {{frame's number: picture}}, or a folder.")
    clip, paths = _clip(frames)
    given = keys.items() if isinstance(keys, Mapping) else keys_in(Path(keys), paths)
    engine, own = Engine.on(device, precision, max_memory, progress), mask_or_folder(mask, MAX_PIXELS)
    own = mask_for(own, frames, clip=True)
    painted = list(propagated(clip, keys_of(given), own, load_model(model), engine))
    return (
        like(torch.cat(painted), frames)
        if isinstance(frames, Tensor | np.ndarray)
        else [to_image(x[0]) for x in painted]
    )


def propagated(
    clip: Sequence[Pixels], keys: Mapping[int, Painted], mask: Any, model: Model, engine: Engine
) -> Iterator[Tensor]:
    """Each of the single frames. At the end, a warning names those where another key would help."""

    def read(numbers: Sequence[int]) -> Iterator[Pixels]:
        return (clip[number] for number in numbers)

    job, lacking = Propagation(keys, shots_of(clip), model, fitting(mask, len(clip), "the clip")), []
    job.check(read)
    for span in engine.progress.each(job.spans, share=1):
        for frame, share in job.frames(read, span, engine):
            lacking.append(share)
            engine.show(Pixels(frame).rgb(engine))
            yield frame
    if advice := further_keys(lacking, job.shots, keys):
        warnings.warn(advice, stacklevel=2)


def fitting(mask: Any, count: int, clip: object) -> Any:
    """The mask, if it has one frame or `count`."""
    if isinstance(mask, Matte):
        return mask.checked(count, clip)
    check_pairing(count, 1 if mask is None else len(mask), "masks")
    return mask


def keys_in(folder: Path, frames: Sequence[Path] = ()) -> list[tuple[int, Path]]:
    """Each picture with its frame's number: that of the one of the `frames` that has its name, or else its name's."""
    if not folder.is_dir():
        raise WCTError(f"The keys {folder} are no folder. Name one, or give each picture with its frame's number.")
    named, found = {path.stem.casefold(): number for number, path in enumerate(frames)}, []
    for path in pictures_in(folder, results=True):
        digits = re.search("[0-9]+$", path.stem)
        if path.stem.casefold() not in named and not digits:
            raise WCTError(f"The name of {path} tells no frame. End it in the frame's number, from 0, or move it away.")
        found.append((named.get(path.stem.casefold(), int(digits[0]) if digits else 0), path))
    return found


def keys_of(given: Iterable[tuple[Any, PictureLike]], max_pixels: int = MAX_PIXELS) -> dict[int, Painted]:
    keys: dict[int, Painted] = {}
    for place, value in given:
        number = integer("A key's frame", place, 0, MOST_FRAMES)
        name = str(value) if isinstance(value, str | os.PathLike) else f"The key of frame {number}"
        if number in keys:
            raise WCTError(f"Frame {number} has two keys: {keys[number].name} and {name}. Leave one out.")
        if len(pixels := Pixels(picture_of(value, "key", max_pixels).pixels)) > 1:
            raise WCTError(f"{name} has {len(pixels)} frames. A key is one picture.")
        keys[number] = Painted(name, pixels)
    if not keys:
        raise WCTError("No key was given. Paint one frame, and give it with its number.")
    return keys


def _clip(frames: PictureLike | Sequence[PictureLike]) -> tuple[list[Pixels], list[Path]]:
    """Single frames, and their files if they are a folder's."""
    paths = pictures_in(Path(frames)) if isinstance(frames, str | os.PathLike) and os.path.isdir(frames) else []
    if not paths and isinstance(frames, str | os.PathLike) and is_video(str(frames)):
        from ..video.read import survey  # PyAV takes time to load

        video = survey(Path(frames))
        return list(map(Pixels, video.frames(range(len(video))))), []
    listed: Any = paths or (frames if isinstance(frames, list | tuple) and frames else [frames])
    return [Pixels(frame) for each in listed for frame in picture_of(each, "clip").pixels.split(1)], paths
