"""What a batch is told, besides what to do to each picture."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    """The flags of these names. `start` and `duration` choose a part of each video."""

    command: str
    inputs: list[Path]
    output: Path
    quality: int
    max_size: int | None
    max_pixels: int
    limit: int | None
    dry_run: bool
    overwrite: bool
    fail_fast: bool
    report: bool
    ray: str | None
    ray_cores: int
    device: str
    precision: str
    max_memory: str | None
    start: float = 0
    duration: float | None = None
