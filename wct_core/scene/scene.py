"""What the scene model sees in a picture, and the masks that follow from that."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Field, Stored, clamped, resized
from ..engine.local import softened
from ..steps.guided import local_maps, locally_mapped
from .network import COARSEST, MAPS, bundled
from .subject import between, subject_in
from .views import NAMES, chances_in

SIDE, LONGEST = 448, 1024  # of a square with the area at which a picture is seen, and of a panorama
RADIUS, RIDGE = 7, 4e-4  # of the filter that moves a mask's edges to the picture's
COLOURS, STEEPNESS = 1.0, 2.5  # what the colours count for beside the model; how quickly an edge goes from 0 to 1
SURE = 0.6, 0.8  # between these, the highest chance of a thing comes to mean that it is there
AFAR = 0.35  # the scale of a second look at the main object
ODDS = 8  # the most that this adds to its odds, and that the main object adds to those of a thing in the hand
SOMEONE = 0.1, 0.4  # the chances of a person or an animal between which a part of them comes to count
SKY_BLURS, SKY_ALIKE, SKY_LOGITS = (1, 2, 4, 8, 12), 0.08, 5  # what is near, what is alike, and what that adds


@dataclass(frozen=True, eq=False)
class Scene:
    """Pictures [B, 3, H, W] as they were `seen`, and the `chances` [B, 1, h, w] of each of the NAMES."""

    seen: Tensor
    chances: dict[str, Tensor]

    @staticmethod
    def of(rgb: Field, engine: Engine, most_zoom: float = math.inf) -> Scene:
        scale = min(SIDE / math.sqrt(math.prod(rgb.size)), LONGEST / max(rgb.size), most_zoom)
        height, width = (COARSEST * max(round(side * scale / COARSEST), 1) for side in rgb.size)
        seen = engine.keep(clamped(resized(rgb, (height, width), smooth=True))).read_all()
        seen = seen.contiguous(memory_format=torch.channels_last)
        chances = engine.guarded(lambda: torch.cat([chances_in(each) for each in seen.split(1)]).contiguous())
        return Scene(seen, dict(zip(NAMES, chances.split(1, 1), strict=True)))

    def chance(self, what: str) -> Tensor:
        """Of the subject, or of one of NAMES."""
        if what == "sky":
            return _widened(self.chances[what], F.avg_pool2d(self.seen, 2))
        if what == "held":
            anyone = between(self.chances["people"].amax((2, 3), keepdim=True), SURE)
            return _raised(self.chances[what], self._main) * anyone
        if what != "subject":
            return self.chances[what]
        beings = (self.chances["people"] + self.chances["animals"]).clamp(max=1)
        maps = torch.cat([beings, self.chance("held"), self._main], 1).cpu()
        return subject_in(*maps.split(1, 1)).to(beings.device)

    @cached_property
    def _main(self) -> Tensor:
        """Close up, the model is timid about an object's outer parts. A view from afar raises their odds."""
        near, size = self.chances["main"], [COARSEST * max(round(n * AFAR / COARSEST), 1) for n in self.seen.shape[2:]]
        small = resized(Stored(self.seen, near.device), (size[0], size[1]), smooth=True).read_all()
        far = bundled(near.device)(small).sigmoid().split(1, 1)[MAPS.index("main")]
        far = F.interpolate(far, near.shape[2:], mode="bilinear")
        return _raised(near, far) * between(near.amax((2, 3), keepdim=True), SURE)

    def found(self, what: str) -> Tensor:
        """Its chance, but none in a picture where that is nowhere high. A part of someone needs its owner, and
        eyes and lips need a face.
        """
        chance = self.chance(what)
        if what in ("faces", "skin", "hair", "clothes"):
            beings = self.chances["people"] + (what == "faces") * self.chances["animals"]
            chance = chance * between(beings, SOMEONE)
        elif what in ("eyes", "lips"):
            owners = self.found("faces") * (self.chances["people"] if what == "lips" else 1)
            return chance * between(owners, SOMEONE)
        highest = (self.chances[what] if what == "sky" else chance).amax((2, 3), keepdim=True)
        return chance * between(highest, SURE)

    def mask(self, chance: Tensor, picture: Field, reduction: int = 1) -> Field:
        """In 0..1, with the edges of the `picture`, which may have any size. A `reduction` is quicker and rougher."""
        colours = F.avg_pool2d(self.seen, reduction) if reduction > 1 else self.seen
        rough = F.interpolate(chance, colours.shape[2:], mode="bilinear") - 0.5
        maps = local_maps(colours, rough, RADIUS // reduction, RIDGE)[:, 0]
        share = COLOURS * (1 - (2 * rough).square() ** 2)  # where the model is sure, no colour counts
        maps = (maps * share + F.pad(rough * (1 - share), (0, 0, 0, 0, 3, 0))) * STEEPNESS
        maps[:, 3] += 0.5
        return clamped(locally_mapped(picture, resized(Stored(maps, maps.device), picture.size, smooth=True)))


def _raised(chance: Tensor, evidence: Tensor) -> Tensor:
    odds = 1 + ODDS * evidence
    return odds * chance / (1 + (odds - 1) * chance)


def _widened(sky: Tensor, rgb: Tensor) -> Tensor:
    """The model keeps the sky clear of roofs and trees. It is taken up to them, as far as its colour goes."""
    logits = F.interpolate((sky + 1e-5).log() - (1 - sky + 1e-5).log(), rgb.shape[2:], mode="bilinear")
    sure = between(logits, (0, 2))
    usual, near = reduce(softened, SKY_BLURS, torch.cat([rgb * sure, sure], 1)).split(3, 1)
    apart = (rgb - usual / (near + 1e-6)).square().sum(1, keepdim=True) / SKY_ALIKE**2
    return torch.sigmoid(logits + SKY_LOGITS * (-apart / 2).exp() * (20 * near).clamp(max=1))
