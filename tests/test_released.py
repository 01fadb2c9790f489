"""Files that the first release wrote. Never regenerate them: every later release must open them as they are."""

import json
import shutil

import pytest
from helpers import ROOT, STEP, gap, tensor
from PIL import Image

from comfy_wct import load_style, stylize
from comfy_wct.headless.batch.record import Record

RELEASED = ROOT / "tests/released"


def test_a_model_folder_and_a_style_file_give_the_picture_that_they_gave():
    options = {"model": RELEASED / "model", "precision": "float32"}
    result = stylize(RELEASED / "content.png", RELEASED / "style.safetensors", **options)
    assert gap(tensor(result), tensor(Image.open(RELEASED / "batch/content.png"))) < 1.01 * STEP


def test_a_style_file_serves_the_bundled_model():
    mean = json.loads((RELEASED / "style-mean.json").read_text())
    assert load_style(RELEASED / "style.safetensors").moments[0].mean[0].tolist() == pytest.approx(mean, abs=1e-4)


def test_a_batch_record_still_owns_its_results(wct, tmp_path):
    shutil.copytree(RELEASED / "batch", tmp_path, dirs_exist_ok=True)
    assert Record(tmp_path).origin("content.png")
    assert "1 done" in wct("stylize", RELEASED / "content.png", "--style", "udnie", "-o", tmp_path).err
