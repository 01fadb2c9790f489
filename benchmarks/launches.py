"""What one `brush` asks of a GPU, counted on the tests' pretend device: `python benchmarks/launches.py`."""

import sys
from pathlib import Path
from typing import Any

import pytest
import torch
from common import example, table
from torch.utils._python_dispatch import TorchDispatchMode

import comfy_wct
from comfy_wct.wct_core.images.picture import from_image

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
pretend: Any = __import__("pretend")
BATCH = 4
ON: dict[str, Any] = {"device": "cuda", "precision": "float32"}


class Operations(TorchDispatchMode):
    """Counts those that compute, gradients included. Nearly every one launches a kernel."""

    count = 0

    def __torch_dispatch__(self, operation: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        self.count += not operation.is_view and "empty" not in str(operation)
        return operation(*arguments, **(options or {}))


if __name__ == "__main__":
    pretend.install_cuda(pytest.MonkeyPatch())
    rows, photo = [], example("astronaut", (1024, 1024))
    with pretend.Gpu("cuda") as gpu:
        style = comfy_wct.load_style(example("brushwork", (512, 512)), **ON)
        batch = torch.cat([from_image(photo)] * BATCH)
        for name, content in (
            ("The first picture", photo),
            ("The next in that style", photo),
            (f"Each of {BATCH}", batch),
        ):
            gpu.waits.clear()
            with Operations() as operations:  # type: ignore[no-untyped-call]
                comfy_wct.brush(content, style, **ON)
            counts = operations.count, gpu.waits["reads"], gpu.waits["uploads"]
            rows.append([name, *(f"{each / (BATCH if content is batch else 1):.0f}" for each in counts)])
    table(["`brush`", "Operations", "Blocking reads", "Uploads"], rows)
