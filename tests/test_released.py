"""What the first release wrote and offered. Never regenerate these files: every later release must honour them."""

import json
import shutil

import pytest
import safetensors.torch
import torch
from helpers import STEP, gap, save, tensor
from PIL import Image
from released_cases import PAINTING, PHOTO, PICTURES, RELEASED, flags, signatures, widgets

from comfy_wct import load_style, stylize
from comfy_wct.headless.batch import record
from comfy_wct.headless.batch.record import Record
from comfy_wct.wct_core.model import config
from comfy_wct.wct_core.styles import files
from comfy_wct.wct_core.versions import Versions


def pinned(name):
    return json.loads((RELEASED / f"{name}.json").read_text("utf-8"))


@pytest.mark.parametrize("name", PICTURES)
def test_the_bundled_model_gives_the_pictures_that_it_gave(name):
    assert gap(tensor(PICTURES[name]()), tensor(Image.open(RELEASED / f"pictures/{name}.png"))) < 1.01 * STEP


def test_functions_take_what_they_took():
    now = signatures()
    for name, released in pinned("signatures").items():
        assert released.items() <= now[name].items(), name
        positional = [key for key, (kind, _) in released.items() if kind == "POSITIONAL_OR_KEYWORD"]
        assert list(now[name])[: len(positional)] == positional


def test_commands_take_what_they_took():
    now = flags()
    for name, released in pinned("flags").items():
        assert released.items() <= now[name].items(), name
        assert not any(required for flag, (*_, required) in now[name].items() if flag not in released)


def test_widgets_keep_their_defaults_and_accept_what_they_accepted():
    now = widgets()
    for name, released in pinned("widgets").items():
        for key, (kind, *limits) in released.items():
            assert now[name][key][1:] == limits, (name, key)
            assert set(kind) <= set(now[name][key][0]) if isinstance(kind, list) else kind == now[name][key][0]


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
