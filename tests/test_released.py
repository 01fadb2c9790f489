"""What each release wrote and offered. Never regenerate these files: every later release must honour them."""

import json
import shutil

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import EXACT, STEP, distance, gap, save, tensor
from PIL import Image
from released_cases import (
    LATER,
    LATER_BATCH,
    LATER_PICTURES,
    PAINTING,
    PAINTINGS,
    PHOTO,
    PICTURES,
    RELEASED,
    SEEDED_PAINTINGS,
    THIRD,
    THIRD_BATCH,
    THIRD_PAINTINGS,
    THIRD_PICTURES,
    THIRD_SEEDED,
    flags,
    inputs,
    signatures,
    widgets,
)

from comfy_wct import brush, load_style, lut, stylize
from comfy_wct.headless.batch import record
from comfy_wct.headless.batch.record import Record
from comfy_wct.wct_core.basics.versions import Versions
from comfy_wct.wct_core.images.read import read_picture
from comfy_wct.wct_core.model import config
from comfy_wct.wct_core.styles import files

each_release = pytest.mark.parametrize("release", [RELEASED, LATER, THIRD], ids=["1.0.0", "1.1.0", "1.2.0"])


def pinned(name, release=RELEASED):
    return json.loads((release / f"{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", PICTURES)
def test_the_bundled_model_gives_the_pictures_that_it_gave(name):
    assert gap(tensor(PICTURES[name]()), tensor(Image.open(RELEASED / f"pictures/{name}.png"))) < 1.01 * STEP


@each_release
def test_functions_take_what_they_took(release):
    now = signatures()
    for name, released in pinned("signatures", release).items():
        for key, (kind, default) in released.items():  # one that had to be given may have gained a default
            assert now[name][key] == [kind, now[name][key][1] if "_empty" in default else default], (name, key)
        positional = [key for key, (kind, _) in released.items() if kind == "POSITIONAL_OR_KEYWORD"]
        assert list(now[name])[: len(positional)] == positional


@each_release
def test_commands_take_what_they_took(release):
    now = flags()
    for name, released in pinned("flags", release).items():
        assert released.items() <= now[name].items(), name
        assert not any(required for flag, (*_, required) in now[name].items() if flag not in released)


@each_release
def test_widgets_keep_their_defaults_and_accept_what_they_accepted(release):
    now = widgets()
    for name, released in pinned("widgets", release).items():
        for key, (kind, *limits) in released.items():
            assert now[name][key][1:] == limits, (name, key)
            then, today = (set(x if isinstance(x, list) else x.split(",")) for x in (kind, now[name][key][0]))
            assert then <= today, (name, key)


@each_release
def test_inputs_are_only_ever_appended(release):
    now = inputs()
    for name, released in pinned("nodes", release).items():
        assert now[name]["required"] == released["required"]
        assert all(now[name][group][: len(released[group])] == released[group] for group in ("optional", "outputs"))


@pytest.mark.parametrize("name", LATER_PICTURES)
def test_later_settings_give_the_pictures_that_they_gave(name):
    assert gap(tensor(LATER_PICTURES[name]()), tensor(Image.open(LATER / f"pictures/{name}.png"))) < 1.01 * STEP


@pytest.mark.parametrize("name", PAINTINGS)
def test_paintings_are_those_that_they_were(name):
    assert distance(tensor(PAINTINGS[name]()), tensor(Image.open(LATER / f"pictures/{name}.png"))) < 2 * STEP


@pytest.mark.parametrize("name", SEEDED_PAINTINGS)
def test_a_painting_keeps_its_pixels_with_some_seed(name):
    """On another processor, rounding may tip one coarse choice, and with it much of a painting. That befalls a seed
    now and then, whereas a changed number moves them all.
    """
    if "motion" in name and cv2.__version__ < "5":
        pytest.skip("the pin holds the flow of OpenCV 5")
    pins = tensor(Image.open(LATER / f"pictures/{name}.png")).chunk(4, 1)
    moved = ((now - pin).abs().amax(-1) > STEP for now, pin in zip(SEEDED_PAINTINGS[name](), pins, strict=True))
    assert any(each.float().mean() < 0.01 for each in moved)


def third(name):
    return tensor(Image.open(THIRD / f"pictures/{name}.png"))


@pytest.mark.parametrize("name", THIRD_PICTURES)
def test_wraps_and_selections_are_those_that_they_were(name):
    assert gap(tensor(THIRD_PICTURES[name]()), third(name)) < 1.01 * STEP


@pytest.mark.parametrize("name", THIRD_PAINTINGS)
def test_a_keyframe_spreads_as_it_did(name):
    if cv2.__version__ < "5":
        pytest.skip("the pin holds the flow of OpenCV 5")
    assert distance(tensor(THIRD_PAINTINGS[name]()), third(name)) < STEP / 2


@pytest.mark.parametrize("name", THIRD_SEEDED)
def test_a_brushed_painting_keeps_its_strokes_with_some_seed(name):
    """The descent spreads another processor's rounding over the pixels, but far less than another seed changes."""
    pins = third(name).chunk(4, 1)
    most = distance(*pins[:2]) / (20 if "draft" in name else 6)  # a draft descends less
    assert any(distance(now, pin) < most for now, pin in zip(THIRD_SEEDED[name](), pins, strict=True))


def test_a_look_and_a_brushed_batch_keep_their_form(wct, tmp_path):
    assert gap(tensor(stylize(PHOTO, look=THIRD / "kept.look", **EXACT)), third("look")) < 1.01 * STEP
    shutil.copytree(THIRD / "batch", tmp_path, dirs_exist_ok=True)
    assert "0 done, 1 skipped" in wct("brush", PHOTO, *THIRD_BATCH, "-o", tmp_path).err
    with pytest.warns(UserWarning, match="Masks are no part"):
        again = brush(PHOTO, look=tmp_path / "photo.png")
    assert again == brush(PHOTO, "thick-oil", effort="draft", wrap="x")


def test_later_files_keep_their_form(wct, tmp_path):
    shutil.copytree(LATER / "batch", tmp_path / "out")
    command = "stylize", PHOTO, LATER / "clip.mp4", *LATER_BATCH, "--mask", LATER / "masks", "-o", tmp_path / "out"
    assert "0 done, 2 skipped" in wct(*command).err
    stated = json.loads((LATER / "batch/wct-record.jsonl").read_text("utf-8").splitlines()[0])["command"]
    assert read_picture(LATER / "batch/photo.png").metadata.settings == stated
    assert len(load_style(LATER / "style.safetensors").sources) == 2
    now, released = lut(PHOTO, "udnie", size=3).splitlines(), (LATER / "look.cube").read_text("utf-8").splitlines()
    assert now[1:3] == released[1:3]
    assert np.loadtxt(now[3:]) == pytest.approx(np.loadtxt(released[3:]), abs=1e-4)


def test_a_faint_result_of_the_first_release_is_painted_again(wct, tmp_path):
    shutil.copytree(RELEASED / "faint", tmp_path, dirs_exist_ok=True)
    result = wct("stylize", PHOTO, "--style", "udnie", "--strength", 0.1, "--precision", "float32", "-o", tmp_path)
    assert "1 done" in result.err


def test_a_model_folder_and_a_style_file_give_the_picture_that_they_gave():
    options = {"model": RELEASED / "model", "precision": "float32"}
    result = stylize(RELEASED / "content.png", RELEASED / "style.safetensors", **options)
    assert gap(tensor(result), tensor(Image.open(RELEASED / "batch/content.png"))) < 1.01 * STEP


def test_a_style_file_serves_the_bundled_model():
    mean = load_style(RELEASED / "style.safetensors").moments[0].mean[0]
    assert mean.tolist() == pytest.approx(pinned("style-mean"), abs=1e-4)


def test_a_batch_record_still_owns_its_results(wct, tmp_path):
    shutil.copytree(RELEASED / "batch", tmp_path, dirs_exist_ok=True)
    assert Record(tmp_path).origin("content.png")
    assert "1 done" in wct("stylize", RELEASED / "content.png", "--style", "udnie", "-o", tmp_path).err


def test_a_finished_batch_stays_finished(wct, tmp_path):
    shutil.copytree(RELEASED / "resumable", tmp_path, dirs_exist_ok=True)
    result = wct("stylize", PHOTO, "--style", "udnie", "--strength", 0.8, "--precision", "float32", "-o", tmp_path)
    assert "0 done, 1 skipped" in result.err


def test_scores_keep_their_keys_and_values(wct):
    now = json.loads(wct("score", PHOTO, PAINTING, "--json", "--levels", "2,1", "--precision", "float32").out)
    released = pinned("scores")
    assert now["version"] == released.pop("version")
    for table, rows in released.items():
        for key, row in rows.items():
            assert now[table][key] == pytest.approx(row, rel=1e-3, abs=1e-9)


def test_whitening_matrices_keep_their_names_and_values(wct, tmp_path):
    save(tensor(Image.open(PHOTO)), tmp_path / "in/photo.png")
    assert wct("whiten", tmp_path / "in", "--side", 2, "--patches", 500, "-o", tmp_path).status == 0
    with (
        safetensors.safe_open(tmp_path / "matrices.safetensors", "pt") as now,
        safetensors.safe_open(RELEASED / "matrices.safetensors", "pt") as released,
    ):
        assert now.metadata() == released.metadata()
        for name in released.keys():  # noqa: SIM118, it is no dict
            assert torch.allclose(now.get_tensor(name), released.get_tensor(name), rtol=1e-3, atol=1e-3)


def test_the_readers_still_open_these_once_their_formats_move_on(monkeypatch):
    seen = []
    for module in (config, files, record):
        monkeypatch.setattr(module, "VERSIONS", Versions((lambda old: seen.append(old["version"]) or old,)))
    assert config.Config.parse((RELEASED / "model/config.json").read_bytes(), "it").architecture.decoders
    assert load_style(RELEASED / "style.safetensors").sources
    assert Record(RELEASED / "batch").origin("content.png")
    assert len(seen) >= 3
