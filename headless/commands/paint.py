"""`wct paint`."""

import argparse

from ...wct_core.pipeline.passes import Painter
from . import stylize


def main(arguments: argparse.Namespace) -> int:
    return stylize.main(arguments, Painter)
