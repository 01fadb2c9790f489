"""The HTML page of before and after."""

import hashlib
import html
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from PIL import Image
from torch import Tensor

from ...wct_core.basics.errors import WCTError
from ...wct_core.basics.storage import atomic, read_bytes
from ...wct_core.images.formats import is_video
from ...wct_core.images.picture import to_image
from ...wct_core.images.read import read_picture
from ...wct_core.images.write import write_image
from ..console import printable
from .jobs import Outcome, Source, Variant, output_name
from .record import Record

PAGE, THUMBNAILS, SIDE = "wct-report.html", ".wct-thumbnails", 360
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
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


def check_free(folder: Path, overwrite: bool) -> None:
    if not overwrite and (folder / PAGE).exists() and b"<title>wct report</title>" not in read_bytes(folder / PAGE):
        raise WCTError(f"{folder / PAGE} already exists, and is not our report. Move it, or pass --overwrite.")


def write_report(
    record: Record,
    sources: Sequence[Source],
    variants: Sequence[Variant],
    failures: Sequence[Outcome],
    passed_over: str,
    max_pixels: int,
) -> Path:
    """Shows every finished result of these sources, from this run or an earlier one."""
    finished = sum(record.finished(source, variant) for source in sources for variant in variants)

    def parts() -> Iterator[str]:
        yield f"{_HEAD}<h1>{finished} done, {len(failures)} failed</h1>\n<p>{_text(passed_over)}</p>\n<ul>\n"
        for outcome in failures:
            yield f"<li><b>{_text(outcome.source.path)}</b><br>{_text(outcome.error)}</li>\n"
        yield "</ul>\n<main>\n"
        for source in sources:
            if names := [output_name(source, variant) for variant in variants if record.finished(source, variant)]:
                cells = [_thumbnail(Path(source.path), "before", record.folder, max_pixels)]
                for name in names:
                    picture = _thumbnail(record.folder / name, name, record.folder, max_pixels)
                    cells.append(f'<a href="./{quote(os.fsencode(name))}">{picture}</a>')
                yield f"<figure>{''.join(cells)}<figcaption>{_text(source.name)}</figcaption></figure>\n"
        yield "</main>\n"

    with atomic(record.folder / PAGE) as file:
        file.writelines(part.encode() for part in parts())
    return record.folder / PAGE


def _text(value: str) -> str:
    return html.escape(printable(value))


def _thumbnail(path: Path, label: str, folder: Path, max_pixels: int) -> str:
    try:
        status = path.stat()
        name = hashlib.sha256(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")).hexdigest()[:24] + ".jpg"
        if not (folder / THUMBNAILS / name).exists():
            image = to_image(_frame(path, max_pixels))
            image.thumbnail((SIDE, SIDE), Image.Resampling.BICUBIC)
            write_image(image, folder / THUMBNAILS / name, quality=85)
    except (OSError, WCTError):
        return "(no preview)"
    return f'<img loading="lazy" src="{THUMBNAILS}/{name}" alt="{_text(label)}" title="{_text(label)}">'


def _frame(path: Path, max_pixels: int) -> Tensor:
    if not is_video(path):
        return read_picture(path, max_pixels).pixels[0]
    from ...wct_core.video.read import middle_frame

    return middle_frame(path, SIDE)
