"""The whole job in one node."""

from typing import Any

from torch import Tensor

from ..wct_core.pipeline.stylizer import Region, Stylizer
from ..wct_core.pipeline.texture import grow_texture
from ..wct_core.settings import CHAINS, MAX_STROKE_SIZE, MIN_STROKE_SIZE, Settings
from ..wct_core.styles.style import Style
from . import base, host
from .base import Inputs, Node
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in

LARGEST_SIDE = 16384


class WCTStylize(Node):
    TITLE = "Stylize"
    DESCRIPTION = "Paints a picture in a style: Encode, Whiten, Color and Decode at every level, in one node."
    OUTPUTS = (("IMAGE", "image", "The painted picture, at the original size and with its alpha."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "The picture to paint, or a batch."),
            "style": base.ANY_STYLE,
            "strength": base.STRENGTH,
        }

    @classmethod
    def optional(cls) -> Inputs:
        details = {
            "method": base.METHOD,
            "levels": base.text("The levels to transform, in order, such as 4,3,2,1. Empty is all, deepest first."),
            "level_strengths": base.text("A factor of strength for each level, such as 0.5,1,1,1. Empty is all 1."),
            "chain": base.combo(
                CHAINS, "cascade makes a picture between levels, as the paper does: bolder and slower."
            ),
        }
        return {
            "mask": base.socket("MASK", "Paints the white region only. Chain Stylize nodes for a style per region."),
            "model": base.MODEL_INPUT,
            "stroke_size": base.STROKE_SIZE,
            "keep_colors": base.switch("Paints in light and shade only, and keeps the picture's own colors."),
            "photo": base.switch("Takes the style's color and light, with no painterly distortion."),
            **base.advanced(details | base.GRAIN | base.STEADYING),
        }

    def run(
        self,
        image: Tensor,
        style: Style | Tensor,
        mask: Tensor | None = None,
        model: ModelWire | None = None,
        levels: Any = "",
        level_strengths: Any = "",
        statistics: str = "frame",
        frame: int = 0,
        **options: Any,
    ) -> tuple[Tensor]:
        levels, level_strengths = (value if str(value).strip() else None for value in (levels, level_strengths))
        settings = Settings(
            levels=levels,
            level_strengths=level_strengths,
            statistics=base.chosen_statistics(statistics, frame),
            **options,
        )
        model, pixels = model_in(model), pixels_in(image)
        engine = model.engine(pixels)
        region = Region(model.style(style, engine, settings.stroke_size).moments, mask_in(mask))
        return (image_out(Stylizer(model.model, [region], settings)(pixels, engine)),)


class WCTTexture(Node):
    TITLE = "Texture"
    DESCRIPTION = "Grows a style's texture from seeded noise, at any size."
    OUTPUTS = (("IMAGE", "image", "The texture."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or pictures to take it from."),
            "width": base.whole(768, 1, LARGEST_SIDE, "In pixels."),
            "height": base.whole(512, 1, LARGEST_SIDE, "In pixels."),
            "seed": base.SEED,
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "model": base.MODEL_INPUT,
            "stroke_size": base.number(1.0, MIN_STROKE_SIZE, MAX_STROKE_SIZE, "Magnifies the texture."),
        }

    def run(
        self, style: Style | Tensor, width: int, height: int, model: ModelWire | None = None, **options: Any
    ) -> tuple[Tensor]:
        settings, model = Settings(**options), model_in(model)
        host.current().check_size(1, height, width)
        engine = model.engine()
        moments = model.style(style, engine, pair=False).moments
        return (image_out(grow_texture(model.model, moments, (height, width), settings, engine)),)
