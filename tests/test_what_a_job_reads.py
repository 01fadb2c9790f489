"""Masks, styles, looks and videos are inputs too: none is lost, and none is mixed up with an earlier self."""

import os
import random
import shutil
from pathlib import Path

import pytest
import torch
from films import film, frames_of, pan
from helpers import EXACT, example, files, gap, save

from comfy_wct import blend_styles, load_style, paint, save_style
from comfy_wct.headless.batch import destination, task
from comfy_wct.headless.batch.videos import Videos
from comfy_wct.wct_core.basics import storage
from comfy_wct.wct_core.pipeline import clips

PICTURES = [example(name, (16, 16)) for name in ("cat", "coffee", "astronaut", "brushwork")]
FRAMES = pan(12, size=(32, 32))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(clips, "LONGEST_STRETCH", 4)
    for name, picture in zip(("in/a.png", "in/b.png", "m/a.png", "m/b.png", "st/a.png"), PICTURES * 2, strict=False):
        save(picture, tmp_path / name)
    film(tmp_path / "clip.mp4", FRAMES)
    return tmp_path


@pytest.fixture
def grade(wct):
    return lambda *options: wct("stylize", *options, "--levels", 0, "--no-motion")


def contents(*folders):
    return {path: path.read_bytes() for each in folders for path in Path(each).rglob("*") if path.is_file()}


def interrupt(monkeypatch, then, after=1):
    """Calls `then` when so many parts of a video are painted."""
    paint, done = Videos.paint, []

    def watched(*given):
        paint(*given)
        done.append(1)
        if len(done) == after:
            then()

    monkeypatch.setattr(Videos, "paint", watched)


