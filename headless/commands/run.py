"""`wct run`."""

import argparse
import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...nodes.folders import AS_PHOTO
from ...nodes.host import hosted_by
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import unchanged
from ...wct_core.basics.storage import read_bytes
from ...wct_core.looks.words import as_flags, typed
from ...wct_core.model.folder import CONFIG
from ...wct_core.model.sources import BUNDLED, HUB_NAME, model_folder
from ...wct_core.styles.names import bare, style_files
from ...wct_core.works.store import path_of
from ..batch.choosing import subject_of
from ..batch.jobs import Variant, combined, unique_names
from ..batch.keys import result_key
from ..batch.migrations import key_of_1_0_0
from ..batch.reader import Reader
from ..batch.run import run_batch
from ..batch.sources import find_sources, names_one_file
from ..console import ALL_DONE, printable
from ..workflow.advice import command_instead, joins_frames
from ..workflow.changes import apply, listing, restyled
from ..workflow.check import LOADING, content_node, ends, picture_outputs, problems, takes_mask
from ..workflow.graph import PAINTERS, Graph, GraphNode
from ..workflow.migrations import inputs_of_1_2_0
from ..workflow.read import read_workflow
from ..workflow.sandbox import Sandbox
from ..workflow.task import Several, WorkflowTask
from ..workflow.works import works_in
from .common import batch_of, engine_of, style_folder


def main(arguments: argparse.Namespace) -> int:
    engine, output = engine_of(arguments), (arguments.output or Path()).absolute()
    sandbox = Sandbox(
        (arguments.input_dir or arguments.workflow.parent).absolute(),
        arguments.models_dir and arguments.models_dir.absolute(),
        output.parent if arguments.inputs and names_one_file(arguments.inputs, output) else output,
        arguments.max_pixels,
        engine,
    )
    with hosted_by(sandbox):
        graph = read_workflow(arguments.workflow)
        apply(graph, arguments.changes)
        if not arguments.list and (advice := command_instead(graph, arguments.style, batch_of(arguments))):
            raise WCTError(f"Cannot run {arguments.workflow}. {advice}")
        content, causes = None, []
        try:
            content = content_node(graph, arguments.content)
        except WCTError as error:
            causes.append(str(error))
        if arguments.list:
            print(printable("\n".join([*listing(graph, content), *causes])))
            return ALL_DONE
        graphs = [restyled(graph, content, arguments.style_node, each) for each in arguments.style if content] or [
            graph
        ]
        for each in graphs:
            if (causes := [*problems(each, content and each.nodes[content.id]), *causes]) or content is None:
                raise WCTError("\n  ".join([f"Cannot run {arguments.workflow}:", *causes]))
    assert content
    folders = unique_names(list(map(style_folder, arguments.style))) if len(graphs) > 1 else [""]
    files = [dict(_files(each, each.nodes[content.id], sandbox)) for each in graphs]
    protected = [arguments.workflow, *sandbox.given.values(), *(path for own in files for path in own.values())]
    sources, passed_over = find_sources(arguments.inputs, arguments.output, arguments.format, _suffix(graphs[0]))
    if content.kind == "WCTLoadFolder":
        own = graphs[0].nodes[content.id].inputs
        max_size, skip, limit = (
            own[name] if isinstance(own.get(name), int) else 0 for name in ("max_size", "skip", "limit")
        )
        sources, arguments.max_size = sources[skip:][: limit or None], arguments.max_size or max_size or None
        if not sources:
            raise WCTError(f"{content} skips {skip} photos, which leaves none. Add --set {content.id}.skip=0.")
    tasks, subject = [], subject_of(sources, engine, arguments.max_pixels)
    with unchanged(protected):
        for each, read, folder, style in zip(graphs, files, folders, arguments.style or [""], strict=True):
            works = list(works_in(each, sandbox, subject))
            read |= {f"{id} {work.name}": path_of(work) for id, work in works}
            variants = _variants(each, content.id, read, folder, _command(each, style, arguments, sandbox), arguments)
            scans = {work: read_bytes(path_of(work)) for _, work in works}
            tasks.append(WorkflowTask(each, each.nodes[content.id], sandbox, variants, arguments.max_size, scans))
            if not arguments.dry_run:
                tasks[-1].prepare(engine)
    reader = Reader(None, arguments.max_pixels)  # the tasks reduce what their loaders give
    return run_batch(Several(tasks), reader, sources, passed_over, protected, engine, batch_of(arguments))


