"""A workflow as nodes and links, whichever format it came in."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...nodes import NODE_CLASS_MAPPINGS
from ...wct_core.basics.errors import WCTError
from ...wct_core.looks.ways import WAYS
from .stock import STOCK_NODES

MAX_NODES = 1000
CLASSES: dict[str, Any] = {**STOCK_NODES, **NODE_CLASS_MAPPINGS}
PAINTERS = {f"WCT{name.title()}": way for name, way in WAYS.items()}
WIDGET_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN")


class Link(NamedTuple):
    node: str
    slot: int


class Declared(NamedTuple):
    """An input as its class declares it. `kind` is a type's name, or a list of choices."""

    kind: str | list[str]
    options: dict[str, Any]
    required: bool

    @property
    def widget(self) -> bool:
        return isinstance(self.kind, list) or self.widget_type in WIDGET_TYPES

    @property
    def widget_type(self) -> Any:
        """A widget whose socket takes several types names its own."""
        return self.options.get("widgetType", self.kind)


def declared(kind: str) -> dict[str, Declared]:
    """A class's inputs in widget order: required, then optional."""
    groups = CLASSES[kind].INPUT_TYPES() if kind in CLASSES else {}
    return {
        name: Declared(spec[0], spec[1], group == "required")
        for group in ("required", "optional")
        for name, spec in groups.get(group, {}).items()
    }


@dataclass
class GraphNode:
    """`homes` say where the editor's document keeps each value, so that a change can be written back there.

    The `defaulted` widgets are newer than the workflow.
    """

    id: str
    kind: str
    title: str
    inputs: dict[str, Any]
    homes: dict[str, tuple[list[Any], int]] = field(default_factory=dict)
    defaulted: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"node {self.id} ({self.title or self.kind})"

    def links(self) -> dict[str, Link]:
        return {name: value for name, value in self.inputs.items() if isinstance(value, Link)}

    def stated(self) -> dict[str, Any]:
        """The inputs that the workflow or the user gave, which no later release changes."""
        return {name: value for name, value in self.inputs.items() if name not in self.defaulted}

    def set(self, name: str, value: Any) -> None:
        self.inputs[name] = value
        self.defaulted = [each for each in self.defaulted if each != name]
        if name in self.homes:
            values, index = self.homes[name]
            values[index] = value


@dataclass
class Graph:
    """`document` is the editor's own form, if the file had it."""

    nodes: dict[str, GraphNode]
    document: dict[str, Any] | None = None

    def find(self, name: str) -> GraphNode:
        """The node with this id, or else the only one with this title or class."""
        found = self._named(name)
        if len(found) != 1:
            choices = "; ".join(map(str, found or self.nodes.values()))
            raise WCTError(
                f"{name!r} names {len(found) or 'no'} nodes of the workflow. Use the id of one of: {choices}."
            )
        return found[0]

    def find_all(self, name: str) -> list[GraphNode]:
        """The one node that `find` gives, or else all of a class, which may be spelt as the editor shows it."""
        kind = name.casefold().replace(" ", "")
        of_class = [node for node in self.nodes.values() if node.kind.casefold() == kind]
        return of_class if of_class and len(self._named(name)) != 1 else [self.find(name)]

    def _named(self, name: str) -> list[GraphNode]:
        if name in self.nodes:
            return [self.nodes[name]]
        return [
            node for node in self.nodes.values() if name.casefold() in (node.title.casefold(), node.kind.casefold())
        ]

    def upstream(self, ends: Iterable[str], follow: Callable[[str], bool] = lambda name: True) -> set[str]:
        """`ends` and all that feeds them through the inputs that `follow` accepts."""
        seen, stack = set(), list(ends)
        while stack:
            if (here := stack.pop()) in self.nodes and here not in seen:
                seen.add(here)
                stack += [link.node for name, link in self.nodes[here].links().items() if follow(name)]
        return seen

    def order(self, among: set[str]) -> list[str]:
        """Sources first. Raises graphlib.CycleError."""
        sources = {
            id: [link.node for link in self.nodes[id].links().values() if link.node in among]
            for id in self.nodes
            if id in among
        }
        return list(graphlib.TopologicalSorter(sources).static_order())

    def as_api(self) -> dict[str, Any]:
        return {
            id: {"class_type": node.kind, "inputs": node.inputs, "_meta": {"title": node.title or node.kind}}
            for id, node in self.nodes.items()
        }


def as_id(value: Any) -> str:
    """One spelling for 3, 3.0 and "3", which JSON tools turn into one another."""
    return str(int(value) if isinstance(value, float) else value)


def check_count(count: int) -> None:
    if count > MAX_NODES:
        raise WCTError(f"It has more than {MAX_NODES} nodes, counting those inside subgraphs. Split it up.")
