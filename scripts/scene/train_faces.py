"""Step 2 of the face decoder's recipe: `python scripts/scene/train_faces.py WORK DECODER`.

pets.json has animals' eyes, each as x, y and radius in thousandths of the picture's width, height and width.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path
from random import choice, choices, random, seed, uniform

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from decoders import Batch, fitted, joined, with_levels
from faces import PRECISION, Face
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor

from comfy_wct.wct_core.scene.network import SMALL_DECODERS, STRIDE, SmallDecoder, packed

PETS = json.loads(Path(__file__).with_name("pets.json").read_text())
OFTEN = {"paintings": 2.5, "portraits": 1, "photos": 0.7, "animals": 3}
SIZES = {128: (24, 24, 100), 256: (6, 90, 230)}  # a crop's side: how many make a batch, and the sizes of their faces
LEAST_FACE, LYING = 20, 0.16


def sitters(work: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """Pictures, each with a mesh, or with two corners of a square about each of an animal's eyes."""
    for path in sorted(work.glob("*/*.npy")):
        yield from ((path.with_suffix(".webp"), mesh) for mesh in np.load(path)[:2] / PRECISION)
    for name, eyes in PETS.items():
        width, height = Image.open(path := work / f"animals/{name}.webp").size
        corners = [(x * width + n * r * width, y * height + n * r * width) for x, y, r in eyes[:2] for n in (-1, 1)]
        yield path, np.array(corners) / 1000


def extent(points: np.ndarray) -> float:
    return float(np.ptp(points, axis=0).max() if len(points) > 4 else 9 * (points[1, 0] - points[0, 0]))


def varied(rgb: np.ndarray) -> np.ndarray:
    """In other colours, some of them dark, and at times as a print or in rough strokes."""
    grey, medium = rgb.mean(2, keepdims=True), random()
    if medium < 0.14:
        light = np.log(grey[..., 0] + 0.1)
        lines = ((cv2.GaussianBlur(light, (0, 0), uniform(1, 2.5)) - light - 0.02) * uniform(4, 10)).clip(0, 0.85)
        rgb = (rgb / uniform(0.4, 0.8)).clip(0.02, 1) ** uniform(0.2, 0.9) * (0.9 - lines[..., None])
    elif medium < 0.3:
        cells = np.random.default_rng(int(1e9 * random())).normal(size=(len(rgb) // 3, len(rgb) // choice((3, 8)), 5))
        dabs = cv2.resize(cells.astype(np.float32), rgb.shape[:2], interpolation=cv2.INTER_NEAREST)
        places = np.indices(rgb.shape[:2], np.float32).T + dabs[..., :2] * uniform(0.4, 1.3)
        rgb = cv2.remap(rgb, places[..., 0], places[..., 1], cv2.INTER_LINEAR) + 0.04 * dabs[..., 2:]
    elif medium < 0.45:
        rgb = rgb ** uniform(1.2, 1.7) * uniform(0.35, 0.8)
    rgb = rgb + (rgb.mean(2, keepdims=True) - rgb) * choice((1, 0.4, 0, 0, 0, -0.3))
    return np.asarray(rgb * [uniform(0.85, 1.15) for _ in range(3)], np.float32).clip(0, 1)


def crop(face: Face, path: Path, points: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    _, least, most = SIZES[side]
    size = min(least * (most / least) ** random(), 3.5 * extent(points))
    angle = 25 * uniform(-1, 1) ** 3 + choice((-90, 90)) * (random() < LYING)
    picture = np.array(Image.open(path).convert("RGB"))
    if (zoom := size / extent(points)) < 0.7:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom)
    move = cv2.getRotationMatrix2D((0, 0), angle, zoom)
    move[:, 0] = move[:, 0] * choice((-1, 1)) * uniform(0.88, 1.12)
    move[:, 2] = [side / 2 + uniform(-0.3, 0.3) * (side - size) for _ in "xy"] - move[:, :2] @ points.mean(0)
    rgb = cv2.warpAffine(picture, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
    moved = (points - 0.5) @ move[:, :2].T + move[:, 2] + 0.5
    if len(points) > 4:
        labels = face.drawn(moved, side)
        labels[..., 2] = np.abs(labels[..., 2] - (np.linalg.det(move[:, :2]) < 0))
    else:
        places = (np.indices((side // STRIDE,) * 2).T + 0.5) * STRIDE
        radii = np.linalg.norm(places[..., None, :] - (moved[::2] + moved[1::2]) / 2, axis=3).min(2) * 18 / size
        labels = np.dstack([(3.8 - 3 * radii).clip(0, 1), *[0 * radii] * 3, radii < 9, 0 * radii])
    return varied(rgb.astype(np.float32) / 255), labels.astype(np.float32)


def described(work: Path, decoder: SmallDecoder, until: float) -> dict[int, Batch]:
    """The labels are FACE_MAPS, followed by the trust in chances and in places."""
    face = Face(work / "face.obj")
    known = [each for each in sitters(work) if extent(each[1]) > LEAST_FACE]
    found: dict[int, list[Batch]] = {side: [] for side in SIZES}
    while time.time() < until:
        for side in (128, 128, 256):
            count, least, _ = SIZES[side]
            often = [OFTEN[path.parent.name] * (extent(points) > least / 2) for path, points in known]
            crops = [crop(face, *each, side) for each in choices(known, often, k=count)]
            found[side].append(with_levels(crops, decoder))
    return {side: joined(batches) for side, batches in found.items()}


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy and overlap of the eyes and lips, and the distance of places."""
    (shapes, places), (right, right_places, trusts) = logits.split(2, 1), labels.split(2, 1)
    trust, place_trust = (each / (each.sum((2, 3), keepdim=True) + 20).sqrt() for each in trusts.split(1, 1))
    entropy = F.binary_cross_entropy_with_logits(shapes, right, trust, reduction="sum") / trust.sum()
    both, either = ((x * trust).sum((0, 2, 3)) for x in (shapes.sigmoid() * right, shapes.sigmoid() ** 2 + right**2))
    distance = ((places.sigmoid() - right_places).abs() * place_trust).sum() / (place_trust.sum() + 1e-3)
    return torch.stack([2 * entropy, 1 - (2 * both / (either + 1e-3)).mean(), 6 * distance])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("work", "decoder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=420)
    arguments, start = parser.parse_args(), time.time()
    seed(0)
    torch.manual_seed(0)
    decoder = SmallDecoder(*SMALL_DECODERS["faces"])
    crops = described(arguments.work, decoder, start + 0.35 * arguments.seconds)
    sources = [(crops[side], SIZES[side][0] * 2 // 3) for side in (128, 128, 256)]
    save_file(packed(fitted(decoder, sources, loss_of, start + arguments.seconds)), arguments.decoder)
