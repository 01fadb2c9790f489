"""The stages around any way of painting: batches, regions and masks, working size, amounts and photo mode."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise, Size, clamped, product
from ..images.metadata import Metadata
from ..looks.settings import MIN_STROKE_SIZE, Settings
from ..looks.ways import Way
from ..model.model import Model
from ..painter.descend import Loss
from ..painter.loop import BYTES_PER_PIXEL
from ..prints.sitters import Box
from ..steps.canvas import PREVIEW_PIXELS, Canvas, Draft, composite, working_size
from ..steps.features import Whitening, check_frame
from ..steps.part import Part
from ..steps.pixels import Pixels, check_pairing
from ..styles.style import Style
from ..transform.limits import cast
from ..transform.moments import Moments
from .finish import graded, keep_colours, mixed
from .onto import beneath, draw_onto
from .regions import Area, Region, mask_at
from .ways.loop import Loop, loop_of
from .wrapping import Wrap

PHOTO_PIXELS = 1 << 18  # photo mode keeps only broad colour and light, which a small painting has too
GPU_BATCH = 8  # megapixels painted together
MOST_TOGETHER, MOMENTS_BYTES = 64, 4 << 20  # frames, however small, and what the matrices of each take
MOST_CAST = 1.2  # one scene, reframed or a stop darker, seldom reaches 1; half of all unlike photos pass 1.6
FAR = (
    "Its colours are far from those of the picture for the statistics, so it may get a cast. Leave that picture out, "
    "or choose one that is more like this."
)

Statistics = Mapping[int, Sequence[Whitening]]  # by the number of a region


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Paints pictures in one way. Later regions cover earlier ones. `reference` holds the colours of a picture that
    was measured in place of each. `onto` [B, H, W, C] is an earlier result, which shows where no region does, and
    `metadata` is that result's. `loss` is a user's own term for the painter. `crop` is the part of the photo that a
    print shows.
    """

    way: Way
    model: Model
    regions: Sequence[Region]
    settings: Settings
    reference: Moments | None = None
    onto: Any = None  # until `for_photo`, it may stand for one
    metadata: Metadata | None = None
    loss: Loss | None = None
    crop: Box | None = None

    def __post_init__(self) -> None:
        check = self.model.check_level if self.way.pieces else self.model.check_decoder
        for level, _ in self.settings.steps(self.model.levels):
            check(level)

    def __call__(self, pixels: Pixels, engine: Engine) -> Tensor:
        """The painted pictures [B, H, W, 3 or 4], with the input's dtype, device and alpha. `motion` is not heeded.

        With `onto`, they have its size and its alpha.
        """
        self.check(len(pixels))
        if self.onto is None:
            result = pixels.blank(self.is_opaque)
        else:
            pixels, result = beneath(Pixels(self.onto), pixels, engine)
        together = self._together(pixels.size, engine)
        statistics, pipeline = "frame" if self.is_steady else self.settings.statistics, self
        if isinstance(statistics, int):
            check_frame(statistics, len(pixels))
            one = slice(statistics, statistics + 1)
            pipeline = self.steadied(self.frames(one).measured(Pixels(pixels.tensor[one]), engine))
        elif statistics == "pooled" and loop_of(self.way).POOLS_FRAMES:
            together = len(pixels)
        elif statistics == "pooled":
            pipeline = self.steadied(self.measured(pixels, engine))
        for start in engine.progress.each(range(0, len(pixels), together), share=1):
            frames = slice(start, start + together)
            group, own = Pixels(pixels.tensor[frames]), pipeline.frames(frames)
            if own.onto is None:
                engine.draw(composite(group.rgb(engine), own.layers(group, engine)), result[frames, ..., :3])
            else:
                draw_onto(Pixels(own.onto), own.layers(group, engine), result[frames, ..., :3], engine)
            if self.way.pieces:  # the last that these show on the way is unfinished
                engine.show(Pixels(result[frames]).rgb(engine))
        return result

    def _together(self, size: Size, engine: Engine) -> int:
        """How many frames are painted at once. On a CPU, the painter would gain nothing by that."""
        cpu = engine.device.type == "cpu"
        most = min(PREVIEW_PIXELS * (1 if cpu else GPU_BATCH) // math.prod(size), engine.budget // MOMENTS_BYTES)
        if self.way.pieces:
            paired = any(len(region.style.moments[0]) > 1 for region in self.regions)
            alone = (
                cpu or paired or self.masks or self.onto is not None or self.loss or self.settings.backdrop != "photo"
            )
            area = math.prod(working_size(size, self.settings.stroke_size))
            most = 1 if alone else min(most, engine.room // 2 // (BYTES_PER_PIXEL * area))  # styles take the rest
        return max(1, min(most, MOST_TOGETHER))

    def check(self, count: int) -> None:
        """Whether its styles and masks go with so many pictures."""
        for region in self.regions:
            check_pairing(count, len(region.style.moments[0]), "styles")
            for mask in region.masks:
                check_pairing(count, len(mask), "masks")

    def frames(self, frames: slice) -> Pipeline:
        regions = [region.frames(frames) for region in self.regions]
        return replace(self, regions=regions, onto=mask_at(self.onto, frames))

    def masked(self, change: Callable[[Any], Any]) -> Pipeline:
        return replace(self, regions=[region.masked(change) for region in self.regions])

    @property
    def masks(self) -> list[Any]:
        return [mask for region in self.regions for mask in region.masks]

    @property
    def is_opaque(self) -> bool:
        """A backdrop fills a cut-out, unless some of the photo shows: what was cut away must stay hidden."""
        return self.settings.backdrop != "photo" and not self.masks and self._share(self.settings) == 1

    @property
    def is_steady(self) -> bool:
        return any(region.steady for region in self.regions)

    def measured(self, clip: Pixels, engine: Engine) -> Statistics:
        """What `steadied` needs for later pictures to be treated as `clip` is, pooled."""
        pooling, found = replace(self, settings=replace(self.settings, statistics="pooled")), {}
        engine = replace(engine.quiet(), note=lambda _: None)  # each picture has its notes when it is painted
        for number, mask in pooling.showing(clip, engine):
            region = self.regions[number]
            loop = pooling._loop(region, region.area.within(pooling.settings))
            found[number] = loop.whitenings(pooling._canvas(region, clip, mask, engine), engine)
        return found

    def steadied(self, statistics: Statistics) -> Pipeline:
        regions = [replace(region, steady=statistics.get(n, ())) for n, region in enumerate(self.regions)]
        return replace(self, regions=regions)

    def layers(self, pixels: Pixels, engine: Engine) -> list[tuple[Field, Field | None]]:
        """The whole picture as each region that shows would have it, and where it shows; topmost first."""
        if self.reference and cast(engine.quiet().moments(pixels.rgb(engine)), self.reference) > MOST_CAST:
            engine.note(FAR)
        showing = engine.progress.each(self.showing(pixels, engine))
        return [(self._layer(self.regions[number], pixels, mask, engine), mask) for number, mask in showing]

    def showing(self, pixels: Pixels, engine: Engine) -> list[tuple[int, Field | None]]:
        """The number of each region that shows, topmost first, with the part of its mask that does."""
        found: list[tuple[int, Field | None]] = []
        uncovered: Field | None = None
        for number, region in reversed(list(enumerate(self.regions))):
            own = region.area.fitted(pixels, self.settings, engine)
            settings = region.area.within(self.settings)
            shares = map(self._share, (settings, *(inset.within(settings) for inset in region.insets)))
            if any(shares) or self.onto is not None:  # there, the photo itself is a change
                found.append((number, product(own, uncovered) if own else uncovered))
            if own is None:
                break
            uncovered = product(Pointwise(lambda _, mask: 1 - mask, own), uncovered)
        return found

    def _share(self, settings: Settings) -> float:
        """How much of the painting shows over the photo."""
        moves = any(strength for _, strength in settings.steps(self.model.levels))
        return moves * settings.share

    def _canvas(self, region: Region, pixels: Pixels, mask: Field | None, engine: Engine) -> Canvas:
        counted = mask if self.onto is None else None  # a part takes the whole picture's palette
        canvas = Canvas.of(pixels, counted, self._stroke_size(region.style, math.prod(pixels.size)), engine)
        faithful = Area(region.faithful).fitted(pixels, self.settings, engine)
        return replace(canvas, faithful=faithful, together=self.settings.statistics == "pooled")

    def going_round(self, wrap: str = "x") -> Pipeline:
        """For a picture whose edges meet, unless its settings say how to wrap, or crop it for a print."""
        free = self.settings.wrap == "auto" and not self.settings.print_size
        return replace(self, settings=replace(self.settings, wrap=wrap)) if free else self

    def wrap(self, size: Size) -> Wrap:
        return Wrap.of(self.settings.wrap, size, working_size(size, self.settings.stroke_size))

    def _stroke_size(self, style: Style, area: int) -> float:
        settings = self.settings
        if settings.photo:
            return math.sqrt(max(1, min(area, PREVIEW_PIXELS) / PHOTO_PIXELS))
        if style.sources or settings.style_scale == 1:
            return settings.stroke_size
        # A style without pictures cannot be scaled, so the photo is scaled the other way.
        own = settings.stroke_size or math.sqrt(min(1, PREVIEW_PIXELS / area))
        return max(own * settings.style_scale, min(own, MIN_STROKE_SIZE))

    def _loop(self, region: Region, settings: Settings) -> Loop:
        strength, grain = settings.applied_strength, 0 if settings.photo else settings.grain
        settings = replace(settings, strength=strength, grain=grain)
        return loop_of(self.way)(self.model, region.style, settings, region.steady, self.loss)

    def _layer(self, region: Region, pixels: Pixels, mask: Field | None, engine: Engine) -> Field:
        wrap, drafts = self.wrap(pixels.size), dict[float, tuple[Draft, Field]]()
        canvas, photo = wrap.canvas(self._canvas(region, pixels, mask, engine), engine), pixels.rgb(engine)
        if self.onto is not None and mask:
            earlier = Pixels(self.onto).rgb(engine)
            canvas = replace(canvas, part=Part.of(wrap.padded(earlier), wrap.padded(mask), canvas.working.size, engine))
            if not canvas.part:
                return earlier
        own = part.cut(canvas) if (part := canvas.part) else canvas

        def finished(settings: Settings) -> Field:
            if not (share := self._share(settings)):
                return photo
            loop = self._loop(region, settings)
            if (strength := loop.settings.strength) not in drafts:
                draft = engine.guarded(partial(loop, canvas, engine))
                whole = graded(draft.picture, canvas, engine) if settings.photo else draft.enlarged(engine)
                drafts[strength] = draft, whole
            (draft, picture), amount = drafts[strength], 0 if settings.keep_colors else settings.color_amount
            picture = picture if amount == 1 else keep_colours(picture, own, draft, amount, engine)
            if part:
                picture = mixed(part.cut(wrap.padded(photo)), picture, share)
                return wrap.joined(part.joined(picture, settings.shows_photo, engine), engine)
            return wrap.joined(picture, engine) if share == 1 else mixed(photo, wrap.joined(picture, engine), share)

        settings = region.area.within(self.settings)
        layer = finished(settings)
        for inset in region.insets:
            layer = composite(
                clamped(layer), [(finished(inset.within(settings)), inset.fitted(pixels, settings, engine))]
            )
        return layer
