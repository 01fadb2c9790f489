"""An output folder is sent on, so it tells nothing of this machine, nor of photos that were taken out."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import example, files, record, save

PRIVATE = "Jo Doe's clients.old files"


@pytest.fixture
def home(tmp_path):
    for name in ("cat", "coffee"):
        save(example(name, (16, 16)), tmp_path / PRIVATE / f"in/{name}.png")
    return tmp_path / PRIVATE


@pytest.fixture
def batch(wct, home):
    return lambda *options: wct("stylize", home / "in", "--style", "udnie", "--levels", 0, "-o", home / "out", *options)


def told(folder):
    return "".join(path.read_text("latin-1") for path in folder.rglob("*") if path.is_file())


def test_no_local_path_is_in_the_record_or_the_report(batch, home):
    (home / "in/broken.jpg").write_text("junk")
    save(example("cat", (16, 16)), home / "in/unmasked.png")
    save(example("cat", (8, 8)), home / "out/coffee.png")
    for name in ("cat", "coffee", "broken"):
        save(example("astronaut", (16, 16)), home / f"masks/{name}.png")
    result = batch("--report", "--mask", home / "masks", "--statistics", home / "in/cat.png")
    assert ("1 done, 0 skipped as finished, 3 failed" in result.err, str(home) in result.err) == (True, True)
    assert [word for word in (home.parent.name, "Doe", "clients") if word in told(home / "out")] == []
    page = (home / "out/wct-report.html").read_text("utf-8")
    assert all(words in page for words in ("broken.jpg", "coffee.png already exists", "unmasked.png has no mask"))


@pytest.mark.parametrize("path", [f"/home/{PRIVATE}/x.jpg", f"C:\\Users\\{PRIVATE}\\x.jpg"])
def test_an_old_record_loses_its_paths(batch, home, path):
    line = {"version": 1, "status": "failed", "input": path, "error": f"Cannot read {path}: it is empty.", "files": []}
    (home / "out").mkdir()
    (home / "out/wct-record.jsonl").write_text(json.dumps(line) + "\n")
    batch()
    assert "Doe" not in told(home / "out")
    assert record(home / "out")[0]["error"] == "Cannot read x.jpg: it is empty."


def test_a_folder_resumes_wherever_it_and_its_photos_have_moved(batch, wct, home, tmp_path):
    batch()
    command = "stylize", home / "in", "--style", "udnie", "--levels", 0, "-o", shutil.move(home / "out", tmp_path)
    save(example("astronaut", (16, 16)), home / "in/cat.png")
    assert "1 done, 1 skipped" in wct(*command).err
    assert "2 skipped" in wct("stylize", shutil.copytree(home / "in", tmp_path / "copy"), *command[2:]).err


@pytest.mark.parametrize("options", [["--report"], []])
def test_a_removed_photo_leaves_no_thumbnail(batch, home, options):
    batch("--report")
    before = set(files(thumbnails := home / "out/.wct-thumbnails"))
    (home / "in/cat.png").unlink()
    batch(*options)
    page = (home / "out/wct-report.html").read_text("utf-8")
    assert (len(before), len(files(thumbnails)), "cat.png" in page) == (4, 2, False)
    assert all(name in page and name in before for name in files(thumbnails))


def test_another_batch_leaves_the_report_alone(batch, wct, home):
    batch("--report")
    before = (home / "out/wct-report.html").read_bytes()
    wct("select", home / "in", "sky", "-o", home / "out")
    wct("stylize", home / "in/cat.png", "--style", "udnie", "--levels", 0, "-o", home / "out")
    assert ((home / "out/wct-report.html").read_bytes(), len(files(home / "out/.wct-thumbnails"))) == (before, 4)


def test_an_edited_report_is_kept(batch, home):
    batch("--report")
    page = Path(home, "out/wct-report.html")
    page.write_text(edited := page.read_text("utf-8") + "<p>Dear client", "utf-8")
    assert (batch().status, batch("--report").status, page.read_text("utf-8")) == (0, 2, edited)
