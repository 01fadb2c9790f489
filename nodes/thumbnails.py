"""What the grid of Load Style asks the server for."""

import io
import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from PIL import ImageOps

from ..wct_core.api.tools import texture
from ..wct_core.basics.errors import WCTError
from ..wct_core.basics.identity import Stamp
from ..wct_core.images.picture import to_image
from ..wct_core.images.read import read_rgb
from ..wct_core.styles.files import SUFFIX, has_picture, read_style
from .host import Reply
from .styles import offered_styles

SIDE = 160


def listing(query: Mapping[str, str]) -> Reply:
    """Those with a picture come first."""
    styles = [{"name": name, "picture": has_picture(path)} for name, path in offered_styles().items()]
    return json.dumps(sorted(styles, key=lambda each: not each["picture"])).encode(), "application/json"


def thumbnail(query: Mapping[str, str]) -> Reply:
    """Only a name from the listing is looked up."""
    if not (path := offered_styles().get(query.get("style", ""))):
        raise WCTError("There is no such style.")
    return _drawn(Stamp.of(path)), "image/jpeg"


@lru_cache(maxsize=512)
def _drawn(file: Stamp) -> bytes:
    """The middle of its picture, close enough for strokes to show, or else its texture."""
    if (path := Path(file.path)).suffix.lower() != SUFFIX:
        image = read_rgb(path, 6 * SIDE)
    elif (style := read_style(path)).sources:
        image = to_image(style.sources[0].pictures[0][..., :3])
    else:
        image = texture(style, SIDE, SIDE, device="cpu")  # a run may be using the GPU
    middle = ImageOps.fit(image, (SIDE, SIDE), bleed=max(0, 0.5 - SIDE / min(image.size)))
    middle.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return buffer.getvalue()
