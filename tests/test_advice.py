"""Where a user is about to go wrong, we say what to do instead."""

import os
import sys

import numpy as np
import pytest
import torch
from films import film, pan
from helpers import example, files, save

from comfy_wct import WCTError, stylize
from comfy_wct.wct_core.motion import flow

CAT = example("cat", (48, 32))


def test_a_flag_of_a_sibling_command_names_that_command(wct):
    result = wct("paint", "a.png", "--style", "udnie", "--effort", "draft", "-o", "out")
    assert (result.status, "`wct brush`" in result.err) == (2, True)


def test_a_photo_far_from_the_picture_for_the_statistics_is_named(wct, tmp_path):
    save(CAT[:, :, 8:] * 0.9, tmp_path / "in/alike.png")
    save(CAT.flip(-1), tmp_path / "in/blue.png")
    options = "--style", "udnie", "--statistics", save(CAT, tmp_path / "cat.png"), "-o", tmp_path / "out"
    [note] = (line for line in wct("stylize", tmp_path / "in", *options).err.splitlines() if "cast" in line)
    assert "blue.png" in note


def test_the_default_format_drops_no_transparency_but_a_chosen_one_may(wct, tmp_path):
    frames = torch.cat([pan(2, size=(32, 32)), torch.full((2, 32, 32, 1), 0.5)], -1)
    clip = film(tmp_path / "in.mov", frames, codec="png", convert={"format": "rgba"})
    command = "stylize", clip, "--style", "udnie", "--levels", 0, "--no-motion", "-o"
    result = wct(*command, tmp_path / "out")
    assert (result.status, "--format mov" in result.err, files(tmp_path / "out")) == (1, True, [])
    assert wct(*command, tmp_path / "out", "--format", "mp4").status == wct(*command, tmp_path / "a.mp4").status == 0


def test_run_says_what_a_file_is_that_holds_no_workflow(wct, tmp_path):
    photo, out = save(CAT, tmp_path / "cat.png"), ("-o", tmp_path / "out")
    wct("paint", photo, "--style", "thick-oil", "-o", tmp_path / "painted.png")
    assert "wct paint INPUT --look" in wct("run", tmp_path / "painted.png", photo, *out).err
    assert "is a video" in wct("run", film(tmp_path / "clip.mp4", pan(2)), photo, *out).err


def test_the_advice_to_install_ray_names_this_python(wct, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    result = wct("stylize", save(CAT, tmp_path / "cat.png"), "--style", "udnie", "--ray", "-o", tmp_path / "out")
    assert (result.status, sys.executable in result.err, "-m pip install ray" in result.err) == (2, True, True)


def test_the_advice_to_install_opencv_keeps_numpy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    flow.opencv.cache_clear()
    with pytest.raises(WCTError, match=f"numpy=={np.__version__}"):
        stylize(pan(2), "udnie", motion=True)
