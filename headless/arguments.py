"""The command line's grammar. It imports nothing heavy, and takes its defaults from the core."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from .. import __version__
from ..wct_core.images.formats import BY_SUFFIX, DEFAULT_QUALITY, NAMES
from ..wct_core.settings import CHAINS, DEFAULT_MODEL, MAX_PIXELS, MAX_SEED, PRECISIONS, Settings
from ..wct_core.training_options import VGG19_REPOSITORY, CompactOptions, PaperOptions
from ..wct_core.transform.methods import METHODS

Parser = argparse.ArgumentParser
STYLE_HELP = "a picture, a folder of pictures to pool, a style file, or a preset (see `wct style --list`)"


def parser() -> Parser:
    root = Parser(prog="wct", description="Whitening-and-colouring style transfer.", allow_abbrev=False)
    root.add_argument("--version", action="version", version=f"wct {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for declare in (_stylize, _run, _score, _compare, _style, _texture, _whiten, _models, _train):
        summary = declare.__doc__ or ""
        declare(commands.add_parser(declare.__name__[1:], help=summary, description=summary, allow_abbrev=False))
    return root


def settings_of(arguments: argparse.Namespace) -> Settings:
    return Settings(
        **{field.name: getattr(arguments, field.name) for field in fields(Settings) if field.name in arguments}
    )


def _ranged(kind: Callable[[str], Any], least: float, most: float = float("inf")) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most or value == float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not in the range {least:g} to {most:g}")
        return value

    return number


_count = _ranged(int, 1)


def _suffix(text: str) -> str:
    if (suffix := "." + text.lower().lstrip(".")) not in BY_SUFFIX:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of: {NAMES}")
    return suffix


def _output(command: Parser, metavar: str, help: str) -> None:
    command.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=help)


def _overwrite(group: Any) -> None:
    group.add_argument("--overwrite", action="store_true", help="replace other people's files, but never an input")


def _pair(command: Parser) -> None:
    command.add_argument("content", type=Path, metavar="CONTENT", help="a picture")
    command.add_argument("style", metavar="STYLE", help=STYLE_HELP)


def _machine(command: Parser, model: bool = True) -> None:
    group = command.add_argument_group("model and machine")
    if model:
        group.add_argument(
            "--model",
            default=DEFAULT_MODEL,
            help="%(default)s (default), a folder, or owner/repo[@revision] on the Hub",
        )
    group.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:1, mps")
    group.add_argument("--precision", default="auto", help=f"{', '.join(PRECISIONS)}; auto is the fastest native one")
    group.add_argument("--max-memory", metavar="SIZE", help="bound on working memory, such as 2G; sets the tile size")


def _transform(command: Parser, method: bool = True) -> None:
    group = command.add_argument_group("the transform")
    if method:
        group.add_argument("--method", default=Settings.method, help=f"{', '.join(METHODS)} (default: %(default)s)")
    group.add_argument(
        "--levels", metavar="4,3,2,1", help="levels to transform, in order; 0 is the pixels (default: all)"
    )
    group.add_argument("--level-strengths", metavar="1,1,1,1", help="a factor of --strength for each of the levels")
    group.add_argument("--chain", default=Settings.chain, help=f"{' or '.join(CHAINS)} (default: %(default)s)")
    group.add_argument(
        "--grain",
        type=float,
        default=Settings.grain,
        help="noise for brushwork in smooth areas, 0 to 2 (default: %(default)s)",
    )
    group.add_argument("--seed", type=int, default=Settings.seed, help="chooses that noise (default: %(default)s)")


def _batch(command: Parser) -> None:
    group = command.add_argument_group("files")
    group.add_argument("--format", type=_suffix, help=f"{NAMES} (default: the input's for stylize, png for run)")
    group.add_argument(
        "--quality", type=_ranged(int, 1, 100), default=DEFAULT_QUALITY, help="of lossy formats (default: %(default)s)"
    )
    group.add_argument("--max-size", type=_count, metavar="PIXELS", help="reduce pictures to this long side first")
    group.add_argument(
        "--max-pixels",
        type=_ranged(float, 1),
        default=MAX_PIXELS,
        metavar="N",
        help="refuse larger files (default: %(default).0e)",
    )
    group.add_argument("--limit", type=_count, metavar="N", help="take the first N pictures only")
    group.add_argument("--dry-run", action="store_true", help="list what would be written, and write nothing")
    _overwrite(group)
    group.add_argument("--fail-fast", action="store_true", help="stop at the first failure")
    group.add_argument("--report", action="store_true", help="write OUTPUT/wct-report.html, with before and after")
    group.add_argument(
        "--ray",
        nargs="?",
        const="local",
        metavar="ADDRESS",
        help="run on Ray: on this machine, or on the cluster at ADDRESS",
    )
    group.add_argument(
        "--ray-cores",
        type=_count,
        default=4,
        metavar="N",
        help="cores per Ray worker without a GPU (default: %(default)s)",
    )


def _stylize(command: Parser) -> None:
    """paint pictures, or whole folders, in a style"""
    command.usage = "wct stylize INPUT... --style STYLE... -o OUTPUT [options]"
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    command.add_argument(
        "--style", nargs="+", action="extend", default=[], help=f"{STYLE_HELP}; several give a subfolder each"
    )
    _output(command, "OUTPUT", "a folder, or a file name for a single picture")
    command.add_argument("--strength", type=float, default=Settings.strength, help="0 to 1 (default: %(default)s)")
    command.add_argument(
        "--stroke-size",
        type=float,
        default=Settings.stroke_size,
        metavar="SCALE",
        help="2 doubles the strokes; at 1 (default) a large picture looks like its preview; 0 is pixel for pixel",
    )
    command.add_argument("--keep-colors", action="store_true", help="keep the picture's own colours")
    command.add_argument("--photo", action="store_true", help="take colour and light only, with no distortion")
    group = command.add_argument_group("masks, blends and frames")
    group.add_argument("--mask", type=Path, help="paint only where this picture is white")
    group.add_argument(
        "--region",
        nargs=2,
        action="append",
        default=[],
        dest="regions",
        metavar=("MASK", "STYLE"),
        help="another style within a mask; may be repeated",
    )
    group.add_argument("--style-mask", type=Path, metavar="MASK", help="take the style only from where this is white")
    group.add_argument(
        "--blend", nargs="+", type=float, metavar="WEIGHT", help="mix the styles into one, with these weights"
    )
    group.add_argument(
        "--statistics",
        default=Settings.statistics,
        help="for frames of a clip: frame (default), pooled (over 12 of a folder's), or one frame's number from 0",
    )
    _transform(command)
    _batch(command)
    _machine(command)


def _run(command: Parser) -> None:
    """run a ComfyUI workflow over pictures or folders, without ComfyUI"""
    command.usage = "wct run WORKFLOW INPUT... -o OUTPUT [options]"
    command.add_argument(
        "workflow", type=Path, metavar="WORKFLOW", help="editor or API JSON, or a PNG saved by ComfyUI"
    )
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    _output(command, "OUTPUT", "a folder, or a file name for a single picture")
    command.add_argument("--content", metavar="NODE", help="id or title of the Load Image that gets the inputs")
    command.add_argument(
        "--set",
        action="append",
        default=[],
        dest="changes",
        metavar="NODE.INPUT=VALUE",
        help="change a value; may be repeated",
    )
    command.add_argument(
        "--input-dir", type=Path, metavar="DIR", help="holds the workflow's other pictures (default: its folder)"
    )
    command.add_argument(
        "--models-dir", type=Path, metavar="DIR", help="models and styles/, laid out like ComfyUI's models/wct"
    )
    _batch(command)
    _machine(command, model=False)


def _score(command: Parser) -> None:
    """print the paper's table of scores for a pair"""
    _pair(command)
    command.add_argument("--levels", metavar="4,3,2,1", help="(default: all)")
    command.add_argument("--json", action="store_true", help="print JSON")
    _machine(command)


