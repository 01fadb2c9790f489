"""Remakes the docs' pictures and the templates' thumbnails: `python scripts/make_pictures.py [FUNCTION...]`."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps

from comfy_wct import blend_styles, brush, compare, load_style, paint, preset_names, stylize, texture
from comfy_wct import sheet as choices
from comfy_wct.headless.cli import main
from comfy_wct.wct_core.images.picture import to_image
from comfy_wct.wct_core.images.sheets import sheet
from comfy_wct.wct_core.styles.files import SUFFIX, preset_path
from comfy_wct.wct_core.video.read import survey

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
COFFEE, CAT, ASTRONAUT, BRUSHWORK, MASK = (
    ROOT / f"samples/wct-{name}.png" for name in ("coffee", "cat", "astronaut", "brushwork", "astronaut-mask")
)
WAYS = {"brush": brush, "paint": paint, "stylize": stylize}


def save(name: str, cells: list[tuple[Image.Image, str]], columns: int) -> None:
    sheet(cells, columns).save(IMAGES / f"{name}.jpg", quality=88)


def enlarged(path: Path, side: int = 1024) -> Image.Image:
    return ImageOps.contain(Image.open(path), (side, side), Image.Resampling.LANCZOS)


def presets() -> None:
    photos = [ImageOps.fit(enlarged(path), (900, 600), centering=(0.5, 0)) for path in (COFFEE, ASTRONAUT, CAT)]
    drawn = [name for name in preset_names() if preset_path(name).suffix != SUFFIX]
    cells = [(brush(photos[n % 3], name), name) for n, name in enumerate(drawn)]
    save("presets", [(picture.resize((360, 240), Image.Resampling.LANCZOS), name) for picture, name in cells], 5)
    names = [name for name in preset_names() if name not in drawn]
    save("stylized", [(stylize(photos[(n + n // 4) % 3].reduce(2), name), name) for n, name in enumerate(names)], 4)


def brushing() -> None:
    photo = enlarged(COFFEE)
    cells = [(way(photo, "stone-mosaic").crop((280, 130, 760, 610)), name) for name, way in WAYS.items()]
    save("ways", cells, 3)
    photo = enlarged(ASTRONAUT)
    looks: dict[str, dict[str, Any]] = {f"abstraction {value}": {"abstraction": value} for value in (0, 0.3, 0.6, 1)}
    looks |= {
        "abstraction 1, with a faithful mask": {"abstraction": 1, "faithful": MASK},
        "effort draft": {"effort": "draft"},
    }
    looks |= {"style_scale 2": {"style_scale": 2}, "color_amount 0.3": {"color_amount": 0.3}}
    cells = [(brush(photo, "morisot", **options), label) for label, options in looks.items()]
    save("brush", [(picture.resize((420, 420), Image.Resampling.LANCZOS), label) for picture, label in cells], 4)


def people() -> None:
    photo = enlarged(ASTRONAUT)
    looks: dict[str, dict[str, Any]] = {"faces 0, skin 0": {"faces": 0, "skin": 0}, "default": {}}
    looks |= {"faithful subject, abstraction 0.8": {"faithful": "subject", "abstraction": 0.8}}
    looks |= {"mask background": {"mask": "background"}}
    cells = [(brush(photo, "night-swirls", **each).crop((220, 0, 700, 560)), label) for label, each in looks.items()]
    save("people", cells, 4)


def drawings() -> None:
    photos = [ImageOps.fit(enlarged(path), (800, 700), centering=(0.4, 0)) for path in (ASTRONAUT, CAT)]
    names = "pencil", "pen-hatching", "bold-woodcut", "wet-watercolor", "poster"
    cells = [(brush(photo, name), name) for photo in photos for name in names]
    save("drawings", [(each.resize((320, 280), Image.Resampling.LANCZOS), name) for each, name in cells], 5)


def painting() -> None:
    photo, style = enlarged(ASTRONAUT, 768), load_style("thick-oil")
    cells = [(paint(photo, style, abstraction=value), f"abstraction {value}") for value in (0, 0.3, 0.6, 1)]
    cells += [(paint(photo, style, abstraction=1, faithful=MASK), "abstraction 1, with a faithful mask")]
    cells += [(paint(photo, "stone-mosaic", style_scale=value), f"style_scale {value}") for value in (0.7, 2)]
    cells += [(paint(photo, "night-swirls", keep_colors=True), "night-swirls, keep_colors")]
    save("painting", [(picture.resize((420, 420), Image.Resampling.LANCZOS), label) for picture, label in cells], 4)
    large, box = enlarged(COFFEE, 4242), (1350, 600, 2050, 1200)
    preview = paint(large.resize((1254, 836), Image.Resampling.LANCZOS), style).resize(
        large.size, Image.Resampling.LANCZOS
    )
    save(
        "print-size",
        [(preview.crop(box), "a megapixel, enlarged"), (paint(large, style).crop(box), "12 megapixels")],
        2,
    )
    tiles = [(texture("night-swirls", 300, 300, strokes=True, seamless=True), "strokes, seamless: 2x2")]
    tiles += [(texture("starry-night", 300, 300, seamless=True), "seamless: 2x2")]
    save("textures", [(Image.fromarray(np.tile(np.array(tile), (2, 2, 1))), label) for tile, label in tiles], 2)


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


def finishing() -> None:
    painted, patch = brush(COFFEE, "night-swirls"), Image.new("L", (600, 400))
    ImageDraw.Draw(patch).ellipse((420, 20, 590, 220), 255)
    changes: dict[str, dict[str, Any]] = {"seed 2": {"seed": 2}, "stone-mosaic": {"style": "stone-mosaic"}}
    parts = [(brush(COFFEE, onto=painted, mask=patch, **each), f"top right: {name}") for name, each in changes.items()]
    save("onto", [(painted, "night-swirls"), *parts], 3)


def choosing() -> None:
    options: dict[str, Any] = {"vary": "abstraction", "values": [0, 0.3, 0.6]}
    choices(enlarged(CAT, 768), ["soft-pastel", "bold-woodcut"], **options).save(IMAGES / "sheet.jpg", quality=85)
    photo, face = enlarged(ASTRONAUT, 768), Image.new("L", (512, 512))
    ImageDraw.Draw(face).ellipse((165, 50, 285, 185), fill=255)
    looks: dict[str, dict[str, Any]] = {
        "default": {},
        "opacity 0.5": {"opacity": 0.5},
        "color_amount 0.4": {"color_amount": 0.4},
        "the face: strength 0.5, color_amount 0.5": {
            "regions": [(face, None, {"strength": 0.5, "color_amount": 0.5, "feather": 6})]
        },
    }
    cells = [(paint(photo, "night-swirls", **options), label) for label, options in looks.items()]
    save("amounts", [(picture.resize((420, 420), Image.Resampling.LANCZOS), label) for picture, label in cells], 4)


def motion() -> None:
    video = survey(ROOT / "samples/wct-coffee.mp4")
    frames = torch.cat(list(video.frames(range(24))))
    ways: dict[str, dict[str, Any]] = {"frame by frame": {"statistics": "pooled"}, "motion": {"motion": True}}
    clips = {label: paint(frames, "thick-oil", **options) for label, options in ways.items()}
    pages = [sheet([(to_image(clip[n]), label) for label, clip in clips.items()], 2) for n in range(len(frames))]
    pages[0].save(IMAGES / "motion.webp", save_all=True, append_images=pages[1:], duration=80, quality=60)


def method() -> None:
    compare(COFFEE, BRUSHWORK, chain="cascade").save(IMAGES / "methods-compact.jpg", quality=85)
    save(
        "order",
        [(stylize(COFFEE, BRUSHWORK, chain="cascade", levels=order), order) for order in ("4,3,2,1", "1,2,3,4")],
        2,
    )


def whitening() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for path in (COFFEE, CAT, ASTRONAUT):
            shutil.copy(path, scratch)
        main(["whiten", scratch, "--patches", "20000", "-o", f"{scratch}/sheets"])
        for path in Path(scratch, "sheets").glob("*.png"):
            Image.open(path).save(IMAGES / f"{path.stem}.jpg", quality=88)


def thumbnails() -> None:
    """Those of the templates with a clip are painted as stills."""
    commands: dict[str, list[object]] = {
        "1-quick-start": [COFFEE],
        "2-choose-a-style": [CAT, "--style", "bold-woodcut", "night-swirls", "stone-mosaic", "wet-watercolor"],
        "3-portrait": [ASTRONAUT],
        "4-folder": [CAT, COFFEE],
        "5-repaint-a-part": [COFFEE, "--style", "stone-mosaic"],
        "6-video": [COFFEE, "--style", "night-swirls"],
        "7-keyframes": [COFFEE, "--style", "pen-hatching", "soft-pastel"],
        "8-single-level": [COFFEE],
    }
    for name, words in commands.items():
        workflow = ROOT / "workflows" / f"{name}.json"
        command: list[object] = ["brush"] if name[0] in "267" else ["run", workflow]
        with tempfile.TemporaryDirectory() as scratch:
            main([*map(str, [*command, *words]), "-o", scratch])
            results = [
                ImageOps.fit(Image.open(path), (400, 400), centering=(0.5, 0))
                for path in sorted(Path(scratch).rglob("*.png"))
            ]
        for index, result in enumerate(results):  # several results share the square, in strips
            left = 400 * index // len(results)
            results[0].paste(result.crop((left, 0, 400, 400)), (left, 0))
        results[0].save(workflow.with_suffix(".jpg"), quality=88)


if __name__ == "__main__":
    for draw in (
        presets,
        brushing,
        people,
        drawings,
        painting,
        controls,
        finishing,
        choosing,
        motion,
        method,
        thumbnails,
        whitening,
    ):
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            draw()
