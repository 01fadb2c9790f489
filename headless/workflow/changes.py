"""What the command line can change in a graph: its values, and its style."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...nodes.base import STYLE
from ...nodes.styles import named_style
from ...wct_core.basics.errors import WCTError
from ...wct_core.images.picture import as_float
from ...wct_core.images.read import read_picture
from ...wct_core.looks.words import typed
from ...wct_core.styles.files import PRESETS, SUFFIX
from ...wct_core.styles.names import Named
from .check import ends, literal
from .editor import fits
from .graph import Graph, GraphNode, Link, declared
from .sandbox import sandbox


def apply(graph: Graph, changes: Sequence[str]) -> None:
    """Carries out each --set. A value that the user typed may name anything."""
    last: dict[tuple[str, str], str] = {}
    for change in changes:
        target, equals, value = change.partition("=")
        name, dot, input = target.rpartition(".")
        if not equals or not dot:
            raise WCTError(f"--set {change!r} is not of the form NODE.INPUT=VALUE, such as 3.strength=0.5.")
        for node in graph.find_all(name):
            widgets = {key: spec for key, spec in declared(node.kind).items() if spec.widget}
            if input not in widgets:
                known = ", ".join(widgets) or "none"
                raise WCTError(f"--set {change!r}: {node} has no value named {input!r}. It has: {known}.")
            try:
                is_name = node.kind == "WCTLoadStyle" and not value.endswith(SUFFIX)
                node.set(input, named_style(value).name if is_name else literal(value, widgets[input]))
            except WCTError as error:
                raise WCTError(f"--set {change!r}: {error}") from None
            last[node.id, input] = change
        sandbox().trusted.add(value)
    for change in (each for each in changes if each not in last.values()):
        advice = "Run once for each value; only --style takes several."
        warnings.warn(f"--set {change} does nothing, since a later --set replaces it. {advice}", stacklevel=2)


def listing(graph: Graph, content: GraphNode | None) -> Iterator[str]:
    """Each value, as the --set that would give it, and what else it can be."""
    used, styles = graph.upstream(ends(graph)) or graph.nodes.keys(), style_nodes(graph, content)
    for node in (node for node in graph.nodes.values() if node.id in used):
        role = ": gets the inputs" if node is content else ": a style, for --style" if node in styles else ""
        widgets = {name: spec for name, spec in declared(node.kind).items() if spec.widget and node is not content}
        if widgets or role:
            yield f"node {node.id}, {node.kind}{f' ({node.title})' if node.title not in ('', node.kind) else ''}{role}"
        for name, spec in widgets.items():
            value = node.inputs.get(name, spec.options.get("default"))
            shown = str(value).lower() if isinstance(value, bool) else "..." if isinstance(value, Link) else value
            span = "{min:.10g} to {max:.10g}".format(**spec.options) if "min" in spec.options else ""
            choices = ", ".join(spec.kind) if isinstance(spec.kind, list) else span
            linked = f"now from node {value.node}" if isinstance(value, Link) else ""
            option = typed([f"{node.id}.{name}={shown}"])
            yield f"  --set {option:<33} {'; '.join(filter(None, [choices, linked]))}".rstrip()


def style_nodes(graph: Graph, content: GraphNode | None) -> list[GraphNode]:
    """The loaders whose picture or file becomes a style."""
    feeding = _feeding(graph, [link for _, _, link in _style_links(graph)])
    loaders = (node for node in graph.nodes.values() if node.kind in ("LoadImage", "WCTLoadStyle"))
    return [node for node in loaders if node.id in feeding and node is not content]


def restyled(graph: Graph, content: GraphNode, chosen: str | None, style: str) -> Graph:
    """A copy with `style` in place of that of the `chosen` node, or of the only one."""
    found = style_nodes(graph, content)
    titled = [node for node in found if node.title.strip().casefold() == "style"]
    candidates = [node for node in found if node is graph.find(chosen)] if chosen else titled or found
    if len(candidates) != 1:
        advice = f"Name one with --style-node: {'; '.join(map(str, found))}." if found else "It loads none."
        raise WCTError(f"Cannot tell which of the workflow's styles --style should replace. {advice}")
    graph, named = copy.deepcopy(graph), Named.of(style, sandbox().output)
    node, path = graph.nodes[candidates[0].id], named.folder or next(iter(named.files), None)
    pictured = path is not None and _is_opaque_picture(path)
    preset = path and path.parent == PRESETS and not (node.kind == "LoadImage" and pictured)
    name = named.name if preset or not path else sandbox().admit(path)
    if node.kind == "WCTLoadStyle" or pictured:
        node.set("style" if node.kind == "WCTLoadStyle" else "image", name)
    else:  # Load Image cannot give it, so the style goes straight to the nodes that take one
        added = GraphNode(f"{node.id}-style", "WCTLoadStyle", "", {"style": name})
        for user, input, link in _style_links(graph):
            if graph.nodes[link.node].kind != "WCTBlendStyles" and node.id in _feeding(graph, [link]):
                user.inputs[input] = Link(added.id, 0)
        graph.nodes[added.id], graph.document = added, None
    return graph


def _is_opaque_picture(path: Path) -> bool:
    """Load Image would drop the transparency of another, and show what lies under it."""
    if not path.is_file() or path.suffix.lower() == SUFFIX:
        return False
    return bool((as_float(read_picture(path, sandbox().max_pixels).pixels[..., 3:]) == 1).all())


def _style_links(graph: Graph) -> list[tuple[GraphNode, str, Link]]:
    used = graph.upstream(ends(graph))
    return [
        (node, name, link)
        for node in graph.nodes.values()
        for name, link in node.links().items()
        if node.id in used and name in declared(node.kind) and fits(STYLE, str(declared(node.kind)[name].kind))
    ]


def _feeding(graph: Graph, links: Sequence[Link]) -> set[str]:
    return graph.upstream((link.node for link in links), lambda name: not name.startswith(("mask", "alpha")))