def _compare(command: Parser) -> None:
    """draw a sheet of every method with its score"""
    _pair(command)
    _output(command, "SHEET.png", "the sheet")
    command.add_argument("--strength", type=float, default=Settings.strength, help="0 to 1 (default: %(default)s)")
    _overwrite(command)
    _transform(command, method=False)
    _machine(command)


def _style(command: Parser) -> None:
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
    command.add_argument("--max-size", type=_count, metavar="PIXELS", help="reduce pictures to this long side first")
    command.add_argument("--no-pictures", action="store_true", help="statistics only: small, but for this model alone")
    _overwrite(command)
    _machine(command)


def _texture(command: Parser) -> None:
    """grow a style's texture from noise"""
    command.add_argument("style", metavar="STYLE", help=STYLE_HELP)
    _output(command, "PICTURE", "the texture")
    command.add_argument("--width", type=_count, default=1024, help="(default: %(default)s)")
    command.add_argument("--height", type=_count, default=1024, help="(default: %(default)s)")
    command.add_argument(
        "--stroke-size", type=float, default=Settings.stroke_size, metavar="SCALE", help="magnifies the texture"
    )
    _overwrite(command)
    _transform(command)
    _machine(command)


def _whiten(command: Parser) -> None:
    """fit the five whitenings to small pictures or patches, and draw them"""
    command.add_argument("folder", type=Path, metavar="FOLDER", help="pictures; larger ones are cut into patches")
    _output(command, "DIR", "gets the matrices and three sheets")
    command.add_argument(
        "--side", type=_ranged(int, 2, 48), default=32, help="of a patch, in pixels (default: %(default)s)"
    )
    command.add_argument("--patches", type=_count, default=50_000, help="about how many to take (default: %(default)s)")
    command.add_argument("--seed", type=_ranged(int, 0, MAX_SEED), default=0, help="chooses them")
    _overwrite(command)


