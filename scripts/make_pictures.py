"""Remakes the docs' pictures and the templates' thumbnails: `python scripts/make_pictures.py [LI_MODEL_FOLDER]`."""

import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from comfy_wct import blend_styles, compare, preset_names, stylize, texture
from comfy_wct.headless.cli import main
from comfy_wct.wct_core.images.sheets import sheet

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
COFFEE, CAT, ASTRONAUT, BRUSHWORK, MASK = (
    ROOT / f"samples/wct-{name}.png" for name in ("coffee", "cat", "astronaut", "brushwork", "astronaut-mask")
)


def save(name: str, cells: list[tuple[Image.Image, str]], columns: int) -> None:
    sheet(cells, columns).save(IMAGES / f"{name}.jpg", quality=88)


def gallery() -> None:
    hero = Image.new("RGB", (908, 400), "white")
    hero.paste(Image.open(COFFEE).resize((300, 196), Image.Resampling.LANCZOS, (0, 4, 600, 396)))
    hero.paste(ImageOps.fit(Image.open(BRUSHWORK), (300, 196)), (0, 204))
    hero.paste(stylize(COFFEE, BRUSHWORK), (308, 0))
    hero.save(IMAGES / "hero.jpg", quality=92)
    photos = [
        ImageOps.fit(Image.open(path), (450, 300), Image.Resampling.LANCZOS, centering=(0.5, 0))
        for path in (COFFEE, CAT, ASTRONAUT)
    ]
    save(
        "gallery",
        [(stylize(photos[(index + index // 3) % 3], name), name) for index, name in enumerate(preset_names())],
        3,
    )


def controls() -> None:
    pair = ["great-wave", "composition"]
    cells = [(stylize(CAT, "starry-night", strength=value), f"strength {value}") for value in (0.15, 0.4, 1)]
    cells += [(stylize(CAT, "calanque", stroke_size=value), f"stroke_size {value}") for value in (0.5, 1, 2)]
    cells += [
        (stylize(CAT, blend_styles(pair, [1 - share, share])), f"{1 - share:g} {pair[0]} + {share:g} {pair[1]}")
        for share in (0, 0.5, 1)
    ]
    cells += [
        (stylize(CAT, "starry-night", keep_colors=True), "keep_colors"),
        (stylize(CAT, "starry-night", photo=True), "photo"),
    ]
    save("controls", [*cells, (texture("starry-night", 451, 300), "texture")], 3)
    corner = Image.new("L", (8, 8))
    corner.paste(255, (4, 1, 7, 7))
    cells = [
        (stylize(ASTRONAUT, "engraving", mask=MASK), "mask"),
        (stylize(ASTRONAUT, "starry-night", regions=[(MASK, BRUSHWORK)]), "a style per region"),
    ]
    save(
        "masks",
        [
            *cells,
            (stylize(ASTRONAUT, BRUSHWORK, style_mask=corner), "style_mask: the orange part of the example painting"),
        ],
        3,
    )


def method(li: str | None) -> None:
    compare(COFFEE, BRUSHWORK, chain="cascade").save(IMAGES / "methods-compact.jpg", quality=85)
    save(
        "order",
        [(stylize(COFFEE, BRUSHWORK, chain="cascade", levels=order), order) for order in ("4,3,2,1", "1,2,3,4")],
        2,
    )
    if li:
        compare(COFFEE, BRUSHWORK, chain="cascade", model=li).save(IMAGES / "methods-vgg19.jpg", quality=85)


def whitening() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for path in (COFFEE, CAT, ASTRONAUT):
            shutil.copy(path, scratch)
        main(["whiten", scratch, "--patches", "20000", "-o", f"{scratch}/sheets"])
        for path in Path(scratch, "sheets").glob("*.png"):
            Image.open(path).save(IMAGES / f"{path.stem}.jpg", quality=88)


def thumbnails() -> None:
    contents = {"masks": ASTRONAUT, "single-pass": CAT, "blend-and-texture": CAT, "see-the-mathematics": CAT}
    for workflow in sorted(ROOT.glob("workflows/*.json")):
        with tempfile.TemporaryDirectory() as scratch:
            main(["run", str(workflow), str(contents.get(workflow.stem, COFFEE)), "-o", scratch])
            results = [ImageOps.fit(Image.open(path), (400, 400)) for path in sorted(Path(scratch).rglob("*.png"))]
        for index, result in enumerate(results):  # several results share the square, in strips
            left = 400 * index // len(results)
            results[0].paste(result.crop((left, 0, 400, 400)), (left, 0))
        results[0].save(workflow.with_suffix(".jpg"), quality=88)


if __name__ == "__main__":
    gallery()
    controls()
    method(sys.argv[1] if sys.argv[1:] else None)
    thumbnails()
    whitening()
