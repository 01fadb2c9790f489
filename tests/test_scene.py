"""The scene model on paintings, on lettering, on hair, clothes and the parts of a face, and on awkward sitters."""

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, EXAMPLES, example, tensor
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from comfy_wct import WCTError, select, stylize
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.scene.scene import Scene
from comfy_wct.wct_core.steps.pixels import Pixels

ASTRONAUT = example("astronaut")


def scene_of(picture):
    engine = Engine.on("cpu")
    return Scene.of(Pixels(picture).rgb(engine), engine)


def found(what, picture):
    return scene_of(picture).found(what)[0, 0]


def at(maps, picture, *points):
    """At each x and y of the picture."""
    large = F.interpolate(maps, picture.shape[1:3], mode="bilinear")[0, 0]
    return torch.stack([large[y, x] for x, y in points])


def share(mask, left, top, right, bottom):
    """Of a box in hundredths of the picture."""
    height, width = mask.shape
    box = mask[top * height // 100 : bottom * height // 100, left * width // 100 : right * width // 100]
    return (box > 0.5).float().mean()


@pytest.fixture
def data(shared):
    return lambda name: tensor(Image.open(shared / f"data/{name}.jpg").convert("RGB"))


@pytest.mark.parametrize("name", ["charing-cross", "montmartre-night", "olive-pickers", "four-trees", "two-poplars"])
def test_a_painted_sky(data, name):
    sky = found("sky", data(f"works/{name}"))
    assert share(sky, 25, 2, 45, 10) > 0.8
    assert share(sky, 0, 85, 100, 100) < 0.02


@pytest.mark.parametrize("name", ["apples-and-pears", "oleanders", "aristotle", "night-cafe", "foxes"])
def test_no_sky_indoors_or_in_an_abstract_work(data, name):
    assert share(found("sky", data(f"works/{name}")), 0, 0, 100, 100) < 0.01


def test_a_caption_is_lettering_and_strokes_are_not():
    plain = example("brushwork", (448, 448))
    picture = Image.fromarray((plain[0] * 255).byte().numpy())
    ImageDraw.Draw(picture).text((160, 225), "Monet 1872", "wheat", ImageFont.load_default(20))  # where it is calm
    assert share(found("lettering", tensor(picture)), 38, 52, 56, 55) > 0.7
    assert share(found("lettering", plain), 0, 0, 100, 100) < 0.002
    with pytest.raises(WCTError, match="clothes"):
        select(plain, "lettering")


@pytest.mark.parametrize(("name", "box"), [("tenpozan", (92, 8, 95, 25)), ("young-hare", (54, 88, 59, 93))])
def test_a_cartouche_and_a_monogram(data, name, box):
    lettering = found("lettering", data(f"works/{name}"))
    assert share(lettering, *box) > 0.7
    assert share(lettering, 20, 20, 80, 80) < 0.01


@pytest.mark.parametrize("what", ["hair", "skin", "clothes"])
def test_fair_hair_skin_and_clothes_are_told_apart(what):
    mask = select(ASTRONAUT, what)[0]
    for name, box in {"hair": (39, 5, 49, 10), "skin": (41, 16, 47, 28), "clothes": (10, 60, 22, 80)}.items():
        assert share(mask, *box) > 0.9 if name == what else share(mask, *box) < 0.1


def test_a_head_covering_in_a_painting_is_clothes(data):
    picture, turban = data("works/pearl-earring"), (42, 17, 58, 26)
    assert share(found("clothes", picture), *turban) > 0.9 > 0.1 > share(found("hair", picture), *turban)


def test_a_cat_wears_no_clothes():
    with pytest.warns(UserWarning, match="No clothing was found"):
        assert not select(example("cat", (300, 200)), "clothes").any()


@pytest.mark.parametrize("medium", [None, "thick-oil"])
def test_eyes_lips_and_the_place_in_a_face(medium):
    picture = ASTRONAUT[:, :256, 96:352]
    scene = scene_of(stylize(picture, medium, levels=2, **EXACT) if medium else picture)
    pupils, mouth, lip, cheek, brow = [(107, 101), (150, 103)], (127, 146), (127, 152), (100, 124), (130, 86)
    assert at(scene.found("eyes"), picture, *pupils).min() > 0.5
    assert at(scene.found("eyes"), picture, lip, cheek, brow).max() < 0.1
    assert at(scene.found("lips"), picture, lip) > 0.5 > 0.1 > at(scene.found("lips"), picture, *pupils, cheek).max()
    for name, expected in {"across": [0.35, 0.65, 0.5], "down": [0.4, 0.4, 0.72]}.items():
        assert at(scene.chance(name), picture, *pupils, mouth).tolist() == pytest.approx(expected, abs=0.05)


def test_a_cat_has_eyes_and_no_lips():
    scene = scene_of(cat := example("cat"))
    assert at(scene.found("eyes"), cat, (171, 116), (318, 137)).min() > 0.5 > at(scene.found("eyes"), cat, (262, 243))
    assert not scene.found("lips").any()


def test_small_faces_in_a_group():
    group = torch.full((1, 1024, 1536, 3), 0.5)
    group[:, 256:768, 48:1488] = example("astronaut", (160, 256)).repeat(1, 2, 9, 1)
    each = select(group, "faces")[0, 256:768, 48:1488].view(2, 256, 9, 160).transpose(1, 2).flatten(0, 1)
    assert each[:, 40:80, 56:86].amax((1, 2)).min() > 0.5
    assert each[:, 128:].mean() < 0.02


@pytest.mark.parametrize("turns", [1, -1])
def test_a_person_on_their_side_is_as_upright(turns):
    upright = select(ASTRONAUT, "subject") > 0.5
    lying = select(ASTRONAUT.rot90(turns, (1, 2)), "subject").rot90(-turns, (1, 2)) > 0.5
    assert (upright & lying).sum() / upright.sum() > 0.93
    assert (upright & lying).sum() / lying.sum() > 0.9


def test_an_animal_from_the_side_has_its_face_and_not_its_flank():
    cat, picture = Image.open(EXAMPLES / "wct-cat.png").convert("RGB"), Image.new("RGB", (480, 320), "olivedrab")
    coat, fur = picture.copy(), cat.crop((0, 130, 110, 300)).resize((160, 160))
    for x in range(3):
        column = ImageOps.mirror(fur) if x % 2 else fur
        coat.paste(column, (160 * x, 0))
        coat.paste(ImageOps.flip(column), (160 * x, 160))
    body, head, soft = Image.new("L", picture.size), Image.new("L", (130, 130)), ImageFilter.GaussianBlur(2)
    ImageDraw.Draw(body).rounded_rectangle((120, 100, 410, 215), 55, 255)
    for leg in (150, 195, 345, 390):
        ImageDraw.Draw(body).line((leg, 190, leg, 295), 255, 26)
    ImageDraw.Draw(head).ellipse((2, 2, 128, 128), 255)
    picture.paste(coat, mask=body.filter(soft))
    picture.paste(cat.crop((70, 0, 390, 300)).resize(head.size), (50, 40), head.filter(soft))
    faces, flank = select(tensor(picture), "faces")[0], (slice(110, 210), slice(200, 400))
    assert faces[70:140, 80:150].mean() > 0.9
    assert faces[flank].mean() < 0.01
    assert select(tensor(picture), "subject")[0][flank].mean() > 0.9


def test_a_dogs_face_stays_off_its_body(data):
    faces = found("faces", data("train/people/000000010219"))
    assert share(faces, 20, 22, 35, 42) > 0.9
    assert share(faces, 48, 0, 100, 100) < 0.01


@pytest.mark.parametrize(
    ("name", "box"),
    [
        ("photos/coco_a_435", (56, 40, 61, 49)),
        ("photos/coco_a_244", (57, 52, 70, 60)),
        ("people/000000010179", (78, 71, 80, 73)),
    ],
    ids=["a phone", "bananas", "a bat"],
)
def test_a_thing_in_the_hand_is_in_the_subject(data, name, box):
    photo = data(f"train/{name}")  # none of them was trained on
    assert share(select(photo)[0], *box) > 0.8 > 0.5 > share(found("people", photo), *box)
