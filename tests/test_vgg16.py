"""The model vgg16, with its real encoder from the Hub."""

import re

import pytest
import torch
from helpers import EXACT, ROOT, STEP, decibels, distance, example, gap, likeness, save, tensor
from PIL import Image

from comfy_wct import (
    NODE_CLASS_MAPPINGS,
    WCTError,
    brush,
    compare,
    decode,
    encode,
    load_model,
    load_style,
    save_style,
    score,
    stylize,
)

PHOTO, PAINTING = example("cat", (150, 101)), example("brushwork", (192, 192))


@pytest.fixture(scope="module")
def model():
    try:
        return load_model("vgg16")
    except WCTError as error:
        if "has to download" not in str(error):
            raise
        pytest.skip(f"needs the real Hub: {error}")


@pytest.fixture(scope="module")
def style(model):
    return load_style(PAINTING, model=model, **EXACT)


def test_its_decoders_are_shipped_and_small():
    assert 5e6 < (ROOT / "weights/vgg16/model.safetensors").stat().st_size <= 15e6


@pytest.mark.parametrize(("level", "least"), [(1, 38), (2, 30), (3, 25), (4, 18.5)])
def test_each_level_reconstructs(model, level, least):
    picture = example("cat")[:, 60:220, 120:344].movedim(-1, 1)
    assert decibels(decode(encode(picture, level, model=model), level, model=model), picture) > least


@pytest.mark.parametrize("chain", ["single-pass", "cascade"])
def test_it_comes_near_the_style_and_tiles_and_three_levels_keep_the_picture(model, style, chain):
    def away(picture):
        return sum(score(picture, style, model=model, levels="2", **EXACT)["content_loss"]["optimal"].values())

    whole, tiled = (stylize(PHOTO, style, model=model, chain=chain, max_memory=x, **EXACT) for x in ("1G", "24M"))
    assert away(whole) < 0.25 * away(PHOTO)
    cup = example("coffee", (150, 101))
    assert likeness(stylize(cup, style, model=model, chain=chain, levels="3,2,1"), cup, 8) > 0.4
    assert gap(whole, tiled) < STEP


def test_the_small_nodes_give_what_stylize_does(model, style):
    def node(name, **inputs):
        return NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(**inputs)[0]

    features = node("Encode", image=PHOTO, model=node("LoadModel", model="vgg16", precision="float32"))
    for level in (4, 3, 2, 1):
        features = node("Color", features=node("Whiten", features=features), style=style)
        features = node("Descend" if level > 1 else "Decode", features=features)
    assert gap(features, stylize(PHOTO, style, model=model, **EXACT)) < STEP


def test_scores_rank_the_methods_as_the_paper_does(model, style):
    scores = {name: row["3"] for name, row in score(PHOTO, style, model=model, levels=3)["scores"].items()}
    assert scores["optimal"] > scores["zca"] > scores["cholesky"] > 2 * max(scores["pca"], scores["pca-std"])
    assert compare(PHOTO[:, :48, :64], style, model=model, levels=2).width > 64


def test_styles_need_their_pictures(model, style, wct, tmp_path):
    save_style(load_style(PAINTING), tmp_path / "style.safetensors")
    command = "stylize", save(PHOTO, tmp_path / "in.png"), "--model", "vgg16", "--precision", "float32", "--style"
    assert wct(*command, tmp_path / "style.safetensors", "-o", tmp_path / "out.png").status == 0
    painted = tensor(Image.open(tmp_path / "out.png"))
    assert distance(painted, stylize(PHOTO, style, model=model, **EXACT)) < 2 * STEP
    assert tensor(
        stylize(tmp_path / "in.png", tmp_path / "style.safetensors", look=tmp_path / "out.png", **EXACT)
    ).equal(painted)
    assert "statistics for another encoder" in wct(*command, "udnie", "-o", tmp_path / "other.png").err


def test_brush_paints_with_it(model):
    assert (
        0.6
        < likeness(brush(PHOTO[:, :64, :96], PAINTING[:, :96, :96], model=model, effort="draft"), PHOTO[:, :64, :96])
        < 0.99
    )


def test_timms_own_file_imports_as_the_same_encoder_one_level_deeper(model, wct, tmp_path):
    assert re.search("encoder only, 5 levels", wct("models", "import", "timm/vgg16.tv_in1k", "-o", tmp_path).err)
    picture = PHOTO[:, :32, :32].movedim(-1, 1)
    assert torch.equal(encode(picture, 4, model=tmp_path), encode(picture, 4, model=model))
    assert encode(picture, 5, model=tmp_path).shape == (1, 512, 2, 2)
