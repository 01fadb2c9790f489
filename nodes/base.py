"""What all nodes share: the V1 protocol, and declarations of the inputs that several of them have.

Workflows store widget values by position. Never rename, reorder or remove an input; only append.
"""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from ..wct_core.settings import MAX_GRAIN, MAX_SEED, MAX_STROKE_SIZE, STATISTICS, Settings
from ..wct_core.transform.methods import METHODS

Input = tuple[str | list[str], dict[str, Any]]
Inputs = dict[str, Input]
MODEL, FEATURES, STYLE = "WCT_MODEL", "WCT_FEATURES", "WCT_STYLE"
STYLE_OR_IMAGE, STYLE_OR_FEATURES = f"{STYLE},IMAGE", f"{STYLE},{FEATURES}"  # sockets that take either
ONE_FRAME = "one frame"


class Node:
    """A subclass declares `required`, `optional` and OUTPUTS as (type, name, tooltip), and defines `run`."""

    TITLE: ClassVar[str]
    DESCRIPTION: ClassVar[str]
    OUTPUTS: ClassVar[Sequence[tuple[str, str, str]]]
    CATEGORY = "WCT"
    FUNCTION = "run"
    SEARCH_ALIASES = ("style transfer", "whitening", "coloring")
    run: Callable[..., Any]
    RETURN_TYPES: ClassVar[tuple[str, ...]]
    RETURN_NAMES: ClassVar[tuple[str, ...]]
    OUTPUT_TOOLTIPS: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        cls.RETURN_TYPES, cls.RETURN_NAMES, cls.OUTPUT_TOOLTIPS = (
            tuple(output[n] for output in cls.OUTPUTS) for n in range(3)
        )

    @classmethod
    def required(cls) -> Inputs:
        return {}

    @classmethod
    def optional(cls) -> Inputs:
        return {}

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Inputs]:
        return {"required": cls.required(), "optional": cls.optional()}


def socket(kind: str, tooltip: str) -> Input:
    return kind, {"tooltip": tooltip}


def combo(choices: Sequence[str], tooltip: str, default: str | None = None) -> Input:
    return list(choices), {"default": default or choices[0], "tooltip": tooltip}


def number(default: float, least: float, most: float, tooltip: str) -> Input:
    return "FLOAT", {"default": default, "min": least, "max": most, "step": 0.05, "round": 0.001, "tooltip": tooltip}


def whole(default: int, least: int, most: int, tooltip: str) -> Input:
    # Without the flag, the editor adds a hidden widget after any input named seed, and changes it at every run.
    return "INT", {"default": default, "min": least, "max": most, "control_after_generate": False, "tooltip": tooltip}


def switch(tooltip: str) -> Input:
    return "BOOLEAN", {"default": False, "tooltip": tooltip}


def text(tooltip: str, default: str = "") -> Input:
    return "STRING", {"default": default, "tooltip": tooltip}


def advanced(inputs: Inputs) -> Inputs:
    """Newer editors fold these away."""
    return {name: (kind, options | {"advanced": True}) for name, (kind, options) in inputs.items()}


MODEL_INPUT = socket(MODEL, "From Load Model. Unconnected, the bundled model is used.")
ANY_STYLE = socket(
    STYLE_OR_IMAGE, "A style, or a picture to take it from. A batch of pictures is paired with the content's."
)
METHOD = combo(
    METHODS, "zca, zca-std and optimal keep the most of the picture; the pca methods scramble it.", Settings.method
)
STRENGTH = number(Settings.strength, 0, 1, "0 changes nothing; 1 matches the style fully.")
STROKE_SIZE = number(
    Settings.stroke_size,
    0,
    MAX_STROKE_SIZE,
    "Scales the strokes. At 1, a large picture looks like its one-megapixel preview. 0 paints pixel for pixel.",
)
SEED = whole(Settings.seed, 0, MAX_SEED, "Chooses the noise.")
GRAIN: Inputs = {
    "grain": number(
        Settings.grain,
        0,
        MAX_GRAIN,
        "Noise from which smooth areas get their brushwork. It stays put while a video pans.",
    ),
    "seed": SEED,
}
STEADYING: Inputs = {
    "statistics": combo(
        (*STATISTICS, ONE_FRAME),
        "For a batch: measure each frame, all of them pooled (no flicker), or one frame for all.",
    ),
    "frame": whole(0, 0, 1 << 20, f"The frame to measure, counted from 0, when statistics is '{ONE_FRAME}'."),
}


def chosen_statistics(statistics: str, frame: int) -> str | int:
    return frame if statistics == ONE_FRAME else statistics
