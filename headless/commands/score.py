"""`wct score`."""

import argparse
import json

from ...wct_core.api.inputs import picture_of
from ...wct_core.api.pipelines import style_for
from ...wct_core.insight.comparison import score_pair
from ...wct_core.looks.settings import Settings
from ...wct_core.model.sources import load_model
from ...wct_core.steps.pixels import Pixels
from .common import engine_of


def main(arguments: argparse.Namespace) -> None:
    settings, model, engine = Settings(levels=arguments.levels), load_model(arguments.model), engine_of(arguments)
    pixels = Pixels(picture_of(arguments.content, "content").pixels)
    table = score_pair(pixels, style_for(arguments.style, pixels, model, engine), model, settings, engine)
    print(json.dumps(table.as_dict(), indent=2) if arguments.json else f"{table.scores()}\n\n{table.losses()}")
