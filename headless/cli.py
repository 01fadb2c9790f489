"""The `wct` command: the only place that turns an error into an exit status."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..wct_core.basics.errors import WCTError, out_of_memory
from ..wct_core.basics.storage import unreadable
from ..wct_core.images.files import expanded
from ..wct_core.looks.ways import WAYS
from .arguments import parsed
from .console import INTERRUPTED, NO_MEMORY, NOT_STARTED, say


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parsed(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file name must not crash a narrow console
    # OpenMP threads that spin while they wait would starve the threads that read and write files.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        for name in vars(arguments).keys() & {"inputs", "style", "pictures"}:
            if isinstance(values := getattr(arguments, name), list):
                setattr(arguments, name, [type(value)(each) for value in values for each in expanded(value)])
        for name in vars(arguments).keys() & {"style", "download"}:
            if isinstance(values := getattr(arguments, name), list):
                from ..wct_core.styles.words import rejoined  # it loads torch

                setattr(arguments, name, rejoined(values))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"note: {message}")
            module = "pictures" if arguments.command in WAYS else arguments.command
            return int(import_module(f".commands.{module}", __package__).main(arguments) or 0)
    except WCTError as error:
        say(f"wct: {error}")
    except KeyboardInterrupt:
        say("wct: Interrupted. The same command carries on from here.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"wct: {unreadable(error.filename or 'a file', error)}")
    except (MemoryError, RuntimeError) as error:
        if not out_of_memory(error):
            raise
        say(f"wct: {NO_MEMORY}")
    return NOT_STARTED
