"""The commands that manage and train models. Each is named after its function, whose docstring is its help."""

from dataclasses import fields
from pathlib import Path

from ...wct_core.basics.checks import DEFAULT_MODEL
from ...wct_core.looks.settings import MAX_SEED
from ...wct_core.training.options import VGG19_REPOSITORY, CompactOptions, PaperOptions
from . import flags, values
from .flags import Parser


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