def stop(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_work_with_masks_styles_looks_and_videos(wct, grade, here, monkeypatch, seed):
    chance, saved = random.Random(seed), {}
    film(here / "in/v.mp4", FRAMES)
    save(PICTURES[0], here / "m/v.png")
    grade("--style", "udnie", "--save-look", "l/one.look")

    def run(output, *more):
        saved.clear()
        before = contents("in", "m", "l") | {path: path.read_bytes() for path in Path("st").glob("*.png")}
        status = grade("in", "--videos", "--look", "l/one.look", "--style", "st", "--mask", "m", "-o", output, *more)
        assert {path: path.read_bytes() for path in before} == before | saved
        return status.status

    def anew(name):
        saved[Path(name)] = save(chance.choice(PICTURES).roll(chance.randrange(9), 2), here / name).read_bytes()

    for action in chance.sample(["mask", "style", "look", "video", "aim", "interrupt", "cut", "meddle"] * 2, 16):
        if action in ("mask", "style"):
            anew(f"{'m' if action == 'mask' else 'st'}/{chance.choice('abv')}.png")
        elif action == "look":
            grade("--style", "udnie", "--strength", chance.random(), "--save-look", "l/one.look", "--overwrite")
        elif action == "video":
            film(here / "in/v.mp4", FRAMES.roll(chance.randrange(9), 1))
        elif action == "aim":
            assert run(chance.choice(["m", "st", "in"]), "--overwrite")
        elif action == "cut":
            for part in (here / "out").glob(".*.parts/*.mp4"):
                part.write_bytes(part.read_bytes()[:-200])
        else:
            with monkeypatch.context() as patch:
                interrupt(patch, stop if action == "interrupt" else lambda: anew("m/v.png"))
                run("out")
    assert run("out") == run("st/own") == run("fresh") == 0
    for name in ("a.png", "b.png", "v.mp4"):
        assert len({(here / folder / name).read_bytes() for folder in ("out", "st/own", "fresh")}) == 1, name


@pytest.mark.parametrize(
    "options",
    [("--mask", "m"), ("--faithful", "m"), ("--region", "m", "thick-oil"), ("--style-mask", "m/a.png")],
    ids=lambda options: options[0],
)
def test_no_mask_is_ever_an_output(wct, options):
    before = contents("m")
    assert (
        "one of the inputs" in wct("paint", "in/a.png", "--style", "st", *options, "-o", "m/a.png", "--overwrite").err
    )
    assert contents("m") == before


def test_neither_a_sheet_nor_a_look_replaces_what_it_reads(wct, grade):
    grade("in/a.png", "--style", "udnie", "-o", "l/first.png")
    before = contents("m", "l")
    assert wct("sheet", "in/a.png", "--style", "udnie", "--mask", "m", "-o", "m/a.png", "--overwrite").status
    assert grade("in/b.png", "--look", "l/first.png", "-o", "l/first.png", "--overwrite").status
    assert contents("m", "l") == before


def test_earlier_results_in_a_style_folder_are_left_out(grade):
    grade("in", "--style", "st", "-o", "st/one")
    assert "earlier results" in grade("in", "--style", "st", "-o", "st/two").err
    assert Path("st/one/a.png").read_bytes() == Path("st/two/a.png").read_bytes()


def test_a_mask_that_two_photos_would_take_is_refused_with_both_names(grade, here):
    save(PICTURES[1], here / "in/d2/a.png")
    result = grade("in", "--style", "st", "--mask", "m", "-o", "out")
    assert (result.status, Path("out").exists()) == (2, False)
    assert all(str(Path(each)) in result.err for each in ("in/d2/a.png", "in/a.png", "m/a.png"))
    save(PICTURES[0], here / "m/d2/a.png")
    save(PICTURES[0], here / "in/a.jpg")  # a camera's second file of one scene
    assert "4 done" in grade("in", "--style", "st", "--mask", "m", "-o", "out").err


def test_a_mask_that_is_saved_anew_during_a_run_is_not_recorded_as_the_old_one(grade, here, monkeypatch):
    command, pipeline = ("in/a.png", "--style", "st", "--mask", "m", "-o"), task.LookTask.pipeline
    with monkeypatch.context() as patch:
        patch.setattr(
            task.LookTask, "pipeline", lambda *given: save(PICTURES[0], here / "m/a.png") and pipeline(*given)
        )
        grade(*command, "out")
    save(PICTURES[2], here / "m/a.png")
    assert grade(*command, "out").status == grade(*command, "fresh").status == 0
    assert Path("out/a.png").read_bytes() == Path("fresh/a.png").read_bytes()


@pytest.mark.parametrize("lost", [3, 40, 400, 10**6])
@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_a_part_that_was_cut_short_is_painted_again(grade, here, monkeypatch, name, lost):
    with monkeypatch.context() as patch:
        interrupt(patch, stop, after=2)
        grade("clip.mp4", "--style", "st", "-o", name)
    [part] = here.glob(".*.parts/*-0.*")
    part.write_bytes(part.read_bytes()[:-lost])
    assert grade("clip.mp4", "--style", "st", "-o", name).status == 0
    grade("clip.mp4", "--style", "st", "-o", f"fresh-{name}")
    assert Path(name).read_bytes() == Path(f"fresh-{name}").read_bytes()


def test_a_video_that_is_replaced_during_its_run_fails(grade, here, monkeypatch):
    interrupt(monkeypatch, lambda: film(here / "clip.mp4", 1 - FRAMES))
    result = grade("clip.mp4", "--style", "st", "-o", "out.mp4")
    assert (result.status, "was replaced" in result.err, Path("out.mp4").exists()) == (1, True, False)


def test_a_second_run_on_one_named_video_is_refused(grade, monkeypatch):
    command, second = ("clip.mp4", "--style", "st", "-o", "out.mp4"), []
    interrupt(monkeypatch, lambda: second.append(grade(*command)))
    assert grade(*command).status == 0
    assert "Another wct" in second[0].err


def test_a_trial_does_not_replace_the_whole_video_whatever_the_style_is_called(grade):
    command = "clip.mp4", "--style", shutil.copy("st/a.png", "my --start here.png"), "-o", "out.mp4"
    grade(*command)
    assert "holds the whole video" in grade(*command, "--start", 0.2).err
    assert len(frames_of("out.mp4")[0]) == len(FRAMES)


def test_a_saved_blend_of_a_picture_and_statistics_paints_as_it_did(photo, painting):
    blend = blend_styles([painting, "udnie"], **EXACT)
    save_style(blend, "blend.safetensors")
    assert gap(paint(photo, load_style("blend.safetensors"), **EXACT), paint(photo, blend, **EXACT)) < 0.01


def test_one_clear_picture_in_a_style_folder_is_named_and_left_out(grade, here):
    save(torch.zeros(1, 16, 16, 4), here / "st/clear.png")
    result = grade("in", "--style", "st", "-o", "out")
    assert (result.status, "clear.png" in result.err) == (0, True)


def test_one_damaged_mask_in_a_clip_of_frames_fails_alone(wct, here):
    (here / "m/a.png").write_text("damaged")
    for name, frame in zip("ab", FRAMES.split(1), strict=False):
        save(frame, here / f"in/{name}.png")
    result = wct("stylize", "in", "--style", "st", "--levels", 0, "--mask", "m", "--motion", "-o", "out")
    assert (str(Path("m/a.png")) in result.err, files(here / "out")) == (True, ["b.png"])


def test_results_are_not_written_under_a_name_that_samba_hides(grade, monkeypatch):
    names, publish = [], destination.publish
    monkeypatch.setattr(destination, "publish", lambda path: names.append(storage.partial_path(path)) or publish(path))
    grade("in", "clip.mp4", "--style", "st", "-o", "out")
    assert [each.name.startswith(".") for each in names] == [False] * 3


@pytest.mark.parametrize("number", [lambda: 0, lambda: 7, lambda: random.randrange(1, 1 << 30)], ids=list("07r"))
def test_a_drive_whose_file_numbers_mean_nothing(grade, monkeypatch, number):
    def renumbered(stat):
        def changed(*given, **options):
            kind, (fields, more) = stat(*given, **options).__reduce__()
            return kind((fields[0], number(), *fields[2:]), more)

        return changed

    for name in ("stat", "fstat", "lstat"):
        monkeypatch.setattr(os, name, renumbered(getattr(os, name)))
    command = "in", "--style", "st", "--mask", "m", "-o"
    assert "2 done" in grade(*command, "out").err
    assert "2 skipped" in grade(*command, "out").err
    assert "2 done" in grade(*command, "out", "--strength", 0.5).err
    assert "one of the inputs" in grade("in/a.png", "--style", "st", "--overwrite", "-o", "in/a.png").err
