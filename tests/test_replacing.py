"""A file is replaced only by the subcommand that wrote it, for the same input, if untouched, and never by a trial."""

import errno
import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from films import film, pan
from helpers import example, files, save

from comfy_wct import save_picture
from comfy_wct.headless.batch import destination
from comfy_wct.wct_core.basics import storage
from comfy_wct.wct_core.images import files as finding

GRADE = "--style udnie --levels 0"
BRUSH = "--style thick-oil --strength 0"
each_output = pytest.mark.parametrize(("output", "result"), [("out", "out/a.png"), ("one.png", "one.png")])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (home := tmp_path / "project").mkdir()
    monkeypatch.chdir(home)
    for name, picture in {"in/a.png": "cat", "other/a.png": "coffee", "mask.png": "astronaut"}.items():
        save(example(picture, (32, 24)), home / name)
    return home


@pytest.fixture
def done(wct):
    def run(command):
        result = wct(*command.split())
        assert result.status == 0, result.err
        return result.err

    return run


@pytest.fixture
def refused(wct):
    """Checks that the command fails, names the file and the remedy, and leaves the file as it is."""

    def run(command, kept):
        before, result = Path(kept).read_bytes(), wct(*command.split())
        assert (bool(result.status), Path(kept).read_bytes()) == (True, before)
        assert all(words in result.err for words in (Path(kept).name, "--overwrite")), result.err
        return result.err

    return run


@each_output
def test_another_dial_or_style_or_a_retouched_photo_replaces_its_result(done, here, output, result):
    seen = set()
    for options in ("--style udnie", "--style udnie --strength 0.5", "--style mosaic", "--style mosaic"):
        done(f"stylize in/a.png {options} --levels 0 -o {output}")
        seen.add(Path(result).read_bytes())
        if len(seen) == 3:
            save(example("cat", (32, 24)) * 0.5, here / "in/a.png")
    assert len(seen) == 4


@each_output
def test_the_loop_goes_on_after_the_project_has_moved(done, here, monkeypatch, output, result):
    done(f"stylize in/a.png {GRADE} -o {output}")
    monkeypatch.chdir(here.parent)
    monkeypatch.chdir(moved := here.rename(here.with_name("moved")))
    save(example("cat", (32, 24)) * 0.5, moved / "in/a.png")
    assert "1 done" in done(f"stylize in/a.png {GRADE} -o {output}")


@each_output
def test_another_input_or_subcommand_is_refused(done, refused, output, result):
    done(f"stylize in/a.png {GRADE} -o {output}")
    shutil.move("in", "archive")  # then the result is all the more needed
    refused(f"stylize other/a.png {GRADE} -o {output}", result)
    shutil.move("archive", "in")
    refused(f"stylize other/a.png {GRADE} -o {result}", result)
    refused(f"select in/a.png sky -o {output}", result)
    refused(f"brush in/a.png {BRUSH} -o {output}", result)
    for command in ("sheet in/a.png --style udnie", "compare in/a.png udnie", "texture in/a.png"):
        refused(f"{command} -o {result}", result)
    done(f"stylize other/a.png {GRADE} -o {output} --overwrite")


def test_one_photo_of_a_folder_can_be_redone_by_name_and_is_then_kept(done):
    done(f"stylize in {GRADE} -o out")
    done(f"stylize in/a.png {GRADE} --strength 0.5 -o out/a.png")
    before = Path("out/a.png").read_bytes()
    done(f"stylize in {GRADE} -o out")
    assert Path("out/a.png").read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        "sheet {} --style udnie -o x.png",
        "texture {} --width 16 --height 16 -o x.png",
        "lut {} --style udnie --size 2 -o x.cube",
    ],
)
def test_the_smaller_commands_keep_the_rule(done, refused, command):
    done(command.format("in/a.png"))
    done(command.format("in/a.png"))
    refused(command.format("other/a.png"), command.split()[-1])


def test_what_python_saved_is_not_the_commands(refused):
    save_picture("other/a.png", "one.png")
    refused(f"stylize in/a.png {GRADE} -o one.png", "one.png")


@each_output
def test_a_mend_is_not_replaced_by_the_first_command(wct, done, refused, output, result):
    done(first := f"brush in/a.png {BRUSH} -o {output}")
    done(f"brush in/a.png --onto {result} --mask mask.png -o mended/{output}")
    refused(f"brush in/a.png {BRUSH} -o mended/{output}", f"mended/{result}")
    mend = Path("mended", result).replace(result).read_bytes()
    wct(*first.split())
    assert Path(result).read_bytes() == mend


