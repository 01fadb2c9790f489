"""File to file, on Linux: `python benchmarks/files.py [start] [folder] [many] [large] [prints] [brushed]`."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from common import WCT, example, measured, photo, seconds, table

import comfy_wct

Rows = Iterator[list[str]]
STYLE = "starry-night"


def stylize(source: Path, output: Path, *options: object) -> tuple[float, float]:
    return measured([*WCT, "stylize", source, "--style", STYLE, "-o", output, *options])[:2]


def painted(
    source: Path, output: Path, *options: object, style: object = "thick-oil", way: str = "paint"
) -> tuple[float, float]:
    output.unlink(missing_ok=True)
    return measured([*WCT, way, source, "--style", style, "-o", output, *options])[:2]


def sized(megapixels: int, path: Path) -> Path:
    height = round((megapixels * 1e6 / 1.5) ** 0.5)
    photo(height * 3 // 2, height).save(path, quality=92)
    return path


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
    torch = seconds(lambda: measured([sys.executable, "-c", "import torch"]), 1)
    whole = seconds(lambda: painted(picture, scratch / "out.jpg"), 1)
    yield ["`paint`, one 1024x1024 JPEG", f"{whole:.1f} s, of which importing torch {torch:.1f} s"]


def folder(scratch: Path) -> Rows:
    rate, (elapsed, _) = 1 / in_memory(), stylize(copies(scratch / "in", 1024, 200), scratch / "out")
    yield ["`stylize`, 200 JPEGs of one megapixel", f"{200 / elapsed / rate:.0%} of the speed in memory"]


def many(scratch: Path) -> Rows:
    for count in (1_000, 10_000):
        source, output = copies(scratch / f"in{count}", 32, count), scratch / f"out{count}"
        (_, peak), (again, _) = stylize(source, output), stylize(source, output)
        yield [f"`stylize`, {count:,} files of 32x32", f"peak {peak:.0f} MB; again, with nothing to do, {again:.1f} s"]


def large(scratch: Path) -> Rows:
    for megapixels in (10, 100, 200):
        source = sized(megapixels, scratch / "in.jpg")
        for options in ([], ["--stroke-size", "0"])[: 1 + (megapixels < 200)]:
            elapsed, peak = stylize(source, scratch / "out.jpg", *options)
            yield [
                f"`stylize`, {megapixels} megapixels {' '.join(options)}".strip(),
                f"{elapsed:.1f} s, peak {peak:.0f} MB",
            ]


def prints(scratch: Path) -> Rows:
    def row(job: str, elapsed: float, peak: float) -> list[str]:
        return [f"`paint`, {job}", f"{elapsed:.1f} s, peak {peak:.0f} MB"]

    small, output = sized(1, scratch / "small.jpg"), scratch / "out.jpg"
    for megapixels in (12, 24, 100):
        yield row(f"{megapixels} megapixels", *painted(source := sized(megapixels, scratch / "in.jpg"), output))
    bound = "--max-memory", "256M"
    yield row("a style of 100 megapixels, `--max-memory 256M`", *painted(small, output, *bound, style=source))
    for options in (["--refine", "4"], ["--refine", "4", *bound]):
        yield row(f"`{' '.join(options)}`", *painted(small, output, *options))


def brushed(scratch: Path) -> Rows:
    for megapixels, options in ((1, []), (1, ["--max-memory", "256M"]), (24, [])):
        source = sized(megapixels, scratch / "in.jpg")
        elapsed, peak = painted(source, scratch / "out.jpg", *options, way="brush")
        yield [f"`brush`, {megapixels} megapixels {' '.join(options)}".strip(), f"{elapsed:.1f} s, peak {peak:.0f} MB"]
    example("astronaut").save(source := scratch / "sitter.png")
    elapsed, peak = painted(source, scratch / "out.tif", "--print", "40x50cm", "--bleed", "3cm", way="brush")
    yield ["`brush`, a portrait of 40x50 cm with a bleed of 3 cm", f"{elapsed:.1f} s, peak {peak:.0f} MB"]


def rows(parts: list[Callable[[Path], Rows]]) -> Rows:
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            yield from part(Path(scratch))


if __name__ == "__main__":
    known = {part.__name__: part for part in (brushed, start, folder, many, large, prints)}
    table(["Job", "Result"], rows([known[name] for name in sys.argv[1:] or known]))
