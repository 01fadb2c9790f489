"""Finding the pictures in a folder, and naming their results."""

import glob
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from ..basics.errors import WCTError
from ..basics.identity import canonical, composed
from ..basics.storage import PARTIAL, unreadable
from .formats import BY_SUFFIX, NAMES, OTHER_KINDS, is_video, kind_of

# Camera raw files are TIFF inside, and BMP's signature is too short to trust, so those are known by name alone.
_KNOWN_BY_CONTENT = ("JPEG", "PNG", "GIF", "WEBP")
_SUFFIX = re.compile(r"\.\d?[a-z]", re.IGNORECASE)  # as in .zip or .7z.001, but not in 10.15.32
RECORD = "wct-record.jsonl"  # marks a folder of results
_CLUTTER_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def folded(name: str) -> str:
    """For comparing names, whatever their letter case and the spelling of their accents."""
    return composed(name.casefold())


def natural(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts 2 before 10 and ignores letter case."""
    parts = re.split(r"([0-9]+)", folded(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def expanded(name: str | Path) -> list[str]:
    """Windows' shells leave patterns such as *.jpg to the program. A file that has such a name means itself."""
    spellings = () if os.path.lexists(name) else {normalize(form, str(name)) for form in ("NFC", "NFD")}
    matches = {match for each in spellings for match in glob.glob(each.replace("[", "[[]"))}
    return sorted(matches, key=natural) or [str(name)]


def walk(
    folder: Path, leave_out: Path | None = None, on_error: Callable[[Path, OSError], None] | None = None
) -> Iterator[tuple[Path, str]]:
    """Every picture below `folder`, in natural order, with its kind if it is one that we do not read.

    Follows links, but not in circles; skips hidden files.
    """
    excluded = leave_out and canonical(leave_out)

    def descend(here: Path, above: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
        real = os.path.realpath(here)
        if real in above or (above and canonical(real) == excluded):
            return
        try:
            names = sorted(os.listdir(here), key=natural)
        except OSError as error:
            if on_error is None or not above:
                raise unreadable(here, error) from None
            on_error(here, error)
            return
        for name in names:
            path = here / name
            if _is_clutter(name):
                continue
            if os.path.isdir(path):
                yield from descend(path, (*above, real))
            elif path.suffix.lower() in BY_SUFFIX or _looks_like_picture(path):
                yield path, ""
            elif kind := OTHER_KINDS.get(path.suffix.lower()):
                yield path, kind

    return descend(folder, ())


def subfolders(folder: Path, depth: int) -> Iterator[str]:
    """Their relative names, in natural order, down to this depth."""
    names = next(os.walk(folder), ("", []))[1] if depth else []
    for name in sorted((name for name in names if not _is_clutter(name)), key=natural):
        yield name
        yield from (f"{name}/{inner}" for inner in subfolders(folder / name, depth - 1))


def with_contents(paths: Iterable[Path]) -> list[Path]:
    """These, and the pictures and videos in those that are folders."""
    return [each for path in paths for each in (path, *(dict(walk(path)) if os.path.isdir(path) else ()))]


def reached_from(folder: Path) -> set[Path]:
    """The real paths of `folder`, and of every folder that a link below it leads to."""
    found, waiting = set[Path](), [folder]
    while waiting:
        if (real := Path(os.path.realpath(waiting.pop()))) not in found:
            found.add(real)
            for here, names, _ in os.walk(real):
                names[:] = [name for name in names if not _is_clutter(name)]
                waiting += [path for name in names if (path := Path(here, name)).resolve() != path]
    return found


def without_results(folder: Path, walked: Iterable[tuple[Path, str]]) -> list[tuple[Path, str]]:
    """Leaves out the subfolders that a batch wrote, with a note, unless there is nothing else."""
    found, depth = list(walked), len(folder.parts)
    below = {parent for path, _ in found for parent in path.parents if len(parent.parts) > depth}
    ours = {each for each in below if os.path.isfile(each / RECORD)}
    rest = [(path, kind) for path, kind in found if ours.isdisjoint(path.parents)]
    if not (ours and rest):
        return found
    names = ", ".join(map(str, sorted(ours)))
    warnings.warn(f"Left out, as earlier results: {names}. Name such a folder itself to use it.", stacklevel=2)
    return rest


def pictures_in(folder: Path, leave_out: Path | None = None, results: bool = False) -> list[Path]:
    """The pictures that `walk` finds, in a folder that must hold some; those of earlier batches only if `results`."""
    found = list(walk(folder, leave_out)) if results else without_results(folder, walk(folder, leave_out))
    paths, others = [path for path, kind in found if not kind], passed_over(found)
    if not paths:
        raise no_pictures(folder, others)
    if others:
        warnings.warn(f"{folder}: {others}", stacklevel=2)
    return paths


def result_names(names: Sequence[str], suffix: str | None, video_suffix: str = ".mp4") -> list[str]:
    """For photos of these names. Where a.jpg and a.png would both become a.png, the first becomes a.jpg.png."""

    def wanted(name: str) -> str:
        stem, own = os.path.splitext(name)
        if is_video(name):
            return stem + video_suffix
        return f"{stem}{suffix or own}" if own.lower() in BY_SUFFIX else f"{name}{suffix or '.png'}"

    counts = Counter(folded(wanted(name)) for name in names)
    return [
        name + os.path.splitext(new)[1] if counts[folded(new := wanted(name))] > 1 and new != name else new
        for name in names
    ]


def numbered_name(name: str, number: int) -> str:
    """For a result of several pictures: a.png, then a.png.2.png, which is seldom another photo's name."""
    return name if number == 1 else f"{name}.{number}{os.path.splitext(name)[1]}"


def passed_over(found: Iterable[tuple[Path, str]]) -> str:
    """A sentence that counts the files of other kinds, and names one of each. Empty if there are none."""
    kinds: dict[str, list[Path]] = {}
    for path, kind in found:
        kinds.setdefault(kind, []).append(path)
    parts = [
        f"{len(paths)} {kind} ({paths[0].name}{', ...' * (len(paths) > 1)})" for kind, paths in kinds.items() if kind
    ]
    return f"Passed over: {', '.join(parts)}." if parts else ""


def no_pictures(folder: Path, others: str = "") -> WCTError:
    advice = f"Name a folder with files of these kinds: {NAMES}."
    return WCTError(" ".join(filter(None, [f"There are no pictures in {folder}.", others, advice])))


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.endswith(PARTIAL) or name in _CLUTTER_FOLDERS


def _looks_like_picture(path: Path) -> bool:
    """Only a file without a suffix is opened, since opening one on a cloud drive downloads it."""
    if _SUFFIX.search(path.name) or not os.path.isfile(path):  # opening a pipe would block
        return False
    try:
        with open(path, "rb") as file:
            return kind_of(file.read(40)) in _KNOWN_BY_CONTENT
    except OSError:
        return False
