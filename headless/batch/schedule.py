"""How a batch is cut into pieces of work, which of them may start, and the loop that does them on this machine."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from .jobs import Footage, Job, Outcome, Source
from .reader import Read
from .worker import Deferred, Report, Worker, constant

if TYPE_CHECKING:
    from .videos import Part

WRITES_WAITING = 2


@dataclass(frozen=True, eq=False)
class Work:
    """Pictures' `jobs`, in order. Or one job of a video: a `part` to paint, or the `footage` whose parts to join."""

    jobs: Sequence[Job]
    footage: Footage | None = None
    part: Part | None = None

    def run(
        self, worker: Worker, engine: Engine, read: Callable[[Source], Read], tick: Callable[[], object] = lambda: None
    ) -> Iterator[Deferred]:
        """A part that goes well has no outcome. `tick` is called after each of its frames."""
        for job in self.jobs:
            try:
                if self.part:
                    worker.videos.paint(self.part, engine.quiet(), tick)
                elif self.footage:
                    yield constant(worker.videos.join(self.footage, job.wanted[0]))
                else:
                    yield from worker.process(job, partial(read, job.source), engine)
            except Exception as error:
                yield from map(constant, worker.failures(job, error))


class Schedule:
    """A video is read when its turn comes. Its parts go first, and its join waits for them. `report` hears of videos
    that cannot be painted.
    """

    def __init__(self, worker: Worker, jobs: Sequence[Job], report: Report) -> None:
        self._worker, self._report = worker, report
        groups = groupby(jobs, lambda job: worker.task.group(job.source))
        self.waiting = deque(Work(list(group)) for _, group in groups)
        self._joins: dict[Work, tuple[set[Work], Any]] = {}

    def take(self) -> Work | None:
        while self.waiting:
            work = self.waiting.popleft()
            if work.footage or not is_video((job := work.jobs[0]).source.path):
                return work
            self._divide(job)
        return None

    def _divide(self, job: Job) -> None:
        videos, footage, works = self._worker.videos, None, list[Work]()
        for each in (Job(job.source, (index,)) for index in job.wanted):
            try:
                footage = footage or videos.read(job.source)
                missing = videos.missing(footage, each.wanted[0])
            except Exception as error:
                self._report(*self._worker.failures(each, error))
                continue
            if parts := [Work([each], footage, part) for part in missing]:
                self._joins[Work([each], footage)] = set(parts), videos.bar(footage, missing)
            works += parts or [Work([each], footage)]
        self.waiting.extendleft(reversed(works))

    def tick(self, work: Work, frames: int = 1) -> None:
        for parts, bar in self._joins.values():
            bar.update(frames * (work in parts))

    def ended(self, work: Work, failures: Sequence[Outcome] = ()) -> None:
        """For a part. The first that fails speaks for its video, and the others are dropped."""
        for join, (parts, bar) in list(self._joins.items()):
            if work not in parts:
                continue
            parts.remove(work)
            if failures or not parts:
                bar.close()
                del self._joins[join]
                self.waiting = deque([join] * (not failures) + [each for each in self.waiting if each not in parts])
            for outcome in failures:
                self._report(outcome)


def run_here(worker: Worker, jobs: Sequence[Job], engine: Engine, report: Report) -> None:
    """Reads one picture ahead and writes behind, so that the model never waits for the disk.

    `report` is called on the writing thread, and may raise to stop the batch.
    """
    writes: deque[Future[None]] = deque()
    pictures = [job.source for job in jobs if not is_video(job.source.path)]
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        reads = (reader.submit(worker.read, source) for source in pictures)
        ahead = deque(filter(None, [next(reads, None)]))

        def read(_: Source) -> Read:
            ahead.extend(filter(None, [next(reads, None)]))
            return ahead.popleft().result()

        def write(deferred: Deferred) -> None:
            while writes and (writes[0].done() or len(writes) >= WRITES_WAITING):
                writes.popleft().result()
            writes.append(writer.submit(lambda: report(deferred())))

        schedule = Schedule(worker, jobs, lambda outcome: write(constant(outcome)))
        while work := schedule.take():
            results = work.run(worker, engine, read, partial(schedule.tick, work))
            if work.part:
                schedule.ended(work, [each() for each in results])
            for deferred in results:
                write(deferred)
        for each in writes:
            each.result()
