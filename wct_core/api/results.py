"""What a result says of its photo, and what that means for painting onto it."""

import contextlib
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from ..basics.errors import WCTError
from ..images.formats import is_video
from ..images.hashes import alike, perceptual_hash
from ..images.masks import MaskFolder
from ..images.metadata import Metadata
from ..images.picture import Picture
from ..looks.kept import Kept, look_in
from ..looks.look import STILLS_ONLY
from ..looks.written import one_line
from ..pipeline.stages import Pipeline
from ..prints.sitters import Box
from .inputs import PictureLike, picture_of


def metadata_of(photo: Picture, pipeline: Pipeline, look: str) -> Metadata:
    """For the result of a pipeline from `for_photo`. The text of its `look` gains what holds for this photo alone."""
    own = json.loads(look) | {"photo": f"{perceptual_hash(photo.pixels):064x}"}
    own["settings"]["wrap"] = pipeline.settings.wrap
    own |= {"crop": list(pipeline.crop)} if pipeline.crop else {}
    metadata = pipeline.metadata.over(photo.metadata) if pipeline.metadata else photo.metadata
    sheet = pipeline.settings.print
    return replace(metadata.printed(sheet.dpi if sheet else None), look=one_line(own))


@dataclass(frozen=True, eq=False)
class Earlier:
    """A result to paint onto, and its `name` for messages."""

    name: str
    picture: Picture

    def beneath(self, pipeline: Pipeline, photo: Picture | None) -> Pipeline:
        """The pipeline that paints onto it, and wraps and crops as it was wrapped and cropped."""
        kept: Kept | None = None
        with contextlib.suppress(WCTError):  # any picture can be painted onto
            kept = look_in(self.picture.metadata, self.name)
        if kept and kept.photo is not None and photo:
            given = perceptual_hash(photo.pixels)
            if not alike(given, kept.photo) and not alike(given, perceptual_hash(self.picture.pixels)):
                raise WCTError(
                    f"{self.name} was painted from another photo. Give that photo, or this photo's painting."
                )
        pipeline = pipeline.going_round(kept.values.get("wrap", "none")) if kept else pipeline
        crop = Box(*kept.crop) if kept and kept.crop else None
        return replace(pipeline, onto=self.picture.pixels, metadata=self.picture.metadata, crop=crop)


def earlier_of(onto: PictureLike | None, max_pixels: int) -> Any:
    """Pixels, or what stands for them until `for_photo`."""
    if onto is None or isinstance(onto, Tensor | np.ndarray):
        return None if onto is None else picture_of(onto, "onto").pixels
    named = isinstance(onto, str | os.PathLike)
    if named and is_video(str(onto)):
        raise WCTError(STILLS_ONLY)
    if isinstance(onto, str | os.PathLike) and os.path.isdir(onto):
        return MaskFolder(Path(onto), "result")
    return Earlier(str(onto) if named else "The picture to paint onto", picture_of(onto, "onto", max_pixels))
