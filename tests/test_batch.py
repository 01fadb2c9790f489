"""Folders: order, resuming, and never losing anything."""

import errno
import itertools
import json
import os
import shutil
import signal
import subprocess

import pytest
import torch
from comfyui import until
from helpers import EXACT, EXAMPLES, STEP, WCT, example, files, gap, posix_only, record, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comfy_wct import blend_styles, stylize
from comfy_wct.headless.batch import destination
from comfy_wct.headless.batch.record import Record
from comfy_wct.wct_core.basics import storage
from comfy_wct.wct_core.images.files import natural

NAMES = ["1.png", "2.png", "10.png", "sub/a.jpg"]


@pytest.fixture
def source(tmp_path):
    for n, name in enumerate(NAMES):
        save(example("cat", (40 + n, 30)), tmp_path / "in" / name)
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def batch(wct, source, out):
    return lambda *options, output=out, style=("udnie",): wct(
        "stylize", source, "--style", *style, "-o", output, *options
    )


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files(folder)}


def test_a_tree_is_mirrored_in_natural_order_and_one_bad_file_ends_nothing(batch, source, out):
    for clutter in ("Thumbs.db", "._1.png", "notes.txt", "desktop.ini"):
        (source / clutter).write_text("clutter")
    (source / "3.jpg").touch()
    (source / "4.png").symlink_to("nowhere")
    (source / "empty").mkdir()
    (source / "sub/loop").symlink_to(source)
    result = batch()
    assert result.status == 1
    assert "3.jpg: it is empty" in result.err
    assert "4 done, 0 skipped as finished, 2 failed" in result.err
    assert "\r" not in result.err
    assert files(out) == sorted(NAMES)
    assert [entry["output"] for entry in record(out) if entry["status"] == "done"] == NAMES
    assert Image.open(out / "1.png").tobytes() == stylize(source / "1.png", "udnie").tobytes()


@given(st.lists(st.integers(0, 10**6), unique=True), st.text())
def test_natural_order(numbers, anything):
    assert sorted((f"Img{n}.png" for n in numbers), key=natural) == [f"Img{n}.png" for n in sorted(numbers)]
    names = [f"{anything}x{ending}" for ending in ("2.png", "10.png", "A", "b", "²")]
    assert all(natural(first) < natural(second) for first, second in itertools.pairwise(names))


def test_several_styles_format_size_and_limit(batch, out):
    assert (
        batch("--format", "WebP", "--max-size", 20, "--limit", 2, style=("udnie", EXAMPLES / "wct-cat.png")).status == 0
    )
    assert files(out) == ["udnie/1.webp", "udnie/2.webp", "wct-cat/1.webp", "wct-cat/2.webp"]
    assert Image.open(out / "udnie/1.webp").size == (20, 15)


def test_quality_dry_run_and_fail_fast(batch, source, out):
    result = batch("--dry-run")
    assert (len(result.out.splitlines()), out.exists()) == (4, False)
    sizes = [(batch("--quality", quality), (out / "sub/a.jpg").stat().st_size)[1] for quality in (20, 95)]
    assert sizes[0] < sizes[1]
    (source / "0.png").touch()
    assert batch("--fail-fast", output=out / "fast").status == 1
    assert files(out / "fast") == []


def test_the_controls_reach_the_pictures(batch, source, out, tmp_path):
    mask = save((torch.arange(40) < 20).float().view(1, 1, 40, 1).expand(1, 30, 40, 3), tmp_path / "mask.png")
    picture, pair = source / "1.png", ["udnie", "mosaic"]
    cases = [
        (["--blend", 1, 3], pair, {"style": blend_styles(pair, [1, 3])}),
        (["--mask", mask, "--keep-colors"], pair[:1], {"style": "udnie", "mask": mask, "keep_colors": True}),
        (
            ["--region", mask, "mosaic", "--photo"],
            pair[:1],
            {"style": "udnie", "regions": [(mask, "mosaic")], "photo": True},
        ),
        (
            ["--style-mask", mask, "--stroke-size", 2],
            [picture],
            {"style": picture, "style_mask": mask, "stroke_size": 2},
        ),
    ]
    for options, style, keywords in cases:
        assert batch("--limit", 1, *options, style=style).status == 0
        assert Image.open(out / "1.png").tobytes() == stylize(picture, **keywords).tobytes()


