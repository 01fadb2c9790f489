"""The paper's table of scores, and a picture of what whitening does."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from PIL import Image

from ..engine.engine import Engine
from ..engine.fields import Window, resized
from ..images.sheets import heatmap, mosaic, sheet
from ..looks.settings import Settings
from ..model.model import Model
from ..steps.canvas import Canvas
from ..steps.features import Features, Whitening, whiten
from ..steps.pixels import Pixels
from ..styles.style import Style, measure
from ..transform.methods import METHODS
from ..transform.moments import Moments
from ..transform.scores import Bounds, Score, assess, bounds

CELL_SIDE, SHOWN_CHANNELS = 512, 16


@dataclass(frozen=True)
class Table:
    """`rows[method][level]` and `bounds[level]`, for one pair of pictures."""

    rows: dict[str, dict[int, Score]]
    bounds: dict[int, Bounds]

    @staticmethod
    def of(content: Mapping[int, Moments], style: Mapping[int, Moments], levels: Iterable[int]) -> Table:
        pairs = {level: (content[level].pooled(), style[level].pooled()) for level in levels}
        rows = {method: {level: assess(*pair, method) for level, pair in pairs.items()} for method in METHODS}
        return Table(rows, {level: bounds(*pair) for level, pair in pairs.items()})

    def as_dict(self) -> dict[str, Any]:
        """The JSON form. Levels are text; `adain` has losses but no score."""

        def column(name: str) -> dict[str, dict[str, float]]:
            values = {
                method: {str(n): getattr(one, name) for n, one in row.items()} for method, row in self.rows.items()
            }
            return {method: row for method, row in values.items() if None not in row.values()}

        return {
            "version": 1,
            "scores": column("score"),
            "shares": column("share"),
            "content_loss": column("content_loss"),
            "style_loss": column("style_loss"),
            "bounds": {str(level): asdict(each) for level, each in self.bounds.items()},
        }

    def scores(self) -> str:
        """Methods by levels, each score with its share of the optimum."""
        lines = [["score (share)", *(f"level {level}" for level in self.bounds)]]
        for method, row in self.rows.items():
            if method != "adain":
                lines.append([method, *(f"{one.score:.4g} ({one.share:4.0%})" for one in row.values())])
        limits = (f"{each.von_neumann:.4g} ({each.von_neumann / each.optimum:4.0%})" for each in self.bounds.values())
        return _aligned([*lines, [""], ["upper bound", *limits], ["(von Neumann's, not a method)"]])

    def losses(self) -> str:
        """Content loss for every method, and style loss for `adain`, the only one that has any."""
        lines = [["content loss", *(f"level {level}" for level in self.bounds)]]
        lines += [[method, *(f"{one.content_loss:.4g}" for one in row.values())] for method, row in self.rows.items()]
        lines.append(["upper bound", *(f"{each.content_loss:.4g}" for each in self.bounds.values())])
        return _aligned(
            [*lines, [""], ["style loss"], ["adain", *(f"{one.style_loss:.4g}" for one in self.rows["adain"].values())]]
        )


def _aligned(lines: list[list[str]]) -> str:
    return "\n".join((f"{first:<14}" + "".join(f"{cell:>18}" for cell in cells)).rstrip() for first, *cells in lines)


def score_pair(pixels: Pixels, style: Style, model: Model, settings: Settings, engine: Engine) -> Table:
    levels = dict.fromkeys(level for level, _ in settings.steps(model.levels))
    for level in levels:
        model.check_level(level)
    return Table.of(
        measure(Canvas.of(pixels, None, settings.stroke_size, engine), model, engine, "content"), style.moments, levels
    )


def view_features(features: Features, engine: Engine) -> Image.Image:
    """Some channels of the first frame, and their covariance, before and after whitening."""
    method = features.last.method if isinstance(features.last, Whitening) else Settings.method
    after = features if isinstance(features.last, Whitening) else whiten(features, method)
    size = tuple(max(1, side * CELL_SIDE // max(*features.values.size, CELL_SIDE)) for side in features.values.size)
    cells = []
    for values, label in engine.progress.each([(features.values, "before"), (after.applied(), f"after {method}")]):
        small = resized(values, (size[0], size[1]), smooth=True)
        maps = small.read(Window(slice(0, 1), 0, size[0], 0, size[1]))[0].float().cpu()
        maps = maps[:: max(1, len(maps) // SHOWN_CHANNELS)][:SHOWN_CHANNELS]
        centred = maps - maps.mean((1, 2), keepdim=True)
        tiles = 0.5 + centred / (6 * centred.square().mean((1, 2), keepdim=True).sqrt() + 1e-6)
        covariance = engine.moments(values, features.weights).covariance[0]
        cells.append((mosaic(tiles[..., None], 4, CELL_SIDE), f"level {features.level} channels, {label}"))
        cells.append((heatmap(covariance, CELL_SIDE * 3 // 4), f"covariance, {label}"))
    return sheet(cells, columns=2)
