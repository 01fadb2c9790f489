"""`wct texture`."""

import argparse
from functools import partial

from ...wct_core.api.tools import texture
from ...wct_core.styles.names import style_files
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(texture, arguments.style, arguments.width, arguments.height)
    write_picture(draw, arguments, style_files(arguments.style))
