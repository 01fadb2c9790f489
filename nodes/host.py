"""What the nodes need from whoever runs them. The only file that imports ComfyUI."""

import contextlib
import importlib
import logging
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import torch

from ..wct_core.basics.errors import WCTError
from ..wct_core.engine.devices import choose_dtype, default_budget
from ..wct_core.engine.engine import Engine
from ..wct_core.engine.progress import Progress
from ..wct_core.model.folder import CONFIG
from ..wct_core.styles.files import SUFFIX

HOME = Path(__file__).parents[1]
EXAMPLES = HOME.resolve() / "samples"
EXAMPLE_FOLDER = "wct-photos"  # in the input folder, for the folder template
BYTES_PER_PIXEL = 256  # of features and tiles, when nothing has to be computed twice
LEAST_REQUEST, MOST_REQUEST = 256 << 20, 4 << 30
TICKS = 100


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
        home = Path(self.paths.models_dir) / "wct"
        self.paths.add_model_folder_path("wct", str(home))
        with contextlib.suppress(OSError):  # a read-only install still gets the nodes
            home.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # Load Image sees the input folder alone, and the templates name these
            inputs = Path(self.paths.get_input_directory())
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

        dtype = choose_dtype(precision, device)
        refused = self.management.FORCE_FP32 or (dtype == torch.float16 and not self.management.should_use_fp16(device))
        dtype = torch.float32 if precision == "auto" and refused else dtype
        return Engine(device, dtype, budget, Progress(progress), offload=self.result_device())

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
