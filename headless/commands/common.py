"""What several commands share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

from PIL import Image

from ...wct_core.engine.engine import Engine
from ...wct_core.errors import WCTError
from ...wct_core.images.formats import format_of
from ...wct_core.images.write import write_image
from ...wct_core.settings import offered_by
from ..batch.destination import Destination


def engine_of(arguments: argparse.Namespace) -> Engine:
    """With Ray, --device is for the workers; this machine may not have it."""
    device = "cpu" if getattr(arguments, "ray", None) else arguments.device
    return Engine.on(device, arguments.precision, arguments.max_memory)


def write_picture(draw: Callable[..., Image.Image], arguments: argparse.Namespace, inputs: Iterable[Path]) -> None:
    """Checks the output's name, and only then calls `draw` with the settings and the machine."""
    format_of(arguments.output)
    check_free(arguments.output, arguments.overwrite, inputs)
    names = (*offered_by(arguments.command), "model", "device", "precision", "max_memory")
    write_image(draw(**{name: getattr(arguments, name) for name in names}), arguments.output)
    print(arguments.output)


def check_free(path: Path, overwrite: bool, inputs: Iterable[Path | None] = ()) -> None:
    """Refuses to write over an input, or, unless asked, over anything but an untouched picture that we made."""
    destination = Destination(path.parent, None, filter(None, inputs), [], overwrite)
    destination.check_originals(path.name)
    if obstacle := destination.obstacle(path.name):
        raise WCTError(obstacle)
