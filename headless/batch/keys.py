"""What tells finished work from work to do: hashes of everything but the input that decides a result."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import Stamp
from ...wct_core.basics.storage import hashed
from ...wct_core.images.formats import is_video
from ...wct_core.images.masks import MaskFolder, Selection
from ...wct_core.looks.look import Look
from ...wct_core.looks.settings import LEAST_STRENGTH
from ...wct_core.looks.written import HeldPicture
from ...wct_core.model.model import digest
from ...wct_core.model.sources import load_model
from .jobs import Source
from .options import Options

# A key leaves out these values, as records have always done. Never change one: they are not today's defaults.
FIRST_UNSAID = {
    "strength": 1, "stroke_size": 1, "keep_colors": False, "photo": False, "method": "zca", "levels": None,
    "level_strengths": None, "chain": "single-pass", "grain": 1, "seed": 0, "statistics": "frame",
}  # fmt: skip
UNSAID = FIRST_UNSAID | {
    "abstraction": 0.3, "opacity": 1, "color_amount": 1, "refine": 1, "style_scale": 1, "motion": False, "feather": 0,
    "invert_mask": False, "wrap": "none",
}  # fmt: skip


def result_key(options: Options, facts: Any) -> str:
    """`facts` are JSON values, and paths, which count by their files' contents."""
    return hashed([options.command, options.quality, options.max_size, options.precision, facts])


def first_key(options: Options, facts: Any, files: Iterable[Path | None]) -> str:
    """The key in the records of release 1.0.0. It is read, and never written."""
    return hashed(["1.0.0", options.quality, options.max_size, options.precision, facts, list(files)])


def look_key(look: Look, folders: Sequence[MaskFolder], options: Options) -> str:
    """Motion, and what `folders` of masks hold for each photo, are in the sources' keys."""
    model, reference = load_model(look.model), look.reference
    held = reference.key if isinstance(reference, HeldPicture) else None
    files: dict[str, Any] = {
        "styles": [style.files for style in look.styles],
        "masks": {name: _told(mask) for name, mask in look.masks.items()},
        "regions": [(_told(mask), style and style.files, own) for mask, style, own in look.regions],
        "statistics": [reference, masks_of(reference, folders)] if isinstance(reference, Path) else held,
    }
    files |= {} if look.onto is None else {"onto": _told(look.onto)}
    settings = {name: value for name, value in _said(look).items() if name != "motion"}
    weights = digest(model.network.state_dict()), asdict(model.architecture)
    return result_key(options, [settings, weights, look.weights, files])


def _told(mask: Path | Selection) -> object:
    return mask.name if isinstance(mask, Selection) else mask.is_dir() or mask


def first_look_key(look: Look, sample: Sequence[Source], options: Options) -> str:
    """Empty, unless release 1.0.0 could paint this look, and gave the same picture."""
    later = _said(look).keys() - FIRST_UNSAID.keys() or look.reference or any(own for *_, own in look.regions)
    words = any(isinstance(mask, Selection) for mask in (*look.masks.values(), *(each.mask for each in look.regions)))
    if options.command != "stylize" or later or words or fades(look.settings.strength):
        return ""
    files = [file for style in look.styles for file in style.files]
    regional = [file for _, style, _ in look.regions if style for file in style.files]
    listed = [*files, look.mask, look.style_mask, *(region.mask for region in look.regions), *regional]
    settings, stamps = {name: look.values[name] for name in FIRST_UNSAID}, [(s.size, s.mtime_ns) for s in sample]
    return first_key(
        options, [settings, digest(load_model(look.model).network.state_dict()), look.weights, stamps], listed
    )


def _said(look: Look) -> dict[str, Any]:
    return {name: value for name, value in look.values.items() if (name, value) not in UNSAID.items()}


def fades(strength: object) -> bool:
    """Whether this strength, which may come by a link, can be one that release 1.0.0 painted wrongly."""
    return not isinstance(strength, int | float) or 0 < strength < LEAST_STRENGTH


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
