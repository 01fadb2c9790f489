"""What tells finished work from work to do: hashes of everything but the input that decides a result."""

import argparse
import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import file_hash
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder
from ...wct_core.looks.settings import DECLARED, LEAST_STRENGTH, Settings
from ...wct_core.model.model import digest
from ...wct_core.pipeline.stages import Pipeline
from .jobs import Source

FIRST_SETTINGS = "strength stroke_size keep_colors photo method levels level_strengths chain grain seed statistics"


def result_key(arguments: argparse.Namespace, facts: Any) -> str:
    """`facts` are JSON values, and paths, which count by their files' contents."""
    return hashed([arguments.command, arguments.quality, arguments.max_size, arguments.precision, facts])


def first_key(arguments: argparse.Namespace, facts: Any, files: Iterable[Path | None]) -> str:
    """The key in the records of release 1.0.0. It is read, and never written."""
    return hashed(["1.0.0", arguments.quality, arguments.max_size, arguments.precision, facts, list(files)])


def painting_key(arguments: argparse.Namespace, pipeline: Pipeline, files: Any) -> str:
    """Only settings that differ from their defaults count, so that one added later leaves old keys as they are."""
    settings = {name: each for name, each in asdict(pipeline.settings).items() if each != DECLARED[name].default}
    settings.pop("motion", None)  # it is in the sources' keys
    model = digest(pipeline.model.network.state_dict()), asdict(pipeline.model.architecture)
    return result_key(arguments, [settings, model, arguments.blend, files])


def first_painting_key(
    arguments: argparse.Namespace, pipeline: Pipeline, sample: Sequence[Source], files: Iterable[Path | None]
) -> str:
    """Empty, unless release 1.0.0 had all these settings, and gave the same picture for them."""
    settings = {name: getattr(pipeline.settings, name) for name in FIRST_SETTINGS.split()}
    if arguments.command != "stylize" or Settings(**settings) != pipeline.settings or fades(settings["strength"]):
        return ""
    stamps = [(each.size, each.mtime_ns) for each in sample]
    return first_key(arguments, [settings, digest(pipeline.model.network.state_dict()), arguments.blend, stamps], files)


def fades(strength: object) -> bool:
    """Whether this strength, which may come by a link, can be one that release 1.0.0 painted wrongly."""
    return not isinstance(strength, int | float) or 0 < strength < LEAST_STRENGTH


def keyed(
    sources: Sequence[Source], folders: Sequence[MaskFolder], sample: Sequence[Source], arguments: argparse.Namespace
) -> tuple[list[Source], dict[str, list[Source]]]:
    """The sources, each with the key of what its results alone depend on, and those that are frames, by folder."""
    measured = [(Path(each.path), masks_of(each.path, folders)) for each in sample if _is_there(each)]
    pictures, videos = (
        [hashed(measured)] * bool(measured),
        [arguments.start, arguments.duration, arguments.motion is not False],
    )
    found, clips = [], dict[str, list[int]]()
    for number, source in enumerate(sources):
        try:
            own = [*(each.find(source.path) for each in folders), *(videos if is_video(source.path) else pictures)]
            own += ["motion"] * bool(arguments.motion and not is_video(source.path))
            source = source._replace(key=hashed(own) if own else "")
        except WCTError as error:
            source = source._replace(problem=source.problem or str(error))
        if arguments.motion and _is_there(source) and not is_video(source.path):
            clips.setdefault(os.path.dirname(source.path), []).append(number)
        found.append(source)
    clips = {folder: numbers for folder, numbers in clips.items() if len(numbers) > 1}
    for numbers in clips.values():
        whole = hashed([(Path(found[n].path), found[n].key) for n in numbers])
        for place, number in enumerate(numbers):
            found[number] = found[number]._replace(key=hashed([whole, place]))
    return found, {folder: [found[n] for n in numbers] for folder, numbers in clips.items()}


def masks_of(photo: str | Path, folders: Sequence[MaskFolder]) -> list[Path]:
    with contextlib.suppress(WCTError):
        return [each.find(photo) for each in folders]
    return []


def _is_there(source: Source) -> bool:
    return not source.problem and os.path.isfile(source.path) and os.access(source.path, os.R_OK)


def hashed(everything: Any) -> str:
    return hashlib.sha256(json.dumps(everything, sort_keys=True, default=cache(file_hash)).encode()).hexdigest()[:24]
