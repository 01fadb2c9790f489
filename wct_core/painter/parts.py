"""The parts of a picture, in a photo and in a style alike, and which of them the two have in common."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.engine import Engine
from ..engine.fields import Stored, pool
from ..engine.local import filled
from ..scene.scene import Scene
from ..scene.subject import between
from ..transform.moments import Moments
from . import schedules
from .maps import STRIDE, blur, length, resize

PARTS = SKY, GROUND, ANIMALS, CLOTHES, HAIR, SKIN = range(6)
STAND_INS = {HAIR: CLOTHES, SKIN: GROUND, CLOTHES: GROUND, ANIMALS: GROUND, SKY: GROUND}  # taken in this order
ACROSS = 2  # of the landmarks
MOST_ZOOM = 2  # a tiny picture is not worth the scene model's whole time
ABSENT = 0.05  # a part whose chance is nowhere higher is not outlined
WORN = 0.05, 0.55  # the chances between which a place comes to be the subject's; low, to take in what is worn or held
BOLDER = 1.5  # in doubt, a sitter has skin or hair and not clothes, whose colours would stain them
SURE = 0.98, 0.88  # below these chances, and about hair, colours overrule the scene model at the subject's edge
MIXED, BARE = (0.9, 0.6), (0.55, 0.15)  # the opacities between which a place there comes to be doubtful, and ground
CLOSE = 180  # pixels: about a wider face, the scene model is wrong over a wider band
LIKELY = 0.2, 0.6  # the chances between which a face or its features come to count; lettering needs half


@dataclass(frozen=True, eq=False)
class Parts:
    """Maps in 0..1, with a value for each place. The `shares` [1, PARTS, h, w] add up to 1. `matte` is the subject's.
    It is `doubtful` near its edge, where it has the background's colour.
    `features` are the eyes, noses and mouths of the `faces`. `landmarks` [1, 4, h, w] are the eyes, the lips, and how
    far across and down its face a place is. `face_size` is the width of a typical face, in pixels. Skin, hair and fur
    cover about `own_area` places.
    """

    shares: Tensor
    matte: Tensor
    doubtful: Tensor
    faces: Tensor
    features: Tensor
    landmarks: Tensor
    lettering: Tensor
    face_size: float
    own_area: float

    @cached_property
    def subject(self) -> Tensor:
        """With its outline."""
        return F.max_pool2d(self.matte, 5, 1, 2)

    @cached_property
    def figure(self) -> Tensor:
        """All people and animals."""
        return self.shares[:, ANIMALS:].sum(1, keepdim=True)

    @cached_property
    def eyes_and_lips(self) -> Tensor:
        """With the lashes and the teeth."""
        return blur(F.max_pool2d(self.landmarks[:, :2].amax(1, keepdim=True), 5, 1, 2), 1)

    @staticmethod
    def ground(device: torch.device) -> "Parts":
        """Of one place."""
        none = torch.zeros(1, 1, 1, 1, device=device)
        shares = torch.cat([none + (n == GROUND) for n in PARTS], 1)
        return Parts(shares, none, none, none, none, none.repeat(1, 4, 1, 1), none, 0, 0)

    @staticmethod
    def of(picture: Tensor, engine: Engine, subject: bool = True) -> "Parts":
        """A style needs no `subject`, which takes a second look. What people hold then counts as their clothes."""
        scene = Scene.of(Stored(picture, engine.device), engine, MOST_ZOOM)
        small = Stored(pool(picture, STRIDE), engine.device)
        names = {SKIN: "skin", HAIR: "hair", CLOTHES: "people", ANIMALS: "animals"}
        layers = {part: scene.found(name) for part, name in names.items()} | {SKY: _above(scene.found("sky"))}
        faces, features, lettering = (
            between(resize(chance, small.size), LIKELY)
            for chance in (scene.found("faces"), scene.chance("features"), 2 * scene.chance("lettering"))
        )
        area = resize(layers[SKIN] + layers[HAIR] + layers[ANIMALS], small.size).sum()
        size, area, *highest = torch.stack([_width(faces), area, *(each.amax() for each in layers.values())]).tolist()
        shares, left = {}, torch.ones_like(faces)
        matte = background = doubtful = 0 * left
        if subject:
            clothes = (layers[CLOTHES] - layers[SKIN] - layers[HAIR]).clamp(min=0)
            layers |= {part: (layers[part] * (1 + BOLDER * clothes)).clamp(max=1) for part in (SKIN, HAIR)}
            matte = scene.mask(between(chance := scene.chance("subject"), WORN), small, 2).read_all()
            fuzzy = between(F.max_pool2d(layers[HAIR], 5, 1, 2), LIKELY)
            edge, alpha = _edge(small.tensor, matte, small.size[0] / chance.shape[2] * max(1, size / CLOSE))
            edge *= resize(1 - between(layers[SKIN], LIKELY), small.size)  # the model knows skin better
            doubtful = edge * between(alpha, MIXED)
            background = edge * between(alpha, BARE) * resize(between(chance, SURE).maximum(fuzzy), small.size)
            layers[CLOTHES] = layers[CLOTHES].maximum(chance.minimum(scene.chance("held")))
        for (part, chance), most in zip(layers.items(), highest, strict=True):  # the first lies on top
            shares[part] = left * (scene.mask(chance, small, 2).read_all() if most > ABSENT else 0)
            left = left - shares[part]
        shares = {part: each if part == SKY else each * (1 - background) for part, each in shares.items()}
        left = (1 - torch.cat(list(shares.values()), 1).sum(1, keepdim=True)).clamp(min=0)
        eyes_and_lips = between(torch.cat([scene.found("eyes"), scene.found("lips")], 1), LIKELY)
        landmarks = resize(torch.cat([eyes_and_lips, scene.chance("across"), scene.chance("down")], 1), small.size)
        shares_of_all = torch.cat([shares.get(n, left) for n in PARTS], 1)
        matte = matte * (1 - background)
        return Parts(shares_of_all, matte, doubtful, faces, features * faces, landmarks, lettering, size, area)


def inner(mask: Tensor) -> Tensor:
    """The places of a mask that have nothing of the background in them."""
    return between(-F.max_pool2d(-mask, 3, 1, 1), (0.6, 0.95))


def _width(faces: Tensor) -> Tensor:
    """From area over outline, so that many faces count as one. The picture's edge counts as outline."""
    faces = F.pad(faces, (1, 1, 1, 1))
    return 5 * STRIDE * faces.sum() / (faces.diff(dim=2).abs().sum() + faces.diff(dim=3).abs().sum() + 1)


