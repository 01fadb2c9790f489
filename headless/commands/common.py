"""What several commands share."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from ...wct_core.errors import WCTError
from ...wct_core.images.formats import BY_SUFFIX
from ...wct_core.images.write import written_by_us
from ...wct_core.pipeline.engine import Engine


def engine_of(arguments: argparse.Namespace) -> Engine:
    return Engine.on(arguments.device, arguments.precision, arguments.max_memory)


def check_free(path: Path, overwrite: bool, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuses to write over an input, or, unless asked, over anything but a picture that we made."""
    if not os.path.lexists(path):
        return
    if os.path.exists(path) and any(each and os.path.exists(each) and os.path.samefile(each, path) for each in inputs):
        raise WCTError(f"{path} is one of the inputs. Choose another output.")
    if not overwrite and not (path.suffix.lower() in BY_SUFFIX and written_by_us(path)):
        raise WCTError(f"{path} already exists. Choose another output, or pass --overwrite.")
