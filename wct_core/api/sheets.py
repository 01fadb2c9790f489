"""Sheets to choose from: one photo under several styles and settings."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from ..basics.checks import choice
from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.picture import Picture, as_float, to_image
from ..images.sheets import sheet
from ..insight.comparison import CELL_SIDE, score_pair
from ..looks.look import Look, picture_in
from ..looks.settings import DECLARED, Settings, parsed
from ..looks.ways import BRUSH, PAINT, SHEET_SETTINGS, SHEET_WAYS, STYLIZE, WAYS, Way, offered_by
from ..looks.words import as_flags, as_text, typed
from ..model.model import Model
from ..pipeline.regions import Region
from ..pipeline.stages import Pipeline
from ..steps.canvas import working_size
from ..steps.pixels import Pixels
from ..styles.files import PRESETS, SUFFIX, preset_names, preset_path
from ..styles.names import Named, bare
from ..styles.style import Style
from ..transform.methods import METHODS
from ..works.catalogue import works
from ..works.store import is_here, path_of
from .inputs import PictureLike, StyleLike, mask_of
from .pipelines import for_photo, pipeline_of, style_once, suited

COLUMNS, MOST_CELLS = 4, 240
USUAL = {
    "stroke_size": (0.5, 1, 2, 4),
    "style_scale": (0.5, 1, 2, 4),
    "refine": (0, 1, 4, 16),
    "seed": (0, 1, 2, 3),
    "grain": (0, 0.5, 1, 2),
    "feather": (0, 2, 5, 10),
}
Cell = tuple[Image.Image, str]


@dataclass(frozen=True)
class Choices:
    """A row for each style, with a cell for each of the `values` of the setting `vary`.

    A label is the command that gives its cell, or with `plain_labels`, only the style's name and the value.
    """

    styles: Sequence[StyleLike | Named]
    vary: str | None
    values: Sequence[Any]
    way: str
    settings: Mapping[str, Any]
    plain_labels: bool = False

    def sheet(
        self,
        pixels: Pixels,
        name: object,
        mask: PictureLike | None,
        model: Model,
        engine: Engine,
        picture: Picture | None = None,
    ) -> Image.Image:
        """A large photo is painted as its preview, which it looks like. Its `name` chooses from a folder of masks, and
        the `picture` that it was read as says how a mask is turned.
        """
        variations, cells = self._variations(model), []
        ways, quiet = self._ways(variations[0]), engine.quiet()
        if not 0 < len(self.styles) * len(variations) <= MOST_CELLS:
            raise WCTError(
                f"The sheet would have {len(self.styles) * len(variations)} cells. Ask for 1 to {MOST_CELLS}."
            )
        size = working_size(pixels.size, 1)
        preview = Pixels(as_float(pixels.tensor)).resized(size, quiet) if size != pixels.size else pixels
        where = mask if isinstance(mask, str | os.PathLike) else mask_of(mask)
        reference = picture_in(self.settings.get("statistics"))
        files = {
            key: _without_folders(each)
            for key, each in (("mask", mask), ("statistics", reference))
            if isinstance(each, str | os.PathLike)
        }
        for given in engine.progress.each(self.styles, share=1):
            named = suited(given, [preview], quiet, ways[0].pieces)
            style = style_once(named, model, quiet)
            way = ways[0] if has_picture(style) else ways[-1]
            label = style.name
            if isinstance(given, str | os.PathLike) and not named.credit["preset"]:
                label = Path(given).stem if self.plain_labels else _without_folders(given)
            for values in engine.progress.each(variations, share=1):
                whole = values.get("stroke_size") == 0
                chosen = named if whole and named.files else style
                look = Look.of(way, [chosen], values, mask=where, reference=reference, model=model)
                said = {key: each for key, each in values.items() if key == self.vary or each != DECLARED[key].default}
                text = f"{typed([way.name, '--style', label])}\n{typed(as_flags(files | said))}"
                if self.plain_labels:
                    varied = f"\n{self.vary} {as_text(values[self.vary])}" if self.vary else ""
                    text = f"{label}{'' if has_picture(style) else ' (statistics only)'}{varied}"
                with warnings.catch_warnings():
                    if self.plain_labels:  # which say so
                        warnings.filterwarnings("ignore", "The style .* has no picture")
                    pipeline = for_photo(pipeline_of(look, engine), name, picture=picture)
                cells.append(_cell(pipeline, pixels if whole else preview, text, engine))
        return sheet(cells, len(variations) if len(variations) > 1 and len(self.styles) > 1 else COLUMNS)

    def _variations(self, model: Model) -> list[dict[str, Any]]:
        own = {
            name: value for name, value in self.settings.items() if name != "statistics" or picture_in(value) is None
        }
        if foreign := [name for name in (*own, *filter(None, [self.vary])) if name not in SHEET_SETTINGS]:
            raise WCTError(f"A sheet has no setting {foreign[0]!r} to try. Choose one of: {', '.join(SHEET_SETTINGS)}.")
        fixed = {name: parsed(name, value) for name, value in own.items()}
        if not self.vary:
            if len(self.values):
                raise WCTError("There are values, but no setting to give them to. Name one with vary.")
            return [fixed]
        values = list(_apart(self.vary, self.values)) or _usual(self.vary, model)
        return [fixed | {self.vary: parsed(self.vary, value)} for value in values]

    def _ways(self, names: Mapping[str, Any]) -> list[Way]:
        """Those that have all these settings; painting first."""
        asked = [PAINT, STYLIZE] if (name := choice("way", self.way, SHEET_WAYS)) == "auto" else [WAYS[name]]
        its_own = offered_by(BRUSH.name).keys() - offered_by(PAINT.name).keys()
        asked = [BRUSH] if name == "auto" and its_own & names.keys() else asked
        if ways := [way for way in asked if names.keys() <= offered_by(way.name).keys()]:
            return ways
        if name != "auto":
            lacks = min(names.keys() - offered_by(name).keys())
            others = " or ".join(way for way in WAYS if lacks in offered_by(way))
            raise WCTError(f"The way {name} has no {lacks}. Set way to {others}, or leave {lacks} out.")
        lacking = (f"{way.name} has no {min(names.keys() - offered_by(way.name).keys())}" for way in asked)
        raise WCTError(f"These settings do not go together: {', and '.join(lacking)}. Leave one out.")


def at_hand(way: str) -> list[Path]:
    """The presets and the works that need no download. `stylize` takes a work's statistics, if we have them."""
    presets = {name: preset_path(name) for name in preset_names()}
    here = {name: path_of(work) for name, work in works().items() if is_here(work)}
    return list((presets | here | (presets if choice("way", way, SHEET_WAYS) == STYLIZE.name else {})).values())


