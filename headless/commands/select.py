"""`wct select`."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from ...wct_core.engine.engine import Engine
from ...wct_core.images.masks import Selection
from ...wct_core.images.picture import Picture
from ...wct_core.looks.words import as_flags
from ...wct_core.scene.selection import drawn
from ...wct_core.steps.pixels import Pixels
from ..batch.jobs import Product, Source, Task, Variant
from ..batch.keys import result_key
from ..batch.reader import Reader
from ..batch.run import run_batch
from ..batch.sources import find_sources
from .common import batch_of, engine_of


@dataclass(frozen=True)
class SelectTask(Task):
    variants: Sequence[Variant]
    selection: Selection

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        mask = drawn(self.selection, Pixels(picture.pixels), engine, torch.uint8)
        yield Product(
            [Picture(mask[..., None].expand(-1, -1, -1, 3), durations=picture.durations, plays=picture.plays)]
        )


def main(arguments: argparse.Namespace) -> int:
    options, what = batch_of(arguments), arguments.what
    command = " ".join(["wct select", what, *as_flags({"max_size": options.max_size})])
    task = SelectTask([Variant("", result_key(options, what), command=command)], Selection(what))
    sources, passed_over = find_sources(options.inputs, options.output, arguments.format, ".png")
    read = Reader(options.max_size, options.max_pixels)
    return run_batch(task, read, sources, passed_over, [], engine_of(arguments), options)