def _variants(
    graph: Graph, content: str, files: dict[str, Path], within: str, command: str, arguments: argparse.Namespace
) -> list[Variant]:
    """One for each picture output, in the subfolder `within`."""
    _check_mask(graph, graph.nodes[content], arguments.workflow)
    if graph.nodes[content].kind == "LoadImage":
        graph.nodes[content].set("image", "")
    facts, former = (_facts(graph, content, inputs) for inputs in (GraphNode.stated, inputs_of_1_2_0))
    names, options = [_folder(graph.nodes[id]) for id in picture_outputs(graph)], batch_of(arguments)
    painters = [node for node in graph.nodes.values() if node.kind in PAINTERS]
    # Release 1.0.0 did not record which of two outputs of one name a result came from.
    first = key_of_1_0_0(options, facts, files.values()) if unique_names(names) == names else ""
    return [
        Variant(
            "/".join(filter(None, [within, folder * (len(names) > 1)])),
            result_key(options, [facts, files, id]),
            first,
            command,
            former_key=result_key(options, [former, files, id]),
            revision=combined(PAINTERS[node.kind].revision for node in painters),
            frames=any(map(joins_frames, painters)),
        )
        for id, folder in zip(picture_outputs(graph), unique_names(names), strict=True)
    ]


def _facts(graph: Graph, content: str, inputs: Callable[[GraphNode], dict[str, Any]]) -> list[Any]:
    nodes = {id: [node.kind, inputs(node)] for id, node in graph.nodes.items()}
    if graph.nodes[content].kind == "WCTLoadFolder":  # which photos it takes changes no result
        nodes[content] = ["WCTLoadFolder"]
    return [content, nodes]


def _command(graph: Graph, style: str, arguments: argparse.Namespace, sandbox: Sandbox) -> str:
    """What results say of themselves. It states the size and any unusual effort, by which a trial is known."""
    changes = [f"{name}={sandbox.public(value)}" for name, value in (each.split("=", 1) for each in arguments.changes)]
    efforts = {id: node.inputs.get("effort", "normal") for id, node in graph.nodes.items() if node.kind in PAINTERS}
    changes += [each for id, x in efforts.items() if x != "normal" and (each := f"{id}.effort={x}") not in changes]
    words = [word for change in changes for word in ("--set", change)]
    words += as_flags({"style": bare(style) if style else None, "max_size": arguments.max_size})
    return typed(["wct", "run", arguments.workflow.name, *words])


def _suffix(graph: Graph) -> str | None:
    """That of the results, or None for the photos' own."""
    node = graph.nodes[picture_outputs(graph)[0]]
    kind = node.inputs["format"] if node.kind == "WCTSaveFolder" else "png"
    return None if kind == AS_PHOTO or not isinstance(kind, str) else f".{kind}"


def _check_mask(graph: Graph, content: GraphNode, workflow: Path) -> None:
    """The editor keeps a painted mask in a copy of the photo, which the inputs are about to replace."""
    if "clipspace" in str(content.inputs.get("image")) and takes_mask(graph, content):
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
            inside = style_files(path, sandbox.output)  # a folder of pictures, or else the file itself
            yield from ((f"{node.id} {n}" if n else node.id, each) for n, each in enumerate(inside))
        elif node.kind == "WCTLoadModel" and HUB_NAME.fullmatch(hub := str(node.inputs.get("hub", "")).strip()):
            with contextlib.suppress(WCTError):  # the node itself reports a model that is not there
                yield node.id, model_folder(sandbox.hub_model(hub)) / CONFIG
        elif node.kind == "WCTLoadModel" and (path := sandbox.models().get(node.inputs["model"])):
            yield node.id, path / CONFIG


def _folder(node: GraphNode) -> str:
    """A Save Image's subfolder: the last part of its prefix, with nothing left that could lead elsewhere."""
    prefix = node.inputs.get("filename_prefix", node.inputs.get("folder"))
    name = os.path.basename(prefix.replace("\\", "/")) if isinstance(prefix, str) else ""
    return re.sub(r"[^\w-]+", "_", name or f"node-{node.id}").strip("_")[:60] or "output"
