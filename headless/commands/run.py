"""`wct run`."""

import argparse
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...nodes.host import hosted_by
from ...wct_core.errors import WCTError
from ...wct_core.model.folder import CONFIG
from ...wct_core.model.sources import BUNDLED, HUB_NAME, model_folder
from ..batch.jobs import Variant, unique_names
from ..batch.keys import first_key, result_key
from ..batch.run import run_batch
from ..batch.sources import find_sources, names_one_file
from ..workflow.check import LOADING, content_node, ends, literal, picture_outputs, problems
from ..workflow.graph import Graph, GraphNode, Link, declared
from ..workflow.read import read_workflow
from ..workflow.sandbox import Sandbox
from ..workflow.task import WorkflowTask
from .common import engine_of


def main(arguments: argparse.Namespace) -> int:
    engine, output = engine_of(arguments), arguments.output.absolute()
    sandbox = Sandbox(
        (arguments.input_dir or arguments.workflow.parent).absolute(),
        arguments.models_dir and arguments.models_dir.absolute(),
        output.parent if names_one_file(arguments.inputs, output) else output,
        arguments.max_pixels,
        engine,
    )
    with hosted_by(sandbox):
        graph = read_workflow(arguments.workflow)
        for change in arguments.changes:
            sandbox.trusted.add(_apply(graph, change))
        content, causes = None, []
        try:
            content = content_node(graph, arguments.content)
        except WCTError as error:
            causes.append(str(error))
        causes = [*problems(graph, content), *causes]
        if causes or content is None:
            raise WCTError("\n  ".join([f"Cannot run {arguments.workflow}:", *causes]))
    _check_mask(graph, content, arguments.workflow)
    content.set("image", "")
    files = dict(_files(graph, content, sandbox))
    facts = [content.id, {id: [node.kind, node.inputs] for id, node in graph.nodes.items()}]
    names = [_folder(graph.nodes[id]) for id in picture_outputs(graph)]
    # Release 1.0.0 did not record which of two outputs of one name a result came from.
    former = first_key(arguments, facts, files.values()) if unique_names(names) == names else ""
    variants = [
        Variant(folder if len(names) > 1 else "", result_key(arguments, [facts, files, id]), former)
        for id, folder in zip(picture_outputs(graph), unique_names(names), strict=True)
    ]
    task = WorkflowTask(graph, content, sandbox, variants)
    sources, passed_over = find_sources(arguments.inputs, arguments.output, arguments.format, ".png")
    if not arguments.dry_run:
        task.prepare(engine)
    return run_batch(task, sources, passed_over, [arguments.workflow, *files.values()], engine, arguments)


def _apply(graph: Graph, change: str) -> str:
    """Carries out one --set, and returns the value as typed."""
    target, equals, value = change.partition("=")
    name, dot, input = target.rpartition(".")
    if not equals or not dot:
        raise WCTError(f"--set {change!r} is not of the form NODE.INPUT=VALUE, such as 3.strength=0.5.")
    node = graph.find(name)
    widgets = {key: spec for key, spec in declared(node.kind).items() if spec.widget}
    if input not in widgets:
        raise WCTError(
            f"--set {change!r}: {node} has no value named {input!r}. It has: {', '.join(widgets) or 'none'}."
        )
    try:
        node.set(input, literal(value, widgets[input]))
    except WCTError as error:
        raise WCTError(f"--set {change!r}: {error}") from None
    return value


def _check_mask(graph: Graph, content: GraphNode, workflow: Path) -> None:
    """The editor keeps a painted mask in a copy of the photo, which the inputs are about to replace."""
    links = (link for id in graph.upstream(ends(graph)) for link in graph.nodes[id].links().values())
    if "clipspace" in str(content.inputs.get("image")) and Link(content.id, 1) in links:
        raise WCTError(
            f"Cannot run {workflow}: its mask was painted on {content}, whose picture the inputs replace. Load "
            f"the mask in a node of its own, or use each input's transparency with --set {content.id}.image=none."
        )


def _files(graph: Graph, content: GraphNode, sandbox: Sandbox) -> Iterator[tuple[str, Path]]:
    """The files, other than the content, that a result depends on, by the node that reads each."""
    yield "", BUNDLED / CONFIG
    used = graph.upstream(ends(graph))
    for node in (node for node in graph.nodes.values() if node.id in used and node is not content):
        if node.kind in LOADING:
            yield node.id, sandbox.path(node.inputs["image"])
        elif node.kind == "WCTLoadStyle" and (path := sandbox.styles().get(node.inputs["style"])):
            yield node.id, path
        elif node.kind == "WCTLoadModel" and HUB_NAME.fullmatch(hub := str(node.inputs.get("hub", "")).strip()):
            with contextlib.suppress(WCTError):  # the node itself reports a model that is not there
                yield node.id, model_folder(sandbox.hub_model(hub)) / CONFIG
        elif node.kind == "WCTLoadModel" and (path := sandbox.models().get(node.inputs["model"])):
            yield node.id, path / CONFIG


def _folder(node: GraphNode) -> str:
    """A Save Image's subfolder: the last part of its prefix, with nothing left that could lead elsewhere."""
    prefix = node.inputs.get("filename_prefix")
    name = os.path.basename(prefix.replace("\\", "/")) if isinstance(prefix, str) else ""
    return re.sub(r"[^\w-]+", "_", name or f"node-{node.id}").strip("_")[:60] or "output"