def _edge(picture: Tensor, matte: Tensor, zoom: float) -> tuple[Tensor, Tensor]:
    """Where the colours within and outside the `matte` differ near its edge, and how far each place is from the second
    to the first. What is near grows with `zoom`.
    """
    root = picture.clamp(min=0).sqrt()
    picture = root + 1.5 * (root - root.mean(1, keepdim=True))  # which tells dark hair from dark leaves
    near = (2.5 * blur(1 - matte, *(round(n * zoom) or 1 for n in (0.9, 1.7, 2.6)))).clamp(max=1)
    within, outside = filled(picture, between(near, (0.5, 0.1))), filled(picture, between(blur(matte, 1), (0.2, 0)))
    apart = length(blur(within, 1, 2) - outside) + 1e-3
    edge = between(near, (0, 0.3)) * between(matte, (0, 0.1))
    return edge * between(apart, (0.1, 0.25)), length(picture - outside) / apart


def _above(sky: Tensor) -> Tensor:
    """Without what lies below a line that has none, as its reflection in a lake does."""

    def most_so_far(lines: Tensor) -> Tensor:  # Apple's GPUs lack cummax
        return lines.expand(len(lines), -1).tril().amax(1)

    lines = sky[0, 0].amax(1)
    return sky * (1 - most_so_far(most_so_far(lines) - lines))[:, None]


def present(colours: Moments) -> Tensor:
    """Bool [PARTS], by the moments of each part. Every part has a tiny weight everywhere."""
    return colours.count > 1e-3 + 1e-8 * colours.count.sum()


def has_sitters(colours: Moments) -> bool:
    return bool(present(colours)[ANIMALS:].any())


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
