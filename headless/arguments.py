"""The command line's grammar. It imports nothing heavy, and takes its defaults from the core."""

import argparse
from collections.abc import Container, Sequence
from dataclasses import fields
from itertools import takewhile
from pathlib import Path
from typing import Any

from .. import __version__
from ..wct_core.basics.checks import DEFAULT_MODEL, MAX_PIXELS, PRECISIONS, SELECTIONS
from ..wct_core.images.formats import DEFAULT_QUALITY, NAMES, VIDEO_NAMES
from ..wct_core.looks.settings import DECLARED, LUT_SIZE, MAX_SEED
from ..wct_core.looks.ways import SHEET_SETTINGS, SHEET_WAYS, WAYS, Way, offered_by
from ..wct_core.training.options import VGG19_REPOSITORY, CompactOptions, PaperOptions
from . import values

Parser = argparse.ArgumentParser
REPEATED: dict[str, Any] = {"action": "append", "default": []}
STYLE_HELP = "a picture, a folder of pictures to pool, a style file, or a preset (see `wct style --list`)"


def parser() -> Parser:
    root = Parser(prog="wct", description="Whitening-and-colouring style transfer.", allow_abbrev=False)
    root.add_argument("--version", action="version", version=f"wct {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, way in WAYS.items():
        _pictures(commands.add_parser(name, help=way.summary, description=way.summary, allow_abbrev=False), way)
    for declare in (_sheet, _select, _run, _style, _texture, _lut, _score, _compare, _whiten, _models, _train):
        summary = declare.__doc__ or ""
        declare(commands.add_parser(declare.__name__[1:], help=summary, description=summary, allow_abbrev=False))
    return root


def parsed(argv: Sequence[str]) -> argparse.Namespace:
    """With `typed`: the names of the options that were given, and not left at their defaults."""
    flags = [word[2:].partition("=")[0] for word in takewhile("--".__ne__, argv) if word.startswith("--")]
    typed = {flag.removeprefix("no-").replace("-", "_") for flag in flags}
    root = parser()
    [commands] = (each.choices for each in root._actions if isinstance(each.choices, dict))
    own = commands.get(argv[0]) if argv else None
    for flag in (f"--{each}" for each in flags if own and f"--{each}" not in own._option_string_actions):
        if others := [f"`wct {name}`" for name, each in commands.items() if flag in each._option_string_actions]:
            root.exit(2, f"wct: {argv[0]} has no {flag}. Leave it out, or use {' or '.join(others)}.\n")
    return root.parse_args(argv, argparse.Namespace(typed=typed))


def _valued(group: Any, flag: str, kind: Any, default: Any, help: str, metavar: str | None = "N") -> None:
    group.add_argument(flag, type=kind, default=default, metavar=metavar, help=f"{help} (default: %(default)s)")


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
        _valued(group, "--model", str, DEFAULT_MODEL, "a folder, or owner/repo[@revision] on the Hub", "MODEL")
    group.add_argument("--device", default="auto", help="auto (default), cpu, cuda, cuda:1, mps")
    group.add_argument("--precision", default="auto", help=f"{', '.join(PRECISIONS)}; auto is the fastest native one")
    group.add_argument("--max-memory", metavar="SIZE", help="bound on working memory, such as 2G; sets the tile size")


def _settings(command: Parser, names: Container[str], switch: Any = "store_true") -> None:
    """A flag for each of these settings."""
    main, advanced = command.add_argument_group("the look"), command.add_argument_group("finer control")
    for key, setting in (each for each in DECLARED.items() if each[0] in names):
        default, flag, group = setting.default, f"--{key.replace('_', '-')}", advanced if setting.advanced else main
        if key == "motion":
            group.add_argument(
                flag, action=argparse.BooleanOptionalAction, help=f"{setting.help} (default: for videos)"
            )
        elif isinstance(default, bool):
            group.add_argument(flag, action=switch, default=False, help=setting.help)
        elif default is None:
            group.add_argument(flag, metavar="LIST", help=setting.help)
        else:
            allowed = ", ".join(setting.choices) or "{:.10g} to {:.10g}".format(*setting.range)
            _valued(
                group, flag, type(default), default, f"{setting.help} ({allowed})", None if setting.choices else "N"
            )


def _batch(command: Parser, formats: str) -> None:
    group = command.add_argument_group("files")
    group.add_argument(
        "--format",
        type=values.file_suffix,
        help=f"{NAMES} {formats}",
    )
    _valued(group, "--quality", values.ranged(int, 1, 100), DEFAULT_QUALITY, "of lossy formats")
    group.add_argument(
        "--max-size", type=values.count, metavar="PIXELS", help="reduce pictures to this long side first"
    )
    _valued(group, "--max-pixels", values.ranged(float, 1), MAX_PIXELS, "refuse larger files")
    group.add_argument("--limit", type=values.count, metavar="N", help="take the first N pictures only")
    group.add_argument("--dry-run", action="store_true", help="list what would be written, and write nothing")
    _overwrite(group)
    group.add_argument("--fail-fast", action="store_true", help="stop at the first failure")
    group.add_argument("--report", action="store_true", help="write OUTPUT/wct-report.html, with before and after")
    group.add_argument("--ray", nargs="?", const="local", metavar="ADDRESS", help="run on Ray: here, or on a cluster")
    _valued(group, "--ray-cores", values.count, 4, "cores per Ray worker without a GPU")


def _pictures(command: Parser, way: Way) -> None:
    command.usage = f"wct {way.name} INPUT... --style STYLE... -o OUTPUT [options]"
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, videos, or folders to search")
    command.add_argument(
        "--style", nargs="+", action="extend", default=[], help=f"{STYLE_HELP}; several give a subfolder each"
    )
    _output(command, "OUTPUT", "a folder, or a file name for a single picture or video")
    _settings(command, offered_by(way.name), argparse.BooleanOptionalAction)  # --no-... overrides a kept look
    group = command.add_argument_group("looks to keep")
    help = "take the style and the settings from a look file or an earlier result; other options override them"
    group.add_argument("--look", type=Path, metavar="FILE", help=help)
    help = "write the style and the settings to one file, such as NAME.look; INPUT and OUTPUT may be left out"
    group.add_argument("--save-look", type=Path, action=values.Alone, metavar="FILE", help=help)
    group = command.add_argument_group("masks and blends")
    help = "paint only where this is white. A mask is a picture, a folder of masks named like the photos, or one of"
    group.add_argument("--mask", type=Path, help=f"{help}: {', '.join(SELECTIONS)}")
    if way.pieces:
        group.add_argument("--faithful", type=Path, metavar="MASK", help="keep to the photo where this is white")
    help = "other settings within a mask: strength, opacity, color_amount, feather, invert_mask, style; may be repeated"
    group.add_argument("--within", nargs="+", **REPEATED, dest="regions", metavar=("MASK", "SETTING=VALUE"), help=help)
    help = "another style within a mask; may be repeated"
    group.add_argument(
        "--region", nargs=2, action=values.Region, default=[], dest="regions", metavar=("MASK", "STYLE"), help=help
    )
    group.add_argument("--style-mask", type=Path, metavar="MASK", help="take the style only from where this is white")
    group.add_argument(
        "--blend", nargs="+", type=float, metavar="WEIGHT", help="mix the styles into one, with these weights"
    )
    group = command.add_argument_group("video")
    group.add_argument("--videos", action="store_true", help="also paint the videos in folders")
    group.add_argument(
        "--start", type=values.seconds, default=0, metavar="TIME", help="begin here, in seconds or as 1:30"
    )
    group.add_argument("--duration", type=values.length, metavar="TIME", help="paint only so much")
    _batch(command, f"(default: the input's); for videos, {VIDEO_NAMES} (default: mp4)")
    _machine(command)


def _sheet(command: Parser) -> None:
    """draw a photo in many styles or settings, to choose a look"""
    command.usage = "wct sheet PHOTO -o SHEET [--style STYLE...] [--vary SETTING VALUE...] [options]"
    command.add_argument("content", type=Path, metavar="PHOTO", help="a picture, or a video for its middle frame")
    _output(command, "SHEET", "a picture's name")
    command.add_argument("--style", nargs="+", action="extend", help=f"{STYLE_HELP} (default: every preset)")
    help = "a column for each value, such as --vary abstraction 0 0.5 1"
    command.add_argument("--vary", nargs="+", action="append", default=[], metavar=("SETTING", "VALUE"), help=help)
    help = "auto (default) paints the styles that have a picture, and stylizes the others"
    command.add_argument("--way", choices=SHEET_WAYS, default="auto", help=help)
    command.add_argument("--mask", type=Path, help="paint only where this is white")
    _overwrite(command)
    command.add_argument("--statistics", type=Path, metavar="PICTURE", help="measure this photo instead")
    _settings(command, SHEET_SETTINGS)
    _machine(command)


def _select(command: Parser) -> None:
    """write masks of the subject, background, faces, skin or sky, for pictures or whole folders"""
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    command.add_argument("what", type=str.lower, choices=SELECTIONS, metavar="WHAT", help=", ".join(SELECTIONS))
    _output(command, "OUTPUT", "a folder, or a file name for a single picture")
    _batch(command, "(default: png)")
    _machine(command, model=False)


def _lut(command: Parser) -> None:
    """write the grade that `stylize --levels 0` gives a photo, as a .cube file for other programs"""
    command.add_argument("content", type=Path, metavar="CONTENT", help="a picture, or a video for its middle frame")
    command.add_argument("--style", required=True, help=STYLE_HELP)
    _output(command, "NAME.cube", "the look-up table")
    _valued(command, "--size", values.ranged(int, 2, 129), LUT_SIZE, "points along each side")
    _overwrite(command)
    _settings(command, offered_by("lut"))
    _machine(command)


def _run(command: Parser) -> None:
    """run a ComfyUI workflow over pictures or folders, without ComfyUI"""
    command.usage = "wct run WORKFLOW INPUT... -o OUTPUT [options]\n       wct run WORKFLOW --list"
    command.add_argument(
        "workflow", type=Path, metavar="WORKFLOW", help="editor or API JSON, or a PNG saved by ComfyUI"
    )
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    _output(command, "OUTPUT", "a folder, or a file name for a single picture")
    command.add_argument("--content", metavar="NODE", help="id or title of the Load Image that gets the inputs")
    command.add_argument("--list", action=values.Alone, nargs=0, default=False, help="only show what can be set")
    help = "change a value; NODE is an id, a title, or a class for all its nodes"
    command.add_argument("--set", **REPEATED, dest="changes", metavar="NODE.INPUT=VALUE", help=help)
    help = f"in place of the workflow's own: {STYLE_HELP}; several give a subfolder each"
    command.add_argument("--style", nargs="+", action="extend", default=[], help=help)
    command.add_argument("--style-node", metavar="NODE", help="which style to replace, if the workflow has several")
    command.add_argument(
        "--input-dir", type=Path, metavar="DIR", help="holds the workflow's other pictures (default: its folder)"
    )
    command.add_argument(
        "--models-dir", type=Path, metavar="DIR", help="models and styles/, laid out like ComfyUI's models/wct"
    )
    _batch(command, "(default: png)")
    _machine(command, model=False)


def _score(command: Parser) -> None:
    """print the paper's table of scores for a pair"""
    _pair(command)
    _settings(command, offered_by("score"))
    command.add_argument("--json", action="store_true", help="print JSON")
    _machine(command)


def _compare(command: Parser) -> None:
    """draw a sheet of every method with its score"""
    _pair(command)
    _output(command, "SHEET.png", "the sheet")
    _overwrite(command)
    _settings(command, offered_by("compare"))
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
    command.add_argument(
        "--max-size", type=values.count, metavar="PIXELS", help="reduce pictures to this long side first"
    )
    command.add_argument("--no-pictures", action="store_true", help="statistics only: small, but for this model alone")
    _overwrite(command)
    _machine(command)


def _texture(command: Parser) -> None:
    """grow a style's texture from noise"""
    command.add_argument("style", metavar="STYLE", help=STYLE_HELP)
    _output(command, "PICTURE", "the texture")
    command.add_argument("--width", type=values.count, default=1024, help="(default: %(default)s)")
    command.add_argument("--height", type=values.count, default=1024, help="(default: %(default)s)")
    _overwrite(command)
    _settings(command, offered_by("texture"))
    _machine(command)


def _whiten(command: Parser) -> None:
    """fit the five whitenings to small pictures or patches, and draw them"""
    command.add_argument("folder", type=Path, metavar="FOLDER", help="pictures; larger ones are cut into patches")
    _output(command, "DIR", "gets the matrices and three sheets")
    _valued(command, "--side", values.ranged(int, 2, 48), 32, "of a patch, in pixels")
    _valued(command, "--patches", values.count, 50_000, "about how many to take")
    command.add_argument("--seed", type=values.ranged(int, 0, MAX_SEED), default=0, help="chooses them")
    _overwrite(command)


def _models(command: Parser) -> None:
    """list, pull, import or push models"""
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="the bundled model, the pulled ones, and those in a folder")
    listing.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="such as ComfyUI's models/wct")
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
    _valued(paper, "--encoder", str, VGG19_REPOSITORY, help, "MODEL")
    paper.add_argument("--levels", default="4,3,2,1", help="the decoders to train (default: %(default)s)")
    paper.add_argument(
        "--upsample", action="store_true", help="upsample, as Li et al. do, in place of transposed convolutions"
    )
    for group, options in ((compact, CompactOptions), (paper, PaperOptions)):
        for field in fields(options):
            kind = values.ranged(type(field.default), 1 if type(field.default) is int and field.default else 0)
            _valued(group, f"--{field.name.replace('_', '-')}", kind, field.default, field.metadata["help"])
