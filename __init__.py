"""Whitening-and-colouring style transfer: ComfyUI nodes, and the same functions for Python.

Names resolve on first use, so that the command line starts without loading torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "2.0.0"
WEB_DIRECTORY = "./web"

if TYPE_CHECKING:
    from .nodes import NODE_CLASS_MAPPINGS, NODE_DISPLAY_NAME_MAPPINGS
    from .wct_core.api.keyframes import propagate
    from .wct_core.api.painting import brush, paint, stylize
    from .wct_core.api.steps import color, decode, encode, whiten
    from .wct_core.api.tools import blend_styles, compare, load_style, lut, save_picture, score, select, sheet, texture
    from .wct_core.basics.errors import WCTError
    from .wct_core.model.model import Model
    from .wct_core.model.sources import load_model
    from .wct_core.styles.files import preset_names, save_style
    from .wct_core.styles.style import Style
    from .wct_core.transform.whitening import whitening_matrix

_HOMES = {
    ".nodes": "NODE_CLASS_MAPPINGS NODE_DISPLAY_NAME_MAPPINGS",
    ".wct_core.api.keyframes": "propagate",
    ".wct_core.api.painting": "brush paint stylize",
    ".wct_core.api.steps": "color decode encode whiten",
    ".wct_core.api.tools": "blend_styles compare load_style lut save_picture score select sheet texture",
    ".wct_core.basics.errors": "WCTError",
    ".wct_core.model.model": "Model",
    ".wct_core.model.sources": "load_model",
    ".wct_core.styles.files": "preset_names save_style",
    ".wct_core.styles.style": "Style",
    ".wct_core.transform.whitening": "whitening_matrix",
}
__all__ = [
    "NODE_CLASS_MAPPINGS",
    "NODE_DISPLAY_NAME_MAPPINGS",
    "WEB_DIRECTORY",
    "Model",
    "Style",
    "WCTError",
    "blend_styles",
    "brush",
    "color",
    "compare",
    "decode",
    "encode",
    "load_model",
    "load_style",
    "lut",
    "paint",
    "preset_names",
    "propagate",
    "save_picture",
    "save_style",
    "score",
    "select",
    "sheet",
    "stylize",
    "texture",
    "whiten",
    "whitening_matrix",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names.split() and __package__:  # pytest imports this file outside any package
            return getattr(import_module(home, __package__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
