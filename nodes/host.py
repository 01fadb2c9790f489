"""What the nodes need from whoever runs them. The only file that imports ComfyUI."""

import asyncio
import contextlib
import gc
import importlib
import json
import logging
import re
import shutil
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor

from ..wct_core.basics.errors import WCTError, out_of_memory
from ..wct_core.basics.memory import free_memory
from ..wct_core.basics.privacy import without_paths
from ..wct_core.engine.cache import attached, release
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
WHOLE_BYTES = 512 << 20  # what is not tiled: weights, a style's index, and the search in it
BYTES_PER_PIXEL, MOST_TILED = 256, 4 << 30  # of features and tiles, when nothing has to be computed twice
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

    def running(self, run: Callable[[], T]) -> T:
        """Runs a node, and shows the user its warnings."""
        return run()

    def shown(self, text: str) -> str:
        """A message as the editor gets it, which may be on someone else's machine."""
        return text

    def recalled(self, node: object, rows: Rows, compute: Callable[[Rows], list[Tensor]]) -> list[Tensor]:
        """`compute(rows)`, or what that gave at this node's last run, if the host can tell that they are the same."""
        return compute(rows)

    def serve(self, route: str, answer: Callable[[Mapping[str, str]], Reply]) -> None:
        """Answers the editor's requests, given their query."""

    def place(self, name: str) -> Path:
        """The folder "input", "output" or "temp"."""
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
        found = (each for folder in self.folders()[::-1] for each in _visible(folder, f"*/{CONFIG}").values())
        return {path.parent.name: path.parent for path in found}

    def styles(self) -> dict[str, Path]:
        roots = [folder / "styles" for folder in self.folders()[::-1]]
        return {name: path for root in roots for name, path in _visible(root, f"**/*{SUFFIX}").items()}


def _visible(root: Path, pattern: str) -> dict[str, Path]:
    """Files by their relative names. On exFAT, macOS leaves a hidden `._name` beside each."""
    found = {path.relative_to(root).as_posix(): path for path in sorted(root.glob(pattern))}
    return {name: path for name, path in found.items() if "/." not in f"/{name}" and path.is_file()}


class WCTCache(torch.nn.Module):
    """Stands for our cache among ComfyUI's loaded models, which are all that it can free. Its log shows this name."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1), requires_grad=False)  # or it never counts as loaded


@cache
def _patcher(device: torch.device) -> Any:
    """ComfyUI detaches a model when it unloads it, and also, without unpatching it, when it loads it again."""
    patcher = importlib.import_module("comfy.model_patcher").ModelPatcher(WCTCache(), device, torch.device("cpu"))
    patcher.add_callback("on_detach_after", lambda _, unpatched: release() if unpatched else None)
    return patcher


class _ComfyUI(Host):
    def __init__(self) -> None:
        self.paths = importlib.import_module("folder_paths")
        self.management = importlib.import_module("comfy.model_management")
        self.utils = importlib.import_module("comfy.utils")
        self.attempt = 0  # of the node that is running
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
        request = WHOLE_BYTES + (max_memory or min(BYTES_PER_PIXEL * pixels, MOST_TILED))
        self.management.load_models_gpu([_patcher(device)], memory_required=request)
        budget = max_memory or min(int(self.management.get_free_memory(device)) // 2, default_budget(device))
        budget //= 4 if self.attempt > 1 else 1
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

    def recalled(self, node: object, rows: Rows, compute: Callable[[Rows], list[Tensor]]) -> list[Tensor]:
        """ComfyUI passes an unchanged input as the same object. Once it drops any of them, the results go too."""
        wired = {id(x): x for row in rows for x in row.values() if not isinstance(x, str | int | float | None)}
        key = [{name: (id(x),) if id(x) in wired else x for name, x in row.items()} for row in rows]
        if (last := attached(node)).get("key") == key:
            return list(last["results"])
        last.clear()
        results = compute(rows)
        if sum(each.nbytes for each in results) < free_memory() // 4:
            watchers = [weakref.ref(each, lambda _: last.clear()) for each in (node, *wired.values())]
            last.update(key=key, results=results, watchers=watchers)
        return results

    def serve(self, route: str, answer: Callable[[Mapping[str, str]], Reply]) -> None:
        web, server = importlib.import_module("aiohttp.web"), importlib.import_module("server").PromptServer.instance
        helper = ThreadPoolExecutor(1)  # one request at a time, but never behind those of another route

        async def handle(request: Any) -> Any:
            try:
                body, kind = await asyncio.get_running_loop().run_in_executor(helper, answer, request.query)
            except WCTError:
                return web.Response(status=404)
            return web.Response(body=body, content_type=kind)

        server.routes.get(route)(handle)

    def place(self, name: str) -> Path:
        return Path(getattr(self.paths, f"get_{name}_directory")())

    def picture_folders(self) -> list[str]:
        return [
            f"{name}{suffix}"
            for place, suffix in (("input", ""), ("output", " [output]"))
            for name in subfolders(self.place(place), depth=2)
        ]

    def texts(self, prompt: Any = None, extra_pnginfo: Any = None) -> dict[str, str]:
        if importlib.import_module("comfy.cli_args").args.disable_metadata:
            return {}
        documents = {"prompt": prompt, **(extra_pnginfo or {})}
        return {key: json.dumps(without_paths(each)) for key, each in documents.items() if each}

    def running(self, run: Callable[[], T]) -> T:
        if self.attempt:  # one node runs another
            return run()
        server, told = importlib.import_module("server").PromptServer.instance, set[str]()

        def tell(text: str, filename: str) -> None:
            """At once, since a note may say why the node waits."""
            if Path(filename).is_relative_to(HOME) and text not in told:
                told.add(text)
                logging.warning("comfy-wct: %s", text)
                server.send_sync("wct.note", {"text": self.shown(text)}, server.client_id)

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", UserWarning)
                warnings.showwarning = lambda message, category, filename, *_, **__: tell(str(message), filename)
                return self._retried(run)
        finally:
            self.attempt = 0

    def _retried(self, run: Callable[[], T]) -> T:
        """If any step runs out of memory, the node starts again with the device to itself, and a smaller budget."""
        self.attempt = 1
        try:
            return run()
        except (MemoryError, RuntimeError) as error:
            if not out_of_memory(error):
                raise
        gc.collect()  # the first attempt's tensors
        self.management.unload_all_models()
        self.attempt = 2
        return run()

    def shown(self, text: str) -> str:
        places = {name: self.place(name) for name in ("input", "output", "temp")}
        for name, folder in (*places.items(), *(("models/wct", each) for each in self.folders())):
            text = text.replace(str(folder), name)
        return text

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
