"""The mask that a word stands for."""

from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Pointwise
from ..images.masks import Selection
from ..images.picture import as_float, as_integers
from ..steps.pixels import Pixels
from .scene import Scene
from .steady import Steady

_SCENES = WeakKeyDictionary[Pixels, Scene]()


def selected(selection: Selection, pixels: Pixels, engine: Engine) -> Field:
    """Each picture's mask, at its size. The engine hears of those in which nothing is found."""
    engine, inverse = engine.quiet(), selection.name == "background"
    rgb, what = pixels.visible(engine), "subject" if inverse else selection.name
    if pixels not in _SCENES:
        _SCENES[pixels] = Scene.of(rgb, engine)
    chance = engine.guarded(lambda: _SCENES[pixels].found(what))
    found = chance.amax((1, 2, 3), keepdim=True) > 0.5
    if lacking := int((~found).sum()):
        where = f" in {lacking} of {len(found)} pictures" * (len(found) > 1)
        effect = "all is background" if inverse else "that mask is empty"
        thing = {"faces": "face", "clothes": "clothing"}.get(what, what)
        engine.note(f"No {thing} was found{where}, so {effect}.")
    mask = engine.store(_SCENES[pixels].mask(chance * found, rgb))
    return Pointwise(lambda _, tile: 1 - tile, mask) if inverse else mask


def drawn(selection: Selection, pixels: Pixels, engine: Engine, dtype: torch.dtype = torch.float32) -> Tensor:
    """[B, H, W], on the pictures' device. The mask stands still wherever one picture is like the one before."""
    mask = torch.empty(len(pixels), *pixels.size, 1, dtype=dtype, device=pixels.tensor.device)
    engine.quiet().draw(selected(selection, pixels, engine), mask)
    steady = Steady()
    for frame, own in zip(pixels.tensor, mask[..., 0], strict=True) if len(pixels) > 1 else ():
        held = steady(frame, as_float(own))
        own.copy_(held if own.is_floating_point() else as_integers(held, dtype))
    return mask[..., 0]
