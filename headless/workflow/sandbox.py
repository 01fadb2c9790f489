"""The host that a shared workflow gets: it reaches only the folders that the user named, and never the network."""

import itertools
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...nodes import host
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.privacy import without_paths
from ...wct_core.basics.storage import confined
from ...wct_core.engine.devices import choose_dtype
from ...wct_core.engine.engine import Engine
from ...wct_core.images.picture import Picture
from ...wct_core.images.read import noted, read_picture
from ...wct_core.styles.names import bare
from ...wct_core.styles.words import WORDS
from .loading import as_comfyui_loads


@dataclass
class Sandbox(host.Host):
    """`trusted` are the values that the user typed with --set, which may name anything. `given` are the
    styles of --style, by the names that the graph knows them by.
    """

    inputs: Path
    models_folder: Path | None
    output: Path
    max_pixels: int
    base: Engine
    trusted: set[str] = field(default_factory=set)
    given: dict[str, Path] = field(default_factory=dict)

    def admit(self, path: Path) -> str:
        """A name for it that gives no folder away, since results carry their workflow."""
        path = Path(os.path.abspath(path))
        names = (f"{path.stem}-{n}{path.suffix}" if n > 1 else path.name for n in itertools.count(1))
        name = next(each for each in names if each not in WORDS and self.given.get(each, path) == path)
        self.given[name] = path
        return name

    def styles(self) -> dict[str, Path]:
        return super().styles() | self.given

    def folders(self) -> list[Path]:
        return [self.models_folder] if self.models_folder else []

    def engine(self, precision: str, max_memory: int | None, pixels: int) -> Engine:
        dtype = self.base.dtype if precision == "auto" else choose_dtype(precision, self.base.device)
        return replace(self.base.quiet(), dtype=dtype, budget=min(max_memory or self.base.budget, self.base.budget))

    def style_folder(self) -> Path:
        return self.output / "styles"

    def hub_model(self, name: str) -> str | Path:
        if name in self.trusted:
            return name
        from ...wct_core.model import hub

        if folder := hub.cached(*name.split("@", 1)):
            return folder
        raise WCTError(
            f"A workflow may not download the model {name}. If you trust it, run `wct models pull {name}` first."
        )

    def check_size(self, count: int, height: int, width: int) -> None:
        if count * height * width > self.max_pixels:
            raise WCTError(
                f"{count} pictures of {width}x{height} are over the limit of {self.max_pixels / 1e6:g} "
                "megapixels. Raise --max-pixels."
            )

    def path(self, name: str) -> Path:
        """The picture that a Load Image names: in the input folder, or else one of our examples."""
        if name in self.given:
            return self.given[name]
        if name in self.trusted and os.path.isdir(name):
            raise WCTError(f"{name} is a folder, and Load Image takes one picture. Name a picture in it.")
        if name in self.trusted and os.path.isfile(name):
            return Path(os.path.abspath(name))
        for folder in (self.inputs, host.EXAMPLES):
            if not (path := confined(folder, host.without_place(name))):
                raise WCTError(
                    f"{name!r} lies outside the input folder, or is a link that leads outside it. Put the picture "
                    "there, or name it with --set."
                )
            if os.path.isfile(path):
                return path
        raise WCTError(f"The picture {name!r} is not in {self.inputs}. Put it there, or use --input-dir or --set.")

    def picture(self, name: str) -> Picture:
        return noted(as_comfyui_loads(path := self.path(name), read_picture(path, self.max_pixels)), name)

    def public(self, value: str) -> str:
        """A value as results may carry it: a file that the user named goes by its name alone."""
        return bare(value) if value in self.trusted and os.path.lexists(value) else without_paths(value)


def sandbox() -> Sandbox:
    current = host.current()
    assert isinstance(current, Sandbox)
    return current
