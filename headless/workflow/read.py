"""A workflow file: editor JSON, API JSON, or a PNG that ComfyUI saved."""

import json
import os
from pathlib import Path
from typing import Any

from PIL import Image

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import unreadable
from ...wct_core.images.read import decoding
from .editor import from_editor
from .graph import Graph, GraphNode, Link, as_id, check_count

MAX_BYTES = 8 << 20
_ADVICE = "Export it again from ComfyUI."


def read_workflow(path: Path) -> Graph:
    text = _text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise WCTError(f"{path} is not valid JSON: {cause}. {_ADVICE}") from None
    try:
        return _graph(document)
    except WCTError as error:
        raise WCTError(f"Cannot run {path}. {error}") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise WCTError(
            f"{path} is not a ComfyUI workflow, or is damaged ({type(error).__name__}: {error}). {_ADVICE}"
        ) from None


def _text(path: Path) -> bytes | str:
    try:
        if os.path.exists(path) and not path.is_file():
            raise WCTError(f"{path} is not a file. Name a workflow's JSON or PNG first, then the pictures.")
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    text: bytes | str = data
    if data.startswith(b"\x89PNG"):
        with decoding(path), Image.open(path, formats=["PNG"]) as image:
            text = image.info.get("workflow") or image.info.get("prompt", "")
        if not text:
            raise WCTError(f"{path} carries no workflow; sites and editors often strip it. Ask for the JSON file.")
    if len(text) > MAX_BYTES:
        raise WCTError(f"{path} is over the {MAX_BYTES >> 20} MB limit for a workflow. Check that it is one.")
    return text


def _graph(document: Any) -> Graph:
    if isinstance(document.get("nodes"), list):
        return from_editor(document)
    prompt = document["prompt"] if "prompt" in document and "class_type" not in document["prompt"] else document
    check_count(len(prompt))
    nodes = {}
    for id, entry in prompt.items():
        inputs = {name: _value(value) for name, value in entry["inputs"].items()}
        nodes[id] = GraphNode(
            id, str(entry.get("class_type") or ""), str(entry.get("_meta", {}).get("title") or ""), inputs
        )
    return Graph(nodes)


def _value(value: Any) -> Any:
    return (
        Link(as_id(value[0]), int(value[1]))
        if isinstance(value, list) and len(value) == 2 and str(value[1])[:1].isdecimal()
        else value
    )
