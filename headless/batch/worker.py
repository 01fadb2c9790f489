"""Reading, painting and writing one input: the same steps on this machine and on Ray."""

from __future__ import annotations

import errno
import hashlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...wct_core.basics.errors import WCTError, out_of_memory
from ...wct_core.basics.storage import discard, partial_path, stage_bytes
from ...wct_core.engine.engine import Engine
from ...wct_core.engine.progress import Progress
from ...wct_core.images.files import numbered_name
from ...wct_core.images.write import encoded
from ..console import NO_MEMORY
from .jobs import Job, Outcome, Product, Source, Task, Variant, VideoTask, Written, output_name
from .options import Options
from .reader import Read, Reader

if TYPE_CHECKING:
    from .videos import Videos

Report = Callable[[Outcome], None]
Deferred = Callable[[], Outcome]


@dataclass(frozen=True)
class Worker:
    task: Task
    read: Reader
    folder: Path
    options: Options

    def process(self, job: Job, read: Callable[[], Read], engine: Engine) -> Iterator[Deferred]:
        """For each wanted variant, a function that writes it. Whatever goes wrong fails this job alone."""
        waiting, notes = deque(job.wanted), list[str]()
        engine = replace(engine, progress=Progress(engine.progress.listener), note=notes.append)
        try:
            (sha256, picture), start = read(), time.perf_counter()
            for product in self.task(picture, job.source, job.wanted, engine):
                variant, source = self.task.variants[waiting.popleft()], job.source
                if changed := source.changed():  # which bytes were painted is unknown, so no later run may skip it
                    source = source._replace(key="stale")
                    notes.append(f"{changed[0]} was saved anew during the run. The next run paints this again.")
                yield self._writing(source, sha256, variant, product, time.perf_counter() - start, notes.copy())
                start = time.perf_counter()
                notes.clear()
        except Exception as error:
            yield from map(constant, self.failures(Job(job.source, tuple(waiting)), error))

    def failures(self, job: Job, error: Exception) -> list[Outcome]:
        return [failure(job.source, self.task.variants[index], error) for index in job.wanted]

    @property
    def videos(self) -> Videos:
        from .videos import Videos  # only now, since PyAV takes time to load

        assert isinstance(self.task, VideoTask)
        return Videos(self.task, self.folder, self.options)

    def _writing(
        self, source: Source, source_sha256: str, variant: Variant, product: Product, seconds: float, noted: list[str]
    ) -> Deferred:
        def write() -> Outcome:
            files: list[Written] = []
            notes = list(noted)
            try:
                for number, picture in enumerate(product.pictures, 1):
                    name = numbered_name(output_name(source, variant), number)
                    metadata = replace(picture.metadata, settings=variant.command, look=product.look or variant.look)
                    data, remarks = encoded(
                        replace(picture, metadata=metadata), self.folder / name, self.options.quality
                    )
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


def constant(outcome: Outcome) -> Deferred:
    return lambda: outcome


def failure(source: Source, variant: Variant, error: BaseException) -> Outcome:
    message = str(error) if isinstance(error, WCTError) else f"{type(error).__name__}: {error}"
    if not isinstance(error, WCTError) and out_of_memory(error):
        message = NO_MEMORY
    full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return Outcome(source, variant, error=message, disk_full=full)
