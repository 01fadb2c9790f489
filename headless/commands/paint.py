"""`wct paint`."""

import argparse

from ...wct_core.pipeline.passes import PaintLoop
from . import stylize


def main(arguments: argparse.Namespace) -> int:
    return stylize.main(arguments, PaintLoop)
