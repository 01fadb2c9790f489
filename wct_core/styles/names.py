"""From a style's name to its files."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..basics.names import BUILTIN, as_file
from ..basics.storage import file_hash, hashed
from ..basics.versions import Document
from ..images.files import pictures_in
from ..works.catalogue import Choice, Work, choices
from ..works.commons import Tick, Unavailable
from ..works.store import fetched, is_forbidden
from .files import PRESETS, SUFFIX, preset_names, preset_path
from .style import Style
from .words import WORDS, not_downloaded, style_word


@dataclass(frozen=True, eq=False)
class Named:
    """A style as it was given: the `value` to analyse, its `name`, and its `files`, perhaps of a `folder`.

    One from a look file has the `origin` that was its `credit` when that was saved.

    A name from the catalogue has a `choice` of works until it is `settled`. Then it has the `work` that it is painted
    from, and the name that was `asked` for; or else the work whose picture it `awaits`.
    """

    value: Any
    name: str
    files: tuple[Path, ...] = ()
    folder: Path | None = None
    origin: Document | None = None
    choice: Choice | None = None
    work: Work | None = None
    asked: str = ""
    awaits: Work | None = None

    @staticmethod
    def of(value: Any, leave_out: Path | None = None) -> Named:
        """What lies in the folder `leave_out` is no part of a folder of pictures. Nothing is downloaded yet."""
        if isinstance(value, Named):
            return value
        if not isinstance(value, str | os.PathLike):
            return Named(value, bare(value), choice=choices().get(value.work) if isinstance(value, Style) else None)
        if not (word := style_word(value, leave_out)):
            path = Path(value)
        elif word in preset_names():
            path = preset_path(word)
        else:
            return Named.choosing(choices()[word])
        files, folder = pictures_in(path, leave_out) if path.is_dir() else [path], path if path.is_dir() else None
        name = path.stem if path.parent == PRESETS else bare(path)
        choice = own if path.suffix == SUFFIX and (own := choices().get(word or "")) and own.kind == "work" else None
        return Named(files if folder and leave_out else path, name, tuple(files), folder, choice=choice)

    @staticmethod
    def choosing(choice: Choice) -> Named:
        """With no statistics to fall back on."""
        return Named(BUILTIN + choice.name, choice.name, choice=choice)

    def settled(self, pieces: bool, subject: Callable[[], str] = lambda: "landscape", tick: Tick = float) -> Named:
        """With the work that suits the photos' `subject`, which is downloaded if need be. Only a way that lays `pieces`
        needs the picture of a work whose statistics we have.
        """
        if not (choice := self.choice):
            return self
        work, held = (
            choice.suited(subject()) if len(choice.works) > 1 else choice.works[0],
            not isinstance(self.value, str),
        )
        if not pieces and work.name in preset_names():
            return replace(self, choice=None) if held else replace(Named.of(preset_path(work.name)), asked=choice.name)
        try:
            return Named.showing(work, fetched(work, tick), choice.name)
        except Unavailable as cause:
            if not held:
                raise not_downloaded(work, choice, cause) from None
            if not is_forbidden():
                warnings.warn(f"{work.name} is not downloaded, since {cause}. Its statistics stand in.", stacklevel=2)
        style = self.value
        value = style.once("no work", lambda: replace(style, work="")) if isinstance(style, Style) else style
        return replace(self, value=value, choice=None, awaits=work)

    @staticmethod
    def showing(work: Work, path: Path, asked: str = "") -> Named:
        return Named(path, work.name, (path,), work=work, asked=asked)

    @property
    def word(self) -> str:
        """Its name as it is typed."""
        return self.name if self.credit["preset"] else as_file(self.name, WORDS)

    @property
    def facts(self) -> Any:
        """What a result depends on. A work is the same work on every machine, though its bytes may differ."""
        return [self.work.commons, self.work.margin] if self.work and self.work.commons else self.files

    @property
    def paths(self) -> list[Path]:
        return [*self.files, *filter(None, [self.folder])]

    @cached_property
    def sha256(self) -> str:
        """Of its file, or of the hashes of several."""
        return "".join(map(file_hash, self.files)) if len(self.files) < 2 else hashed(self.files)

    @property
    def contents(self) -> str:
        """A hash that tells whether it was analysed before. Empty if it has none."""
        if isinstance(self.value, Tensor):
            data = self.value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
            return f"{self.value.shape} {self.value.dtype} {hashlib.sha256(data.data).hexdigest()}"
        return self.sha256 if not self.origin and all(map(Path.is_file, self.files)) else ""

    @property
    def credit(self) -> Document:
        """What a result says of it. A picture that was never a file has no hash."""
        preset = self.files[0].stem if [path.parent for path in self.files] == [PRESETS] else None
        more = {"preset": self.work.name, "work": self.work.credit} if self.work else {"preset": preset}
        more |= {"asked": self.asked} if self.asked not in ("", self.name) else {}
        return self.origin or {"name": self.name, "sha256": self.sha256, **more}


def bare(value: object) -> str:
    """A file goes by its name alone, since results are passed on to others. What has no name is PICTURE."""
    name = value if isinstance(value, str | int | os.PathLike) else getattr(value, "name", None)
    return os.path.basename(os.path.abspath(str(name))) if name else "PICTURE"


def style_files(name: str | os.PathLike[str], leave_out: Path | None = None) -> list[Path]:
    """A work, a painter or a medium has none yet."""
    return list(Named.of(name, leave_out).files)
