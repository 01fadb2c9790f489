"""Runs fields tile by tile, within a memory budget."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from ..basics.checks import byte_count
from ..basics.errors import WCTError, out_of_memory
from ..transform.moments import Moments
from .cache import release
from .devices import choose_device, choose_dtype, default_budget, true_float32
from .fields import CPU_ONLY, Field, Stored, Window
from .progress import Listener, Progress

T = TypeVar("T")
CACHE_BYTES = 8 << 20  # on a CPU, tiles this small stay in cache and reuse their memory
OFFLOAD_BYTES = 64 << 20
LEAST_BUDGET = 1 << 20
LEAST_SIDE = 8
CHEAP = 12  # values per position


def _warn(text: str) -> None:
    warnings.warn(text, stacklevel=2)


def _ignore(picture: Field) -> None:
    pass


@dataclass
class Engine:
    """Where and how the work runs.

    `budget` bounds the bytes of features and tiles; the pictures themselves come on top. `progress` moves on
    with each tile. Large stored fields wait on the `offload` device, if there is one. `note` hears what the user
    should know about the picture at hand, and `show` is offered that picture as it grows: RGB of any size, which costs
    nothing unless it is read.
    """

    device: torch.device
    dtype: torch.dtype
    budget: int
    progress: Progress = dataclasses.field(default_factory=Progress)
    offload: torch.device | None = None
    note: Callable[[str], object] = _warn
    show: Callable[[Field], object] = _ignore
    squeezed: list[int] = dataclasses.field(default_factory=list)  # smaller budgets, shared with its copies

    @staticmethod
    def on(
        device: str | torch.device = "auto",
        precision: str = "auto",
        max_memory: int | str | None = None,
        progress: Listener | None = None,
    ) -> Engine:
        chosen = choose_device(device)
        budget = default_budget(chosen) if max_memory is None else byte_count(max_memory)
        return Engine(chosen, choose_dtype(precision, chosen), budget, Progress(progress))

    def quiet(self) -> Engine:
        """This engine for work that counts for no progress, but can still be cancelled."""
        return replace(self, progress=self.progress.paused())

    def store(self, field: Field, dtype: torch.dtype = torch.float32) -> Field:
        """`field`, computed and stored if it fits the budget; otherwise as it is, to be computed again when read."""
        return self.guarded(lambda: self._stored(field, dtype) if _bytes(field, dtype) <= self.room // 2 else field)

    def keep(self, field: Field) -> Field:
        """`field`, computed and stored whatever the budget. For what is small, or is read at random."""
        return self.guarded(lambda: self._stored(field, torch.float32))

    def _stored(self, field: Field, dtype: torch.dtype) -> Field:
        if isinstance(field, Stored):
            return field
        home = self.offload if self.offload and _bytes(field, dtype) > OFFLOAD_BYTES else self.device
        if len(list(self._windows(field))) == 1:
            [(_, tile)] = self._tiles(field)
            return Stored(tile.to(home, dtype), self.device, dtype)
        store = empty((field.batch, *field.size, field.channels), dtype, home).permute(0, 3, 1, 2)
        for window, tile in self._tiles(field):
            window.cut(store).copy_(tile)
        return Stored(store, self.device, dtype)

    def draw(self, field: Field, into: Tensor) -> None:
        """Writes a picture in 0..1 to `into` [B, H, W, C], clamped, and scaled and rounded if that holds integers."""

        def attempt() -> None:
            total = torch.zeros((), device=self.device)
            for window, tile in self._tiles(field):
                total += tile.sum(dtype=torch.float32)
                tile = tile.float().clamp(0, 1)
                if not into.is_floating_point():
                    tile = tile.mul_(torch.iinfo(into.dtype).max).round_()
                if tile.device != into.device:  # Apple's GPUs cannot copy to every place in a tensor
                    tile = (tile if into.dtype in CPU_ONLY else tile.to(into.dtype)).to(into.device)
                window.cut(into.permute(0, 3, 1, 2)).copy_(tile)
            self._check_finite(total)

        self.guarded(attempt)

    def bounds(self, mask: Field) -> Window | None:
        """The least window that holds all of a mask which is above 0."""
        rows, columns = (torch.zeros(side, device=self.device) for side in mask.size)

        def attempt() -> None:
            for (_, top, bottom, left, right), tile in self._tiles(mask):
                rows[top:bottom] += tile.sum((0, 1, 3))
                columns[left:right] += tile.sum((0, 1, 2))

        self.guarded(attempt)
        down, across = (each.cpu().nonzero()[:, 0].tolist() for each in (rows, columns))
        return Window(slice(None), down[0], down[-1] + 1, across[0], across[-1] + 1) if down else None

    def moments(self, field: Field, weights: Field | None = None, pool: bool = False) -> Moments:
        """Each frame's moments, or all frames' if `pool`, on the CPU. `weights` has one channel and the same size."""

        def attempt() -> Moments:
            groups: dict[int, Moments] = {}
            for window, tile in self._tiles(field):
                counts = weights.read(window).flatten(1).expand(len(tile), -1) if weights else None
                samples, group = tile.permute(0, 2, 3, 1).flatten(1, 2), window.frames.start
                if pool:
                    samples, group = samples.flatten(0, 1)[None], 0
                part = Moments.of(samples, None if counts is None else counts.reshape(len(samples), -1))
                groups[group] = Moments.merged([groups[group], part]) if group in groups else part
            moments = Moments.joined(list(groups.values())).cpu()
            self._check_finite(moments.covariance)
            return moments

        return self.guarded(attempt)

    def _check_finite(self, tensor: Tensor) -> None:
        if not tensor.isfinite().all():
            raise WCTError(f"The model overflowed in {self.dtype}. Use precision float32, or another model.")

    def guarded(self, attempt: Callable[[], T]) -> T:
        """Runs it without the host's gradients, autocast and TF32, and again with less room if memory runs out."""
        while True:
            try:
                with torch.no_grad(), exact(self.device):
                    return attempt()
            except (MemoryError, RuntimeError) as error:
                if not out_of_memory(error) or self.room <= LEAST_BUDGET:
                    raise
            release()
            self.squeezed.append(self.room // 4)

    def differentiable(self, attempt: Callable[[], T]) -> T:
        """`guarded`, for what autograd will meet. That refuses tensors that were made in the host's inference mode."""
        with torch.inference_mode(False):
            return self.guarded(attempt)

    @property
    def room(self) -> int:
        """The budget, or less if memory has run out."""
        return min([self.budget, *self.squeezed])

    def _tiles(self, field: Field) -> Iterator[tuple[Window, Tensor]]:
        # A pass cannot know how many follow it, so it takes a share of what is left: little, if it is cheap.
        for window in self.progress.each(list(self._windows(field)), 0.4 if field.footprint > CHEAP else 0.03):
            yield window, field.read(window)

    def _windows(self, field: Field) -> Iterator[Window]:
        height, width = field.size
        per_position = field.footprint * torch.float32.itemsize
        area = max(math.sqrt(self.room / 4 / per_position) - 2 * field.reach, LEAST_SIDE) ** 2
        if self.device.type == "cpu":  # but not so small that the overlap dominates
            area = min(area, max(CACHE_BYTES / per_position, (16 * field.reach) ** 2))
        frames = max(1, int(area / (height * width)))
        # Squares have the least overlap. With none, whole rows are better: they are read without a copy.
        columns = _cuts(width, max(math.sqrt(area), area / height) if field.reach else area)
        rows = _cuts(height, area / columns[0][1])
        for first in range(0, field.batch, frames):
            for top, bottom in rows:
                for left, right in columns:
                    yield Window(slice(first, min(first + frames, field.batch)), top, bottom, left, right)


@contextlib.contextmanager
def exact(device: torch.device) -> Iterator[None]:
    """Without the caller's autocast and TF32."""
    kind = device.type if torch.amp.autocast_mode.is_autocast_available(device.type) else "cpu"
    with torch.autocast(kind, enabled=False), true_float32(device):
        yield


def _bytes(field: Field, dtype: torch.dtype) -> int:
    return field.batch * math.prod(field.size) * field.channels * dtype.itemsize


def _cuts(length: int, longest: float) -> list[tuple[int, int]]:
    step = math.ceil(length / math.ceil(length / max(longest, 1)))
    return [(start, min(start + step, length)) for start in range(0, length, step)]


def empty(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """An uninitialised tensor. NumPy asks for huge pages and torch does not, which makes first writes far cheaper."""
    if device.type != "cpu":
        return torch.empty(shape, dtype=dtype, device=device)
    return torch.from_numpy(np.empty(math.prod(shape) * dtype.itemsize, np.uint8)).view(dtype).view(shape)
