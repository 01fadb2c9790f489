"""The commands that paint. Each is named after its function, whose docstring is its help."""

import argparse
from pathlib import Path

from ...wct_core.basics.checks import SELECTIONS
from ...wct_core.images.formats import VIDEO_NAMES
from ...wct_core.looks.settings import LUT_SIZE
from ...wct_core.looks.ways import SHEET_SETTINGS, SHEET_WAYS, Way, offered_by
from . import flags, values
from .flags import REPEATED, STYLE_HELP, Parser

CLIP_HELP = "a video, or a folder of frames"
MASK_HELP = (
    "paint only where this is white. A mask is a picture, a folder of masks named like the photos, a video or a folder "
    f"of frames for a video, or one of: {', '.join(SELECTIONS)}"
)


def pictures(command: Parser, way: Way) -> None:
    command.usage = f"wct {way.name} INPUT... --style STYLE... -o OUTPUT [options]"
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, videos, or folders to search")
    command.add_argument(
        "--style", nargs="+", action="extend", default=[], help=f"{STYLE_HELP}; several give a subfolder each"
    )
    flags.output(command, "OUTPUT", "a folder, or a file name for a single picture or video")
    flags.settings(command, offered_by(way.name), argparse.BooleanOptionalAction)  # --no-... overrides a kept look
    group = command.add_argument_group("looks to keep")
    help = "take the style and the settings from a look file or an earlier result; other options override them"
    group.add_argument("--look", type=Path, metavar="FILE", help=help)
    help = "leave out the masks and regions of that look"
    group.add_argument("--no-look-masks", dest="look_masks", action="store_false", help=help)
    help = "write the style and the settings to one file, such as NAME.look; INPUT and OUTPUT may be left out"
    group.add_argument("--save-look", type=Path, action=values.Alone, metavar="FILE", help=help)
    group = command.add_argument_group("masks and blends")
    group.add_argument("--mask", help=MASK_HELP)
    if way.pieces:
        group.add_argument("--faithful", metavar="MASK", help="keep to the photo where this is white")
        help = "repaint only the --mask of an earlier result, which gives the look too; or of a folder of results"
        group.add_argument("--onto", type=Path, metavar="RESULT", help=help)
    help = "other settings within a mask: strength, opacity, color_amount, feather, invert_mask, style; may be repeated"
    group.add_argument("--within", nargs="+", **REPEATED, dest="regions", metavar=("MASK", "SETTING=VALUE"), help=help)
    help = "another style within a mask; may be repeated"
    group.add_argument(
        "--region", nargs=2, action=values.Region, default=[], dest="regions", metavar=("MASK", "STYLE"), help=help
    )
    group.add_argument("--style-mask", metavar="MASK", help="take the style only from where this is white")
    group.add_argument(
        "--blend", nargs="+", type=float, metavar="WEIGHT", help="mix the styles into one, with these weights"
    )
    group = command.add_argument_group("video")
    group.add_argument("--videos", action="store_true", help="also paint the videos in folders")
    group.add_argument(
        "--start", type=values.seconds, default=0, metavar="TIME", help="begin here, in seconds or as 1:30"
    )
    group.add_argument("--duration", type=values.length, metavar="TIME", help="paint only so much")
    flags.batch(command, f"(default: the input's); for videos, {VIDEO_NAMES} (default: mp4)")
    flags.machine(command)
    command.set_defaults(model=None)  # a kept look asks for its own


def propagate(command: Parser) -> None:
    """spread painted frames over a video or a folder of frames"""
    command.usage = "wct propagate CLIP (--key N=PICTURE... | --keys FOLDER) -o OUTPUT [options]"
    command.add_argument("inputs", nargs=1, type=Path, metavar="CLIP", help=CLIP_HELP)
    help = "frame N, counted from 0, as it was painted; where it is transparent, the clip shows"
    command.add_argument(
        "--key", nargs="+", type=values.key, action="extend", default=[], metavar="N=PICTURE", help=help
    )
    help = "painted frames, each named with its number: from 0 in a video, or as in the frames' own names"
    command.add_argument("--keys", type=Path, metavar="FOLDER", help=help)
    flags.output(command, "OUTPUT", "a folder, or a file name for a video")
    command.add_argument("--mask", help=MASK_HELP)
    flags.batch(command, f"(default: the frames'); for a video, {VIDEO_NAMES} (default: mp4)")
    flags.machine(command)


def keyframes(command: Parser) -> None:
    """save the frames of a clip that are worth painting, named for `wct propagate --keys`"""
    command.add_argument("inputs", nargs=1, type=Path, metavar="CLIP", help=CLIP_HELP)
    flags.output(command, "FOLDER", "gets the frames")
    help = "save these instead, counted from 0"
    command.add_argument("--frames", nargs="+", type=values.ranged(int, 0), default=[], metavar="N", help=help)
    flags.overwrite(command)
    flags.machine(command)


def sheet(command: Parser) -> None:
    """draw a photo in many styles or settings, to choose a look"""
    command.usage = "wct sheet PHOTO -o SHEET [--style STYLE...] [--vary SETTING VALUE...] [options]"
    command.add_argument("content", type=Path, metavar="PHOTO", help="a picture, or a video for its middle frame")
    flags.output(command, "SHEET", "a picture's name")
    command.add_argument(
        "--style", nargs="+", action="extend", help=f"{STYLE_HELP} (default: all that need no download)"
    )
    help = "a column for each value, such as --vary abstraction 0 0.5 1"
    command.add_argument("--vary", nargs="+", action="append", default=[], metavar=("SETTING", "VALUE"), help=help)
    help = "auto (default) paints the styles that have a picture, and stylizes the others"
    command.add_argument("--way", choices=SHEET_WAYS, default="auto", help=help)
    command.add_argument("--mask", help="paint only where this is white")
    flags.overwrite(command)
    command.add_argument("--statistics", type=Path, metavar="PICTURE", help="measure this photo instead")
    flags.settings(command, SHEET_SETTINGS)
    flags.machine(command)


def select(command: Parser) -> None:
    """write masks of the subject, background, faces, skin, hair, clothes or sky, for pictures or whole folders"""
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    command.add_argument("what", type=str.lower, choices=SELECTIONS, metavar="WHAT", help=", ".join(SELECTIONS))
    flags.output(command, "OUTPUT", "a folder, or a file name for a single picture")
    flags.batch(command, "(default: png)")
    flags.machine(command, model=False)


def lut(command: Parser) -> None:
    """write the grade that `stylize --levels 0` gives a photo, as a .cube file for other programs"""
    command.add_argument("content", type=Path, metavar="CONTENT", help="a picture, or a video for its middle frame")
    command.add_argument("--style", required=True, help=STYLE_HELP)
    flags.output(command, "NAME.cube", "the look-up table")
    flags.valued(command, "--size", values.ranged(int, 2, 129), LUT_SIZE, "points along each side")
    flags.overwrite(command)
    flags.settings(command, offered_by("lut"))
    flags.machine(command)


def run(command: Parser) -> None:
    """run a ComfyUI workflow over pictures or folders, without ComfyUI"""
    command.usage = "wct run WORKFLOW INPUT... -o OUTPUT [options]\n       wct run WORKFLOW --list"
    command.add_argument(
        "workflow", type=Path, metavar="WORKFLOW", help="editor or API JSON, or a PNG saved by ComfyUI"
    )
    command.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or folders to search")
    flags.output(command, "OUTPUT", "a folder, or a file name for a single picture")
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
    flags.batch(command, "(default: png)")
    flags.machine(command, model=False)
