"""Everything that is wrong with a graph, found before any work."""

import graphlib
import math
import warnings
from collections.abc import Iterator
from typing import Any

from ...wct_core.basics.errors import WCTError
from .editor import fits
from .graph import CLASSES, Declared, Graph, GraphNode, Link, declared
from .sandbox import sandbox

SAVING, PREVIEWING = ("SaveImage", "WCTSaveFolder"), ("PreviewImage", "MaskPreview")
LOADING = ("LoadImage", "LoadImageMask")
CONTENT = {"LoadImage": "image", "WCTLoadFolder": "folder"}  # the nodes that can get the inputs, and what those replace
_SIDE_INPUTS = ("style", "mask", "alpha", "faithful", "statistics_from", "onto", "keys")


def picture_outputs(graph: Graph) -> list[str]:
    """The nodes whose pictures are written: Save Image, or the previews if nothing is saved."""
    saved, previewed = (
        [id for id, node in graph.nodes.items() if node.kind in kinds] for kinds in (SAVING, PREVIEWING)
    )
    return saved or previewed


def ends(graph: Graph) -> list[str]:
    """The nodes that are run for their own sake."""
    return [
        *picture_outputs(graph),
        *(id for id, node in graph.nodes.items() if node.kind in ("WCTScore", "WCTSaveStyle")),
    ]


def takes_mask(graph: Graph, loader: GraphNode) -> bool:
    """Whether an output depends on this Load Image's mask."""
    links = (link for id in graph.upstream(ends(graph)) for link in graph.nodes[id].links().values())
    return loader.kind == "LoadImage" and Link(loader.id, 1) in links


def content_node(graph: Graph, name: str | None) -> GraphNode:
    """The named loader; else the one titled Content; else the only one that is more than a style or a mask."""
    if name:
        node = graph.find(name)
        if node.kind not in CONTENT or node.id not in graph.upstream(ends(graph)):
            raise WCTError(f"--content names {node}, which is not a Load Image that leads to an output.")
        return node
    used, direct = (
        graph.upstream(ends(graph)),
        graph.upstream(picture_outputs(graph), lambda name: not name.startswith(_SIDE_INPUTS)),
    )
    loaders = [node for node in graph.nodes.values() if node.kind in CONTENT and node.id in used]
    for found in (
        [n for n in loaders if n.title.strip().casefold() == "content"],
        [n for n in loaders if n.id in direct],
        loaders,
    ):
        if len(found) == 1:
            return found[0]
    if not loaders:
        raise WCTError("No Load Image leads to an output, so there is nowhere to put the inputs. Add one.")
    raise WCTError(
        f"Cannot tell which Load Image takes the content. Name one with --content: {'; '.join(map(str, loaders))}."
    )


def problems(graph: Graph, content: GraphNode | None) -> Iterator[str]:
    """Also converts literal values to their declared types, as the host does."""
    for node in graph.nodes.values():
        if known := declared(node.kind):  # the host ignores inputs that a class does not declare
            node.inputs = {name: value for name, value in node.inputs.items() if name in known}
    used, saves = graph.upstream(ends(graph)), bool(picture_outputs(graph))
    for node in (node for node in graph.nodes.values() if node.kind not in CLASSES):
        if node.id in used or (node.links() and not saves):
            yield _foreign(node)
        elif node.links():
            warnings.warn(f"{node} is left out: only ComfyUI can run it, and no saved picture needs it.", stacklevel=2)
    for node in (node for node in graph.nodes.values() if node.kind == "WCTLoadFolder" and node.id in used):
        if content and node is not content:
            yield f"{node} does not get the inputs. For a folder of styles, use Load Style and --style FOLDER."
    if not saves:
        yield "Nothing is saved. Add a Save Image node."
    try:
        graph.order(used)
    except graphlib.CycleError as error:
        yield f"The nodes {' -> '.join(error.args[1])} form a cycle. Remove one of those links."
    for node in (node for node in graph.nodes.values() if node.id in used):
        for name, spec in declared(node.kind).items():
            try:
                _check_input(graph, node, name, spec, node is content and name == CONTENT[node.kind])
            except WCTError as error:
                yield f"{node}, input {name}: {error}"


def _foreign(node: GraphNode) -> str:
    if not node.kind:
        return (
            f"node {node.id} has no class_type, as when its pack was missing on export. Install that, and export again."
        )
    if node.kind.startswith(("workflow>", "workflow/")):
        return f"node {node.id} is a legacy group node. Convert it to a subgraph, or export in API format."
    return f"node {node.id} is a {node.kind}, which only ComfyUI can run. Remove or bypass it."


def _check_input(graph: Graph, node: GraphNode, name: str, spec: Declared, is_content: bool) -> None:
    value = node.inputs.get(name)
    if is_content:
        return
    if value is None:
        node.inputs.pop(name, None)
        if spec.required:
            raise WCTError("It is missing. Connect it, or unmute the node that feeds it.")
    elif not isinstance(value, Link):
        node.inputs[name] = literal(value, spec)
        if node.kind in LOADING and name == "image":
            sandbox().path(node.inputs[name])
        if node.kind == "WCTSaveStyle" and isinstance(refusal := CLASSES[node.kind].VALIDATE_INPUTS(value), str):
            raise WCTError(refusal)
    elif value.node not in graph.nodes:
        raise WCTError(f"It comes from node {value.node}, which does not exist. Connect it again.")
    elif (source := graph.nodes[value.node]).kind in CLASSES:
        outputs, wanted = CLASSES[source.kind].RETURN_TYPES, "COMBO" if isinstance(spec.kind, list) else spec.kind
        found = outputs[value.slot] if 0 <= value.slot < len(outputs) else "nothing"
        if not fits(found, wanted) or (node.kind in LOADING and name == "image"):
            raise WCTError(f"It takes {wanted}, but {source} gives it {found}. Rewire it.")


def literal(value: Any, spec: Declared) -> Any:
    """A widget's value, from JSON or from the text of --set."""
    if not spec.widget or isinstance(value, list | dict):
        raise WCTError(
            f"It holds {value!r:.60} where {'a plain value' if spec.widget else 'a link'} belongs. "
            "Export the workflow again."
        )
    if isinstance(spec.kind, list):
        if value not in spec.kind:
            raise WCTError(
                f"{value!r:.60} is not one of: {', '.join(spec.kind)}. Use --set, or --models-dir for your own files."
            )
        return value
    if spec.widget_type == "STRING":
        return str(value)
    if spec.kind == "BOOLEAN":
        if (text := str(value).lower()) not in ("true", "false", "1", "0"):
            raise WCTError(f"{value!r:.60} is neither true nor false.")
        return text in ("true", "1")
    try:
        number = float(value)
    except (ValueError, OverflowError):
        number = math.nan
    if not spec.options["min"] <= number <= spec.options["max"] or (spec.kind == "INT" and not number.is_integer()):
        raise WCTError(
            f"{value!r:.60} is not a {'whole ' * (spec.kind == 'INT')}number from {spec.options['min']} to "
            f"{spec.options['max']}."
        )
    return int(number) if spec.kind == "INT" else number
