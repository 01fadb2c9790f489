"""Load Folder and Save Folder."""

import shutil
import sys
from types import SimpleNamespace

import psutil
import pytest
import torch
from helpers import STEP, TEMPLATES, distance, example, files, gap, posix_only, save, tensor
from PIL import Image
from stand_in_host import run

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, save_picture
from comfy_wct.wct_core.images.picture import as_float
from comfy_wct.wct_core.images.read import read_picture

LOAD = NODE_CLASS_MAPPINGS["WCTLoadFolder"]
NAMES = ["2.jpg", "10.tif", "day 2/é.png"]


@pytest.fixture
def shoot(comfy, tmp_path):
    exif, home = Image.Exif(), tmp_path / "input/shoot"
    exif.update({0x0112: 6, 0x8298: "Ada"})  # turned, and with a copyright
    save(example("cat", (60, 40)), home / NAMES[0], exif=exif)
    save(example("coffee", (50, 30)), home / NAMES[1])
    save(example("cat", (32, 32))[..., [0, 1, 2, 0]], home / NAMES[2])
    return home


def saved(images, photos, folder="out", format="as the photo", **hidden):
    return run("SaveFolder", images=images, photos=photos, folder=[folder], format=[format], **hidden)["ui"]


def test_a_folder_is_painted_as_the_command_and_wct_run_paint_it(wct, shoot, tmp_path):
    images, photos = run("LoadFolder", folder="shoot")["result"]
    assert [each.shape[1:] for each in images] == [(60, 40, 3), (30, 50, 3), (32, 32, 4)]
    [style] = run("LoadStyle", style="wet-watercolor")
    reply = saved(run("Brush", image=images, style=[style])[0], photos, prompt=[{"1": {}}])
    assert [(each["subfolder"], each["filename"]) for each in reply["images"]] == [
        ("out", "2.jpg"),
        ("wct/out", "10.tif.webp"),
        ("out/day 2", "é.png"),
    ]
    wct("brush", shoot, "--style", "wet-watercolor", "-o", tmp_path / "command")
    wct("run", TEMPLATES["folder"], shoot, "-o", tmp_path / "run")
    for other in ("command", "run"):
        assert files(tmp_path / other) == files(tmp_path / "output/out") == sorted(NAMES)
        for name in NAMES:
            ours, theirs = (read_picture(tmp_path / each / name) for each in ("output/out", other))
            assert gap(as_float(ours.pixels), as_float(theirs.pixels)) < 1.01 * STEP
            assert ours.metadata.main == theirs.metadata.main
    assert Image.open(tmp_path / "output/out/2.jpg").getexif()[0x8298] == "Ada"
    assert Image.open(tmp_path / "output/out/day 2/é.png").info["prompt"] == '{"1": {}}'


def test_wct_run_heeds_the_widgets(wct, shoot, tmp_path):
    changes = [word for each in ("1.skip=1", "1.limit=1", "1.max_size=25", "4.format=webp") for word in ("--set", each)]
    assert wct("run", TEMPLATES["folder"], shoot, *changes, "-o", tmp_path / "run").status == 0
    saved(*run("LoadFolder", folder="shoot", skip=1, limit=1, max_size=25)["result"], format="webp")
    for folder in ("run", "output/out"):
        assert (files(tmp_path / folder), Image.open(tmp_path / folder / "10.webp").size) == (["10.webp"], (25, 15))
    assert (
        "1 done, 1 skipped"
        in wct("run", TEMPLATES["folder"], shoot, *changes, "--set", "1.limit=2", "-o", tmp_path / "run").err
    )


