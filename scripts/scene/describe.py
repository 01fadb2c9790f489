"""Step 1 of the scene model's recipe: `python scripts/scene/describe.py DATA FIRST WORK`. Needs transformers.

DATA holds photos/, paintings/ and labels/, and FIRST is the first scene model. WORK/NAME.pt gets each picture with
that model's maps and DINOv2's features. Heads are described again close up, since a patch is wider than most hair.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from comfy_wct.wct_core.scene.network import COARSEST, MAPS, SceneNetwork

PATCH, CLOSE_UP, LEAST_FACE = 14, 280, 22
PHOTOS, FACES = 594, 0.005  # to save time, a photo after so many is taken only if faces cover this share of it
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


def first_model(path: Path) -> SceneNetwork:
    """The maps that it lacks start out empty."""
    held, network = load_file(path), SceneNetwork()
    weights = {name: held[name].float() * held.get(f"{name}.step", 1) for name in network.state_dict()}
    new = len(MAPS) - len(weights["ups.3.bias"])
    weights["ups.3.weight"] = F.pad(weights["ups.3.weight"], (0, 0, 0, 0, 0, 0, 0, new))
    weights["ups.3.bias"] = F.pad(weights["ups.3.bias"], (0, new), value=-4)
    network.load_state_dict(weights)
    return network.to(memory_format=torch.channels_last)


def planes(picture: Image.Image) -> Tensor:
    return torch.from_numpy(np.atleast_3d(np.array(picture))).permute(2, 0, 1)


def scaled(picture: Image.Image, side: float, step: int) -> Tensor:
    """[1, 3, H, W] with about the area of a square of that `side`."""
    factor = side / (picture.width * picture.height) ** 0.5
    width, height = (step * round(each * factor / step) for each in picture.size)
    rgb = planes(picture.resize((width, height), Image.Resampling.BICUBIC))[None] / 255
    return rgb.contiguous(memory_format=torch.channels_last)


class Dino:
    def __init__(self) -> None:
        from transformers import Dinov2Model

        self.model = Dinov2Model.from_pretrained("facebook/dinov2-small").bfloat16().requires_grad_(False)

    def __call__(self, picture: Image.Image, side: int) -> Tensor:
        """Features [h, w, 384]."""
        rgb = scaled(picture, side, PATCH)
        found: Tensor = self.model(((rgb - MEAN) / SPREAD).bfloat16()).last_hidden_state
        return found[0, 1:].view(rgb.shape[2] // PATCH, rgb.shape[3] // PATCH, -1)


def heads(picture: Image.Image, faces: Tensor) -> Iterator[Image.Image]:
    """Squares about the two largest `faces`, unless they fill the picture as it is."""
    _, _, boxes, centres = cv2.connectedComponentsWithStats((faces > 0).byte().numpy())
    zoom = picture.width / faces.shape[1]
    for index in 1 + np.argsort(-boxes[1:, 4])[:2]:
        size = boxes[index, 4] ** 0.5 * zoom
        if LEAST_FACE < size < min(picture.size) / 4:
            half = min(2 * size, min(picture.size) // 2)
            x, y = np.clip(centres[index] * zoom + (0, size / 4), half, np.subtract(picture.size, half + 1e-6))
            yield picture.crop((x - half, y - half, x + half, y + half)).resize((CLOSE_UP, CLOSE_UP))


@torch.no_grad()
def describe(data: Path, first: Path, work: Path) -> None:
    network, dino = first_model(first).bfloat16(), Dino()
    judged = {path.stem for path in sorted(data.glob("labels/*.png"))[1::2]}
    judged |= set(Path(__file__).with_name("left_out.txt").read_text().split())
    paintings, photos = (sorted(data.glob(f"{kind}/*.jpg")) for kind in ("paintings", "photos"))

    def keep(name: str, picture: Image.Image, logits: Tensor, painted: bool, side: int) -> None:
        found = {"rgb": planes(picture), "first": logits, "features": dino(picture, side), "painted": painted}
        torch.save(found, work / f"{name}.pt")

    for path in paintings + photos:
        if path.stem in judged or (work / f"{path.stem}.pt").exists():
            continue
        picture, painted = Image.open(path).convert("RGB"), path in paintings
        if path in photos[PHOTOS:]:
            glance = network(scaled(picture, 224, COARSEST).bfloat16())[0, MAPS.index("faces")]
            if glance.gt(0).float().mean() < FACES:
                continue
        logits = network(scaled(picture, 448, COARSEST).bfloat16())[0]
        keep(path.stem, picture, logits, painted, 378 if painted else 322)
        for number, head in enumerate(heads(picture, logits[MAPS.index("faces")])):
            logits = network(scaled(head, 256, COARSEST).bfloat16())[0]
            keep(f"{path.stem}.head{number}", head, logits, painted, CLOSE_UP)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "first", "work"):
        parser.add_argument(name, type=Path)
    describe(**vars(parser.parse_args()))
