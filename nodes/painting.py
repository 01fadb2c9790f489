"""The whole job in one node."""

from typing import Any

from torch import Tensor

from ..wct_core.inputs import regions_of
from ..wct_core.pipeline.levels import Stylizer
from ..wct_core.pipeline.stages import Pipeline
from ..wct_core.pipeline.texture import grow_texture
from ..wct_core.settings import DECLARED, MIN_STROKE_SIZE, Settings, offered_by
from ..wct_core.styles.style import Style
from . import base, host
from .base import Inputs, Node
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in, style_in

LARGEST_SIDE = 16384


class WCTStylize(Node):
    TITLE = "Stylize"
    DESCRIPTION = "Paints a picture in a style: Encode, Whiten, Color and Decode at every level, in one node."
    OUTPUTS = (("IMAGE", "image", "The painted picture, at the original size and with its alpha."),)
    # As released. Settings that are declared later follow by themselves.
    ORDER = "stroke_size keep_colors photo method levels level_strengths chain grain seed statistics".split()  # noqa: SIM905

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "The picture to paint, or a batch."),
            "style": base.ANY_STYLE,
            **base.widgets("strength"),
        }

    @classmethod
    def optional(cls) -> Inputs:
        later = [name for name in offered_by("stylize") if name not in ("strength", *cls.ORDER)]
        return {
            "mask": base.socket("MASK", "Paints the white region only. Chain Stylize nodes for a style per region."),
            "model": base.MODEL_INPUT,
            **base.widgets(*cls.ORDER, *later),
        }

    def run(
        self,
        image: Tensor,
        style: Style | Tensor,
        mask: Tensor | None = None,
        model: ModelWire | None = None,
        **values: Any,
    ) -> tuple[Tensor]:
        settings, model, pixels = base.settings_in(**values), model_in(model), pixels_in(image)
        engine = model.engine(pixels)
        regions = regions_of([style_in(style)], model.model, settings, engine, mask=mask_in(mask))
        return (image_out(Pipeline(Stylizer, model.model, regions, settings)(pixels, engine)),)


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
        }

    def run(
        self, style: Style | Tensor, width: int, height: int, model: ModelWire | None = None, **options: Any
    ) -> tuple[Tensor]:
        settings, model = Settings(**options), model_in(model)
        host.current().check_size(1, height, width)
        engine = model.engine()
        return (image_out(grow_texture(model.model, model.style(style, engine), (height, width), settings, engine)),)
