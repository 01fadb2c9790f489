"""`wct stylize`, and all that `wct paint` shares with it."""

import argparse
import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...wct_core.errors import WCTError
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder
from ...wct_core.inputs import StyleLike, fixed_to, for_photo, pipeline_of, statistics_picture, style_files, style_path
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.clips import CLIP_SAMPLE, pooled_over, spread
from ...wct_core.pipeline.levels import Stylizer
from ...wct_core.pipeline.stages import Pipeline, Way
from ...wct_core.settings import DECLARED, DEFAULT_MODEL, Settings, stated
from ...wct_core.steps.pixels import Pixels
from ..arguments import settings_of
from ..batch.jobs import Source, Variant, unique_names
from ..batch.keys import first_key, hashed, result_key
from ..batch.painting import PaintingTask, Reader
from ..batch.run import run_batch
from ..batch.sources import find_sources
from .common import engine_of, style_folder

if TYPE_CHECKING:
    from ..batch.videos import Videos

FIRST_SETTINGS = "strength stroke_size keep_colors photo method levels level_strengths chain grain seed statistics"
POOLED = (
    "Their statistics come from the inputs, so they change when pictures are added. To keep the results, stop now with "
    "Ctrl-C, and paint the new pictures into another folder. --statistics PICTURE gives a look that stays."
)
FRAMES = "With --motion, each frame depends on the others of its folder."


