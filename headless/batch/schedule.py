"""How a batch is cut into pieces of work for several workers, and which of them may start."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from .jobs import Job, Outcome
from .worker import Worker

if TYPE_CHECKING:
    from .videos import Footage, Part


@dataclass(frozen=True, eq=False)
class Work:
    """Some `jobs`, in order, or else a `part` of a video. A video's job brings its `footage`."""

    jobs: Sequence[Job] = ()
    footage: Footage | None = None
    part: Part | None = None

    def run(self, worker: Worker, engine: Engine) -> list[Outcome]:
        if self.part and worker.videos:
            worker.videos.paint(self.part, engine)
        outcomes = []
        for job in self.jobs:
            writes = (
                worker.process_video(job, engine, self.footage)
                if worker.is_video_job(job)
                else worker.process(job, partial(worker.read, job.source), engine)
            )
            outcomes += [write() for write in writes]
        return outcomes


class Schedule:
    """A video is read when its turn comes. Its parts go first, and its own job waits for them, to join them."""

    def __init__(self, worker: Worker, jobs: Sequence[Job]) -> None:
        self._worker = worker
        groups = groupby(jobs, lambda job: worker.task.group(job.source))
        self.waiting = deque(Work(list(group)) for _, group in groups)
        self._joins: dict[Work, tuple[set[Work], Any]] = {}

    def take(self) -> Work:
        work = self.waiting.popleft()
        if work.part or work.footage or not self._worker.videos or not self._worker.is_video_job(job := work.jobs[0]):
            return work
        from .videos import frame_bar

        try:
            footage = self._worker.videos.read(job.source)
            parts = [Work(part=part) for index in job.wanted for part in self._worker.videos.missing(footage, index)]
        except WCTError:
            return work  # which fails in its turn
        if not parts:
            return Work([job], footage)
        frames = sum(len(each.part.stretch) for each in parts if each.part)
        self._joins[Work([job], footage)] = set(parts), frame_bar(job.source, frames)
        self.waiting.extendleft(parts[:0:-1])
        return parts[0]

    def ended(self, work: Work) -> None:
        """Whether it went well or not."""
        for join, (parts, bar) in list(self._joins.items()):
            if work.part and work in parts:
                parts.remove(work)
                bar.update(len(work.part.stretch))
            if not parts:
                bar.close()
                del self._joins[join]
                self.waiting.appendleft(join)
