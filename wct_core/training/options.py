"""The recipes' options and defaults. Free of torch, since every command line declares them."""

from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")
ENCODERS = {"paper": "timm/vgg19.tv_in1k", "blockwise": "timm/vgg16.tv_in1k"}  # by recipe


def _option(default: T, help: str) -> T:
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class CompactOptions:
    distil_steps: int = _option(1500, "steps of learning the teacher's features")
    paint_steps: int = _option(3400, "steps of learning to paint")
    content_weight: float = _option(6.0, "how much keeping the content counts")
    coverage_weight: float = _option(0.7, "how much painting smooth areas counts")
    halo_weight: float = _option(3.5, "how much avoiding halos beside strong edges counts")


@dataclass(frozen=True)
class PaperOptions:
    """The defaults are those of the paper's section 4.1."""

    resize: int = _option(512, "side that pictures are resized to")
    crop: int = _option(256, "side of the random crop")
    batch: int = _option(16, "pictures per step")
    rate: float = _option(1e-4, "Adam's learning rate")
    epochs: int = _option(0, "0 is 10 at levels 3 and 4, and 5 below")
    steps: int = _option(0, "steps per level, in place of epochs")


@dataclass(frozen=True)
class BlockwiseOptions:
    block_steps: int = _option(2000, "steps in which each block learns alone; half as many at level 4")
    joint_steps: int = _option(5500, "steps in which they learn together to reconstruct and to stylize")


RECIPES = {"compact": CompactOptions, "paper": PaperOptions, "blockwise": BlockwiseOptions}
