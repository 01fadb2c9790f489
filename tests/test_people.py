"""Where things are, masks by name, and `brush`'s faces and skin."""

import pytest
import torch
import torch.nn.functional as F
from films import film, frames_of
from helpers import EXACT, ROOT, STEP, distance, example, files, gap, likeness, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_style, paint, select, stylize
from comfy_wct.wct_core.scene.subject import areas_of, subject_in

SITTER = example("astronaut")[:, :288, 80:368]
CAT, COFFEE = example("cat", (300, 200)), example("coffee", (240, 160))
NOTHING = example("brushwork", (96, 96))
FOREHEAD, EYES, BACKDROP = (
    (..., slice(78, 90), slice(130, 160)),
    (..., slice(90, 112), slice(112, 180)),
    (..., slice(120), slice(230, 260)),
)


def darkened(picture):
    skin = select(picture, "skin")[..., None]
    return picture.lerp(picture**1.2 * torch.tensor([0.42, 0.33, 0.28]), skin)


def within(picture, place):
    return picture.movedim(-1, 1)[place].movedim(1, -1)


def complexion(picture):
    return within(picture, FOREHEAD).mean((0, 1, 2))


@pytest.fixture(scope="module")
def blue():
    return load_style("night-swirls", **EXACT)


def test_the_model_is_small():
    assert (ROOT / "weights/scene/model.safetensors").stat().st_size <= 5e6


@pytest.mark.parametrize(
    "change", [lambda x: x, darkened, lambda x: x.mean(-1, keepdim=True)], ids=["light", "dark", "grey"]
)
@pytest.mark.parametrize("what", ["subject", "faces", "skin"])
def test_a_sitter_is_found(what, change):
    mask = select(change(SITTER), what)
    assert (mask.shape, mask.dtype) == (SITTER.shape[:3], torch.float32)
    assert mask[FOREHEAD].mean() > 0.9
    assert mask[BACKDROP].mean() < 0.05
    assert (mask[0, 20:45, 120:170].mean() > 0.5) == (what == "subject")  # her hair, which has the colour of skin


def test_an_animal_has_a_face_and_no_skin_and_a_cup_is_a_subject():
    assert select(CAT, "subject")[0, 60:160, 80:220].mean() > 0.95
    assert select(CAT, "faces")[0, 70:130, 110:210].mean() > 0.5
    with pytest.warns(UserWarning, match="No skin was found"):
        assert not select(CAT, "skin").any()
    cup = select(COFFEE)[0]
    assert cup[30:80, 90:140].mean() > 0.9 > 0.1 > cup[:20, :20].mean()


