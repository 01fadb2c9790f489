"""What the benchmarks share: pictures, timing, and Markdown tables."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

EXAMPLES = Path(__file__).resolve().parents[1] / "samples"
WCT = [sys.executable, "-m", "comfy_wct"]


def example(name: str, size: tuple[int, int] | None = None) -> Image.Image:
    image = Image.open(EXAMPLES / f"wct-{name}.png").convert("RGB")
    return image.resize(size, Image.Resampling.BICUBIC) if size else image


def photo(width: int, height: int) -> Image.Image:
    """An example at any size, with sensor-like noise so that its files are as heavy as real ones."""
    noise = np.random.RandomState(0).randint(0, 9, (256, 256, 3)).astype(np.uint8)
    pixels = np.array(example("coffee", (width, height))).clip(0, 247)
    pixels += np.tile(noise, (height // 256 + 1, width // 256 + 1, 1))[:height, :width]
    return Image.fromarray(pixels)


def seconds(work: Callable[[], object], rounds: int = 5, warm: bool = True) -> float:
    """The median time, after one round of warming up."""
    times = []
    for _ in range(rounds + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm:])


def measured(command: Sequence[object]) -> tuple[float, float, str]:
    """Runs a command on Linux; gives its seconds, its peak resident memory in MB, and its output."""
    # A child starts with its parent's peak, so a small go-between starts it and reports on it.
    between = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:], check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    result = subprocess.run([sys.executable, "-c", between, *map(str, command)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    *output, figures = result.stdout.splitlines()
    elapsed, peak = map(float, figures.split())
    return elapsed, peak, os.linesep.join(output)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
