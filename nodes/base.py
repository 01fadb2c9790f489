"""What all nodes share: the V1 protocol, and declarations of the inputs that several of them have.

Workflows store widget values by position. Never rename, reorder or remove an input; only append.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ClassVar, TypeVar

from ..wct_core.looks.settings import DECLARED, MIN_STROKE_SIZE, Setting
from . import host

Input = tuple[str | list[str], dict[str, Any]]
Inputs = dict[str, Input]
MODEL, FEATURES, STYLE, PHOTO = "WCT_MODEL", "WCT_FEATURES", "WCT_STYLE", "WCT_PHOTO"
PAINTING = "WCT_PAINTING"
STYLE_OR_IMAGE, STYLE_OR_FEATURES = f"{STYLE},IMAGE", f"{STYLE},{FEATURES}"  # sockets that take either
IMAGE_OR_PAINTING = f"IMAGE,{PAINTING}"
ONE_FRAME = "one frame"
PER_PICTURE = {"image", "mask", "faithful", "onto"}
N = TypeVar("N", bound="Node")
ALPHA = "Load Image drops transparency: to keep it, put a Join Image with Alpha node after that one."


class Node:
    """A subclass declares `required`, `optional` and OUTPUTS as (type, name, tooltip), and defines `run`."""

    TITLE: ClassVar[str]
    DESCRIPTION: ClassVar[str]
    OUTPUTS: ClassVar[Sequence[tuple[str, str, str]]]
    CATEGORY = "WCT"
    FUNCTION = "run"
    SEARCH_ALIASES: ClassVar[Sequence[str]] = ()
    run: Callable[..., Any]
    together: Callable[..., list[Any]]
    RETURN_TYPES: ClassVar[tuple[str, ...]]
    RETURN_NAMES: ClassVar[tuple[str, ...]]
    OUTPUT_TOOLTIPS: ClassVar[tuple[str, ...]]
    INPUT_IS_LIST: ClassVar[bool]
    OUTPUT_IS_LIST: ClassVar[tuple[bool, ...]]

    def __init_subclass__(cls) -> None:
        cls.RETURN_TYPES, cls.RETURN_NAMES, cls.OUTPUT_TOOLTIPS = (
            tuple(output[n] for output in cls.OUTPUTS) for n in range(3)
        )
        cls.run = _hosted(cls.run)

    @classmethod
    def required(cls) -> Inputs:
        return {}

    @classmethod
    def optional(cls) -> Inputs:
        return {}

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Inputs]:
        return {"required": cls.required(), "optional": cls.optional()}


def taking_lists(node: type[N]) -> type[N]:
    """For a node of one output that must see all of a list at once, such as a folder loader gives.

    The host then passes every input as a list. Its method `together` gets the inputs of each run that it would have
    made.
    """
    single = node.run

    @wraps(single)
    def run(self: N, *arguments: Any, **inputs: Any) -> Any:
        if not isinstance(inputs.get("image"), list):
            return single(self, *arguments, **inputs)
        if not all(inputs.values()):
            return ([],)
        runs = range(max(map(len, inputs.values())))
        rows = [{name: values[min(n, len(values) - 1)] for name, values in inputs.items()} for n in runs]
        if len(inputs["image"]) == 1 or any(len(inputs[name]) > 1 for name in inputs.keys() - PER_PICTURE):
            return ([single(self, **row)[0] for row in rows],)
        return (_hosted(self.together)(rows),)

    node.run, node.INPUT_IS_LIST, node.OUTPUT_IS_LIST = run, True, (True,)
    return node


def _hosted(run: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(run)
    def hosted(*arguments: Any, **inputs: Any) -> Any:
        return host.current().running(lambda: run(*arguments, **inputs))

    return hosted


def socket(kind: str, tooltip: str) -> Input:
    return kind, {"tooltip": tooltip}


def combo(choices: Sequence[str], tooltip: str, default: str | None = None) -> Input:
    return list(choices), {"default": default or choices[0], "tooltip": tooltip}


def number(default: float, least: float, most: float, tooltip: str) -> Input:
    return "FLOAT", {"default": default, "min": least, "max": most, "step": 0.05, "round": 0.001, "tooltip": tooltip}


def integer(default: int, least: float, most: float, tooltip: str) -> Input:
    # Without the flag, the editor adds a hidden widget after any input named seed, and changes it at every run.
    return "INT", {"default": default, "min": least, "max": most, "control_after_generate": False, "tooltip": tooltip}


def text(tooltip: str, default: str = "") -> Input:
    return "STRING", {"default": default, "tooltip": tooltip}


def advanced(inputs: Inputs) -> Inputs:
    """The editor folds these away."""
    return {name: (kind, options | {"advanced": True}) for name, (kind, options) in inputs.items()}


def unless_painting(inputs: Inputs) -> Inputs:
    """For inputs of a step that a Sketch node settles."""
    return {
        name: (kind, options | {"tooltip": f"{options['tooltip']} Not used for a painting from Sketch."})
        for name, (kind, options) in inputs.items()
    }


MODEL_INPUT = socket(MODEL, "From Load Model. Unconnected, the bundled model is used.")
ANY_STYLE = socket(
    STYLE_OR_IMAGE, "A style, or a picture to take it from. A batch of pictures is paired with the content's."
)


def widgets(*names: str, fold: bool = True) -> Inputs:
    """The widgets of these settings, from their declarations."""
    inputs: Inputs = {}
    for name in names:
        setting = DECLARED[name]
        made = {name: _widget(setting)}
        if name == "statistics":  # a widget holds either a choice or a number
            made[name] = combo(
                (*setting.choices, ONE_FRAME),
                "What is measured: each picture, all of them pooled (no flicker), or one for all.",
            )
            made["frame"] = integer(0, 0, 1 << 20, f"The frame to measure, from 0, when statistics is '{ONE_FRAME}'.")
        inputs |= advanced(made) if fold and setting.advanced else made
    return inputs


def _widget(setting: Setting) -> Input:
    if setting.choices:
        return combo(setting.choices, setting.help, setting.default)
    if setting.default in (None, ""):
        return text(setting.help)
    if isinstance(setting.default, bool):
        return "BOOLEAN", {"default": setting.default, "tooltip": setting.help}
    return (integer if isinstance(setting.default, int) else number)(setting.default, *setting.range, setting.help)


def values_in(frame: int = 0, **values: Any) -> dict[str, Any]:
    """Settings' values from widgets' values. Empty text is the default."""
    if values.get("statistics") == ONE_FRAME:
        values["statistics"] = frame
    if 0 < values.get("stroke_size", 0) < MIN_STROKE_SIZE:  # the widget cannot leave these out of its range
        values["stroke_size"] = MIN_STROKE_SIZE
    return {name: value for name, value in values.items() if str(value).strip()}
