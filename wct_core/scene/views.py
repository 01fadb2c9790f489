"""A look at a picture, and where it needs them, a turned look at someone who lies and a small one at a large face."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import Stored, resized
from .network import COARSEST, FACE_MAPS, MAPS, bundled, bundled_decoder
from .subject import between

NAMES = (*MAPS, "held", *FACE_MAPS)
UNTURNED = "sky", "lettering"  # the world stays upright about someone who lies in it
LYING = 0.55, 0.7  # the leans between which the turned view takes over
LARGE, AFAR = (32, 44), 0.4  # the widths of faces, in places, between which a view at that scale takes over
LEAST_FACE = 1.5  # in places across. The lean of so small a face counts half


def chances_in(rgb: Tensor) -> Tensor:
    """From [1, 3, H, W] to [1, NAMES, h, w]. Each other view takes over gradually, so that a clip does not jump."""
    own, lean = _with_large_faces(rgb)
    if not (share := float(np.interp(abs(lean), LYING, (0, 1)))):
        return own
    turns = -1 if lean > 0 else 1
    turned = own.lerp(_with_large_faces(rgb.rot90(turns, (2, 3)))[0].rot90(-turns, (2, 3)), share)
    return torch.stack([(own if name in UNTURNED else turned)[:, n] for n, name in enumerate(NAMES)], 1)


def _with_large_faces(rgb: Tensor) -> tuple[Tensor, float]:
    """The maps, and the lean of the faces. The face decoder loses its way in a face that fills the picture."""
    own = _view(rgb)
    width, lean = torch.stack([own[0, MAPS.index("faces")].sum().sqrt(), _lean(own)]).tolist()
    if not (share := float(np.interp(width, LARGE, (0, 1)))):
        return own, lean
    size = [COARSEST * max(round(side * AFAR / COARSEST), 1) for side in rgb.shape[2:]]
    small = resized(Stored(rgb, rgb.device), (size[0], size[1]), smooth=True).read_all()
    far = F.interpolate(_view(small)[:, -len(FACE_MAPS) :].contiguous(), own.shape[2:], mode="bilinear")
    own[:, -len(FACE_MAPS) :].lerp_(far, share)
    return own, float(_lean(own))


def _view(rgb: Tensor) -> Tensor:
    network = bundled(rgb.device)
    levels = network.levels(rgb.contiguous(memory_format=torch.channels_last))
    chances = network.decoded(levels).sigmoid()
    decoders = (bundled_decoder(name, rgb.device) for name in ("held", "faces"))
    return torch.cat([chances, *(each.decoded(each.hinted(levels, chances)).sigmoid() for each in decoders)], 1)


def _lean(chances: Tensor) -> Tensor:
    """Of all human faces together: 0 if they are upright, and near 1 if their chins point right, or -1 left."""
    maps = dict(zip(NAMES, chances[0], strict=True))
    faces, down = between(maps["faces"] * maps["people"], (0.3, 0.7)), maps["down"]
    x, y = (down.diff(dim=1) * faces[:, 1:]).sum(), (down.diff(dim=0) * faces[1:]).sum()
    return torch.div(x, x.hypot(y) + LEAST_FACE / 2)
