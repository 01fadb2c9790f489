"""Packages that may be missing or too old, as in a stock ComfyUI, and the command that installs one."""

import importlib
import re
import sys
from importlib.metadata import version
from typing import Any

from .errors import WCTError

_ON_NUMPY = ("opencv-python-headless", "imagecodecs", "tifffile")  # their newest releases would replace NumPy 1


class MissingPackage(WCTError):
    """The message ends in the command that installs it."""


def required(module: str, package: str, purpose: str, least: str = "") -> Any:
    """Imports `module`, which pip knows as `package`. `purpose` begins the refusal, as in "Following motion"."""
    try:
        found = importlib.import_module(module)
    except ImportError:
        raise MissingPackage(f"{purpose} needs {package}. {_advice(package, least)}") from None
    if least and _numbers(found.__version__) < _numbers(least):
        raise MissingPackage(
            f"{purpose} needs {package} {least} or later, and this is {found.__version__}. {_advice(package, least)}"
        )
    return found


def _advice(package: str, least: str) -> str:
    """ComfyUI often has a Python of its own, so this one is named. Only double quotes work in cmd.exe."""
    words = [sys.executable, "-m", "pip", "install", f"{package}>={least}" if least else package]
    words += [f"numpy=={version('numpy')}"] if package in _ON_NUMPY else []
    command = " ".join(word if re.fullmatch(r"[\w./\\:=+-]+", word) else f'"{word}"' for word in words)
    return f"Install it with this command, and start again: {command}"


def _numbers(release: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", release)]
