"""A look that was kept, in a look file or in a result, and what becomes of it beside what is asked for now."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from ..basics.checks import DEFAULT_MODEL, SELECTIONS
from ..basics.errors import WCTError
from ..basics.names import BUILTIN, as_file
from ..basics.storage import file_hash
from ..basics.versions import Document
from ..images.files import folded
from ..images.formats import is_video
from ..images.masks import Selection
from ..images.metadata import Metadata, split_comment
from ..images.read import from_pillow, opened, read_picture
from ..model.folder import read_config
from ..model.sources import MODELS
from ..styles import files
from ..styles.archive import opened_archive, within
from ..styles.names import Named
from ..works.catalogue import Choice, works
from . import written
from .held import HeldMoments, HeldPicture
from .look import Within, within_words
from .migrations import described_by
from .settings import STATISTICS, parsed
from .ways import WAYS, Way, offered_by
from .words import as_flags, typed

REMEDY = "--save-look FILE"
MOST_CROP = 100  # sides of the photo


@dataclass(frozen=True, eq=False)
class Kept:
    """As `written.described` has it, so a mask is a word or a file's name. A style that it lacks has the value None.

    `source` names it in messages. `photo` is the perceptual hash of the photo that a result was painted from, and
    `crop` the top, bottom, left and right of the part of it that a print shows.
    """

    source: str
    way: str
    values: Mapping[str, Any]
    video_motion: bool
    styles: Sequence[Named]
    weights: Sequence[float] | None
    statistics: Document | None
    model: Document
    masks: Mapping[str, str]
    regions: Sequence[Within]
    photo: int | None = None
    crop: Sequence[float] | None = None
    reference: HeldMoments | HeldPicture | None = None
    is_result: bool = False

    def check(self, way: Way) -> None:
        if self.way != way.name:
            raise WCTError(f"{self.source} is a look of {self.way}. Use `wct {self.way}`, or {self.way}() in Python.")

    def own_model(self) -> str:
        """A built-in one. Any other is asked for, since a look may come from a stranger."""
        if not (name := str(self.model["name"])):
            return DEFAULT_MODEL
        if name not in MODELS:
            raise WCTError(
                f"{self.source} was made with the model {name}. Give it: {typed(['--model', name])}. To paint with "
                f"another, name that: --model {' or '.join(MODELS)}"
            )
        if self.model["fingerprint"] != read_config(MODELS[name]).fingerprint:
            _note(f"{self.source} was made with another version of the model {name}, so the look may differ.")
        return BUILTIN + name

    def styles_with(self, given: Sequence[Any], leave_out: Path | None = None) -> list[Named] | None:
        """Its own styles, with those that it lacks taken from `given`. None if others are given in their place."""
        offered, lacking = [Named.of(each, leave_out) for each in given], [s for s in self.styles if s.value is None]
        found = {style: own for style in lacking if (own := _found(style, offered))}
        if not set(offered) <= set(found.values()):
            return None
        if names := [style.name for style in lacking if style not in found]:
            words = typed(["--style", *(style.word for style in lacking)])
            raise WCTError(f"{self.source} names the style {names[0]}, but does not hold it. Give the file: {words}")
        for style, own in found.items():
            self._compare(style.credit, own.sha256)
        return [found.get(style, style) for style in self.styles]

    def values_with(self, given: Mapping[str, Any], mending: bool) -> dict[str, Any]:
        """Its settings, but for those that say what its photos were: a panorama, frames, or so many in a batch.
        A look file's `wrap` and `motion` were chosen to be kept. Colours that are given outrank a kept `keep_colors`.
        """
        behind = ["invert_mask", *["wrap"] * self.is_result, *["motion"] * (self.is_result or mending)]
        behind += ["dpi", "bleed"] * ("print_size" in given and not parsed("print_size", given["print_size"]))
        values = {name: value for name, value in self.values.items() if name not in behind}
        if isinstance(values.get("statistics"), int):
            del values["statistics"]
        values |= {**({"keep_colors": False} if "color_amount" in given else {}), **given}
        if self.statistics and "statistics" not in given:
            if not self.reference:
                words = typed(["--statistics", as_file(self.statistics["name"], STATISTICS)])
                raise WCTError(f"{self.source} was measured on a picture that it does not hold. Give the file: {words}")
            values["statistics"] = self.reference
        elif self.statistics and isinstance(path := given["statistics"], Path):
            self._compare(self.statistics, file_hash(path) if path.name == self.statistics["name"] else "")
        return values

    def masks_with(self, given: Mapping[str, Any], own_styles: bool) -> dict[str, Any]:
        """Its masks and `regions`, where none are `given`. Words serve any photo, and files are asked for.

        The style mask goes with its `own_styles`. What would repaint more than the given part is left out of `onto`.
        """
        whole = given.get("onto") is None
        wanted = {"mask": whole, "faithful": True, "style_mask": own_styles}
        masks = {name: mask for name, mask in self.masks.items() if wanted[name] and given.get(name) is None}
        regions = [] if given.get("regions") else [each for each in self.regions if whole or not each.style]
        lacking = as_flags({name: mask for name, mask in masks.items() if mask not in SELECTIONS})
        if any(mask not in SELECTIONS or (style and style.value is None) for mask, style, _ in regions):
            lacking += [word for mask, style, own in regions for word in within_words(mask, style, own)]
        if lacking:
            raise WCTError(
                f"{self.source} was painted with files that it does not hold. Give them: {typed(lacking)}. To paint "
                "without its masks and regions, add --no-look-masks, or look_masks=False in Python."
            )
        words: dict[str, Any] = {name: Selection(mask) for name, mask in masks.items()}
        if given.get("regions"):
            return words | {"regions": [(mask, self._held(style), *own) for mask, style, *own in given["regions"]]}
        return words | {"regions": [(Selection(mask), style, own) for mask, style, own in regions]}

    def inverts(self, mask: Any) -> bool:
        """Whether the `mask` that is used now stands for one that it inverted: the same word, or a file for a file."""
        own = self.masks.get("mask")
        same = mask.name == own if isinstance(mask, Selection) else mask is not None and own not in SELECTIONS
        return same and bool(self.values.get("invert_mask"))

    def _held(self, style: Any) -> Any:
        """A region whose mask was asked for names its style too, which a look file holds."""
        held = (own for _, own, _ in self.regions if own and own.origin and own.value is not None)
        return next((own for own in held if isinstance(style, str) and style == own.word), style)

    def _compare(self, credit: Document, sha256: str) -> None:
        if sha256 and credit["sha256"] not in ("", sha256):
            _note(f"This {credit['name']} is not the file that {self.source} was made with, so the look may differ.")


def _found(style: Named, offered: Sequence[Named]) -> Named | None:
    """By its contents, since it may have been renamed, or else by its name."""
    same = (each for each in offered if each.sha256 and each.sha256 == style.credit["sha256"])
    return next(same, None) or next((each for each in offered if folded(each.name) == folded(style.name)), None)


def _note(text: str) -> None:
    warnings.warn(text, stacklevel=3)


def read_look(source: str | os.PathLike[str] | Image.Image) -> Kept:
    """From a look file, or from a picture or a video that we painted. A file is known by its content."""
    if isinstance(source, Image.Image):
        return look_in(from_pillow(source).metadata, "The picture")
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
    return look_in(metadata, str(path))


def _of_file(path: Path) -> Kept:
    with opened_archive(path, "look", written.VERSIONS, REMEDY) as (header, tensors):
        kept, held = _parsed(header, str(path)), enumerate(header["held"])

        def whole(style: Named) -> Named:
            number, own = next(held)
            value = files.unpacked(files.VERSIONS.upgraded(own, path), within(tensors, f"style{number}."))
            return replace(style, value=value, files=(path,))

        styles = [whole(style) for style in kept.styles]
        regions = [Within(mask, style and whole(style), own) for mask, style, own in kept.regions]
        masks = {name: mask for name, mask in kept.masks.items() if name != "style_mask"}  # its styles have had that
        kept = replace(kept, styles=styles, regions=regions, masks=masks)
        if own := header.get("measured"):
            return replace(kept, reference=HeldMoments.unpacked(own, within(tensors, "statistics."), header))
        if kept.statistics:
            return replace(kept, reference=HeldPicture(tensors["statistics"].numpy().tobytes(), **kept.statistics))
        return kept


def look_in(metadata: Metadata, source: str) -> Kept:
    """Of a result."""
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
        header = json.loads(metadata.look) if metadata.look else described_by(metadata.settings)
        kept = _parsed(written.VERSIONS.upgraded(header | {"command": metadata.settings}, source), source)
    regions = [Within(mask, style and _preset(style), own) for mask, style, own in kept.regions]
    return replace(kept, styles=[_preset(style) for style in kept.styles], regions=regions, is_result=True)


def _preset(style: Named) -> Named:
    """A result that was painted from a work's statistics has no `work`, and keeps to those."""
    preset = style.credit["preset"]
    if "work" in style.credit and preset in works():
        return Named.choosing(Choice(preset, "work", (works()[preset],)))
    return Named.of(files.preset_path(preset)) if preset in files.preset_names() else style


