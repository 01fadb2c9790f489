"""Step 3 of the scene model's recipe: `python scripts/scene/labels.py PICTURES WORK SEEDS LABELS`.

Small probes on DINOv2's features learn from what the other models found, and fill in what those missed. SEEDS holds
palette pictures for some of the photos, in which 3 is the sky. LABELS/NAME.png gets the maps, one below the other.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from comfy_wct.wct_core.scene.network import MAPS

PERSON, ANIMALS, FURNITURE = torch.tensor([1]), torch.arange(16, 26), torch.tensor([15, 63, 65, 67])  # COCO's
UNNAMED, SKY, REDUCTION = 0, 3, 3
Lesson = tuple[Tensor, Tensor, Tensor]  # features [h, w, C], then answers and their weights, at any size


def sized(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(maps[None].float(), size, mode="bilinear", antialias=True)[0]


def read(path: Path) -> Tensor:
    return torch.from_numpy(np.atleast_3d(np.array(Image.open(path)))).permute(2, 0, 1)


@dataclass
class Photo:
    """Its maps are REDUCTION times smaller than the picture. `marks` are those of landmarks.py."""

    name: str
    is_close_up: bool
    rgb: Tensor
    marks: Tensor
    features: Tensor
    attention: Tensor
    outlines: Tensor
    kinds: Tensor

    @staticmethod
    def of(path: Path, work: Path) -> "Photo":
        found, picture = torch.load(work / f"{path.stem}.pt"), Image.open(path).reduce(REDUCTION)
        rgb = torch.from_numpy(np.array(picture)).permute(2, 0, 1) / 255
        marks = sized(read(work / f"{path.stem}.png"), rgb.shape[1:]) / 255
        close = "outlines" not in found
        outlines, kinds = (marks[3:].logit(1e-3), PERSON) if close else (found["outlines"], found["kinds"])
        return Photo(path.stem, close, rgb, marks, found["features"], found["attention"], outlines, kinds)

    def things(self) -> Tensor:
        return F.interpolate(self.outlines[None].float(), self.rgb.shape[1:], mode="bilinear")[0]

    def of_kinds(self, kinds: Tensor) -> Tensor:
        """Logits [1, h, w] of all such things together."""
        things = self.things()
        return torch.cat([things[torch.isin(self.kinds, kinds)], things[:1] * 0 - 8]).amax(0, keepdim=True)

    def sharpened(self, coarse: Tensor) -> Tensor:
        """Each pixel takes the values of the places near it that have its colour."""
        grid, size = coarse.shape[1:], self.rgb.shape[1:]
        colours = torch.cat([self.rgb.mean(0, keepdim=True), 2 * (self.rgb - self.rgb.mean(0))])
        places = torch.stack(torch.meshgrid(*((torch.arange(n) + 0.5) / n for n in size), indexing="ij"))
        own = torch.cat([colours / 0.1, places * torch.tensor(grid)[:, None, None] / 0.8])
        near = F.pad(torch.cat([F.adaptive_avg_pool2d(own, (grid[0], grid[1])), coarse])[None], (1,) * 4, "replicate")
        near = F.interpolate(F.unfold(near, 3).view(1, -1, *grid), size, mode="nearest-exact").view(-1, 9, *size)
        return (near[6:] * (near[:6] - own[:, None]).square_().sum(0).mul_(-0.5).softmax(0)).sum(1)


def grown(mask: Tensor, by: int) -> Tensor:
    return F.max_pool2d(mask.float(), 2 * by + 1, 1, by)


def probe(lessons: Iterable[Lesson], steps: int = 500, most: int = 150) -> Callable[[Tensor], Tensor]:
    """Learns from at `most` so many places of each lesson. It takes features [h, w, C] to chances [n, h, w]."""
    rows = []
    for features, *maps in lessons:
        answers, weights = (sized(each, features.shape[:2]).flatten(1).T for each in maps)
        chosen = (counted := weights.amax(1).gt(0.1).nonzero()[:, 0])[torch.randperm(len(counted))[:most]]
        rows.append((features.flatten(0, 1)[chosen], answers[chosen], weights.expand_as(answers)[chosen]))
    inputs, answers, weights = map(torch.cat, zip(*rows, strict=True))
    net = nn.Sequential(nn.Dropout(0.2), nn.Linear(inputs.shape[1], 96), nn.GELU(), nn.Linear(96, answers.shape[1]))
    optimiser = torch.optim.AdamW(net.parameters(), 2e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for batch in torch.randint(len(inputs), (steps, 1024)):
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(net(inputs[batch].float()), answers[batch], weights[batch]).backward()
        optimiser.step()
        schedule.step()
    net.eval().requires_grad_(False)
    return lambda features: net(features.float()).permute(2, 0, 1).sigmoid()


def outlined(photo: Photo) -> Tensor:
    """Logits of people and of animals."""
    return torch.cat([photo.of_kinds(PERSON), photo.of_kinds(ANIMALS)])


def being_lessons(photos: list[Photo]) -> Iterator[Lesson]:
    for photo in photos:
        found, face = outlined(photo) > 0, photo.marks[:1] > 0.5
        found[:1] |= face
        # What stands out and has no name may well be a beast that DETR does not know.
        yield photo.features, found, (photo.of_kinds(torch.tensor([UNNAMED])) < 0) | (len(photo.kinds) > 1)


def beings_in(photo: Photo, guess: Tensor) -> Tensor:
    """The outlines settle the edges. The probe's `guess` tells what is within them, and adds what was missed."""
    guess, things = photo.sharpened(guess), photo.things()
    inside = (things > 0).flatten(1).float()
    shares = inside @ guess.flatten(1).T / (inside.sum(1, keepdim=True) + 1)
    named = torch.isin(photo.kinds, torch.cat([PERSON, ANIMALS]))[:, None]
    counted = (shares > torch.where(named, 0.3, 0.85)) & (shares == shares.amax(1, keepdim=True))
    lines = torch.where(counted.T[..., None, None], things, -8).amax(1)
    lines = lines.clamp(max=2).maximum(-1.5 * grown(lines > 0, 4))
    return (2 * (1.5 * lines + guess.logit(1e-3))).sigmoid()


