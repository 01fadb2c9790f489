"""Step 2 of the recipe for things in the hand: `python scripts/scene/train_held.py WORK DECODER`."""

import argparse
import time
from pathlib import Path
from random import choice, choices, random, randrange, seed, uniform

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from decoders import fitted, joined, with_levels
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor

from comfy_wct.wct_core.scene.network import SMALL_DECODERS, STRIDE, SmallDecoder, packed

SIDE, BATCH = 256, 8
JUDGED = 8  # every so many photos, one is left out
AT_A_THING = 0.6  # of the crops of a photo that has one


def crop(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From RGBA. A small thing is enlarged, since a portrait shows it larger than most photos do."""
    held, centre, zoom = np.argwhere(photo[..., 3]), np.random.rand(2) * photo.shape[:2], uniform(0.6, 1.1)
    if len(held) and random() < AT_A_THING:
        centre[:] = held[randrange(len(held))]
        zoom = np.clip(uniform(30, 90) / len(held) ** 0.5, zoom, 2.2)
    move = cv2.getRotationMatrix2D((0, 0), 25 * uniform(-1, 1) ** 3, zoom)
    move[:, 0] *= choice((-1, 1))
    move[:, 2] = SIDE * np.random.uniform(0.25, 0.75, 2) - move[:, :2] @ centre[::-1]
    cut = cv2.warpAffine(photo, move, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT).astype(np.float32) / 255
    rgb = cut[..., :3] + (cut[..., :3].mean(2, keepdims=True) - cut[..., :3]) * choice((1, 0.4, 0, 0, 0, -0.3))
    rgb = (rgb * np.random.uniform(0.85, 1.15, 3)).clip(0, 1) ** uniform(0.7, 1.4)
    label = cv2.resize(cut[..., 3], (SIDE // STRIDE,) * 2, interpolation=cv2.INTER_AREA)
    return rgb.astype(np.float32), label[..., None]


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross entropy, and the overlap in each crop, so that a phone counts as much as a surfboard."""
    both, either = (each.sum((1, 2, 3)) for each in (logits.sigmoid() * labels, logits.sigmoid() ** 2 + labels**2))
    overlap = (2 * both + 20) / (either + 20)
    return torch.stack([3 * F.binary_cross_entropy_with_logits(logits, labels), 1 - overlap.mean()])


def train(work: Path, decoder: Path, seconds: float) -> None:
    photos = [np.array(Image.open(x)) for n, x in enumerate(sorted(work.glob("*.png"))) if n % JUDGED]
    small, start, batches = SmallDecoder(*SMALL_DECODERS["held"]), time.time(), []
    often = [1 + 2 * (each[..., 3] > 0).mean() ** 0.25 for each in photos]
    while time.time() < start + 0.4 * seconds:
        batches.append(with_levels([crop(each) for each in choices(photos, often, k=BATCH)], small))
    save_file(packed(fitted(small, [(joined(batches), BATCH)], loss_of, start + seconds)), decoder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("work", "decoder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seconds", type=float, default=600)
    seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    train(**vars(parser.parse_args()))
