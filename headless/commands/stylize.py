"""`wct stylize`, and all that `wct paint` shares with it."""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

import torch

from ...wct_core.engine.engine import Engine
from ...wct_core.errors import WCTError
from ...wct_core.images.picture import Picture, as_float
from ...wct_core.images.read import read_picture
from ...wct_core.inputs import StyleLike, pipeline_of, style_files, style_path
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.levels import Stylizer
from ...wct_core.pipeline.stages import Pipeline, Way
from ...wct_core.settings import DECLARED, Settings
from ...wct_core.steps.canvas import working_size
from ...wct_core.steps.pixels import Pixels
from ..arguments import settings_of
from ..batch.jobs import Product, Source, Variant, unique_names
from ..batch.keys import first_key, result_key
from ..batch.run import run_batch
from ..batch.sources import find_sources
from .common import engine_of

FIRST_SETTINGS = "strength stroke_size keep_colors photo method levels level_strengths chain grain seed statistics"
POOLED = (
    "Their statistics come from the inputs, so they change when pictures are added. To keep the results, stop now with "
    "Ctrl-C, and paint the new pictures into another folder."
)
CLIP_SAMPLE = 12  # frames of a folder that pooled statistics are measured on


@dataclass(frozen=True)
class StyleTask:
    """One variant per style."""

    variants: Sequence[Variant]
    pipelines: Sequence[Pipeline]

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        for index in engine.progress.each(wanted, share=1):
            pipeline = self.pipelines[index]
            if len(picture.pixels) > 1 and pipeline.settings.statistics == "frame":  # or an animation would flicker
                pipeline = replace(pipeline, settings=replace(pipeline.settings, statistics="pooled"))
            yield Product([replace(picture, pixels=pipeline(Pixels(picture.pixels), engine))])


def main(arguments: argparse.Namespace, way: Way = Stylizer) -> int:
    settings, model, engine = settings_of(arguments), load_model(arguments.model), engine_of(arguments)
    sources, passed_over = find_sources(arguments.inputs, arguments.output, arguments.format)
    groups = [arguments.style] if arguments.blend or not arguments.style else [[name] for name in arguments.style]
    masks = {name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful")}
    names = [*arguments.style, *(name for _, name in arguments.regions)]
    files = {name: style_files(name, leave_out=arguments.output) for name in names}
    styles: dict[str, StyleLike] = {name: files[name] if style_path(name).is_dir() else name for name in names}
    clip = _clip(sources, settings.statistics)
    frames = _frames(clip, settings.stroke_size, arguments, engine) if clip else None
    regions = [(Path(mask), styles[name]) for mask, name in arguments.regions]
    options = {"weights": arguments.blend, "regions": regions, "max_pixels": arguments.max_pixels, **masks}
    facts = {
        # Only what differs from its default, so that a setting added later leaves old keys as they are.
        "settings": {name: value for name, value in asdict(settings).items() if value != DECLARED[name].default},
        "model": [digest(model.network.state_dict()), asdict(model.architecture)],
        "masks": {name: path for name, path in masks.items() if path},
        "regions": [(Path(mask), files[name]) for mask, name in arguments.regions],
        "clip": [Path(each.path) for each in clip if not each.problem and os.access(each.path, os.R_OK)],
    }
    variants, pipelines = [], []
    for folder, group in zip(unique_names([_short(group) for group in groups]), groups, strict=True):
        pipeline = pipeline_of(way, [styles[name] for name in group], model, settings, engine, **options)
        pipelines.append(pipeline.steadied(frames, engine) if frames else pipeline)
        key = result_key(arguments, [facts, [files[name] for name in group], arguments.blend])
        variants.append(
            Variant(folder if len(groups) > 1 else "", key, _first_key(arguments, pipeline, group, files, clip))
        )
    protected = [*masks.values(), *(mask for mask, _ in regions), *map(style_path, names), *chain(*files.values())]
    return run_batch(
        StyleTask(variants, pipelines), sources, passed_over, protected, engine, arguments, POOLED * bool(clip)
    )


def _first_key(
    arguments: argparse.Namespace,
    pipeline: Pipeline,
    group: list[str],
    files: dict[str, list[Path]],
    clip: list[Source],
) -> str:
    settings = {name: getattr(pipeline.settings, name) for name in FIRST_SETTINGS.split()}
    if pipeline.way is not Stylizer or Settings(**settings) != pipeline.settings:
        return ""
    stamps = [(each.size, each.mtime_ns) for each in clip]
    facts = [settings, digest(pipeline.model.network.state_dict()), arguments.blend, stamps]
    masks = [arguments.mask, arguments.style_mask, *(Path(path) for path, _ in arguments.regions)]
    own, regional = (
        chain(*(files[name] for name in each)) for each in (group, [name for _, name in arguments.regions])
    )
    return first_key(arguments, facts, [*own, *masks, *regional])


def _short(names: list[str]) -> str:
    """A style's subfolder. A name of nothing but dots would lead out of the output."""
    path = Path(os.path.abspath(names[0] if names else ""))
    name = path.name if path.is_dir() else path.stem
    return name if name.strip(". ") else "style"


def _clip(sources: list[Source], statistics: str | int) -> list[Source]:
    """The files whose statistics stand for all. A single file is its own clip."""
    if statistics == "frame" or len(sources) == 1:
        return []
    if isinstance(statistics, str):
        return [
            sources[index]
            for index in torch.linspace(0, len(sources) - 1, min(CLIP_SAMPLE, len(sources))).round().long()
        ]
    if statistics >= len(sources):
        raise WCTError(f"There is no frame {statistics}: the {len(sources)} pictures are counted from 0.")
    return [sources[statistics]]


def _frames(clip: list[Source], stroke_size: float, arguments: argparse.Namespace, engine: Engine) -> Pixels:
    """The clip as one RGBA batch, at the working size of its first frame. A bad file fails later, alone."""
    frames: list[torch.Tensor] = []
    for source in clip:
        try:
            pixels = Pixels(read_picture(Path(source.path), arguments.max_pixels).pixels[:1]).shrunk(
                arguments.max_size, engine
            )
        except WCTError:
            if source is clip[-1] and not frames:
                raise
            continue
        size = (frames[0].shape[1], frames[0].shape[2]) if frames else working_size(pixels.size, float(stroke_size > 0))
        frame = as_float(pixels.resized(size, engine).tensor)
        frames.append(torch.nn.functional.pad(frame, (0, 4 - frame.shape[-1]), value=1))
    return Pixels(torch.cat(frames))
