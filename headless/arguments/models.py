"""The commands that manage and train models. Each is named after its function, whose docstring is its help."""

from dataclasses import fields
from pathlib import Path

from ...wct_core.looks.settings import MAX_SEED
from ...wct_core.training.options import ENCODERS, RECIPES
from . import flags, values
from .flags import Parser


def models(command: Parser) -> None:
    """list, pull, import or push models"""
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="the bundled models, the pulled ones, and those in a folder")
    listing.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="such as ComfyUI's models/wct")
    pull = actions.add_parser("pull", help="fetch a model from the Hub, or the encoder of vgg16")
    pull.add_argument("name", metavar="MODEL", help="vgg16, or owner/repo[@revision]")
    convert = actions.add_parser("import", help="make a model of Li's or AdaIN's .pth files, or of one of timm's VGGs")
    help = "a folder of .pth files, a VGG on the Hub such as timm/vgg19.tv_in1k, or its safetensors file"
    convert.add_argument("source", metavar="SOURCE", help=help)
    help = "the model folder to write (default: the model's name)"
    convert.add_argument("-o", "--output", type=Path, metavar="DIR", help=help)
    flags.overwrite(convert)
    push = actions.add_parser("push", help="publish a model, with its card, on the Hub")
    push.add_argument("model", metavar="MODEL", help="compact, vgg16 or a model folder")
    push.add_argument("name", metavar="OWNER/REPO[@BRANCH]")
    push.add_argument("--private", action="store_true", help="if the repository is new, make it private")


def train(command: Parser) -> None:
    """train a model; the same command resumes it"""
    command.add_argument("data", type=Path, metavar="FOLDER", help="pictures; in photos/ and paintings/, but for paper")
    flags.output(command, "DIR", "gets the model, a checkpoint and samples.png")
    command.add_argument("--recipe", choices=RECIPES, default="compact", help="(default: %(default)s)")
    command.add_argument("--seed", type=values.ranged(int, 0, MAX_SEED), default=0)
    command.add_argument("--device", default="auto", help="auto (default), cpu, cuda")
    groups = {name: command.add_argument_group(f"the {name} recipe") for name in RECIPES}
    compact, vgg = groups["compact"], command.add_argument_group("the paper and blockwise recipes")
    compact.add_argument(
        "--teacher", type=Path, metavar="FOLDER", help="holds Li's vgg_normalised_conv3_1.pth (required)"
    )
    compact.add_argument(
        "--deep-teacher", type=Path, metavar="FILE", help="Collaborative Distillation's level-4 encoder"
    )
    defaults = ", ".join(f"{repository} for {name}" for name, repository in ENCODERS.items())
    vgg.add_argument("--encoder", metavar="MODEL", help=f"a VGG on the Hub, or a model with one (default: {defaults})")
    vgg.add_argument("--levels", default="4,3,2,1", help="the decoders to train (default: %(default)s)")
    vgg.add_argument(
        "--upsample", action="store_true", help="upsample, as Li et al. do, in place of transposed convolutions"
    )
    for group, options in zip(groups.values(), RECIPES.values(), strict=True):
        for field in fields(options):
            kind = values.ranged(type(field.default), 1 if type(field.default) is int and field.default else 0)
            flags.valued(group, f"--{field.name.replace('_', '-')}", kind, field.default, field.metadata["help"])