def test_the_sky(shared):
    sky = tensor(select(shared / "data/eval/content/lighthouse_coast_kodim21.jpg", "sky"))[0]
    assert sky[: len(sky) // 5].mean() > 0.9
    assert sky[len(sky) * 2 // 3 :].max() < 0.1


def test_a_mask_has_the_photos_size_and_crisp_edges_and_the_background_is_the_rest():
    large = example("astronaut", (1500, 1400))
    subject = select(large)
    assert subject.shape == (1, 1400, 1500)
    assert ((subject > 0.05) & (subject < 0.95)).float().mean() < 0.1
    assert gap(select(large, "background"), 1 - subject) < 1e-6


def test_the_function_the_command_and_the_node_agree(wct, tmp_path):
    for name, picture in (("a", SITTER), ("b", CAT)):
        save(picture, tmp_path / f"in/{name}.png")
    result = wct("select", tmp_path / "in", "Skin", "-o", tmp_path / "out")
    assert (result.status, files(tmp_path / "out")) == (0, ["a.png", "b.png"])
    assert "b.png: No skin was found" in result.err
    expected = select(SITTER, "skin")
    assert gap(tensor(Image.open(tmp_path / "out/a.png"))[..., 0], expected) < STEP
    assert gap(tensor(select(tmp_path / "in/a.png", "skin")), expected) < STEP
    assert gap(NODE_CLASS_MAPPINGS["WCTSelect"]().run(SITTER, "skin")[0], expected) < STEP
    assert "2 done" in wct("select", tmp_path / "in", "subject", "-o", tmp_path / "out").err
    with pytest.raises(WCTError, match="background"):
        select(SITTER, "shoes")


@pytest.mark.parametrize("way", [brush, paint, stylize])
def test_a_word_is_its_mask_in_every_way(way, blue):
    small = SITTER[:, ::2, ::2]
    mask = select(small, "background")
    result = way(small, blue, mask="background", **EXACT)
    assert distance(result, way(small, blue, mask=mask, **EXACT)) < STEP
    assert result[mask == 0].equal(small[mask == 0])
    assert distance(result[mask == 1], small[mask == 1]) > 0.1


def test_a_word_goes_wherever_a_mask_does(blue):
    small, subject = SITTER[:, ::2, ::2], select(SITTER[:, ::2, ::2])
    for options in (
        lambda mask: {"faithful": mask, "abstraction": 1},
        lambda mask: {"regions": [(mask, "thick-oil")]},
        lambda mask: {"regions": [(mask, None, {"opacity": 0.3, "feather": 3})]},
    ):
        assert distance(*(paint(small, blue, **options(each), **EXACT) for each in ("subject", subject))) < STEP
    assert distance(*(stylize(CAT, small, style_mask=each, **EXACT) for each in ("subject", subject))) < STEP


def test_each_photo_of_a_folder_gets_its_own_and_a_batch_goes_on_where_nothing_is_found(wct, tmp_path):
    photos = {"a": SITTER, "b": SITTER.flip(2), "c": COFFEE}
    for name, picture in photos.items():
        save(picture, tmp_path / f"in/{name}.png")
    command = "stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "out", "--mask"
    result = wct(*command, "faces")
    assert (result.status, result.err.count("No face"), "c.png: No face" in result.err) == (0, 1, True)
    a, b, c = (tensor(Image.open(tmp_path / f"out/{name}.png")) for name in photos)
    assert gap(c, COFFEE) < STEP
    assert all(distance(*(within(x, FOREHEAD) for x in (each, SITTER))) > 0.05 for each in (a, b.flip(2)))
    assert "3 skipped" in wct(*command, "faces").err
    assert "3 done" in wct(*command, "subject").err


def test_a_mask_follows_the_sitter_through_a_video(wct, tmp_path):
    frames = torch.cat([example("astronaut")[:, :224, left : left + 224] for left in range(80, 144, 8)])
    command = "stylize", film(tmp_path / "in.mp4", frames), "--style", "starry-night", "--mask", "background"
    assert wct(*command, "-o", tmp_path / "out.mp4").status == 0
    for number, change in enumerate((frames_of(tmp_path / "out.mp4")[0] - frames).abs()):
        assert change[70:150, 125 - 8 * number : 165 - 8 * number].mean() < 0.03 < 0.1 < change[:60, :8].mean()


@pytest.mark.parametrize("change", [lambda x: x, darkened], ids=["light", "dark"])
def test_skin_keeps_its_hue_and_how_dark_it_is(blue, change):
    photo = change(SITTER)
    kept, lost = (complexion(brush(photo, blue, skin=each, **EXACT)) - complexion(photo) for each in (0.8, 0))
    assert kept.abs().max() < 0.08
    assert (kept - kept.mean()).norm() < 0.05 < 0.1 < (lost - lost.mean()).norm()


def test_a_style_without_colour_stays_without():
    result = brush(SITTER, example("brushwork", (200, 200)).mean(-1, keepdim=True), **EXACT)
    assert (result.amax(-1) - result.amin(-1)).max() < 0.03


def test_eyes_are_kept_and_still_painted():
    kept, lost = (
        within(brush(SITTER, "stone-mosaic", faces=each, abstraction=0.7, **EXACT), EYES) for each in (0.8, 0)
    )
    assert likeness(kept, within(SITTER, EYES), 2) > max(0.85, likeness(lost, within(SITTER, EYES), 2) + 0.1)
    assert distance(kept, within(SITTER, EYES)) > 0.03


def test_a_picture_of_no_one_is_as_with_both_off(blue):
    assert brush(COFFEE, blue).equal(brush(COFFEE, blue, faces=0, skin=0))


def test_skin_does_not_flicker_in_a_clip(blue):
    frames = torch.cat([example("astronaut")[:, :224, left : left + 224] for left in range(80, 96, 2)])
    painted = brush(frames, blue, motion=True, effort="draft")
    faces = torch.stack([each[66:160, 110 - 2 * n : 180 - 2 * n] for n, each in enumerate(painted)])
    assert faces.diff(dim=0).abs().mean() < 2 * STEP


@given(st.integers(0, 99), st.integers(1, 24), st.integers(1, 24))
def test_the_areas_of_patches(seed, height, width):
    inside = torch.rand(height, width, generator=torch.Generator().manual_seed(seed)) > 0.6
    names = torch.from_numpy(ndimage.label(inside, torch.ones(3, 3))[0]).long()
    expected = (names.flatten().bincount()[names] * inside / inside.numel())[None, None]
    assert gap(areas_of(*[inside[None, None].float()] * 2), F.max_pool2d(expected, 5, 1, 2)) < 1e-5


def test_the_subject_leaves_out_bystanders_and_is_the_main_object_without_a_figure():
    sitter, bystander, thing = torch.zeros(3, 1, 1, 60, 60)
    sitter[..., 20:, :30], bystander[..., :3, 50:52], thing[..., 30:, 40:] = 1, 1, 1
    assert subject_in(sitter + bystander, 0 * thing, thing).equal(sitter)
    assert subject_in(0 * sitter, 0 * thing, thing).equal(thing)


def test_a_thing_in_the_hand_is_the_subjects_only_if_it_touches_them():
    sitter, phone, vase = torch.zeros(3, 1, 1, 60, 60)
    sitter[..., 20:, :30], phone[..., 25:35, 30:36], vase[..., 30:, 45:] = 1, 1, 1
    assert subject_in(sitter, phone + vase, 0 * vase).equal(sitter + phone)
