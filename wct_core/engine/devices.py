"""Choosing the device, the precision and the memory budget."""

import contextlib
import re
import shutil
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch

from ..basics.checks import PRECISIONS, choice
from ..basics.errors import WCTError
from ..basics.memory import free_memory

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
    with contextlib.ExitStack() as undo:
        if device.type == "cuda":
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # torch 2.9 deprecates the older flags
                _turn_tf32_off(undo)
        yield


def _turn_tf32_off(undo: contextlib.ExitStack) -> None:
    """From 2.9, torch has two sets of flags, and raises where they disagree, so both are set. An older flag cannot be
    read if the host has set only the newer one, and is then left alone.
    """
    backends: Any = torch.backends
    cudnn, matmul = backends.cudnn, backends.cuda.matmul
    newer = [cudnn.conv, cudnn.rnn, matmul, backends.mkldnn.matmul] if hasattr(cudnn, "conv") else []
    for each in newer:
        undo.callback(setattr, each, "fp32_precision", each.fp32_precision)
    with contextlib.suppress(RuntimeError):
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
    for each in (cudnn, matmul):
        with contextlib.suppress(RuntimeError):
            undo.callback(setattr, each, "allow_tf32", each.allow_tf32)
            each.allow_tf32 = False
    for each in newer:
        each.fp32_precision = "ieee"


def default_budget(device: torch.device) -> int:
    """Half of the memory that is free on the device, in bytes."""
    if device.type == "cuda":
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return (torch.cuda.mem_get_info(device)[0] + reusable) // 2
    return min(free_memory() // 2, LARGEST_CPU_BUDGET)


def together_to(device: torch.device, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """As float32, in one transfer: each one makes a GPU wait."""
    flat = torch.cat([each.flatten().float() for each in tensors]).to(device)
    return [part.view(like.shape) for part, like in zip(flat.split([x.numel() for x in tensors]), tensors, strict=True)]
