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

from ..basics.names import as_file, word_in
from ..basics.storage import exists, file_hash, hashed
from ..basics.versions import Document
from ..images.files import RECORD, pictures_in
from .files import PRESETS, no_style, preset_names, preset_path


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
        path = style_path(value, leave_out)
        files, folder = style_files(path, leave_out), path if path.is_dir() else None
        name = path.stem if path.parent == PRESETS else bare(path)
        return Named(files if folder and leave_out else path, name, tuple(files), folder)

    @property
    def word(self) -> str:
        """Its name as it is typed."""
        return self.name if self.credit["preset"] else as_file(self.name, preset_names())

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
    path = style_path(name, leave_out)
    return pictures_in(path, leave_out) if path.is_dir() else [path]


def style_path(name: str | os.PathLike[str], output: Path | None = None) -> Path:
    """A batch names its subfolders after its styles, so those of its own `output` are not taken for styles."""
    ours = [output, output / name] if output and os.path.isfile(output / RECORD) else []
    if preset := word_in(name, preset_names(), "style", ours):
        return preset_path(preset)
    if not exists(name):
        raise no_style(os.fspath(name))
    return Path(name)
