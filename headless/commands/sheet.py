"""`wct sheet`."""

import argparse
from functools import partial

from tqdm import tqdm

from ...wct_core.api.tools import sheet
from ...wct_core.basics.errors import WCTError
from ...wct_core.looks.settings import DECLARED
from ...wct_core.styles.names import style_files
from ..batch.replacing import Origin
from .common import still_of, write_picture


def main(arguments: argparse.Namespace) -> None:
    if len(arguments.vary) > 1:
        raise WCTError("A sheet varies one setting. Give --vary once, and fix the others with their own options.")
    vary, *values = arguments.vary[0] if arguments.vary else [None]
    given = {name: getattr(arguments, name, None) for name in DECLARED}
    settings = {name: value for name, value in given.items() if value not in (None, DECLARED[name].default)}
    options = {"vary": vary, "values": values, "way": arguments.way, "mask": arguments.mask}
    styles = [file for name in arguments.style or () for file in style_files(name)]
    draw = partial(sheet, still_of(arguments.content), arguments.style, **options, **settings)
    with tqdm(total=1, bar_format="{l_bar}{bar}| {remaining}", disable=None, leave=False) as bar:
        draw = partial(draw, progress=lambda share: bar.update(share - bar.n))
        origin = Origin("wct sheet", arguments.content)
        write_picture(draw, arguments, origin, [arguments.content, arguments.mask, arguments.statistics, *styles])
