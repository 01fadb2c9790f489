"""No file that is not ours, or that was edited, ever changes; and a finished folder equals a fresh run."""

import json
import os
import random
import shutil

import pytest
from helpers import ROOT, example, files, record, save

from comfy_wct.headless.batch import destination, worker

PICTURES = [example(name, (12, 10)) for name in ("cat", "coffee", "astronaut", "brushwork")]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n, picture in enumerate(PICTURES[:2]):
        save(picture, tmp_path / f"in/{n}.png")
    return tmp_path


@pytest.fixture
def batch(wct):
    def run(*options, style=("udnie",), output="out"):
        return wct("stylize", "in", "--levels", 0, "--style", *style, "-o", output, *options)

    return run


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files(folder)}


def edit(path):
    """Changes a byte, and keeps the size and the time."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[-5] = (data[-5] + 1) % 256
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_of_work(batch, here, monkeypatch, seed):
    chance, theirs, options = random.Random(seed), {}, ["--format", "png"]

    def crash(path):
        raise KeyboardInterrupt

    for step in range(25):
        action = chance.choice(["paint", "paint", "change", "edit", "intrude", "add", "move", "link", "interrupt"])
        name = f"{chance.choice(['', 'sub/'])}{chance.randrange(3)}"
        results, inputs = (sorted((here / folder).rglob("*.*g")) for folder in ("out", "in"))
        if action == "paint":
            assert batch(*options).status in (0, 1)
        elif action == "change":
            options[2:] = ["--strength", chance.choice([0.5, 1])]
        elif action == "edit" and results:
            edit(path := chance.choice(results))
            theirs[path] = path.read_bytes()
        elif action == "intrude":
            path = save(example("cat", (3 + step, 3)), here / f"out/{name}.png")
            theirs[path] = path.read_bytes()
        elif action == "add":
            save(chance.choice(PICTURES).roll(step, 2), here / f"in/{name}.{chance.choice(['png', 'jpg'])}")
        elif action == "move":
            (path := chance.choice(inputs)).replace(here / f"in/{chance.randrange(3)}{path.suffix}")
        elif action == "link":
            save(PICTURES[2], here / f"far{step}/0.png")
            (here / f"in/link{step}").symlink_to(here / f"far{step}")
        elif action == "interrupt":
            with monkeypatch.context() as patch:
                patch.setattr(destination, "publish", crash)
                batch(*options)
        assert {path: path.read_bytes() for path in theirs} == theirs, (step, action)
    for path in theirs:
        path.unlink()
    before = contents(here / "in")
    assert batch(*options).status == batch(*options, output="fresh").status == 0
    assert contents(here / "fresh").items() <= contents(here / "out").items()
    assert contents(here / "in") == before


@pytest.mark.parametrize("output", ["in/archive", "elsewhere"])
def test_an_original_behind_a_link_is_not_overwritten(batch, here, output):
    before = save(PICTURES[2], here / "elsewhere/0.png").read_bytes()
    (here / "in/archive").symlink_to(here / "elsewhere")
    assert "inside the input folder" in batch("--overwrite", output=output).err
    assert (here / "elsewhere/0.png").read_bytes() == before


@pytest.mark.parametrize("change", [edit, lambda path: path.write_bytes(b"8BPS, a layered file")])
def test_a_changed_result_is_known_by_its_contents(batch, here, change):
    batch()
    change(path := here / "out/0.png")
    before = path.read_bytes()
    assert "was changed after" in batch("--strength", 0.5).err
    assert path.read_bytes() == before


def test_results_that_were_tagged_are_kept_with_one_note(batch, here):
    batch()
    for path in (here / "out").glob("*.png"):
        path.write_bytes(path.read_bytes() + b"tags")
    result = batch()
    assert (result.status, result.err.count("edited")) == (0, 1)
    assert "0 done, 2 skipped" in result.err
    assert "2 done" in batch("--overwrite").err


def test_an_input_that_is_saved_anew_while_it_is_painted_is_painted_again(batch, here, monkeypatch):
    (here / "in/1.png").unlink()
    save(PICTURES[0], (here / "in/0.png").rename(here / "in/0.bmp"))
    encoded = worker.encoded
    with monkeypatch.context() as patch:
        patch.setattr(worker, "encoded", lambda *values: save(PICTURES[2], here / "in/0.bmp") and encoded(*values))
        batch()
    assert "1 done" in batch().err


def test_the_key_knows_a_models_gain_and_which_folder_holds_a_picture(batch, here):
    shutil.copytree(ROOT / "weights/compact", here / "model")
    for name, picture in zip(("a/0.png", "a/1.png", "b/2.png"), PICTURES, strict=False):
        save(picture, here / name)

    def run():
        return batch("--model", "model", "--blend", 1, 1, style="ab").err

    run()
    assert "2 skipped" in run()
    (here / "a/1.png").rename(here / "b/1.png")
    assert "2 done" in run()
    config = here / "model/config.json"
    config.write_text(json.dumps(json.loads(config.read_text("utf-8")) | {"max_gain": 2.0}))
    assert "2 done" in run()


def test_an_output_inside_a_style_folder_is_not_pooled(batch, here):
    save(PICTURES[3], here / "st/a.png")
    batch(style=["st"], output="st/out")
    assert "0 done, 2 skipped" in batch(style=["st"], output="st/out").err
    assert batch(style=["st"], output="st").status == 2


def test_a_run_stops_if_its_output_is_moved(batch, here, monkeypatch):
    publish = destination.publish
    monkeypatch.setattr(destination, "publish", lambda path: publish(path) or (here / "out").rename(here / "moved"))
    result = batch()
    assert (result.status, files(here / "out")) == (1, [])
    assert "was moved" in result.err


def test_pooled_results_survive_a_touch_and_an_addition_is_refused(batch, here):
    batch("--statistics", "pooled")
    os.utime(here / "in/0.png", (9, 9))
    assert "0 done, 2 skipped" in batch("--statistics", "pooled").err
    save(PICTURES[2], here / "in/2.png")
    before, result = contents(here / "out"), batch("--statistics", "pooled")
    assert (result.status, "2.png is new" in result.err, contents(here / "out")) == (2, True, before)
    assert "3 done" in batch("--statistics", "pooled", "--overwrite").err
    assert "3 done" in batch("--statistics", "pooled", "--strength", 0.5).err


def test_a_later_namesake_gets_its_place(batch, here):
    save(PICTURES[2], here / "in/a.jpg")
    batch("--format", "png")
    save(PICTURES[3], here / "in/a.png")
    assert batch("--format", "png").status == batch("--format", "png", output="fresh").status == 0
    assert contents(here / "out") == contents(here / "fresh")


def test_a_style_named_with_dots_stays_inside_the_output(batch, here):
    for name in ("...png", "s.png"):
        shutil.copy(here / "in/0.png", here / name)
    assert batch(style=["...png", "s.png"], output="d/out").status == 0
    assert [name.rsplit("/", 1)[0] for name in files(here / "d") if name.endswith("0.png")] == ["out/s", "out/style"]


def node(kind, **inputs):
    return {"class_type": kind, "inputs": inputs}


@pytest.fixture
def run(wct, here):
    def run(graph, *options):
        (here / "graph.json").write_text(json.dumps({"1": node("LoadImage", image="photo.png")} | graph))
        return wct("run", "graph.json", "in", "-o", "out", *options)

    return run


def test_two_outputs_of_one_name_are_not_mixed_up(run, here):
    graph = {
        "2": node("WCTStylize", image=["1", 0], style=["1", 0], strength=1, grain=2),
        "3": node("SaveImage", images=["1", 0], filename_prefix="x"),
        "4": node("SaveImage", images=["2", 0], filename_prefix="x"),
    }
    run(graph)
    assert "4 skipped" in run(graph).err
    assert "4 done" in run(dict(reversed(graph.items()))).err


def test_our_own_surplus_results_go_but_an_edited_one_stays(run, here):
    graph = {
        "2": node("ImageBatch", image1=["1", 0], image2=["1", 0]),
        "3": node("SaveImage", images=["2", 0], filename_prefix="x"),
    }
    run(graph)
    edit(here / "out/1.png.2.png")
    assert run({"3": node("SaveImage", images=["1", 0], filename_prefix="x")}).status == 0
    assert files(here / "out") == ["0.png", "1.png", "1.png.2.png"]


def test_a_mask_painted_in_the_editor_is_not_dropped_in_silence(run):
    graph = {
        "1": node("LoadImage", image="clipspace/clipspace-painted-masked-1.png [input]"),
        "2": node("WCTStylize", image=["1", 0], style=["1", 0], strength=1, mask=["1", 1]),
        "3": node("SaveImage", images=["2", 0], filename_prefix="x"),
    }
    assert "its mask was painted on" in run(graph).err
    assert run(graph, "--set", "1.image=none").status == 0


def test_a_record_that_another_program_rewrote_is_named(wct, tmp_path):
    command = "stylize", save(example("cat", (16, 16)), tmp_path / "a.png"), "--style", "udnie", "-o", tmp_path / "out"
    wct(*command)
    (tmp_path / "out/wct-record.jsonl").write_text(json.dumps(record(tmp_path / "out"), indent=2))
    assert "No line of" in wct(*command).err
