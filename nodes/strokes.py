"""The steps of painting, one node each."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from ..wct_core.basics.errors import WCTError
from ..wct_core.looks.settings import DECLARED, Settings
from ..wct_core.pipeline.matching import FINEST_LEVEL, matched_pictures
from ..wct_core.pipeline.refining import refine_pictures
from ..wct_core.pipeline.stand_in import with_pictures
from ..wct_core.pipeline.ways.paint import PaintLoop
from ..wct_core.steps.pixels import Pixels, check_pairing
from ..wct_core.styles.style import Style
from . import base
from .base import FEATURES, Inputs, Node
from .steps import CATEGORY
from .wires import FeatureWire, ModelWire, image_out, mask_in, model_in, pixels_in

STEPS = 8


class WCTMatch(Node):
    TITLE, CATEGORY = "Match", CATEGORY
    DESCRIPTION = "In Decode's place: makes a picture of the pieces of the style that the features resemble."
    OUTPUTS = (("IMAGE", "image", "The picture."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "features": base.socket(FEATURES, f"From Color, at level {FINEST_LEVEL} or deeper."),
            "style": base.socket(base.STYLE_OR_IMAGE, "The style whose pieces are used, or a picture to take it from."),
            **base.widgets("abstraction"),
        }

    @classmethod
    def optional(cls) -> Inputs:
        content = base.socket("IMAGE", "The photo, if the features are those of an earlier Match's picture.")
        return {"content": content, **base.widgets("style_scale", "seed")}

    def run(
        self, features: FeatureWire, style: Style | Tensor, content: Tensor | None = None, **values: Any
    ) -> tuple[Tensor]:
        own, pixels, engine = features.features, features.pixels, features.engine()
        style = with_pictures(features.model.style(style, engine, originals=True), own.model, engine.quiet())
        loop, photos = (
            PaintLoop(own.model, style, Settings(**values)),
            None if content is None else _beside(pixels, content),
        )
        return (image_out(matched_pictures(loop, own, pixels, photos, engine)),)


class WCTRefine(Node):
    TITLE, CATEGORY = "Refine", CATEGORY
    DESCRIPTION = (
        "Descends the paper's Eq. 31 from any picture: towards the content's forms and the style's statistics."
    )
    OUTPUTS = (
        ("IMAGE", "image", "The refined picture."),
        ("FLOAT", "loss_before", "Eq. 31 for the picture as it came. Of a batch, the mean."),
        ("FLOAT", "loss_after", "The same after the last step."),
    )

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "Where the descent starts: from Match, Paint, Stylize, or the photo itself."),
            "content": base.socket("IMAGE", "The photo, of the same size."),
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or a picture to take it from."),
            "steps": base.integer(STEPS, *DECLARED["refine"].range, "0 only measures the loss."),
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {"model": base.MODEL_INPUT, "mask": base.socket("MASK", "Measures and changes the white region only.")}

    def run(
        self,
        image: Tensor,
        content: Tensor,
        style: Style | Tensor,
        steps: int = STEPS,
        model: ModelWire | None = None,
        mask: Tensor | None = None,
    ) -> dict[str, Any]:
        model, pixels = model_in(model), pixels_in(image)
        engine, steps = model.engine(pixels), Settings(refine=steps).refine
        photos, target = _beside(pixels, content), model.style(style, engine)
        region = None if (mask := mask_in(mask)) is None else pixels.mask(mask, engine)
        result, before, after = refine_pictures(pixels, photos, target, model.model, steps, region, engine)
        text = f"loss before {before:10.4g}\nloss after  {after:10.4g}"
        return {"ui": {"text": [text]}, "result": (image_out(result), before, after)}


def _beside(pixels: Pixels, content: Tensor) -> Pixels:
    """The content, with a frame for each of the pictures."""
    photos = pixels_in(content, "content")
    check_pairing(len(pixels), len(photos), "photos")
    if photos.size != pixels.size:
        sizes = [f"{width}x{height}" for height, width in (photos.size, pixels.size)]
        raise WCTError(
            f"The content is {sizes[0]} and the picture {sizes[1]}. Connect the photo that it was made from."
        )
    return replace(photos, tensor=photos.tensor.expand(len(pixels), -1, -1, -1))
