"""The loop that every recipe shares: seeded steps, a learning-rate schedule, checkpoints and resuming."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn

from ..basics.errors import WCTError
from ..basics.storage import atomic

Figures = dict[str, float]
Loss = Callable[[random.Random, int], tuple[Tensor, Figures]]
Report = Callable[[str, int, int, Figures], None]  # stage, steps done, steps in all, running means
CHECKPOINT, CHECKPOINT_STEPS = "checkpoint.pt", 100
WARM_UP, DECAY = 60, 0.45  # the steps over which a learning rate rises, and the share of a stage over which it falls


@dataclass
class Stage:
    """`loss(rng, step)` gives one sample's loss and some figures; a step averages over `samples` of them."""

    name: str
    steps: int
    optimizer: torch.optim.Optimizer
    loss: Loss
    rate: Callable[[int], float]
    samples: int = 1
    clip: float = float("inf")
    after_step: Callable[[int, Figures], None] = lambda step, figures: None


def warm_and_decay(peak: float, steps: int) -> Callable[[int], float]:
    return lambda step: peak * min((step + 1) / WARM_UP, 1, 0.02 + (steps - step) / (DECAY * steps))


def run(
    state: nn.Module, stages: Sequence[Stage], folder: Path, seed: int, report: Report, save: Callable[[], None]
) -> None:
    """Runs the stages in turn, carrying on from the checkpoint in `folder`. Calls `save` at each checkpoint."""
    path = folder / CHECKPOINT
    done = _restore(path, state, stages) if path.exists() else {}
    for stage in stages:
        recent: deque[Figures] = deque(maxlen=CHECKPOINT_STEPS)
        with _workers(stage.samples) as pool:
            for step in range(done.get(stage.name, 0), stage.steps):
                figures = _step(stage, step, seed, pool)
                recent.append(figures)
                done[stage.name] = step + 1
                report(stage.name, step + 1, stage.steps, _mean(recent))
                if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == stage.steps:
                    optimizers = {each.name: each.optimizer.state_dict() for each in stages}
                    with atomic(path) as file:
                        torch.save({"done": done, "state": state.state_dict(), "optimizers": optimizers}, file)
                    if step + 1 < stage.steps:
                        save()
        save()  # also when nothing was left to do, in case the last run stopped just before this


def _restore(path: Path, state: nn.Module, stages: Sequence[Stage]) -> dict[str, int]:
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state.load_state_dict(checkpoint["state"])
        for stage in stages:
            if stage.name in checkpoint["done"]:
                stage.optimizer.load_state_dict(checkpoint["optimizers"][stage.name])
        return dict(checkpoint["done"])
    except Exception as error:
        raise WCTError(
            f"Cannot resume from {path}: it is damaged or belongs to another recipe. "
            "Delete it or choose another folder."
        ) from error


@contextmanager
def _workers(samples: int) -> Iterator[ThreadPoolExecutor]:
    """Small samples keep the cores busier side by side than split across them."""
    threads = torch.get_num_threads()
    share = max(1, threads // samples)
    torch.set_num_threads(share)
    try:
        with ThreadPoolExecutor(min(samples, threads), initializer=torch.set_num_threads, initargs=(share,)) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


def _step(stage: Stage, step: int, seed: int, pool: ThreadPoolExecutor) -> Figures:
    parameters = [parameter for group in stage.optimizer.param_groups for parameter in group["params"]]

    def sample(index: int) -> tuple[Sequence[Tensor], Figures]:
        loss, figures = stage.loss(random.Random(f"{seed} {stage.name} {step} {index}"), step)
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        norm = float(torch.stack([gradient.norm() for gradient in gradients]).norm())
        if not norm < float("inf"):  # one degenerate crop must not spoil the weights
            return [torch.zeros_like(gradient) for gradient in gradients], {}
        scale = min(1.0, stage.clip / (norm + 1e-12)) / stage.samples
        return [gradient * scale for gradient in gradients], figures | {"gradient": norm}

    gradients, figures = zip(*pool.map(sample, range(stage.samples)), strict=True)
    for parameter, parts in zip(parameters, zip(*gradients, strict=True), strict=True):
        parameter.grad = sum(parts[1:], parts[0])
    for group in stage.optimizer.param_groups:
        group["lr"] = stage.rate(step)
    stage.optimizer.step()
    joined = _mean(figures)
    stage.after_step(step, joined)
    return joined


def _mean(figures: Sequence[Figures]) -> Figures:
    return {key: fmean(each[key] for each in figures if key in each) for key in sorted(set().union(*figures))}
