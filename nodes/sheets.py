"""Sheets to choose from."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from torch import Tensor

from ..wct_core.api.inputs import StyleLike
from ..wct_core.api.sheets import Choices, at_hand, settings_of, usable
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.names import BUILTIN
from ..wct_core.images.files import folded
from ..wct_core.images.picture import from_image
from ..wct_core.looks.settings import DECLARED
from ..wct_core.looks.ways import SHEET_SETTINGS, SHEET_WAYS, offered_by
from ..wct_core.steps.pixels import Pixels
from ..wct_core.styles.files import SUFFIX, preset_names
from ..wct_core.styles.names import Named
from ..wct_core.styles.style import Style
from ..wct_core.styles.words import WORDS, nearest
from . import base, host
from .base import Inputs, Node
from .styles import WCTLoadStyle
from .wires import ModelWire, image_out, mask_in, model_in, pixels_in

NOTHING, LONGEST_NAME = "nothing", 100  # words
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
                "Names as in Load Style, with commas. With none, and no style, all are shown that need no download."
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
        styles: list[StyleLike | Named] = [
            each if isinstance(each, Named) else _labelled(model.style(each, engine), n)
            for n, each in enumerate(given, 1)
        ]
        own = host.current().styles()
        styles += [own.get(name) or BUILTIN + name for name in names_in(presets, own)]
        if not styles:  # those with a picture first
            ours = at_hand(way)
            every = [*(path for path in ours if path.suffix != SUFFIX), *own.values(), *ours]
            styles += usable(dict.fromkeys(every), model.model, engine)
        setting, listed = (None, []) if vary == NOTHING else (vary, values.split())
        choices = Choices(styles, setting, listed, way, drafts, plain_labels=True)
        sheet = choices.sheet(pixels, None, None if mask is None else mask[:1], model.model, engine)
        return (image_out(from_image(sheet)),)


def names_in(text: str, saved: Collection[str]) -> Iterator[str]:
    """Commas or spaces part the names. A name may hold spaces, and a saved style's commas too, so the longest that
    fits is taken. A saved style outranks a painter, a medium or a work.
    """
    keys = ((key, name) for name in list(saved)[::-1] for key in (name.removesuffix(SUFFIX), name))
    known = {_words(key): name for key, name in (*keys, *((name, name) for name in preset_names()))}
    words = _words(text)
    while words:
        runs = (words[:n] for n in range(min(len(words), LONGEST_NAME), 0, -1))
        if run := next((run for run in runs if run in known or ("," not in run and " ".join(run) in WORDS)), ()):
            yield known.get(run) or Named.of(BUILTIN + " ".join(run)).name
        elif words[0] != ",":
            offered = nearest(words[0]) or [*saved, *preset_names()]
            raise WCTError(f"There is no preset or saved style {words[0]!r}. Choose from: {', '.join(offered)}.")
        words = words[len(run) or 1 :]


def _words(text: str) -> tuple[str, ...]:
    return tuple(folded(text).replace(",", " , ").split())


def _labelled(style: Style, number: int) -> Style:
    """It stays one object from run to run, since its index is kept by that."""
    name = f"picture {number}"
    return style.once(name, lambda: replace(style, name=name)) if style.name == "style" else style
