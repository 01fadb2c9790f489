"""What a look file holds of the picture that was measured for the statistics."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass

from ..basics.versions import Document
from ..steps.features import Whitening
from ..styles import files
from ..styles.archive import Tensors, archived, within
from ..styles.style import Style
from .ways import WAYS

# With these, `stylize` changes what it measures at its later levels.
MEASURED_UNDER = "strength stroke_size style_scale photo method levels level_strengths chain grain"


@dataclass(frozen=True, eq=False)
class HeldMoments:
    """The `name` and the `sha256` of the picture, and its moments at every level, as a `style` without pictures.

    `whitenings` were measured on it for each region of the `look`, which is as `written.described` has it.
    """

    name: str
    sha256: str
    style: Style
    whitenings: Sequence[Sequence[Whitening]]
    look: Document

    @property
    def key(self) -> str:
        return hashlib.sha256(archived(*self.packed())).hexdigest()

    def serves(self, look: Document) -> bool:
        """Whether its whitenings are those that this look would measure."""
        return any(self.whitenings) and _conditions(look) == _conditions(self.look)

    def packed(self) -> tuple[Document, Tensors]:
        header, tensors = files.packed(self.style, pictures=False)
        for region, steps in enumerate(self.whitenings):
            for step, each in enumerate(steps):
                held = files.packed_moments(each.moments) | {"contrast": each.contrast.clone()}
                tensors |= {f"region{region}.step{step}.{name}": tensor for name, tensor in held.items()}
        return header | {"steps": list(map(len, self.whitenings))}, tensors

    @staticmethod
    def unpacked(header: Document, tensors: Tensors, look: Document) -> HeldMoments:
        def whitening(held: Tensors) -> Whitening:
            return Whitening(look["settings"].get("method", "zca"), files.unpacked_moments(held), held["contrast"])

        whitenings = [
            [whitening(within(tensors, f"region{region}.step{step}.")) for step in range(count)]
            for region, count in enumerate(header["steps"])
        ]
        return HeldMoments(
            **look["statistics"], style=files.unpacked(header, tensors), whitenings=whitenings, look=look
        )


def _conditions(look: Document) -> list[object]:
    """The ways that lay pieces measure the pixels alone, whatever the style."""
    regions = [each["style"] for each in look["regions"] if each["style"]]
    if WAYS[look["way"]].pieces:
        return [bool(look["styles"]), len(regions)]
    settings = [look["settings"].get(name) for name in MEASURED_UNDER.split()]
    return [look["styles"], look["weights"], regions, look["model"]["fingerprint"], settings]


class HeldPicture(io.BytesIO):
    """The picture itself, which a look file of release 1.2.0 holds."""

    def __init__(self, data: bytes, name: str, sha256: str) -> None:
        super().__init__(data)
        self.name, self.sha256 = name, sha256

    @property
    def key(self) -> str:
        return hashlib.sha256(self.getvalue()).hexdigest()
