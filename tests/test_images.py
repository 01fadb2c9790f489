"""Pictures as people have them, through `wct stylize`. At strength 0 the output is the picture as it was read."""

import io
import struct
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
import torch
from helpers import distance, example, files, record, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps, IptcImagePlugin

from comfy_wct import WCTError, save_picture, stylize
from comfy_wct.wct_core.images import read
from comfy_wct.wct_core.images.metadata import Metadata
from comfy_wct.wct_core.images.picture import as_float

Tag = ExifTags.Base
pillow_heif.register_heif_opener()


@pytest.fixture
def convert(wct, tmp_path):
    def run(source, suffix=".png", *options, strength=0):
        output = tmp_path / f"out{suffix}"
        result = wct(
            "stylize", source, "--style", "udnie", "--strength", strength, "-o", output, "--overwrite", *options
        )
        assert result.status == 0, result.err
        return output

    return run


@pytest.fixture(scope="module")
def cat():
    return Image.fromarray((example("cat", (60, 40))[0] * 255).round().byte().numpy())


def pixels(path):
    return np.array(Image.open(path))


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "CMYK", "RGBA"])
def test_modes(convert, cat, tmp_path, mode):
    image = cat.convert(mode)
    image.save(tmp_path / "in.tif")
    assert (pixels(convert(tmp_path / "in.tif")) == np.array(image.convert("RGBA" if "A" in mode else "RGB"))).all()
    assert stylize(image, image).size == image.size


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic"])
def test_capture_date_and_copyright_are_kept_and_the_place_is_not(convert, cat, tmp_path, suffix):
    exif = Image.Exif()
    exif.update({Tag.Copyright: "© Zoë".encode(), Tag.ExifOffset: {Tag.DateTimeOriginal: "2020:01:02 03:04:05"}})
    exif[ExifTags.IFD.GPSInfo] = {1: "N"}
    cat.save(tmp_path / "in.jpg", exif=exif)
    kept = Image.open(convert(tmp_path / "in.jpg", suffix)).getexif()
    assert kept[Tag.Copyright].encode("latin-1").decode() == "© Zoë"
    assert kept.get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] == "2020:01:02 03:04:05"
    assert not kept.get_ifd(ExifTags.IFD.GPSInfo)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_orientation_is_applied_once(convert, cat, tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    cat.save(source := tmp_path / f"in{suffix}", exif=exif.tobytes())
    output = Image.open(convert(source))
    assert output.size == ((40, 60) if orientation > 4 else (60, 40))
    assert output.tobytes() == ImageOps.exif_transpose(Image.open(io.BytesIO(source.read_bytes()))).tobytes()
    assert Tag.Orientation not in output.getexif()
    assert read.read_picture(source).orientation == orientation
    copy = Image.open(io.BytesIO(source.read_bytes())).copy()
    assert np.array_equal(read.from_pillow(copy).pixels[0], output)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_end_to_end(convert, tmp_path, suffix, channels):
    ramp = np.random.RandomState(0).randint(0, 65536, (32, 48, channels)).astype(np.uint16)
    cv2.imwrite(str(source := tmp_path / f"in{suffix}"), ramp)
    assert (cv2.imread(str(convert(source, suffix)), cv2.IMREAD_UNCHANGED) == ramp).all()
    painted = cv2.imread(str(convert(source, suffix, strength=1)), cv2.IMREAD_UNCHANGED)
    assert len(np.unique(painted[..., 0])) > 1000
    assert (painted[..., 3:] == ramp[..., 3:]).all() or channels == 1


def test_sixteen_bits_are_scaled_to_eight_turned_and_tagged(convert, tmp_path):
    ramp = (np.arange(256, dtype=np.uint16) * 257).reshape(8, 32)
    Image.fromarray(ramp).save(tmp_path / "in.png")
    assert (pixels(convert(tmp_path / "in.png", ".bmp"))[..., 0].ravel() == np.arange(256)).all()
    tags = [(Tag.Orientation, "H", 1, 6, True), (Tag.Copyright, "s", 0, "Someone", True)]
    tifffile.imwrite(tmp_path / "in.tif", np.dstack([ramp] * 3), photometric="rgb", extratags=tags)
    for suffix in (".png", ".tif"):
        output = convert(tmp_path / "in.tif", suffix)
        assert (cv2.imread(str(output), cv2.IMREAD_UNCHANGED)[..., 0] == np.rot90(ramp, -1)).all()
        assert Image.open(output).getexif()[Tag.Copyright] == "Someone"


def test_profiles_are_converted_at_both_depths(convert, wct, cat, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    cat.save(tmp_path / "in.png", icc_profile=swapped)
    tifffile.imwrite(tmp_path / "in.tif", np.array(cat).astype(np.uint16) * 257, photometric="rgb", iccprofile=swapped)
    for name in ("in.png", "in.tif"):
        assert np.abs(pixels(convert(tmp_path / name, ".bmp")).astype(int) - np.array(cat)[..., ::-1]).max() <= 1
    cat.save(tmp_path / "bad.png", icc_profile=b"nonsense")
    assert (
        "profile is unusable" in wct("stylize", tmp_path / "bad.png", "--style", "udnie", "-o", tmp_path / "b.png").err
    )


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_animations_are_done_whole_or_refused(convert, wct, cat, tmp_path, suffix):
    frames = [cat.rotate(angle) for angle in (0, 20, 40)]
    frames[0].save(
        source := tmp_path / f"in{suffix}", save_all=True, append_images=frames[1:], duration=[50, 120, 70], loop=3
    )
    output = Image.open(convert(source, suffix, strength=1))
    output.seek(1)
    output.load()
    assert (output.n_frames, output.info["duration"], output.info["loop"]) == (3, 120, 3)
    result = wct("stylize", source, "--style", "udnie", "-o", tmp_path / "still.jpg")
    assert (result.status, (tmp_path / "still.jpg").exists()) == (1, False)
    assert "3 frames" in result.err
    with pytest.raises(WCTError, match="3 frames"):
        stylize(source, "udnie")


def test_a_multi_picture_jpeg_is_one_photo(convert, cat, tmp_path):
    cat.save(tmp_path / "in.jpg", "MPO", save_all=True, append_images=[cat.rotate(90)])
    assert distance(tensor(Image.open(convert(tmp_path / "in.jpg"))), tensor(cat)) < 0.03


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_page_of_a_tiff_is_written(convert, tmp_path, dtype):
    pages = np.random.RandomState(0).randint(0, np.iinfo(dtype).max, (3, 17, 19, 3)).astype(dtype)
    tifffile.imwrite(tmp_path / "in.tif", pages, photometric="rgb")
    assert (tifffile.imread(convert(tmp_path / "in.tif", ".tif")) == pages).all()


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_stock_comfyui_keeps_sixteen_bits_and_is_told_what_rarer_files_need(convert, tmp_path, monkeypatch, suffix):
    values = np.random.RandomState(0).randint(0, 65536, (17, 19, 4)).astype(np.uint16)
    cv2.imwrite(str(source := tmp_path / f"in{suffix}"), values)
    tifffile.imwrite(tmp_path / "tiles.tif", values, tile=(16, 16), compression="lzw", extrasamples=["unassalpha"])
    tifffile.imwrite(tmp_path / "floats.tif", values[..., :3] / 65535, photometric="rgb")
    for name in ("imagecodecs", "tifffile"):
        monkeypatch.setitem(sys.modules, name, None)
    assert (cv2.imread(str(convert(source, suffix)), cv2.IMREAD_UNCHANGED) == values).all()
    assert (read.read_picture(tmp_path / "tiles.tif").pixels[0].numpy() == values).all()
    with pytest.raises(WCTError, match=rf"floats\.tif.* -m pip install tifffile numpy=={np.__version__}$"):
        stylize(tmp_path / "floats.tif", "udnie")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("declared", "encoding"), [(b"", "cp1252"), (b"\x1c\1\x5a\0\3\x1b%G", "utf-8")])
def test_iptc_as_photoshop_stores_it(convert, cat, tmp_path, order, declared, encoding):
    text = "© Zoë".encode(encoding)
    block = (declared + b"\x1c\2\x74" + struct.pack(">H", len(text)) + text).ljust(32, b"\0")
    tags = [(33723, "I", 8, np.frombuffer(block, f"{order}u4").tolist(), True)]
    tifffile.imwrite(tmp_path / "in.tif", np.array(cat), byteorder=order, extratags=tags)
    for suffix in (".jpg", ".tif"):
        assert IptcImagePlugin.getiptcinfo(Image.open(convert(tmp_path / "in.tif", suffix)))[2, 116].decode() == "© Zoë"


def test_tags_over_others_do_not_contradict_themselves():
    own = Metadata(iptc=((116, "New owner"),))
    other = Metadata(
        {Tag.Copyright: b"Old owner", Tag.Artist: b"Jo"}, iptc=((116, "Old"), (5, "Title")), dpi=(300, 300)
    )
    assert own.over(other) == Metadata({Tag.Artist: b"Jo"}, iptc=((116, "New owner"), (5, "Title")), dpi=(300, 300))


def test_alpha_lost_to_jpeg_is_reported(wct, cat, tmp_path):
    cat = cat.copy()
    cat.putalpha(0)
    cat.save(tmp_path / "in.png")
    assert "laid on white" in wct("stylize", tmp_path / "in.png", "--style", "udnie", "-o", tmp_path / "out.jpg").err
    assert pixels(tmp_path / "out.jpg").min() == 255


def test_every_form_of_a_mask_means_the_same(photo, tmp_path):
    inside = np.zeros((20, 30), np.uint8)
    inside[:, :12] = 1
    palette = Image.fromarray(inside).convert("P")
    palette.putpalette([0, 0, 0, 128, 0, 0])
    grey = Image.fromarray(inside * 255)
    forms = [Image.fromarray(inside), grey, grey.convert("RGB"), grey.convert("1"), palette]
    forms += [Image.fromarray(inside.astype(np.uint16) * 65535), Image.merge("LA", [grey.point(lambda _: 0), grey])]
    expected = stylize(photo, "udnie", mask=torch.from_numpy(inside).bool(), levels=0)
    for form in forms:
        form.save(tmp_path / "mask.png")
        assert stylize(photo, "udnie", mask=tmp_path / "mask.png", levels=0).equal(expected)


def header_only_png(width, height):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )


