"""The editor's format, flattened as the editor does before it queues: reroutes, primitives, bypass, mute, subgraphs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...wct_core.basics.errors import WCTError
from .graph import WIDGET_TYPES, Graph, GraphNode, Link, as_id, check_count, declared

MAX_NESTING, MAX_HOPS = 16, 200
MUTED, BYPASSED = 2, 4
INPUTS, OUTPUTS = "-10", "-20"  # a subgraph's own two nodes
EDITOR_ONLY = ("Note", "MarkdownNote", "Reroute", "PrimitiveNode", "SetNode", "GetNode")
Raw = dict[str, Any]


class _Widget(NamedTuple):
    """A value, by its place in the document."""

    values: list[Any]
    position: int


class _Wire(NamedTuple):
    origin: str
    slot: int
    target: str
    target_slot: int


_DROPPED = object()  # an input whose source is muted
_Source = Link | _Widget | object | None


@dataclass
class _Scope:
    """The top graph, or one instance of a subgraph."""

    raw: Raw
    definitions: dict[str, Raw]
    prefix: str = ""
    parent: tuple[_Scope, Raw] | None = None
    children: dict[str, _Scope] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.nodes: dict[str, Raw] = {as_id(node["id"]): node for node in self.raw["nodes"]}
        self.wires: dict[str, _Wire] = {}
        for link in filter(None, self.raw.get("links") or []):
            keys = ("id", "origin_id", "origin_slot", "target_id", "target_slot")
            id, origin, slot, target, target_slot = [link[key] for key in keys] if isinstance(link, dict) else link[:5]
            self.wires[as_id(id)] = _Wire(as_id(origin), int(slot), as_id(target), int(target_slot))

    def wire(self, id: Any) -> _Wire | None:
        return self.wires.get(as_id(id))

    def walk(self, depth: int = 0) -> Iterator[tuple[_Scope, Raw]]:
        """Every node at every depth, but for the insides of muted and bypassed subgraphs."""
        if depth > MAX_NESTING:
            raise WCTError(
                f"Its subgraphs are nested more than {MAX_NESTING} deep, or contain themselves. Unpack some."
            )
        for id, node in self.nodes.items():
            yield self, node
            if node["type"] in self.definitions and _mode(node) not in (MUTED, BYPASSED):
                self.children[id] = _Scope(
                    self.definitions[node["type"]], self.definitions, f"{self.prefix}{id}:", (self, node)
                )
                yield from self.children[id].walk(depth + 1)

    def source(self, wire: _Wire | None, kind: str, hops: int = 0) -> _Source:
        """What finally feeds an input of type `kind`; None if it is left to its own widget."""
        if wire is None:
            return None
        if hops > MAX_HOPS:
            raise WCTError(f"The links near node {self.prefix}{wire.origin} run in a cycle. Remove one of them.")
        if wire.origin == INPUTS and self.parent:
            return self._from_instance(wire.slot, kind, hops)
        node = self.nodes.get(wire.origin)
        if node is None or _mode(node) == MUTED:
            return _DROPPED
        if node["type"] == "PrimitiveNode":
            return _Widget(node["widgets_values"], 0)
        if node["type"] == "GetNode":
            scope, setter = self._setter(node)
            return scope.source(_Wire(as_id(setter["id"]), 0, "", 0), kind, hops + 1)
        if node["type"] in ("Reroute", "SetNode"):
            return self.source(self.wire(node["inputs"][0].get("link")), kind, hops + 1)
        if _mode(node) == BYPASSED:
            return (
                self.source(self.wire(_passed_through(node, wire.slot, kind).get("link")), kind, hops + 1) or _DROPPED
            )
        if inner := self.children.get(wire.origin):
            leaving = next((each for each in inner.wires.values() if each[2:] == (OUTPUTS, wire.slot)), None)
            return inner.source(leaving, kind, hops + 1) or _DROPPED
        return Link(self.prefix + wire.origin, wire.slot)

    def _setter(self, getter: Raw) -> tuple[_Scope, Raw]:
        """The Set node that has a Get node's name, here or further out."""
        name = getter["widgets_values"][0]
        for node in self.nodes.values():
            if node["type"] == "SetNode" and node["widgets_values"][0] == name:
                return self, node
        if self.parent:
            return self.parent[0]._setter(getter)
        raise WCTError(f"The Get node {getter['id']} asks for {name!r}, which no Set node gives. Add one.")

    def _from_instance(self, slot: int, kind: str, hops: int) -> _Source:
        assert self.parent
        (outer, instance), name = self.parent, self.raw["inputs"][slot]["name"]
        link = next((each.get("link") for each in instance.get("inputs") or [] if each["name"] == name), None)
        if found := outer.source(outer.wire(link), kind, hops + 1):
            return found
        values = instance.get("widgets_values") or []
        if proxies := instance.get("properties", {}).get("proxyWidgets"):
            names = [proxy[1] if str(proxy[0]) == "-1" else None for proxy in proxies]
        else:
            names = [each["name"] for each in self.raw["inputs"] if each["type"] in (*WIDGET_TYPES, "COMBO")]
        position = names.index(name) if name in names else len(values)
        return _Widget(values, position) if position < len(values) and values[position] is not None else None


