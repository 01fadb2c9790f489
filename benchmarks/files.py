"""File to file, through the command line, on Linux: `python benchmarks/files.py [start] [folder] [many] [large]`."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from common import WCT, measured, photo, seconds, table

import comfy_wct

Rows = Iterator[list[str]]
STYLE = "starry-night"


def stylize(source: Path, output: Path, *options: object) -> tuple[float, float]:
    return measured([*WCT, "stylize", source, "--style", STYLE, "-o", output, *options])[:2]


def in_memory() -> float:
    image, style = photo(1024, 1024), comfy_wct.load_style(STYLE)
    return seconds(lambda: comfy_wct.stylize(image, style), 9)


def copies(folder: Path, side: int, count: int) -> Path:
    folder.mkdir()
    photo(side, side).save(folder / "0.jpg", quality=92)
    for number in range(1, count):
        shutil.copyfile(folder / "0.jpg", folder / f"{number}.jpg")
    return folder


def start(scratch: Path) -> Rows:
    picture = copies(scratch / "in", 1024, 1) / "0.jpg"
    yield ["`wct --help`", f"{seconds(lambda: measured([*WCT, '--help'])):.2f} s"]
    torch = seconds(lambda: measured([sys.executable, "-c", "import torch"]), 3)
    whole = seconds(lambda: stylize(picture, scratch / "out.jpg"), 3)
    yield [
        "One 1024x1024 JPEG",
        f"{whole:.2f} s, of which importing torch {torch:.2f} s and the work {in_memory():.2f} s",
    ]


def folder(scratch: Path) -> Rows:
    rate, (elapsed, _) = 1 / in_memory(), stylize(copies(scratch / "in", 1024, 200), scratch / "out")
    yield [
        "200 JPEGs of one megapixel",
        f"{200 / elapsed:.2f} a second, {200 / elapsed / rate:.0%} of the {rate:.2f} in memory",
    ]


def many(scratch: Path) -> Rows:
    for count in (1_000, 10_000):
        source, output = copies(scratch / f"in{count}", 32, count), scratch / f"out{count}"
        (_, peak), (again, _) = stylize(source, output), stylize(source, output)
        yield [f"{count:,} files of 32x32", f"peak {peak:.0f} MB; again, with nothing to do, {again:.1f} s"]


def large(scratch: Path) -> Rows:
    for megapixels in (10, 100, 200):
        height = round((megapixels * 1e6 / 1.5) ** 0.5)
        photo(height * 3 // 2, height).save(source := scratch / "in.jpg", quality=92)
        for options in ([], ["--stroke-size", "0"])[: 1 + (megapixels < 200)]:
            elapsed, peak = stylize(source, scratch / "out.jpg", *options)
            yield [f"{megapixels} megapixels {' '.join(options)}".strip(), f"{elapsed:.1f} s, peak {peak:.0f} MB"]


def rows(parts: list[Callable[[Path], Rows]]) -> Rows:
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from part(Path(scratch))


if __name__ == "__main__":
    known = {part.__name__: part for part in (start, folder, many, large)}
    table(["Job", "Result"], rows([known[name] for name in sys.argv[1:] or known]))
