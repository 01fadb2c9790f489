"""Sheets to choose from."""

from torch import Tensor

from ..wct_core.api.inputs import StyleLike
from ..wct_core.api.sheets import Choices
from ..wct_core.basics.checks import choice
from ..wct_core.images.picture import from_image
from ..wct_core.looks.ways import SHEET_SETTINGS, SHEET_WAYS
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.files import preset_names, preset_path
from ..wct_core.styles.style import Style
from . import base
from .base import Inputs, Node
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in

NOTHING = "nothing"


class WCTSheet(Node):
    TITLE, SEARCH_ALIASES = "Sheet", ("contact sheet", "xy plot")
    DESCRIPTION = "One labelled sheet of a photo in many styles, or at several values of a setting."
    OUTPUTS = (("IMAGE", "sheet", "The sheet."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": base.socket("IMAGE", "The photo. Of a batch, the first.")}

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or pictures, each of which is a style."),
            "mask": base.socket("MASK", "Paints the white region only."),
            "model": base.MODEL_INPUT,
            "presets": base.text("Names of presets, with commas. With none, and no style, all are shown."),
            "vary": base.combo((NOTHING, *SHEET_SETTINGS), "The setting to try."),
            "values": base.text("Its values, with spaces, such as 0 0.5 1. Empty gives the usual ones."),
            "way": base.combo(SHEET_WAYS, "auto paints the styles that have a picture, and stylizes the others."),
        }

    def run(
        self,
        image: Tensor,
        style: Style | Tensor | None = None,
        mask: Tensor | None = None,
        model: ModelWire | None = None,
        presets: str = "",
        vary: str = NOTHING,
        values: str = "",
        way: str = "auto",
    ) -> tuple[Tensor]:
        model, pixels, mask = model_in(model), Pixels(pixels_in(image).tensor[:1]), mask_in(mask)
        engine = model.engine(pixels)
        given = style.split(1) if isinstance(style, Tensor) else [style] if style else []
        names = [choice("preset", each, tuple(preset_names())) for each in presets.replace(",", " ").split()]
        names = names if names or given else list(preset_names())
        styles: list[StyleLike] = [*(model.style(each, engine) for each in given), *map(preset_path, names)]
        listed = [each.strip(",") for each in values.split()] if vary != NOTHING else []
        choices = Choices(styles, None if vary == NOTHING else vary, listed, way, {})
        sheet = choices.sheet(pixels, None, None if mask is None else mask[:1], model.model, engine)
        return (image_out(from_image(sheet)),)
