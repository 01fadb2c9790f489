"""The Look: one value for a whole job. Python, the command line, nodes and sheets each build one."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..basics.checks import DEFAULT_MODEL, SELECTIONS
from ..basics.errors import WCTError
from ..basics.names import BUILTIN, as_file, word_in
from ..basics.storage import exists
from ..images.files import RECORD, with_contents
from ..images.masks import Selection, or_selection
from ..model.sources import MODELS, ModelLike
from ..styles.names import Named, bare
from ..works.commons import Tick
from .settings import DECLARED, STATISTICS, Settings
from .ways import Way, offered_by, settings_for
from .words import as_flags, typed

STILLS_ONLY = "onto is for still pictures. For a clip, repaint one frame, and spread it with propagate."


class Within(NamedTuple):
    """A mask with a style of its own, or else None for the main one, and the settings that differ in it."""

    mask: Any
    style: Named | None
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Look:
    """The blend of `styles`, taken from within `style_mask` and applied within `mask`, and then the `regions`.

    `reference` is a picture that is measured in place of each photo. Masks and pictures are as the user gave them,
    except that a word is a `Selection`. `kept_in` is the look file or the result that it came from. `onto` is an
    earlier result, of which only what the masks cover is painted again.
    """

    way: Way
    styles: Sequence[Named]
    settings: Settings = field(default_factory=Settings)
    weights: Sequence[float] | None = None
    mask: Any = None
    style_mask: Any = None
    faithful: Any = None
    regions: Sequence[Within] = ()
    reference: Any = None
    model: ModelLike = DEFAULT_MODEL
    video_motion: bool = True
    kept_in: Any = None
    onto: Any = None

    @staticmethod
    def of(
        way: Way,
        styles: Sequence[Any],
        values: Mapping[str, Any],
        regions: Sequence[Sequence[Any]] = (),
        leave_out: Path | None = None,
        **others: Any,
    ) -> Look:
        """From what users give. Each region is a mask, a style or None, and perhaps its own settings.

        `leave_out` is the output. Text in `statistics` is a word here, so a file's name must be a Path by now.
        """
        if not isinstance(reference := values.get("statistics"), str | numbers.Number | None):
            values, others = {**values, "statistics": "frame"}, others | {"reference": reference}
        settings = settings_for(way.name, values)
        settings.check_print()
        areas = [
            Within(
                or_selection(mask, leave_out),
                None if style is None else Named.of(style, leave_out),
                dict(*filter(None, own)),
            )
            for mask, style, *own in regions
        ]
        others |= {name: or_selection(others.get(name), leave_out) for name in ("mask", "style_mask", "faithful")}
        ours = [leave_out] if leave_out and os.path.isfile(leave_out / RECORD) else []
        if word := word_in(others.get("model"), MODELS, "model", ours):
            others["model"] = BUILTIN + word
        look = Look(way, [Named.of(each, leave_out) for each in styles], settings, regions=areas, **others)
        if not styles and not (areas and all(area.style for area in areas)):
            raise WCTError("No style was given. Name a picture, a painter or a preset, as in --style morisot.")
        if not styles and (look.mask is not None or look.style_mask is not None):
            raise WCTError("A mask and a style mask belong to the main style. Add that, or leave them out.")
        if look.onto is not None and styles and look.mask is None:
            raise WCTError("onto repaints a part of a result, and no mask says which. Add a mask, or leave onto out.")
        if look.onto is not None and settings.motion:
            raise WCTError(STILLS_ONLY)
        return look

    def restyled(self, change: Callable[[Named], Named]) -> Look:
        """With `change` applied to each of its styles."""
        regions = [each._replace(style=each.style and change(each.style)) for each in self.regions]
        return replace(self, styles=list(map(change, self.styles)), regions=regions)

    def settled(self, subject: Callable[[], str], tick: Tick = float) -> Look:
        """With a work for each name from the catalogue. See `Named.settled`."""
        return self.restyled(lambda style: style.settled(self.way.pieces, subject, tick))

    @property
    def essence(self) -> Look:
        """What is kept of it: no style of weight 0, and not the part that was painted `onto` an earlier result."""
        look = self
        if self.weights and len(self.weights) == len(self.styles):
            styles = [style for style, weight in zip(self.styles, self.weights, strict=True) if weight]
            look = replace(look, styles=styles, weights=[weight for weight in self.weights if weight])
        if self.onto is not None:
            look = replace(look, onto=None, mask=None, regions=[each for each in self.regions if not each.style])
        return look if look.mask is not None else replace(look, settings=replace(self.settings, invert_mask=False))

    @property
    def values(self) -> dict[str, Any]:
        """Every setting of its way."""
        return {name: getattr(self.settings, name) for name in offered_by(self.way.name)}

    @property
    def masks(self) -> dict[str, Any]:
        named = {"mask": self.mask, "style_mask": self.style_mask, "faithful": self.faithful}
        return {name: mask for name, mask in named.items() if mask is not None}

    @property
    def mask_paths(self) -> list[Path]:
        """With `onto`, which may be a folder as they may."""
        return _paths([*self.masks.values(), *(region.mask for region in self.regions), self.onto])

    @property
    def reads(self) -> list[Path]:
        """Every file and folder that it is made from."""
        styles = [*self.styles, *(region.style for region in self.regions if region.style)]
        others = _paths([self.reference, self.kept_in])
        return [*with_contents(self.mask_paths), *others, *(path for style in styles for path in style.paths)]

    def command(self, **more: Any) -> str:
        """As a command line without its input and output. `more` are further options, or None."""
        words = ["--style", *(style.word for style in self.styles)] if self.styles else []
        words += ["--blend", *(f"{each:.10g}" for each in self.weights)] if self.weights else []
        files: dict[str, Any] = {name: mask_name(mask) for name, mask in self.masks.items()}
        files["statistics"] = None if self.reference is None else as_file(bare(self.reference), STATISTICS)
        files["onto"] = None if self.onto is None else bare(self.onto)
        model = None if BUILTIN + self.model_name == DEFAULT_MODEL else self.model_name
        words += as_flags(files | {"model": model} | more)
        words += [word for mask, style, own in self.regions for word in within_words(mask_name(mask), style, own)]
        usual = {name: setting.default for name, setting in DECLARED.items() if setting.advanced}
        said = {name: value for name, value in self.values.items() if (name, value) not in usual.items()}
        return typed(["wct", self.way.name, *words, *as_flags(said)])

    @property
    def model_name(self) -> str:
        """A folder goes by its bare name, and a name on the Hub stays whole."""
        if word := word_in(self.model, MODELS, "model"):
            return word
        if not isinstance(self.model, str | os.PathLike):
            return bare(self.model)
        return as_file(bare(self.model), MODELS) if os.path.isdir(self.model) else str(self.model)


def mask_name(mask: Any) -> str:
    """Its word, or its file's bare name."""
    return mask.name if isinstance(mask, Selection) else as_file(bare(mask), SELECTIONS)


def within_words(mask: str, style: Named | None, settings: Mapping[str, Any]) -> list[str]:
    pairs = {**settings, "style": style.word} if style else settings
    return ["--within", mask, *(f"{name}={value}" for name, value in pairs.items())]


def picture_in(statistics: Any) -> Any:
    """The setting's value if that is a picture, and else None."""
    if isinstance(statistics, str):
        number = statistics.strip().removeprefix(BUILTIN)
        word = word_in(statistics, [number] if number.isdecimal() else STATISTICS, "value of statistics")
        return None if word or not exists(statistics) else Path(statistics)
    if isinstance(statistics, os.PathLike):
        return Path(statistics)
    return None if isinstance(statistics, numbers.Number | None) else statistics


def _paths(values: Sequence[Any]) -> list[Path]:
    return [Path(value) for value in values if isinstance(value, str | os.PathLike)]
