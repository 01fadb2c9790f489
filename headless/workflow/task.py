"""Executing a checked graph, once for each picture."""

import copy
import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from ...nodes.host import hosted_by
from ...nodes.wires import PhotoWire, dpi_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.privacy import without_paths
from ...wct_core.engine.engine import Engine
from ...wct_core.images.picture import Picture, as_float, as_integers
from ...wct_core.images.xmp import goes_round
from ...wct_core.looks.settings import Settings, parsed
from ...wct_core.steps.pixels import Pixels
from ...wct_core.works.catalogue import Work
from ...wct_core.works.store import is_here, keep, no_downloads
from ..batch.jobs import Product, Source, Task, Variant
from .check import ends, literal, picture_outputs, takes_mask
from .graph import CLASSES, PAINTERS, Graph, GraphNode, Link, declared
from .loading import as_comfyui_loads
from .sandbox import Sandbox
from .stock import mask_to_image

Values = dict[str, tuple[Any, ...]]
ALPHA_NOTE = "The workflow drops its transparency, as in ComfyUI. A Join Image with Alpha node would keep it."
_IN_PLACE: dict[str, Callable[..., Any]] = {  # the batch does their reading and writing
    "WCTLoadFolder": lambda image: (as_float(image.pixels), PhotoWire.of("", image)),
    "WCTSaveFolder": lambda images, **_: (images,),
}


@dataclass
class WorkflowTask(Task):
    """One variant per picture output. What does not depend on the content is computed once, and kept.

    It brings the `scans` of the works that it needs, so that a worker needs no network.
    """

    graph: Graph
    content: GraphNode
    sandbox: Sandbox
    variants: Sequence[Variant]
    max_size: int | None
    scans: Mapping[Work, bytes]
    _fixed: Values | None = field(default=None, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_fixed": None}  # each Ray worker computes its own

    def _split(self) -> tuple[list[str], list[str]]:
        """The nodes that do not depend on the content, and those that do, each in running order."""
        order, varying = self.graph.order(self.graph.upstream(ends(self.graph))), {self.content.id}
        for id in order:
            if any(link.node in varying for link in self.graph.nodes[id].links().values()):
                varying.add(id)
        return [id for id in order if id not in varying], [id for id in order if id in varying]

    def prepare(self, engine: Engine) -> Values:
        if self._fixed is None:
            for work in (work for work in self.scans if not is_here(work)):
                keep(work, self.scans[work])
            self._fixed = self._execute(self._split()[0], {}, engine)
        return self._fixed

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        depth, picture = picture.pixels.dtype, self._loaded(picture, source)
        values = self._execute(self._split()[1], dict(self.prepare(engine)), engine, picture)
        texts = self._texts(source)
        unused_alpha = picture.pixels.shape[-1] == 4 and not takes_mask(self.graph, self.content)
        scores = {
            id: dict(zip(CLASSES[node.kind].RETURN_NAMES[:4], values[id], strict=False))
            for id, node in self.graph.nodes.items()
            if node.kind == "WCTScore"
        }
        for index in wanted:
            shown = values[picture_outputs(self.graph)[index]][0]
            images = as_integers(shown if shown.ndim == 4 else mask_to_image(shown)[0], depth)
            parts = (
                [images] if len(images) == len(picture.pixels) else images[:, None]
            )  # an animation, or several files
            notes = (*picture.notes, *[ALPHA_NOTE] * (unused_alpha and images.shape[-1] < 4))
            result = replace(picture, metadata=picture.metadata.printed(dpi_of(shown)), texts=texts, notes=notes)
            yield Product([replace(result, pixels=part) for part in parts], scores)

    def _loaded(self, picture: Picture, source: Source) -> Picture:
        """As the content's node gives it. Load Folder reads as the batch does."""
        picture = as_comfyui_loads(Path(source.path), picture) if self.content.kind == "LoadImage" else picture
        return replace(picture, pixels=Pixels(picture.pixels).shrunk(self.max_size, Engine.on("cpu")).tensor)

    def _texts(self, source: Source) -> dict[str, str]:
        """The workflow, for a PNG to carry to other people."""
        graph = copy.deepcopy(self.graph)
        for node in graph.nodes.values():
            for name, value in node.inputs.items():
                if isinstance(value, str):
                    node.set(name, self.sandbox.public(value))
        if self.content.kind == "LoadImage":
            graph.nodes[self.content.id].set("image", os.path.basename(source.path))
        documents = {"prompt": graph.as_api(), "workflow": graph.document}
        return {key: json.dumps(without_paths(document)) for key, document in documents.items() if document}

    def _execute(self, order: list[str], values: Values, engine: Engine, picture: Picture | None = None) -> Values:
        """Adds the results of `order` to `values`, and drops each as soon as nothing more needs it."""
        kept = ends(self.graph)
        pending = order if picture else self.graph.upstream(kept)
        uses = Counter([*kept, *(link.node for id in pending for link in self.graph.nodes[id].links().values())])
        with hosted_by(replace(self.sandbox, base=engine)), no_downloads(), torch.inference_mode():
            for id in order:
                node = self.graph.nodes[id]
                try:
                    inputs = {"image": picture} if node is self.content else _inputs(node, values)
                    inputs |= _from_file(node, inputs, picture) if picture else {}
                    result = _IN_PLACE.get(node.kind, CLASSES[node.kind]().run)(**inputs)
                except WCTError as error:
                    raise WCTError(f"{node}: {error}") from error
                values[id] = result["result"] if isinstance(result, dict) else result
                for link in node.links().values():
                    uses[link.node] -= 1
                    if not uses[link.node]:
                        del values[link.node]
        return values


def _from_file(node: GraphNode, inputs: dict[str, Any], picture: Picture) -> dict[str, Any]:
    """What a way's command would take from the file, which a node cannot see."""
    found: dict[str, Any] = {}
    animated = len(picture.pixels) > 1
    if "statistics" in declared(node.kind) and animated and inputs.get("statistics", "frame") == "frame":
        found["statistics"] = Settings(motion=bool(inputs.get("motion"))).for_animation().statistics
    free = inputs.get("wrap", "auto") == "auto" and not parsed("print_size", inputs.get("print_size", ""))
    if node.kind in PAINTERS and free and goes_round(picture.metadata.xmp):
        found["wrap"] = "x"
    return found


def _inputs(node: GraphNode, values: Values) -> dict[str, Any]:
    """In declared order. A value that arrives by link is checked as a typed one would be."""
    inputs = {}
    for name, spec in declared(node.kind).items():
        if isinstance(value := node.inputs.get(name), Link):
            value = values[value.node][value.slot]
            value = literal(value, spec) if spec.widget else value
        if value is not None:
            inputs[name] = value
    return inputs


@dataclass
class Several(Task):
    """The variants of several tasks, one after another."""

    tasks: Sequence[Task]

    def __post_init__(self) -> None:
        self.variants = [variant for task in self.tasks for variant in task.variants]

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        first = 0
        for task in self.tasks:
            if own := [index - first for index in wanted if 0 <= index - first < len(task.variants)]:
                yield from task(picture, source, own, engine)
            first += len(task.variants)
