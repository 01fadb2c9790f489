"""Making, loading, blending and saving styles."""

import math
import re
from dataclasses import replace
from typing import Any

from torch import Tensor

from ..wct_core.basics.checks import MAX_SIDE, integer
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.identity import Stamp
from ..wct_core.basics.names import BUILTIN
from ..wct_core.basics.storage import hashed, read_bytes, write_beside
from ..wct_core.styles.files import SUFFIX, read_style, style_bytes
from ..wct_core.styles.listing import READY, Entry, entries
from ..wct_core.styles.names import Named
from ..wct_core.styles.style import Style, analyse, blend
from ..wct_core.styles.words import WORDS, no_style
from . import base, host
from .base import STYLE, Inputs, Node
from .wires import ModelWire, mask_in, model_in, pixels_in

CATEGORY = "WCT/styles"
DEFAULT_PRESET, OWN = "starry-night", "Your styles"
STYLE_OUTPUT = ((STYLE, "style", "For Brush, Paint, Stylize, Color, Match, Blend Styles or Save Style."),)
SLOTS = 4
_FILE_NAME = re.compile(r'(?!\.|(con|prn|aux|nul|com\d|lpt\d)(\.|$))[^<>:"/\\|?*\x00-\x1f\ud800-\udfff]{1,100}', re.I)


def offered_styles() -> dict[str, Entry]:
    """The user's own come after those that are ready to use."""
    ours, own = entries(), [Entry(name, OWN, file=path) for name, path in host.current().styles().items()]
    ready = [entry for entry in ours if entry.heading == READY]
    return {entry.name: entry for entry in (*ready, *own, *ours)}


class WCTLoadStyle(Node):
    TITLE, CATEGORY = "Load Style", CATEGORY
    DESCRIPTION = "A preset, a painter, a medium or a famous work, or a style file from models/wct/styles."
    OUTPUTS = STYLE_OUTPUT

    @classmethod
    def required(cls) -> Inputs:
        return {
            "style": base.combo(
                list(offered_styles()),
                "A painter or a medium gives the work that suits the photo. A work is downloaded on its first use.",
                DEFAULT_PRESET,
            )
        }

    @classmethod
    def IS_CHANGED(cls, style: str | None = None) -> str:
        """A name that comes by link is not known yet, so any style may be meant. A work that arrives changes only
        what its statistics stood in for.
        """
        meant = (entry for name, entry in offered_styles().items() if style is None or (style == name and entry.file))
        return hashed([Stamp.of(path) for entry in meant for path in entry.paths if path.is_file()])

    def run(self, style: str = DEFAULT_PRESET) -> tuple[Style | Named]:
        """What the next nodes will need is not known here. So a famous preset is its statistics until one of them
        paints, and a painter or a medium stays a name until it meets a photo.
        """
        named, model = named_style(style), model_in(None)
        if named.files and named.files[0].suffix.lower() == SUFFIX and not named.folder:
            path = named.files[0]
            return (replace(read_style(path), name=path.stem, work=named.name if named.choice else ""),)
        if named.choice and named.choice.kind != "work":
            return (named,)
        return (model.style(named, model.engine(), originals=True),)


def named_style(name: str) -> Named:
    """A workflow's name is never taken for a path."""
    if path := host.current().styles().get(name):
        return Named.of(path)
    if name not in WORDS:
        raise no_style(name)
    return Named.of(BUILTIN + name)


