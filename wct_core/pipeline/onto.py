"""Painting onto an earlier result, of which every pixel outside the masks stays as it is."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..engine.fields import Field
from ..engine.places import cropped
from ..images.masks import same_shape
from ..images.picture import as_float, as_integers, in_colour
from ..steps.canvas import composite
from ..steps.pixels import Pixels, check_pairing


def beneath(earlier: Pixels, photos: Pixels, engine: Engine) -> tuple[Pixels, Tensor]:
    """The photos at the size of their earlier results, and a copy of those to paint on, in the photos' dtype."""
    check_pairing(len(photos), len(earlier), "earlier results")
    (height, width), (rows, columns) = photos.size, earlier.size
    if not same_shape(photos.size, earlier.size):
        raise WCTError(
            f"The result to paint onto is {columns}x{rows}, and the photo is {width}x{height}, which is another shape. "
            "Give the photo that it was painted from, and leave both uncropped."
        )
    own, old = photos.tensor, in_colour(earlier.tensor.to(photos.tensor.device))
    if own.is_floating_point():
        old = as_float(old).to(own.dtype)
    elif old.dtype != torch.uint16:  # a retouched result may be deeper than its photo
        old = as_integers(old, own.dtype)
    fitted = photos if photos.size == earlier.size else photos.resized(earlier.size, engine.quiet())
    return fitted, old.expand(len(photos), -1, -1, -1).clone(memory_format=torch.contiguous_format)


def draw_onto(earlier: Pixels, layers: Sequence[tuple[Field, Field | None]], into: Tensor, engine: Engine) -> None:
    """`into` [B, H, W, 3] holds `earlier` already, so only what the masks touch is drawn."""
    picture = composite(earlier.rgb(engine), layers)
    boxes = [box for _, mask in layers if mask and (box := engine.quiet().bounds(mask))]
    if not boxes:
        engine.note("The mask is empty, so nothing was repainted.")
    for box in boxes:
        engine.draw(cropped(picture, box), into[:, box.top : box.bottom, box.left : box.right])
