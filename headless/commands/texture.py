"""`wct texture`."""

import argparse
from functools import partial

from ...wct_core.api.tools import texture
from ...wct_core.styles.names import style_files, style_path
from ..batch.replacing import Origin
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(texture, arguments.style, arguments.width, arguments.height)
    origin = Origin(f"wct texture --width {arguments.width} --height {arguments.height}", style_path(arguments.style))
    write_picture(draw, arguments, origin, style_files(arguments.style))