@base.taking_lists
class WCTAnalyzeStyle(Node):
    TITLE, CATEGORY = "Analyze Style", CATEGORY
    DESCRIPTION = "Measures a picture at every level, once. A batch or a list is pooled into one style."
    OUTPUTS = STYLE_OUTPUT

    @classmethod
    def required(cls) -> Inputs:
        return {"image": base.socket("IMAGE", "The style picture, or a batch to pool.")}

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "mask": base.socket("MASK", "Takes the style from the white region only."),
            "model": base.MODEL_INPUT,
            "max_size": base.integer(
                0, 0, MAX_SIDE, "Reduces the picture to this long side first, which makes its motifs finer. 0 is off."
            ),
        }

    def run(
        self, image: Tensor, mask: Tensor | None = None, model: ModelWire | None = None, max_size: int = 0
    ) -> tuple[Style]:
        return (self.together([{"image": image, "mask": mask, "model": model, "max_size": max_size}])[0],)

    def together(self, rows: list[dict[str, Any]]) -> list[Style]:
        """One style from pictures of any sizes."""
        model, max_size = model_in(rows[0].get("model")), integer("max_size", rows[0].get("max_size", 0), 0, MAX_SIDE)
        engine = model.engine(pixels_in(rows[0]["image"]))
        pictures = ((pixels_in(row["image"]), mask_in(row.get("mask"))) for row in rows)
        return [analyse(pictures, model.model, engine, "style", False, True, max_size)]


class WCTBlendStyles(Node):
    TITLE, CATEGORY = "Blend Styles", CATEGORY
    DESCRIPTION = "Mixes styles by their Wasserstein barycentre. For more than four, feed one blend into another."
    OUTPUTS = STYLE_OUTPUT

    @classmethod
    def _slots(cls, numbers: range) -> Inputs:
        inputs = {}
        for n in numbers:
            inputs[f"style_{n}"] = base.socket(base.STYLE_OR_IMAGE, "A style, or a picture to take it from.")
            inputs[f"weight_{n}"] = base.number(1.0, 0, 100, f"The part of style_{n}. Only proportions matter.")
        return inputs

    @classmethod
    def required(cls) -> Inputs:
        return cls._slots(range(1, 2))

    @classmethod
    def optional(cls) -> Inputs:
        return {**cls._slots(range(2, SLOTS + 1)), "model": base.MODEL_INPUT}

    def run(self, model: ModelWire | None = None, **slots: Any) -> tuple[Style]:
        model = model_in(model)
        engine, used = model.engine(), [n for n in range(1, SLOTS + 1) if slots.get(f"style_{n}") is not None]
        styles = [model.style(slots[f"style_{n}"], engine, originals=True) for n in used]
        return (blend(styles, [slots.get(f"weight_{n}", 1.0) for n in used], model.model, engine),)


class WCTSaveStyle(Node):
    TITLE, CATEGORY = "Save Style", CATEGORY
    DESCRIPTION = "Writes a style to models/wct/styles, where Load Style finds it after a refresh. It never overwrites."
    OUTPUTS = ()
    OUTPUT_NODE = True

    @classmethod
    def required(cls) -> Inputs:
        return {
            "style": base.socket(STYLE, "The style to keep."),
            "name": base.text("The file's name, without a folder.", "my-style"),
        }

    @classmethod
    def VALIDATE_INPUTS(cls, name: str | None = None) -> bool | str:
        """Before the run. A name that comes by link is not known yet."""
        stem = "linked" if name is None else str(name).strip().removesuffix(SUFFIX)
        if _FILE_NAME.fullmatch(stem) and len(stem.encode(errors="replace")) <= 200:
            return True
        return f"{name!r} cannot be a style's name. Use up to 100 letters, with no folder and none of <>:\"|?*."

    @classmethod
    def IS_CHANGED(cls, **_: Any) -> float:
        return math.nan  # always, since the file may have been deleted

    def run(self, style: Style | Named, name: str = "my-style") -> dict[str, Any]:
        if isinstance(refusal := self.VALIDATE_INPUTS(name), str):
            raise WCTError(refusal)
        name = name.strip().removesuffix(SUFFIX)
        if isinstance(style, Named):
            style = (model := model_in(None)).style(style, model.engine(), originals=True)
        data, folder = style_bytes(style), host.current().style_folder()
        path = write_beside(folder / f"{name}{SUFFIX}", data, lambda other: read_bytes(other) == data)
        return {"ui": {"text": [f"Saved as {path.name}"]}, "result": ()}
