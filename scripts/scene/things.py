"""Step 1 of the scene model's recipe: `python scripts/scene/things.py PICTURES WORK`. Needs transformers.

DETR finds things, Segment Anything outlines them, and DINOv2 describes each place and tells which ones stand out.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from transformers import DetrForObjectDetection, Dinov2Model, SamConfig, SamModel

SAM_SIDE, SAM_GRID = 448, 28  # two whole windows each way, at a fifth of the usual cost
PATCH, SURE = 14, 0.75
CLOSE_UP = 320  # pictures up to this size are of one face, which leaves DETR nothing to find
MEAN, SPREAD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


def scaled(picture: Image.Image, size: tuple[int, int]) -> Tensor:
    pixels = torch.from_numpy(np.array(picture.resize(size, Image.Resampling.BICUBIC))).permute(2, 0, 1) / 255
    return torch.sub(pixels, MEAN).div(SPREAD)[None].contiguous(memory_format=torch.channels_last)


class Teachers:
    def __init__(self) -> None:
        self.dino = Dinov2Model.from_pretrained("facebook/dinov2-small").bfloat16()
        self.detr = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
        self.detr.to(memory_format=torch.channels_last)
        whole, config = SamModel.from_pretrained("facebook/sam-vit-base"), SamConfig()
        config.vision_config.image_size = config.prompt_encoder_config.image_size = SAM_SIDE
        config.prompt_encoder_config.image_embedding_size = SAM_GRID
        self.sam, weights = SamModel(config).eval(), whole.state_dict()
        for name, small in self.sam.state_dict().items():
            if small.shape != weights[name].shape:  # tables of positions
                table = weights[name].movedim(-1, 0).squeeze()[None]
                size, mode = small.squeeze().shape[:-1], "bicubic" if table.ndim == 4 else "linear"
                weights[name] = F.interpolate(table, size, mode=mode)[0].movedim(0, -1).reshape(small.shape)
        self.sam.load_state_dict(weights)
        self.sam.vision_encoder.bfloat16()

    def places(self, picture: Image.Image, tokens: int) -> tuple[Tensor, Tensor]:
        """Features [h, w, 384], and the class token's attention [h, w]."""
        across = round((tokens * picture.width / picture.height) ** 0.5)
        down = round(tokens / across)
        seen = self.dino(scaled(picture, (across * PATCH, down * PATCH)).bfloat16(), output_hidden_states=True)
        last = self.dino.encoder.layer[-1]
        before = last.norm1(seen.hidden_states[-2][0])
        query, key, *_ = (each for each in last.attention.modules() if isinstance(each, torch.nn.Linear))
        scores = (query(before[:1]) * key(before[1:])).float().view(-1, 6, 64).sum(-1) / 8
        return seen.last_hidden_state[0, 1:].view(down, across, -1).half(), scores.softmax(0).mean(1).view(down, across)

    def boxes(self, picture: Image.Image) -> tuple[Tensor, Tensor]:
        """Corners [n, 4] from 0 to 1, and COCO's classes [n]."""
        factor = 480 / (picture.width * picture.height) ** 0.5
        with torch.autocast("cpu"):
            found = self.detr(scaled(picture, (round(picture.width * factor), round(picture.height * factor))))
        sure, kinds = found.logits[0].float().softmax(-1)[:, :-1].max(-1)
        centres, sizes = found.pred_boxes[0].float().split(2, -1)
        wanted = (sure > SURE) & ((kinds == 1) | (sizes.prod(-1) > 0.004))
        return torch.cat([centres - sizes / 2, centres + sizes / 2], -1)[wanted], kinds[wanted]

    def outlines(self, picture: Image.Image, boxes: Tensor) -> Tensor:
        """Logits [n, 112, 112] over the whole picture."""
        seen = self.sam.get_image_embeddings(scaled(picture, (SAM_SIDE, SAM_SIDE)).bfloat16()).float()
        found = self.sam(image_embeddings=seen, input_boxes=boxes[None] * SAM_SIDE, multimask_output=False)
        logits: Tensor = found.pred_masks[0, :, 0]
        return logits.half()


def box_around(attention: Tensor) -> Tensor:
    """Of what stands out, for main objects that DETR has no name for."""
    strong = F.avg_pool2d(attention.sqrt()[None], 3, 1, 1)[0]
    strong = (strong - strong.mean() - 0.3 * strong.std()).clamp(min=0)
    across, down = (strong.sum(axis).cumsum(0) / strong.sum() for axis in (0, 1))
    return torch.stack([(each < share).float().mean() for share in (0.015, 0.985) for each in (across, down)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("work", type=Path, help="several processes may share it")
    arguments = parser.parse_args()
    torch.set_grad_enabled(False)
    teachers = Teachers()
    for path in sorted(arguments.pictures.glob("*.jpg")):
        if not (target := arguments.work / f"{path.stem}.pt").exists():
            target.touch()
            picture = Image.open(path).convert("RGB")
            features, attention = teachers.places(picture, 400 if max(picture.size) <= CLOSE_UP else 850)
            found = {"features": features, "attention": attention}
            if max(picture.size) > CLOSE_UP:
                boxes, kinds = teachers.boxes(picture)
                boxes, kinds = torch.cat([boxes, box_around(attention)[None] + 0.015]), F.pad(kinds, (0, 1))
                found |= {"boxes": boxes, "kinds": kinds, "outlines": teachers.outlines(picture, boxes)}
            torch.save(found, target)
