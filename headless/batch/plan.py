"""Which results of a batch are still to do."""

import os
from collections.abc import Iterator, Sequence

from ...wct_core.basics.errors import WCTError
from ...wct_core.images.formats import is_video
from ..console import say
from .destination import Destination
from .jobs import Job, Outcome, Source, Task, Variant, output_name
from .record import Record
from .replacing import Origin


def plan(
    task: Task, sources: Sequence[Source], limit: int | None, destination: Destination, pooled: bool
) -> tuple[list[Job], list[Outcome]]:
    """The work to do on the first `limit` sources, and the results that cannot be tried. A threat to an original, or a
    trial in the place of a finished result, refuses the whole batch.
    """
    jobs, refused, edited, record = [], [], [], destination.record
    outdated = [set(_outdated(sources, each, record) if record and each.frames else ()) for each in task.variants]
    for source in sources[:limit]:
        wanted = []
        for index, variant in enumerate(task.variants):
            if record and record.finished(source, variant) and source not in outdated[index]:
                continue
            name, origin = output_name(source, variant), Origin(task.variant(source, index).command, source.path)
            destination.check_originals(name)
            if not (problem := source.problem or destination.obstacle(name, origin, source)):
                destination.check_no_trial(name, origin)
                wanted.append(index)
            elif record and record.edited(source, variant):
                edited.append(name)
            else:
                refused.append(Outcome(source, variant, error=problem))
        if wanted:
            jobs.append(Job(source, tuple(wanted)))
    if pooled and record and not destination.overwrite:
        _check_pool(task, jobs, record)
    if edited:
        say(f"note: {len(edited)} results were edited since, such as {edited[0]}. Only --overwrite replaces them.")
    if again := sum(map(len, outdated)):
        say(f"note: {again} frames of a half-done clip are painted again, since another release painted them.")
    return jobs, refused


def _outdated(sources: Sequence[Source], variant: Variant, record: Record) -> Iterator[Source]:
    """The finished frames of another revision, in those clips that would otherwise end up with two."""
    clips: dict[str, dict[Source, int]] = {}
    for source in sources:
        made = record.finished(source, variant)
        if not is_video(source.path) and (made or not (source.problem or record.edited(source, variant))):
            clips.setdefault(os.path.dirname(source.path), {})[source] = (made or variant).revision
    for revisions in clips.values():
        if len(set(revisions.values())) > 1:
            yield from (source for source, revision in revisions.items() if revision != variant.revision)


def _check_pool(task: Task, jobs: Sequence[Job], record: Record) -> None:
    """Pictures that join a pool change the results of all the others."""
    for index, variant in enumerate(task.variants):
        keys = {variant.key, variant.former_key}
        names = [output_name(job.source, variant) for job in jobs if index in job.wanted]
        finished = [made for name in names if (made := record.origin(name)) and made.key.partition("-")[0] in keys]
        if finished and (added := [name for name in names if not record.latest(name)]):
            raise WCTError(
                f"{added[0]} is new, and changes the statistics that all the pictures share, so {len(finished)} "
                "earlier results would be repainted. Paint the new pictures into another folder, or pass --overwrite. "
                "--statistics PICTURE gives a look that stays."
            )
