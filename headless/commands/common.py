"""What several commands share."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from ...wct_core.api.inputs import PictureLike
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.names import BUILTIN
from ...wct_core.engine.engine import Engine
from ...wct_core.images.files import with_contents
from ...wct_core.images.formats import format_of, is_video
from ...wct_core.images.write import write_image
from ...wct_core.looks.ways import offered_by
from ...wct_core.styles.words import WORDS
from ..batch.destination import Destination
from ..batch.options import Folder, Options
from ..batch.replacing import Origin, seal
from ..console import printable


def engine_of(arguments: argparse.Namespace) -> Engine:
    """With Ray, --device is for the workers; this machine may not have it."""
    device = "cpu" if getattr(arguments, "ray", None) else arguments.device
    return Engine.on(device, arguments.precision, arguments.max_memory)


def batch_of(arguments: argparse.Namespace) -> Options:
    return Options(**{name: value for name, value in vars(arguments).items() if name in Options.__annotations__})


def options_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings and the machine, for the Python function of the command's name."""
    names = (*offered_by(arguments.command), "model", "device", "precision", "max_memory")
    return {name: getattr(arguments, name) for name in names}


def write_picture(
    draw: Callable[..., Image.Image], arguments: argparse.Namespace, origin: Origin, inputs: Iterable[str | Path | None]
) -> None:
    """Checks the output's name, and only then calls `draw` with the settings and the machine."""
    format_of(path := named_file(arguments.output))
    check_free(path, arguments.overwrite, inputs, origin)
    write_image(draw(**options_of(arguments)), path)
    seal(path, origin)
    print(printable(path))


def named_file(output: Path) -> Path:
    if isinstance(output, Folder):
        raise WCTError(f"{output}{os.sep} names a folder, and this command writes one file. Leave the slash out.")
    return output


def check_free(
    path: Path, overwrite: bool, inputs: Iterable[str | Path | None] = (), origin: Origin | None = None
) -> None:
    """Refuses to write over an input, or, unless asked, over anything but a file that is sealed with this origin."""
    destination = Destination(path.parent, None, with_contents(map(Path, filter(None, inputs))), [], overwrite)
    destination.check_originals(path.name)
    if obstacle := destination.obstacle(path.name, origin):
        raise WCTError(obstacle)
    if origin:
        destination.check_no_trial(path.name, origin)


def style_folder(style: str) -> str:
    """A style's subfolder. A name of nothing but dots would lead out of the output."""
    path = Path(os.path.abspath(word := style.removeprefix(BUILTIN)))
    name = path.name if path.is_dir() or word in WORDS else path.stem
    return name if name.strip(". ") else "style"


def still_of(path: Path) -> PictureLike:
    """A picture, or the middle frame of a video."""
    if not is_video(path):
        return path
    from ...wct_core.video.read import middle_frame  # PyAV takes time to load

    return middle_frame(path)
