"""Graphs that load videos or folders are ComfyUI's way to do what `wct paint` and `wct stylize` do by themselves."""

from collections.abc import Sequence
from pathlib import Path

from ...nodes.base import ONE_FRAME
from ...wct_core.settings import as_flags, offered_by, typed
from .graph import Graph, Link

VIDEO_LOADERS = ("LoadVideo", "VHS_LoadVideo", "VHS_LoadVideoPath")
FOLDER_LOADERS = ("LoadImageDataSetFromFolder", "LoadImageSetFromFolderNode")


def command_instead(graph: Graph, inputs: Sequence[Path], output: Path | None) -> str:
    """A sentence with the command that does this graph's job, if it is such a graph."""
    kinds = {node.kind for node in graph.nodes.values()}
    painters = [node for node in graph.nodes.values() if node.kind in ("WCTPaint", "WCTStylize")]
    if not painters or kinds.isdisjoint(VIDEO_LOADERS + FOLDER_LOADERS):
        return ""
    node, filming = painters[0], not kinds.isdisjoint(VIDEO_LOADERS)
    command, link = node.kind.removeprefix("WCT").lower(), node.inputs.get("style")
    loader = graph.nodes[link.node].inputs if isinstance(link, Link) and link.node in graph.nodes else {}
    style = next((value for name in ("style", "image") if isinstance(value := loader.get(name), str)), "STYLE")
    values = node.inputs | (
        {"statistics": node.inputs.get("frame", 0)} if node.inputs.get("statistics") == ONE_FRAME else {}
    )
    changed = {
        name: values[name]
        for name, setting in offered_by(command).items()
        if values.get(name, "") not in ("", setting.default) and not isinstance(values[name], Link)
    }
    words = [*(map(str, inputs) if inputs else ["INPUT"]), "--style", style, *as_flags(changed)]
    words += ["--no-motion"] * (filming and "motion" not in changed) + ["--videos"] * (
        filming and any(map(Path.is_dir, inputs))
    )
    does = "does this job" if len(painters) == 1 else "does the job of its first painting node"
    line = typed(["wct", command, *words, "-o", str(output or "OUTPUT")])
    return f"Only ComfyUI can load {'a video' if filming else 'a folder'} in a graph. This {does}:\n  {line}"
