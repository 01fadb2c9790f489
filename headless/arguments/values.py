"""How the values of flags are read."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...wct_core.images.formats import NAMES, VIDEO_NAMES, WRITABLE


def ranged(kind: Callable[[str], Any], least: float, most: float = float("inf")) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not least <= (value := kind(text)) <= most or value == float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not in the range {least:g} to {most:g}")
        return value

    return number


count = ranged(int, 1)


def file_suffix(text: str) -> str:
    if (suffix := "." + text.lower().lstrip(".")) not in WRITABLE:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of: {NAMES}, {VIDEO_NAMES}")
    return suffix


def seconds(text: str) -> float:
    if not re.fullmatch(r"(\d{1,6}:){0,2}\d{0,6}\.?\d{1,9}", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no time such as 2.5, 1:30 or 0:01:30")
    return sum(float(part) * 60.0**n for n, part in enumerate(text.split(":")[::-1]))


def length(text: str) -> float:
    if not (found := seconds(text)):
        raise argparse.ArgumentTypeError("0 would leave nothing to paint")
    return found


class Region(argparse.Action):
    """--region MASK STYLE is --within MASK style=STYLE."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, *_: Any) -> None:
        namespace.regions = [*namespace.regions, [values[0], f"style={values[1]}"]]


class Alone(argparse.Action):
    """An option with which a command needs no inputs and no output."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, *_: Any) -> None:
        setattr(namespace, self.dest, True if self.nargs == 0 else values)
        for action in parser._actions:
            action.required = action.required and action.dest not in ("inputs", "output")


def key(text: str) -> tuple[int, Path]:
    if not (found := re.fullmatch(r"([0-9]{1,9})=(.+)", text, re.DOTALL)):
        raise argparse.ArgumentTypeError(f"{text!r} needs the frame's number first, from 0, as in 12=painted.png")
    return int(found[1]), Path(found[2]).expanduser()  # not every shell expands ~ after =
