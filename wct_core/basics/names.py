"""The one rule for a name that may be a word of ours or a file, such as the mask `subject` or the preset `udnie`."""

import os
from collections.abc import Container, Iterable
from pathlib import Path

from .errors import WCTError

BUILTIN = "builtin:"


def word_in(name: object, words: Container[str], kind: str, outputs: Iterable[Path] = ()) -> str | None:
    """The word that `name` means, or None if it means a file. `kind` is what the words are, for messages.

    `./subject`, `subject/` and any Path are files, and `builtin:subject` is the word. A bare `subject` is the word too,
    and is refused if there is a file or folder of that name, other than the `outputs` of the command itself.
    """
    if not isinstance(name, str):
        return None
    word = canonical(name.removeprefix(BUILTIN))
    if name.startswith(BUILTIN):
        if word not in words:
            raise WCTError(f"There is no built-in {kind} named {word!r}. Check its spelling, or name a file.")
        return word
    if word not in words:
        return None
    if os.path.exists(name) and os.path.realpath(name) not in map(os.path.realpath, outputs):
        thing = "folder" if os.path.isdir(name) else "file"
        raise WCTError(
            f"{name} is both a built-in {kind} and a {thing} here. Write ./{name} for the {thing}, or {BUILTIN}{word} "
            f"for the built-in {kind}."
        )
    return word


def as_file(name: str, words: Container[str]) -> str:
    """A file's bare name, spelt so that it is not taken for one of the `words`."""
    return f"./{name}" if canonical(name) in words else name


def canonical(name: str) -> str:
    return name.strip().lower().replace("_", "-")
