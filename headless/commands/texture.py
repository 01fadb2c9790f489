"""`wct texture`."""

import argparse

from ...wct_core.images.formats import format_of
from ...wct_core.images.picture import Picture
from ...wct_core.images.write import write_picture
from ...wct_core.inputs import style_of
from ...wct_core.model.sources import load_model
from ...wct_core.pipeline.texture import texture
from ..arguments import settings_of
from .common import check_free, engine_of


def main(arguments: argparse.Namespace) -> None:
    format_of(arguments.output)
    check_free(arguments.output, arguments.overwrite, [arguments.style])
    settings, model, engine = settings_of(arguments), load_model(arguments.model), engine_of(arguments)
    style = style_of(arguments.style, model, engine)
    write_picture(
        Picture(texture(model, style.moments, (arguments.height, arguments.width), settings, engine)), arguments.output
    )
    print(arguments.output)
