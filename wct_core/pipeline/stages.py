"""The stages around any way of painting: batches, regions and masks, working size, kept colours and photo mode."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, product
from ..model.model import Model
from ..settings import MIN_STROKE_SIZE, Settings
from ..steps.canvas import PREVIEW_PIXELS, Canvas, Draft, composite
from ..steps.features import Whitening, check_frame
from ..steps.pixels import Pixels, check_pairing
from ..styles.style import Style
from .finish import keep_colours, photo

PHOTO_PIXELS = 1 << 18  # photo mode keeps only broad colour and light, which a small painting has too
GPU_BATCH = 8  # megapixels painted together
MOST_TOGETHER, MOMENTS_BYTES = 64, 4 << 20  # frames, however small, and what the matrices of each take


@dataclass(frozen=True, eq=False)
class Painting(ABC):
    """A way of painting, in one style. `steady` fixes its whitenings."""

    model: Model
    style: Style
    settings: Settings
    steady: Sequence[Whitening] = ()
    BATCHES: ClassVar[bool] = True  # whether a canvas may hold several frames

    @abstractmethod
    def __call__(self, canvas: Canvas, engine: Engine) -> Draft: ...

    @abstractmethod
    def whitenings(self, clip: Canvas, engine: Engine) -> Sequence[Whitening]:
        """What `steady` must be for later pictures to be treated as `clip` is."""


Way = type[Painting]


class Region(NamedTuple):
    """A style, and the mask [B, h, w] within which it applies; None is everywhere. Within `faithful`, another mask,
    the painting keeps to the photo. `steady` fixes its whitenings.
    """

    style: Style
    mask: Tensor | None = None
    faithful: Tensor | None = None
    steady: Sequence[Whitening] = ()

    def frames(self, frames: slice) -> Region:
        mask, faithful = (
            each if each is None or len(each) == 1 else each[frames] for each in (self.mask, self.faithful)
        )
        return Region(self.style.frames(frames), mask, faithful, self.steady)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Paints pictures in one way. Later regions cover earlier ones."""

    way: Way
    model: Model
    regions: Sequence[Region]
    settings: Settings

    def __post_init__(self) -> None:
        for level, _ in self.settings.steps(self.model.levels):
            self.model.check_level(level)

    def __call__(self, pixels: Pixels, engine: Engine) -> Tensor:
        """The painted pictures [B, H, W, 3 or 4], with the input's dtype, device and alpha."""
        for region in self.regions:
            check_pairing(len(pixels), len(region.style.moments[0]), "styles")
            for mask in (region.mask, region.faithful):
                check_pairing(len(pixels), 1 if mask is None else len(mask), "masks")
        statistics, steady = self.settings.statistics, any(region.steady for region in self.regions)
        if statistics == "pooled" and self.way.BATCHES and not steady:
            return self._painted(pixels, len(pixels), engine)
        pipeline = self if statistics == "frame" or steady else self._measured(pixels, engine.quiet())
        room = PREVIEW_PIXELS * (1 if engine.device.type == "cpu" else GPU_BATCH) * self.way.BATCHES
        together = min(room // (pixels.size[0] * pixels.size[1]), engine.budget // MOMENTS_BYTES, MOST_TOGETHER)
        return pipeline._painted(pixels, max(1, together), engine)

    def _frames(self, frames: slice) -> Pipeline:
        return replace(self, regions=[region.frames(frames) for region in self.regions])

    def _painted(self, pixels: Pixels, together: int, engine: Engine) -> Tensor:
        result = pixels.blank()
        for start in engine.progress.each(range(0, len(pixels), together), share=1):
            frames = slice(start, start + together)
            group, pipeline = Pixels(pixels.tensor[frames]), self._frames(frames)
            layers = [(pipeline._layer(*each, engine), each[1].mask) for each in pipeline._canvases(group, engine)]
            engine.draw(composite(group.rgb(engine), layers), result[frames, ..., :3])
        return result

    def steadied(self, clip: Pixels, engine: Engine) -> Pipeline:
        """A pipeline that treats every later picture by the statistics pooled over `clip`."""
        pooled = replace(self, settings=replace(self.settings, statistics="pooled"))
        found = [
            pooled._painting(region).whitenings(canvas, engine) for region, canvas in pooled._canvases(clip, engine)
        ]
        return self._with_steady(found[::-1])

    def _with_steady(self, whitenings: Sequence[Sequence[Whitening]]) -> Pipeline:
        """`whitenings` are those of the last regions, which are the ones that show."""
        showing = self.regions[len(self.regions) - len(whitenings) :]
        return replace(self, regions=[a._replace(steady=b) for a, b in zip(showing, whitenings, strict=True)])

    def _measured(self, pixels: Pixels, engine: Engine) -> Pipeline:
        """Steadied on the frames that the `statistics` setting names."""
        if isinstance(number := self.settings.statistics, str):
            return self.steadied(pixels, engine)
        check_frame(number, len(pixels))
        one = slice(number, number + 1)
        measured = self._frames(one).steadied(Pixels(pixels.tensor[one]), engine)
        return self._with_steady([region.steady for region in measured.regions])

    def _canvases(self, pixels: Pixels, engine: Engine) -> Iterator[tuple[Region, Canvas]]:
        """Each region that shows, topmost first, with a canvas whose mask is the part that shows."""
        if not any(strength for _, strength in self.settings.steps(self.model.levels)):
            return
        uncovered: Field | None = None
        for region in engine.progress.each(self.regions[::-1]):
            own = None if region.mask is None else pixels.mask(region.mask, engine)
            mask = product(own, uncovered) if own else uncovered
            canvas = Canvas.of(pixels, mask, self._stroke_size(region.style, pixels.size[0] * pixels.size[1]), engine)
            faithful = None if region.faithful is None else pixels.mask(region.faithful, engine)
            yield region, replace(canvas, faithful=faithful, pooled=self.settings.statistics == "pooled")
            if own is None:
                return
            uncovered = product(Pointwise(lambda _, mask: 1 - mask, own), uncovered)

    def _stroke_size(self, style: Style, area: int) -> float:
        settings = self.settings
        if settings.photo:
            return math.sqrt(max(1, min(area, PREVIEW_PIXELS) / PHOTO_PIXELS))
        if style.sources or settings.style_scale == 1:
            return settings.stroke_size
        # A style without pictures cannot be scaled, so the photo is scaled the other way.
        own = settings.stroke_size or math.sqrt(min(1, PREVIEW_PIXELS / area))
        return max(own * settings.style_scale, min(own, MIN_STROKE_SIZE))

    def _painting(self, region: Region) -> Painting:
        settings = replace(self.settings, grain=0) if self.settings.photo else self.settings
        return self.way(self.model, region.style, settings, region.steady)

    def _layer(self, region: Region, canvas: Canvas, engine: Engine) -> Field:
        draft = self._painting(region)(canvas, engine)
        painted = photo(draft.picture, canvas, engine) if self.settings.photo else draft.enlarged(engine)
        return keep_colours(painted, canvas, engine) if self.settings.keep_colors else painted
