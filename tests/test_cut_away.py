"""Style files and looks are sent to others, so they hold nothing but what is painted from."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors
import torch
from helpers import EXACT, ROOT, distance, example, save, tensor
from PIL import Image, ImageDraw

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_style, paint, save_style, stylize
from comfy_wct.wct_core.styles import files, style
from comfy_wct.wct_core.styles.style import Pool

OIL, LEFT = example("brushwork", (96, 80)), (torch.arange(96) < 48).float().expand(1, 80, 96)
SECRETS = [OIL.lerp(example(name, (96, 80)), 1 - LEFT[..., None]) for name in ("cat", "astronaut")]


def held(path):
    """The header, and the pictures."""
    with safetensors.safe_open(path, "np") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118, it is no dict
        pictures = {name: Image.open(io.BytesIO(each)) for name, each in tensors.items() if each.dtype == np.uint8}
        return json.loads(file.metadata()["comfy_wct"]), {name: np.array(each) for name, each in pictures.items()}


def same_pictures(first, second):
    one, other = held(first)[1], held(second)[1]
    return one and one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "style a.png --mask mask.png -o OUT.safetensors",
        "style a.png --mask noisy.png --max-size 50 -o OUT.safetensors",
        "style clear.png -o OUT.safetensors",
        "style clear.png udnie --blend 1 1 -o OUT.safetensors",
        "brush --style a.png --style-mask mask.png --save-look OUT.safetensors",
        "stylize --style udnie --region sky clear.png --save-look OUT.safetensors",
    ],
)
def test_what_is_cut_away_leaves_no_trace(wct, tmp_path, command):
    save(LEFT, tmp_path / "mask.png")
    save(LEFT.clamp(min=5 / 255), tmp_path / "noisy.png")
    for number, secret in enumerate(SECRETS):
        save(secret, tmp_path / "a.png")
        save(torch.cat([secret, LEFT[..., None]], -1), tmp_path / "clear.png")
        assert wct(*command.replace("OUT", str(number)).split()).status == 0
    assert same_pictures("0.safetensors", "1.safetensors")


def test_nor_in_originals_cut_outs_or_the_moments(monkeypatch):
    monkeypatch.setattr(style, "MOST_PICTURES", 1)
    large = [torch.nn.functional.interpolate(x.movedim(-1, 1), (900, 1200)).movedim(1, -1) for x in SECRETS]
    mask = (torch.arange(1200) < 580).float().expand(900, 1200)
    pairs = [load_style(each, mask=mask) for each in large], [load_style([x, x], mask=LEFT) for x in SECRETS]
    assert pairs[0][0].sources[0].originals
    assert all(files.style_bytes(first) == files.style_bytes(second) for first, second in pairs)


def test_nor_through_the_nodes():
    analyse = NODE_CLASS_MAPPINGS["WCTAnalyzeStyle"]().run
    assert len({files.style_bytes(analyse(secret, LEFT)[0]) for secret in SECRETS}) == 1


def test_an_old_style_is_cleared_when_it_is_saved_again(wct, monkeypatch):
    for number, secret in enumerate(SECRETS):
        whole = (255 * torch.cat([secret, LEFT[..., None]], -1)[0]).byte()
        with monkeypatch.context() as release:
            release.setattr(files, "cleared", lambda pixels, *_: pixels)
            save_style(replace(load_style(OIL), sources=(Pool((whole,), 1, (whole,)),)), f"old{number}.safetensors")
        assert load_style(f"old{number}.safetensors").sources[0].pictures[0].equal(whole)
        wct("style", f"old{number}.safetensors", "-o", f"{number}.safetensors")
        wct("paint", "--style", f"old{number}.safetensors", "--save-look", f"{number}.look")
    assert same_pictures("0.safetensors", "1.safetensors")
    assert same_pictures("0.look", "1.look")


def test_a_style_of_weight_0_is_not_kept(wct, tmp_path):
    photo, secret = save(OIL, tmp_path / "oil.png"), save(SECRETS[0], tmp_path / "secret.png")
    blend = "--style", secret, "udnie", "--blend", 0, 2
    assert wct("stylize", photo, *blend, "--save-look", "a.look", "-o", "a.png").status == 0
    assert (held("a.look")[1], b"secret" in (tmp_path / "a.look").read_bytes()) == ({}, False)
    assert all(stylize(photo, look=each).tobytes() == Image.open("a.png").tobytes() for each in ("a.look", "a.png"))
    assert "at least one above 0" in wct("stylize", "--style", secret, "--blend", 0, "--save-look", "b.look").err


def test_a_look_holds_only_the_moments_of_the_picture_for_the_statistics(wct, tmp_path):
    chosen = save(example("coffee", (240, 160)), tmp_path / "chosen.png")
    wct("stylize", "--style", "udnie", "--statistics", chosen, "--precision", "float32", "--save-look", "a.look")
    assert not held("a.look")[1]
    dark, other = 0.6 * example("coffee", (120, 80)), {"strength": 0.5, **EXACT}
    assert stylize(dark, look="a.look", **EXACT).equal(stylize(dark, "udnie", statistics=chosen, **EXACT))
    exact, alone = (stylize(dark, "mosaic", statistics=each, **other) for each in (chosen, "frame"))
    assert distance(stylize(dark, "mosaic", look="a.look", **other), exact) < distance(alone, exact) / 4


def test_an_old_look_opens_whole_and_is_saved_again_without_that_picture(wct):
    old, photo = ROOT / "tests/released/1.2.0/kept.look", example("cat", (64, 48))
    assert "statistics" in held(old)[1]
    assert wct("stylize", "--look", old, "--precision", "float32", "--save-look", "new.look").status == 0
    assert "statistics" not in held("new.look")[1]
    assert stylize(photo, look="new.look", **EXACT).equal(stylize(photo, look=old, **EXACT))


def drawing(ink, hidden, width=2):
    image = Image.new("RGBA", (128, 128), (*hidden, 0))
    for x in range(-128, 128, 6 * width):
        ImageDraw.Draw(image).line((x, 0, x + 128, 128), ink(x), width)
    return image


@pytest.mark.parametrize(
    ("picture", "paper"),
    [
        (drawing(lambda _: "black", (0, 0, 0)), "white"),
        (drawing(lambda _: "navy", (255, 0, 255), width=14), "white"),
        (drawing(lambda x: ("red", "green", "blue")[x // 12 % 3], (0, 0, 0)), "white"),
        (drawing(lambda _: (20, 20, 20, 90), (0, 0, 0)), "white"),
        (drawing(lambda _: "white", (255, 255, 255)), "black"),
    ],
    ids=["pen", "broad", "coloured", "pencil", "chalk"],
)
def test_a_drawing_on_transparency_is_ink_on_paper(picture, paper):
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, paper), picture)
    assert distance(load_style(picture).sources[0].pictures[0] / 255, tensor(flat)[0]) < 0.002


def test_a_painting_in_a_drawing_has_its_paper_and_a_cut_out_has_none():
    photo, pen = example("cat", (96, 64)), drawing(lambda _: "black", (0, 0, 0))
    assert brush(photo, pen, effort="draft").mean() > 0.6
    cut_out = torch.cat([OIL, LEFT[..., None]], -1)
    assert paint(photo, cut_out).equal(paint(photo, OIL, style_mask=LEFT))
    assert load_style(cut_out).moments[0].count == LEFT.sum()
    with pytest.raises(WCTError, match="Nothing of the style"):
        load_style(cut_out * 0)
