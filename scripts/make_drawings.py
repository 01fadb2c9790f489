"""Redraws the bundled style pictures: `python scripts/make_drawings.py [NAME...]`."""

import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
from drawings import dots, mosaic, oil, pastel, pen, pencil, poster, swirls, watercolor, woodcut
from PIL import Image

STYLES = Path(__file__).resolve().parents[1] / "weights" / "styles"
# Each picture's medium and WebP quality. Ink hides compression best, and costs the most bytes.
DRAWINGS = {
    "thick-oil": (oil.draw, 90),
    "night-swirls": (swirls.draw, 87),
    "wet-watercolor": (watercolor.draw, 90),
    "stone-mosaic": (mosaic.draw, 85),
    "painted-dots": (dots.draw, 84),
    "pen-hatching": (pen.draw, 55),
    "bold-woodcut": (woodcut.draw, 65),
    "soft-pastel": (pastel.draw, 85),
    "pencil": (pencil.draw, 70),
    "poster": (poster.draw, 90),
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in DRAWINGS]:
        sys.exit(f"There is no drawing called {', '.join(unknown)}. Choose from {', '.join(DRAWINGS)}.")
    # Intel's routines round differently from run to run, which moves strokes. The switch holds for one thread.
    cv2.ipp.setUseIPP(False)
    cv2.setNumThreads(1)
    for name in names or DRAWINGS:
        draw, quality = DRAWINGS[name]
        picture = draw(np.random.default_rng(zlib.crc32(name.encode())))
        path = STYLES / f"{name}.webp"
        Image.fromarray((255 * picture.clip(0, 1)).round().astype(np.uint8)).save(path, quality=quality, method=6)
        print(f"{path.name}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
