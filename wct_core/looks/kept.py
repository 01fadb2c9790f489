"""A look that was kept, in a look file or in a result, and what becomes of it beside what is asked for now."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from ..basics.errors import WCTError
from ..basics.storage import file_hash
from ..basics.versions import Document
from ..images.formats import is_video
from ..images.metadata import Metadata, split_comment
from ..images.read import from_pillow, opened, read_picture
from ..model.sources import ModelLike, load_model
from ..styles import files
from ..styles.archive import opened_archive, within
from ..styles.names import Named
from . import written
from .look import picture_in
from .settings import DECLARED, STATISTICS, parsed
from .ways import WAYS, Way, offered_by
from .words import typed

REMEDY = "--save-look FILE"


@dataclass(frozen=True, eq=False)
class Kept:
    """As `written.described` has it. A style that it lacks has the value None. `source` names it in messages."""

    source: str
    way: str
    values: Mapping[str, Any]
    video_motion: bool
    styles: Sequence[Named]
    weights: Sequence[float] | None
    statistics: Document | None
    model: Document
    masks: Sequence[str]
    reference: written.HeldPicture | None = None

    def check(self, way: Way, model: ModelLike) -> None:
        if self.way != way.name:
            raise WCTError(f"{self.source} is a look of {self.way}. Use `wct {self.way}`, or {self.way}() in Python.")
        if self.model["fingerprint"] not in ("", load_model(model).fingerprint):
            _note(f"{self.source} was made with another model, {self.model['name']}. Without that, the look differs.")
        if self.masks:
            _note(f"{self.source} was painted with {' and '.join(self.masks)}. Masks are no part of a look.")

    def styles_with(self, given: Sequence[Any], leave_out: Path | None = None) -> list[Any]:
        """`given` are those that it lacks, or else they take the place of all."""
        offered, lacking = [Named.of(each, leave_out) for each in given], [s for s in self.styles if s.value is None]
        found = {style: own for style in lacking if (own := _found(style, offered))}
        if offered and not set(offered) <= set(found.values()):
            return list(given)
        if names := [style.name for style in lacking if style not in found]:
            words = typed(["--style", *(style.name for style in lacking)])
            raise WCTError(f"{self.source} names the style {names[0]}, but does not hold it. Give the file: {words}")
        for style, own in found.items():
            self._compare(style.credit, own.sha256)
        return [found.get(style, style) for style in self.styles]

    def values_with(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Colours that are asked for now outrank a kept `keep_colors`."""
        values = {**self.values, **({"keep_colors": False} if "color_amount" in given else {}), **given}
        if self.statistics and "statistics" not in given:
            if not self.reference:
                words = typed(["--statistics", self.statistics["name"]])
                raise WCTError(f"{self.source} was measured on a picture that it does not hold. Give the file: {words}")
            values["statistics"] = self.reference
        elif self.statistics and isinstance(path := picture_in(given["statistics"]), Path):
            self._compare(self.statistics, file_hash(path) if path.name == self.statistics["name"] else "")
        return values

    def weights_for(self, styles: Sequence[Any]) -> Sequence[float] | None:
        return self.weights if len(styles) == len(self.styles) else None

    def _compare(self, credit: Document, sha256: str) -> None:
        if sha256 and credit["sha256"] not in ("", sha256):
            _note(f"This {credit['name']} is not the file that {self.source} was made with, so the look may differ.")


def _found(style: Named, offered: Sequence[Named]) -> Named | None:
    """By its contents, since it may have been renamed, or else by its name."""
    same = (each for each in offered if each.sha256 and each.sha256 == style.credit["sha256"])
    return next(same, None) or next((each for each in offered if each.name == style.name), None)


def _note(text: str) -> None:
    warnings.warn(text, stacklevel=3)


def read_look(source: str | os.PathLike[str] | Image.Image) -> Kept:
    """From a look file, or from a picture or a video that we painted. A file is known by its content."""
    if isinstance(source, Image.Image):
        return _of_result(from_pillow(source).metadata, "The picture")
    if not isinstance(source, str | os.PathLike):
        raise WCTError(f"The look is a {type(source).__name__}. Name a look file or a result, or pass a result itself.")
    with opened(path := Path(source)) as file:
        if file.read(9)[4:] == b"\0\0\0\0{":  # the length of a safetensors header, and its start
            return _of_file(path)
    try:
        if is_video(path):
            from ..video.read import comment_of  # PyAV takes time to load

            metadata = Metadata(**split_comment(comment_of(path)))
        else:
            metadata = read_picture(path).metadata
    except WCTError as error:
        raise WCTError(f"{path} is neither a look file nor a result. {error}") from None
    return _of_result(metadata, str(path))