@pytest.mark.parametrize("statistics", ["pooled", 1])
def test_a_folder_of_frames_is_steadied_like_a_batch(wct, photo, tmp_path, statistics):
    clip = torch.cat([photo[:, :64, start : start + 64] for start in (0, 30, 60)])
    for n, frame in enumerate(clip):
        save(frame[None], tmp_path / f"clip/{n}.png")
    wct(
        "stylize",
        tmp_path / "clip",
        "--style",
        "udnie",
        "--statistics",
        statistics,
        "--precision",
        "float32",
        "-o",
        tmp_path / "out",
    )
    found = torch.cat([tensor(Image.open(tmp_path / f"out/{n}.png")) for n in range(3)])
    assert gap(found, stylize(clip, "udnie", statistics=statistics, **EXACT)) < STEP


def test_only_what_is_finished_from_the_same_input_and_settings_is_skipped(batch, source, out, tmp_path):
    batch("--limit", 2)
    assert "2 done, 2 skipped" in batch().err
    save(example("coffee", (40, 30)), source / "1.png")
    (out / "2.png").unlink()
    (out / "10.png").write_bytes((out / "10.png").read_bytes()[:200])
    assert "3 done, 1 skipped" in batch().err
    shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)
    assert "0 done, 4 skipped" in batch(output=tmp_path / "copy").err
    assert "4 done, 0 skipped" in batch("--strength", 0.5).err
    for name in ("cat", "coffee"):
        assert "4 done, 0 skipped" in batch(style=[save(example(name, (32, 32)), tmp_path / "style.png")]).err


