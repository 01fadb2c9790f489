"""A Look written down: in a result, by the names of its styles, and in a look file, with the styles themselves."""

import hashlib
import io
import json
from collections.abc import Sequence
from pathlib import Path

import torch

from ..basics.storage import file_hash
from ..basics.versions import Document, Versions
from ..images.picture import Picture
from ..images.write import encoded
from ..model.sources import load_model
from ..styles.archive import Tensors, archived
from ..styles.files import packed
from ..styles.names import bare
from ..styles.style import Style
from .look import Look

FORMAT, VERSIONS = "comfy-wct-look", Versions()


class HeldPicture(io.BytesIO):
    """A look file's picture for the statistics, with the `name` and the `sha256` of the file that it was."""

    def __init__(self, data: bytes, name: str, sha256: str) -> None:
        super().__init__(data)
        self.name, self.sha256 = name, sha256

    @property
    def key(self) -> str:
        return hashlib.sha256(self.getvalue()).hexdigest()


def described(look: Look) -> Document:
    """See docs/formats.md. Masks belong to a photo, so it only says which there were."""
    reference = look.reference
    sha256 = file_hash(reference) if isinstance(reference, Path) else getattr(reference, "sha256", "")
    return {
        "format": FORMAT,
        "version": VERSIONS.current,
        "way": look.way.name,
        "settings": {name: value for name, value in look.values.items() if name != "invert_mask"},
        "video_motion": look.video_motion,
        "styles": [style.credit for style in look.styles],
        "weights": look.weights,
        "statistics": None if reference is None else {"name": bare(reference), "sha256": sha256},
        "model": {"name": look.model_name, "fingerprint": load_model(look.model).fingerprint},
        "masks": [*look.masks, *["regions"] * bool(look.regions)],
    }


def look_text(look: Look) -> str:
    """One line of ASCII, for a result's metadata."""
    return json.dumps(described(look), separators=(",", ":"))


def look_bytes(look: Look, styles: Sequence[Style], reference: Picture | None) -> bytes:
    """`styles` are the look's, analysed within its style mask, and `reference` is its picture for the statistics."""
    header, tensors = described(look), Tensors()
    header |= {"held": [], "masks": []}
    for number, style in enumerate(styles):
        own, held = packed(style)
        header["held"].append(own)
        tensors |= {f"style{number}.{name}": tensor for name, tensor in held.items()}
    if reference:  # its pixels alone: who took it, and when, is not for the look's next user
        png = encoded(Picture(reference.pixels), Path("statistics.png"))[0]
        tensors["statistics"] = torch.frombuffer(bytearray(png), dtype=torch.uint8)
    return archived(header, tensors)
