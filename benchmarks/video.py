"""Video, file to file, on Linux: `python benchmarks/video.py VIDEO`."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from common import WCT, measured, seconds, table

import comfy_wct
from comfy_wct.wct_core.basics.storage import publish
from comfy_wct.wct_core.video.read import survey
from comfy_wct.wct_core.video.write import stage_part

STYLES = {"stylize": "starry-night", "paint": "thick-oil"}
SHORT = 100  # frames, at a small size, whose peak memory is compared with that of ten times as many


def run(way: str, source: Path, scratch: Path, *options: str) -> tuple[float, float]:
    return measured([*WCT, way, source, "--style", STYLES[way], *options, "-o", scratch / "out.mp4"])[:2]


def rows(source: Path, scratch: Path) -> Iterator[list[str]]:
    video = survey(source)
    for way, name in STYLES.items():
        first, style = next(video.frames([0])), comfy_wct.load_style(name)
        alone = seconds(lambda: getattr(comfy_wct, way)(first, style), 3)  # noqa: B023
        elapsed, peak = run(way, source, scratch)
        rate = (
            f"{len(video) / elapsed:.1f} frames a second, each {elapsed / len(video) / alone:.0%} of a picture's time"
        )
        yield [f"`{way}`, {len(video)} frames of {video.size[1]}x{video.size[0]}", f"{rate}; peak {peak:.0f} MB"]
    small = survey(source, max_size=320)
    frames = list(small.frames(range(min(SHORT, len(small)))))
    for count in (SHORT, 10 * SHORT):
        to_and_fro = (frames[abs(n % (2 * len(frames) - 2) - len(frames) + 1)] for n in range(count))
        stage_part(to_and_fro, small, scratch / "in.mp4", 95)
        publish(scratch / "in.mp4")
        peaks = (f"`{way}` {run(way, scratch / 'in.mp4', scratch)[1]:.0f} MB" for way in STYLES)
        comfy_wct.save_picture(comfy_wct.brush(frames[-1], STYLES["paint"]), key := scratch / "key.png")
        spread = measured([*WCT, "propagate", scratch / "in.mp4", "--key", f"0={key}", "-o", scratch / "out.mp4"])[1]
        job = f"Peak memory, {count:,} frames of {small.size[1]}x{small.size[0]}"
        yield [job, ", ".join([*peaks, f"`propagate` {spread:.0f} MB"])]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table(["Job", "Result"], rows(Path(sys.argv[1]), Path(folder)))
