"""Reading, painting and writing one input: the same steps on this machine and on Ray."""

from __future__ import annotations

import errno
import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...wct_core.basics.errors import WCTError, out_of_memory
from ...wct_core.basics.storage import discard, partial_path, stage_bytes
from ...wct_core.engine.engine import Engine
from ...wct_core.engine.progress import Progress
from ...wct_core.images.formats import is_video
from ...wct_core.images.picture import Picture
from ...wct_core.images.read import read_picture
from ...wct_core.images.write import encoded
from ...wct_core.steps.pixels import Pixels
from ..console import NO_MEMORY
from .jobs import Job, Outcome, Product, Source, Task, Variant, Written, output_name, source_hash

if TYPE_CHECKING:
    from .videos import Footage, Videos

Report = Callable[[Outcome], None]
Deferred = Callable[[], Outcome]
WRITES_WAITING = 2


@dataclass(frozen=True)
class Worker:
    task: Task
    folder: Path
    quality: int
    max_size: int | None
    max_pixels: int
    videos: Videos | None = None

    def read(self, source: Source) -> tuple[str, Picture]:
        return source_hash(source), read_picture(Path(source.path), self.max_pixels)

    def process(self, job: Job, read: Callable[[], tuple[str, Picture]], engine: Engine) -> Iterator[Deferred]:
        """For each wanted variant, a function that writes it. Whatever goes wrong fails this job alone."""
        engine = replace(engine, progress=Progress(engine.progress.listener))
        waiting = deque(self.task.variants[index] for index in job.wanted)
        try:
            (sha256, picture), start = read(), time.perf_counter()
            picture = replace(picture, pixels=Pixels(picture.pixels).shrunk(self.max_size, engine.quiet()).tensor)
            for product in self.task(picture, job.source, job.wanted, engine):
                yield self._writing(job.source, sha256, waiting.popleft(), product, time.perf_counter() - start)
                start = time.perf_counter()
        except Exception as error:
            for variant in waiting:
                yield _constant(failure(job.source, variant, error))

    def is_video_job(self, job: Job) -> bool:
        return bool(self.videos) and is_video(job.source.path)

    def process_video(self, job: Job, engine: Engine, footage: Footage | None = None) -> Iterator[Deferred]:
        """As `process`. The `footage` may have been read already."""
        assert self.videos
        for index in job.wanted:
            try:
                footage = footage or self.videos.read(job.source)
                outcome = self.videos.finish(footage, index, engine)
            except Exception as error:
                outcome = failure(job.source, self.task.variants[index], error)
            yield _constant(outcome)

    def _writing(
        self, source: Source, source_sha256: str, variant: Variant, product: Product, seconds: float
    ) -> Deferred:
        def write() -> Outcome:
            files: list[Written] = []
            notes: list[str] = []
            stem, suffix = os.path.splitext(output_name(source, variant))
            try:
                for number, picture in enumerate(product.pictures, 1):
                    name = f"{stem}{suffix}" if number == 1 else f"{stem}{suffix}.{number}{suffix}"
                    stated = replace(picture, metadata=replace(picture.metadata, settings=variant.command))
                    data, remarks = encoded(stated, self.folder / name, self.quality)
                    stage_bytes(self.folder / name, data)
                    written = partial_path(self.folder / name).stat().st_mtime_ns
                    files.append(Written(name, len(data), written, hashlib.sha256(data).hexdigest()))
                    notes += [*picture.notes, *remarks]
            except Exception as error:
                for each in files:
                    discard(self.folder / each.path)
                return failure(source, variant, error)
            notes = list(dict.fromkeys(notes))
            return Outcome(source, variant, files, source_sha256, notes=notes, scores=product.scores, seconds=seconds)

        return write


def _constant(outcome: Outcome) -> Deferred:
    return lambda: outcome


def failure(source: Source, variant: Variant, error: BaseException) -> Outcome:
    message = str(error) if isinstance(error, WCTError) else f"{type(error).__name__}: {error}"
    if not isinstance(error, WCTError) and out_of_memory(error):
        message = NO_MEMORY
    full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return Outcome(source, variant, error=message, disk_full=full)


def run_here(worker: Worker, jobs: Iterable[Job], engine: Engine, report: Report) -> None:
    """Reads one picture ahead and writes behind, so that the model never waits for the disk.

    `report` is called on the writing thread, and may raise to stop the batch.
    """
    writes: deque[Future[None]] = deque()
    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
        reads = ((job, None if worker.is_video_job(job) else reader.submit(worker.read, job.source)) for job in jobs)
        ahead = next(reads, None)
        while ahead:
            (job, read), ahead = ahead, next(reads, None)
            for write in worker.process(job, read.result, engine) if read else worker.process_video(job, engine):
                while writes and (writes[0].done() or len(writes) >= WRITES_WAITING):
                    writes.popleft().result()
                writes.append(writer.submit(lambda write: report(write()), write))
        for each in writes:
            each.result()
