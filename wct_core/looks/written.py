"""A Look written down: in a result, by the names of its styles, and in a look file, with the styles themselves."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..basics.storage import file_hash
from ..basics.versions import Document, Versions
from ..model.sources import load_model
from ..styles.archive import Tensors, archived
from ..styles.files import packed
from ..styles.names import Named, bare
from ..styles.style import Style
from .held import HeldMoments
from .look import Look, mask_name
from .migrations import with_masks
from .settings import region_settings

FORMAT, VERSIONS = "comfy-wct-look", Versions((with_masks,))


def described(look: Look) -> Document:
    """See docs/formats.md."""
    look, reference = look.essence, look.reference
    sha256 = file_hash(reference) if isinstance(reference, Path) else getattr(reference, "sha256", "")
    return {
        "format": FORMAT,
        "version": VERSIONS.current,
        "way": look.way.name,
        "settings": {name: list(value) if isinstance(value, tuple) else value for name, value in look.values.items()},
        "video_motion": look.video_motion,
        "styles": [_credit(style, look.style_mask) for style in look.styles],
        "weights": look.weights,
        "statistics": None if reference is None else {"name": bare(reference), "sha256": sha256},
        "model": {"name": look.model_name, "fingerprint": load_model(look.model).fingerprint},
        "masks": {name: mask_name(mask) for name, mask in look.masks.items() if name != "style_mask"},
        "regions": [
            {"mask": mask_name(mask), "style": style and _credit(style, None), "settings": region_settings(own)}
            for mask, style, own in look.regions
        ],
    }


def _credit(style: Named, mask: Any) -> Document:
    """A style from a look file was masked before it was saved."""
    return style.credit | {"mask": style.credit.get("mask") if mask is None else mask_name(mask)}


def look_text(look: Look) -> str:
    return one_line(described(look))


def one_line(look: Document) -> str:
    """In ASCII, for a result's metadata."""
    return json.dumps(look, separators=(",", ":"))


def look_bytes(look: Look, styles: Sequence[Style], measured: HeldMoments | None) -> bytes:
    """`styles` are those of the look's essence, analysed: its own, and then its regions'."""
    header, tensors = described(look), Tensors()
    header["held"] = []
    for number, style in enumerate(styles):
        own, held = packed(style)
        header["held"].append(own)
        tensors |= {f"style{number}.{name}": tensor for name, tensor in held.items()}
    if measured:
        header["measured"], held = measured.packed()
        tensors |= {f"statistics.{name}": tensor for name, tensor in held.items()}
    return archived(header, tensors)
