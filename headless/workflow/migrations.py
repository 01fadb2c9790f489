"""What keeps the results that earlier releases made from a workflow finished. Nothing here changes."""

from typing import Any

from .graph import GraphNode

_APPENDED_BY_1_2_0: dict[str, dict[str, Any]] = {
    "WCTPaint": {"wrap": "none"},
    "WCTSheet": {"effort": "draft"},
    "WCTStylize": {
        "style_scale": 1.0, "opacity": 1.0, "color_amount": 1.0, "motion": False, "feather": 0.0, "invert_mask": False,
        "wrap": "none",
    },
    "WCTTexture": {"strokes": False, "seamless": False, "style_scale": 1.0, "brush": False},
    "ImageScaleToTotalPixels": {"resolution_steps": 1},
}  # fmt: skip


def inputs_of_1_2_0(node: GraphNode) -> dict[str, Any]:
    """That release's keys also held its defaults for the widgets that were newer than the workflow."""
    appended = _APPENDED_BY_1_2_0.get(node.kind, {})
    return node.stated() | {name: value for name, value in appended.items() if name in node.defaulted}