def usable(paths: Iterable[Path], model: Model, engine: Engine) -> list[Path | Named]:
    """For a sheet of every style. One that is damaged, or holds only another encoder's statistics, is left out."""
    found: list[Path | Named] = []
    by_path = {path_of(work): work for work in works().values()}
    for path in paths:
        try:
            if path.suffix.lower() == SUFFIX:
                style_once(Named.of(path), model, engine.quiet())
            found.append(Named.showing(by_path[path], path) if path in by_path else path)
        except WCTError as error:
            if path.parent != PRESETS:
                warnings.warn(f"{path.name} is not on the sheet. {error}", stacklevel=2)
    return found


def has_picture(style: Style) -> bool:
    """Whether it has one, or any part of it if it is a blend."""
    return any(each.sources for each in (style, *dict(style.parts)))


def settings_of(way: str) -> list[str]:
    """Those that a sheet in this way can vary."""
    return [name for name in SHEET_SETTINGS if way == "auto" or name in offered_by(way)]


def _without_folders(path: str | os.PathLike[str]) -> str:
    """Sheets are sent to others. A path below the working folder stays, since the label is a command."""
    return bare(path) if Path(path).anchor or ".." in Path(path).parts else os.fspath(path)


def _apart(name: str, values: Sequence[Any]) -> Iterator[Any]:
    """Commas part values too, unless each value is a list."""
    for value in values:
        if not isinstance(value, str):
            yield value
        elif DECLARED[name].default is None:
            yield from filter(None, [value.strip(",")])
        elif len(values) > 1 and "," in value.strip(","):
            raise WCTError(f"{value!r} may be one value of {name} or two. Write decimals with a point, such as 0.5.")
        else:
            yield from filter(None, value.split(","))


def _usual(name: str, model: Model) -> Sequence[Any]:
    setting, levels = DECLARED[name], model.levels
    if setting.choices or isinstance(setting.default, bool):
        return setting.choices or (False, True)
    if name == "levels":
        return [levels[first:] for first in range(len(levels))]
    if name == "level_strengths":
        return [tuple(float(level != without) for level in levels) for without in levels]
    return USUAL.get(name, (0.25, 0.5, 0.75, 1))


def _cell(pipeline: Pipeline, pixels: Pixels, label: str, engine: Engine) -> Cell:
    return to_image(Pixels(pipeline(pixels, engine)).shrunk(CELL_SIDE, engine.quiet()).tensor[0]), label


def compare_methods(pixels: Pixels, style: Style, model: Model, settings: Settings, engine: Engine) -> Image.Image:
    """The paper's figure: a sheet that varies the method on a reduced photo, labelled with the first level's score."""
    pixels = pixels.shrunk(CELL_SIDE, engine.quiet())
    table = score_pair(pixels, style, model, settings, engine.quiet())
    level = next(iter(table.bounds))

    def cells() -> Iterator[Cell]:
        yield to_image(pixels.tensor[0]), f"content\nscores are of level {level}"
        for method in engine.progress.each(METHODS, share=1):
            pipeline = Pipeline(STYLIZE, model, [Region(style)], replace(settings, method=method))
            one = table.rows[method][level]
            figures = (
                f"score {one.score:.4g}, {one.share:.0%} of the optimum"
                if one.score is not None
                else f"content loss {one.content_loss:.3g}, style loss {one.style_loss:.3g}"
            )
            yield _cell(pipeline, pixels, f"{method}\n{figures}", engine)

    return sheet(list(cells()), COLUMNS)
