"""`wct texture`."""

import argparse
from functools import partial

from ...wct_core.api.inputs import style_files
from ...wct_core.api.tools import texture
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(texture, arguments.style, arguments.width, arguments.height)
    write_picture(draw, arguments, style_files(arguments.style))
