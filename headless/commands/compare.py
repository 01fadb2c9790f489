"""`wct compare`."""

import argparse

from ...wct_core.comparison import compare_methods
from ...wct_core.images.formats import format_of
from ...wct_core.images.write import write_image
from ...wct_core.inputs import picture_of, style_of
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.canvas import Pixels
from ..arguments import settings_of
from .common import check_free, engine_of


def main(arguments: argparse.Namespace) -> None:
    format_of(arguments.output)
    check_free(arguments.output, arguments.overwrite, [arguments.content, arguments.style])
    settings, model, engine = settings_of(arguments), load_model(arguments.model), engine_of(arguments)
    pixels = Pixels(picture_of(arguments.content, "content").pixels[:1])
    write_image(
        compare_methods(pixels, style_of(arguments.style, model, engine).moments, model, settings, engine),
        arguments.output,
    )
    print(arguments.output)
