"""The command line's grammar. It imports nothing heavy, and takes its defaults from the core."""

import argparse
from collections.abc import Sequence
from itertools import takewhile

from ... import __version__
from ...wct_core.looks.ways import WAYS
from . import models, painting, tools
from .flags import Parser

OTHERS = (
    painting.propagate,
    painting.keyframes,
    painting.sheet,
    painting.select,
    painting.run,
    tools.style,
    tools.texture,
    painting.lut,
    tools.score,
    tools.compare,
    tools.whiten,
    models.models,
    models.train,
)


def parser() -> Parser:
    root = Parser(prog="wct", description="Whitening-and-colouring style transfer.", allow_abbrev=False)
    root.add_argument("--version", action="version", version=f"wct {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, way in WAYS.items():
        painting.pictures(commands.add_parser(name, help=way.summary, description=way.summary, allow_abbrev=False), way)
    for declare in OTHERS:
        summary = declare.__doc__ or ""
        declare(commands.add_parser(declare.__name__, help=summary, description=summary, allow_abbrev=False))
    return root


def parsed(argv: Sequence[str]) -> argparse.Namespace:
    """With `typed`: the names of the options that were given, and not left at their defaults."""
    flags = [word[2:].partition("=")[0] for word in takewhile("--".__ne__, argv) if word.startswith("--")]
    typed = {flag.removeprefix("no-").replace("-", "_") for flag in flags}
    typed |= {"print_size"} if "print" in typed else set()
    root = parser()
    [commands] = (each.choices for each in root._actions if isinstance(each.choices, dict))
    own = commands.get(argv[0]) if argv else None
    for flag in (f"--{each}" for each in flags if own and f"--{each}" not in own._option_string_actions):
        if others := [f"`wct {name}`" for name, each in commands.items() if flag in each._option_string_actions]:
            root.exit(2, f"wct: {argv[0]} has no {flag}. Leave it out, or use {' or '.join(others)}.\n")
    return root.parse_args(argv, argparse.Namespace(typed=typed))