@contextlib.contextmanager
def _damage(source: str) -> Iterator[None]:
    try:
        yield
    except WCTError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise WCTError(f"The look in {source} is damaged ({error!r}). Name an untouched result.") from None


def _parsed(header: Document, source: str) -> Kept:
    if (way := str(header["way"])) not in WAYS:
        raise _newer(source, way)

    def checked(settings: Document) -> Document:
        if unknown := [name for name in settings if name not in offered_by(way)]:
            raise _newer(source, unknown[0])
        try:
            return {name: parsed(name, value) for name, value in settings.items()}
        except WCTError as error:
            raise WCTError(f"The look in {source} cannot be used: {error}") from None

    styles = [_named(each) for each in header["styles"]]
    masks = {name: header["masks"].get(name) for name in ("mask", "faithful")}
    masks["style_mask"] = styles and styles[0].credit["mask"]
    return Kept(
        source,
        way,
        checked(header["settings"]),
        bool(header["video_motion"]),
        styles,
        header["weights"] and list(map(float, header["weights"])),
        header["statistics"] and _texts(header["statistics"], "name", "sha256"),
        _texts(header["model"], "name", "fingerprint"),
        {name: str(mask) for name, mask in masks.items() if mask},
        [
            Within(str(each["mask"]), _named(each["style"]) if each["style"] else None, checked(each["settings"]))
            for each in header["regions"]
        ],
        int(header["photo"], 16) if "photo" in header else None,
        _crop(*header["crop"]) if "crop" in header else None,
    )


def _crop(top: float, bottom: float, left: float, right: float) -> Sequence[float]:
    if not (-MOST_CROP < top < bottom < MOST_CROP and -MOST_CROP < left < right < MOST_CROP):
        raise ValueError("its crop is empty, or far from the photo")
    return top, bottom, left, right


def _newer(source: str, word: str) -> WCTError:
    return WCTError(f"{source} uses {word!r}, perhaps from a newer release. Upgrade comfy-wct.")


def _named(entry: Document) -> Named:
    credit = _texts(entry, "name", "sha256") | {name: entry[name] and str(entry[name]) for name in ("preset", "mask")}
    credit |= _texts(entry, *(name for name in ("work", "asked") if name in entry))
    return Named(None, credit["name"], origin=credit)


def _texts(entry: Document, *names: str) -> Document:
    return {name: str(entry[name]) for name in names}
