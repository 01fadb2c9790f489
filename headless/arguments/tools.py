"""The commands for styles, scores and models. Each is named after its function, whose docstring is its help."""

from dataclasses import fields
from pathlib import Path

from ...wct_core.basics.checks import DEFAULT_MODEL
from ...wct_core.looks.settings import MAX_SEED
from ...wct_core.looks.ways import offered_by
from ...wct_core.training.options import VGG19_REPOSITORY, CompactOptions, PaperOptions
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
    """analyse pictures once, and save the style"""
    command.add_argument(
        "pictures", nargs="*", metavar="PICTURE", help="pictures or folders, pooled; with --blend, any styles"
    )
    command.add_argument("-o", "--output", type=Path, metavar="NAME.safetensors", help="the style file")
    command.add_argument("--list", action="store_true", help="list the presets instead")
    command.add_argument("--mask", type=Path, help="take the style only from where this is white")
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


def models(command: Parser) -> None:
    """list, pull, import or push models"""
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="the bundled model, the pulled ones, and those in a folder")
    listing.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="such as ComfyUI's models/wct")
    actions.add_parser("pull", help="fetch a model from the Hub").add_argument("name", metavar="OWNER/REPO[@REVISION]")
    classic = actions.add_parser("import", help="convert Li's or AdaIN's .pth files")
    classic.add_argument("folder", type=Path, metavar="FOLDER")
    flags.output(classic, "DIR", "the model folder to write")
    flags.overwrite(classic)
    push = actions.add_parser("push", help="publish a model, with its card, on the Hub")
    push.add_argument("model", metavar="MODEL", help=f"{DEFAULT_MODEL} or a model folder")
    push.add_argument("name", metavar="OWNER/REPO[@BRANCH]")
    push.add_argument("--private", action="store_true", help="if the repository is new, make it private")


def train(command: Parser) -> None:
    """train a model; the same command resumes it"""
    command.add_argument("data", type=Path, metavar="FOLDER", help="pictures; for compact, in photos/ and paintings/")
    flags.output(command, "DIR", "gets the model, a checkpoint and samples.png")
    command.add_argument("--recipe", choices=("compact", "paper"), default="compact", help="(default: %(default)s)")
    command.add_argument("--seed", type=values.ranged(int, 0, MAX_SEED), default=0)
    command.add_argument("--device", default="auto", help="auto (default), cpu, cuda")
    compact, paper = (command.add_argument_group(f"the {name} recipe") for name in ("compact", "paper"))
    compact.add_argument(
        "--teacher", type=Path, metavar="FOLDER", help="holds Li's vgg_normalised_conv3_1.pth (required)"
    )
    compact.add_argument(
        "--deep-teacher", type=Path, metavar="FILE", help="Collaborative Distillation's level-4 encoder"
    )
    help = "a Hub VGG-19 in torchvision's layout, or an imported model's folder"
    flags.valued(paper, "--encoder", str, VGG19_REPOSITORY, help, "MODEL")
    paper.add_argument("--levels", default="4,3,2,1", help="the decoders to train (default: %(default)s)")
    paper.add_argument(
        "--upsample", action="store_true", help="upsample, as Li et al. do, in place of transposed convolutions"
    )
    for group, options in ((compact, CompactOptions), (paper, PaperOptions)):
        for field in fields(options):
            kind = values.ranged(type(field.default), 1 if type(field.default) is int and field.default else 0)
            flags.valued(group, f"--{field.name.replace('_', '-')}", kind, field.default, field.metadata["help"])
