"""`wct stylize`, and all that `wct paint` shares with it."""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from ...wct_core.engine.engine import Engine
from ...wct_core.errors import WCTError
from ...wct_core.images.picture import Picture, as_float
from ...wct_core.images.read import read_picture
from ...wct_core.inputs import pipeline_of, style_files
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.levels import Stylizer
from ...wct_core.pipeline.stages import Pipeline, Way
from ...wct_core.settings import DECLARED, Settings, offered_by
from ...wct_core.steps.canvas import working_size
from ...wct_core.steps.pixels import Pixels
from ..arguments import settings_of
from ..batch.jobs import Product, Source, Variant, settings_key, unique_names
from ..batch.run import run_batch
from ..batch.sources import find_sources
from .common import engine_of

YOUNGER = ("style_scale",)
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
    sources = find_sources(arguments.inputs, arguments.output, arguments.format)
    groups = [arguments.style] if arguments.blend or not arguments.style else [[name] for name in arguments.style]
    options = {name: getattr(arguments, name) for name in ("mask", "style_mask", "regions", "max_pixels")}
    masks = [arguments.mask, arguments.style_mask, *(Path(path) for path, _ in arguments.regions)]
    if way is not Stylizer:
        options["faithful"] = arguments.faithful
        masks.append(arguments.faithful)
    shared = [*masks, *(file for _, name in arguments.regions for file in style_files(name))]
    clip = _clip(sources, settings.statistics)
    frames = _frames(clip, settings.stroke_size, arguments, engine) if clip else None
    stamps = [(each.size, each.mtime_ns) for each in clip]
    facts = [_recorded(arguments.command, settings), digest(model.network.state_dict()), arguments.blend, stamps]
    variants, pipelines = [], []
    for folder, names in zip(unique_names([_short(group) for group in groups]), groups, strict=True):
        pipeline = pipeline_of(way, names, model, settings, engine, weights=arguments.blend, **options)
        pipelines.append(pipeline.steadied(frames, engine) if frames else pipeline)
        files = [*(file for name in names for file in style_files(name)), *shared]
        variants.append(Variant(folder if len(groups) > 1 else "", settings_key(arguments, facts, files)))
    protected = [*shared, *(file for name in arguments.style for file in style_files(name))]
    return run_batch(StyleTask(variants, pipelines), sources, protected, engine, arguments)


def _recorded(command: str, settings: Settings) -> dict[str, Any]:
    """A setting that is younger than the record's format counts only once it is used, so that old records hold."""
    values = {name: getattr(settings, name) for name in offered_by(command)}
    return {name: value for name, value in values.items() if name not in YOUNGER or value != DECLARED[name].default}


def _short(names: list[str]) -> str:
    path = Path(os.path.abspath(names[0] if names else ""))
    return path.name if path.is_dir() else path.stem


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
