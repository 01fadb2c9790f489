"""Flags that several commands have."""

import argparse
from collections.abc import Container
from pathlib import Path
from typing import Any

from ...wct_core.basics.checks import DEFAULT_MODEL, MAX_PIXELS, PRECISIONS
from ...wct_core.images.formats import DEFAULT_QUALITY, NAMES
from ...wct_core.looks.settings import DECLARED
from ...wct_core.looks.words import flag_of
from ..batch.options import output_path
from . import values

Parser = argparse.ArgumentParser
REPEATED: dict[str, Any] = {"action": "append", "default": []}
STYLE_HELP = (
    "a picture, a folder of pictures to pool, a style file, or the name of a preset, a painter, a medium or a work "
    "(see `wct style --list`)"
)


def valued(group: Any, flag: str, kind: Any, default: Any, help: str, metavar: str | None = "N") -> None:
    group.add_argument(flag, type=kind, default=default, metavar=metavar, help=f"{help} (default: %(default)s)")


def output(command: Parser, metavar: str, help: str) -> None:
    command.add_argument("-o", "--output", type=output_path, required=True, metavar=metavar, help=help)


def overwrite(group: Any) -> None:
    help = "replace files that this command did not write for the same input, but never an input"
    group.add_argument("--overwrite", action="store_true", help=help)


def pair(command: Parser) -> None:
    command.add_argument("content", type=Path, metavar="CONTENT", help="a picture")
    command.add_argument("style", metavar="STYLE", help=STYLE_HELP)


def machine(command: Parser, model: bool = True) -> None:
    group = command.add_argument_group("model and machine")
    if model:
        help = "compact (default), vgg16, a folder, or owner/repo[@revision] on the Hub"
        group.add_argument("--model", default=DEFAULT_MODEL, help=help)
    group.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:1, mps")
    group.add_argument("--precision", default="auto", help=f"{', '.join(PRECISIONS)}; auto is the fastest native one")
    group.add_argument("--max-memory", metavar="SIZE", help="bound on working memory, such as 2G; sets the tile size")


def settings(command: Parser, names: Container[str], switch: Any = "store_true") -> None:
    """A flag for each of these settings."""
    main, advanced = command.add_argument_group("the look"), command.add_argument_group("finer control")
    for key, setting in (each for each in DECLARED.items() if each[0] in names):
        default, flag, group = setting.default, flag_of(key), advanced if setting.advanced else main
        if key == "motion":
            group.add_argument(
                flag, action=argparse.BooleanOptionalAction, help=f"{setting.help} (default: for videos)"
            )
        elif isinstance(default, bool):
            group.add_argument(flag, action=switch, default=False, help=setting.help)
        elif default is None:
            group.add_argument(flag, metavar="LIST", help=setting.help)
        elif default == "":
            group.add_argument(flag, dest=key, default="", metavar="SIZE", help=setting.help)
        else:
            allowed = ", ".join(setting.choices) or "{:.10g} to {:.10g}".format(*setting.range)
            valued(group, flag, type(default), default, f"{setting.help} ({allowed})", None if setting.choices else "N")


def batch(command: Parser, formats: str) -> None:
    group = command.add_argument_group("files")
    group.add_argument(
        "--format",
        type=values.file_suffix,
        help=f"{NAMES} {formats}",
    )
    valued(group, "--quality", values.ranged(int, 1, 100), DEFAULT_QUALITY, "of lossy formats")
    group.add_argument(
        "--max-size", type=values.count, metavar="PIXELS", help="reduce pictures to this long side first"
    )
    valued(group, "--max-pixels", values.ranged(float, 1), MAX_PIXELS, "refuse larger files")
    group.add_argument("--limit", type=values.count, metavar="N", help="take the first N pictures only")
    group.add_argument("--dry-run", action="store_true", help="list what would be written, and write nothing")
    overwrite(group)
    group.add_argument("--fail-fast", action="store_true", help="stop at the first failure")
    group.add_argument("--report", action="store_true", help="write OUTPUT/wct-report.html, with before and after")
    group.add_argument("--ray", nargs="?", const="local", metavar="ADDRESS", help="run on Ray: here, or on a cluster")
    valued(group, "--ray-cores", values.count, 4, "cores per Ray worker without a GPU")
