"""Step 1 of the recipe for things in the hand: `python scripts/scene/held.py DATA WORK`. Needs transformers and timm.

In each of DATA's photos/ that shows people, DETR finds the things that one can hold, and SAM 2 outlines them. A thing
is held if it touches someone. WORK/NAME.png gets the photo, with those things as its alpha.
"""

import argparse
from pathlib import Path

import torch
import torch.nn.functional as F
from describe import MEAN, SPREAD, scaled
from PIL import Image
from torch import Tensor

from comfy_wct.wct_core.scene.network import COARSEST, MAPS, STRIDE, bundled

PORTABLE = (
    "umbrella", "handbag", "frisbee", "sports ball", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich",
    "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "remote", "cell phone", "book", "vase",
    "scissors", "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip
LEAST_PEOPLE, SURE = 0.03, 0.6
SIDE, SAM_SIDE = 448, 512
NEAR, TOUCH = 2, 4  # a thing touches what lies within so many places of it, if that is at least so many places


class Teachers:
    def __init__(self) -> None:
        from transformers import DetrForObjectDetection, Sam2Config, Sam2Model

        self.detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
        config = Sam2Config.from_pretrained(name := "facebook/sam2.1-hiera-tiny")
        config.prompt_encoder_config.image_size = SAM_SIDE  # half its usual side, for a quarter of the time
        config.vision_config.backbone_feature_sizes = [[SAM_SIDE // n] * 2 for n in (4, 8, 16)]
        self.sam = Sam2Model.from_pretrained(name, config=config).eval()

    def boxes(self, rgb: Tensor) -> Tensor:
        """[n, 4]: the left, top, right and bottom of portable things, in 0..1."""
        found = self.detr((rgb - MEAN) / SPREAD)
        portable = [self.detr.config.label2id[name] for name in PORTABLE]
        centres, sizes = found.pred_boxes[0, found.logits[0].softmax(1)[:, portable].sum(1) > SURE].split(2, 1)
        return torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, 1)

    def masks(self, rgb: Tensor, boxes: Tensor) -> Tensor:
        """[n, 1, H, W]"""
        square = (F.interpolate(rgb, (SAM_SIDE, SAM_SIDE), mode="bilinear") - MEAN) / SPREAD
        found = self.sam(square, input_boxes=SAM_SIDE * boxes[None], multimask_output=False)
        return F.interpolate(found.pred_masks[0], rgb.shape[2:], mode="bilinear") > 0


def held_in(rgb: Tensor, people: Tensor, teachers: Teachers) -> Tensor:
    """Bool [1, H, W], from the `people` [h, w] that the scene model finds."""
    if not len(boxes := teachers.boxes(rgb)):
        return torch.zeros_like(rgb[0, :1]).bool()
    masks = teachers.masks(rgb, boxes)
    near = F.max_pool2d(F.max_pool2d(masks.float(), STRIDE), 2 * NEAR + 1, 1, NEAR)
    return masks[(near * people).sum((1, 2, 3)) >= TOUCH].any(0)


@torch.no_grad()
def label(data: Path, work: Path) -> None:
    teachers, network = Teachers(), bundled(torch.device("cpu"))
    judged = set(Path(__file__).with_name("left_out.txt").read_text().split())
    for path in sorted(data.glob("photos/*.jpg")):
        picture = Image.open(path).convert("RGB")
        glance = network(scaled(picture, SIDE // 2, COARSEST))[0, MAPS.index("people")]
        if path.stem not in judged and glance.gt(0).float().mean() > LEAST_PEOPLE:
            rgb = scaled(picture, SIDE, COARSEST)
            held = held_in(rgb, network(rgb)[0, MAPS.index("people")] > 0, teachers)
            both = (255 * torch.cat([rgb[0], held])).round().byte().permute(1, 2, 0)
            Image.fromarray(both.contiguous().numpy()).save(work / f"{path.stem}.png", compress_level=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    label(**vars(parser.parse_args()))