@each_output
@pytest.mark.parametrize("command", [f"stylize in/a.png {GRADE}", "select in/a.png sky"])
def test_a_smaller_size_is_a_trial(done, refused, command, output, result):
    for size in (16, 16, 24):
        done(f"{command} --max-size {size} -o {output}")
    refused(f"{command} --max-size 20 -o {output}", result)
    done(f"{command} -o {output}")
    refused(f"{command} --max-size 24 --dry-run -o {output}", result)
    done(f"{command} --max-size 32 -o {output}")  # it reduces nothing
    done(f"{command} --max-size 16 --overwrite -o {output}")


@each_output
def test_less_effort_is_a_trial(done, refused, output, result):
    for effort in ("--effort draft", "--effort draft --seed 1", ""):
        done(f"brush in/a.png {BRUSH} {effort} -o {output}")
    refused(f"brush in/a.png {BRUSH} --effort draft -o {output}", result)
    done(f"brush in/a.png {BRUSH} --effort fine -o {output}")
    refused(f"brush in/a.png {BRUSH} -o {output}", result)


def test_a_trial_is_known_where_a_file_states_no_command(done, refused):
    done(f"stylize in/a.png {GRADE} -o one.bmp")
    refused(f"stylize in/a.png {GRADE} --max-size 16 -o one.bmp", "one.bmp")
    done("texture udnie --width 32 --height 16 -o t.png")
    refused("texture udnie --width 16 --height 16 -o t.png", "t.png")


@pytest.mark.parametrize(("output", "result"), [("out", "out/clip.mp4"), ("one.mp4", "one.mp4")])
def test_a_smaller_or_shorter_video_is_a_trial(done, refused, here, output, result):
    film(here / "clip.mp4", pan(8, size=(32, 32)))
    command = f"stylize clip.mp4 {GRADE} --no-motion -o {output}"
    for excerpt in ("--duration 0.1", "--duration 0.1 --start 0.1", "--duration 0.2"):
        done(f"{command} {excerpt}")
    refused(f"{command} --duration 0.1", result)
    done(command)
    for trial in ("--start 0.1", "--duration 0.2", "--max-size 16"):
        refused(f"{command} {trial}", result)


def test_a_run_that_saves_its_look_carries_on(wct, done, refused, monkeypatch):
    def stop(path):
        raise KeyboardInterrupt

    command = "stylize in --style other --levels 0 --save-look my.look -o out"
    with monkeypatch.context() as patch:
        patch.setattr(destination, "publish", stop)
        assert wct(*command.split()).status == 130
    assert "1 done" in done(command)
    refused(f"{command} --strength 0.5", "my.look")


def test_a_name_that_ends_in_a_slash_is_a_folder(wct, done):
    done(f"stylize in/a.png {GRADE} -o one.png/")
    done(f"stylize in {GRADE} -o all.mp4/")
    done("select in/a.png sky -o v1.2/")
    assert [files(Path(name)) for name in ("one.png", "all.mp4", "v1.2")] == [["a.png"]] * 3
    for command in ("texture udnie -o t.png/", "lut in/a.png --style udnie -o t.cube/", "style in -o t.safetensors/"):
        assert ("names a folder" in wct(*command.split()).err, list(Path().glob("t.*"))) == (True, [])


def test_a_result_that_another_program_holds_says_to_close_it(wct, done, monkeypatch):
    def held(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    done(command := f"stylize in {GRADE} -o out")
    monkeypatch.setattr(storage, "RETRIES", ())
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", held)
        assert "Close it in other programs" in wct(*command.split(), "--seed", 1).err
    monkeypatch.setattr(
        storage, "open", lambda path, mode: (held if "out" in Path(path).parts else open)(path, mode), raising=False
    )
    assert "Close it in other programs" in wct(*command.split(), "--seed", 1).err


def test_listing_a_folder_opens_no_file_that_has_a_suffix(done, here, monkeypatch):
    for name in ("a.mp4", "b.zip", "c.7z.001", "d.NEF", "e.lrcat", "f.png~", "g.png.bak", "Scan 10.15.32"):
        shutil.copy("mask.png", here / "in" / name)
    opened = []
    monkeypatch.setattr(finding, "open", lambda path, mode: opened.append(path.name) or path.open(mode), raising=False)
    done(f"stylize in {GRADE} -o out")
    assert (set(opened), files(here / "out")) == ({"Scan 10.15.32"}, ["Scan 10.15.32.png", "a.png"])


def test_both_spellings_of_an_accent_are_one_name(done, here):
    composed, apart = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    os.rename("in/a.png", f"in/{apart}.png")
    done(f"stylize in/{composed}* {GRADE} -o out")
    for folder in ("in", "out"):  # as a copy from a Mac does
        os.rename(f"{folder}/{apart}.png", f"{folder}/{composed}.png")
    assert "1 skipped" in done(f"stylize in {GRADE} -o out")
    save(example("coffee", (32, 24)), here / f"in/{apart}.jpg")
    done(f"stylize in {GRADE} --format png -o out")
    assert files(here / "out") == [f"{apart}.jpg.png", f"{composed}.png"]
