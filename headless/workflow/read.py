"""A workflow file: editor JSON, API JSON, or a PNG that ComfyUI saved."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import unreadable
from ...wct_core.images.formats import BY_SUFFIX, is_video, kind_of
from ...wct_core.images.pillow import image_in
from ...wct_core.images.read import decoding, opened
from ...wct_core.looks.kept import read_look
from ...wct_core.looks.words import typed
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
    if (kind := kind_of(data[:40])) == "PNG":
        with opened(path) as png, decoding(path), image_in(png) as image:
            text = image.info.get("workflow") or image.info.get("prompt", "")
    if (kind or path.suffix.lower() in BY_SUFFIX[".heic"].suffixes or is_video(path)) and (kind != "PNG" or not text):
        raise WCTError(_no_workflow(path))
    if len(text) > MAX_BYTES:
        raise WCTError(f"{path} is over the {MAX_BYTES >> 20} MB limit for a workflow. Check that it is one.")
    return text


def _no_workflow(path: Path) -> str:
    """For a picture or a video."""
    what = "a video" if is_video(path) else "a picture"
    with contextlib.suppress(WCTError):
        way = read_look(path).way
        command = typed(["wct", way, "INPUT", "--look", str(path), "-o", "OUTPUT"])
        return f"{path} is {what} from `wct {way}`, which holds a look and no workflow. To use it: {command}"
    return (
        f"{path} is {what} that carries no workflow for `wct run`; sites and editors often strip it. Name the "
        "workflow's JSON first, then the pictures. To paint this file, use `wct brush`."
    )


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
