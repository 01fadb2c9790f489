"""What the nodes need from whoever runs them. The only file that imports ComfyUI."""

import asyncio
import contextlib
import importlib
import json
import logging
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..wct_core.basics.errors import WCTError
from ..wct_core.engine.devices import choose_dtype, default_budget
from ..wct_core.engine.engine import Engine
from ..wct_core.engine.fields import Field, frame, resized, scaled
from ..wct_core.engine.progress import Progress
from ..wct_core.images.files import subfolders
from ..wct_core.images.picture import to_image
from ..wct_core.model.folder import CONFIG
from ..wct_core.styles.files import SUFFIX

HOME = Path(__file__).parents[1]
EXAMPLES = HOME.resolve() / "samples"
EXAMPLE_FOLDER = "wct-photos"  # in the input folder, for the folder template
BYTES_PER_PIXEL = 256  # of features and tiles, when nothing has to be computed twice
LEAST_REQUEST, MOST_REQUEST = 256 << 20, 4 << 30
TICKS, PREVIEW_SIDE = 100, 512

T = TypeVar("T")
Rows = list[dict[str, Any]]  # a node's inputs, for each entry of a list
Reply = tuple[bytes, str]  # a body and its type


def without_place(name: str) -> str:
    """The editor ends the name of what is not in the input folder in its place, such as ' [output]'."""
    return re.sub(r" \[(input|output|temp)\]$", "", name)


class Host:
    """No host at all: the nodes called from plain Python."""

    def folders(self) -> list[Path]:
        """Folders like ComfyUI's models/wct, with a folder per model, and styles/."""
        return []

    def check_size(self, count: int, height: int, width: int) -> None:
        """Refuses to make so many pixels, if the host has a limit."""

    def engine(self, precision: str, max_memory: int | None, pixels: int) -> Engine:
        """An engine for one node's work on about this many pixels."""
        return Engine.on("auto", precision, max_memory)

    def result_device(self) -> torch.device:
        return torch.device("cpu")

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        """Shows the user the warnings of a node's run."""
        yield

    def recalled(self, node: object, rows: Rows, compute: Callable[[Rows], T]) -> T:
        """`compute(rows)`, or what that gave at this node's last run, if the host can tell that they are the same."""
        return compute(rows)

    def serve(self, route: str, answer: Callable[[Mapping[str, str]], Reply]) -> None:
        """Answers the editor's requests, given their query."""

    def place(self, name: str) -> Path:
        """The folder "input" or "output"."""
        raise WCTError("Load Folder and Save Folder have no folders outside ComfyUI. Use the command `wct run`.")

    def picture_folders(self) -> list[str]:
        """Those that Load Folder offers."""
        return []

    def texts(self, prompt: Any = None, extra_pnginfo: Any = None) -> dict[str, str]:
        """The workflow, as a PNG's text chunks."""
        return {}

    def hub_model(self, name: str) -> str | Path:
        """What to load for a Hub name."""
        return name

    def style_folder(self) -> Path:
        """Where Save Style writes."""
        if not self.folders():
            raise WCTError("Save Style has no folder outside ComfyUI. Use comfy_wct.save_style.")
        return self.folders()[0] / "styles"

    def models(self) -> dict[str, Path]:
        return {
            path.parent.name: path.parent
            for folder in self.folders()[::-1]
            for path in sorted(folder.glob(f"*/{CONFIG}"))
        }

    def styles(self) -> dict[str, Path]:
        roots = [folder / "styles" for folder in self.folders()[::-1]]
        return {path.relative_to(root).as_posix(): path for root in roots for path in sorted(root.rglob(f"*{SUFFIX}"))}


