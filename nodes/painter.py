"""The painter's steps that are not the paper's, one node each."""

from dataclasses import replace
from typing import Any

from torch import Tensor

from ..wct_core.basics.errors import WCTError
from ..wct_core.looks.settings import DECLARED, Settings
from ..wct_core.painter.loop import Painter
from ..wct_core.pipeline.matching import FINEST_LEVEL, matched_pictures
from ..wct_core.pipeline.refining import refine_pictures
from ..wct_core.pipeline.stand_in import with_pictures
from ..wct_core.pipeline.ways.brush import BrushLoop
from ..wct_core.pipeline.ways.paint import PaintLoop
from ..wct_core.steps.pixels import Pixels, check_pairing
from ..wct_core.styles.style import Style
from . import base
from .base import FEATURES, PAINTING, Inputs, Node
from .painting import FAITHFUL, PICTURE
from .painting_wire import PaintingWire
from .steps import CATEGORY
from .wires import FeatureWire, ModelWire, image_out, mask_in, model_in, needed, pixels_in

STEPS = 8
SO_FAR = PAINTING, "painting", "The painting so far, if it began at a Sketch node."


class WCTSketch(Node):
    TITLE, CATEGORY = "Sketch", CATEGORY
    DESCRIPTION = "Brush's first step: simplifies the photo, and gives each part the colors of that part of the style."
    OUTPUTS = (("IMAGE", "image", "The sketch."), (PAINTING, "painting", "For Encode, which begins the first pass."))

    @classmethod
    def required(cls) -> Inputs:
        style = base.socket(base.STYLE_OR_IMAGE, "A style, or a picture to take it from.")
        return {"image": PICTURE, "style": style, **base.widgets("abstraction", "style_scale", "seed", fold=False)}

    @classmethod
    def optional(cls) -> Inputs:
        widgets = base.widgets("faces", "skin", "stroke_size", "backdrop", "medium")
        return {"faithful": FAITHFUL, "model": base.MODEL_INPUT, **widgets}

    def run(
        self,
        image: Tensor,
        style: Style | Tensor,
        faithful: Tensor | None = None,
        model: ModelWire | None = None,
        **values: Any,
    ) -> tuple[Tensor, PaintingWire]:
        model, pixels = model_in(model), pixels_in(image)
        loop = BrushLoop(model.model, _with_pictures(style, model, pixels), Settings(**base.values_in(**values)))
        wire = PaintingWire.sketched(loop, model, pixels, mask_in(faithful, "faithful mask"))
        return wire.picture(), wire


class WCTMatch(Node):
    TITLE, CATEGORY = "Match", CATEGORY
    DESCRIPTION = "In Decode's place: makes a picture of the pieces of the style that the features resemble."
    OUTPUTS = (("IMAGE", "image", "The picture."), SO_FAR)

    @classmethod
    def required(cls) -> Inputs:
        features = base.socket(
            FEATURES, f"From Color: of a painting, or of a picture at level {FINEST_LEVEL} or deeper."
        )
        return {"features": features, **base.unless_painting(base.widgets("abstraction"))}

    @classmethod
    def optional(cls) -> Inputs:
        inputs = {
            "style": base.socket(base.STYLE_OR_IMAGE, "The style whose pieces are used, or a picture to take it from."),
            "content": base.socket("IMAGE", "The photo, if the features are those of an earlier Match's picture."),
        }
        return base.unless_painting(inputs | base.widgets("style_scale", "seed"))

    def run(
        self,
        features: FeatureWire | PaintingWire,
        style: Style | Tensor | None = None,
        content: Tensor | None = None,
        **values: Any,
    ) -> tuple[Tensor, PaintingWire | None]:
        if isinstance(features, PaintingWire):
            features.refuse(style=style, content=content)
            return (wire := features.after(Painter.match)).picture(), wire
        own, pixels = features.features, features.pixels
        loop = PaintLoop(own.model, _with_pictures(needed(style, "style"), features.model, pixels), Settings(**values))
        photos = None if content is None else _beside(pixels, content)
        return image_out(matched_pictures(loop, own, pixels, photos, features.engine())), None


class WCTRefine(Node):
    TITLE, CATEGORY = "Refine", CATEGORY
    DESCRIPTION = "Descends the painter's loss from a painting, or the paper's Eq. 31 from any picture."
    OUTPUTS = (
        ("IMAGE", "image", "The refined picture."),
        ("FLOAT", "loss_before", "The loss of the picture as it came. Of a batch, the mean."),
        ("FLOAT", "loss_after", "The same after the last step."),
        SO_FAR,
    )

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket(base.IMAGE_OR_PAINTING, "Where the descent starts: Match's painting, or any picture."),
            "steps": base.integer(STEPS, *DECLARED["refine"].range, "0 only measures the loss."),
        }

    @classmethod
    def optional(cls) -> Inputs:
        inputs = {
            "content": base.socket("IMAGE", "The photo, of the same size."),
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or a picture to take it from."),
            "model": base.MODEL_INPUT,
            "mask": base.socket("MASK", "Measures and changes the white region only."),
        }
        return base.unless_painting(inputs)

    def run(
        self,
        image: Tensor | PaintingWire,
        content: Tensor | None = None,
        style: Style | Tensor | None = None,
        steps: int = STEPS,
        model: ModelWire | None = None,
        mask: Tensor | None = None,
    ) -> dict[str, Any]:
        steps, wire = Settings(refine=steps).refine, None
        if isinstance(image, PaintingWire):
            image.refuse(content=content, style=style, model=model, mask=mask)
            wire = image.after(lambda painter, painting: painter.refine(painting, steps))
            result, before, after = wire.picture(), image.loss(), wire.loss()
        else:
            model, pixels = model_in(model), pixels_in(image)
            engine = model.engine(pixels)
            photos = _beside(pixels, needed(content, "content"))
            target = model.style(needed(style, "style"), engine, photo=photos)
            region = None if (mask := mask_in(mask)) is None else pixels.mask(mask, engine)
            result, before, after = refine_pictures(pixels, photos, target, model.model, steps, region, engine)
        text = f"loss before {before:10.4g}\nloss after  {after:10.4g}"
        return {"ui": {"text": [text]}, "result": (image_out(result), before, after, wire)}


def _with_pictures(style: Style | Tensor, model: ModelWire, pixels: Pixels) -> Style:
    engine = model.engine(pixels).quiet()
    return with_pictures(model.style(model.suited(style, [pixels], True), engine, originals=True), model.model, engine)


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
