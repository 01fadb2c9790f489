"""The paper's Table 1 and Figure 1, on vgg16. It prints the table, and draws docs/images/methods-vgg16.jpg."""

from pathlib import Path

from common import example, table
from PIL import Image, ImageOps

import comfy_wct
from comfy_wct.wct_core.images.sheets import sheet
from comfy_wct.wct_core.styles.files import preset_path

FIGURE = Path(__file__).resolve().parents[1] / "docs/images/methods-vgg16.jpg"
METHODS = "zca", "pca", "zca-std", "pca-std", "cholesky"
PHOTOS = "coffee", "astronaut", "cat"
STYLES = "thick-oil night-swirls pen-hatching wet-watercolor stone-mosaic soft-pastel bold-woodcut painted-dots"
SIZE, CELL = (512, 384), (256, 192)

if __name__ == "__main__":
    rows, cells = [], []
    for number, name in enumerate(STYLES.split(), 1):
        photo = ImageOps.fit(example(PHOTOS[(number - 1) % len(PHOTOS)]), SIZE, centering=(0.5, 0))
        picture = ImageOps.fit(Image.open(preset_path(name)).convert("RGB"), SIZE, Image.Resampling.LANCZOS)
        style = comfy_wct.load_style(picture, model="vgg16", precision="float32")
        scores = comfy_wct.score(photo, style, model="vgg16", precision="float32")["scores"]
        rows.append([str(number), *(" / ".join(f"{scores[each][n]:.1f}" for n in "4321") for each in METHODS)])
        cells += [(photo, f"{number}: content"), (picture, name)]
        cells += [(comfy_wct.stylize(photo, style, model="vgg16", chain="cascade", method=x), x) for x in METHODS]
    table(["Example", *METHODS], rows)
    small = [(picture.resize(CELL, Image.Resampling.LANCZOS), label) for picture, label in cells]
    sheet(small, 2 + len(METHODS)).save(FIGURE, quality=80)
