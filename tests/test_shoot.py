"""A photographer's jobs: choosing a look, dialling it in, masks by name, one look for all, and delivery."""

import io
import json
import shlex
import shutil
import subprocess

import av
import numpy as np
import pytest
import torch
from helpers import EXACT, STEP, distance, example, files, gap, likeness, record, save, tensor
from PIL import Image

from comfy_wct import WCTError, lut, paint, preset_names, save_picture, sheet, stylize
from comfy_wct.wct_core.api import sheets
from comfy_wct.wct_core.images.picture import luma
from comfy_wct.wct_core.images.read import read_picture
from comfy_wct.wct_core.transform.methods import METHODS

SMALL = example("coffee", (72, 48))
LEFT = (torch.arange(72) < 36).float().expand(1, 48, 72)
both = pytest.mark.parametrize("call", [stylize, paint])


@pytest.fixture
def cells(monkeypatch):
    """The pictures and labels of the next sheet."""
    found, draw = [], sheets.sheet
    monkeypatch.setattr(sheets, "sheet", lambda cells, columns: found.extend(cells) or draw(cells, columns))
    return found


@pytest.fixture
def shoot(tmp_path):
    for name in ("cat", "coffee"):
        save(example(name, (72, 48)), tmp_path / f"in/{name}.png")
    return tmp_path / "in"


