"""`wct propagate` on warps with a known truth, on Linux: `python benchmarks/propagate.py [PHOTO...]`."""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import EXAMPLES, WCT, example, measured, table
from PIL import Image, ImageOps
from warps import FRAMES, Warp, agreement

from comfy_wct import brush

SIZE, STYLES = (960, 540), ("thick-oil", "pen-hatching", "soft-pastel", "night-swirls")


def row(path: Path, style: str, folder: Path) -> list[str]:
    warp, photo = Warp(*SIZE[::-1]), np.array(ImageOps.fit(Image.open(path).convert("RGB"), SIZE))
    paint, passer, last = brush(photo, style), np.array(example("cat", SIZE)), FRAMES - 1
    (folder / "frames").mkdir()
    for number in range(FRAMES):
        Image.fromarray(warp.frame(photo, passer, number)).save(folder / f"frames/{number}.png", compress_level=1)
    Image.fromarray(paint).save(folder / "key.png")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    elapsed = measured([*WCT, "propagate", folder / "frames", "--key", f"0={folder}/key.png", "-o", folder / "out"])[0]
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    result, behind = np.array(Image.open(folder / f"out/{last}.png")), np.any(list(map(warp.passer, range(last))), 0)
    figures = (agreement(result, warp.of(paint, last), warp.seen(last) & where) for where in (~behind, behind))
    times = f"{used / FRAMES:.2f} s", f"{elapsed / FRAMES:.2f} s"
    return [f"{path.stem}, {style}", *(f"{cosine:.2f}, {strength:.2f}" for cosine, strength in figures), *times]


if __name__ == "__main__":
    rows = []
    for number, path in enumerate(sys.argv[1:] or [f"{EXAMPLES}/wct-{name}.png" for name in ("coffee", "astronaut")]):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row(Path(path), STYLES[number % len(STYLES)], Path(folder)))
    table(["Photo, style", "In the open", "Behind the passer", "Processor time a frame", "Time a frame"], rows)
