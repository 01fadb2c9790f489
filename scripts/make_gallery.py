"""Remakes the README's pictures and the tiles of Load Style's grid: `python scripts/make_gallery.py [FOLDER...]`.

A work is painted from NAME.jpg in one of the folders, or else from its download (`wct style --download all`). One that
is in neither place keeps the tile that it has.
"""

import sys
from pathlib import Path

from make_pictures import ASTRONAUT, CAT, COFFEE, IMAGES, enlarged, save
from PIL import Image, ImageOps

from comfy_wct import brush
from comfy_wct.nodes.thumbnails import SIDE, TILES
from comfy_wct.wct_core.works.catalogue import works
from comfy_wct.wct_core.works.store import path_of

GALLERY = {
    "starry-night": COFFEE,
    "morisot-self-portrait": ASTRONAUT,
    "the-scream": CAT,
    "hebuterne": ASTRONAUT,
    "calanque": CAT,
    "the-kiss": COFFEE,
    "melencolia": CAT,
    "great-wave": COFFEE,
    "mosaic": ASTRONAUT,
}
SAMPLES = {"portrait": ASTRONAUT, "animal": CAT}


def fitted(image: Image.Image, width: int, height: int) -> Image.Image:
    return ImageOps.fit(image, (width, height), Image.Resampling.LANCZOS, centering=(0.5, 0))


def hero() -> None:
    page = Image.new("RGB", (1364, 683), "white")
    page.paste(ImageOps.fit(Image.open(COFFEE), (332, 338)))
    page.paste(ImageOps.fit(Image.open(path_of(works()["morisot-daffodils"])), (332, 338)), (0, 345))
    page.paste(brush(enlarged(COFFEE), "morisot-daffodils"), (340, 0))
    page.save(IMAGES / "hero.jpg", quality=88)


def gallery(scans: dict[str, Path]) -> None:
    cells = []
    for name, photo in GALLERY.items():
        painting = brush(fitted(Image.open(photo), 900, 600), scans.get(name, name))
        cells.append((fitted(painting, 600, 400), f"{name}\n{works()[name].credit}"))
    save("gallery", cells, 3)


def tiles(scans: dict[str, Path]) -> None:
    for name in (name for name in scans if works()[name].commons):
        photo = fitted(Image.open(SAMPLES.get(works()[name].subject, COFFEE)), 2 * SIDE, 2 * SIDE)
        fitted(brush(photo, scans[name]), SIDE, SIDE).save(TILES / f"{name}.jpg", quality=85)


if __name__ == "__main__":
    places = {
        name: [*(Path(folder, f"{name}.jpg") for folder in sys.argv[1:]), path_of(work)]
        for name, work in works().items()
    }
    scans = {name: found for name, paths in places.items() if (found := next(filter(Path.is_file, paths), None))}
    hero()
    gallery(scans)
    tiles(scans)
