"""Mask files as people make them, and names that are both a word and a file."""

import unicodedata

import pytest
import torch
from helpers import example, files, gap, save, tensor
from PIL import Image, ImageOps

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, load_style, sheet, stylize

PHOTO, CORNER = example("cat", (72, 48)), torch.zeros(1, 48, 72)
CORNER[:, :20, :30] = 1
STYLIZE = "stylize", "--levels", 0, "--style", "udnie"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(PHOTO, tmp_path / "in/a.png")


def painted(mask, photo=PHOTO):
    return stylize(photo, "udnie", levels=0, mask=mask)


def changed(result, photo="in/a.png"):
    upright = ImageOps.exif_transpose(Image.open(photo))
    return (tensor(Image.open(result)) != tensor(upright)).any(-1).float()


@pytest.mark.parametrize("hidden", [0, 1])
@pytest.mark.parametrize("shapes", [(0, 0, 0), (0, 0, 0.35), (0.3, 0.3, 0.3), (1, 1, 1), "two", "photo"])
def test_shapes_on_transparency_are_the_mask(tmp_path, shapes, hidden):
    two = torch.tensor([0, 0, 0.35]) * (torch.arange(72) < 10)[:, None]
    colours = PHOTO if shapes == "photo" else two if shapes == "two" else torch.tensor(shapes)
    rgb = torch.where(CORNER[..., None] > 0, colours, hidden)
    assert painted(save(torch.cat([rgb, CORNER[..., None]], -1), tmp_path / "mask.png")).equal(painted(CORNER))


def test_black_beside_white_is_not_painted_though_a_margin_is_transparent(tmp_path):
    rgba = torch.stack([CORNER, CORNER, CORNER, (torch.arange(72) < 60).expand_as(CORNER)], -1)
    assert painted(save(rgba, tmp_path / "mask.png")).equal(painted(CORNER))


@pytest.mark.parametrize("empty", [torch.zeros(1, 48, 72), torch.tensor([1.0, 1, 1, 0]).expand(1, 48, 72, 4)])
def test_an_empty_mask_file_is_an_error(wct, tmp_path, empty):
    save(empty, tmp_path / "masks/a.png")
    for options in (["--mask", "masks/a.png"], ["--mask", "masks"], ["--within", "masks/a.png", "opacity=0.5"]):
        result = wct(*STYLIZE, *options, "-o", "out", "in")
        assert (result.status > 0, "a.png is empty" in result.err) == (True, True)


def test_but_a_photo_may_have_no_sky_and_a_frame_no_subject(wct, tmp_path):
    wct("select", "in", "sky", "-o", "skies")
    assert not tensor(Image.open("skies/a.png")).any()
    assert wct(*STYLIZE, "--mask", "skies", "-o", "out", "in").status == 0
    save(PHOTO, tmp_path / "in/b.png")
    for name, mask in {"a": CORNER, "b": 0 * CORNER}.items():
        save(mask, tmp_path / f"matte/{name}.png")
    assert wct(*STYLIZE, "--mask", "matte", "--motion", "-o", "frames", "in").status == 0


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_in_the_stored_orientation_is_turned_with_the_photo(wct, tmp_path, orientation):
    (exif := Image.Exif())[274] = orientation
    photo, stored = save(PHOTO, tmp_path / "in/a.png", exif=exif), save(CORNER, tmp_path / "masks/a.png")
    upright = tensor(ImageOps.exif_transpose(Image.open(save(CORNER, tmp_path / "tagged.png", exif=exif))))
    save(PHOTO, tmp_path / "in/b.png")  # of another shape
    save(CORNER, tmp_path / "masks/b.png")
    assert wct(*STYLIZE, "--mask", "masks", "--statistics", "pooled", "-o", "out", "in").status == 0
    assert changed("out/a.png").equal(upright)
    assert len({painted(mask, photo).tobytes() for mask in (stored, CORNER, "tagged.png", upright)}) == 1
    sheets = (sheet(photo, "udnie", way="stylize", levels=0, mask=mask) for mask in (CORNER, upright))
    assert len({each.tobytes() for each in sheets}) == 1
    assert gap(*(load_style(photo, mask=mask).moments[0].mean for mask in (stored, upright))) == 0


def test_a_mask_of_another_shape_is_refused(wct, tmp_path):
    mask = save(CORNER.mT, tmp_path / "tall.png")
    assert "tall.png is 48x72, and the photo is 72x48" in wct(*STYLIZE, "--mask", mask, "-o", "out", "in").err
    node = NODE_CLASS_MAPPINGS["WCTStylize"]().run
    for call in (painted, lambda mask: load_style(PHOTO, mask=mask), lambda mask: node(PHOTO, PHOTO, mask)):
        with pytest.raises(WCTError, match="another shape"):
            call(CORNER[..., :48])
    assert node(PHOTO, PHOTO, torch.zeros(1, 64, 64))[0].equal(node(PHOTO, PHOTO)[0])
    assert not painted(CORNER[:, ::5, ::5]).equal(PHOTO)
    assert stylize(PHOTO, "udnie", levels=0, mask=CORNER, statistics=PHOTO.transpose(1, 2)).shape == PHOTO.shape


