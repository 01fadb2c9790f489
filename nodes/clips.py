"""Nodes for clips alone."""

from itertools import islice
from typing import Any

import torch
from torch import Tensor

from ..wct_core.api.keyframes import keys_of, propagated
from ..wct_core.basics.errors import WCTError
from ..wct_core.motion.flow import opencv
from ..wct_core.steps.pixels import Pixels
from . import base
from .base import Inputs, Node
from .wires import image_out, mask_in, model_in, pixels_in


class WCTPropagate(Node):
    TITLE, SEARCH_ALIASES = "Propagate", ("ebsynth", "keyframes")
    DESCRIPTION = "Spreads painted frames over a clip, forwards and backwards."
    OUTPUTS = (("IMAGE", "image", "The clip, in the paint of its keys."),)
    INPUT_IS_LIST, OUTPUT_IS_LIST = True, (True,)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "The clip's frames."),
            "keys": base.socket("IMAGE", f"Painted frames. One with transparency paints only that part. {base.ALPHA}"),
            "frames": (
                "STRING,INT",  # so that the number which picks a frame can feed it too
                {"widgetType": "STRING", "default": "0", "tooltip": "Each key's frame, from 0, such as 0, 24."},
            ),
        }

    @classmethod
    def optional(cls) -> Inputs:
        return {
            "mask": base.socket("MASK", "Paints the white region only. One, or one for each frame."),
            "model": base.MODEL_INPUT,
        }

    def run(self, image: Any, keys: Any, frames: Any = "0", mask: Any = None, model: Any = None) -> tuple[Any]:
        """The host gives every input as a list, and a direct call need not."""
        opencv()  # before any work
        batches, wire = _listed(image), model_in(_listed(model)[0])
        clip, painted = _singles(batches, "image"), _singles(_listed(keys), "keys")
        numbers = " ".join(map(str, _listed(frames))).replace(",", " ").split()
        if len(numbers) != len(painted):
            raise WCTError(f"There are {len(painted)} keys, and {len(numbers)} numbers in frames. Give one for each.")
        masks = [each.reshape(-1, *each.shape[-2:]) for each in _listed(mask) if each is not None]
        if len({each.shape[1:] for each in masks}) > 1:
            raise WCTError("The masks are of several sizes. Give them one.")
        given = keys_of(zip(numbers, (each.tensor for each in painted), strict=True))
        run = propagated(clip, given, mask_in(torch.cat(masks)) if masks else None, wire.model, wire.engine(clip[0]))
        done = iter([image_out(frame) for frame in run])
        results = [torch.cat(list(islice(done, len(batch)))) for batch in batches]
        return (results if isinstance(image, list) else results[0],)


class WCTEvenSides(Node):
    TITLE, SEARCH_ALIASES = "Even Sides", ("h264", "divisible by 2")
    DESCRIPTION = "Repeats the last row or column of frames with an odd side, which Save Video cannot write."
    OUTPUTS = (("IMAGE", "image", "The frames, with an even width and height."),)

    @classmethod
    def required(cls) -> Inputs:
        return {"image": base.socket("IMAGE", "The clip's frames.")}

    def run(self, image: Tensor) -> tuple[Tensor]:
        for axis in (1, 2):
            image = torch.cat([image, image.narrow(axis, -1, 1)], axis) if image.shape[axis] % 2 else image
        return (image,)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _singles(batches: list[Tensor], name: str) -> list[Pixels]:
    return [Pixels(frame) for batch in batches for frame in pixels_in(batch, name).tensor.split(1)]
