"""Step 2 of the scene model's recipe: `python scripts/scene/labels.py DATA WORK`.

Small probes on DINOv2's features learn from the first model, from marks.json and from drawn lettering, and then label
every picture. WORK/NAME.png gets the maps, one below the other.

marks.json is model-labelled, from contact sheets. `skies` has, in tenths of a painting, a box of sky and the height
below which there is none. Other paintings have no sky, unless they are `unsure`. Those of `nobody` have no people.
The `inscribed` have more lettering than a probe finds, so all of them is in doubt.
`parts` names clusters of places on people and on animals, each by the picture, row and column from which it grows.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from crops import picture_of, sized
from describe import Dino, planes
from lettering import lettered
from PIL import Image
from torch import Tensor, nn

from comfy_wct.wct_core.scene.network import MAPS

MARKS = json.loads(Path(__file__).with_name("marks.json").read_text())
REDUCTION = 3
Lesson = tuple[Tensor, Tensor, Tensor]  # features [h, w, C], then answers and their weights [n or 1, h, w]
Probe = Callable[[Tensor], Tensor]


@dataclass
class Picture:
    name: str
    rgb: Tensor
    first: Tensor
    features: Tensor
    painted: bool

    @property
    def whole(self) -> str:
        """The name of the picture that a close-up was cut from."""
        return self.name.partition(".head")[0]

    def coarse(self, *names: str) -> Tensor:
        """The first model's chances, at the features' size."""
        return sized(self.first[[MAPS.index(name) for name in names]].float().sigmoid(), self.features.shape[:2])

    def sharpened(self, coarse: Tensor) -> Tensor:
        """Each pixel takes the values of the places near it that have its colour."""
        rgb = F.avg_pool2d(self.rgb / 255, REDUCTION)
        grid, size = coarse.shape[1:], rgb.shape[1:]
        colours = torch.cat([rgb.mean(0, keepdim=True), 2 * (rgb - rgb.mean(0))])
        places = torch.stack(torch.meshgrid(*((torch.arange(n) + 0.5) / n for n in size), indexing="ij"))
        own = torch.cat([colours / 0.1, places * torch.tensor(grid)[:, None, None] / 0.8])
        near = F.pad(torch.cat([F.adaptive_avg_pool2d(own, (grid[0], grid[1])), coarse])[None], (1,) * 4, "replicate")
        near = F.interpolate(F.unfold(near, 3).view(1, -1, *grid), size, mode="nearest-exact").view(-1, 9, *size)
        return (near[6:] * (near[:6] - own[:, None]).square_().sum(0).mul_(-0.5).softmax(0)).sum(1)


def probe(lessons: Iterable[Lesson], most: int = 150, steps: int = 600) -> Probe:
    """Learns from at `most` so many places of each lesson. It takes features [h, w, C] to chances [n, h, w]."""
    rows = []
    for features, *maps in lessons:
        answers, weights = (each.float().flatten(1).T for each in maps)
        chosen = (counted := weights.amax(1).nonzero()[:, 0])[torch.randperm(len(counted))[:most]]
        rows.append((features.flatten(0, 1)[chosen], answers[chosen], weights.expand_as(answers)[chosen]))
    inputs, answers, weights = map(torch.cat, zip(*rows, strict=True))
    net = nn.Sequential(nn.Linear(inputs.shape[1], 64), nn.GELU(), nn.Linear(64, answers.shape[1]))
    optimiser = torch.optim.AdamW(net.parameters(), 2e-3, weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for batch in torch.randint(len(inputs), (steps, 768)):
        optimiser.zero_grad()
        loss = F.binary_cross_entropy_with_logits(net(inputs[batch].float()), answers[batch], weights[batch])
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    net.requires_grad_(False)
    return lambda features: net(features.float()).permute(2, 0, 1).sigmoid()


def true_maps(picture: Picture, data: Path, size: tuple[int, ...]) -> Tensor | None:
    """COCO's people, animals and sky, where a photo has them."""
    path = data / f"labels/{picture.name}.png"
    return sized(planes(Image.open(path)) == torch.arange(1, 4)[:, None, None], size) if path.exists() else None


def sky_lessons(pictures: list[Picture], data: Path) -> Iterator[Lesson]:
    for each in pictures:
        sky, (height, width) = each.coarse("sky"), each.features.shape[:2]
        y, x = torch.meshgrid(*(10 * (torch.arange(n) + 0.5) / n for n in (height, width)), indexing="ij")
        if (true := true_maps(each, data, (height, width))) is not None:
            yield from [(each.features, true[2:], torch.ones_like(sky))] * 2
        elif each.name in MARKS["skies"]:
            left, top, right, bottom, horizon = MARKS["skies"][each.name]
            box = ((x > left) & (x < right) & (y > top) & (y < bottom))[None] & (each.coarse("people") < 0.5)
            yield from [(each.features, box, 1.5 * box), (each.features, sky * 0, (y > horizon)[None])]
        elif not each.painted:
            yield each.features, sky > 0.5, 0.5 * ((sky > 0.7) | (sky < 0.02))
        elif each.whole not in MARKS["skies"] and each.whole not in MARKS["unsure"]:
            yield each.features, sky * 0, torch.ones_like(sky)


def being_lessons(pictures: list[Picture]) -> Iterator[Lesson]:
    """In a painting the first model misses much, and takes people for animals. It counts only where it is sure."""
    for each in pictures:
        found = each.coarse("people", "animals", "faces", "features")
        if not each.painted:
            yield each.features, found, torch.ones_like(found)
        elif each.whole in MARKS["nobody"]:
            yield each.features, found * 0, torch.ones_like(found) * (found[1] < 0.5)
        elif found[0].max() > 0.95:
            far = F.max_pool2d(found[:1], 3, 1, 1) < 0.03
            yield each.features, found * (found[0] > 0.8), (found[:1] > 0.8) + 0.2 * far


