"""The whole job in one node."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..wct_core.api.genre import sample_of
from ..wct_core.api.pipelines import pipeline_of
from ..wct_core.basics.errors import WCTError
from ..wct_core.engine.engine import Engine
from ..wct_core.looks.look import Look
from ..wct_core.looks.settings import DECLARED, MIN_STROKE_SIZE, Settings, parsed
from ..wct_core.looks.ways import BRUSH, PAINT, STYLIZE, Way, offered_by
from ..wct_core.motion.flow import opencv
from ..wct_core.pipeline.clips import frames_of, painted_batch, painted_frames
from ..wct_core.pipeline.finish import mixed
from ..wct_core.pipeline.printing import for_print
from ..wct_core.pipeline.stages import Pipeline
from ..wct_core.pipeline.texture import grow_texture
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.style import Style
from . import base, host
from .base import Inputs, Node
from .wires import ModelWire, StyleWire, image_out, is_panorama, mask_in, model_in, pixels_in, print_out, style_in

LARGEST_SIDE = 16384
PICTURE = base.socket("IMAGE", "The picture to paint, or a batch.")
FAITHFUL = base.socket("MASK", "Keeps to the photo in the white region, whatever the abstraction.")
ONTO = base.socket("IMAGE", "An earlier painting of the same photo. Only what the mask covers is painted again.")
STATISTICS_FROM = base.socket(
    "IMAGE", "A photo that is measured in place of each picture, for one look across a shoot."
)


def _prepared(
    way: Way,
    image: Tensor,
    style: StyleWire,
    mask: Tensor | None = None,
    faithful: Tensor | None = None,
    model: ModelWire | None = None,
    statistics_from: Tensor | None = None,
    onto: Tensor | None = None,
    photos: Sequence[Pixels] = (),
    **values: Any,
) -> tuple[Pipeline, Pixels, Engine]:
    """The `photos` of a list choose a painter's work together."""
    model, pixels = model_in(model), pixels_in(image)
    masks: dict[str, Any] = {"mask": mask_in(mask), "faithful": mask_in(faithful, "faithful mask")}
    reference = None if statistics_from is None else pixels_in(statistics_from, "statistics_from").tensor
    earlier = None if onto is None else pixels_in(onto, "onto").tensor
    if onto is not None and masks["mask"] is None:
        raise WCTError("onto repaints a part, and no mask says which. Paint one in the mask editor, and connect it.")
    others: dict[str, Any] = masks | {"reference": reference, "onto": earlier, "model": model.model}
    look = Look.of(way, [style_in(style)], base.values_in(**values), **others)
    look = look.restyled(lambda named: model.suited(named, photos or [pixels], way.pieces))
    engine = model.engine(pixels)
    if sheet := look.settings.print:
        host.current().check_size(len(pixels), *sheet.size(False))
    pipeline, pixels = for_print(pipeline_of(look, engine), pixels, engine)
    return pipeline.going_round() if is_panorama(image) else pipeline, pixels, engine


def _painted(way: Way, rows: list[dict[str, Any]]) -> list[Tensor]:
    """A list of pictures of any sizes, as one batch would be painted."""
    if len(rows) == 1:
        return [image_out(painted_batch(*_prepared(way, **rows[0])))]
    first, _, engine = _prepared(way, **rows[0], photos=[pixels_in(rows[n]["image"]) for n in sample_of(len(rows))])
    statistics = {number: region.steady for number, region in enumerate(first.regions)}
    measured: dict[str, Any] = {"style": first.regions[0].style, "statistics_from": None}
    frames: list[tuple[Pipeline, Pixels]] = []
    for row in rows:
        pipeline, pixels, _ = _prepared(way, **row | measured)
        frames += frames_of(replace(pipeline.steadied(statistics), reference=first.reference), pixels)
    results = map(image_out, painted_frames(frames, engine))
    return [torch.cat(list(islice(results, len(row["image"])))) for row in rows]


def _faded(row: dict[str, Any], result: Tensor, opacity: float) -> Tensor:
    pixels = pixels_in(row["image"])
    engine = model_in(row.get("model")).engine(pixels).quiet()
    return image_out(pixels.repainted(mixed(pixels.rgb(engine), Pixels(result).rgb(engine), opacity), engine))


