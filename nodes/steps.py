"""The paper's steps, one node each. Encode, Whiten and Color are the painter's steps too."""

from torch import Tensor

from ..wct_core.basics.checks import MAX_LEVEL, integer
from ..wct_core.basics.errors import WCTError
from ..wct_core.looks.settings import Settings
from ..wct_core.painter.loop import Painter
from ..wct_core.steps.canvas import Canvas, composite
from ..wct_core.steps.features import colour, decode, encode, move, whiten
from ..wct_core.styles.style import Style
from ..wct_core.transform.methods import METHODS, method_name
from . import base
from .base import FEATURES, Inputs, Node
from .painting_wire import PaintingWire
from .wires import FeatureWire, ModelWire, image_out, mask_in, model_in, needed, pixels_in

Wire = tuple[FeatureWire | PaintingWire]
AS_WHITENED = "as whitened"
DEEPEST = 4
CATEGORY = "WCT/steps"


class WCTEncode(Node):
    TITLE, CATEGORY = "Encode", CATEGORY
    SEARCH_ALIASES = "vgg features", "relu"
    DESCRIPTION = "Turns a picture into features at one level. Deeper levels hold larger shapes and strokes."
    OUTPUTS = ((FEATURES, "features", "For Whiten, or as the style of a Color node."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket(
                base.IMAGE_OR_PAINTING,
                f"A content or style picture, of any size. Or a painting, whose next pass begins here. {base.ALPHA}",
            ),
            "level": base.integer(
                DEEPEST,
                0,
                MAX_LEVEL,
                "4 is strokes and shapes, 1 is fine texture, 0 is the pixels. The model decides how deep it goes. "
                "A painting is encoded at all levels.",
            ),
        }

    @classmethod
    def optional(cls) -> Inputs:
        mask = base.socket("MASK", "Statistics come from the white region alone, and Decode changes only that region.")
        inputs = {"mask": mask, "model": base.MODEL_INPUT, **base.advanced(base.widgets("stroke_size"))}
        return base.unless_painting(inputs)

    def run(
        self,
        image: Tensor | PaintingWire,
        level: int = DEEPEST,
        mask: Tensor | None = None,
        model: ModelWire | None = None,
        stroke_size: float = Settings.stroke_size,
    ) -> Wire:
        if isinstance(image, PaintingWire):
            image.refuse(mask=mask, model=model)
            return (image.after(Painter.encode),)
        model, pixels, mask = model_in(model), pixels_in(image), mask_in(mask)
        engine = model.engine(pixels)
        region = None if mask is None else pixels.mask(mask, engine)
        canvas = Canvas.of(pixels, region, Settings(**base.values_in(stroke_size=stroke_size)).stroke_size, engine)
        return (FeatureWire(encode(model.model, canvas, integer("level", level, 0, MAX_LEVEL), engine), model, pixels),)


class WCTWhiten(Node):
    TITLE, CATEGORY = "Whiten", CATEGORY
    SEARCH_ALIASES = "zca", "pca", "cholesky", "whitening"
    DESCRIPTION = "Removes the picture's own style: afterwards its features have zero mean and are uncorrelated."
    OUTPUTS = ((FEATURES, "features", "For Color. Decode them to see what whitening leaves."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"features": base.socket(FEATURES, "The content's features."), **base.widgets("method", fold=False)}

    @classmethod
    def optional(cls) -> Inputs:
        return base.unless_painting(base.widgets("statistics"))

    def run(
        self,
        features: FeatureWire | PaintingWire,
        method: str = Settings.method,
        statistics: str = "frame",
        frame: int = 0,
    ) -> Wire:
        settings = Settings(**base.values_in(method=method, statistics=statistics, frame=frame))
        if isinstance(features, PaintingWire):
            return (features.after(lambda painter, painting: painter.whiten(painting, settings.method)),)
        return features.holding(whiten(features.features, settings.method, settings.statistics))


class WCTColor(Node):
    TITLE, CATEGORY = "Color", CATEGORY
    SEARCH_ALIASES = "colouring", "coloring", "covariance"
    DESCRIPTION = "Gives whitened features the mean and covariance of a style."
    OUTPUTS = ((FEATURES, "features", "For Decode, Match, Descend or Score."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "features": base.socket(FEATURES, "The content's features, from Whiten."),
            **base.widgets("strength"),
        }

    @classmethod
    def optional(cls) -> Inputs:
        style = base.socket(base.STYLE_OR_FEATURES, "A style, or a style picture's features at the same level.")
        return {
            **base.unless_painting({"style": style}),
            "method": base.combo(
                (AS_WHITENED, *METHODS), "optimal gives the highest score, whichever method whitened."
            ),
        }

    def run(
        self,
        features: FeatureWire | PaintingWire,
        style: Style | FeatureWire | None = None,
        strength: float = Settings.strength,
        method: str = AS_WHITENED,
    ) -> Wire:
        strength, chosen = Settings(strength=strength).strength, None if method == AS_WHITENED else method_name(method)
        if isinstance(features, PaintingWire):
            features.refuse(style=style)
            return (features.after(lambda painter, painting: painter.colour(painting, strength, chosen)),)
        return features.holding(colour(features.features, features.target(needed(style, "style")), strength, chosen))


class WCTDescend(Node):
    TITLE, CATEGORY = "Descend", CATEGORY
    DESCRIPTION = "Takes features one level down without making a picture, for single-pass graphs."
    OUTPUTS = ((FEATURES, "features", "Features of the next finer level."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"features": base.socket(FEATURES, "Features at level 1 or deeper.")}

    @classmethod
    def optional(cls) -> Inputs:
        return base.widgets("grain", "seed")

    def run(self, features: FeatureWire, grain: float = Settings.grain, seed: int = Settings.seed) -> Wire:
        own, settings = features.features, Settings(grain=grain, seed=seed)
        if not own.level:
            raise WCTError("These features are already at level 0, the pixels. Connect them to Decode instead.")
        finer = max(level for level in (0, *own.model.levels) if level < own.level)
        return features.holding(move(own, finer, features.engine(), settings.grain, settings.seed))


class WCTDecode(Node):
    TITLE, CATEGORY = "Decode", CATEGORY
    SEARCH_ALIASES = "reconstruct", "invert features"
    DESCRIPTION = "Turns features of any level into a picture of the original size."
    OUTPUTS = (("IMAGE", "image", "The picture."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"features": base.socket(FEATURES, "Colored, whitened or untouched features.")}

    @classmethod
    def optional(cls) -> Inputs:
        return base.widgets("grain", "seed")

    def run(self, features: FeatureWire, grain: float = Settings.grain, seed: int = Settings.seed) -> tuple[Tensor]:
        engine, pixels, settings = features.engine(), features.pixels, Settings(grain=grain, seed=seed)
        draft = decode(features.features, engine, settings.grain, settings.seed)
        picture = composite(pixels.rgb(engine), [(draft.enlarged(engine), draft.canvas.mask)])
        return (image_out(pixels.repainted(picture, engine)),)
