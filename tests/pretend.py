"""GPUs that are not there: the arithmetic is the CPU's, and the rules about what lives where are the device's.

This finds tensors on the wrong device and types that a device lacks. It says nothing about kernels or speed.
"""

import weakref
from collections import Counter

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

MISSING = {"cuda": (), "mps": (torch.float64, torch.uint16), "xpu": (torch.float64,)}
READS = ("item", "tolist", "nonzero", "__float__", "__int__", "__bool__", "__index__", "unique")
LONGEST_APPLE_SUM = 32_766


def is_away(value):
    return isinstance(value, torch.Tensor) and "away" in vars(value)


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


class Gpu(TorchFunctionMode):
    """`convolutions` counts those that ran on it. `waits` counts what would hold a real one up: uploads, reads that
    block, and linear algebra, which is done on the CPU or waits for it. `held` is the bytes that are on it, and `peak`
    the most that were. It runs out of memory at the allocations whose numbers, from 0, are in `failing`.
    """

    def __init__(self, kind):
        super().__init__()
        self.kind, self.convolutions, self.waits = kind, 0, Counter()
        self.storages, self.held, self.peak, self.allocations, self.failing = weakref.WeakSet(), 0, 0, 0, ()

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), getattr(function, "__name__", "")
        if name == "__get__" and is_away(arguments[0]):
            asked = getattr(function.__self__, "__name__", "")
            where = {"device": torch.device(self.kind, 0), "is_cpu": False, f"is_{self.kind}": True}
            if asked in where:
                return where[asked]
        if name in ("to", "cpu"):
            return self._moved(name, *arguments, **options)
        self.waits["algebra"] += name.startswith("linalg_") and "norm" not in name
        self.waits["reads"] += name in READS and is_away(arguments[0])
        self.waits["uploads"] += name == "new_tensor" and is_away(arguments[0])
        if options.get("device") is not None:
            away = torch.device(options["device"]).type == self.kind
            self.waits["uploads"] += away and name in ("tensor", "as_tensor")
            options["device"] = "cpu" if away else options["device"]
        else:
            away = self._runs_away(name, arguments, tensors_in(arguments, options))
        result = function(*arguments, **options)
        return self._sent(result) if away else result

    def _runs_away(self, name, arguments, tensors):
        if not any(map(is_away, tensors)):
            return False
        assert name not in ("numpy", "__array__"), f"{name} of a tensor on {self.kind}"
        if name == "copy_":
            self._count(*map(is_away, arguments[::-1]))
            self._check_types(tensors)
        elif name in ("__getitem__", "__setitem__"):
            assert is_away(arguments[0]) or not any(map(is_away, tensors_in(arguments[1]))), "an index from the GPU"
            self.waits["uploads"] += is_away(arguments[0]) * sum(not is_away(each) for each in tensors)
        else:
            assert all(is_away(each) or not each.ndim for each in tensors), f"{name} mixes devices"
            self.convolutions += name == "conv2d"
            if self.kind == "mps" and name.endswith(("pool2d", "conv2d")):
                layouts = torch.contiguous_format, torch.channels_last
                whole = any(tensors[0].is_contiguous(memory_format=each) for each in layouts)
                assert whole or tensors[0].stride(1) != 1, f"{name} of a window of a channels-last tensor"
            if self.kind == "mps" and name == "conv2d":
                assert tensors[1].is_contiguous(), "a weight whose strides macOS 15 may ignore"
            if self.kind == "mps" and name in ("matmul", "__matmul__", "bmm"):
                assert tensors[0].shape[-1] <= LONGEST_APPLE_SUM, "a sum that is too long for Apple's GPUs"
            return True
        return is_away(arguments[0])

    def _moved(self, name, tensor, *arguments, **options):
        away, dtype = name == "to" and is_away(tensor), tensor.dtype
        for value in (*arguments, *options.values()):
            if isinstance(value, torch.Tensor):
                away, dtype = is_away(value), value.dtype
            elif isinstance(value, torch.dtype):
                dtype = value
            elif isinstance(value, str | torch.device):
                away = torch.device(value).type == self.kind
        self._count(is_away(tensor), away)
        result = tensor.to(dtype, copy=away != is_away(tensor))
        if away or is_away(tensor):
            self._check_types([tensor, result])
        return self._sent(result) if away else result

    def _count(self, was_away, away):
        self.waits["uploads" if away else "reads"] += away != was_away

    def _check_types(self, tensors):
        assert not {each.dtype for each in tensors} & set(MISSING[self.kind]), f"a type that {self.kind} lacks"

    def _sent(self, result):
        self._check_types(tensors_in(result))
        for tensor in tensors_in(result):
            tensor.away = True
            if tensor.untyped_storage() not in self.storages:
                self._allocate(tensor.untyped_storage())
        return result

    def _allocate(self, storage):
        self.allocations += 1
        if self.allocations - 1 in self.failing:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
        self.storages.add(storage)
        self.held += storage.nbytes()
        self.peak = max(self.peak, self.held)
        weakref.finalize(storage, self._free, storage.nbytes())

    def _free(self, size):
        self.held -= size


def install_cuda(monkeypatch, name="NVIDIA GeForce RTX 3060"):
    answers = {"get_device_capability": (7, 5), "get_device_name": name, "mem_get_info": (6 << 30, 6 << 30)}
    for function, answer in (answers | {"memory_reserved": 0, "memory_allocated": 0}).items():
        monkeypatch.setattr(torch.cuda, function, lambda device, answer=answer: answer)
