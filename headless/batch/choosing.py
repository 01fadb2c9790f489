"""The one work that a batch is painted from, if a painter or a medium was named."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...wct_core.api.genre import genre_of, sample_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from ...wct_core.looks.look import Look
from ...wct_core.steps.pixels import Pixels
from ...wct_core.styles.names import Named
from ...wct_core.works.catalogue import works
from ..console import say
from .jobs import Source
from .reader import still
from .record import Record


def subject_of(sources: Sequence[Source], engine: Engine, max_pixels: int) -> Callable[[], str]:
    """The photos are read only if it is asked for."""

    def photos() -> Iterator[Pixels]:
        for number in sample_of(len(sources)):
            with contextlib.suppress(WCTError):  # a bad file fails later, alone
                yield Pixels(still(Path(sources[number].path), max_pixels)[None])

    return cache(lambda: genre_of(photos(), engine))


def settled(looks: Sequence[Look], sources: Sequence[Source], output: Path, subject: Callable[[], str]) -> list[Look]:
    """A folder that is painted again keeps its work, whatever photos have joined it."""
    earlier = cache(lambda: _chosen(sources, output))
    pieces = looks[0].way.pieces

    def one(style: Named) -> Named:
        if (choice := style.choice) and len(choice.works) > 1:
            same = tuple(work for work in choice.works if work.name == earlier().get(choice.name))
            style = replace(style, choice=replace(choice, works=same or choice.works))
        return announced(style.settled(pieces, subject))

    return [look.restyled(one) for look in looks]


def announced(style: Named) -> Named:
    if style.asked not in ("", style.name):
        say(f"{style.asked}: painting from {style.name}, {works()[style.name].credit}.")
    return style


def _chosen(sources: Sequence[Source], output: Path) -> dict[str, str]:
    """The work that each name last stood for, in results of these sources."""
    names, found = {os.path.basename(source.path) for source in sources}, dict[str, str]()
    for entry in Record(output).entries() if len(sources) > 1 else ():
        with contextlib.suppress(LookupError, TypeError):
            styles = [*entry["look"]["styles"], *(each["style"] for each in entry["look"]["regions"] if each["style"])]
            if entry["input"] in names:
                found |= {style["asked"]: style["preset"] for style in styles if "asked" in style}
    return found
