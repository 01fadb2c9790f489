"""Executing a checked graph, once for each picture."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from ...nodes.host import hosted_by
from ...nodes.wires import PhotoWire
from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.engine import Engine
from ...wct_core.images.picture import Picture, as_float, as_integers
from ...wct_core.looks.settings import Settings
from ..batch.jobs import Product, Source, Task, Variant
from .check import ends, literal, picture_outputs
from .graph import CLASSES, Graph, GraphNode, Link, declared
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
    """One variant per picture output. What does not depend on the content is computed once, and kept."""

    graph: Graph
    content: GraphNode
    sandbox: Sandbox
    variants: Sequence[Variant]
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
            self._fixed = self._execute(self._split()[0], {}, engine)
        return self._fixed

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        values = self._execute(self._split()[1], dict(self.prepare(engine)), engine, picture)
        if self.content.kind == "LoadImage":
            self.content.set("image", os.path.basename(source.path))
        documents = {"prompt": self.graph.as_api(), "workflow": self.graph.document}
        texts = {key: json.dumps(document) for key, document in documents.items() if document}
        scores = {
            id: dict(zip(CLASSES[node.kind].RETURN_NAMES[:4], values[id], strict=False))
            for id, node in self.graph.nodes.items()
            if node.kind == "WCTScore"
        }
        for index in wanted:
            shown = values[picture_outputs(self.graph)[index]][0]
            images = as_integers(shown if shown.ndim == 4 else mask_to_image(shown)[0], picture.pixels.dtype)
            parts = (
                [images] if len(images) == len(picture.pixels) else images[:, None]
            )  # an animation, or several files
            notes = (*picture.notes, ALPHA_NOTE) if images.shape[-1] < picture.pixels.shape[-1] else picture.notes
            yield Product([replace(picture, pixels=part, texts=texts, notes=notes) for part in parts], scores)

    def _execute(self, order: list[str], values: Values, engine: Engine, picture: Picture | None = None) -> Values:
        """Adds the results of `order` to `values`, and drops each as soon as nothing more needs it."""
        kept = ends(self.graph)
        pending = order if picture else self.graph.upstream(kept)
        uses = Counter([*kept, *(link.node for id in pending for link in self.graph.nodes[id].links().values())])
        with hosted_by(replace(self.sandbox, base=engine)), torch.inference_mode():
            for id in order:
                node = self.graph.nodes[id]
                try:
                    inputs = {"image": picture} if node is self.content else _inputs(node, values)
                    if picture and len(picture.pixels) > 1 and inputs.get("statistics", "frame") == "frame":
                        animated = Settings(motion=bool(inputs.get("motion"))).for_animation()
                        inputs |= {"statistics": animated.statistics} if "statistics" in declared(node.kind) else {}
                    result = _IN_PLACE.get(node.kind, CLASSES[node.kind]().run)(**inputs)
                except WCTError as error:
                    raise WCTError(f"{node}: {error}") from error
                values[id] = result["result"] if isinstance(result, dict) else result
                for link in node.links().values():
                    uses[link.node] -= 1
                    if not uses[link.node]:
                        del values[link.node]
        return values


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