@posix_only
@pytest.mark.parametrize(("sign", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_run_carries_on(wct, photo, tmp_path, out, sign, status):
    names = [save(photo, tmp_path / f"many/{n}.png").name for n in range(30)]
    command = ["stylize", tmp_path / "many", "--style", "udnie", "-o", out]
    listening = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen([*WCT, *command], stderr=subprocess.PIPE, text=True, preexec_fn=listening) as process:
        until((out / "0.png").exists, 120)
        process.send_signal(getattr(signal, sign))
        assert "Traceback" not in process.communicate()[1]
    finished = len(list(out.glob("*.png")))
    assert process.returncode == status
    assert f"{30 - finished} done, {finished} skipped" in wct(*command).err
    assert files(out) == sorted(names)


def test_a_crash_between_record_and_rename_and_a_torn_line(batch, out, monkeypatch):
    def crash(path):
        raise KeyboardInterrupt

    batch()
    with monkeypatch.context() as patch:
        patch.setattr(destination, "publish", crash)
        assert batch("--seed", 1).status == 130
    with open(out / "wct-record.jsonl", "a") as file:
        file.write('{"version": 1, "sta')
    assert "4 done, 0 skipped as finished, 0 failed" in batch("--seed", 1).err
    assert "4 skipped" in batch("--seed", 1).err
    assert files(out) == sorted(NAMES)


def test_a_full_disk_stops_cleanly(batch, out, monkeypatch):
    def filling(path, mode):
        if len(files(out)) < 2 or mode == "rb":
            return open(path, mode)
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(storage, "open", filling, raising=False)
        result = batch()
    assert (result.status, files(out)) == (1, ["1.png", "2.png"])
    assert "disk is full" in result.err
    assert "2 done, 2 skipped" in batch().err


def test_originals_are_never_overwritten(batch, wct, source, out, tmp_path):
    before = contents(source)
    (tmp_path / "link").symlink_to(source)
    (tmp_path / "linked-sub").mkdir()
    (tmp_path / "linked-sub/sub").symlink_to(source / "sub")
    (tmp_path / "hard").mkdir()
    (tmp_path / "hard/2.png").hardlink_to(source / "2.png")
    for output in (source, tmp_path / "link", tmp_path / "linked-sub", tmp_path / "hard"):
        assert batch("--overwrite", output=output).status == 2
    assert batch("--overwrite", "--format", "bmp", output=tmp_path / "linked-sub").status == 2
    for output in (source / "1.png", source / "2.png", source):
        assert wct("stylize", source / "1.png", "--style", source / "2.png", "--overwrite", "-o", output).status == 2
    assert contents(source) == before


def test_an_output_inside_the_input_is_not_read_back(batch, source):
    batch("--report", output=source / "painted")
    assert "0 done, 4 skipped" in batch(output=source / "painted").err


def test_other_peoples_files_need_overwrite(batch, wct, source, out, tmp_path):
    batch("--limit", 1)
    for name in ("1.png", "2.png"):
        save(example("coffee", (9, 9)), out / name)
    before, result = contents(out), batch("--seed", 1)
    assert result.status == 1
    assert "1.png was changed after" in result.err
    assert "2.png already exists" in result.err
    assert before.items() <= contents(out).items()
    assert "2 done, 2 skipped" in batch("--overwrite", "--seed", 1).err
    save(example("coffee", (9, 9)), tmp_path / "other/1.png")
    assert "result of another picture" in wct("stylize", tmp_path / "other", "--style", "udnie", "-o", out).err


def test_a_single_file_replaces_only_our_own_results(wct, source, tmp_path):
    def to(name):
        return wct("stylize", source / "1.png", "--style", "udnie", "-o", tmp_path / name).status

    assert [to("x.jpg"), to("x.jpg"), to("in/2.png"), to("x.jgp")] == [0, 0, 1, 2]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "x.jpg"]
    edited = Image.open(tmp_path / "x.jpg")
    edited.rotate(90).save(tmp_path / "x.jpg", exif=edited.getexif())
    assert to("x.jpg") == 1


def test_overwrite_spares_originals_in_a_subfolder_and_in_a_style_folder(batch, wct, source):
    save(example("coffee", (9, 9)), source / "sub/1.png")
    before = (source / "sub/1.png").read_bytes()
    assert batch("--overwrite", output=source / "sub").status == 1
    assert wct("texture", source / "sub", "--overwrite", "-o", source / "sub/1.png").status == 2
    assert (source / "sub/1.png").read_bytes() == before


def test_a_twin_in_size_and_time_is_another_picture_and_a_copy_is_not(wct, tmp_path, out):
    for folder, name in (("a", "cat"), ("b", "coffee"), ("c", "cat")):
        os.utime(save(example(name, (16, 16)), tmp_path / folder / "f.bmp"), (9, 9 + (folder == "c")))
    summaries = [wct("stylize", tmp_path / folder, "--style", "udnie", "-o", out).err for folder in "abc"]
    assert all(words in summary for words, summary in zip(["1 done", "1 failed", "1 skipped"], summaries, strict=True))


def test_a_folder_named_after_a_preset_does_not_replace_it(batch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    batch(output="udnie")
    assert "4 skipped" in batch(output="udnie").err


def test_names_that_would_clash(batch, wct, source, out):
    save(example("coffee", (9, 9)), source / "1.jpg")
    assert batch("--format", "png").status == 0
    assert [Image.open(out / name).width for name in ("1.png", "1.jpg.png")] == [40, 9]
    save(example("coffee", (9, 9)), source / "sub/1.png")
    result = wct("stylize", source / "1.png", source / "sub/1.png", "--style", "udnie", "-o", out)
    assert result.status == 2
    assert "would both be written as 1.png" in result.err


def test_a_busy_or_newer_record_is_refused(batch, out):
    with Record(out).writing():
        assert "Another wct" in batch().err
    (out / "wct-record.jsonl").write_text(json.dumps({"version": 99}))
    assert "newer release" in batch().err


@posix_only
def test_the_report_shows_everything_and_keeps_names_as_text(batch, source, out):
    nasty = '<img src=x onerror=alert(1)>"&#\x1b'
    shutil.copy(source / "1.png", source / f"{nasty}.png")
    (source / f"{nasty}.jpg").touch()
    batch("--limit", 2)
    assert "\x1b" not in batch("--report").err
    page = (out / "wct-report.html").read_text("utf-8")
    assert "5 done, 1 failed" in page
    assert page.count("<img") == 10
    assert "<b>&lt;img src=x onerror=alert(1)&gt;&quot;&amp;#" in page
