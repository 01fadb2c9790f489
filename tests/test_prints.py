"""Prints: their size, crop, bleed and DPI. At an opacity of 0, a print shows its crop of the photo."""

import json

import pytest
import torch
from helpers import EXAMPLES, STEP, TEMPLATES, distance, example, files, gap, likeness, record, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from stand_in_host import run

from comfy_wct import WCTError, brush, load_style, save_picture, select
from comfy_wct.wct_core.images.read import from_pillow, read_picture
from comfy_wct.wct_core.looks.settings import Settings

SMALL = {"print_size": "2x3in", "dpi": 40}
FLAGS = "--print", "2x3in", "--dpi", 40, "--effort", "draft"


@pytest.fixture(scope="module")
def style(painting):
    return load_style(painting[:, :64, :64])


def row(*places, width=900):
    """Sitters on grey, each 200 wide and 300 high. Their hair runs from about 45 to 150."""
    photo, sitter = torch.full((1, 300, width, 3), 0.6), example("astronaut", (384, 384))[:, :300, 70:270]
    for left in places:
        photo[:, :, left : left + 200] = sitter
    return photo


def faces(picture):
    """The first and the last column of each."""
    columns = torch.nn.functional.pad((select(picture, "faces")[0] > 0.5).any(0).int(), (1, 1))
    return columns.diff().nonzero().view(-1, 2).tolist()


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("50 \u00d7 40 CM", (5906, 4724)),
        ('16"x20"', (6000, 4800)),
        ("16 x 20 inches", (6000, 4800)),
        ("29,7cm x 21cm", (3508, 2480)),
        ("A4 landscape", (3508, 2480)),
    ],
)
def test_usual_spellings_of_a_size(text, size):
    assert Settings(print_size=text).print.size(landscape=False) == size


@given(st.text("0123456789.,x cmin-a", max_size=12) | st.from_regex(r"\A\d{1,7}(\.\d{1,5})?x\d{1,7}(cm|mm|in)\Z"))
def test_a_size_is_refused_or_reads_back_the_same(text):
    try:
        settings = Settings(print_size=text)
        sheet = settings.print
    except WCTError:
        return
    assert Settings(print_size=settings.print_size) == settings
    assert sheet is None or 64 <= sheet.short <= sheet.long <= 3e8 / sheet.short


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--print", "40x50"], "in cm, mm or in"),
        (["--print", "40inx50cm"], "in cm, mm or in"),
        (["--print", "200x300cm"], "Lower dpi to 177"),
        (["--print", "4x5mm"], "too small"),
        (["--print", "40x50cm", "--bleed", "30cm"], "more than half"),
        (["--print", "40x50cm", "--bleed", "3"], "such as 3cm"),
        (["--bleed", "3cm"], "no size yet"),
        (["--dpi", "150"], "no size yet"),
        (["--print", "A4", "--wrap", "x"], "edges cannot meet"),
        (["--print", "A4", "--motion"], "one still picture"),
        (["--print", "20x150cm", "--format", "webp"], "WEBP holds 16383"),
        ([EXAMPLES / "wct-coffee.mp4", "--print", "A4"], "is a video"),
    ],
)
def test_a_print_that_cannot_be_made_is_refused_before_any_work(wct, tmp_path, options, message):
    result = wct("brush", EXAMPLES / "wct-cat.png", *options, "--style", "thick-oil", "-o", tmp_path / "out")
    assert (result.status, message in result.err, files(tmp_path)) == (2, True, [])


def test_the_crop_goes_to_the_sitter_and_takes_the_mask_along(style):
    photo, mask = row(680), torch.zeros(300, 900)
    square = brush(photo, style, print_size="3x3in", dpi=100, opacity=0)
    assert gap(square, photo[:, :, 600:]) < STEP
    mask[:, 800:] = 1
    painted = brush(photo, style, print_size="3x3in", dpi=50, mask=mask, effort="draft")
    changed = (painted - torch.nn.functional.avg_pool2d(square.movedim(-1, 1), 2).movedim(1, -1)).abs()
    assert changed[:, :, :98].mean() < 0.01 < 0.05 < changed[:, :, 102:].mean()


def test_heads_that_do_not_fit_are_all_kept_and_none_stands_twice(style):
    with pytest.warns(UserWarning, match="The heads do not fit"):
        square = brush(row(0, 400, width=600), style, print_size="4x4in", dpi=100, bleed="1in", opacity=0)
    found = faces(square)
    assert (square.shape, len(found)) == ((1, 600, 600, 3), 2)
    assert 110 < found[0][0] < found[1][1] < 490
    rows = (select(square, "faces")[0] > 0.5).any(1).nonzero()
    assert rows.max() - rows.min() < 100


