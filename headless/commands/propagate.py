"""`wct propagate`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...wct_core.api.keyframes import fitting, keys_in, keys_of
from ...wct_core.api.pipelines import mask_for, mask_or_folder
from ...wct_core.basics.identity import Stamp, unchanged
from ...wct_core.basics.storage import file_hash, hashed
from ...wct_core.images.files import with_contents
from ...wct_core.images.masks import MaskFolder, Selection, or_selection
from ...wct_core.looks.words import as_flags, typed
from ...wct_core.model.sources import load_model
from ...wct_core.motion.keyframes.advice import further_keys
from ...wct_core.pipeline.propagation import Propagation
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
    where, [name] = or_selection(arguments.mask), options.inputs
    others = [path for path in (arguments.keys, where) if isinstance(path, Path)]
    sources, passed_over = find_sources(options.inputs, options.output, arguments.format, videos=False, aside=others)
    clip = Numbered.of(sources := _without_keys(sources, arguments.key), options)
    given = [*arguments.key, *(keys_in(arguments.keys, clip.paths) if arguments.keys else ())]
    found = mask_or_folder(where, options.max_pixels)
    masks = found.find(name, clip=True) if isinstance(found, MaskFolder) else others[bool(arguments.keys) :]
    with unchanged([*masks, *(path for _, path in given)]):
        mask = fitting(mask_for(found, name, options.max_pixels, clip=True), clip.shots[-1].stop, name)
        job = Propagation(keys_of(given, options.max_pixels), clip.shots, model, mask)
        hashes = {number: file_hash(path) for number, path in given}
        shared = result_key(
            options, [model.fingerprint, masks, isinstance(where, Selection) and where.name, clip.paths]
        )
    job.check(clip.read)
    spans = {s.frames: hashed([shared, s.frames.stop, s.start, s.end, [hashes[n] for n in s.keys]]) for s in job.spans}
    keys = [hashed(list(spans.values()))] if clip.footage else [key for frames, key in spans.items() for _ in frames]
    stamps = tuple(map(Stamp.of, masks if clip.footage else ()))
    if clip.footage:  # its parts have keys of their own, and outlive the others' changes
        clip = replace(clip, footage=clip.footage._replace(source=sources[0]._replace(masks=stamps)))
    sources = [source._replace(key=key) for source, key in zip(sources, keys, strict=True)] if clip.paths else sources
    words = [word for number, path in sorted(given) for word in ("--key", f"{number}={path.name}")]
    flags = as_flags({"mask": where and bare(where), "max_size": options.max_size})
    variant = Variant("", keys[0] if clip.footage else shared, command=typed(["wct", "propagate", *words, *flags]))
    task, done = PropagateTask([variant], job, replace(clip, sources=sources), spans), list[Outcome]()
    protected = [*with_contents(others), *(path for _, path in given)]
    status = run_batch(task, clip.reader, sources, passed_over, protected, engine, options, heard=done.append)
    lacking = _lacking(sources, done, options.output)
    if len(lacking) == clip.shots[-1].stop and (advice := further_keys(lacking, clip.shots, job.keys)):
        say(advice)
    return status


def _without_keys(sources: Sequence[Source], keys: Sequence[tuple[int, Path]]) -> list[Source]:
    """A key that was saved among the frames is not one of them, unless it was painted over its own."""
    numbers, frames = {os.path.abspath(path): number for number, path in keys}, list[Source]()
    for source in sources:
        frames += [source] * (numbers.get(source.path, len(frames)) == len(frames) or len(sources) == 1)
    return frames


def _lacking(sources: Sequence[Source], done: Sequence[Outcome], output: Path) -> list[float]:
    """For each frame, from this run or an earlier one."""
    scores: dict[Any, Any] = {entry.get("input"): entry.get("scores") for entry in Record(output).entries()}
    scores |= {outcome.source.path: outcome.scores for outcome in done}
    return [share for source in sources for share in (scores.get(source.path) or {}).get(LACKING, ())]
