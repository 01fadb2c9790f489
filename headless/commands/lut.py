"""`wct lut`."""

import argparse

from ...wct_core.api.tools import lut
from ...wct_core.basics.errors import WCTError
from ...wct_core.styles.names import style_files
from ..batch.replacing import Origin, seal
from .common import check_free, named_file, options_of, still_of


def main(arguments: argparse.Namespace) -> None:
    if arguments.output.suffix.lower() != ".cube":
        raise WCTError(f"Other programs would not know {arguments.output} for a look-up table. End it in .cube.")
    path, origin = named_file(arguments.output), Origin("wct lut", arguments.content)
    check_free(path, arguments.overwrite, [arguments.content, *style_files(arguments.style)], origin)
    lut(still_of(arguments.content), arguments.style, path, size=arguments.size, **options_of(arguments))
    seal(path, origin)
    print(path)
