"""What is particular to `brush`. test_paint.py has what it shares with `paint`."""

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, FLOAT16, STEP, distance, example, gap, likeness, noise, record, save, tensor
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_style, paint, sheet, texture

PHOTO = example("astronaut", (256, 256))


@pytest.fixture(scope="module")
def style():
    return load_style(example("brushwork", (256, 256)), **EXACT)


@pytest.fixture(scope="module")
def normal(style):
    return brush(PHOTO, style, **EXACT)


def detail(picture):
    light = picture.mean(-1)
    return light - F.avg_pool2d(light, 5, 1, 2, count_include_pad=False)


def broad(picture):
    return F.avg_pool2d(picture.movedim(-1, 1), 16)


def test_the_subject_is_repainted_where_paint_traces_it(style, normal):
    def traced(picture):
        return float(F.cosine_similarity(detail(picture).flatten(), detail(PHOTO).flatten(), dim=0))

    assert traced(normal) < traced(paint(PHOTO, style, **EXACT)) - 0.08
    assert likeness(normal, PHOTO, 8) > 0.85


@pytest.mark.parametrize("effort", ["draft", "fine"])
def test_every_effort_has_the_same_composition_and_colours(style, normal, effort):
    other = brush(PHOTO, style, effort=effort, **EXACT)
    assert distance(broad(other), broad(normal)) < distance(broad(PHOTO), broad(normal)) / 5
    assert likeness(other, normal, 8) > 0.97
    assert distance(other, normal) > 2 * STEP
    assert 0.75 < detail(other).std() / detail(normal).std() < 1.3


@pytest.mark.parametrize("precision", ["bfloat16", FLOAT16])
def test_half_precision_changes_less_than_a_seed_does(style, normal, precision):
    half, reseeded = brush(PHOTO, style, precision=precision), brush(PHOTO, style, seed=1, **EXACT)
    assert distance(half, normal) < distance(reseeded, normal)
    assert 0.95 < detail(half).std() / detail(normal).std() < 1.05


def test_a_small_budget_changes_less_than_a_seed_does(style, normal):
    tiled, reseeded = brush(PHOTO, style, max_memory="16M", **EXACT), brush(PHOTO, style, seed=1, **EXACT)
    assert distance(tiled, normal) < distance(reseeded, normal) / 2


def test_a_plain_sky_takes_the_calm_part_of_a_style():
    half_calm = torch.cat([0.7 + 0.02 * noise(1, 192, 48, 1), 0.7 + 0.2 * noise(1, 192, 144, 1)], 2).clamp(0, 1)
    scene = torch.cat([torch.full((1, 96, 192, 3), 0.6), example("cat", (192, 96))], 1)
    result = detail(brush(scene, half_calm, faces=0, medium="paint"))  # or the cat would be calm too
    assert result[:, :80].std() < result[:, 112:].std() / 2


@pytest.mark.parametrize("precision", ["float32", FLOAT16])
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_black_white_and_stark_pictures_give_no_nan(level, precision):
    flat, stark = torch.full((1, 40, 48, 3), level), noise(1, 40, 48, 3).gt(0).float()
    for content, style in ((flat, flat), (flat, stark), (stark, flat), (stark, stark)):
        assert brush(content, style, precision=precision).isfinite().all()
    assert likeness(brush(PHOTO[:, ::4, ::4], flat, precision=precision), PHOTO[:, ::4, ::4]) > 0.7


def test_a_mask_of_one_row_or_of_nothing(style):
    small, row = PHOTO[:, :96, :96], torch.zeros(96, 96)
    assert brush(small, style, mask=row).equal(small)
    row[41] = 1
    changed = (brush(small, style, mask=row) != small).any(-1)[0]
    assert changed.sum() == changed[41].sum() > 90


def test_print_size_has_finer_brushwork_than_an_enlargement(style):
    large = brush(example("coffee", (450, 300)), style, stroke_size=3)
    preview = F.interpolate(large.movedim(-1, 1), (100, 150), mode="bicubic", antialias=True)
    assert detail(large).std() > 1.3 * detail(F.interpolate(preview, (300, 450), mode="bicubic").movedim(1, -1)).std()


def test_the_node_is_the_function_and_shows_its_dials_first(style, normal):
    node = NODE_CLASS_MAPPINGS["WCTBrush"]
    dials = list(node.INPUT_TYPES()["required"].items())[2:]
    assert [name for name, _ in dials] == ["abstraction", "effort", "style_scale", "color_amount", "seed"]
    assert not any(options.get("advanced") for _, (_, options) in dials)
    small = PHOTO[:, ::4, ::4]
    with torch.inference_mode():
        assert node().run(image=small, style=style, effort="draft")[0].equal(brush(small, style, effort="draft"))


def test_the_command_resumes_and_keeps_its_look(wct, photo, painting, tmp_path):
    source, picture = save(photo, tmp_path / "in/a.png"), save(painting, tmp_path / "s.png")
    command = "brush", source.parent, "-o", tmp_path / "out", "--style", picture
    assert "1 done" in wct(*command, "--save-look", tmp_path / "a.look").err
    assert gap(tensor(Image.open(tmp_path / "out/a.png")), tensor(brush(source, look=tmp_path / "a.look"))) < STEP
    assert "1 skipped" in wct(*command).err
    assert "1 done" in wct(*command, "--effort", "draft", "--overwrite").err
    assert "--effort draft" in record(tmp_path / "out")[-1]["command"]
    assert "Use `wct brush`" in wct("paint", source, "--look", tmp_path / "a.look", "-o", tmp_path / "b.png").err


def test_sheets_and_textures(photo, painting):
    assert (
        sheet(photo, painting, vary="effort").size
        == sheet(photo, painting, way="brush", vary="seed", values=[0, 1, 2]).size
    )
    grown = tensor(texture(painting, 96, 96, brush=True))
    assert distance(grown, tensor(texture(painting, 96, 96, strokes=True))) > 0.02
    assert 0.7 < detail(grown).std() / detail(painting).std() < 1.3
    with pytest.raises(WCTError, match="brush has no setting refine"):
        brush(photo, painting, refine=1)


def test_a_subject_does_not_fade_in_a_misty_style():
    def forms(picture):
        light = F.avg_pool2d(picture.mean(-1), 4)
        return (light - F.avg_pool2d(light, 5, 1, 2, count_include_pad=False)).std()

    mist = 0.6 + 0.05 * F.interpolate(noise(1, 1, 6, 6), size=192, mode="bicubic").movedim(1, -1)
    assert forms(brush(PHOTO, mist)) > forms(PHOTO) / 4  # the descent alone leaves an eighth


def test_a_style_of_every_colour_leaves_brown_hair_brown():
    hair = brush(PHOTO, load_style("thick-oil", max_size=256))[0, 14:28, 95:130].mean((0, 1))
    assert hair[0] > hair[1] + 0.04