def main(arguments: argparse.Namespace, way: Way = Stylizer) -> int:
    reference = Path(arguments.statistics) if statistics_picture(arguments.statistics) else None
    settings = settings_of(arguments, **({"statistics": "frame"} if reference else {}))
    model, engine, read = (
        load_model(arguments.model),
        engine_of(arguments),
        Reader(arguments.max_size, arguments.max_pixels),
    )
    masks = {name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful")}
    areas = [*(_within([mask, f"style={name}"]) for mask, name in arguments.regions), *map(_within, arguments.within)]
    mask_paths = [path for path in (*masks.values(), *(mask for mask, _, _ in areas)) if path]
    sources, passed_over = find_sources(
        arguments.inputs,
        arguments.output,
        arguments.format,
        videos=arguments.videos,
        aside=list(filter(os.path.isdir, mask_paths)),
    )
    filming = any(is_video(each.path) for each in sources)
    if (arguments.start or arguments.duration) and not filming:
        raise WCTError("--start and --duration choose a part of a video, and there is none. Name one, or add --videos.")
    groups = [arguments.style] if arguments.blend or not arguments.style else [[name] for name in arguments.style]
    names = [*arguments.style, *(name for _, name, _ in areas if name)]
    files = {name: style_files(name, leave_out=arguments.output) for name in names}
    styles: dict[str, StyleLike] = {name: files[name] if style_path(name).is_dir() else name for name in names}
    regions = [(mask, name and styles[name], own) for mask, name, own in areas]
    options = {"weights": arguments.blend, "regions": regions, "max_pixels": arguments.max_pixels, **masks}
    pipelines = [
        pipeline_of(way, [styles[name] for name in group], model, settings, engine, **options) for group in groups
    ]

    sample = _sample([each for each in sources if not is_video(each.path)], settings.statistics)
    if reference:
        pipelines = [fixed_to(each, reference, engine, arguments.max_pixels, arguments.max_size) for each in pipelines]
    elif sample:
        pipelines = [each.steadied(pooled_over(_readable(sample, each, read), engine)) for each in pipelines]
    folders = [mask for mask in pipelines[0].masks if isinstance(mask, MaskFolder)]
    measured = [str(reference)] if reference else [each.path for each in sample if _is_there(each)]
    facts = {
        # Only what differs from its default, so that a setting added later leaves old keys as they are.
        "settings": {name: value for name, value in asdict(settings).items() if value != DECLARED[name].default},
        "model": [digest(model.network.state_dict()), asdict(model.architecture)],
        "masks": {name: path.is_dir() or path for name, path in masks.items() if path},
        "regions": [(mask.is_dir() or mask, name and files[name], own) for mask, name, own in areas],
        "clip": [(Path(path), _masks_of(path, folders)) for path in measured],
    }
    variants = [
        Variant(
            folder if len(groups) > 1 else "",
            result_key(arguments, [facts, [files[name] for name in group], arguments.blend]),
            "" if reference or folders or arguments.within else _first_key(arguments, pipeline, group, files, sample),
            stated(arguments.command, _words(arguments, group, reference), settings),
        )
        for folder, group, pipeline in zip(
            unique_names([style_folder(group[0] if group else "") for group in groups]), groups, pipelines, strict=True
        )
    ]
    sources, clips = _keyed(sources, folders, arguments)
    task = PaintingTask(variants, pipelines, read, clips, arguments.motion is not False)

    def videos(folder: Path) -> "Videos":
        from ..batch.videos import Videos  # only now, since PyAV takes time to load

        reading = {name: getattr(arguments, name) for name in ("start", "duration", "max_size", "max_pixels")}
        return Videos(task.pipeline, variants, folder, arguments.quality, reading)

    protected = [*mask_paths, reference, *map(style_path, names), *chain(*files.values())]
    why_again = POOLED if sample else FRAMES if clips else ""
    return run_batch(task, sources, passed_over, protected, engine, arguments, why_again, videos if filming else None)


def _within(words: list[str]) -> tuple[Path, str | None, dict[str, Any]]:
    """The mask, the style and the settings of one --within."""
    pairs = [word.partition("=") for word in words[1:]]
    if not pairs or not all(equals for _, equals, _ in pairs):
        raise WCTError(f"--within {' '.join(words)} needs SETTING=VALUE after the mask, such as strength=0.3.")
    own = {name.replace("-", "_"): value for name, _, value in pairs}
    return Path(words[0]), own.pop("style", None), own


def _words(arguments: argparse.Namespace, group: list[str], reference: Path | None) -> list[str]:
    """The options that are no settings. Files go by their bare names, since results are passed on to others."""

    def bare(path: str | Path) -> str:
        return os.path.basename(os.path.abspath(path))

    words = ["--style", *map(bare, group)] if group else []
    words += ["--blend", *(f"{each:g}" for each in arguments.blend)] if arguments.blend else []
    named = {name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful")}
    named |= {"statistics": reference, "model": arguments.model != DEFAULT_MODEL and arguments.model}
    words += [word for name, path in named.items() if path for word in (f"--{name.replace('_', '-')}", bare(path))]
    words += [word for pair in arguments.regions for word in ("--region", *map(bare, pair))]
    for mask, style, own in map(_within, arguments.within):
        pairs = own | ({"style": bare(style)} if style else {})
        words += ["--within", bare(mask), *(f"{name}={value}" for name, value in pairs.items())]
    return words + (["--max-size", str(arguments.max_size)] if arguments.max_size else [])


def _keyed(
    sources: list[Source], folders: Sequence[MaskFolder], arguments: argparse.Namespace
) -> tuple[list[Source], dict[str, list[Source]]]:
    """The sources, each with the key of what its results alone depend on, and those that are frames, by folder."""
    keyed, clips = [], dict[str, list[int]]()
    for number, source in enumerate(sources):
        try:
            own: list[Any] = [each.find(source.path) for each in folders]
            own += [arguments.start, arguments.duration, arguments.motion is not False] * is_video(source.path)
            source = source._replace(key=hashed(own) if own else "")
        except WCTError as error:
            source = source._replace(problem=source.problem or str(error))
        if arguments.motion and _is_there(source) and not is_video(source.path):
            clips.setdefault(os.path.dirname(source.path), []).append(number)
        keyed.append(source)
    clips = {folder: numbers for folder, numbers in clips.items() if len(numbers) > 1}
    for numbers in clips.values():
        whole = hashed([(Path(keyed[n].path), keyed[n].key) for n in numbers])
        for place, number in enumerate(numbers):
            keyed[number] = keyed[number]._replace(key=hashed([whole, place]))
    return keyed, {folder: [keyed[n] for n in numbers] for folder, numbers in clips.items()}


def _masks_of(path: str, folders: Sequence[MaskFolder]) -> list[Path]:
    with contextlib.suppress(WCTError):
        return [each.find(path) for each in folders]
    return []


def _is_there(source: Source) -> bool:
    return not source.problem and os.path.isfile(source.path) and os.access(source.path, os.R_OK)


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


def _sample(pictures: list[Source], statistics: str | int) -> list[Source]:
    """The files whose statistics stand for all. A single file is its own clip."""
    if statistics == "frame" or len(pictures) <= 1:
        return []
    if isinstance(statistics, str):
        return [pictures[n] for n in spread(range(len(pictures)), CLIP_SAMPLE)]
    if statistics >= len(pictures):
        raise WCTError(f"There is no frame {statistics}: the {len(pictures)} pictures are counted from 0.")
    return [pictures[statistics]]


def _readable(sample: list[Source], pipeline: Pipeline, read: Reader) -> Iterator[tuple[Pipeline, Pixels]]:
    """The first frame of each, with its masks. A bad file fails later, alone."""
    found = False
    for source in sample:
        try:
            frame = (
                for_photo(pipeline, source.path, read.max_pixels).frames(slice(0, 1)),
                Pixels(read(source).tensor[:1]),
            )
        except WCTError:
            if source is sample[-1] and not found:
                raise
            continue
        found = True
        yield frame
