"""The HTML page of before and after."""

import hashlib
import html
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.identity import seen_from
from ...wct_core.basics.storage import hashed, read_bytes, write_bytes
from ...wct_core.images.picture import to_image
from ...wct_core.images.write import write_image
from ..console import printable
from .jobs import Outcome, Source, Variant, output_name, shareable
from .options import Options
from .reader import still
from .record import Record

PAGE, THUMBNAILS, SIDE = "wct-report.html", ".wct-thumbnails", 360
_HEAD = """<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="script-src 'none'">
<title>wct report</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; overflow-wrap: anywhere }
body { margin: 2rem }
li { margin: .4rem 0 } li b { color: #d33 }
main { display: flex; flex-wrap: wrap; gap: 1.5rem }
figure { margin: 0 } figcaption { width: 0; min-width: 100% }
img { height: 200px; max-width: 360px; min-width: 100px; object-fit: contain; margin-right: 4px }
</style>
"""


def is_free(folder: Path) -> bool:
    return not os.path.lexists(folder / PAGE) or _batch_shown(folder) is not None


def is_of(folder: Path, options: Options) -> bool:
    """Whether the folder holds a report of this subcommand and these inputs, or one of an earlier release."""
    return _batch_shown(folder) in (_batch_key(folder, options), "")


def _batch_shown(folder: Path) -> str | None:
    """None unless the page is ours and untouched. Earlier releases wrote no key and no checksum."""
    page = read_bytes(folder / PAGE) if (folder / PAGE).is_file() else b""
    if found := re.fullmatch(rb"<!doctype html><!-- (\w+) (\w+) -->\n(.*)", page, re.DOTALL):
        return found[1].decode() if found[2].decode() == hashlib.sha256(found[3]).hexdigest() else None
    return "" if page.startswith(f"<!doctype html>\n{_HEAD}".encode()) else None


def _batch_key(folder: Path, options: Options) -> str:
    return hashed([options.command, [seen_from(folder, each) for each in options.inputs]])


def write_report(
    record: Record,
    sources: Sequence[Source],
    variants: Sequence[Variant],
    failures: Sequence[Outcome],
    passed_over: str,
    options: Options,
) -> Path:
    """Shows every finished result of these sources, from this run or an earlier one. Other thumbnails go."""
    finished = sum(bool(record.finished(source, variant)) for source in sources for variant in variants)

    def parts() -> Iterator[str]:
        yield f"{_HEAD}<h1>{finished} done, {len(failures)} failed</h1>\n<p>{_text(passed_over)}</p>\n<ul>\n"
        for outcome in failures:
            error = shareable(outcome.error, outcome.source.path, record.path)
            yield f"<li><b>{_text(outcome.source.name)}</b><br>{_text(error)}</li>\n"
        yield "</ul>\n<main>\n"
        for source in sources:
            if names := [output_name(source, variant) for variant in variants if record.finished(source, variant)]:
                cells = [_thumbnail(Path(source.path), "before", record.folder, options.max_pixels)]
                for name in names:
                    picture = _thumbnail(record.folder / name, name, record.folder, options.max_pixels)
                    cells.append(f'<a href="./{quote(os.fsencode(name))}">{picture}</a>')
                yield f"<figure>{''.join(cells)}<figcaption>{_text(source.name)}</figcaption></figure>\n"
        yield "</main>\n"

    page = "".join(parts()).encode()
    marks = f"{_batch_key(record.folder, options)} {hashlib.sha256(page).hexdigest()}"
    write_bytes(record.folder / PAGE, f"<!doctype html><!-- {marks} -->\n".encode() + page)
    shown = set(re.findall(f'src="{THUMBNAILS}/([^"]+)', page.decode()))
    for path in (record.folder / THUMBNAILS).glob("[0-9a-f]" * 24 + ".jpg"):
        if path.name not in shown:
            path.unlink(missing_ok=True)
    return record.folder / PAGE


def _text(value: str) -> str:
    return html.escape(printable(value))


def _thumbnail(path: Path, label: str, folder: Path, max_pixels: int) -> str:
    try:
        status = path.stat()
        name = hashlib.sha256(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")).hexdigest()[:24] + ".jpg"
        if not (folder / THUMBNAILS / name).exists():
            image = to_image(still(path, max_pixels))
            image.thumbnail((SIDE, SIDE), Image.Resampling.BICUBIC)
            write_image(image, folder / THUMBNAILS / name, quality=85)
    except (OSError, WCTError):
        return "(no preview)"
    return f'<img loading="lazy" src="{THUMBNAILS}/{name}" alt="{_text(label)}" title="{_text(label)}">'