def main_in(photo: Photo, beings: Tensor) -> Tensor:
    things = photo.things().sigmoid()
    attention = sized(photo.attention[None].sqrt(), things.shape[1:])
    mass, area = (things * attention).sum((1, 2)) / attention.sum(), things.mean((1, 2)) + 1e-4
    standing = (mass > 1.1 * area) & ~torch.isin(photo.kinds, FURNITURE)
    named = standing & (photo.kinds != UNNAMED)
    chosen = named & (mass > 0.25 * (mass * named).max())
    if (mass * chosen).sum() < 0.5 * mass[-1]:
        chosen |= standing & (mass > 1.25 * area) & (photo.kinds == UNNAMED)
    found, beings = (things * chosen[:, None, None]).amax(0, keepdim=True), beings.amax(0, keepdim=True)
    return found.maximum(beings) if beings.mean() > 0.1 else found


def face_lessons(photos: list[Photo], beings: dict[str, Tensor]) -> Iterator[Lesson]:
    """Someone whose face has no mesh may still show one, so such people do not count."""
    for photo in photos:
        face, things = photo.marks[:1] > 0.5, photo.things() > 0
        meshed = things[((things & face).sum((1, 2)) > 4) & (photo.kinds == PERSON)].any(0, keepdim=True)
        meshed |= face.any() & photo.is_close_up
        nobody = beings[photo.name].sum(0, keepdim=True) < 0.2
        yield photo.features, photo.marks[:2], meshed | grown(face, 3).bool() | (nobody & (torch.rand(()) < 0.3))


def hair_lessons(photos: list[Photo], beings: dict[str, Tensor]) -> Iterator[Lesson]:
    """In a close-up, what is off the face and above the eyes is hair. Elsewhere, what is far below all faces is not."""
    for photo in photos:
        face, person = photo.marks[:1] > 0.5, beings[photo.name][:1]
        passed = face.sum(2, keepdim=True).cumsum(1) / face.sum()
        if face.any() and photo.is_close_up:
            hair = (passed < 0.3) & (person > 0.9) & ~grown(face, 10).bool()
            yield photo.features, hair, hair + 0.3 * (face | (person < 0.1))
        elif face.any():
            far = (passed == 1).cumsum(1) > 1.5 * face.any(2).sum()
            yield photo.features, person * 0, face | (far & (person > 0.5))


