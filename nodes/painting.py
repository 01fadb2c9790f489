"""The whole job in one node."""

from functools import partial
from itertools import islice
from typing import Any

import torch
from torch import Tensor

from ..wct_core.api.pipelines import pipeline_of
from ..wct_core.engine.engine import Engine
from ..wct_core.looks.look import Look
from ..wct_core.looks.settings import DECLARED, MIN_STROKE_SIZE, Settings
from ..wct_core.looks.ways import PAINT, STYLIZE, Way, offered_by
from ..wct_core.pipeline.clips import frames_of, painted_batch, painted_frames
from ..wct_core.pipeline.stages import Pipeline
from ..wct_core.pipeline.texture import grow_texture
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.style import Style
from . import base, host
from .base import Inputs, Node
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in, style_in

LARGEST_SIDE = 16384
PICTURE = base.socket("IMAGE", "The picture to paint, or a batch.")
STATISTICS_FROM = base.socket(
    "IMAGE", "A photo that is measured in place of each picture, for one look across a shoot."
)


def _prepared(
    way: Way,
    image: Tensor,
    style: Style | Tensor,
    mask: Tensor | None = None,
    faithful: Tensor | None = None,
    model: ModelWire | None = None,
    statistics_from: Tensor | None = None,
    **values: Any,
) -> tuple[Pipeline, Pixels, Engine]:
    model, pixels = model_in(model), pixels_in(image)
    masks: dict[str, Any] = {"mask": mask_in(mask), "faithful": mask_in(faithful, "faithful mask")}
    reference = None if statistics_from is None else pixels_in(statistics_from, "statistics_from").tensor
    look = Look.of(way, [style_in(style)], base.values_in(**values), **masks, reference=reference, model=model.model)
    engine = model.engine(pixels)
    return pipeline_of(look, engine), pixels, engine


def _together(way: Way, rows: list[dict[str, Any]]) -> list[Tensor]:
    """A list of pictures of any sizes, as one batch would be painted."""
    first, _, engine = _prepared(way, **rows[0])
    statistics = {number: region.steady for number, region in enumerate(first.regions)}
    measured: dict[str, Any] = {"style": first.regions[0].style, "statistics_from": None}
    frames: list[tuple[Pipeline, Pixels]] = []
    for row in rows:
        pipeline, pixels, _ = _prepared(way, **row | measured)
        frames += frames_of(pipeline.steadied(statistics), pixels)
    results = map(image_out, painted_frames(frames, engine))
    return [torch.cat(list(islice(results, len(row["image"])))) for row in rows]


def _widgets(command: str, main: str, order: str) -> Inputs:
    """`order` is fixed, since workflows store values by position. Settings declared later follow by themselves."""
    names = order.split()
    later = [name for name in offered_by(command) if name not in (main, *names)]
    return {**base.widgets(*names), "statistics_from": STATISTICS_FROM, **base.widgets(*later)}


@base.taking_lists(partial(_together, PAINT))
class WCTPaint(Node):
    TITLE, SEARCH_ALIASES = "Paint", ("style transfer", "painting")
    DESCRIPTION = "Paints a picture with the style's own strokes and motifs. The result contains pieces of the style."
    OUTPUTS = (("IMAGE", "image", f"The painting, at the original size. {base.ALPHA}"),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": PICTURE, "style": base.ANY_STYLE, **base.widgets("abstraction")}

    @classmethod
    def optional(cls) -> Inputs:
        order = (
            "strength opacity color_amount stroke_size style_scale keep_colors motion "
            "refine method seed statistics feather invert_mask"
        )
        return {
            "mask": base.socket("MASK", "Paints the white region only. Chain Paint nodes for a style per region."),
            "faithful": base.socket("MASK", "Keeps to the photo in the white region, whatever the abstraction."),
            "model": base.MODEL_INPUT,
            **_widgets("paint", "abstraction", order),
        }

    def run(self, image: Tensor, style: Style | Tensor, **inputs: Any) -> tuple[Tensor]:
        return (image_out(painted_batch(*_prepared(PAINT, image, style, **inputs))),)


@base.taking_lists(partial(_together, STYLIZE))
class WCTStylize(Node):
    TITLE, SEARCH_ALIASES = "Stylize", ("style transfer", "color transfer")
    DESCRIPTION = (
        "Gives a picture a style's palette and grain: Encode, Whiten, Color and Decode at every level, in one."
    )
    OUTPUTS = (("IMAGE", "image", f"The painted picture, at the original size. {base.ALPHA}"),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": PICTURE, "style": base.ANY_STYLE, **base.widgets("strength")}

    @classmethod
    def optional(cls) -> Inputs:
        order = (
            "stroke_size keep_colors photo method levels level_strengths chain grain seed statistics "
            "style_scale opacity color_amount motion feather invert_mask"
        )
        return {
            "mask": base.socket("MASK", "Paints the white region only. Chain Stylize nodes for a style per region."),
            "model": base.MODEL_INPUT,
            **_widgets("stylize", "strength", order),
        }

    def run(
        self,
        image: Tensor,
        style: Style | Tensor,
        mask: Tensor | None = None,
        model: ModelWire | None = None,
        **values: Any,
    ) -> tuple[Tensor]:
        return (image_out(painted_batch(*_prepared(STYLIZE, image, style, mask, None, model, **values))),)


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
            **base.widgets("strokes", "seamless", "style_scale"),
        }

    def run(
        self, style: Style | Tensor, width: int, height: int, model: ModelWire | None = None, **options: Any
    ) -> tuple[Tensor]:
        settings, model = Settings(**options), model_in(model)
        host.current().check_size(1, height, width)
        engine = model.engine()
        analysed = model.style(style, engine, settings.strokes)
        return (image_out(grow_texture(model.model, analysed, (height, width), settings, engine)),)
