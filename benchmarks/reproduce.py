"""The tables of method.md, stylizing.md, video.md and the card of vgg16.

PAIRS holds content/ and style/, paired in name order.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from common import WCT, example, table
from judge import Verdict, planes, vgg19
from PIL import Image

import comfy_wct
from comfy_wct.wct_core.images.files import pictures_in
from comfy_wct.wct_core.images.picture import as_float, from_image
from comfy_wct.wct_core.images.read import read_rgb
from comfy_wct.wct_core.training.losses import grid_pattern

Pairs = list[tuple[Image.Image, Image.Image]]
Rows = Iterator[list[str]]
PAPER = {
    "zca-std": "0.97 to 1.01",
    "cholesky": "0.85 to 0.97",
    "pca": "-0.68 to 0.69",
    "pca-std": "-0.68 to 0.69",
    "optimal": "not studied",
    "von Neumann": "not given",
}
BRIEF = ["--recipe", "blockwise", "--levels", "2", "--block-steps", "600", "--joint-steps", "1"]


def read_pairs(folder: Path, side: int) -> Pairs:
    contents, styles = ([read_rgb(path, side) for path in pictures_in(folder / kind)] for kind in ("content", "style"))
    return [
        (content.crop((0, 0, content.width // 8 * 8, content.height // 8 * 8)), style)
        for content, style in zip(contents, styles, strict=True)
    ]


def scores(pairs: Pairs) -> Rows:
    for model in (comfy_wct.load_model("vgg16"), vgg19(), comfy_wct.load_model()):
        tables = [comfy_wct.score(*pair, model=model, precision="float32") for pair in pairs]
        for each in tables:
            each["scores"]["von Neumann"] = {level: bounds["von_neumann"] for level, bounds in each["bounds"].items()}
        for method, paper in PAPER.items():
            ratios = [
                [each["scores"][method][level] / each["scores"]["zca"][level] for each in tables] for level in "4321"
            ]
            yield [model.name, method, *(f"{min(each):.2f} to {max(each):.2f}" for each in ratios), paper]


def judged(pairs: Pairs, ways: dict[str, dict[str, Any]]) -> Rows:
    judge = vgg19()
    figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in ways}
    for content, style in pairs:
        verdict = Verdict(judge, content, style)
        for name, options in ways.items():
            result = comfy_wct.stylize(content, style, **options)
            slopes = torch.stack(
                [
                    torch.cat([planes(image).mean(1).diff(dim=axis).flatten() for axis in (1, 2)])
                    for image in (content, result)
                ]
            )
            figures[name].append((*verdict(result), float(slopes.corrcoef()[0, 1])))
    for name, rows in figures.items():
        yield [name, *(f"{fmean(column):.3f}" for column in zip(*rows, strict=True))]


def reconstruction(photos: list[Image.Image], model: comfy_wct.Model) -> list[str]:
    """The mean PSNR from levels 1 to 4."""

    def decibels(picture: torch.Tensor, level: int) -> float:
        features = comfy_wct.encode(picture, level, model=model)
        decoded = comfy_wct.decode(features, level, model=model, size=picture.shape[2:])
        return float(-10 * (decoded.clamp(0, 1) - picture).square().mean().log10())

    return [
        f"{fmean(decibels(planes(photo), level) for photo in photos):.1f} dB" if level in model.levels else ""
        for level in (1, 2, 3, 4)
    ]


def decoders(pairs: Pairs, pictures: Path) -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        for name, options in (("Transposed convolution", []), ("Upsampling", ["--upsample"])):
            folder = Path(scratch, name)
            subprocess.run([*WCT, "train", pictures, *BRIEF, *options, "-o", folder], check=True, capture_output=True)
            model = comfy_wct.load_model(folder)
            grids = [grid_pattern(planes(comfy_wct.stylize(*pair, model=model))) for pair in pairs]
            decibels = reconstruction([content for content, _ in pairs], model)[1]
            yield [name, decibels, f"{fmean(255 * float(grid.std()) for grid in grids):.2f}"]


def flicker() -> Rows:
    """The change of a scene point between frames, on a pan with noise of one 8-bit step.

    It is 3 pixels a frame: at a multiple of the model's stride, strokes would follow the scene by themselves.
    """
    scene, step, margin = as_float(from_image(example("coffee"))), 3, 48
    clip = torch.cat([scene[:, :, start : start + 400] for start in range(0, 24 * step, step)])
    clip = (clip + torch.randn(clip.shape, generator=torch.Generator().manual_seed(0)) / 255).clamp(0, 1)
    ways: dict[str, dict[str, Any]] = {
        "Frame by frame": {},
        "`statistics` pooled": {"statistics": "pooled"},
        "`motion`": {"motion": True},
    }
    for name, options in ways.items():
        clips = comfy_wct.stylize(clip, "starry-night", **options), comfy_wct.paint(clip, "thick-oil", **options)
        changes = (each[1:, :, margin : -margin - step] - each[:-1, :, margin + step : -margin] for each in clips)
        yield [name, *(f"{255 * each.abs().mean():.1f}" for each in changes)]


def minimum(pairs: Pairs) -> Rows:
    """Eq. 31 as the Refine node measures it. The minimum is what 150 steps from the cascade reach."""
    refine, losses = comfy_wct.NODE_CLASS_MAPPINGS["WCTRefine"]().run, []
    for content, picture in pairs:
        photo, style = as_float(from_image(content)), comfy_wct.load_style(picture)
        starts = [photo, *(comfy_wct.stylize(photo, style, chain=chain) for chain in ("single-pass", "cascade"))]
        ends = [refine(start, photo, style, 0)["result"][1] for start in (*starts, comfy_wct.paint(photo, style))]
        losses.append([*ends, *(refine(starts[2], photo, style, steps)["result"][2] for steps in (8, 150))])
    means = [fmean(each) for each in zip(*losses, strict=True)]
    names = "The photo", "Single pass", "Cascade", "`paint`", "Cascade and 8 steps", "Cascade and 150 steps"
    for name, loss in zip(names, means, strict=True):
        yield [name, f"{loss:.3f}", f"{(means[0] - loss) / (means[0] - means[-1]):.1%}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=("scores", "order", "reconstruction", "decoders", "photo", "flicker", "minimum")
    )
    parser.add_argument("pairs", type=Path, metavar="PAIRS", nargs="?")
    parser.add_argument("--side", type=int, default=256, help="pictures are reduced to this long side")
    parser.add_argument("--li", help="the folder of Li's imported model: for order and reconstruction")
    parser.add_argument("--train", type=Path, help="decoders: a folder with photos/ and paintings/")
    arguments = parser.parse_args()
    pairs = (
        read_pairs(arguments.pairs, arguments.side) if arguments.pairs else [(example("coffee"), example("brushwork"))]
    )
    verdicts = ["Style gap", "Content", "Edges kept"]
    if arguments.what == "scores":
        table(["Features", "Ratio to zca", "Level 4", "Level 3", "Level 2", "Level 1", "The paper"], scores(pairs))
    elif arguments.what == "order":
        orders = [(name, name, "4,3,2,1") for name in ("vgg16", "compact")]
        orders += [("Li's VGG-19", arguments.li, "3,2,1")] * bool(arguments.li)
        ways = {
            f"{name}, {levels}": {"model": model, "levels": levels, "chain": "cascade"}
            for name, model, down in orders
            for levels in (down, down[::-1])
        }
        table(["Cascade", *verdicts], judged(pairs, ways))
    elif arguments.what == "photo":
        table(
            ["Mode", *verdicts],
            judged(pairs, {"level 0 alone": {"levels": 0}, "photo": {"photo": True}, "default": {}}),
        )
    elif arguments.what == "minimum":
        table(["Picture", "Loss", "Way from the photo to the minimum"], minimum(pairs))
    elif arguments.what == "reconstruction":
        models, photos = map(comfy_wct.load_model, filter(None, ["vgg16", arguments.li])), [each for each, _ in pairs]
        rows = ([model.name, *reconstruction(photos, model)] for model in models)
        table(["Decoders", "Level 1", "Level 2", "Level 3", "Level 4"], rows)
    elif arguments.what == "decoders":
        table(["Decoder", "Reconstruction", "Grid when stylizing"], decoders(pairs, arguments.train))
    else:
        table(["Frames", "`stylize`", "`paint`"], flicker())
