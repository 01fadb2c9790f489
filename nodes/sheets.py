"""Sheets to choose from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from torch import Tensor

from ..wct_core.api.inputs import StyleLike
from ..wct_core.api.sheets import Choices, settings_of, usable
from ..wct_core.basics.errors import WCTError
from ..wct_core.images.files import folded
from ..wct_core.images.picture import from_image
from ..wct_core.looks.settings import DECLARED
from ..wct_core.looks.ways import SHEET_SETTINGS, SHEET_WAYS, offered_by
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.files import SUFFIX, preset_names
from ..wct_core.styles.style import Style
from . import base
from .base import Inputs, Node
from .styles import WCTLoadStyle, offered_styles
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in

NOTHING = "nothing"
NEED_MASK = "feather", "invert_mask"


class WCTSheet(Node):
    TITLE, SEARCH_ALIASES = "Sheet", ("contact sheet", "xy plot")
    DESCRIPTION = "One labelled sheet of a photo in many styles, or at several values of a setting."
    OUTPUTS = (("IMAGE", "sheet", "The sheet."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": base.socket("IMAGE", "The photo. Of a batch, the first.")}

    @classmethod
    def optional(cls) -> Inputs:
        kind, options = base.combo((NOTHING, *SHEET_SETTINGS), "The setting to try. Which there are depends on way.")
        offers = {"by_way": {way: [NOTHING, *settings_of(way)] for way in SHEET_WAYS}, "need_mask": NEED_MASK}
        return {
            "style": base.socket(base.STYLE_OR_IMAGE, "A style, or pictures, each of which is a style."),
            "mask": base.socket("MASK", "Paints the white region only."),
            "model": base.MODEL_INPUT,
            "presets": base.text(
                "Names of presets or saved styles, with commas. With none, and no style, all are shown."
            ),
            "vary": (kind, options | offers),  # web/vary.js reads these
            "values": base.text("Its values, such as 0, 0.5, 1. Empty gives the usual ones."),
            "way": base.combo(SHEET_WAYS, "auto paints the styles that have a picture, and stylizes the others."),
            "effort": base.combo(
                DECLARED["effort"].choices, "For brush. A draft has the final composition and colors."
            ),
        }

    @classmethod
    def IS_CHANGED(cls, **_: Any) -> str:
        return WCTLoadStyle.IS_CHANGED()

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
        effort: str = "draft",
    ) -> tuple[Tensor]:
        model, pixels, mask = model_in(model), Pixels(pixels_in(image).tensor[:1]), mask_in(mask)
        engine = model.engine(pixels)
        given = style.split(1) if isinstance(style, Tensor) else [style] if style else []
        drafts = {"effort": effort} if "effort" in offered_by(way) else {}
        styles: list[StyleLike] = [_labelled(model.style(each, engine), n) for n, each in enumerate(given, 1)]
        offered = offered_styles()
        styles += [offered[name] for name in _named(presets, list(offered))]
        styles = styles or [*usable(offered.values(), model.model, engine)]
        setting, listed = (None, []) if vary == NOTHING else (vary, values.split())
        choices = Choices(styles, setting, listed, way, drafts, plain_labels=True)
        sheet = choices.sheet(pixels, None, None if mask is None else mask[:1], model.model, engine)
        return (image_out(from_image(sheet)),)


def _named(text: str, offered: list[str]) -> Iterator[str]:
    """Commas or spaces part the names. A saved style's name may hold both, so the longest that fits is taken."""
    keys = ((key, name) for name in offered[::-1] for key in (name.removesuffix(SUFFIX), name))
    known = {_words(key): name for key, name in (*keys, *((name, name) for name in preset_names()))}
    words = _words(text)
    while words:
        length = next((n for n in range(len(words), 0, -1) if words[:n] in known), 0)
        if length:
            yield known[words[:length]]
        elif words[0] != ",":
            raise WCTError(f"There is no preset or saved style {words[0]!r}. Choose from: {', '.join(offered)}.")
        words = words[length or 1 :]


def _words(text: str) -> tuple[str, ...]:
    return tuple(folded(text).replace(",", " , ").split())


def _labelled(style: Style, number: int) -> Style:
    """It stays one object from run to run, since its index is kept by that."""
    name = f"picture {number}"
    return style.once(name, lambda: replace(style, name=name)) if style.name == "style" else style
