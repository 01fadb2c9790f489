"""The smaller commands, and how the command line starts and fails."""

import json
import subprocess
import sys

import pytest
import safetensors.torch
import torch
from helpers import EXAMPLES, gap, save
from PIL import Image

import comfy_wct
from comfy_wct.wct_core.transform.methods import WHITENINGS


@pytest.fixture
def picture(photo, tmp_path):
    return save(photo, tmp_path / "photo.png")


def test_help_loads_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "comfy_wct", "stylize", "--help"], capture_output=True, text=True
    )
    assert "--stroke-size" in result.stdout
    assert not {"torch", "numpy", "PIL"} & {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


def test_stylizing_leaves_training_the_hub_and_opencv_alone(picture, tmp_path):
    arguments = ["stylize", str(picture), "--style", "udnie", "-o", str(tmp_path / "out.jpg")]
    code = f"import sys; from comfy_wct.headless.cli import main; assert main({arguments}) == 0; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"cv2", "torchvision", "huggingface_hub", "ray"} & set(loaded)
    assert [name.split(".")[-1] for name in loaded if "wct_core.training." in name] == ["options"]


def test_score(wct, picture):
    scores = json.loads(wct("score", picture, "udnie", "--json").out)
    assert scores == comfy_wct.score(picture, "udnie")
    assert {method: "".join(row) for method, row in scores["scores"].items()} == dict.fromkeys(
        [*WHITENINGS, "optimal"], "4321"
    )
    assert scores["shares"]["optimal"]["4"] == pytest.approx(1)
    assert scores["style_loss"]["adain"]["4"] > 1e6 * scores["style_loss"]["zca"]["4"]
    row = next(line for line in wct("score", picture, "udnie").out.splitlines() if line.startswith("zca "))
    assert f"{scores['scores']['zca']['3']:.4g} ({scores['shares']['zca']['3']:4.0%})" in row


def test_compare_shows_each_methods_result(wct, picture, tmp_path):
    assert wct("compare", picture, "udnie", "-o", tmp_path / "sheet.png").status == 0
    sheet = Image.open(tmp_path / "sheet.png").tobytes()
    assert all(comfy_wct.stylize(picture, "udnie", method=method).tobytes()[:450] in sheet for method in WHITENINGS)


def test_style_and_texture(wct, picture, tmp_path):
    style, painting = tmp_path / "mine.safetensors", EXAMPLES / "wct-brushwork.png"
    assert wct("style", painting, "--max-size", 96, "-o", style).status == 0
    assert comfy_wct.load_style(style).sources[0].pictures[0].shape == (96, 96, 4)
    assert "already exists" in wct("style", picture, "-o", style).err
    assert wct("style", style, "udnie", "--blend", 1, 1, "-o", tmp_path / "mix.safetensors").status == 0
    assert wct("texture", style, "--width", 50, "--height", 30, "--seed", 4, "-o", tmp_path / "t.png").status == 0
    assert Image.open(tmp_path / "t.png").tobytes() == comfy_wct.texture(style, 50, 30, seed=4).tobytes()
    assert "starry-night" in wct("style", "--list").out


def test_whiten_finds_centre_surround_for_zca_and_frequencies_for_pca(wct, tmp_path):
    assert wct("whiten", EXAMPLES, "--side", 8, "--patches", 6000, "-o", tmp_path).status == 0
    saved = safetensors.torch.load_file(tmp_path / "matrices.safetensors")
    assert all(gap(saved[name] @ saved["covariance"] @ saved[name].T, torch.eye(192)) < 5e-3 for name in WHITENINGS)
    zca = saved["zca"].view(8, 8, 3, 8, 8, 3)[4, 4, 1, :, :, 1]
    assert zca[4, 4] == zca.abs().max()
    assert max(zca[3, 4], zca[5, 4], zca[4, 3], zca[4, 5]) < 0
    filters = saved["pca"].view(-1, 8, 8, 3)
    roughness = [
        each.diff(dim=1).square().sum() / each.square().sum() for each in (filters[:3], filters[10:30], filters[100:])
    ]
    assert roughness == sorted(roughness)
    assert all(Image.open(tmp_path / f"{name}.png").width > 1000 for name in ("covariance", "filters", "whitened"))


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("stylize missing.jpg --style udnie -o out.png", "missing.jpg: No such file"),
        ("stylize photo.png --style missing.jpg -o out.png", "named 'missing.jpg'"),
        ("stylize photo.png --style junk.png -o out.png", "junk.png: it is not a picture"),
        ("stylize photo.png --style junk.safetensors -o out.png", "junk.safetensors is damaged"),
        ("stylize photo.png --style udnie --method svd -o out.png", "Unknown method"),
        ("stylize photo.png --style udnie --levels 5 -o out.png", "no level 5"),
        ("stylize photo.png --style udnie --model empty -o out.png", "not a model folder"),
        ("stylize photo.png --style udnie mosaic -o out.png", "several files"),
        ("stylize photo.png --style udnie --blend 1 2 -o out.png", "one weight for each"),
        ("stylize photo.png --style udnie --quality 0 -o out.png", "range 1 to 100"),
        ("stylize photo.png -o out.png", "No style"),
        ("stylize photo.png --style udnie --format jpg -o out.png", "contradicts"),
        ("stylize photo.png --style udnie --max-pixels inf -o out.png", "not in the range"),
        ("stylize photo.png --region photo.png udnie --mask photo.png -o out.png", "belong to the main style"),
        ("stylize empty --style udnie -o out", "no pictures in"),
        ("stylize . --style udnie -o junk.safetensors/out", "Cannot write"),
        ("score junk.png udnie", "junk.png"),
        ("compare photo.png udnie -o photo.png --overwrite", "one of the inputs"),
        ("style photo.png -o out.png", ".safetensors"),
        ("whiten empty -o out", "no pictures"),
        ("train empty -o out", "--teacher"),
        ("models import empty -o out", "needs an encoder"),
        ("models pull nonsense", "not a Hub name"),
        ("run junk.safetensors photo.png -o out", "not valid JSON"),
    ],
)
def test_mistakes_give_one_message_and_no_output(wct, picture, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("junk.png", "junk.safetensors"):
        (tmp_path / name).write_text("junk")
    result = wct(*command.split())
    assert (result.status, result.out) == (2, "")
    assert words in result.err
    assert len(list(tmp_path.iterdir())) == 4
