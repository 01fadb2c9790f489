"""The scene model on paintings, on lettering, on hair and clothes, and on awkward sitters."""

import pytest
import torch
from helpers import example, tensor
from PIL import Image, ImageDraw, ImageFont

from comfy_wct import WCTError, select
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.scene.scene import Scene
from comfy_wct.wct_core.steps.pixels import Pixels

ASTRONAUT = example("astronaut")


def found(what, picture):
    engine = Engine.on("cpu")
    return Scene.of(Pixels(picture).rgb(engine), engine).found(what)[0, 0]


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


def test_small_faces_in_a_group():
    group = torch.full((1, 1024, 1536, 3), 0.5)
    group[:, 256:768, 48:1488] = example("astronaut", (160, 256)).repeat(1, 2, 9, 1)
    each = select(group, "faces")[0, 256:768, 48:1488].view(2, 256, 9, 160).transpose(1, 2).flatten(0, 1)
    assert each[:, 40:80, 56:86].amax((1, 2)).min() > 0.5
    assert each[:, 128:].mean() < 0.02


def test_a_dogs_face_stays_off_its_body(data):
    faces = found("faces", data("train/people/000000010219"))
    assert share(faces, 20, 22, 35, 42) > 0.9
    assert share(faces, 48, 0, 100, 100) < 0.01
