"""A batch on Ray: actors read, paint and write on shared storage, and this process alone keeps the record."""

import argparse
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
from ...wct_core.engine.engine import Engine
from ..console import say
from .jobs import Job, Outcome
from .schedule import Schedule, Work
from .worker import Report, Worker, failure

ATTEMPTS = 3  # a picture that takes down this many workers is the likely cause
PATIENCE = 30  # seconds of silence before we say what we are waiting for


class _Actor:
    def __init__(self, worker: Worker, device: str, precision: str, max_memory: str | None, cores: int) -> None:
        torch.set_num_threads(cores)
        self.worker, self.engine = worker, Engine.on(device, precision, max_memory)

    def ready(self) -> list[Outcome]:
        if not self.worker.folder.is_dir():
            raise WCTError(
                f"A worker cannot see {self.worker.folder}. Use storage that every node has at the same path."
            )
        return []

    def run(self, work: Work) -> list[Outcome]:
        return work.run(self.worker, self.engine)


def run_on_ray(worker: Worker, jobs: Sequence[Job], arguments: argparse.Namespace, report: Report) -> None:
    worker.folder.mkdir(parents=True, exist_ok=True)
    schedule = Schedule(worker, jobs)
    with _connected(arguments.ray) as ray:
        kind, shared = ray.remote(_Actor), ray.put(worker)
        busy: dict[Any, tuple[Any, dict[str, int], Work | None]] = {}
        idle: list[tuple[Any, dict[str, int]]] = []

        def start(needs: dict[str, int]) -> None:
            actor = kind.options(**needs).remote(
                shared, arguments.device, arguments.precision, arguments.max_memory, needs["num_cpus"]
            )
            busy[actor.ready.remote()] = actor, needs, None  # it gets a job only once it has a machine

        for needs in _shares(ray.nodes(), arguments)[: None if any(map(worker.is_video_job, jobs)) else len(jobs)]:
            start(needs)
        queue, deaths = schedule.waiting, Counter[Work | None]()
        while queue or any(work for _, _, work in busy.values()):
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
                    if work and work.part and isinstance(getattr(error, "cause", None), WCTError):
                        idle.append((actor, needs))
                        schedule.ended(work)  # the video's own job meets the same fault, and reports it
                        continue
                    deaths[work] += 1
                    last_words = str(getattr(error, "cause", None) or error).strip().splitlines()[-1]
                    say(f"note: a Ray worker was lost: {last_words}")
                    ray.kill(actor)
                    if deaths[work] < ATTEMPTS or work:
                        start(needs)
                    if work and deaths[work] < ATTEMPTS:
                        queue.appendleft(work)
                        continue
                    outcomes = [each for job in (work.jobs if work else ()) for each in _given_up(worker, job)]
                if work:
                    schedule.ended(work)
                for outcome in outcomes:
                    report(outcome)
            while queue and idle:
                (actor, needs), work = idle.pop(), schedule.take()
                busy[actor.run.remote(work)] = actor, needs, work


def _given_up(worker: Worker, job: Job) -> list[Outcome]:
    cause = WCTError(f"{ATTEMPTS} workers died on it. Lower --max-memory or --max-size.")
    return [failure(job.source, worker.task.variants[index], cause) for index in job.wanted]


def _shares(nodes: list[dict[str, Any]], arguments: argparse.Namespace) -> list[dict[str, int]]:
    """What each actor asks for: one GPU, or on a node without any, a group of cores."""
    shares = []
    for resources in (node["Resources"] for node in nodes if node["Alive"]):
        cores, gpus = int(resources.get("CPU", 0)), 0 if arguments.device == "cpu" else int(resources.get("GPU", 0))
        count = min(cores, gpus or max(1, cores // arguments.ray_cores))
        shares += [{"num_cpus": cores // count, "num_gpus": min(gpus, 1)} for _ in range(count)]
    return sorted(shares, key=lambda needs: -needs["num_cpus"])  # large ones first, while their nodes are free


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, with its usage reports off. A cluster that we start stays on loopback and probes no outside address."""
    local = address == "local"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if local or address.startswith(("127.", "localhost")):
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite the name, this chooses loopback on any system
    try:
        import ray
    except ImportError:
        raise WCTError("--ray needs the ray extra: pip install '.[ray]' in the comfy-wct folder.") from None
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
