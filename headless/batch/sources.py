"""Which files a batch reads, and what their results are called."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import canonical, identities
from ...wct_core.basics.storage import unreadable
from ...wct_core.images.files import folded, no_pictures, passed_over, result_names, walk, without_results
from ...wct_core.images.formats import BY_SUFFIX, CONTAINERS, NAMES, VIDEO_NAMES, WRITABLE, is_video
from .jobs import Source, unique_names
from .options import Folder


def names_one_file(inputs: list[Path], output: Path) -> bool:
    """Whether `output` is the result itself, and not a folder."""
    if isinstance(output, Folder) or os.path.isdir(output) or not output.suffix:
        return False
    single = len(inputs) == 1 and not os.path.isdir(inputs[0])
    if output.suffix.lower() in WRITABLE and not single:
        raise WCTError(f"{output} names one file, but the input is several. Name a folder as the output.")
    known, names = (CONTAINERS, VIDEO_NAMES) if is_video(inputs[0]) else (BY_SUFFIX, NAMES)
    if output.suffix.lower() not in known and single:
        cause = f"{inputs[0].name} cannot become" if output.suffix.lower() in WRITABLE else "Cannot tell a format from"
        raise WCTError(f"{cause} {output}. End it in one of {names}, or in a slash for a folder.")
    return single


def check_apart(inputs: list[Path], output: Path) -> None:
    if os.path.isdir(output) and any(identities(path) & identities(output) for path in inputs):
        raise WCTError(f"The output {output} is the input folder, whose originals would be lost. Choose another.")


def find_sources(
    inputs: list[Path],
    output: Path,
    suffix: str | None,
    default: str | None = None,
    *,
    videos: bool | None = None,
    aside: Sequence[Path] = (),
) -> tuple[list[Source], str]:
    """Every picture, in order, and a sentence on the files that were passed over.

    Several folders get a subfolder each. `suffix` or `default` replaces the pictures' own. `videos` in folders are
    taken too, if asked. What is in the folders `aside` is not.
    """
    inputs = list(dict.fromkeys(Path(os.path.abspath(path)) for path in inputs))
    for path in inputs:
        try:
            path.stat()
        except OSError as error:
            raise unreadable(path, error) from None
    check_apart(inputs, output)
    if videos is None and (film := next((path for path in inputs if is_video(path) and path.is_file()), None)):
        raise WCTError(f"{film} is a video, which this command cannot take. Use `wct brush`, `paint` or `stylize`.")
    if names_one_file(inputs, output):
        if suffix and WRITABLE[suffix] != WRITABLE[output.suffix.lower()]:
            raise WCTError(f"--format {suffix[1:]} contradicts the name {output}. Leave it out, or change the name.")
        return [_source(inputs[0], output.name)], ""
    folders = [path for path in inputs if path.is_dir()]
    prefixes = dict(zip(folders, unique_names([path.name for path in folders]), strict=True))
    sources: list[Source] = []
    others: list[tuple[Path, str]] = []
    for path in inputs:
        if path in prefixes:
            sources += _below(path, prefixes[path] if len(inputs) > 1 else "", output, others, bool(videos))
        else:
            sources.append(_source(path, path.name))
    for folder in (canonical(each) for each in aside if each.is_dir()):
        if not any(canonical(path).is_relative_to(folder) for path in inputs):
            sources = [each for each in sources if not canonical(os.path.dirname(each.path)).is_relative_to(folder)]
    hint = " --videos takes videos too." if videos is False and any(is_video(path) for path, _ in others) else ""
    if not sources:
        raise no_pictures(inputs[0], passed_over(others) + hint)
    if suffix and not any(is_video(each.path) == (suffix in CONTAINERS) for each in sources):
        raise WCTError(
            f"--format {suffix[1:]} suits none of the inputs. docs/video.md shows how frames and videos convert."
        )
    return _renamed(sources, suffix, default), passed_over(others) + hint


def _below(folder: Path, prefix: str, output: Path, others: list[tuple[Path, str]], videos: bool) -> Iterator[Source]:
    def name(path: Path) -> str:
        return PurePosixPath(prefix, *path.parts[len(folder.parts) :]).as_posix()

    closed: list[Source] = []

    def refuse(path: Path, error: OSError) -> None:
        closed.append(Source(str(path), name(path), 0, 0, str(unreadable(path, error))))

    for path, kind in without_results(folder, walk(folder, output, refuse)):
        if kind and not (videos and is_video(path)):
            others.append((path, kind))
        else:
            yield _source(path, name(path))
    yield from closed


def _source(path: Path, name: str) -> Source:
    try:
        status = path.stat()
    except OSError as error:
        return Source(str(path), name, 0, 0, str(unreadable(path, error)))
    return Source(str(path), name, status.st_size, status.st_mtime_ns)


def _renamed(sources: list[Source], asked: str | None, default: str | None) -> list[Source]:
    suffixes = asked if asked in BY_SUFFIX else default, asked if asked and asked in CONTAINERS else ".mp4"
    names, claimed = result_names([source.name for source in sources], *suffixes), dict[str, str]()
    for source, name in zip(sources, names, strict=True):
        first = claimed.setdefault(name if sys.platform == "linux" else folded(name), source.path)
        if first != source.path:
            raise WCTError(
                f"{first} and {source.path} would both be written as {name}. Pass their folders, or rename one."
            )
    return [source._replace(name=name) for source, name in zip(sources, names, strict=True)]
