"""`wct style`."""

import argparse
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from ...wct_core.api.inputs import mask_of, style_of
from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.names import BUILTIN
from ...wct_core.images.read import read_picture
from ...wct_core.model.sources import load_model
from ...wct_core.styles.files import SUFFIX, save_style
from ...wct_core.styles.listing import entries, search
from ...wct_core.styles.names import Named, style_files
from ...wct_core.styles.style import blend
from ...wct_core.styles.words import WORDS, nearest, no_style
from ...wct_core.works.catalogue import Work, works
from ...wct_core.works.commons import Unavailable
from ...wct_core.works.store import download, path_of
from ..console import ALL_DONE, NOT_STARTED, SOME_FAILED, printable, say
from .common import check_free, engine_of, named_file


def main(arguments: argparse.Namespace) -> int:
    if arguments.list:
        return _list(" ".join(arguments.pictures))
    if arguments.download:
        return _download([*arguments.pictures, *arguments.download])
    if not arguments.pictures or not arguments.output or arguments.output.suffix.lower() != SUFFIX:
        raise WCTError(f"Name the pictures and a {SUFFIX} file: wct style PICTURE... -o NAME{SUFFIX}")
    inputs = [file for name in arguments.pictures for file in style_files(name)]
    check_free(named_file(arguments.output), arguments.overwrite, [*inputs, arguments.mask])
    model, engine, mask = load_model(arguments.model), engine_of(arguments), mask_of(arguments.mask)
    groups = arguments.pictures if arguments.blend or len(arguments.pictures) == 1 else [arguments.pictures]
    styles = [style_of(group, model, engine, mask, max_size=arguments.max_size, originals=True) for group in groups]
    style = blend(styles, arguments.blend or [1.0], model, engine)
    save_style(replace(style, name=arguments.output.stem), arguments.output, pictures=not arguments.no_pictures)
    print(arguments.output)
    return ALL_DONE


def _list(words: str) -> int:
    if not (found := search(words, entries())):
        near = " or ".join(nearest(words))
        raise WCTError(f"No style matches {words!r}. {f'Did you mean {near}?' if near else 'Try fewer words.'}")
    width = max(len(entry.name) for entry in found)
    for heading, group in groupby(found, lambda entry: entry.heading):
        print(f"{heading}:")
        for entry in group:
            print(f"  {entry.name:<{width}}  {entry.about}{f'  [{entry.state}]' if entry.state else ''}".rstrip())
    return ALL_DONE


def _download(names: list[str]) -> int:
    wanted = list(dict.fromkeys(work for name in names for work in _works(name)))
    lacking, failed = [work for work in wanted if not _is_sound(work)], 0
    for work in (work for work in wanted if work not in lacking):
        print(printable(path_of(work)))
    try:
        for work, failure in download(lacking.copy(), float):
            lacking.remove(work)
            failed += bool(failure)
            if failure:
                say(f"wct: {work.name} is not downloaded, since {failure}.")
            else:
                print(printable(path_of(work)))
    except Unavailable as cause:
        failed += len(lacking)
        say(f"wct: {len(lacking)} of {len(wanted)} are not downloaded, since {cause}. The same command carries on.")
    return ALL_DONE if not failed else SOME_FAILED if failed < len(wanted) else NOT_STARTED


def _works(name: str) -> Sequence[Work]:
    """Only names are meant here, whatever files there are."""
    if name.strip().lower() == "all":
        return list(works().values())
    if name.removeprefix(BUILTIN) not in WORDS:
        raise no_style(name)
    if not (choice := Named.of(BUILTIN + name.removeprefix(BUILTIN)).choice):
        say(f"note: {name} is a preset, and needs no download.")
    return choice.works if choice else ()


def _is_sound(work: Work) -> bool:
    with contextlib.suppress(WCTError):
        return bool(read_picture(path_of(work)))
    return False
