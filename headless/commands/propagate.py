"""`wct propagate`."""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ...wct_core.api.keyframes import fitting, keys_in, keys_of
from ...wct_core.api.pipelines import mask_for, mask_or_folder
from ...wct_core.basics.identity import Stamp, unchanged
from ...wct_core.basics.storage import file_hash, hashed
from ...wct_core.images.files import with_contents
from ...wct_core.images.masks import MaskFolder, Selection, or_selection
from ...wct_core.looks.words import as_flags, typed
from ...wct_core.model.sources import load_model
from ...wct_core.motion.keyframes.advice import further_keys
from ...wct_core.pipeline.keys import placed
from ...wct_core.pipeline.propagation import REVISION, Propagation
from ...wct_core.steps.pixels import Pixels
from ...wct_core.styles.names import bare
from ..batch.jobs import Outcome, Source, Variant
from ..batch.keys import result_key
from ..batch.numbered import Numbered
from ..batch.propagation import LACKING, PropagateTask
from ..batch.record import Record
from ..batch.run import run_batch
from ..batch.sources import find_sources
from ..console import say
from .common import batch_of, engine_of


def main(arguments: argparse.Namespace) -> int:
    options, engine, model = batch_of(arguments), engine_of(arguments), load_model(arguments.model)
    where, [name] = or_selection(arguments.mask, options.output), options.inputs
    others = [path for path in (arguments.keys, where) if isinstance(path, Path)]
    sources, passed_over = find_sources(options.inputs, options.output, arguments.format, videos=False, aside=others)
    clip = Numbered.of(sources := _without_keys(sources, arguments.key), options)
    names, count = clip.names(), clip.shots[-1].stop
    files = [*(path for _, path in arguments.key), *with_contents(filter(None, [arguments.keys]))]
    found = mask_or_folder(where, options.max_pixels)
    masks = found.find(name, clip=True) if isinstance(found, MaskFolder) else others[bool(arguments.keys) :]
    with unchanged([*masks, *(path for path in files if not path.is_dir())]):
        mask = fitting(mask_for(found, name, options.max_pixels, clip=True), count, name)
        given = keys_of(arguments.key, names, options.max_pixels)
        given += keys_in(arguments.keys, names, options.max_pixels) if arguments.keys else []
        job = Propagation(
            placed(given, partial(_checking, clip), count, names), clip.shots, model, mask, clip.goes_round
        )
        used = {number: Path(key.name) for number, key in sorted(job.keys.items())}
        hashes = {number: file_hash(path) for number, path in used.items()}
        shared = result_key(
            options, [model.fingerprint, masks, isinstance(where, Selection) and where.name, clip.paths]
        )
    job.warn()
    spans = {s.frames: hashed([shared, s.frames.stop, s.start, s.end, [hashes[n] for n in s.keys]]) for s in job.spans}
    keys = [hashed(list(spans.values()))] if clip.footage else [key for frames, key in spans.items() for _ in frames]
    stamps = tuple(map(Stamp.of, masks if clip.footage else ()))
    if clip.footage:  # its parts have keys of their own, and outlive the others' changes
        clip = replace(clip, footage=clip.footage._replace(source=sources[0]._replace(masks=stamps)))
    sources = [source._replace(key=key) for source, key in zip(sources, keys, strict=True)] if clip.paths else sources
    words = [word for number, path in used.items() for word in ("--key", f"{number}={path.name}")]
    flags = as_flags({"mask": where and bare(where), "max_size": options.max_size})
    command = typed(["wct", "propagate", *words, *flags])
    variant = Variant("", keys[0] if clip.footage else shared, command=command, revision=REVISION, frames=True)
    task, done = PropagateTask([variant], job, replace(clip, sources=sources), spans), list[Outcome]()
    protected = [*with_contents(others), *files]
    status = run_batch(task, clip.reader, sources, passed_over, protected, engine, options, heard=done.append)
    lacking = _lacking(sources, done, options.output)
    if len(lacking) == count and (advice := further_keys(lacking, clip.shots, job.keys, names)):
        say(advice)
    return status


def _checking(clip: Numbered, numbers: Sequence[int]) -> Iterator[Pixels]:
    yield from tqdm(clip.read(numbers), "checking the keys", len(numbers), False, disable=None, delay=1)


def _without_keys(sources: Sequence[Source], keys: Sequence[tuple[int, Path]]) -> list[Source]:
    """A key that was saved among the frames is not one of them, unless it was painted over its own."""
    numbers, frames = {os.path.abspath(path): number for number, path in keys}, list[Source]()
    for source in sources:
        frames += [source] * (numbers.get(source.path, len(frames)) == len(frames) or len(sources) == 1)
    return frames


def _lacking(sources: Sequence[Source], done: Sequence[Outcome], output: Path) -> list[float]:
    """For each frame, from this run or an earlier one."""
    scores: dict[Any, Any] = {entry.get("output"): entry.get("scores") for entry in Record(output).entries()}
    scores |= {outcome.source.name: outcome.scores for outcome in done}
    return [share for source in sources for share in (scores.get(source.name) or {}).get(LACKING, ())]