class _Painter(Node):
    """The node of a way. `MAIN` are its required widgets, and `ORDER` its other ones. That order is fixed, since
    workflows store values by position. Settings that are declared later follow by themselves.
    """

    WAY: ClassVar[Way]
    MAIN: ClassVar[str]
    ORDER: ClassVar[str]
    OUTPUTS = (("IMAGE", "image", f"The painting, at the original size. {base.ALPHA}"),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": PICTURE, "style": base.ANY_STYLE, **base.widgets(*cls.MAIN.split(), fold=False)}

    @classmethod
    def optional(cls) -> Inputs:
        later = [name for name in offered_by(cls.WAY.name) if name not in f"{cls.MAIN} {cls.ORDER}".split()]
        return {
            "mask": base.socket(
                "MASK", f"Paints the white region only. Chain {cls.TITLE} nodes for a style per region."
            ),
            **({"faithful": FAITHFUL} if cls.WAY.pieces else {}),
            "model": base.MODEL_INPUT,
            **base.widgets(*cls.ORDER.split()),
            "statistics_from": STATISTICS_FROM,
            **({"onto": ONTO} if cls.WAY.pieces else {}),
            **base.widgets(*later),
        }

    def run(self, image: Tensor, style: Style | Tensor, **inputs: Any) -> tuple[Tensor]:
        return (self.together([{"image": image, "style": style, **inputs}])[0],)

    def together(self, rows: list[dict[str, Any]]) -> list[Tensor]:
        """The opacity comes last where that gives the same picture, so that changing it alone repaints nothing."""
        if rows[0].get("motion") and (len(rows) > 1 or len(rows[0]["image"]) > 1):
            opencv()  # before any work
            return _painted(self.WAY, rows)
        if parsed("print_size", rows[0].get("print_size", "")):
            return [print_out(each, rows[0].get("dpi", DECLARED["dpi"].default)) for each in _painted(self.WAY, rows)]
        opacity, whole = parsed("opacity", rows[0].get("opacity", 1)), [row | {"opacity": 1} for row in rows]
        if rows[0].get("onto") is not None or not opacity:
            return _painted(self.WAY, rows)
        results = host.current().recalled(self, whole, partial(_painted, self.WAY))
        return results if opacity == 1 else [_faded(*each, opacity) for each in zip(rows, results, strict=True)]


@base.taking_lists
class WCTBrush(_Painter):
    TITLE, SEARCH_ALIASES = "Brush", ("style transfer", "painting")
    DESCRIPTION = (
        "Repaints a whole picture, subject and all, in the style's strokes. The result contains pieces of the style."
    )
    WAY, MAIN = BRUSH, "abstraction effort style_scale color_amount seed"
    ORDER = "strength opacity stroke_size keep_colors motion statistics feather invert_mask"


@base.taking_lists
class WCTPaint(_Painter):
    TITLE, SEARCH_ALIASES = "Paint", ("style transfer", "painting")
    DESCRIPTION = "Paints a picture with pieces of the style, and keeps the photo's own edges."
    WAY, MAIN = PAINT, "abstraction"
    ORDER = (
        "strength opacity color_amount stroke_size style_scale keep_colors motion "
        "refine method seed statistics feather invert_mask"
    )


@base.taking_lists
class WCTStylize(_Painter):
    TITLE, SEARCH_ALIASES = "Stylize", ("style transfer", "color transfer")
    DESCRIPTION = (
        "Gives a picture a style's palette and grain: Encode, Whiten, Color and Decode at every level, in one."
    )
    WAY, MAIN = STYLIZE, "strength"
    ORDER = (
        "stroke_size keep_colors photo method levels level_strengths chain grain seed statistics "
        "style_scale opacity color_amount motion feather invert_mask"
    )

    def run(  # its mask and its model may come by position
        self, image: Tensor, style: Style | Tensor, mask: Tensor | None = None, model: Any = None, **values: Any
    ) -> tuple[Tensor]:
        return super().run(image, style, mask=mask, model=model, **values)


class WCTTexture(Node):
    TITLE = "Texture"
    DESCRIPTION = "Grows a style's texture from seeded noise, at any size."
    OUTPUTS = (("IMAGE", "image", "The texture."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or pictures to take it from."),
            "width": base.integer(768, 1, LARGEST_SIDE, "In pixels."),
            "height": base.integer(512, 1, LARGEST_SIDE, "In pixels."),
            **base.widgets("seed", fold=False),
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "model": base.MODEL_INPUT,
            "stroke_size": base.number(
                1.0, MIN_STROKE_SIZE, DECLARED["stroke_size"].range[1], "Magnifies the texture."
            ),
            **base.widgets("strokes", "seamless", "style_scale", "brush"),
        }

    def run(
        self, style: Style | Tensor, width: int, height: int, model: ModelWire | None = None, **options: Any
    ) -> tuple[Tensor]:
        settings, model = Settings(**options), model_in(model)
        host.current().check_size(1, height, width)
        engine = model.engine()
        analysed = model.style(style, engine, settings.strokes or settings.brush)
        return (image_out(grow_texture(model.model, analysed, (height, width), settings, engine)),)
