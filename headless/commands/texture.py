"""`wct texture`."""

import argparse
from functools import partial

from ...wct_core.api.tools import texture
from ...wct_core.styles.names import Named
from ...wct_core.works.catalogue import SHIPPED
from ..batch.replacing import Origin
from .common import write_picture


def main(arguments: argparse.Namespace) -> None:
    draw = partial(texture, arguments.style, arguments.width, arguments.height)
    named = Named.of(arguments.style)
    style = named.value if named.files else SHIPPED / named.name  # a place that stays the same
    origin = Origin(f"wct texture --width {arguments.width} --height {arguments.height}", style)
    write_picture(draw, arguments, origin, named.files)
