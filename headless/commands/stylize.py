"""`wct stylize`, and all that `wct paint` shares with it."""

import argparse
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...wct_core.api.inputs import StyleLike, fixed_to, pipeline_of, statistics_picture, style_files, style_path
from ...wct_core.basics.errors import WCTError
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder
from ...wct_core.looks.words import stated
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.levels import StylizeLoop
from ...wct_core.pipeline.stages import Way
from ..arguments import settings_of
from ..batch.jobs import Variant, unique_names
from ..batch.keys import first_painting_key, keyed, masks_of, painting_key
from ..batch.painting import PaintingTask, Reader, sampled, steadied_by
from ..batch.run import run_batch
from ..batch.sources import find_sources
from .common import engine_of, style_folder

if TYPE_CHECKING:
    from ..batch.videos import Videos

POOLED = (
    "Their statistics come from the inputs, so they change when pictures are added. To keep the results, stop now with "
    "Ctrl-C, and paint the new pictures into another folder. --statistics PICTURE gives a look that stays."
)
FRAMES = "With --motion, each frame depends on the others of its folder."


def main(arguments: argparse.Namespace, way: Way = StylizeLoop) -> int:
    reference = Path(arguments.statistics) if statistics_picture(arguments.statistics) else None
    settings = settings_of(arguments, **({"statistics": "frame"} if reference else {}))
    model, engine = load_model(arguments.model), engine_of(arguments)
    masks = {name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful")}
    regions = list(map(_region, arguments.regions))
    mask_paths = [path for path in (*masks.values(), *(mask for mask, _, _ in regions)) if path]
    sources, passed_over = find_sources(
        arguments.inputs, arguments.output, arguments.format, videos=arguments.videos, aside=mask_paths
    )
    has_videos = any(is_video(each.path) for each in sources)
    if (arguments.start or arguments.duration) and not has_videos:
        raise WCTError("--start and --duration choose a part of a video, and there is none. Name one, or add --videos.")

    groups = [arguments.style] if arguments.blend or not arguments.style else [[name] for name in arguments.style]
    regional = [name for _, name, _ in regions if name]
    files = {name: style_files(name, leave_out=arguments.output) for name in (*arguments.style, *regional)}
    styles: dict[str, StyleLike] = {name: files[name] if style_path(name).is_dir() else name for name in files}
    options = {"weights": arguments.blend, "max_pixels": arguments.max_pixels, **masks}
    options["regions"] = [(mask, name and styles[name], own) for mask, name, own in regions]
    read, sample = Reader(arguments.max_size, arguments.max_pixels), sampled(sources, settings.statistics)
    named = {**masks, "statistics": reference, "model": arguments.model, "max_size": arguments.max_size}

    pipelines, variants = [], []
    subfolders = unique_names([style_folder(group[0]) for group in groups]) if len(groups) > 1 else [""]
    for subfolder, group in zip(subfolders, groups, strict=True):
        pipeline = pipeline_of(way, [styles[name] for name in group], model, settings, engine, **options)
        folders = [mask for mask in pipeline.masks if isinstance(mask, MaskFolder)]
        if reference:
            pipeline = fixed_to(pipeline, reference, engine, arguments.max_pixels, arguments.max_size)
        pipelines.append(steadied_by(sample, pipeline, read, engine) if sample else pipeline)
        used = {
            "styles": [files[name] for name in group],
            "masks": {name: path.is_dir() or path for name, path in masks.items() if path},
            "regions": [(mask.is_dir() or mask, name and files[name], own) for mask, name, own in regions],
            "statistics": reference and [reference, masks_of(reference, folders)],
        }
        first = ""
        if not (reference or folders or any(own for _, _, own in regions)):
            own, more = (chain(*(files[name] for name in each)) for each in (group, regional))
            listed = [*own, arguments.mask, arguments.style_mask, *(mask for mask, _, _ in regions), *more]
            first = first_painting_key(arguments, pipeline, sample, listed)
        command = stated(arguments.command, settings, group, regions, arguments.blend, **named)
        variants.append(Variant(subfolder, painting_key(arguments, pipeline, used), first, command))
    sources, clips = keyed(sources, folders, sample, arguments)
    task = PaintingTask(variants, pipelines, read, clips, arguments.motion is not False)

    def videos(folder: Path) -> "Videos":
        from ..batch.videos import Videos  # only now, since PyAV takes time to load

        reading = {name: getattr(arguments, name) for name in ("start", "duration", "max_size", "max_pixels")}
        return Videos(task.pipeline, variants, folder, arguments.quality, arguments.overwrite, reading)

    protected = [*mask_paths, reference, *map(style_path, files), *chain(*files.values())]
    why_again = POOLED if sample else FRAMES if clips else ""
    return run_batch(
        task, sources, passed_over, protected, engine, arguments, why_again, videos if has_videos else None
    )


def _region(words: list[str]) -> tuple[Path, str | None, dict[str, Any]]:
    """The mask, the style and the settings of one --within or --region."""
    pairs = [word.partition("=") for word in words[1:]]
    if not pairs or not all(equals and value for _, equals, value in pairs):
        raise WCTError(f"--within {' '.join(words)} needs SETTING=VALUE after the mask, such as strength=0.3.")
    own = {name.replace("-", "_"): value for name, _, value in pairs}
    return Path(words[0]), own.pop("style", None), own
