"""From a style's name to its files."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..basics.storage import exists, file_hash, hashed
from ..basics.versions import Document
from ..images.files import pictures_in
from .files import PRESETS, SUFFIX, preset_names, preset_path


@dataclass(frozen=True, eq=False)
class Named:
    """A style as it was given: the `value` to analyse, its `name`, and its `files`, perhaps of a `folder`.

    One from a look file has the `origin` that was its `credit` when that was saved.
    """

    value: Any
    name: str
    files: tuple[Path, ...] = ()
    folder: Path | None = None
    origin: Document | None = None

    @staticmethod
    def of(value: Any, leave_out: Path | None = None) -> Named:
        """What lies in the folder `leave_out` is no part of a folder of pictures."""
        if not isinstance(value, str | os.PathLike):
            return value if isinstance(value, Named) else Named(value, bare(value))
        files, folder = style_files(value, leave_out), path if (path := style_path(value)).is_dir() else None
        return Named(files if folder and leave_out else value, bare(value), tuple(files), folder)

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
        return self.origin or {"name": self.name, "sha256": self.sha256, "preset": preset}


def bare(value: object) -> str:
    """A file goes by its name alone, since results are passed on to others. What has no name is PICTURE."""
    name = value if isinstance(value, str | int | os.PathLike) else getattr(value, "name", None)
    return os.path.basename(os.path.abspath(str(name))) if name else "PICTURE"


def style_files(name: str | os.PathLike[str], leave_out: Path | None = None) -> list[Path]:
    path = style_path(name)
    return pictures_in(path, leave_out) if path.is_dir() else [path]


def style_path(name: str | os.PathLike[str]) -> Path:
    """A preset's bare name means the preset, or a folder of results named after it would take its place.

    Presets with pictures are younger than some users' own files of the same name, which therefore come first.
    """
    if name in preset_names():
        preset = preset_path(str(name))
        own = preset.suffix != SUFFIX and os.path.exists(name) and not any(Path(name).glob("wct-record.*"))
        return Path(name) if own else preset
    return Path(name) if exists(name) else preset_path(str(name))
