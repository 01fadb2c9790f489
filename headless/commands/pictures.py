"""The command of each way of painting: from flags to a Look for each style, and on to the batch."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...wct_core.api.looks import look_file, looks_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import read_bytes, write_bytes
from ...wct_core.engine.engine import Engine
from ...wct_core.images.formats import WRITABLE
from ...wct_core.looks.kept import read_look
from ...wct_core.looks.look import Look
from ...wct_core.looks.ways import WAYS, offered_by
from ..batch.choosing import settled, subject_of
from ..batch.jobs import unique_names
from ..batch.looks import paint_looks
from ..batch.sources import find_sources
from ..console import ALL_DONE, printable
from .common import batch_of, check_free, engine_of, style_folder


def main(arguments: argparse.Namespace) -> int:
    looks, engine = _looks(arguments), engine_of(arguments)
    if arguments.save_look and not (arguments.inputs or arguments.output):
        _save(settled(looks, [], Path(), subject_of([], engine, arguments.max_pixels)), engine, arguments)
        return ALL_DONE
    if not (arguments.inputs and arguments.output):
        raise WCTError("Give both INPUT and -o OUTPUT to paint, or neither, to only save the look.")
    sources, passed_over = find_sources(
        arguments.inputs, arguments.output, arguments.format, videos=arguments.videos, aside=looks[0].mask_paths
    )
    looks = settled(looks, sources, arguments.output, subject_of(sources, engine, arguments.max_pixels))
    if arguments.save_look:
        _save(looks, engine, arguments, [Path(source.path) for source in sources])
    subfolders = unique_names(list(map(style_folder, arguments.style))) if len(looks) > 1 else [""]
    return paint_looks(dict(zip(subfolders, looks, strict=True)), sources, passed_over, engine, batch_of(arguments))


def _looks(arguments: argparse.Namespace) -> list[Look]:
    return looks_of(
        WAYS[arguments.command],
        arguments.style,
        {name: getattr(arguments, name) for name in offered_by(arguments.command) if name in arguments.typed},
        arguments.look and read_look(arguments.look),
        arguments.blend,
        regions=list(map(_region, arguments.regions)),
        leave_out=arguments.output,
        model=arguments.model,
        look_masks=arguments.look_masks,
        kept_in=arguments.look,
        **{name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful", "onto")},
    )


def _save(looks: list[Look], engine: Engine, arguments: argparse.Namespace, photos: Sequence[Path] = ()) -> None:
    path = arguments.save_look
    if len(looks) > 1:
        raise WCTError(f"These styles give {len(looks)} looks, and {path} holds one. Name one style, or add --blend.")
    if path.suffix.lower() in WRITABLE or path.is_dir():
        raise WCTError(f"{path} would pass for a picture, a video or a folder. Name the look NAME.look.")
    data = look_file(looks[0], engine, arguments.max_pixels, arguments.max_size)
    saved = path.is_file() and read_bytes(path) == data  # by this very command, which now carries on
    check_free(path, arguments.overwrite or saved, [*photos, *looks[0].reads])
    if not arguments.dry_run:
        write_bytes(path, data)
        print(printable(path))


def _region(words: list[str]) -> tuple[str, str | None, dict[str, Any]]:
    """The mask, the style and the settings of one --within or --region."""
    pairs = [word.partition("=") for word in words[1:]]
    if not pairs or not all(equals and value for _, equals, value in pairs):
        raise WCTError(f"--within {' '.join(words)} needs SETTING=VALUE after the mask, such as strength=0.3.")
    own = {name.replace("-", "_"): value for name, _, value in pairs}
    return words[0], own.pop("style", None), own
