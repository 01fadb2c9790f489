"""A batch that paints looks."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...wct_core.api.pipelines import for_photo, pipeline_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import unchanged
from ...wct_core.engine.engine import Engine
from ...wct_core.images.files import folded
from ...wct_core.images.formats import BY_SUFFIX, is_video
from ...wct_core.images.masks import MaskFolder
from ...wct_core.looks import prints
from ...wct_core.looks.look import STILLS_ONLY, Look
from ...wct_core.looks.written import look_text
from ...wct_core.motion.carry import MOST_AHEAD
from ...wct_core.pipeline.clips import REVISION, measured_frames, pooled_over
from ...wct_core.pipeline.stages import Pipeline
from ...wct_core.steps.pixels import Pixels
from .jobs import Source, Variant, combined
from .keys import keyed, look_facts, look_key
from .migrations import look_key_of_1_0_0, look_key_of_1_2_0, look_of_1_2_0
from .options import Options
from .reader import Reader
from .run import run_batch
from .task import LookTask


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
    if sheet := first.settings.print:
        _check_prints(sheet, sources)
    read = Reader(options.max_size, options.max_pixels, recent=(MOST_AHEAD + 2) * first.settings.motion)
    sample = _sample(first, pictures)
    pipelines, variants, reads = [], [], [path for look in looks.values() for path in look.reads]
    with unchanged([*reads, *(Path(each.path) for each in sample)]):
        for subfolder, look in looks.items():
            pipeline = pipeline_of(look, engine, options.max_pixels, options.max_size)
            folders = [mask for mask in (*pipeline.masks, pipeline.onto) if isinstance(mask, MaskFolder)]
            if sample:
                pipeline = pipeline.steadied(pooled_over(_firsts(sample, pipeline, read), engine))
            pipelines.append(pipeline)
            variants.append(_variant(look, subfolder, folders, sample, options))
        if (former := look_of_1_2_0(first, options)).settings != first.settings:
            with contextlib.suppress(WCTError):  # these inputs may be too few for its statistics
                then = keyed(sources, former, folders, _sample(former, pictures), options)[0]
                sources = [source._replace(former_key=old.key) for source, old in zip(sources, then, strict=True)]
        sources, clips = keyed(sources, first, folders, sample, options)
    _check_unshared(sources, folders)
    excerpt = {name: value for name in ("start", "duration") if (value := getattr(options, name))}
    task = LookTask(variants, pipelines, read, clips, first.video_motion, excerpt)
    return run_batch(task, read, sources, passed_over, reads, engine, options, pooled=bool(sample) and not clips)


def _check_prints(sheet: prints.Print, sources: Sequence[Source]) -> None:
    side = max(sheet.size(False))
    for source in sources:
        if is_video(source.path):
            raise WCTError(f"{source.path} is a video. {prints.STILLS_ONLY}")
        if (kind := BY_SUFFIX.get(Path(source.name).suffix.lower())) and side > kind.longest:
            held = f"The print is {side} pixels long, and {kind.name} holds {kind.longest}."
            raise WCTError(f"{held} Add --format tif, or lower --dpi.")


def _sample(look: Look, pictures: Sequence[Source]) -> list[Source]:
    """Those whose statistics all share. A video or a single picture is its own clip."""
    if look.settings.statistics == "frame" or len(pictures) < 2:
        return []
    return [pictures[n] for n in measured_frames(look.settings.statistics, len(pictures))]


def _variant(
    look: Look, subfolder: str, folders: Sequence[MaskFolder], sample: Sequence[Source], options: Options
) -> Variant:
    facts, former = look_facts(look, folders), look_of_1_2_0(look, options)
    better = look.restyled(lambda style: replace(style, work=style.awaits or style.work))
    return Variant(
        subfolder,
        look_key(look, facts, options),
        first_key="" if folders else look_key_of_1_0_0(look, sample, options),
        former_key=look_key_of_1_2_0(former, facts if former is look else look_facts(former, folders), options),
        command=look.command(max_size=options.max_size),
        look=look_text(look),
        revision=combined([look.way.revision, REVISION]),
        frames=look.settings.motion,
        better_key=look_key(look, look_facts(better, folders), options),
    )


def _check_unshared(sources: Sequence[Source], folders: Sequence[MaskFolder]) -> None:
    """Photos of one name in two folders are seldom of one scene."""
    takers, for_all = dict[tuple[str, str], Path](), {str(each.folder) for each in folders}
    for source in sources:
        path = Path(source.path)
        for mask in (each.path for each in source.masks if each.path not in for_all):
            if (first := takers.setdefault((mask, folded(path.stem)), path)).parent != path.parent:
                raise WCTError(
                    f"{first} and {path} would both take {mask}. Give each its own, in a subfolder that is named like "
                    "the photo's."
                )


def _firsts(sample: Sequence[Source], pipeline: Pipeline, read: Reader) -> Iterator[tuple[Pipeline, Pixels]]:
    """Each file's first frame. A bad file fails later, alone, unless all are bad."""
    found = False
    for source in sample:
        try:
            picture = read(source).picture
            own = for_photo(pipeline, source.path, read.max_pixels, picture=picture).frames(slice(0, 1))
            yield own, Pixels(picture.pixels[:1])
            found = True
        except WCTError:
            if source is sample[-1] and not found:
                raise