def test_new_files_are_seen_and_a_bad_one_is_named(comfy, shoot):
    before = LOAD.IS_CHANGED("shoot")
    assert LOAD.IS_CHANGED("shoot") == before
    (shoot / "3.jpg").write_bytes((shoot / "2.jpg").read_bytes()[:300])
    assert LOAD.IS_CHANGED("shoot") != before
    reply = run("LoadFolder", folder="shoot")
    assert [photo.name for photo in reply["result"][1]] == NAMES
    assert "3.jpg" in reply["ui"]["text"][1]
    assert "3.jpg" in comfy.sent[0][1]["text"]


def test_nothing_is_replaced_and_nothing_is_saved_twice(shoot, tmp_path):
    home = shutil.copytree(shoot, tmp_path / "output/shoot")
    assert {"shoot", "shoot/day 2", "shoot [output]"} <= set(LOAD.INPUT_TYPES()["required"]["folder"][0])
    images, photos = run("LoadFolder", folder="shoot [output]")["result"]
    for workflow in (1, 2):
        saved([1 - each for each in images], photos, "shoot", prompt=[workflow])
    assert files(home.parent) == sorted(f"{folder}/{name}" for folder in ("shoot", "shoot-2") for name in NAMES)
    assert all((home / name).read_bytes() == (shoot / name).read_bytes() for name in NAMES)


def test_results_have_the_command_lines_names_in_every_run(wct, comfy, tmp_path):
    names = ["IMG_1-2.jpg", "IMG_1.HEIC", "IMG_1.jpg"]
    for number, name in enumerate(names):
        (path := tmp_path / "input/phone" / name).parent.mkdir(parents=True, exist_ok=True)
        save_picture(example("cat", (24 + number, 16)), path)
    wct("stylize", path.parent, "--style", "udnie", "--levels", 0, "--format", "png", "-o", tmp_path / "command")
    saved(*run("LoadFolder", folder="phone", skip=2)["result"], format="png")
    assert files(tmp_path / "output/out") == ["IMG_1.jpg.png"]
    images, photos = run("LoadFolder", folder="phone")["result"]
    for results, folder in ((images, "out"), ([1 - each for each in images], "out-2"), (images, "out")):
        assert saved(results, photos, format="png")["text"][0] == f"Saved 3 in output/{folder}"
        assert files(tmp_path / "output" / folder) == files(tmp_path / "command")
    assert gap(tensor(Image.open(tmp_path / "output/out/IMG_1.HEIC.png")), images[1]) == 0
    saved([torch.cat([images[2], 1 - images[2]]), images[2] / 2], photos[2:], "batch")
    assert files(tmp_path / "output/batch") == ["IMG_1.jpg", "IMG_1.jpg.2.jpg", "IMG_1.jpg.3.jpg"]


def test_tiff_and_heic_results_have_previews_of_their_own_run(comfy, tmp_path):
    (tmp_path / "input/phone").mkdir(parents=True)
    for name in ("a.HEIC", "b.tif"):
        save_picture(example("cat", (48, 32)), tmp_path / "input/phone" / name)
    images, photos = run("LoadFolder", folder="phone")["result"]
    for results in (images, [1 - each for each in images]):
        reply = saved(results, photos)
        assert reply["text"][1] == "a.HEIC, b.tif"
        for result, entry in zip(results, reply["images"], strict=True):
            preview = Image.open(tmp_path / entry["type"] / entry["subfolder"] / entry["filename"])
            assert (preview.format, distance(tensor(preview), result) < 0.03) == ("WEBP", True)


