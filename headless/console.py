"""Messages for people, on standard error."""

import re
import sys

ALL_DONE, SOME_FAILED, NOT_STARTED, INTERRUPTED = 0, 1, 2, 130
NO_MEMORY = "Out of memory. Lower --max-memory or --max-size."
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object) -> str:
    """Text that is safe on a terminal or a page: no control characters, and no stray bytes from a file name."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(message: object) -> None:
    """Prints above any progress bar."""
    from tqdm import tqdm

    tqdm.write(printable(message), file=sys.stderr)
