"""The whole job: levels chained in either way, regions, batches and steady frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from torch import Tensor

from ..model.model import Model
from ..settings import Settings
from ..transform.moments import Moments
from .canvas import PREVIEW_PIXELS, Canvas, Pixels, check_pairing, product
from .engine import Engine, empty
from .features import Features, Whitening, colour, decode, encode, move, whiten
from .fields import Field, Pointwise
from .finish import clamped, composite, keep_colours, photo

PHOTO_PIXELS = 1 << 18  # photo mode keeps only broad colour and light, which a small painting has too
GPU_BATCH = 8  # megapixels painted together


@dataclass(frozen=True)
class Region:
    """A style's moments per level, and the mask [B, h, w] within which it applies; None is everywhere."""

    style: Mapping[int, Moments]
    mask: Tensor | None = None

    def frames(self, frames: slice) -> Region:
        style = {level: each[frames] if len(each) > 1 else each for level, each in self.style.items()}
        return Region(style, self.mask if self.mask is None or len(self.mask) == 1 else self.mask[frames])


@dataclass(frozen=True, eq=False)
class Stylizer:
    """Paints pictures. Later regions cover earlier ones. `steady` fixes the whitening of each region and step."""

    model: Model
    regions: Sequence[Region]
    settings: Settings
    steady: Mapping[tuple[int, int], Whitening] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for level, _ in self.settings.steps(self.model.levels):
            self.model.check_level(level)

    @property
    def steps(self) -> list[tuple[int, float]]:
        return [(level, strength) for level, strength in self.settings.steps(self.model.levels) if strength]

    def __call__(self, pixels: Pixels, engine: Engine) -> Tensor:
        """The painted pictures [B, H, W, 3 or 4], with the input's dtype, device and alpha."""
        for region in self.regions:
            check_pairing(len(pixels), len(region.style[0]), "styles")
            check_pairing(len(pixels), 1 if region.mask is None else len(region.mask), "masks")
        together = (
            PREVIEW_PIXELS * (1 if engine.device.type == "cpu" else GPU_BATCH) // (pixels.size[0] * pixels.size[1])
        )
        independent = self.settings.statistics == "frame" or self.steady
        starts = range(0, len(pixels), max(together, 1) if independent else len(pixels))
        if len(starts) == 1:
            return pixels.repainted(self._picture(pixels, engine.span(0, 0.9), {}), engine.span(0.9, 1))
        result = empty(
            (len(pixels), *pixels.size, 3 if pixels.alpha is None else 4), pixels.tensor.dtype, pixels.tensor.device
        )
        for index, start in enumerate(starts):
            frames = slice(start, start + starts.step)
            group = replace(self, regions=[region.frames(frames) for region in self.regions])
            result[frames] = group(Pixels(pixels.tensor[frames]), engine.part(index, len(starts)))
        return result

    def steadied(self, clip: Pixels, engine: Engine) -> Stylizer:
        """A stylizer that treats every later picture by the statistics pooled over `clip`."""
        used: dict[tuple[int, int], Whitening] = {}
        replace(self, settings=replace(self.settings, statistics="pooled"))._picture(clip, engine, used)
        return replace(self, steady=used)

    def _picture(self, pixels: Pixels, engine: Engine, used: dict[tuple[int, int], Whitening]) -> Field:
        layers: list[tuple[Field, Field | None]] = []
        uncovered: Field | None = None
        for index, region in reversed(list(enumerate(self.regions if self.steps else ()))):
            own = None if region.mask is None else pixels.mask(region.mask, engine)
            visible = product(own, uncovered) if own else uncovered
            painted = self._layer(index, pixels, visible, engine.part(len(layers), len(self.regions)), used)
            layers.append((painted, visible))
            if own is None:
                break
            uncovered = product(Pointwise(lambda _, mask: 1 - mask, own), uncovered)
        return composite(pixels.rgb(engine), layers)

    def _layer(
        self, region: int, pixels: Pixels, mask: Field | None, engine: Engine, used: dict[tuple[int, int], Whitening]
    ) -> Field:
        settings, steps = self.settings, self.steps
        stroke_size = settings.stroke_size
        if settings.photo:
            stroke_size = max(1, min(pixels.size[0] * pixels.size[1], PREVIEW_PIXELS) / PHOTO_PIXELS) ** 0.5
        grain = 0.0 if settings.photo else settings.grain
        parts = iter(engine.part(index, 2 * len(steps) + 2) for index in range(2 * len(steps) + 2))
        original = pixels.canvas(mask, stroke_size, next(parts))
        features: Features | None = None
        for step, (level, strength) in enumerate(steps):
            part = next(parts)
            if features is None:
                features = encode(self.model, original, level, part)
            elif settings.chain == "cascade":
                decoded = decode(features, part.part(0, 3), grain, settings.seed)
                picture = part.part(0, 3).settle(clamped(composite(features.canvas.full, [(decoded, mask)])))
                canvas = Canvas.of(picture, original.weights, stroke_size, part.part(1, 3))
                features = encode(self.model, canvas, level, part.part(2, 3))
            else:
                features = move(features, level, part, grain, settings.seed)
            part = next(parts)
            if self.steady:
                features = replace(features, whitening=self.steady[region, step])
            else:
                features = whiten(features, settings.method, part, settings.statistics)
            assert features.whitening
            used[region, step] = features.whitening
            features = colour(features, self.regions[region].style[level], strength)
        assert features
        part = next(parts)
        if settings.photo:
            painted = photo(
                move(features, 0, part, grain).values if features.level else features.numbers(), original, part
            )
        else:
            painted = decode(features, part, grain, settings.seed)
        return keep_colours(painted, original, part) if settings.keep_colors else painted