def lettering_lessons(pictures: list[Picture]) -> Iterator[Lesson]:
    """Real signatures are too few among all other places to mislead the probe, which then finds them too."""
    dino, paintings = Dino(), [each for each in pictures if each.painted and each.name == each.whole]
    for each in random.sample(paintings, 50):
        picture, mask = lettered(picture_of(each.rgb), 14)
        share = sized(planes(mask) / 255, (features := dino(picture, 378)).shape[:2])
        yield from [(features, share > 0.5, 2.0 * (share > 0.6)), (features, share * 0, share < 0.05)]
    for each in paintings:
        yield each.features, each.coarse("sky") * 0, torch.ones_like(each.coarse("sky"))


def clusters(pictures: list[Picture], kind: str) -> list[Tensor]:
    """For each picture [h, w]: the cluster of each place on `kind` of being, and -1 elsewhere."""
    named, within = {each.name: each for each in pictures}, [each.coarse(kind)[0] > 0.4 for each in pictures]
    rows = F.normalize(torch.cat([each.features[own] for each, own in zip(pictures, within, strict=True)]))
    centres = torch.stack([named[name].features[y, x] for name, y, x, _ in MARKS["parts"][kind]])
    for _ in range(4):
        nearest = (rows @ F.normalize(centres).T).argmax(1)
        centres = F.one_hot(nearest, len(centres)).to(rows).T @ rows
    shares = nearest.split_with_sizes([int(own.sum()) for own in within])
    return [torch.full(own.shape, -1).masked_scatter(own, share) for own, share in zip(within, shares, strict=True)]


def part_lessons(pictures: list[Picture], kind: str, parts: tuple[str, ...]) -> Iterator[Lesson]:
    """Clusters that are `mixed` do not count."""
    names = [name for *_, name in MARKS["parts"][kind]] + ["mixed"]
    answers = torch.tensor([[name == part for name in names] for part in parts])
    counted = torch.tensor([[name != "mixed" for name in names]])
    for each, cluster in zip(pictures, clusters(pictures, kind), strict=True):
        yield each.features, answers[:, cluster], counted[:, cluster]


def logit(chances: Tensor) -> Tensor:
    return chances.logit(2e-3)


def labels_of(picture: Picture, probes: list[Probe], data: Path) -> dict[str, Tensor]:
    guesses = picture.sharpened(torch.cat([each(picture.features) for each in probes]))
    people, animals, faces, features, sky, hair, _, skin, muzzle, letters = guesses
    maps = dict(zip(MAPS, sized(picture.first, people.shape).sigmoid(), strict=True))

    def joined(name: str, guess: Tensor, trust: float) -> Tensor:
        """The first model has the finer edges, and a probe the better judgement."""
        return (trust * logit(maps[name]) + (1.3 - trust) * logit(guess)).sigmoid()

    trust = 0.25 if picture.painted else 0.7
    people, animals = joined("people", people, trust), joined("animals", animals, trust)
    if picture.painted:
        people, sky = people * (picture.whole not in MARKS["nobody"]), (2 * logit(sky)).sigmoid()
        if picture.name in MARKS["skies"]:
            sky[len(sky) * (2 * MARKS["skies"][picture.name][4] + 1) // 20 :] = 0
        elif picture.whole not in MARKS["skies"] and picture.whole not in MARKS["unsure"]:
            sky = sky * 0
    else:
        sky = joined("sky", sky, 0.5)
    if (true := true_maps(picture, data, people.shape)) is not None:
        people, animals, sky = true
    on_animal = (logit(muzzle) + 0.7 * logit(maps["faces"]).clamp(max=2) + 0.5).sigmoid() * animals
    faces = maps["faces"].maximum(picture.painted * faces) * people
    features = maps["features"] * (people + on_animal).clamp(max=1)
    hair = (2 * logit(hair)).sigmoid() * (1 - 0.7 * faces)
    skin = joined("skin", skin, 0.7 * trust).maximum(faces) * (1 - hair) * people
    return {
        "people": people,
        "animals": animals,
        "sky": sky * (1 - people.maximum(animals)),
        "main": maps["main"],
        "faces": faces.maximum(on_animal),
        "features": features,
        "skin": skin,
        "hair": hair * people,
        "clothes": (people * (1 - hair) - skin).clamp(min=0),
        "lettering": (1.5 * logit(letters) + 1).sigmoid().clamp(min=0.2 * (picture.name in MARKS["inscribed"])),
    }


def described(work: Path) -> list[Picture]:
    return [Picture(path.stem, **torch.load(path)) for path in sorted(work.glob("*.pt"))]


def label(data: Path, work: Path) -> None:
    pictures = described(work)
    probes = [
        probe(being_lessons(pictures), 250, 1200),
        probe(sky_lessons(pictures, data)),
        probe(part_lessons(pictures, "people", ("hair", "clothes", "skin")), 400),
        probe(part_lessons(pictures, "animals", ("face",)), 400),
        probe(lettering_lessons(pictures)),
    ]
    for picture in pictures:
        maps = labels_of(picture, probes, data)
        column = torch.cat([maps[name] for name in MAPS]).mul(255).round().byte()
        Image.fromarray(column.numpy()).save(work / f"{picture.name}.png", compress_level=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    random.seed(0)
    torch.manual_seed(0)
    label(**vars(parser.parse_args()))
