"""`wct texture`."""

import argparse
from dataclasses import asdict

from ...wct_core.api import texture
from ...wct_core.images.formats import format_of
from ...wct_core.images.write import write_image
from ...wct_core.inputs import style_files
from ..arguments import settings_of
from .common import check_free, machine_of


def main(arguments: argparse.Namespace) -> None:
    format_of(arguments.output)
    check_free(arguments.output, arguments.overwrite, style_files(arguments.style))
    options = asdict(settings_of(arguments)) | machine_of(arguments)
    write_image(texture(arguments.style, arguments.width, arguments.height, **options), arguments.output)
    print(arguments.output)
