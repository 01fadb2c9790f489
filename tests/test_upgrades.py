"""After an upgrade, finished results stay finished, and no clip joins frames of two revisions."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from films import film, pan
from helpers import ROOT, record, save

from comfy_wct.headless.batch.videos import Videos
from comfy_wct.wct_core.looks.settings import DECLARED, Settings
from comfy_wct.wct_core.looks.ways import WAYS
from comfy_wct.wct_core.pipeline import clips

RELEASED = ROOT / "tests/released"
GRADE = "--style", "udnie", "--levels", 0
FINISHED = {
    "resumable": "stylize photo.png --style udnie --strength 0.8",
    "faint": "stylize photo.png --style udnie --strength 0.1",
    "1.1.0/batch": "stylize photo.png 1.1.0/clip.mp4 --mask 1.1.0/masks "
    "--style udnie --opacity 0.8 --statistics painting.png",
    "1.2.0/batch": "brush photo.png --style thick-oil --effort draft --mask subject --wrap x",
    "2.0.0/batch": "brush photo.png --style morisot --backdrop paper --medium paint --print 6x4cm --dpi 72",
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n, frame in enumerate(pan(4, size=(32, 32)).split(1)):
        save(frame, tmp_path / f"in/{n}.png")
    return tmp_path


@pytest.fixture
def upgrade(monkeypatch):
    def run():
        for name, way in WAYS.items():
            monkeypatch.setitem(WAYS, name, replace(way, revision=way.revision + 1))

    return run


@pytest.mark.parametrize("folder", FINISHED)
def test_what_a_release_finished_stays_finished(wct, here, upgrade, monkeypatch, folder):
    out = shutil.copytree(RELEASED / folder, here / "out")
    before, command = record(out), (*FINISHED[folder].split(), "--precision", "float32", "-o", out)
    monkeypatch.chdir(RELEASED)
    upgrade()
    for _ in ("as it was stored", "as it was migrated"):
        assert f"0 done, {len(before)} skipped" in wct(*command).err
    for old, new in zip(before, record(out), strict=True):
        assert ({"revision": 1} | old | {"version": 2, "input": Path(old["input"]).name}).items() <= new.items()
    assert wct(*command, "--max-size", 16).status == 2
    assert wct("select", "photo.png", "sky", "-o", out).status == 1
    wct(*command, "--strength", 0)
    assert (out / "photo.png").read_bytes() != (RELEASED / folder / "photo.png").read_bytes()


def test_what_a_release_painted_with_an_earlier_results_look_stays_finished(wct, here, monkeypatch):
    """Its motion, wrap and number for the statistics came along then, and its mask did not."""
    out = shutil.copytree(RELEASED / "1.2.0/with-look", here / "out")
    monkeypatch.chdir(RELEASED)
    command = "stylize", "content.png", "photo.png", "--look", "1.2.0/frame.png", "--precision", "float32", "-o", out
    assert "0 done, 2 skipped" in wct(*command).err
    assert "2 done" in wct(*command, "--wrap", "none").err


def test_a_new_default_repaints_nothing_but_a_setting_that_is_typed_does(wct, here, monkeypatch):
    def now(*options):
        return wct(*FINISHED["resumable"].split(), "--precision", "float32", *options).err

    monkeypatch.chdir(RELEASED)
    outputs = shutil.copytree("resumable", here / "old"), here / "new"
    now("-o", outputs[1])
    monkeypatch.setitem(DECLARED, "grain", replace(DECLARED["grain"], default=0.5))
    monkeypatch.setattr(Settings.__init__, "__defaults__", tuple(each.default for each in DECLARED.values()))
    for output in outputs:
        assert "1 skipped" in now("-o", output)
    assert "1 done" in now("-o", outputs[0], "--grain", 0.5)
    assert "1 done" in now("-o", outputs[1], "--grain", 1)


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_half_done_video_keeps_only_parts_of_this_revision(wct, here, upgrade, monkeypatch, upgraded):
    command = "stylize", film(here / "clip.mp4", pan(6, size=(32, 32))), *GRADE, "--no-motion", "-o", "out"
    monkeypatch.setattr(clips, "LONGEST_STRETCH", 2)
    begun, paint = [], Videos.paint

    def stopping_once(videos, part, *more):
        begun.append(part.stretch.start)
        if len(begun) == 3:
            raise KeyboardInterrupt
        paint(videos, part, *more)

    monkeypatch.setattr(Videos, "paint", stopping_once)
    assert wct(*command).status == 130
    if upgraded:
        upgrade()
    assert "1 done" in wct(*command).err
    assert begun[3:] == ([0, 2, 4] if upgraded else [4])
    upgrade()
    assert "0 done, 1 skipped" in wct(*command).err


@pytest.mark.parametrize(("options", "summary"), [(["--motion"], "4 done, 0 skipped"), ([], "2 done, 2 skipped")])
def test_half_done_frames_are_begun_again_and_photos_are_not(wct, upgrade, options, summary):
    command = "stylize", "in", *GRADE, *options, "-o", "out"
    wct(*command, "--limit", 2)
    upgrade()
    assert summary in wct(*command).err
    upgrade()
    assert "0 done, 4 skipped" in wct(*command).err


def test_frames_that_a_release_left_half_done_are_begun_again(wct):
    command = "stylize", "in", *GRADE, "--motion", "-o", "out"
    wct(*command, "--limit", 2)
    lines = [
        entry | {"version": 1, "input": str(Path("in", entry["input"]).absolute())} for entry in record(Path("out"))
    ]
    Path("out/wct-record.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    assert "4 done, 0 skipped" in wct(*command).err


def test_frames_that_were_begun_again_are_finished_though_none_is_missing(wct, upgrade):
    command = "stylize", "in", *GRADE, "--motion", "-o", "out"
    wct(*command)
    Path("out/0.png").unlink()
    upgrade()
    wct(*command, "--limit", 2)
    assert "2 done, 2 skipped" in wct(*command).err
    assert len({entry["revision"] for entry in record(Path("out"))[4:]}) == 1
