"""`wct compare`."""

import argparse
from functools import partial

from ...wct_core.api.tools import compare
from ...wct_core.styles.names import style_files
from ..batch.replacing import Origin
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(compare, arguments.content, arguments.style)
    write_picture(
        draw, arguments, Origin("wct compare", arguments.content), [arguments.content, *style_files(arguments.style)]
    )
