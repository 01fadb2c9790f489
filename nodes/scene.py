"""Where things are."""

from torch import Tensor

from ..wct_core.basics.checks import SELECTIONS, choice
from ..wct_core.images.masks import Selection
from ..wct_core.scene.selection import drawn
from . import base
from .base import Inputs, Node
from .wires import image_out, model_in, pixels_in


class WCTSelect(Node):
    TITLE, SEARCH_ALIASES = "Select", ("mask", "segment", "remove background")
    DESCRIPTION = "Finds the subject, the background, faces, skin, hair, clothes or the sky, and gives its mask."
    OUTPUTS = (("MASK", "mask", "White where it is, at the picture's size. A batch gives a mask for each picture."),)

    @classmethod
    def required(cls) -> Inputs:
        return {
            "image": base.socket("IMAGE", "The picture, or a batch."),
            "what": base.combo(SELECTIONS, "The subject is the people and animals, or else the main object."),
        }

    def run(self, image: Tensor, what: str = SELECTIONS[0]) -> tuple[Tensor]:
        pixels, selection = pixels_in(image), Selection(choice("what", what, SELECTIONS))
        return (image_out(drawn(selection, pixels, model_in(None).engine(pixels))),)
