"""Files that are easily misread, or passed over."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from helpers import example, files, noise, save
from PIL import Image, ImageSequence

from comfy_wct import WCTError, stylize
from comfy_wct.wct_core.images.read import read_picture


def encoded(image, format, **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def with_code_points(format, colour, primaries, transfer):
    image = Image.new("RGB", (16, 16), colour)
    if format == "PNG":
        data, chunk = encoded(image, format), b"cICP" + bytes([primaries, transfer, 0, 1])
        return data[:33] + struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]
    if format == "HEIF":
        pillow_heif.register_heif_opener()
        return encoded(image, format, quality=100, color_primaries=primaries, transfer_characteristics=transfer)
    data = encoded(image, format, quality=100)
    at = data.index(b"colrnclx") + 8
    return data[:at] + struct.pack(">HH", primaries, transfer) + data[at + 4 :]


@pytest.mark.parametrize("format", ["PNG", "AVIF", "HEIF"])
@pytest.mark.parametrize(
    ("stored", "primaries", "transfer", "expected"),
    [
        ((125, 101, 81), 9, 16, (200, 100, 60)),  # PQ
        ((128, 128, 128), 9, 18, (136, 136, 136)),  # HLG
        ((187, 105, 69), 12, 13, (200, 100, 60)),  # Display P3
    ],
)
def test_colour_spaces_that_are_named_by_code_points(format, stored, primaries, transfer, expected):
    picture = read_picture(io.BytesIO(with_code_points(format, stored, primaries, transfer)))
    assert picture.pixels[0, 8, 8].tolist() == pytest.approx(expected, abs=6)
    assert any("HDR" in note for note in picture.notes) == (transfer != 13)


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options):
    data = encoded(Image.fromarray((noise(96, 128, 3) * 60 + 128).clamp(0, 255).byte().numpy()), "JPEG", **options)
    assert read_picture(io.BytesIO(data[:-2])).pixels.equal(read_picture(io.BytesIO(data)).pixels)
    for end in (-40, -900, *[data.rfind(b"\xff\xd3")] * ("restart_marker_rows" in options)):
        with pytest.raises(WCTError, match="cut short"):
            read_picture(io.BytesIO(data[:end]))


def test_other_kinds_are_counted_in_a_folder_and_refused_by_name(wct, tmp_path):
    tiff = save(example("cat", (16, 12)), tmp_path / "in/a.tif").read_bytes()
    for name, data in {"b.NEF": tiff, "c.cr3": b"?", "d.psd": b"8BPS", "e.mp4": b"?", "notes.txt": b"?"}.items():
        (tmp_path / "in" / name).write_bytes(data)
    result = wct("stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "out", "--report")
    counted = "Passed over: 2 camera raw (b.NEF, ...), 1 Photoshop (d.psd), 1 video (e.mp4)."
    assert (result.status, counted in result.err) == (0, True)
    assert counted in (tmp_path / "out/wct-report.html").read_text("utf-8")
    for name, message in (("b.NEF", "raw developer"), ("d.psd", "Photoshop file, which is unsupported")):
        with pytest.raises(WCTError, match=message):
            stylize(tmp_path / "in" / name, "udnie")
    with pytest.warns(UserWarning, match="2 camera raw"):
        stylize(tmp_path / "in/a.tif", tmp_path / "in")


def test_hif_is_heic_and_patterns_are_expanded(wct, tmp_path):
    pillow_heif.register_heif_opener()
    for name in ("a.HIF", "b[1].HIF", "c.heic"):
        save(example("cat", (16, 12)), tmp_path / "in[0]" / name, format="HEIF")
    assert wct("stylize", tmp_path / "in[0]/*.HIF", "--style", "udnie", "-o", tmp_path / "out").status == 0
    assert files(tmp_path / "out") == ["a.HIF", "b[1].HIF"]


@pytest.fixture
def converted(wct, tmp_path):
    def run(suffix, *suffixes, **options):
        frames = [Image.new("RGB", (16, 16), colour) for colour in ("red", "green", "blue")]
        frames[0].save(path := tmp_path / f"0{suffix}", save_all=True, append_images=frames[1:], **options)
        for n, each in enumerate(suffixes, 1):
            source, path = path, tmp_path / f"{n}{each}"
            assert wct("stylize", source, "--style", "udnie", "--strength", 0, "-o", path).status == 0
        return Image.open(path)

    return run


def test_animations_keep_their_frames_plays_and_pace(converted):
    assert converted(".png", ".avif", duration=40).n_frames == 3
    assert np.array(converted(".png", ".png", default_image=True).convert("RGB"))[0, 0].tolist() == [0, 128, 0]
    assert converted(".gif", ".webp", loop=2).info["loop"] == 3
    assert converted(".gif", ".webp", ".gif", loop=2).info["loop"] == 2
    assert "loop" not in converted(".webp", ".gif", loop=1).info
    assert [each.info["duration"] for each in ImageSequence.Iterator(converted(".webp", ".gif", duration=17))] == [
        20
    ] * 3
