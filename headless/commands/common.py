"""What several commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...wct_core.errors import WCTError
from ...wct_core.pipeline.engine import Engine
from ..batch.destination import Destination


def engine_of(arguments: argparse.Namespace) -> Engine:
    """With Ray, --device is for the workers; this machine may not have it."""
    device = "cpu" if getattr(arguments, "ray", None) else arguments.device
    return Engine.on(device, arguments.precision, arguments.max_memory)


def machine_of(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("model", "device", "precision", "max_memory")}


def check_free(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuses to write over an input, or, unless asked, over anything but an untouched picture that we made."""
    destination = Destination(path.parent, None, filter(None, inputs), [], overwrite)
    destination.check_originals(path.name)
    if obstacle := destination.obstacle(path.name):
        raise WCTError(obstacle)
