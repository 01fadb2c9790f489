"""The command of each way of painting: from flags to a Look for each style, and on to the batch."""

import argparse
from pathlib import Path
from typing import Any

from ...wct_core.basics.errors import WCTError
from ...wct_core.looks.look import Look
from ...wct_core.looks.ways import WAYS, offered_by
from ..batch.jobs import unique_names
from ..batch.looks import paint_looks
from ..batch.sources import find_sources
from .common import batch_of, engine_of, style_folder


def main(arguments: argparse.Namespace) -> int:
    groups = [arguments.style] if arguments.blend or not arguments.style else [[name] for name in arguments.style]
    subfolders = unique_names([style_folder(group[0]) for group in groups]) if len(groups) > 1 else [""]
    looks = [_look(group, arguments) for group in groups]
    found = find_sources(
        arguments.inputs, arguments.output, arguments.format, videos=arguments.videos, aside=looks[0].mask_paths
    )
    return paint_looks(dict(zip(subfolders, looks, strict=True)), *found, engine_of(arguments), batch_of(arguments))


def _look(styles: list[str], arguments: argparse.Namespace) -> Look:
    return Look.of(
        WAYS[arguments.command],
        styles,
        {name: getattr(arguments, name) for name in offered_by(arguments.command)},
        list(map(_region, arguments.regions)),
        leave_out=arguments.output,
        weights=arguments.blend,
        model=arguments.model,
        video_motion=arguments.motion is not False,
        **{name: getattr(arguments, name, None) for name in ("mask", "style_mask", "faithful")},
    )


def _region(words: list[str]) -> tuple[Path, str | None, dict[str, Any]]:
    """The mask, the style and the settings of one --within or --region."""
    pairs = [word.partition("=") for word in words[1:]]
    if not pairs or not all(equals and value for _, equals, value in pairs):
        raise WCTError(f"--within {' '.join(words)} needs SETTING=VALUE after the mask, such as strength=0.3.")
    own = {name.replace("-", "_"): value for name, _, value in pairs}
    return Path(words[0]), own.pop("style", None), own