def test_only_the_360_degree_photo_of_a_folder_is_wrapped(comfy, tmp_path):
    xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:ProjectionType="equirectangular"/>
    </rdf:RDF></x:xmpmeta>"""
    for name, options in (("flat.jpg", {}), ("round.jpg", {"xmp": xmp})):
        save(example("cat", (96, 48)), tmp_path / "input/trip" / name, **options)
    inputs = {"image": run("LoadFolder", folder="trip")["result"][0], "style": run("LoadStyle"), "levels": ["2"]}
    auto, wrapped, plain = (run("Stylize", **inputs, wrap=[wrap])[0] for wrap in ("auto", "x", "none"))
    assert (auto[0].equal(plain[0]), auto[1].equal(wrapped[1]), auto[1].equal(plain[1])) == (True, True, False)


def test_no_local_path_is_saved_or_shown(comfy, shoot, tmp_path):
    (shoot / "3.jpg").write_text("no")
    (shoot / "clip.mp4").write_text("no")
    loaded, other = run("LoadFolder", folder="shoot"), {"path": str(tmp_path / "style.png")}
    reply = saved(*loaded["result"], prompt=[{"1": other}], extra_pnginfo=[{"workflow": other}])
    texts = Image.open(tmp_path / "output/out/day 2/é.png").info
    assert texts["workflow"] == '{"path": "style.png"}'
    assert tmp_path.name not in str([loaded["ui"], reply, texts, comfy.sent])


@posix_only
def test_only_the_hosts_folders_are_reached(shoot, tmp_path):
    private = save(example("cat", (8, 8)), tmp_path / "private/me.png")
    (tmp_path / "output").mkdir()
    for link in ("input/link", "input/shoot/link", "output/link"):
        (tmp_path / link).symlink_to(private.parent)
    loaded = run("LoadFolder", folder="shoot")["result"]
    assert [photo.name for photo in loaded[1]] == NAMES
    for name in ("../private", "..\\private", str(private.parent), "C:private", "link", "shoot/../../private"):
        for attempt in (lambda n: run("LoadFolder", folder=n), lambda n: saved(*loaded, n)):
            with pytest.raises(WCTError, match="outside"):
                attempt(name)
    (tmp_path / "output/day 2").symlink_to(private.parent)
    assert "outside" in saved(*loaded, "")["text"][1]
    assert files(private.parent) == ["me.png"]


def test_mistakes(shoot, monkeypatch):
    images, photos = run("LoadFolder", folder="shoot")["result"]
    with pytest.raises(WCTError, match="2 images for 3 photos"):
        saved(images[:2], photos)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=90_000))
    for inputs, message in (
        ({"folder": "gone"}, "no folder"),
        ({"skip": 3}, "Lower it"),
        ({}, "room for 1 of these 3"),
    ):
        with pytest.raises(WCTError, match=message):
            run("LoadFolder", **{"folder": "shoot"} | inputs)


def test_a_stock_comfyui_gives_the_same_colours_without_our_codecs(comfy, shared, tmp_path, monkeypatch):
    home = tmp_path / "input/formats"
    home.mkdir(parents=True)
    for pattern in ("*p3.jpg", "adobe*", "cmyk*", "grey*", "tiff*", "pngsuite/basn6a16.png"):
        for path in (shared / "data/formats").glob(pattern):
            shutil.copy(path, home)
    expected = run("LoadFolder", folder="formats")["result"][0]
    for name in ("imagecodecs", "tifffile"):
        monkeypatch.setitem(sys.modules, name, None)
    images, photos = run("LoadFolder", folder="formats")["result"]
    assert len(images) >= 8
    assert all(gap(*pair) < 1.01 * STEP for pair in zip(images, expected, strict=True))
    saved(images, photos, format="tif")
    assert gap(tensor(Image.open(tmp_path / "output/out/adobe_rgb.tif")), images[0]) == 0


def test_without_our_codecs_no_awkward_picture_is_misread_or_called_damaged(shared, monkeypatch):
    def read(path):
        try:
            return as_float(read_picture(path).pixels)
        except WCTError as error:
            return str(error)

    paths = [path for path in (shared / "data/awkward").iterdir() if path.is_file()]
    expected = list(map(read, paths))
    monkeypatch.setitem(sys.modules, "tifffile", None)
    for path, wanted in zip(paths, expected, strict=True):
        found = read(path)
        assert (
            (found == wanted or "needs tifffile" in found) if isinstance(found, str) else gap(found, wanted) < 2 * STEP
        )
