"""Choosing the device, the precision and the memory budget."""

import contextlib
import re
import shutil
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch

from ..basics.checks import PRECISIONS, choice
from ..basics.errors import WCTError

LARGEST_CPU_BUDGET = 4 << 30  # more buys little speed
NO_CUDA = (
    "This runs on the CPU, since torch cannot use the NVIDIA card. On Windows, pip's default torch never can: "
    "install the CUDA build that suits the card, as the README says."
)
_BAD_FLOAT16 = re.compile(r"\b(16[356]0|T(5[05]0|600|1[02]00|2000)|MX[45]50|30HX)\b")  # Turing without tensor cores


def choose_device(name: str | torch.device = "auto") -> torch.device:
    """The named device, checked; "auto" is CUDA, MPS or XPU where present, else the CPU."""
    if name == "auto":
        gpus = {"cuda": torch.cuda, "mps": torch.backends.mps, "xpu": torch.xpu}
        name = next((kind for kind, backend in gpus.items() if backend.is_available() and _computes(kind)), "cpu")
        if name == "cpu" and _has_nvidia_driver():
            warnings.warn(NO_CUDA, stacklevel=2)
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError, TypeError):  # torch uses all of these
        raise WCTError(f"The device {str(name)!r} is not available here. Use auto or cpu.") from None


def _computes(kind: str) -> bool:
    """torch calls a card available even if it was built without kernels for it, as new builds are for a GTX 1080."""
    with contextlib.suppress(RuntimeError):
        return bool(torch.ones(1, device=kind).add(1))
    return False


@cache
def _has_nvidia_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    """ "auto" is float16 on CUDA, bfloat16 on a processor that has it natively, else float32."""
    precision = choice("precision", precision, PRECISIONS)
    if precision == "float16" and device.type == "cpu" and torch.__version__ < "2.6":
        raise WCTError("On a CPU, float16 needs torch 2.6 or later. Use the precision auto.")
    if precision != "auto":
        dtype: torch.dtype = getattr(torch, precision)
        return dtype
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (7, 0):
        return torch.float32 if _BAD_FLOAT16.search(torch.cuda.get_device_name(device)) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and native_bfloat16() else torch.float32


def native_bfloat16() -> bool:
    """Emulated bfloat16 is slower than float32, and oneDNN calls it supported all the same."""
    if hasattr(torch.cpu, "get_capabilities"):
        return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


@contextlib.contextmanager
def true_float32(device: torch.device) -> Iterator[None]:
    """Without TF32, whose 10 bits whitening would amplify. The flags are the host's, and are left as they were."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    flags: list[tuple[Any, str, object, object]] = []
    if device.type == "cuda" and hasattr(cudnn, "conv"):  # from torch 2.9, where reading the older flags can raise
        flags = [(each, "fp32_precision", "tf32", "ieee") for each in (cudnn.conv, matmul)]
    elif device.type == "cuda":
        flags = [(each, "allow_tf32", True, False) for each in (cudnn, matmul)]
    with contextlib.ExitStack() as undo:
        for holder, name, rough, exact in flags:
            if getattr(holder, name) == rough:
                undo.callback(setattr, holder, name, rough)
                setattr(holder, name, exact)
        yield


def default_budget(device: torch.device) -> int:
    """Half of the memory that is free on the device, in bytes."""
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + reusable) // 2
    free = int(psutil.virtual_memory().available)
    with contextlib.suppress(OSError, ValueError):  # a container's limit, which psutil does not see
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(free // 2, LARGEST_CPU_BUDGET)


def together_to(device: torch.device, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """As float32, in one transfer: each one makes a GPU wait."""
    flat = torch.cat([each.flatten().float() for each in tensors]).to(device)
    return [part.view(like.shape) for part, like in zip(flat.split([x.numel() for x in tensors]), tensors, strict=True)]