@pytest.mark.parametrize("forms", [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_photo_finds_its_mask_however_its_accents_are_stored(wct, tmp_path, forms):
    photo, mask = (unicodedata.normalize(form, "été/café") for form in forms)
    save(PHOTO, tmp_path / f"shoot/{photo}.jpg")
    save(CORNER, tmp_path / f"masks/{mask}.png")
    assert wct(*STYLIZE, "--mask", "masks", "-o", "out", "shoot").status == 0


@pytest.mark.parametrize("option", ["--mask NAME", "--within NAME opacity=0"])
def test_retouched_masks_in_a_folder_named_after_their_word(wct, tmp_path, option):
    def run(name):
        return wct(*STYLIZE, *option.replace("NAME", name).split(), "-o", "out.png", "in/a.png")

    run("subject")
    by_word = changed("out.png")
    wct("select", "in", "subject", "-o", "subject")
    save(CORNER, tmp_path / "subject/a.png")
    for name in ("subject/", "./subject"):
        assert run(name).status == 0
        assert changed("out.png").equal(CORNER if "--mask" in option else 1 - CORNER)
    assert (run("builtin:subject").status, changed("out.png").equal(by_word)) == (0, True)
    result = run("subject")
    assert (result.status, "./subject" in result.err, "builtin:subject" in result.err) == (2, True, True)


@pytest.mark.parametrize(
    ("word", "command"),
    [
        ("udnie", "stylize in --style udnie -o out"),
        ("thick-oil", "brush in --style thick-oil -o out"),
        ("udnie", "stylize in --region sky udnie -o out"),
        ("udnie", "texture udnie -o out.png"),
        ("udnie", "style udnie -o out.safetensors"),
        ("faces", "style in --mask faces -o out.safetensors"),
        ("faces", "paint in --style mosaic --faithful faces -o out"),
        ("faces", "stylize in --style in --style-mask faces -o out"),
        ("faces", "sheet in/a.png --style udnie --mask faces -o out.png"),
        ("pooled", "stylize in --style udnie --statistics pooled -o out"),
        ("0", "stylize in --style udnie --statistics 0 -o out"),
    ],
)
def test_a_bare_word_that_is_also_a_folder_is_refused(wct, tmp_path, word, command):
    save(PHOTO, tmp_path / word / "a.png")
    result = wct(*command.split())
    assert (result.status, f"./{word} " in result.err, f"builtin:{word} " in result.err) == (2, True, True)


def test_both_spellings_of_a_style_and_of_statistics(tmp_path):
    preset, pooled = stylize(PHOTO, "udnie"), stylize(PHOTO, "mosaic", statistics="pooled")
    save(PHOTO.flip(3), tmp_path / "udnie/mine.png")
    save(PHOTO**1.3, tmp_path / "pooled", format="png")
    (tmp_path / "frame").mkdir()  # a default is no one's word
    assert stylize(PHOTO, "builtin:udnie").equal(preset)
    assert all(stylize(PHOTO, own).equal(stylize(PHOTO, "udnie/mine.png")) for own in ("udnie/", "./udnie"))
    assert stylize(PHOTO, "mosaic", statistics="builtin:pooled").equal(pooled)
    assert not stylize(PHOTO, "mosaic", statistics="./pooled").equal(pooled)
    assert stylize(PHOTO, look=stylize("in/a.png", "builtin:udnie")).equal(preset)
    with pytest.raises(WCTError, match=r"Give the file: --style \./udnie"):
        stylize(PHOTO, look=stylize("in/a.png", "udnie/"))
    with pytest.raises(WCTError, match="no built-in style named 'mine'"):
        stylize(PHOTO, "builtin:mine")
    assert sheet(PHOTO[:, :8, :8], way="stylize", levels=0).width


@pytest.mark.parametrize(
    ("options", "written"),
    [
        ("--style udnie builtin:mosaic -o .", ["mosaic/a.png", "udnie/a.png"]),
        ("--style udnie --mask subject -o subject", ["subject/a.png"]),
        ("--style udnie --model compact -o compact", ["compact/a.png"]),
    ],
)
def test_a_command_runs_again_though_it_made_folders_named_after_its_words(
    wct, tmp_path, monkeypatch, options, written
):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    command = "stylize", "../in", "--levels", 0, *options.split()
    assert wct(*command).status == 0
    assert f"0 done, {len(written)} skipped" in wct(*command).err
    assert [name for name in files(tmp_path / "work") if name.endswith(".png")] == written
