"""A batch from start to summary."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from ...wct_core.engine.progress import Progress
from ...wct_core.images.formats import is_video
from ..console import ALL_DONE, SOME_FAILED, printable, say
from . import report
from .destination import Destination
from .jobs import Job, Outcome, Source, Task, output_name
from .options import Options
from .plan import plan
from .reader import Reader
from .record import Record, writing_alone
from .schedule import run_here
from .sources import check_apart, names_one_file
from .worker import Report, Worker, failure


class _Stopped(Exception):
    pass


@dataclass
class _Tally:
    destination: Destination
    bar: "tqdm[Any]"
    fail_fast: bool
    heard: Report
    done: int = 0
    failures: list[Outcome] = field(default_factory=list)

    def report(self, outcome: Outcome) -> None:
        if (record := self.destination.record) and not record.is_in_place():
            self.destination.discard(outcome)
            self.failures.append(outcome)
            raise _Stopped(f"{record.folder} was moved or deleted during the run. Name its new place, to carry on.")
        outcome = self.destination.commit(outcome)
        self.bar.update()
        for note in outcome.notes:
            say(f"note: {outcome.source.path}: {note}")
        if not outcome.error:
            self.done += 1
            self.heard(outcome)
            return
        self.failures.append(outcome)
        say(
            f"failed: {outcome.error}"
            if outcome.source.path in outcome.error
            else f"failed: {outcome.source.path}: {outcome.error}"
        )
        if outcome.disk_full:
            raise _Stopped("The disk is full. Free some space; the same command carries on from here.")
        if self.fail_fast:
            raise _Stopped("Stopped at the first failure.")

    def progress(self, share: float) -> None:
        """Shows that a long picture is moving."""
        if not self.bar.disable and time.time() - self.bar.last_print_t > 1:
            self.bar.set_postfix_str(f"this one {share:.0%}" if share < 1 else "")


def run_batch(
    task: Task,
    read: Reader,
    sources: list[Source],
    passed_over: str,
    protected: Iterable[Path | None],
    engine: Engine,
    options: Options,
    pooled: bool = False,
    heard: Report = lambda _: None,
) -> int:
    """Does what is not finished yet, and returns the exit status. `protected` are the input files and folders other
    than the sources. Each result of a `pooled` batch depends on all its pictures. `heard` gets each outcome that is
    done.
    """
    start, single = time.perf_counter(), names_one_file(options.inputs, options.output)
    if single and (len(task.variants) > 1 or options.report):
        raise WCTError(
            f"{options.output} names one picture, but this run writes several files. Name a folder as the output."
        )
    folder = Path(os.path.abspath(options.output.parent if single else options.output))
    record = None if single else Record(folder)
    others = [path for path in protected if path]
    searched = [path for path in (*options.inputs, *(() if single else others)) if os.path.isdir(path)]
    check_apart(searched, options.output)
    originals = [*(source.path for source in sources), *map(str, others)]
    destination = Destination(folder, record, originals, searched, options.overwrite, sources)
    if options.report and not (options.overwrite or report.is_free(folder)):
        raise WCTError(f"{folder / report.PAGE} is not a report as wct wrote it. Move it, or pass --overwrite.")
    jobs, refused = plan(task, sources, options.limit, destination, pooled)
    count = sum(len(job.wanted) for job in jobs)
    skipped = len(sources[: options.limit]) * len(task.variants) - count - len(refused)
    worker = Worker(task, read, folder, options)
    if options.dry_run:
        return _dry_run(worker, jobs, refused, skipped, passed_over)

    bar = tqdm(total=count + len(refused), unit="picture", disable=None if count else True, leave=False)
    tally = _Tally(destination, bar, options.fail_fast, heard)
    with record.writing() if record else writing_alone(options.output), bar:
        try:
            for outcome in refused:
                tally.report(outcome)
            if options.ray and jobs:
                from .cluster import run_on_ray

                run_on_ray(worker, jobs, tally.report)
            else:
                run_here(worker, jobs, replace(engine, progress=Progress(tally.progress)), tally.report)
        except _Stopped as reason:
            say(reason)
    where = "Ray" if options.ray else f"{engine.device}, {str(engine.dtype).removeprefix('torch.')}"
    counts = f"{tally.done} done, {skipped} skipped as finished, {len(tally.failures)} failed"
    say(f"{counts}, in {time.perf_counter() - start:.1f} s ({where}). {passed_over}".strip())
    if record and (options.report or report.is_of(folder, options)):  # it may show photos that are gone
        page = report.write_report(Record(folder), sources, task.variants, tally.failures, passed_over, options)
        say(f"Report: {page}")
    if tally.done or skipped:
        print(printable(options.output))
    return SOME_FAILED if tally.failures else ALL_DONE


def _dry_run(worker: Worker, jobs: list[Job], refused: list[Outcome], skipped: int, passed_over: str) -> int:
    """Videos are read through, since they take longest to fail."""
    count = 0
    for source, wanted in jobs:
        footage = None
        for index in wanted:
            variant = worker.task.variants[index]
            try:
                if is_video(source.path):
                    worker.videos.missing(footage := footage or worker.videos.read(source), index)
                    for note in worker.videos.notes(footage, index):
                        say(f"note: {source.path}: {note}")
            except WCTError as error:
                refused.append(failure(source, variant, error))
            else:
                print(printable(f"{source.path} -> {worker.folder / output_name(source, variant)}"))
                count += 1
    for outcome in refused:
        say(f"would fail: {outcome.error}")
    say(f"{count} to do, {skipped} finished, {len(refused)} would fail. Nothing was written. {passed_over}".strip())
    return SOME_FAILED if refused else ALL_DONE
