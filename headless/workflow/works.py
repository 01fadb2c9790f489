"""The works that a graph names. They are chosen and fetched once, here, and travel with the task."""

from collections.abc import Callable, Iterator

from ...nodes.sheets import names_in
from ...wct_core.basics.names import BUILTIN
from ...wct_core.styles.names import Named
from ...wct_core.works.catalogue import Work, choices
from ..batch.choosing import announced
from .check import ends
from .graph import PAINTERS, Graph, GraphNode
from .sandbox import Sandbox


def works_in(graph: Graph, sandbox: Sandbox, subject: Callable[[], str]) -> Iterator[tuple[str, Work]]:
    """Those whose pictures are needed and are here, each with its node's id. A Load Style that names a painter or a
    medium is set to the work that suits the photos.
    """
    used = [graph.nodes[id] for id in sorted(graph.upstream(ends(graph)))]
    painted_from = graph.upstream(node.id for node in used if _lays_pieces(node))
    for node in used:
        for name in _names(node, sandbox):
            style = announced(Named.of(BUILTIN + name).settled(node.id in painted_from, subject))
            if node.kind == "WCTLoadStyle":
                node.set("style", style.name)
            if style.work:
                yield node.id, style.work


def _names(node: GraphNode, sandbox: Sandbox) -> list[str]:
    if node.kind == "WCTSheet" and isinstance(text := node.inputs.get("presets"), str):
        named = [choices()[name] for name in names_in(text, sandbox.styles()) if name in choices()]
        return [work.name for choice in named for work in choice.works]  # a sheet chooses for each photo
    name = node.inputs.get("style") if node.kind == "WCTLoadStyle" else None
    return [name] if isinstance(name, str) and name in choices() and name not in sandbox.styles() else []


def _lays_pieces(node: GraphNode) -> bool:
    if node.kind == "WCTTexture":
        return bool(node.inputs.get("strokes") or node.inputs.get("brush"))
    if node.kind == "WCTSheet":
        return node.inputs.get("way") != "stylize"
    return PAINTERS[node.kind].pieces if node.kind in PAINTERS else node.kind in ("WCTSketch", "WCTMatch")
