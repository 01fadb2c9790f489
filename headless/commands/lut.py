"""`wct lut`."""

import argparse

from ...wct_core.api.tools import lut
from ...wct_core.basics.errors import WCTError
from ...wct_core.styles.names import style_files
from .common import check_free, options_of, still_of


def main(arguments: argparse.Namespace) -> None:
    if arguments.output.suffix.lower() != ".cube":
        raise WCTError(f"Other programs would not know {arguments.output} for a look-up table. End it in .cube.")
    check_free(arguments.output, arguments.overwrite, [arguments.content, *style_files(arguments.style)])
    lut(still_of(arguments.content), arguments.style, arguments.output, size=arguments.size, **options_of(arguments))
    print(arguments.output)
