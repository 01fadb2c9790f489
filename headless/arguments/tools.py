"""The commands for styles and scores. Each is named after its function, whose docstring is its help."""

from pathlib import Path

from ...wct_core.looks.settings import MAX_SEED
from ...wct_core.looks.ways import offered_by
from ..batch.options import output_path
from . import flags, values
from .flags import STYLE_HELP, Parser


def score(command: Parser) -> None:
    """print the paper's table of scores for a pair"""
    flags.pair(command)
    flags.settings(command, offered_by("score"))
    command.add_argument("--json", action="store_true", help="print JSON")
    flags.machine(command)


def compare(command: Parser) -> None:
    """draw a sheet of every method with its score"""
    flags.pair(command)
    flags.output(command, "SHEET.png", "the sheet")
    flags.overwrite(command)
    flags.settings(command, offered_by("compare"))
    flags.machine(command)


def style(command: Parser) -> None:
    """list styles or download works, or analyse pictures once and save the style"""
    command.add_argument(
        "pictures", nargs="*", metavar="PICTURE", help="pictures or folders, pooled; with --blend, any styles"
    )
    command.add_argument("-o", "--output", type=output_path, metavar="NAME.safetensors", help="the style file")
    help = "list the presets, painters, media and works instead; words after it are searched for"
    command.add_argument("--list", action="store_true", help=help)
    help = "only fetch these works, or those of these painters or media, or all, for use without a network"
    command.add_argument("--download", nargs="+", metavar="NAME", help=help)
    command.add_argument("--mask", help="take the style only from where this is white")
    command.add_argument(
        "--blend", nargs="+", type=float, metavar="WEIGHT", help="blend with these weights instead of pooling"
    )
    command.add_argument(
        "--max-size", type=values.count, metavar="PIXELS", help="reduce pictures to this long side first"
    )
    command.add_argument("--no-pictures", action="store_true", help="statistics only: small, but for this model alone")
    flags.overwrite(command)
    flags.machine(command)


def texture(command: Parser) -> None:
    """grow a style's texture from noise"""
    command.add_argument("style", metavar="STYLE", help=STYLE_HELP)
    flags.output(command, "PICTURE", "the texture")
    command.add_argument("--width", type=values.count, default=1024, help="(default: %(default)s)")
    command.add_argument("--height", type=values.count, default=1024, help="(default: %(default)s)")
    flags.overwrite(command)
    flags.settings(command, offered_by("texture"))
    flags.machine(command)


def whiten(command: Parser) -> None:
    """fit the five whitenings to small pictures or patches, and draw them"""
    command.add_argument("folder", type=Path, metavar="FOLDER", help="pictures; larger ones are cut into patches")
    flags.output(command, "DIR", "gets the matrices and three sheets")
    flags.valued(command, "--side", values.ranged(int, 2, 48), 32, "of a patch, in pixels")
    flags.valued(command, "--patches", values.count, 50_000, "about how many to take")
    command.add_argument("--seed", type=values.ranged(int, 0, MAX_SEED), default=0, help="chooses them")
    flags.overwrite(command)
