"""The parts of a picture, in a photo and in a style alike, and which of them the two have in common."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Stored, pool
from ..scene.scene import Scene
from ..scene.subject import between
from ..transform.moments import Moments
from . import schedules
from .maps import STRIDE, resize

PARTS = SKY, GROUND, ANIMALS, CLOTHES, HAIR, SKIN = range(6)
STAND_INS = {HAIR: CLOTHES, SKIN: GROUND, CLOTHES: GROUND, ANIMALS: GROUND, SKY: GROUND}  # taken in this order
MOST_ZOOM = 2  # a tiny picture is not worth the scene model's whole time
ABSENT = 0.05  # a part whose chance is nowhere higher is not outlined
WORN = 0.05, 0.55  # the chances between which a place comes to be the subject's; low, to take in what is worn or held
LIKELY = 0.2, 0.6  # the chances between which a face or its features come to count; lettering needs half


@dataclass(frozen=True, eq=False)
class Parts:
    """Maps in 0..1, with a value for each place. The `shares` [1, PARTS, h, w] add up to 1. `matte` is the subject's.
    `features` are the eyes, noses and mouths of the `faces`. `landmarks` [1, 4, h, w] are the eyes, the lips, and how
    far across and down its face a place is.
    """

    shares: Tensor
    matte: Tensor
    faces: Tensor
    features: Tensor
    landmarks: Tensor
    lettering: Tensor

    @property
    def subject(self) -> Tensor:
        """With its outline."""
        return F.max_pool2d(self.matte, 5, 1, 2)

    @staticmethod
    def of(picture: Tensor, engine: Engine, subject: bool = True) -> "Parts":
        """A style needs no `subject`, which takes a second look."""
        scene = Scene.of(Stored(picture, engine.device), engine, MOST_ZOOM)
        small = Stored(pool(picture, STRIDE), engine.device)
        names = {SKIN: "skin", HAIR: "hair", CLOTHES: "people", ANIMALS: "animals"}
        layers = {part: scene.found(name) for part, name in names.items()} | {SKY: _above(scene.found("sky"))}
        shares, left = {}, torch.ones_like(small.tensor[:, :1])
        highest = torch.stack([chance.amax() for chance in layers.values()]).tolist()
        for (part, chance), most in zip(layers.items(), highest, strict=True):  # the first lies on top
            shares[part] = left * (scene.mask(chance, small, 2).read_all() if most > ABSENT else 0)
            left = left - shares[part]
        faces, features, lettering = (
            between(resize(chance, small.size), LIKELY)
            for chance in (scene.found("faces"), scene.chance("features"), 2 * scene.chance("lettering"))
        )
        eyes_and_lips = between(torch.cat([scene.found("eyes"), scene.found("lips")], 1), LIKELY)
        maps = eyes_and_lips, scene.chance("across"), scene.chance("down")
        landmarks = resize(torch.cat(maps, 1), small.size)
        matte = scene.mask(between(scene.chance("subject"), WORN), small, 2).read_all() if subject else 0 * left
        return Parts(
            torch.cat([shares.get(n, left) for n in PARTS], 1), matte, faces, features * faces, landmarks, lettering
        )


def _above(sky: Tensor) -> Tensor:
    """Without what lies below a line that has none, as its reflection in a lake does."""

    def most_so_far(lines: Tensor) -> Tensor:  # Apple's GPUs lack cummax
        return lines.expand(len(lines), -1).tril().amax(1)

    lines = sky[0, 0].amax(1)
    return sky * (1 - most_so_far(most_so_far(lines) - lines))[:, None]


def in_common(photo: Moments, style: Moments) -> Tensor:
    """[PARTS, PARTS]: the share of each part (a row) that counts as each other part (a column), in both pictures.

    The moments are those of each part's colours. A part that either picture lacks goes to its stand-in. So does a
    night sky, if the style's is a day's.
    """
    own, theirs = (between(x.count / x.count.sum() / torch.tensor(schedules.AREAS), (0.3, 1)) for x in (photo, style))
    kept, matrix = own * theirs * theirs[GROUND], torch.eye(len(PARTS))
    kept[SKY] *= 1 - between((style.mean[SKY] - photo.mean[SKY]).mean(), schedules.NIGHT)
    for part, stand_in in STAND_INS.items():
        matrix[:, stand_in] += matrix[:, part] * (1 - kept[part])
        matrix[:, part] *= kept[part]
    return matrix


def regrouped(moments: Moments, common: Tensor) -> Moments:
    """Those of each part, as the parts count in `common`."""
    return Moments.joined([replace(moments, count=moments.count * (x + 1e-6)).pooled() for x in common.T])


def counted(shares: Tensor, common: Tensor) -> Tensor:
    """`shares @ common` for [places, PARTS]. Most of that matrix is 0, and plain numbers cost a GPU no transfer."""
    terms = ([x * shares[:, n] for n, x in enumerate(column) if x] for column in common.T.tolist())
    return torch.stack([sum(each, torch.zeros_like(shares[:, 0])) for each in terms], 1)
