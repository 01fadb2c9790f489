"""What the grid of Load Style asks the server for."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from ..wct_core.api.sheets import has_picture
from ..wct_core.api.tools import texture
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.identity import Stamp
from ..wct_core.basics.storage import hashed
from ..wct_core.images.picture import to_image
from ..wct_core.images.read import read_rgb
from ..wct_core.styles.archive import tensor_names
from ..wct_core.styles.files import SUFFIX, read_style
from ..wct_core.styles.listing import Entry, search
from ..wct_core.works.catalogue import SHIPPED
from ..wct_core.works.store import path_of
from .host import Reply
from .styles import offered_styles

SIDE, TILES = 160, SHIPPED / "tiles"


def listing(query: Mapping[str, str]) -> Reply:
    """Those that match the `search`. What is no style is left out. `version` keeps browsers from showing the tile of a
    style that was replaced, and is null for one that has no tile.
    """
    styles = []
    for entry in search(query.get("search", ""), offered_styles().values()):
        file, state = _tile(entry), entry.state
        if file and file.suffix.lower() == SUFFIX:
            if "level0.mean" not in (held := " ".join(tensor_names(file))):
                continue
            state = "" if ".picture0" in held else "statistics only"
        told = {"name": entry.name, "heading": entry.heading, "about": entry.about, "state": state}
        title = entry.works[0].title if entry.works else ""
        styles.append(told | {"title": title, "version": file and hashed([file.name, *Stamp.of(file)[1:]])})
    return json.dumps(styles).encode(), "application/json"


def thumbnail(query: Mapping[str, str]) -> Reply:
    """Only a name from the listing is looked up, and nothing is downloaded."""
    if not (entry := offered_styles().get(query.get("style", ""))) or not (file := _tile(entry)):
        raise WCTError("There is no such tile.")
    return _drawn(Stamp.of(file), whole=bool(entry.works)), "image/jpeg"


def _tile(entry: Entry) -> Path | None:
    """A work shows its picture, or until that is here, a sample of ours that was painted from it."""
    samples = (TILES / f"{work.name}.jpg" for work in entry.works)
    return next(filter(Path.is_file, [*map(path_of, entry.works), *samples]), None) if entry.works else entry.file


@lru_cache(maxsize=512)
def _drawn(file: Stamp, whole: bool) -> bytes:
    """Its `whole` picture, or its middle, in which strokes show. A blend, or a style without one, is painted."""
    if (path := Path(file.path)).suffix.lower() != SUFFIX:
        image = read_rgb(path, 6 * SIDE)
    elif len((style := read_style(path)).sources) == 1:
        image = _on_white(to_image(style.sources[0].pictures[0]))
    else:
        image = texture(style, SIDE, SIDE, strokes=has_picture(style), device="cpu")  # a run may be using the GPU
    cut: Any = {"centering": (0.5, 0.3)} if whole else {"bleed": max(0, 0.5 - SIDE / min(image.size))}
    middle = ImageOps.fit(image, (SIDE, SIDE), **cut)
    middle.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def _on_white(image: Image.Image) -> Image.Image:
    """Only what its mask has kept."""
    image = image.crop(image.getbbox())
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
