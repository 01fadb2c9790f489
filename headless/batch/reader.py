"""Reading a batch's pictures."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from ...wct_core.basics.checks import MAX_PIXELS
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from ...wct_core.images.picture import Picture
from ...wct_core.images.read import read_picture
from ...wct_core.steps.pixels import Pixels
from .jobs import Source, source_hash


class Read(NamedTuple):
    sha256: str
    picture: Picture


@dataclass(frozen=True)
class Reader:
    """It holds the `recent` pictures, since the painting of a clip reads ahead of its writing."""

    max_size: int | None
    max_pixels: int
    recent: int = 0
    _held: dict[Source, Read] = field(default_factory=dict, init=False)

    def __call__(self, source: Source) -> Read:
        if not (read := self._held.get(source)):
            sha256, picture = source_hash(source), read_picture(Path(source.path), self.max_pixels)
            pixels = Pixels(picture.pixels).shrunk(self.max_size, Engine.on("cpu"))
            read = self._held[source] = Read(sha256, replace(picture, pixels=pixels.tensor))
        for old in list(self._held)[::-1][self.recent :]:
            self._held.pop(old, None)
        return read

    def pixels(self, source: Source) -> Pixels:
        return Pixels(self(source).picture.pixels)


def still(path: Path, max_pixels: int = MAX_PIXELS) -> Tensor:
    """[H, W, C]: a picture's first frame, or a video's middle one."""
    if not is_video(path):
        return read_picture(path, max_pixels).pixels[0]
    from ...wct_core.video.read import middle_frame  # PyAV takes time to load

    return middle_frame(path)