def _of_file(path: Path) -> Kept:
    with opened_archive(path, "look", written.VERSIONS, REMEDY) as (header, tensors):
        kept, styles = _parsed(header, str(path)), []
        for number, (style, own) in enumerate(zip(kept.styles, header["held"], strict=True)):
            held = within(tensors, f"style{number}.")
            styles.append(replace(style, value=files.unpacked(files.VERSIONS.upgraded(own, path), held), files=(path,)))
        picture = kept.statistics and written.HeldPicture(tensors["statistics"].numpy().tobytes(), **kept.statistics)
        return replace(kept, styles=styles, reference=picture or None)


def _of_result(metadata: Metadata, source: str) -> Kept:
    if metadata.settings.startswith("wct run "):
        raise WCTError(f"{source} was made by a workflow, which is its look. Give a PNG result to `wct run`.")
    if metadata.settings.startswith(("wct propagate", "wct select")):
        raise WCTError(f"{source} is from `wct {metadata.settings.split()[1]}`, which has no look. Name a painting.")
    if not metadata.look and not metadata.settings.startswith("wct "):
        raise WCTError(
            f"{source} holds no look. It was not painted by comfy-wct 1.1 or later, or its metadata is gone. Name an "
            f"untouched result, or a file from {REMEDY}."
        )
    with _damage(source):
        header = written.VERSIONS.upgraded(json.loads(metadata.look), source) if metadata.look else None
        kept = _parsed(header or _described_by(metadata.settings), source)
    return replace(kept, styles=[_preset(style) for style in kept.styles])


def _preset(style: Named) -> Named:
    if style.credit["preset"] not in files.preset_names():
        return style
    return replace(Named.of(files.preset_path(style.credit["preset"])), name=style.name)


@contextlib.contextmanager
def _damage(source: str) -> Iterator[None]:
    try:
        yield
    except WCTError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise WCTError(f"The look in {source} is damaged ({error!r}). Name an untouched result.") from None


def _parsed(header: Document, source: str) -> Kept:
    way, settings = str(header["way"]), header["settings"]
    if unknown := [way] * (way not in WAYS) or [name for name in settings if name not in offered_by(way)]:
        raise WCTError(f"{source} uses {unknown[0]!r}, perhaps from a newer release. Upgrade comfy-wct.")
    try:
        values = {name: parsed(name, value) for name, value in settings.items()}
    except WCTError as error:
        raise WCTError(f"The look in {source} cannot be used: {error}") from None

    def texts(entry: Document, *names: str) -> Document:
        return {name: str(entry[name]) for name in names}

    credits = [
        texts(each, "name", "sha256") | {"preset": each["preset"] and str(each["preset"])} for each in header["styles"]
    ]
    return Kept(
        source,
        way,
        values,
        bool(header["video_motion"]),
        [Named(None, credit["name"], origin=credit) for credit in credits],
        header["weights"] and list(map(float, header["weights"])),
        header["statistics"] and texts(header["statistics"], "name", "sha256"),
        texts(header["model"], "name", "fingerprint"),
        list(map(str, header["masks"])),
    )


def _described_by(command: str) -> Document:
    """Results of release 1.1.0 hold only their command line."""
    (_, way, *words), flags, values = shlex.split(command), dict[str, list[str]](), list[str]()
    for word in words:
        if word.startswith("--"):
            values = flags.setdefault(word[2:].replace("-", "_"), [])
        else:
            values.append(word)
    settings = {name: each[0] if each else True for name, each in flags.items() if name in DECLARED}
    measured = str(settings.get("statistics", "frame"))
    picture = None if measured in STATISTICS or measured.isdecimal() else settings.pop("statistics")
    return {
        "way": way,
        "settings": {name: value for name, value in settings.items() if name != "invert_mask"},
        "video_motion": "no_motion" not in flags,
        "styles": [{"name": name, "sha256": "", "preset": name} for name in flags.get("style", ())],
        "weights": flags.get("blend"),
        "statistics": picture and {"name": picture, "sha256": ""},
        "model": {"name": "".join(flags.get("model", "")), "fingerprint": "unknown" * ("model" in flags)},
        "masks": [name for name in ("mask", "style_mask", "faithful", "within") if name in flags],
    }
