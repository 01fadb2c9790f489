"""A batch on Ray: actors read, paint and write on shared storage, and this process alone keeps the record."""

import contextlib
import os
import site
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.packages import required
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import is_video
from ..console import say
from .jobs import Job, Outcome
from .options import Options
from .schedule import Schedule, Work
from .worker import Report, Worker

ATTEMPTS = 3  # a picture that takes down this many workers is the likely cause
PATIENCE = 30  # seconds of silence before we say what we are waiting for


class _Actor:
    def __init__(self, worker: Worker, cores: int) -> None:
        torch.set_num_threads(cores)
        options = worker.options
        self.worker, self.engine = worker, Engine.on(options.device, options.precision, options.max_memory)

    def ready(self) -> list[Outcome]:
        if not self.worker.folder.is_dir():
            raise WCTError(
                f"A worker cannot see {self.worker.folder}. Use storage that every node has at the same path."
            )
        return []

    def run(self, work: Work) -> list[Outcome]:
        return [write() for write in work.run(self.worker, self.engine, self.worker.read)]


def run_on_ray(worker: Worker, jobs: Sequence[Job], report: Report) -> None:
    worker.folder.mkdir(parents=True, exist_ok=True)
    schedule, options = Schedule(worker, jobs, report), worker.options
    with _connected(str(options.ray)) as ray:
        kind, shared = ray.remote(_Actor), ray.put(worker)
        busy: dict[Any, tuple[Any, dict[str, int], Work | None]] = {}
        idle: list[tuple[Any, dict[str, int]]] = []

        def start(needs: dict[str, int]) -> None:
            actor = kind.options(**needs).remote(shared, needs["num_cpus"])
            busy[actor.ready.remote()] = actor, needs, None  # it gets a job only once it has a machine

        for needs in _shares(ray.nodes(), options)[
            : None if any(is_video(job.source.path) for job in jobs) else len(jobs)
        ]:
            start(needs)
        deaths = Counter[Work | None]()
        while schedule.waiting or any(work for _, _, work in busy.values()):
            if not busy and not idle:
                raise WCTError("No Ray worker could start. Install comfy-wct on every node, and see Ray's logs.")
            finished = ray.wait(list(busy), timeout=PATIENCE)[0]
            if not finished and not any(work for _, _, work in busy.values()):
                say("Waiting for Ray to free some cores.")
            for reference in finished:
                actor, needs, work = busy.pop(reference)
                try:
                    outcomes = ray.get(reference)
                    idle.append((actor, needs))
                except ray.exceptions.RayError as error:
                    deaths[work] += 1
                    last_words = str(getattr(error, "cause", None) or error).strip().splitlines()[-1]
                    say(f"note: a Ray worker was lost: {last_words}")
                    ray.kill(actor)
                    if deaths[work] < ATTEMPTS or work:
                        start(needs)
                    if work and deaths[work] < ATTEMPTS:
                        schedule.waiting.appendleft(work)
                        continue
                    cause = WCTError(f"{ATTEMPTS} workers died on it. Lower --max-memory or --max-size.")
                    outcomes = [each for job in (work.jobs if work else ()) for each in worker.failures(job, cause)]
                if work and work.part:
                    schedule.tick(work, len(work.part.stretch))
                    schedule.ended(work, outcomes)
                else:
                    for outcome in outcomes:
                        report(outcome)
            while idle and (work := schedule.take()):
                actor, needs = idle.pop()
                busy[actor.run.remote(work)] = actor, needs, work


def _shares(nodes: list[dict[str, Any]], options: Options) -> list[dict[str, int]]:
    """What each actor asks for: one GPU, or on a node without any, a group of cores."""
    shares = []
    for resources in (node["Resources"] for node in nodes if node["Alive"]):
        cores, gpus = int(resources.get("CPU", 0)), 0 if options.device == "cpu" else int(resources.get("GPU", 0))
        count = min(cores, gpus or max(1, cores // options.ray_cores))
        shares += [{"num_cpus": cores // count, "num_gpus": min(gpus, 1)} for _ in range(count)]
    return sorted(shares, key=lambda needs: -needs["num_cpus"])  # large ones first, while their nodes are free


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, with its usage reports off. A cluster that we start stays on loopback and probes no outside address."""
    local = address == "local"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if local or address.startswith(("127.", "localhost")):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite the name, this chooses loopback on any system
    ray = required("ray", "ray", "--ray")
    with tempfile.TemporaryDirectory() as home:
        # Even with reports off, a new head asks the clouds' metadata addresses, unless it finds this file at home.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        elsewhere = {"HOME": home, "USERPROFILE": home, "PYTHONUSERBASE": site.getuserbase(), "XDG_CACHE_HOME": cache}
        before = dict(os.environ)
        try:
            os.environ.update(elsewhere if local else {})
            ray.init(address, include_dashboard=False, logging_level="error", log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise WCTError(
                f"Cannot reach Ray at {address}: {error} Check the address that `ray start` printed."
            ) from None
        finally:
            os.environ.clear()
            os.environ.update(before)
        try:
            yield ray
        finally:
            ray.shutdown()
