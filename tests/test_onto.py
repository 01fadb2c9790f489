"""Repainting a part of an earlier result."""

import numpy as np
import pytest
import torch
from helpers import distance, example, files, save, tensor
from PIL import Image
from PIL.ExifTags import Base
from torch.utils.flop_counter import FlopCounterMode

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_style, paint, stylize

PHOTO, STYLE = example("coffee", (288, 192)), example("brushwork", (192, 192))
each_way = pytest.mark.parametrize("way", [brush, paint])


def square(top, left, side, size=(192, 288)):
    mask = torch.zeros(1, *size)
    mask[:, top : top + side, left : left + side] = 1
    return mask


MASK = square(30, 180, 72)
INSIDE = MASK > 0


@pytest.fixture(scope="module")
def earlier():
    return {way: way(PHOTO, STYLE) for way in (brush, paint)}


@each_way
@pytest.mark.parametrize("change", [{"seed": 3}, {"abstraction": 1}, {"faithful": MASK}, {"wrap": "both"}])
def test_only_the_part_changes_and_it_keeps_the_palette(earlier, way, change):
    old, new = earlier[way], way(PHOTO, STYLE, onto=earlier[way], mask=MASK, **change)
    assert new[~INSIDE].equal(old[~INSIDE])
    assert distance(new[INSIDE], old[INSIDE]) > 0.015
    alone = way(PHOTO, STYLE, mask=MASK)
    assert distance(*(x[INSIDE].mean(0) for x in (new, old))) < distance(*(x[INSIDE].mean(0) for x in (alone, old))) / 2


@each_way
def test_another_style_takes_the_palette_too_and_leaves_no_step(earlier, way):
    old, other = earlier[way], STYLE.transpose(1, 2) * torch.tensor([1, 0.6, 0.2])
    new, whole = way(PHOTO, other, onto=old, mask=MASK), way(PHOTO, other)
    assert distance(*(x[INSIDE].mean(0) for x in (new, old))) < distance(*(x[INSIDE].mean(0) for x in (whole, old))) / 2
    before, now = (x[0, 30:102].diff(dim=1).abs().mean((0, 2))[[179, 251]].mean() for x in (old, new))
    assert now < 1.1 * before


@each_way
def test_a_blot_goes_though_its_mask_is_tight_or_tiny(earlier, way):
    for mask in (square(60, 220, 32), square(60, 220, 3)):
        blotted = earlier[way].lerp(torch.tensor([1.0, 0, 1]), mask[..., None])
        mended, clean = (way(PHOTO, STYLE, onto=each, mask=mask, seed=1) for each in (blotted, earlier[way]))
        left, whole = (distance(*(x[mask > 0].mean(0) for x in (each, clean))) for each in (mended, blotted))
        assert left < whole / 3


def test_an_amount_brings_the_photo_back(earlier):
    old, core = earlier[brush], square(46, 196, 40) > 0
    assert brush(PHOTO, STYLE, onto=old, mask=MASK, opacity=0)[INSIDE] == pytest.approx(PHOTO[INSIDE], abs=1e-6)
    own = brush(PHOTO, STYLE, onto=old, mask=MASK, keep_colors=True)
    hues = [(x - x.mean(-1, keepdim=True))[core] for x in (own, old, PHOTO)]
    assert distance(hues[0], hues[2]) < distance(hues[1], hues[2]) / 2


