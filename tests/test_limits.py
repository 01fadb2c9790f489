"""Bounded memory, and plain words when the machine says no."""

import itertools
import os
import subprocess
import sys

import pytest
import torch
from helpers import EXAMPLES, ROOT, example, files, save

from comfy_wct import WCTError, load_model, stylize
from comfy_wct.wct_core.steps.pixels import Pixels

CAT = EXAMPLES / "wct-cat.png"
MANY_FRAMES = """
import torch, comfy_wct
def peak(frames, statistics):
    comfy_wct.stylize(torch.rand(frames, 16, 16, 3), "udnie", statistics=statistics, max_memory="64M")
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
before = peak(50, "pooled")
print(max(peak(1200, statistics) for statistics in ("pooled", 3)) - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_frames_are_pooled_as_they_come():
    assert int(subprocess.run([sys.executable, "-c", MANY_FRAMES], capture_output=True, check=True).stdout) < 128


def test_floats_of_another_range_and_switches_of_another_type_are_refused(photo):
    with pytest.raises(WCTError, match="Scale floats to"):
        stylize(2 * photo - 1, "udnie")
    with pytest.raises(WCTError, match="True or False"):
        stylize(photo, "udnie", keep_colors=0.1)
    overshooting = torch.nn.functional.interpolate(photo.round().movedim(-1, 1), scale_factor=2, mode="bicubic")
    assert stylize(overshooting, "udnie", levels=0).shape == overshooting.shape


def test_a_large_file_that_is_no_style_is_refused_from_its_header(tmp_path):
    pytest.importorskip("safetensors", "0.6", "an older one does not know this dtype")
    header = b'{"x":{"dtype":"F6_E3M2","shape":[4],"data_offsets":[0,3]}}'  # torch could not load this tensor
    (tmp_path / "x.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + bytes(3))
    with pytest.raises(WCTError, match="not a WCT style"):
        stylize(CAT, tmp_path / "x.safetensors")


def test_a_closed_folder_is_named(tmp_path, monkeypatch):
    def stat(path, real=os.stat, **options):
        if str(path).startswith(f"{tmp_path}{os.sep}"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    for call in (lambda: stylize(CAT, tmp_path / "s.png"), lambda: load_model(tmp_path)):
        with pytest.raises(WCTError, match="Permission denied"):
            call()


def test_no_memory_is_a_message(wct, tmp_path, monkeypatch):
    monkeypatch.setattr(Pixels, "rgb", lambda *_: torch.empty(1 << 60, dtype=torch.uint8))
    for command in (["stylize", CAT, "--style", "udnie"], ["run", ROOT / "workflows/more/paint.json", CAT]):
        assert "Out of memory" in wct(*command, "-o", tmp_path).err


@pytest.mark.parametrize(("refusals", "written"), [(2, ["0.png", "1.png"]), (5, ["1.png"])])
def test_a_file_that_a_scanner_holds_is_retried_and_then_fails_alone(wct, tmp_path, monkeypatch, refusals, written):
    attempts = itertools.count()

    def replace(source, target, real=os.replace):
        if next(attempts) < refusals:
            raise PermissionError(13, "The file is in use")
        real(source, target)

    for n in range(2):
        save(example("cat", (12, 10)), tmp_path / f"in/{n}.png")
    monkeypatch.setattr(os, "replace", replace)
    wct("stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "out")
    assert files(tmp_path / "out") == written


def test_models_list_says_where_it_looks_and_takes_a_folder(wct):
    assert "wct models list FOLDER" in wct("models", "list").err
    assert str(ROOT / "tests/released/model") in wct("models", "list", ROOT / "tests/released").out
