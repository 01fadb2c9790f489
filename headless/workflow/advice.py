"""Graphs that load videos or folders are ComfyUI's way to do what each way's command does by itself."""

from pathlib import Path

from ...nodes.base import ONE_FRAME
from ...wct_core.looks.ways import offered_by
from ...wct_core.looks.words import as_flags, typed
from ..batch.options import Options
from .graph import PAINTERS, Graph, GraphNode, Link

VIDEO_LOADERS = ("LoadVideo", "VHS_LoadVideo", "VHS_LoadVideoPath")
FOLDER_LOADERS = ("LoadImageDataSetFromFolder", "LoadImageSetFromFolderNode")


def joins_frames(painter: GraphNode) -> bool:
    """Whether it takes its pictures for the frames of a clip."""
    return bool(painter.inputs.get("motion")) or painter.inputs.get("statistics", "frame") != "frame"


def command_instead(graph: Graph, styles: list[str], options: Options) -> str:
    """A sentence with the command that does this graph's job, if it is such a graph."""
    if any(node.kind == "WCTPropagate" for node in graph.nodes.values()):
        return "It spreads keyframes over a clip. `wct propagate CLIP --key 0=PICTURE -o OUTPUT` does that."
    painters = [node for node in graph.nodes.values() if node.kind in PAINTERS]
    kinds = {graph.nodes[id].kind for id in graph.upstream(node.id for node in painters[:1])}
    shared = any(map(joins_frames, painters))
    if kinds.isdisjoint(VIDEO_LOADERS + FOLDER_LOADERS) and not (shared and "WCTLoadFolder" in kinds):
        return ""
    node, filmed = painters[0], not kinds.isdisjoint(VIDEO_LOADERS)
    command, link = PAINTERS[node.kind].name, node.inputs.get("style")
    loader = graph.nodes[link.node].inputs if isinstance(link, Link) and link.node in graph.nodes else {}
    style = next((value for name in ("style", "image") if isinstance(value := loader.get(name), str)), "STYLE")
    values = {name: value for name, value in node.inputs.items() if not isinstance(value, Link) and value != ""}
    values |= {"statistics": values.get("frame", 0)} if values.get("statistics") == ONE_FRAME else {}
    changed = {
        name: values[name]
        for name, each in offered_by(command).items()
        if values.get(name, each.default) != each.default
    }
    changed |= {"no_motion": filmed and "motion" not in changed, "max_size": options.max_size}
    changed |= {"videos": filmed and any(map(Path.is_dir, options.inputs))}
    words = [*map(str, options.inputs), "--style", *(styles or [style]), *as_flags(changed)]
    lacking = [f"its {name}" for name in node.links() if name not in ("image", "style")] + list(map(str, painters[1:]))
    but = f", but for {' and '.join(lacking)}" if lacking else ""
    at_once = " all at once, for motion or shared statistics" * ("WCTLoadFolder" in kinds)
    return (
        f"Only ComfyUI can load {'a video' if filmed else 'a folder'} in a graph{at_once}. This does the job{but}, "
        f"and takes the same options for files:\n  {typed(['wct', command, *words, '-o', str(options.output)])}"
    )