def test_the_size_limit_is_read_from_the_header(wct, tmp_path):
    def message(width, *options):
        (tmp_path / "big.png").write_bytes(header_only_png(width, 10_000))
        return wct("stylize", tmp_path / "big.png", "--style", "udnie", "-o", tmp_path / "out.png", *options).err

    limit = Image.MAX_IMAGE_PIXELS
    assert "40000x10000, over the limit of 300 megapixels" in message(40_000)
    assert "cut short" in message(20_000)  # 200 megapixels get as far as their missing data
    assert "over the limit of 50 megapixels" in message(20_000, "--max-pixels", "5e7")
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_missing_package_is_named_in_a_command_that_cmd_exe_takes(cat, tmp_path, monkeypatch):
    cat.save(tmp_path / "in.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(sys, "executable", r"C:\Comfy UI\python.exe")
    with pytest.raises(WCTError, match=r"in\.heic") as refusal:
        stylize(tmp_path / "in.heic", "udnie")
    assert str(refusal.value).endswith(r': "C:\Comfy UI\python.exe" -m pip install pillow-heif')


def test_an_old_pillow_is_named_where_it_would_lose_something(cat, tmp_path, monkeypatch):
    for name in ("in.jpg", "in.avif"):
        cat.save(tmp_path / name)
    monkeypatch.setattr("PIL.__version__", "10.4.0")
    message = r'this is 10\.4\.0.* install "Pillow>=11\.3"$'
    for name in ("in.jpg", "in.avif"):
        with pytest.raises(WCTError, match=message):
            stylize(tmp_path / name, "udnie")
    result = stylize(cat, "thick-oil", levels=0)
    with pytest.raises(WCTError, match=message):
        save_picture(result, tmp_path / "out.png")


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"]), st.floats(0, 0.8))
def test_a_cut_file_is_a_clear_error(tmp_path_factory, cat, format, share):
    buffer, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "cut.jpg"
    cat.save(buffer, format)
    path.write_bytes(buffer.getvalue()[: int(share * buffer.tell())])
    with pytest.raises(WCTError, match=r"Cannot read .*cut\.jpg"):
        read.read_picture(path)


def test_names_in_any_script_and_case_with_wrong_or_no_extension(wct, photo, tmp_path):
    names = [
        "写真 (1), [é].PNG",
        "really-a-png.jpg",
        "\udcff.png" if sys.platform == "linux" else "x.png",
        "no-extension",
    ]
    for name in names:
        save(photo[:, :16, :16], tmp_path / "in" / name, format="PNG")
    assert wct("stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "out").status == 0
    assert files(tmp_path / "out") == sorted([*names[:3], "no-extension.png"])
    assert {entry["input"] for entry in record(tmp_path / "out")} == set(names)
    assert "4 skipped" in wct("stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "out").err


def expected_picture(path):
    """By the shortest route through the libraries, as float RGBA."""
    image = Image.open(path)
    if image.mode.startswith("I;16"):
        grey = np.array(image)
        return torch.from_numpy(np.dstack([grey / 65535] * 3 + [grey != image.info.get("transparency", -1)]))
    image = ImageOps.exif_transpose(image)
    alpha = image.convert("RGBA").getchannel("A")
    if path.name == "tbbn0g04.png":  # its white is transparent, which Pillow misses
        alpha = image.point(lambda value: 255 * (value != 255))
    if profile := image.info.get("icc_profile"):
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    return tensor(Image.merge("RGBA", [*image.convert("RGBA").split()[:3], alpha]))[0]


def test_every_reference_format(wct, shared, tmp_path):
    folder = shared / "data/formats"
    paths = [path for path in folder.rglob("*") if path.is_file()]
    for path in paths:
        found, expected = as_float(read.read_picture(path).pixels[0]), expected_picture(path)
        assert (found - expected[..., : found.shape[-1]]).abs().max() < 1.01 / 255, path
        assert found.shape[-1] == 4 or expected[..., 3].min() == 1, path
    assert wct("stylize", folder, "--style", "udnie", "--max-size", 64, "-o", tmp_path).status == 0
    assert files(tmp_path) == sorted(path.relative_to(folder).as_posix() for path in paths)
    # A GIF's identical frames are merged, so its length is the thing to compare.
    assert len({sum(read.read_picture(each / "gif_animated.gif").durations) for each in (folder, tmp_path)}) == 1
