"""The graph nodes: declarations and conversions only. They are plain classes that import without ComfyUI."""

from . import host, thumbnails
from .base import Node
from .clips import WCTEvenSides, WCTPropagate
from .folders import WCTLoadFolder, WCTSaveFolder
from .insight import WCTCompare, WCTScore, WCTViewFeatures
from .latents import WCTColorLatent
from .models import WCTLoadModel
from .painter import WCTMatch, WCTRefine, WCTSketch
from .painting import WCTBrush, WCTPaint, WCTStylize, WCTTexture
from .scene import WCTSelect
from .sheets import WCTSheet
from .steps import WCTColor, WCTDecode, WCTDescend, WCTEncode, WCTWhiten
from .styles import WCTAnalyzeStyle, WCTBlendStyles, WCTLoadStyle, WCTSaveStyle

_NODES: tuple[type[Node], ...] = (
    WCTBrush,
    WCTPaint,
    WCTStylize,
    WCTSheet,
    WCTSelect,
    WCTLoadFolder,
    WCTSaveFolder,
    WCTPropagate,
    WCTEvenSides,
    WCTTexture,
    WCTColorLatent,
    WCTLoadModel,
    WCTEncode,
    WCTWhiten,
    WCTColor,
    WCTDescend,
    WCTDecode,
    WCTSketch,
    WCTMatch,
    WCTRefine,
    WCTLoadStyle,
    WCTAnalyzeStyle,
    WCTBlendStyles,
    WCTSaveStyle,
    WCTScore,
    WCTCompare,
    WCTViewFeatures,
)
NODE_CLASS_MAPPINGS = {node.__name__: node for node in _NODES}
NODE_DISPLAY_NAME_MAPPINGS = {node.__name__: f"WCT {node.TITLE}" for node in _NODES}

host.current().serve("/wct/styles", thumbnails.listing)  # inside ComfyUI, this also registers our folders
host.current().serve("/wct/thumbnail", thumbnails.thumbnail)
