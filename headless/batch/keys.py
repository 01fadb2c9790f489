"""What tells finished work from work to do: hashes of everything but the input that decides a result."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import Stamp
from ...wct_core.basics.storage import hashed
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder, Selection
from ...wct_core.looks.look import Look
from ...wct_core.looks.settings import DECLARED
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from .jobs import Source
from .options import Options


def result_key(options: Options, facts: Any) -> str:
    """`facts` are JSON values, and paths, which count by their files' contents."""
    return hashed([options.command, options.quality, options.max_size, options.precision, facts])


def look_key(look: Look, facts: Sequence[Any], options: Options) -> str:
    """Settings count only where they are not at their defaults, so a new setting or a new default finds finished work
    finished. Motion is in the sources' keys.
    """
    changed = {name: value for name, value in look.values.items() if value != DECLARED[name].default}
    return result_key(options, {"changed": changed | {"motion": None}, "facts": facts})


def look_facts(look: Look, folders: Sequence[MaskFolder]) -> list[Any]:
    """All but its settings. What `folders` of masks hold for each photo is in the sources' keys."""
    model, reference = load_model(look.model), look.reference
    held = getattr(reference, "key", None)
    files: dict[str, Any] = {
        "styles": [style.facts for style in look.styles],
        "masks": {name: _told(mask) for name, mask in look.masks.items()},
        "regions": [(_told(mask), style and style.facts, own) for mask, style, own in look.regions],
        "statistics": [reference, masks_of(reference, folders)] if isinstance(reference, Path) else held,
    }
    files |= {} if look.onto is None else {"onto": _told(look.onto)}
    return [(digest(model.network.state_dict()), asdict(model.architecture)), look.weights, files]


def _told(mask: str | Path | Selection) -> object:
    return mask.name if isinstance(mask, Selection) else os.path.isdir(mask) or Path(mask)


def keyed(
    sources: Sequence[Source], look: Look, folders: Sequence[MaskFolder], sample: Sequence[Source], options: Options
) -> tuple[list[Source], dict[str, list[Source]]]:
    """The sources, each with the key of what its results alone depend on, and those that are frames, by folder."""
    measured = [(Path(each.path), masks_of(each.path, folders)) for each in sample if _is_there(each)]
    pictures, videos = (
        [hashed(measured)] * bool(measured),
        [options.start, options.duration, look.video_motion],
    )
    found, clips = [], dict[str, list[int]]()
    for number, source in enumerate(sources):
        try:
            masks = [path for each in folders for path in each.find(source.path)]
            source, own = source._replace(masks=tuple(map(Stamp.of, masks))), list[Any](masks)
            own += videos if is_video(source.path) else pictures
            own += ["motion"] * bool(look.settings.motion and not is_video(source.path))
            source = source._replace(key=hashed(own) if own else "")
        except WCTError as error:
            source = source._replace(problem=source.problem or str(error))
        if look.settings.motion and _is_there(source) and not is_video(source.path):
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
        return [path for each in folders for path in each.find(photo, clip=True)]
    return []


def _is_there(source: Source) -> bool:
    return not source.problem and os.path.isfile(source.path) and os.access(source.path, os.R_OK)
