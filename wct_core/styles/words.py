"""The words for styles: presets, works, painters and media, in any of their usual spellings."""

import difflib
import os
import re
from pathlib import Path

from ..basics.errors import WCTError
from ..basics.names import BUILTIN, word_in
from ..basics.storage import exists
from ..images.files import RECORD
from ..works.catalogue import Choice, Work, key, plain_words, spellings
from ..works.store import is_here
from .files import SUFFIX, preset_names, preset_path

NEAR, MOST_NEAR, LONGEST = 0.7, 4, 100


def _names() -> dict[str, str]:
    """By the keys of their spellings. A preset keeps its name, even if that is a medium too."""
    return spellings() | {key(name): name for name in preset_names()}


class _Words:
    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and not _is_path(text) and key(text) in _names()


WORDS = _Words()


def _is_path(text: str) -> bool:
    return len(text) > LONGEST or bool(re.search(r"[/\\]|^\.|\S\.\w{3,}$", text) and not re.match(r"(\w\. ?){2}", text))


def style_word(name: str | os.PathLike[str], output: Path | None = None) -> str | None:
    """The name that it is a spelling of, or None for a file that is there.

    A batch names its subfolders after its styles, so those of its own `output` are not taken for styles.
    """
    ours = [output, output / name] if output and os.path.isfile(output / RECORD) else []
    if word := word_in(name, WORDS, "style", ours):
        return _names()[key(word)]
    if not exists(name):
        raise no_style(os.fspath(name))
    return None


def rejoined(words: list[str]) -> list[str]:
    """One name, if the shell took it apart for want of quotes, as in `--style Van Gogh`."""
    name = " ".join(words)
    return [name] if name in WORDS and not any(map(os.path.lexists, words)) else words


def nearest(text: str) -> list[str]:
    """The names that it is nearly a spelling of, or that it holds or is a part of."""
    names, own = _names(), key(text.removeprefix(BUILTIN)[:LONGEST])
    keys = difflib.get_close_matches(own, names, 2 * MOST_NEAR, NEAR)
    keys += [each for each in map(key, plain_words(text)) if each in names]
    keys += [each for each in names if len(own) > 3 and own in each]
    return list(dict.fromkeys(names[each] for each in keys))[:MOST_NEAR]


def no_style(name: str) -> WCTError:
    near = [] if _is_path(name) else nearest(name)
    advice = f"Did you mean {' or '.join(near)}?" if near else f"Presets: {', '.join(preset_names())}."
    return WCTError(
        f"There is no style file, picture or preset named {name!r}. {advice} `wct style --list` names the painters, "
        "media and works too."
    )


def not_downloaded(work: Work, choice: Choice, cause: Exception) -> WCTError:
    drawn = [name for name in preset_names() if preset_path(name).suffix != SUFFIX]
    alike = [each.name for each in choice.works if is_here(each)] + [name for name in drawn if choice.name in name]
    alike += ["morisot"]
    what = f"{choice.name} needs {work.name}, which" if choice.name != work.name else work.name
    return WCTError(
        f"{what} is not downloaded, since {cause}. With a network, try again, or fetch it ahead with "
        f"`wct style --download {choice.name}`. These need no download: {', '.join(alike)} and the presets."
    )
