"""What a repainted patch costs, and how large a seam is: `python benchmarks/finishing.py`."""

from functools import partial
from typing import Any

import numpy as np
from common import example, seconds, table

from comfy_wct import brush, paint, stylize

STYLE, SIZES, NEAR = "night-swirls", ((1200, 800), (6000, 4000)), 20


def tile(size: tuple[int, int]) -> np.ndarray:
    """A photo that fades, towards its edges, into its own middle."""
    photo = np.array(example("coffee", size), np.float32)
    for axis, length in enumerate(photo.shape[:2]):
        share = (5.5 - 6 * np.abs(np.linspace(-1, 1, length, dtype=np.float32))).clip(0, 1)
        photo += (np.roll(photo, length // 2, axis) - photo) * (1 - share).reshape(-1, *[1] * (2 - axis))
    return photo.round().astype(np.uint8)


def seam(picture: np.ndarray) -> str:
    strips = (np.take(picture, range(-NEAR, NEAR), axis).swapaxes(0, axis).astype(float) for axis in (0, 1))
    steps = [np.abs(np.diff(strip, axis=0)).mean((1, 2)) for strip in strips]
    return f"{max(each[NEAR - 1] / np.delete(each, NEAR - 1).mean() for each in steps):.1f}"


if __name__ == "__main__":
    rows = []
    for width, height in SIZES:
        photo, mask = tile((width, height)), np.zeros((height, width), np.float32)
        mask[height // 5 : 2 * height // 5, 3 * width // 5 : 4 * width // 5] = 1
        for way, name in ((brush, "brush"), (paint, "paint"), (stylize, "stylize")):
            whole: Any = partial(way, photo, STYLE)
            calls = [] if way is stylize else [whole, partial(whole, onto=whole(), mask=mask, seed=1)]
            times = [f"{seconds(call):.1f} s" for call in calls] or ["", ""]
            rows.append([f"`{name}`, {width}x{height}", *times, seam(whole()), seam(whole(wrap="both"))])
    table(["Way", "Whole picture", "Patch", "Seam", "Seam with `wrap`"], rows)