def _models(command: Parser) -> None:
    """list, pull, import or push models"""
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    actions.add_parser("list", help="the bundled model and the pulled ones")
    actions.add_parser("pull", help="fetch a model from the Hub").add_argument("name", metavar="OWNER/REPO[@REVISION]")
    classic = actions.add_parser("import", help="convert Li's or AdaIN's .pth files")
    classic.add_argument("folder", type=Path, metavar="FOLDER")
    _output(classic, "DIR", "the model folder to write")
    _overwrite(classic)
    push = actions.add_parser("push", help="publish a model, with its card, on the Hub")
    push.add_argument("model", metavar="MODEL", help=f"{DEFAULT_MODEL} or a model folder")
    push.add_argument("name", metavar="OWNER/REPO[@BRANCH]")
    push.add_argument("--private", action="store_true", help="if the repository is new, make it private")


def _train(command: Parser) -> None:
    """train a model; the same command resumes it"""
    command.add_argument("data", type=Path, metavar="FOLDER", help="pictures; for compact, in photos/ and paintings/")
    _output(command, "DIR", "gets the model, a checkpoint and samples.png")
    command.add_argument("--recipe", choices=("compact", "paper"), default="compact", help="(default: %(default)s)")
    command.add_argument("--seed", type=_ranged(int, 0, MAX_SEED), default=0)
    command.add_argument("--device", default="auto", help="auto (default), cpu, cuda")
    compact, paper = (command.add_argument_group(f"the {name} recipe") for name in ("compact", "paper"))
    compact.add_argument(
        "--teacher", type=Path, metavar="FOLDER", help="holds Li's vgg_normalised_conv3_1.pth (required)"
    )
    compact.add_argument(
        "--deep-teacher", type=Path, metavar="FILE", help="Collaborative Distillation's level-4 encoder"
    )
    paper.add_argument(
        "--encoder",
        default=VGG19_REPOSITORY,
        help="a Hub VGG-19 in torchvision's layout, or an imported model's folder (default: %(default)s)",
    )
    paper.add_argument("--levels", default="4,3,2,1", help="the decoders to train (default: %(default)s)")
    paper.add_argument(
        "--upsample", action="store_true", help="upsample, as Li et al. do, in place of transposed convolutions"
    )
    for group, options in ((compact, CompactOptions), (paper, PaperOptions)):
        for field in fields(options):
            kind = _ranged(type(field.default), 1 if type(field.default) is int and field.default else 0)
            group.add_argument(
                f"--{field.name.replace('_', '-')}",
                type=kind,
                default=field.default,
                metavar="N",
                help=f"{field.metadata['help']} (default: %(default)s)",
            )