def test_a_cells_label_can_be_typed_back(wct, shoot, painting, cells, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    style, photo = save(painting, tmp_path / "my style.png"), shoot / "cat.png"
    options = "--style", style, "udnie", "--vary", "color-amount", 0, 0.5, "--seed", 3, "--statistics", "in/coffee.png"
    assert wct("sheet", photo, *options, "-o", tmp_path / "sheet.png").status == 0
    assert [label.split()[0] for _, label in cells] == ["paint", "paint", "stylize", "stylize"]
    for picture, label in cells:
        assert wct(*shlex.split(label), "--overwrite", "-o", tmp_path / "cell.png", photo).status == 0
        assert gap(tensor(picture), tensor(Image.open(tmp_path / "cell.png"))) < 1.01 * STEP
    assert distance(tensor(cells[0][0]), tensor(cells[1][0])) > 0.01


def test_a_sheet_shows_every_preset_and_names_mistakes(cells):
    sheet(SMALL, way="stylize", levels=0)
    shipped = [f"morisot-{name}" for name in ("garden", "self-portrait", "daffodils", "sand")]
    assert [label.split()[2] for _, label in cells] == [*preset_names(), *shipped]
    for options, words in [
        ({"vary": "colour"}, "no setting 'colour'"),
        ({"vary": "seed", "values": ["1,2", "3"]}, "one value of seed or two"),
        ({"vary": "strength", "values": [2]}, "strength is 2"),
        ({"vary": "abstraction", "grain": 0}, "do not go together"),
    ]:
        with pytest.raises(WCTError, match=words):
            sheet(SMALL, "udnie", **options)


@both
def test_a_cell_looks_like_the_full_result(cells, call):
    large, options = example("coffee", (1500, 1000)), {"stroke_size": 3}
    sheet(large, "thick-oil", way=call.__name__, **options)
    full = Image.fromarray(call((large[0] * 255).round().byte(), "thick-oil", **options).numpy())
    assert likeness(tensor(cells[0][0]), tensor(full.resize(cells[0][0].size, Image.LANCZOS))) > 0.97


@both
def test_opacity_and_a_low_strength_lead_to_the_photo(call, painting):
    def result(**options):
        return call(SMALL, painting, **options, **EXACT)

    assert result(opacity=0).equal(SMALL)
    assert gap(result(opacity=0.3), SMALL.lerp(result(), 0.3)) < 1e-5
    assert gap(result(strength=0.001), SMALL) < STEP
    assert gap(result(strength=0.249), result(strength=0.25)) < STEP


@both
def test_color_amount_runs_from_keep_colors_to_the_style(call, painting):
    none, half, full = (call(SMALL, painting, color_amount=each, **EXACT) for each in (0, 0.5, 1))
    assert none.equal(call(SMALL, painting, keep_colors=True, **EXACT))

    def tint(x):
        return x - luma(x.movedim(-1, 1)).movedim(1, -1)

    assert distance(tint(none), tint(SMALL)) < distance(tint(half), tint(SMALL)) < distance(tint(full), tint(SMALL))
    assert distance(tint(half), tint(none + full) / 2) < distance(tint(none), tint(full)) / 5


@both
def test_a_region_is_the_same_painting_laid_on_more_lightly(call, painting):
    whole = call(SMALL, painting, **EXACT)
    light = call(SMALL, painting, regions=[(LEFT, None, {"opacity": 0.4})], **EXACT)
    assert gap(light, whole.lerp(SMALL, 0.6 * LEFT[..., None])) < 1e-5
    weak = call(SMALL, painting, regions=[(LEFT, None, {"strength": 0.4})], **EXACT)
    assert gap(weak, whole.lerp(call(SMALL, painting, strength=0.4, **EXACT), LEFT[..., None])) < 1e-5
    with pytest.raises(WCTError, match="cannot have its own seed"):
        call(SMALL, painting, regions=[(LEFT, None, {"seed": 1})])


def test_masks_are_inverted_and_feathered():
    assert stylize(SMALL, "udnie", mask=LEFT, invert_mask=True).equal(stylize(SMALL, "udnie", mask=1 - LEFT))
    grey, half = torch.full((1, 200, 300, 3), 0.95), (torch.arange(300) < 150).float().expand(200, 300)
    for feather, least, most in ((0, 0, 0), (10, 10, 30)):
        change = (stylize(grey, "udnie", levels=0, mask=half, feather=feather) - grey)[0, 100, :, 0]
        share = change / change[0]
        assert least <= ((share > 0.1) & (share < 0.9)).sum() <= most
        assert share[149:151].mean() == pytest.approx(0.5, abs=0.03)


def test_masks_go_with_photos_by_name(wct, shoot, tmp_path):
    save(LEFT[..., None].expand(-1, -1, -1, 3), shoot / "masks/CAT.tif")
    command = "stylize", shoot, "--style", "udnie", "--mask", shoot / "masks", "-o", tmp_path / "out"
    result = wct(*command)
    assert (result.status, files(tmp_path / "out")) == (1, ["cat.png"])
    assert "coffee.png has no mask" in result.err
    expected = stylize(shoot / "cat.png", "udnie", mask=LEFT)
    assert tensor(Image.open(tmp_path / "out/cat.png")).equal(tensor(expected))
    assert stylize(shoot / "cat.png", "udnie", mask=shoot / "masks").tobytes() == expected.tobytes()
    save(SMALL, shoot / "masks/coffee.png")
    assert "1 done, 1 skipped" in wct(*command).err
    save(SMALL, shoot / "masks/CAT.tif")
    assert "1 done, 1 skipped" in wct(*command).err


def test_a_photo_is_not_its_own_mask(wct, shoot, tmp_path):
    assert (
        "has no mask"
        in wct("stylize", shoot / "cat.png", "--style", "udnie", "--mask", shoot, "-o", tmp_path / "o").err
    )


def test_within_is_a_region(wct, shoot, tmp_path):
    mask = save(LEFT[..., None].expand(-1, -1, -1, 3), tmp_path / "left.png")
    command = "stylize", shoot / "cat.png", "--style", "udnie", "-o", tmp_path / "out.png", "--within", mask
    assert (
        wct(*command, "strength=0.4", "color-amount=0", "--within", mask, "style=mosaic", "invert_mask=true").status
        == 0
    )
    regions = [(LEFT, None, {"strength": 0.4, "color_amount": 0}), (1 - LEFT, "mosaic")]
    assert tensor(Image.open(tmp_path / "out.png")).equal(tensor(stylize(shoot / "cat.png", "udnie", regions=regions)))
    assert "SETTING=VALUE" in wct(*command, "0.4").err


@pytest.mark.parametrize("command", ["stylize", "paint"])
def test_statistics_of_a_chosen_photo_outlast_new_photos(wct, shoot, painting, tmp_path, command):
    style, photo = save(painting, tmp_path / "style.png"), example("coffee", (240, 160))  # more places than channels
    chosen = shutil.copy(save(photo, shoot / "coffee.png"), tmp_path / "chosen.png")
    line = command, shoot, "--style", style, "--statistics", chosen, "-o", tmp_path / "out"
    assert "2 done" in wct(*line).err
    save(photo * 0.5, shoot / "dark.png")
    assert "1 done, 2 skipped" in wct(*line).err
    dark, bright = (tensor(Image.open(tmp_path / f"out/{name}.png")) for name in ("dark", "coffee"))
    call = {"stylize": stylize, "paint": paint}[command]
    assert dark.equal(tensor(call(shoot / "dark.png", style, statistics=chosen)))
    alone = tensor(call(shoot / "dark.png", style))
    assert bright.mean() - dark.mean() > 2 * abs(bright.mean() - alone.mean())
    save(SMALL.flip(3), chosen)
    assert "3 done" in wct(*line).err


def test_the_record_and_the_result_state_their_settings(wct, shoot, tmp_path):
    wct("stylize", shoot, "--style", "udnie", "--strength", 0.6, "--method", "optimal", "-o", tmp_path / "out")
    stated = record(tmp_path / "out")[0]["command"]
    assert stated == read_picture(tmp_path / "out/cat.png").metadata.settings
    assert wct(*shlex.split(stated)[1:], "-o", tmp_path / "again.png", shoot / "cat.png").status == 0
    masked = stylize(shoot / "cat.png", "udnie", mask=LEFT, statistics=shoot / "coffee.png")
    assert b"--mask PICTURE --statistics coffee.png" in masked.info["xmp"]
    save_picture(stylize(shoot / "cat.png", "udnie", strength=0.6, method="optimal"), tmp_path / "python.png")
    assert len({(tmp_path / name).read_bytes() for name in ("out/cat.png", "again.png", "python.png")}) == 1


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs exiftool")
@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp"])
def test_exiftool_finds_the_credits_and_no_place(wct, tmp_path, kind):
    kept = {"EXIF:Artist": "Zoë", "EXIF:Copyright": "© Zoë", "EXIF:LensModel": "50 mm", "EXIF:FNumber": 2.8}
    kept |= {"EXIF:XResolution": 300, "EXIF:YResolution": 300, "XMP:Rating": 4, "XMP:Description": "A <cup> & more"}
    kept |= {"XMP:Subject": "café", "XMP:Creator": "Zoë"}
    given = kept | {
        "IPTC:Headline": "Break",
        "EXIF:GPSLatitude": 48.1,
        "XMP:GPSLatitude": 48.1,
        "EXIF:ResolutionUnit": "inches",
    }
    photo = save(SMALL, tmp_path / "in.jpg")
    subprocess.run(["exiftool", "-q", *(f"-{key}={value}" for key, value in given.items()), photo], check=True)
    wct("stylize", photo, "--style", "udnie", "-o", tmp_path / f"command.{kind}")
    save_picture(stylize(photo, "udnie"), tmp_path / f"python.{kind}")
    for name in ("command", "python"):
        assert (
            subprocess.check_output(["exiftool", "-s3", "-ExifVersion", tmp_path / f"{name}.{kind}"]).strip() == b"0232"
        )
        [tags] = json.loads(subprocess.check_output(["exiftool", "-json", "-G", tmp_path / f"{name}.{kind}"]))
        assert {key: tags.get(key) for key in kept} == kept
        assert tags["XMP:Headline"] == "Break"
        assert "sRGB" in tags["ICC_Profile:ProfileDescription"]
        assert "--style udnie" in tags["XMP:Settings"]
        assert not any("GPS" in key for key in tags)


@pytest.mark.parametrize("opacity", [1, 0.5])
@pytest.mark.parametrize("method", METHODS)
def test_ffmpeg_applies_a_lut_as_level_0_does(wct, shoot, tmp_path, monkeypatch, method, opacity):
    monkeypatch.chdir(tmp_path)
    photo, options = (
        shoot / "coffee.png",
        ("--style", "udnie", "--method", method, "--strength", 0.8, "--opacity", opacity),
    )
    assert wct("lut", photo, *options, "-o", "look.cube").status == 0
    graph, frame = av.filter.Graph(), av.VideoFrame.from_image(Image.open(photo))
    source = graph.add_buffer(width=72, height=48, format="rgb24", time_base=1)
    graph.link_nodes(source, graph.add("lut3d", "look.cube"), graph.add("buffersink")).configure()
    graph.push(frame)
    expected = stylize(photo, "udnie", levels=0, method=method, strength=0.8, opacity=opacity)
    assert gap(tensor(graph.pull().to_image()), tensor(expected)) < 2.01 * STEP
    assert (tmp_path / "look.cube").read_text() == lut(photo, "udnie", method=method, strength=0.8, opacity=opacity)


@both
def test_arrays_and_open_files_go_in_wherever_a_picture_does(call, painting, tmp_path):
    photo, style = save(SMALL, tmp_path / "photo.png"), save(painting, tmp_path / "style.png")
    expected = np.array(call(photo, style, mask=LEFT))
    arrays = [np.array(Image.open(each)) for each in (photo, style)]
    result = call(*arrays, mask=LEFT[0].numpy() > 0)
    assert (type(result), result.dtype) == (np.ndarray, np.uint8)
    assert np.array_equal(result, expected)
    with open(photo, "rb") as file:
        assert np.array_equal(call(file, io.BytesIO(style.read_bytes()), mask=LEFT), expected)
        assert call(file, style, statistics=file).size == (72, 48)
    assert call(arrays[0][::-1, :, 0] / 255, style).shape == (48, 72, 3)
    with open(photo) as text, pytest.raises(WCTError, match="'rb'"):
        call(text, style)