def _mode(node: Raw) -> int:
    return int(node.get("mode") or 0)


def _passed_through(node: Raw, slot: int, kind: str) -> Raw:
    """The input that a bypassed node hands on: the one opposite the output if it fits, else the first that does."""
    inputs, produced = node.get("inputs") or [], node["outputs"][slot]["type"]
    candidates = [*inputs[slot : slot + 1], *inputs]
    if kind in ("*", ""):
        return candidates[0] if candidates else {}
    return next((each for each in candidates if fits(each["type"], produced) and fits(each["type"], kind)), {})


def fits(first: str, second: str) -> bool:
    """Whether two socket types connect. A type may list several, with commas."""
    a, b = set(str(first).split(",")), set(str(second).split(","))
    return "*" in a | b or bool(a & b)


def from_editor(document: Raw) -> Graph:
    definitions = {each["id"]: each for each in (document.get("definitions") or {}).get("subgraphs") or []}
    found = []
    for each in _Scope(document, definitions).walk():
        found.append(each)
        check_count(len(found))
    live = [(scope, raw) for scope, raw in found if _mode(raw) not in (MUTED, BYPASSED)]
    nodes = [_node(scope, raw) for scope, raw in live if raw["type"] not in (*EDITOR_ONLY, *definitions)]
    return Graph({node.id: node for node in nodes}, document)


def _node(scope: _Scope, raw: Raw) -> GraphNode:
    node = GraphNode(f"{scope.prefix}{as_id(raw['id'])}", str(raw["type"]), str(raw.get("title") or ""), {})
    values, position = raw.get("widgets_values") or [], 0
    sources: dict[str, _Source] = {}
    for name, spec in declared(node.kind).items():
        if not spec.widget:
            continue
        if isinstance(values, list) and position == len(values) and "default" in spec.options:
            # Newer than the workflow. It gets a place there, which `--set` can change.
            values += [spec.options["default"], *["fixed"] * bool(spec.options.get("control_after_generate"))]
            raw["widgets_values"] = values
            node.defaulted.append(name)
        if isinstance(values, list) and position < len(values):
            sources[name] = _Widget(values, position)
        elif isinstance(values, dict) and name in values:
            node.inputs[name] = values[name]
        elif "default" in spec.options:
            node.inputs[name] = spec.options["default"]
            node.defaulted.append(name)
        position += 1 + bool(spec.options.get("control_after_generate"))
    for entry in raw.get("inputs") or []:
        if found := scope.source(scope.wire(entry.get("link")), entry.get("type", "*")):
            sources[str(entry["name"])] = found
    for name, source in sources.items():
        if isinstance(source, _Widget):
            node.inputs[name], node.homes[name] = source.values[source.position], source
        elif isinstance(source, Link):
            node.inputs[name] = source
        else:
            node.inputs.pop(name, None)
    return node
