"""Numbers and pictures of the mathematics."""

from dataclasses import asdict
from typing import Any

from torch import Tensor

from ..wct_core.api.sheets import compare_methods
from ..wct_core.images.picture import from_image
from ..wct_core.insight.comparison import Table, view_features
from ..wct_core.looks.settings import Settings
from ..wct_core.steps.features import Colouring
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.style import Style
from ..wct_core.transform.scores import assess
from . import base
from .base import FEATURES, Inputs, Node
from .wires import FeatureWire, ModelWire, image_out, model_in, pixels_in

CATEGORY = "WCT/insight"
NO_STYLE = "Score has no style to score against, so it gives 0. Connect features from Color, or a style."


class WCTScore(Node):
    TITLE, CATEGORY = "Score", CATEGORY
    DESCRIPTION = "The paper's score for one transform at full strength, beside the other methods'. Higher is better."
    OUTPUTS = (
        ("FLOAT", "score", "trace(inv(Ws) inv(Wc)'). 0 for adain, which has no score."),
        ("FLOAT", "share", "The score over the highest that any whitening can reach. 0 for adain."),
        ("FLOAT", "content_loss", "The mean squared distance that the features move."),
        ("FLOAT", "style_loss", "The squared distance between Gram matrices: zero for all but adain."),
        ("STRING", "table", "The text shown on the node."),
    )
    OUTPUT_NODE = True

    @classmethod
    def required(cls) -> Inputs:
        return {"features": base.socket(FEATURES, "From Color; or from Encode or Whiten, together with a style.")}

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "style": base.socket(base.STYLE_OR_FEATURES, "A style or its features. Colored features bring their own.")
        }

    def run(self, features: FeatureWire, style: Style | FeatureWire | None = None) -> dict[str, Any]:
        own = features.features
        colouring = own.last if isinstance(own.last, Colouring) else None
        whitening = own.last.whitening if isinstance(own.last, Colouring) else own.last
        if style is not None:
            target = features.target(style).pooled()
        elif colouring:
            target = colouring.style.pooled()
        else:  # as when Color is bypassed, which must not fail the run
            return {"ui": {"text": [NO_STYLE]}, "result": (0.0, 0.0, 0.0, 0.0, NO_STYLE)}
        content = (whitening or own).moments.pooled()
        first = whitening.method if whitening else Settings.method
        second = colouring.method if colouring else first
        result = assess(content, target, first, second)
        figures = {name: value for name, value in asdict(result).items() if value is not None}
        lines = [first if first == second else f"{first}, colored by {second}"]
        lines += [
            f"{name.replace('_', ' '):<14}{value:>18{'.1%' if name == 'share' else '.4g'}}"
            for name, value in figures.items()
        ]
        table = "\n".join([*lines, "", Table.of({own.level: content}, {own.level: target}, [own.level]).scores()])
        return {
            "ui": {"text": [table]},
            "result": (result.score or 0.0, result.share or 0.0, result.content_loss, result.style_loss, table),
        }


class WCTCompare(Node):
    TITLE, CATEGORY = "Compare Methods", CATEGORY
    DESCRIPTION = "One labelled sheet with the result and the score of every method."
    OUTPUTS = (("IMAGE", "sheet", "The sheet."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "The content. Of a batch, the first."),
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or a picture to take it from."),
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {"model": base.MODEL_INPUT}

    def run(self, image: Tensor, style: Style | Tensor, model: ModelWire | None = None) -> tuple[Tensor]:
        model, pixels = model_in(model), Pixels(pixels_in(image).tensor[:1])
        engine = model.engine(pixels)
        sheet = compare_methods(pixels, model.style(style, engine, photo=pixels), model.model, Settings(), engine)
        return (image_out(from_image(sheet)),)


class WCTViewFeatures(Node):
    TITLE, CATEGORY = "View Features", CATEGORY
    DESCRIPTION = "Shows some channels and the covariance, before and after whitening."
    OUTPUTS = (("IMAGE", "sheet", "The sheet, for the first picture of a batch."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "features": base.socket(
                FEATURES, "Any features. Those that no Whiten has seen are whitened by zca for the view."
            )
        }

    def run(self, features: FeatureWire) -> tuple[Tensor]:
        return (image_out(from_image(view_features(features.features, features.engine()))),)
