"""One clip, which is a video or a folder of frames, for the commands that count its frames."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ...wct_core.api.keyframes import names_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.images.formats import is_video
from ...wct_core.motion.keyframes.names import Names
from ...wct_core.pipeline.clips import shots_of
from ...wct_core.steps.pixels import Pixels
from .jobs import Footage, Source
from .options import Options
from .reader import Reader


@dataclass(frozen=True)
class Numbered:
    """Its `sources` are frames, or one video, of which there is then `footage`."""

    sources: Sequence[Source]
    reader: Reader
    shots: list[range]
    footage: Footage | None = None

    @staticmethod
    def of(sources: Sequence[Source], options: Options) -> "Numbered":
        """Reads it through. A bad frame refuses it all, since leaving that out would change the others' numbers."""
        reader, clip = Reader(options.max_size, options.max_pixels), options.inputs[0]
        if is_video(sources[0].path):
            from .videos import footage_of  # PyAV takes time to load

            footage = footage_of(sources[0], options)
            return Numbered(sources, reader, footage.shots, footage)
        if not clip.is_dir():
            raise WCTError(f"{clip} is no video, and no folder of frames. Name one of those.")
        if len(folders := sorted({os.path.dirname(each.path) for each in sources})) > 1:
            raise WCTError(
                f"{clip} has pictures in {folders[0]} and in {folders[1]}. Name a folder with the frames alone."
            )

        def frames() -> Iterator[Pixels]:
            for source in tqdm(sources, desc="reading", unit="frame", disable=None, leave=False):
                if len(pixels := reader.pixels(source)) > 1:
                    raise WCTError(f"{source.path} is an animation, among frames. Move it away.")
                yield pixels

        return Numbered(sources, reader, shots_of(frames()))

    @property
    def paths(self) -> list[Path]:
        """Those of the frames, if they are files."""
        return [] if self.footage else [Path(each.path) for each in self.sources]

    @property
    def goes_round(self) -> bool:
        return bool(self.footage and self.footage.video.goes_round)

    def names(self) -> Names:
        return Names(frames=self.paths) if self.paths else names_of(Path(self.sources[0].path))

    def read(self, numbers: Sequence[int]) -> Iterator[Pixels]:
        if self.footage:
            return map(Pixels, self.footage.video.frames(numbers))
        return (self.reader.pixels(self.sources[number]) for number in numbers)