class _ComfyUI(Host):
    def __init__(self) -> None:
        self.paths = importlib.import_module("folder_paths")
        self.management = importlib.import_module("comfy.model_management")
        self.utils = importlib.import_module("comfy.utils")
        self.helper = ThreadPoolExecutor(1)  # for the editor's requests, one at a time
        home = Path(self.paths.models_dir) / "wct"
        self.paths.add_model_folder_path("wct", str(home))
        with contextlib.suppress(OSError):  # a read-only install still gets the nodes
            home.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # Load Image sees the input folder alone, and the templates name these
            inputs = self.place("input")
            (inputs / EXAMPLE_FOLDER).mkdir(parents=True, exist_ok=True)
            copies = [(example, inputs) for example in EXAMPLES.glob("wct-*")]
            if not any((inputs / EXAMPLE_FOLDER).iterdir()):
                copies += [(EXAMPLES / name, inputs / EXAMPLE_FOLDER) for name in ("wct-cat.png", "wct-coffee.png")]
            for example, folder in copies:
                if not (folder / example.name).exists():
                    shutil.copyfile(example, folder / example.name)

    def folders(self) -> list[Path]:
        return [Path(folder) for folder in self.paths.get_folder_paths("wct")]

    def engine(self, precision: str, max_memory: int | None, pixels: int) -> Engine:
        device = self.management.get_torch_device()
        if device.type != "cpu":
            self.management.free_memory(
                max_memory or min(max(BYTES_PER_PIXEL * pixels, LEAST_REQUEST), MOST_REQUEST), device
            )
        budget = max_memory or min(int(self.management.get_free_memory(device)) // 2, default_budget(device))
        bar, shown = self.utils.ProgressBar(TICKS), 0

        def progress(share: float) -> None:
            nonlocal shown
            self.management.throw_exception_if_processing_interrupted()
            if round(share * TICKS) > shown:
                shown = round(share * TICKS)
                bar.update_absolute(shown)

        def show(picture: Field) -> None:
            size = scaled(picture.size, PREVIEW_SIDE / max(picture.size))
            engine.quiet().draw(resized(frame(picture, 0), size), pixels := torch.empty(1, *size, 3, dtype=torch.uint8))
            bar.update_absolute(shown, TICKS, ("JPEG", to_image(pixels[0]), PREVIEW_SIDE))

        dtype = choose_dtype(precision, device)
        refused = self.management.FORCE_FP32 or (dtype == torch.float16 and not self.management.should_use_fp16(device))
        dtype = torch.float32 if precision == "auto" and refused else dtype
        engine = Engine(device, dtype, budget, Progress(progress), offload=self.result_device(), show=show)
        return engine

    def recalled(self, node: object, rows: Rows, compute: Callable[[Rows], T]) -> T:
        """ComfyUI keeps a node's object as long as its results, and passes an unchanged input as the same object."""
        key = [{name: x if isinstance(x, str | int | float) else id(x) for name, x in row.items()} for row in rows]
        if vars(node).get("last", [None])[0] != key:
            vars(node).pop("last", None)
            vars(node)["last"] = key, rows, compute(rows)  # the rows stay, so that nothing else gets their ids
        result: T = vars(node)["last"][2]
        return result

    def serve(self, route: str, answer: Callable[[Mapping[str, str]], Reply]) -> None:
        web, server = importlib.import_module("aiohttp.web"), importlib.import_module("server").PromptServer.instance

        async def handle(request: Any) -> Any:
            try:
                body, kind = await asyncio.get_running_loop().run_in_executor(self.helper, answer, request.query)
            except WCTError as error:
                return web.Response(status=404, text=str(error))
            return web.Response(body=body, content_type=kind)

        server.routes.get(route)(handle)

    def place(self, name: str) -> Path:
        return Path(self.paths.get_input_directory() if name == "input" else self.paths.get_output_directory())

    def picture_folders(self) -> list[str]:
        return [
            f"{name}{suffix}"
            for place, suffix in (("input", ""), ("output", " [output]"))
            for name in subfolders(self.place(place), depth=2)
        ]

    def texts(self, prompt: Any = None, extra_pnginfo: Any = None) -> dict[str, str]:
        if importlib.import_module("comfy.cli_args").args.disable_metadata:
            return {}
        return {key: json.dumps(each) for key, each in {"prompt": prompt, **(extra_pnginfo or {})}.items() if each}

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
        server = importlib.import_module("server").PromptServer.instance
        for text in dict.fromkeys(str(each.message) for each in caught if Path(each.filename).is_relative_to(HOME)):
            logging.warning("comfy-wct: %s", text)
            server.send_sync("wct.note", {"text": text}, server.client_id)

    def result_device(self) -> torch.device:
        return torch.device(self.management.intermediate_device())


_chosen: ContextVar[Host | None] = ContextVar("host", default=None)


@cache
def _comfyui() -> Host:
    return _ComfyUI()


def current() -> Host:
    return _chosen.get() or (_comfyui() if "folder_paths" in sys.modules else Host())


@contextlib.contextmanager
def hosted_by(host: Host) -> Iterator[None]:
    token = _chosen.set(host)
    try:
        yield
    finally:
        _chosen.reset(token)