@pytest.mark.parametrize("seed", range(6))
def test_any_mask_leaves_the_rest_exactly(seed):
    rng = np.random.RandomState(seed)
    size, dtype = [int(n) for n in rng.randint(1, 90, 2)], [torch.uint8, torch.uint16][seed % 2]
    photo, old = (torch.from_numpy(rng.randint(256, size=(1, *size, n))).to(dtype) for n in (3, 3 + seed % 3 // 2))
    mask = square(rng.randint(size[0]), rng.randint(size[1]), rng.randint(1, 40), size)
    options = {"stroke_size": [1, 3, 0.5][seed % 3], "max_memory": "4M"}
    new = [brush, paint][seed // 3](photo, STYLE[:, :64, :64], onto=old, mask=mask, **options)
    assert new.dtype == dtype
    assert new.int()[mask == 0].equal(old.int()[mask == 0])
    assert new.int()[..., 3:].equal(old.int()[..., 3:])


def test_a_small_part_is_a_small_share_of_the_arithmetic():
    photo, style, counts = example("coffee", (640, 480)), load_style(STYLE), []
    old = brush(photo, style)
    for options in ({}, {"onto": old, "mask": square(200, 200, 60, (480, 640))}):
        with FlopCounterMode(display=False) as counter:
            brush(photo, style, **options)
        counts.append(counter.get_total_flops())
    assert counts[1] < counts[0] / 2


def test_a_result_gives_its_look_and_its_size(wct, tmp_path):
    photo, mask = save(PHOTO, tmp_path / "photo.png"), save(MASK, tmp_path / "mask.png")
    wct("brush", photo, "--style", "night-swirls", "--effort", "draft", "--max-size", 144, "-o", tmp_path / "old.png")
    part = photo, "--onto", tmp_path / "old.png", "--mask", mask, "--seed", 2
    assert wct("brush", *part, "-o", tmp_path / "new.png").status == 0
    wct("brush", *part, "--look", tmp_path / "old.png", "-o", tmp_path / "same.png")
    wct("brush", *part, "--style", "night-swirls", "-o", tmp_path / "typed.png")
    old, new, *others = (tensor(Image.open(tmp_path / f"{name}.png")) for name in ("old", "new", "same", "typed"))
    assert all(new.equal(each) for each in others)
    assert (new[:, :, :88].equal(old[:, :, :88]), new.equal(old)) == (True, False)
    assert wct("brush", *part, "--within", mask, "opacity=0.5", "-o", tmp_path / "within.png").status == 0
    assert "one of the inputs" in wct("brush", *part, "--overwrite", "-o", tmp_path / "old.png").err


def test_a_folder_is_repainted_by_name_and_again_when_a_result_changes(wct, tmp_path, earlier):
    for name in "ab":
        save(PHOTO, tmp_path / f"in/{name}.jpg")
        save(earlier[paint if name == "a" else brush], tmp_path / f"old/{name}.png")
    options = "--style", "thick-oil", "--mask", save(MASK, tmp_path / "mask.png"), "--format", "png"
    command = "paint", tmp_path / "in", *options, "-o", tmp_path / "new", "--onto"
    assert "2 done" in wct(*command, tmp_path / "old").err
    save(PHOTO, tmp_path / "old/b.png")
    assert "1 done, 1 skipped" in wct(*command, tmp_path / "old").err
    for name in files(tmp_path / "new"):
        new, old = (tensor(Image.open(tmp_path / each / name)) for each in ("new", "old"))
        assert new[~INSIDE].equal(old[~INSIDE])
    assert "is one result" in wct(*command, tmp_path / "old/a.png").err


def test_the_node_does_the_same(earlier):
    inputs = {"onto": earlier[brush], "mask": MASK, "seed": 1, "opacity": 0.5}
    [result] = NODE_CLASS_MAPPINGS["WCTBrush"]().run(image=PHOTO, style=STYLE, **inputs)
    assert result.equal(brush(PHOTO, STYLE, **inputs))


@pytest.mark.parametrize(
    ("way", "options", "message"),
    [
        (brush, {"onto": PHOTO[:, :, :280], "mask": MASK}, "280x192.*288x192"),
        (brush, {"onto": PHOTO}, "no mask says which"),
        (brush, {"onto": PHOTO.repeat(2, 1, 1, 1), "mask": MASK}, "2 earlier results"),
        (paint, {"onto": PHOTO, "mask": MASK, "motion": True}, "still pictures"),
        (stylize, {"onto": PHOTO, "mask": MASK}, "use brush or paint"),
    ],
)
def test_refusals(way, options, message):
    with pytest.raises(WCTError, match=message):
        way(PHOTO, "thick-oil", **options)


def test_an_empty_mask_gets_a_note(earlier):
    with pytest.warns(UserWarning, match="nothing was repainted"):
        assert brush(PHOTO, STYLE, onto=earlier[brush], mask=0 * MASK).equal(earlier[brush])


@pytest.fixture
def painted(wct, tmp_path, monkeypatch):
    """old.png is a painting of photo.png."""
    monkeypatch.chdir(tmp_path)
    save(MASK, tmp_path / "mask.png")
    save(STYLE[:, :64, :64], tmp_path / "style.png")
    exif = Image.Exif()
    exif.update({Base.Artist: "Ann", Base.Copyright: "Of the photo"})
    wct(
        "stylize", save(PHOTO, tmp_path / "photo.png", exif=exif), "--style", "udnie", "--max-size", 96, "-o", "old.png"
    )
    return "--style", "style.png", "--mask", "mask.png", "--onto", "old.png", "-o", "new.png"


def test_the_title_and_the_copyright_of_the_painting_stay(wct, painted):
    (exif := Image.Exif()).update({Base.ImageDescription: "Break", Base.Copyright: "Of the painting"})
    Image.open("old.png").copy().save("old.png", exif=exif)
    assert wct("paint", "photo.png", *painted).status == 0
    for result in (Image.open("new.png"), paint("photo.png", "style.png", mask=MASK, onto=Image.open("old.png"))):
        tags = map(result.getexif().get, (Base.ImageDescription, Base.Copyright, Base.Artist))
        assert list(tags) == ["Break", "Of the painting", "Ann"]


def test_the_painting_of_another_photo_is_refused(wct, painted, tmp_path):
    assert str(tmp_path).encode() not in (tmp_path / "old.png").read_bytes()
    for other in (example("cat", (288, 192)), PHOTO.flip(2)):
        result = wct("paint", save(other, tmp_path / "elsewhere/photo.png"), *painted)
        assert "old.png was painted from another photo" in result.err
        assert not (tmp_path / "new.png").exists()
        with pytest.raises(WCTError, match="painted from another photo"):
            paint(other, STYLE, mask=MASK, onto=stylize("photo.png", "udnie", levels=0))
    retouched = (PHOTO * torch.tensor([0.9, 1, 0.8])).lerp(torch.full((3,), 0.4), square(20, 20, 20)[..., None])
    assert wct("paint", save(retouched, tmp_path / "export.jpg", quality=60), *painted).status == 0


def test_the_mended_part_is_no_part_of_the_look(painted):
    mended = paint("photo.png", "thick-oil", mask=MASK, onto="old.png", style_scale=0.25)
    small = PHOTO[:, :48, :48]
    assert paint(small, look=mended).equal(paint(small, "thick-oil", style_scale=0.25))
