"""What the grid of Load Style asks the server for."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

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
from .host import Reply
from .styles import offered_styles

SIDE = 160


def listing(query: Mapping[str, str]) -> Reply:
    """Those with a picture come first, and what is no style is left out. `version` keeps browsers from showing the
    tile of a style that was replaced.
    """
    styles = []
    for name, path in offered_styles().items():
        held = " ".join(tensor_names(path)) if path.suffix.lower() == SUFFIX else None
        if held is None or "level0.mean" in held:
            picture = held is None or ".picture0" in held
            styles.append({"name": name, "picture": picture, "version": hashed(Stamp.of(path)[1:])})
    return json.dumps(sorted(styles, key=lambda each: not each["picture"])).encode(), "application/json"


def thumbnail(query: Mapping[str, str]) -> Reply:
    """Only a name from the listing is looked up."""
    if not (path := offered_styles().get(query.get("style", ""))):
        raise WCTError("There is no such style.")
    return _drawn(Stamp.of(path)), "image/jpeg"


@lru_cache(maxsize=512)
def _drawn(file: Stamp) -> bytes:
    """The middle of its picture, close enough for strokes to show. A blend, or a style without one, is painted."""
    if (path := Path(file.path)).suffix.lower() != SUFFIX:
        image = read_rgb(path, 6 * SIDE)
    elif len((style := read_style(path)).sources) == 1:
        image = _on_white(to_image(style.sources[0].pictures[0]))
    else:
        image = texture(style, SIDE, SIDE, strokes=has_picture(style), device="cpu")  # a run may be using the GPU
    middle = ImageOps.fit(image, (SIDE, SIDE), bleed=max(0, 0.5 - SIDE / min(image.size)))
    middle.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()


def _on_white(image: Image.Image) -> Image.Image:
    """Only what its mask has kept."""
    image = image.crop(image.getbbox())
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
