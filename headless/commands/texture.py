"""`wct texture`."""

import argparse
from functools import partial

from ...wct_core.api import texture
from ...wct_core.inputs import style_files
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(texture, arguments.style, arguments.width, arguments.height)
    write_picture(draw, arguments, style_files(arguments.style))
