"""The Look: one value for a whole job. Python, the command line, nodes and sheets each build one."""

from __future__ import annotations

import numbers
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..basics.checks import DEFAULT_MODEL
from ..basics.errors import WCTError
from ..basics.storage import exists
from ..images.files import with_contents
from ..images.masks import or_selection
from ..model.sources import ModelLike
from ..styles.names import Named, bare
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
        """From what users give. Each region is a mask, a style or None, and perhaps its own settings."""
        if (reference := picture_in(values.get("statistics"))) is not None:
            values, others = {**values, "statistics": "frame"}, others | {"reference": reference}
        settings = settings_for(way.name, values)
        areas = [
            Within(or_selection(mask), None if style is None else Named.of(style, leave_out), dict(*filter(None, own)))
            for mask, style, *own in regions
        ]
        others |= {name: or_selection(others.get(name)) for name in ("mask", "style_mask", "faithful")}
        look = Look(way, [Named.of(each, leave_out) for each in styles], settings, regions=areas, **others)
        if not styles and not (areas and all(area.style for area in areas)):
            raise WCTError("No style was given. Name a picture or a preset, such as starry-night.")
        if not styles and (look.mask is not None or look.style_mask is not None):
            raise WCTError("A mask and a style mask belong to the main style. Add that, or leave them out.")
        if look.onto is not None and styles and look.mask is None:
            raise WCTError("onto repaints a part of a result, and no mask says which. Add a mask, or leave onto out.")
        if look.onto is not None and settings.motion:
            raise WCTError(STILLS_ONLY)
        if settings.invert_mask and look.mask is None:
            warnings.warn("invert_mask does nothing, since there is no mask.", stacklevel=2)
        return look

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
        words = ["--style", *(style.name for style in self.styles)] if self.styles else []
        words += ["--blend", *(f"{each:.10g}" for each in self.weights)] if self.weights else []
        pictures = {"statistics": self.reference, "onto": self.onto}
        files = self.masks | {name: each for name, each in pictures.items() if each is not None}
        model = None if self.model_name == DEFAULT_MODEL else self.model_name
        words += as_flags({name: bare(file) for name, file in files.items()} | {"model": model} | more)
        for mask, style, own in self.regions:
            pairs = {**own, "style": style.name} if style else own
            words += ["--within", bare(mask), *(f"{name}={value}" for name, value in pairs.items())]
        usual = {name: setting.default for name, setting in DECLARED.items() if setting.advanced}
        said = {name: value for name, value in self.values.items() if (name, value) not in usual.items()}
        return typed(["wct", self.way.name, *words, *as_flags(said)])

    @property
    def model_name(self) -> str:
        """A name on the Hub stays whole."""
        return self.model if isinstance(self.model, str) and not os.path.isdir(self.model) else bare(self.model)


def picture_in(statistics: Any) -> Any:
    """The setting's value if that is a picture, and else None. A file named like one of its words needs a ./ before."""
    if isinstance(statistics, str):
        word = statistics.strip().lower()
        return None if word in STATISTICS or word.isdecimal() or not exists(statistics) else Path(statistics)
    if isinstance(statistics, os.PathLike):
        return Path(statistics)
    return None if isinstance(statistics, numbers.Number | None) else statistics


def _paths(values: Sequence[Any]) -> list[Path]:
    return [Path(value) for value in values if isinstance(value, str | os.PathLike)]
