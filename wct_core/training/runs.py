"""A training run: a folder that holds a checkpoint, a loadable model and a sample sheet at all times."""

import copy
import random
import shutil
from dataclasses import replace
from pathlib import Path

import torch
from PIL import Image

from ..api.painting import stylize
from ..basics.errors import WCTError
from ..engine.engine import Engine
from ..images.picture import from_image, to_image
from ..images.sheets import sheet
from ..images.write import write_image
from ..model.folder import CONFIG, save_model
from ..model.model import Model
from ..model.sources import load_model
from ..steps.canvas import Canvas
from ..steps.features import decode, encode
from ..steps.pixels import Pixels
from . import loop
from .blockwise import BlockwiseRecipe
from .compact import CompactRecipe
from .data import Pictures
from .decoders import source_of, with_decoders
from .options import BlockwiseOptions, CompactOptions, PaperOptions
from .paper import PaperRecipe
from .teacher import Teacher

SAMPLE_SIDE, SAMPLES = 256, 3
CROPS = ".wct-crops"  # the teacher's view of each crop, kept until the run ends


def train_compact(
    data: Path,
    output: Path,
    teacher: Path,
    deep_teacher: Path | None,
    options: CompactOptions,
    seed: int,
    device: torch.device,
    report: loop.Report,
) -> None:
    """`data` holds `photos/` and `paintings/`."""
    _begin(output, seed)
    device = torch.device("cpu") if device.type == "mps" else device  # the losses need float64
    photos, paintings = Pictures(data / "photos"), Pictures(data / "paintings")
    recipe = CompactRecipe(photos, paintings, Teacher(teacher, deep_teacher, device), options, seed, output / CROPS)
    loop.run(
        recipe,
        recipe.stages(),
        output,
        seed,
        report,
        lambda: _save(Model("compact", recipe.result), output, photos, paintings),
    )
    shutil.rmtree(output / CROPS, ignore_errors=True)


def train_decoders(
    data: Path,
    output: Path,
    encoder: str,
    levels: tuple[int, ...],
    transposed: bool,
    options: PaperOptions | BlockwiseOptions,
    seed: int,
    device: torch.device,
    report: loop.Report,
) -> None:
    """By the recipe that `options` belong to. For the blockwise one, `data` holds `photos/` and `paintings/`."""
    _begin(output, seed)
    paper = isinstance(options, PaperOptions)
    device = torch.device("cpu") if device.type == "mps" and not paper else device  # its losses need float64
    photos, paintings = (Pictures(data if paper else data / kind) for kind in ("photos", "paintings"))
    # A run that resumes has its encoder already, and so needs no network.
    source = load_model(output) if (output / CONFIG).exists() else source_of(encoder, max(levels))
    model = with_decoders(source, levels, transposed, blockwise=not paper)
    if isinstance(options, PaperOptions):
        stages = PaperRecipe(model.network, data, options, seed, device).stages()
    else:
        stages = BlockwiseRecipe(model.network, photos, paintings, options, seed, device).stages()
    loop.run(model.network, stages, output, seed, report, lambda: _save(model, output, photos, paintings))


def _begin(output: Path, seed: int) -> None:
    if (output / CONFIG).exists() and not (output / loop.CHECKPOINT).exists():
        raise WCTError(f"{output} holds a model, but no checkpoint to carry on from. Choose another folder.")
    torch.manual_seed(seed)


def _save(model: Model, output: Path, contents: Pictures, styles: Pictures) -> None:
    model = replace(model, network=copy.deepcopy(model.network).cpu().requires_grad_(False))
    save_model(model, output)
    engine, rng, deepest = Engine.on("cpu"), random.Random(0), model.levels[0]
    cells: list[tuple[Image.Image, str]] = []
    for _ in range(SAMPLES):
        images = [pictures.crop(rng, SAMPLE_SIDE, (0.8, 1)) for pictures in (contents, styles)]
        content, style = (Pixels(from_image(image)) for image in images)
        decoded = decode(encode(model, Canvas.of(content, None, 1, engine), deepest, engine), engine).picture
        painted = stylize(content.tensor, style.tensor, model=model, device="cpu")
        images += [to_image(content.repainted(decoded, engine)[0]), to_image(painted[0])]
        cells += zip(images, ("content", "style", f"decoded from level {deepest}", "stylized"), strict=True)
    write_image(sheet(cells, 4), output / "samples.png")
