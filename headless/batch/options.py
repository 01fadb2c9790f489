"""What a batch is told, besides what to do to each picture."""

import os
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from ...wct_core.basics.checks import MAX_PIXELS
from ...wct_core.images.formats import DEFAULT_QUALITY


class Folder(type(Path())):  # type: ignore[misc]
    """A path that was typed with a slash at its end, which a plain Path forgets."""


def output_path(text: str) -> Path:
    return Folder(text) if text.endswith(("/", os.sep)) else Path(text)


@dataclass(frozen=True)
class Options:
    """The flags of these names. `start` and `duration` choose a part of each video. `typed` are those given."""

    command: str
    inputs: list[Path]
    output: Path
    device: str
    precision: str
    max_memory: str | None
    format: str | None = None
    quality: int = DEFAULT_QUALITY
    max_size: int | None = None
    max_pixels: int = MAX_PIXELS
    limit: int | None = None
    dry_run: bool = False
    overwrite: bool = False
    fail_fast: bool = False
    report: bool = False
    ray: str | None = None
    ray_cores: int = 1
    start: float = 0
    duration: float | None = None
    typed: Container[str] = ()