def test_the_bleed_lies_around_the_same_front_and_continues_it(style, photo):
    options = {"print_size": "4x5in", "dpi": 40}
    plain, wide = (brush(photo, style, opacity=0, bleed=bleed, **options) for bleed in ("", "0.5in"))
    assert (plain.shape, wide.shape) == ((1, 160, 200, 3), (1, 200, 240, 3))
    assert distance(wide[:, 20:-20, 20:-20], plain) < 0.02
    painted = brush(photo, style, bleed="0.5in", effort="draft", **options)
    steps = painted.diff(dim=1).abs().mean((0, 2, 3))
    assert steps[19] < 1.5 * steps[20:40].mean()
    assert steps[:15].mean() > 0.5 * steps[20:40].mean()
    assert likeness(painted, wide, 10) > 0.7


def test_orientation_follows_the_photo_unless_it_is_named(style, photo):
    def shape(picture, word=""):
        return brush(picture, style, opacity=0, print_size=f"3x2in{word}", dpi=40).shape[1:3]

    assert shape(photo) == (80, 120)
    assert (
        shape(photo.transpose(1, 2))
        == shape(photo, "-portrait")
        == shape(example("astronaut", (128, 128)))
        == (120, 80)
    )


def test_the_dpi_replaces_the_photos_in_every_format(style, photo, tmp_path):
    image = brush(save(photo, tmp_path / "photo.png", dpi=(72, 72)), style, opacity=0, **SMALL)
    for suffix in ("png", "jpg", "tif", "bmp", "webp", "avif", "heic"):
        save_picture(image, tmp_path / f"print.{suffix}")
        assert read_picture(tmp_path / f"print.{suffix}").metadata.dpi == (40, 40), suffix


def test_a_folder_of_prints_and_their_look(wct, photo, painting, tmp_path):
    save(photo, tmp_path / "in/wide.png")
    save(photo.transpose(1, 2)[..., [0, 1, 2, 0]], tmp_path / "in/tall.png")
    own, out = save(painting[:, :64, :64], tmp_path / "style.png"), tmp_path / "out"
    command = "brush", tmp_path / "in", "--style", own, *FLAGS, "--bleed", "0.25in", "-o", out
    assert "2 done" in wct(*command, "--save-look", tmp_path / "a.look").err
    wide, tall = Image.open(out / "wide.png"), Image.open(out / "tall.png")
    assert (wide.size, tall.size, tall.mode, round(tall.info["dpi"][0])) == ((140, 100), (100, 140), "RGBA", 40)
    assert "--print 2x3in --dpi 40 --bleed 0.25in" in record(out)[0]["command"]
    assert "a print at 40 DPI" in wct(*command, "--dpi", 36).err
    assert brush(photo, look=tmp_path / "a.look", opacity=0).shape == (1, 100, 140, 3)
    assert brush(photo, look=tmp_path / "a.look", opacity=0, print_size="none").shape == photo.shape


def test_a_print_is_mended_with_its_own_crop(style, photo):
    mask, image = torch.zeros(80, 80), Image.fromarray((photo[0] * 255).byte().numpy())
    mask[20:60, 20:60] = 1
    first = brush(image, style, opacity=0, print_size="2x2in", dpi=40)
    crop = json.loads(from_pillow(first).metadata.look)["crop"]
    first.info["xmp"] = first.info["xmp"].replace(json.dumps(crop, separators=",:").encode(), b"[0,1,0,0.6733]")
    mended = tensor(brush(image, style, onto=first, mask=mask))
    assert gap(mended[:, :20], tensor(first)[:, :20]) == 0
    assert (
        distance(mended[:, 30:50, 30:50], tensor(image.crop((0, 0, 101, 101)).resize((80, 80)))[:, 30:50, 30:50]) < 0.01
    )


def test_save_folder_and_wct_run_write_the_dpi(wct, comfy, style, photo, tmp_path):
    [image] = run("Brush", image=photo, style=style, opacity=0.5, effort="draft", **SMALL)
    run("SaveFolder", images=[image], folder=["prints"], format=["tif"])
    changes = "--set", "3.print_size=2x3in", "--set", "3.dpi=40", "--set", "3.opacity=0"
    wct(
        "run",
        TEMPLATES["portrait"],
        save(example("astronaut", (96, 128)), tmp_path / "a.png"),
        *changes,
        "-o",
        tmp_path / "b.png",
    )
    for path, size in ((tmp_path / "output/prints/painting.tif", (120, 80)), (tmp_path / "b.png", (80, 120))):
        assert (Image.open(path).size, read_picture(path).metadata.dpi) == (size, (40, 40))