def skin_lessons(photos: list[Photo], beings: dict[str, Tensor]) -> Iterator[Lesson]:
    """A person's skin has the hue of their cheeks. Clothes seldom do, so the probe learns past those."""
    for photo in photos:
        logs, cheeks, person = (photo.rgb + 0.04).log(), photo.marks[2] > 0.8, beings[photo.name][:1]
        if cheeks.sum() > 3 and (own := logs[:, cheeks].median(1).values)[0] - own[2] > 0.15:
            apart = logs - own[:, None, None]
            hue, light = (apart - apart.mean(0)).norm(dim=0), apart.mean(0).abs()
            distance = (hue / (0.08 + 0.2 * (own[0] - own[2])) + light / 1.5)[None]
            skin = ((distance < 1.2) & (person > 0.5)) | (photo.marks[:1] > 0.5)
            rare = skin & (photo.marks[:1] < 0.5)  # necks, ears and hands
            yield photo.features, skin, (skin | (distance > 2) | (person < 0.3)) * (0.4 + 1.6 * rare)
        elif torch.rand(()) < 0.2:
            yield photo.features, person * 0, person < 0.1


def centre(photos: list[Photo], masks: Iterable[Tensor]) -> Tensor:
    """The mean features within the masks."""
    rows = (x.features[sized(m, x.features.shape[:2])[0] > 0.8] for x, m in zip(photos, masks, strict=True))
    return torch.cat(list(rows)).float().mean(0)


def labelled(photos: list[Photo], seeds: Path) -> Iterator[tuple[Photo, dict[str, Tensor]]]:
    skies = ((x, read(path) == SKY) for x in photos if (path := seeds / f"{x.name}.png").exists())
    sky = probe(((photo.features, mask, torch.ones_like(mask)) for photo, mask in skies), most=900)
    being = probe(being_lessons(photos), 1000)
    beings = {photo.name: beings_in(photo, being(photo.features)) for photo in photos}
    face, skin = probe(face_lessons(photos, beings), 1500, 300), probe(skin_lessons(photos, beings), 1000, 300)
    hair = probe(hair_lessons(photos, beings))
    # No teacher knows animals' faces. Moved to where people's features lie, theirs get the same answers.
    as_people = torch.sub(*(centre(photos, (beings[x.name][n : n + 1] for x in photos)) for n in range(2)))
    for photo in photos:
        (people, animals), mesh = beings[photo.name].split(1), photo.marks[:2]
        unmeshed = sized(face(photo.features), mesh.shape[1:]) * people * (1 - grown(mesh[:1] > 0.5, 4))
        beasts = (1.5 * sized(face(photo.features + as_people), mesh.shape[1:]).logit(1e-3) + 1).sigmoid() * animals
        faces, features = mesh.maximum(unmeshed).maximum(beasts).split(1)
        bare = (2 * photo.sharpened(skin(photo.features) * (1 - hair(photo.features))).logit(1e-3)).sigmoid() * people
        above = (2 * photo.sharpened(sky(photo.features)).logit(1e-3)).sigmoid() * (1 - people.maximum(animals))
        found = {"people": people, "animals": animals, "sky": above, "main": main_in(photo, beings[photo.name])}
        yield photo, found | {"faces": faces, "features": features, "skin": bare.maximum(mesh[:1] * (1 - animals))}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pictures", "work", "seeds", "labels"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    photos = [Photo.of(path, arguments.work) for path in sorted(arguments.pictures.glob("*.jpg"))]
    for photo, maps in labelled(photos, arguments.seeds):
        column = torch.cat([maps[name][0] for name in MAPS]).mul(255).round().byte()
        Image.fromarray(column.numpy()).save(arguments.labels / f"{photo.name}.png")
