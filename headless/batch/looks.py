"""A batch that paints looks."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ...wct_core.api.pipelines import for_photo, pipeline_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import unchanged
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder
from ...wct_core.looks.look import STILLS_ONLY, Look
from ...wct_core.looks.written import look_text
from ...wct_core.motion.carry import MOST_AHEAD
from ...wct_core.pipeline.clips import measured_frames, pooled_over
from ...wct_core.pipeline.stages import Pipeline
from ...wct_core.steps.pixels import Pixels
from ..console import say
from .jobs import Source, Variant
from .keys import first_look_key, keyed, look_key
from .options import Options
from .reader import Reader
from .run import run_batch
from .task import LookTask

POOLED = (
    "Their statistics come from the inputs, so they change when pictures are added. To keep the results, stop now with "
    "Ctrl-C, and paint the new pictures into another folder. --statistics PICTURE gives a look that stays."
)
FRAMES = "With --motion, each frame depends on the others of its folder."


def paint_looks(
    looks: Mapping[str, Look], sources: list[Source], passed_over: str, engine: Engine, options: Options
) -> int:
    """The looks, by their subfolders, differ in their styles alone. Returns the exit status."""
    pictures, first = [each for each in sources if not is_video(each.path)], next(iter(looks.values()))
    if (options.start or options.duration) and pictures == sources:
        raise WCTError("--start and --duration choose a part of a video, and there is none. Name one, or add --videos.")
    if first.onto is not None and pictures != sources:
        raise WCTError(STILLS_ONLY)
    if first.onto is not None and len(sources) > 1 and not first.onto.is_dir():
        raise WCTError(
            f"{first.onto} is one result, and there are {len(sources)} photos. Name the folder of their results."
        )
    read = Reader(options.max_size, options.max_pixels, recent=(MOST_AHEAD + 2) * first.settings.motion)
    statistics, sample = first.settings.statistics, []
    if statistics != "frame" and len(pictures) > 1:  # a video or a single picture is its own clip
        sample = [pictures[n] for n in measured_frames(statistics, len(pictures))]
    pipelines, variants, reads = [], [], [path for look in looks.values() for path in look.reads]
    with unchanged([*reads, *(Path(each.path) for each in sample)]):
        for subfolder, look in looks.items():
            pipeline = pipeline_of(look, engine, options.max_pixels, options.max_size)
            folders = [mask for mask in (*pipeline.masks, pipeline.onto) if isinstance(mask, MaskFolder)]
            if sample:
                pipeline = pipeline.steadied(pooled_over(_firsts(sample, pipeline, read), engine))
            pipelines.append(pipeline)
            keys = look_key(look, folders, options), "" if folders else first_look_key(look, sample, options)
            variants.append(Variant(subfolder, *keys, look.command(max_size=options.max_size), look_text(look)))
        sources, clips = keyed(sources, first, folders, sample, options)
    _note_shared_masks(sources)
    excerpt = {name: value for name in ("start", "duration") if (value := getattr(options, name))}
    task = LookTask(variants, pipelines, read, clips, first.video_motion, excerpt)
    why_again = POOLED if sample else FRAMES if clips else ""
    return run_batch(task, read, sources, passed_over, reads, engine, options, why_again)


def _note_shared_masks(sources: Sequence[Source]) -> None:
    """Photos of one name in two folders are seldom of one scene."""
    takers: dict[str, str] = {}
    for source in sorted(sources, key=lambda each: len(Path(each.path).parts)):
        for mask in source.masks:
            if Path(owner := takers.setdefault(mask.path, source.path)).parent != Path(source.path).parent:
                say(f"note: {source.path} takes the mask {mask.path}, as {owner} does. Give each a subfolder there.")


def _firsts(sample: Sequence[Source], pipeline: Pipeline, read: Reader) -> Iterator[tuple[Pipeline, Pixels]]:
    """Each file's first frame. A bad file fails later, alone, unless all are bad."""
    found = False
    for source in sample:
        try:
            own = for_photo(pipeline, source.path, read.max_pixels).frames(slice(0, 1))
            yield own, Pixels(read.pixels(source).tensor[:1])
            found = True
        except WCTError:
            if source is sample[-1] and not found:
                raise
