"""Every layout of a TIFF gives the array that was written, or a message that says what it is."""

import itertools

import numpy as np
import pytest
import tifffile
from helpers import example
from PIL import Image, ImageCms

from comfy_wct import WCTError
from comfy_wct.wct_core.images.picture import as_float
from comfy_wct.wct_core.images.read import read_picture

RGB = example("cat", (40, 24))[0].numpy().astype(np.float64)
ALPHA = np.linspace(0.5, 1, 40)[None, :, None].repeat(24, 0)
LAYOUTS = list(
    itertools.product(("contig", "separate"), "<>", (None, (16, 16)), (None, "lzw", "zlib", "packbits", "zstd"))
)


def stored(values, dtype):
    return values.astype(dtype) if "float" in dtype else (values * np.iinfo(dtype).max).round().astype(dtype)


@pytest.fixture
def read(tmp_path):
    def run(values, **options):
        tifffile.imwrite(tmp_path / "in.tif", values, metadata=None, **options)
        return as_float(read_picture(tmp_path / "in.tif").pixels[0]).numpy()

    return run


@pytest.mark.parametrize("alpha", [None, "unassalpha", "assocalpha", "unspecified"])
@pytest.mark.parametrize("photometric", ["rgb", "minisblack", "miniswhite", "separated"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32", "int16", "int32", "float16", "float32", "float64"])
def test_the_grid_of_layouts(read, dtype, photometric, alpha):
    black = np.full_like(ALPHA, 0.25)
    values, expected = {
        "rgb": (RGB, RGB),
        "minisblack": (RGB[..., :1], RGB[..., [0, 0, 0]]),
        "miniswhite": (1 - RGB[..., :1], RGB[..., [0, 0, 0]]),
        "separated": (np.dstack([1 - RGB, black]), 0.75 * RGB),
    }[photometric]
    if alpha:
        values = np.dstack([values * ALPHA if alpha == "assocalpha" else values, ALPHA])
        expected = expected if alpha == "unspecified" else np.dstack([expected, ALPHA])
    values, step = stored(values, dtype), {"uint8": 1 / 255, "float16": 1 / 1024}.get(dtype, 1 / 32767)
    for planes, order, tile, compression in LAYOUTS:
        laid = values[..., 0] if values.shape[-1] == 1 else values if planes == "contig" else np.moveaxis(values, -1, 0)
        found = read(
            laid,
            photometric=photometric,
            planarconfig=planes if laid.ndim == 3 else None,
            extrasamples=alpha and [alpha],
            byteorder=order,
            tile=tile,
            compression=compression,
        )
        assert found.shape == expected.shape
        assert np.abs(found - expected).max() <= (3 if alpha == "assocalpha" else 1.5) * step


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_odd_depths(tmp_path, bits):
    levels = (RGB[..., 0] * (2**bits - 1)).round().astype(np.uint16)
    packed = np.packbits((levels[..., None] >> np.arange(bits)[::-1] & 1).astype(np.uint8).reshape(24, -1), 1)
    tifffile.imwrite(path := tmp_path / "in.tif", packed, metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(40)
        tiff.pages[0].tags["BitsPerSample"].overwrite(bits)
    assert np.abs(as_float(read_picture(path).pixels)[0, ..., 0].numpy() - levels / (2**bits - 1)).max() < 1e-4


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_lab(read, dtype):
    spaces = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    lab = ImageCms.buildTransform(*spaces, "RGB", "LAB").apply(Image.fromarray(stored(RGB, "uint8")))
    values = np.frombuffer(lab.tobytes(), np.uint8).reshape(RGB.shape).astype(dtype)  # as TIFF has it: a and b signed
    values *= np.array([257, 256, 256] if dtype == "uint16" else 1, dtype)
    assert np.abs(read(values, photometric="cielab") - RGB).max() < 3 / 255


@pytest.mark.parametrize(
    ("mode", "compression"), [("RGB", "jpeg"), ("YCbCr", "jpeg"), ("YCbCr", None), ("1", "group4"), ("P", "tiff_lzw")]
)
def test_what_pillow_writes(tmp_path, mode, compression):
    image = Image.fromarray(stored(RGB, "uint8")).convert(mode)
    image.save(tmp_path / "in.tif", compression=compression)
    found = read_picture(tmp_path / "in.tif").pixels[0].numpy().astype(int)
    assert np.abs(found - np.array(image.convert("RGB"))).mean() < (8 if compression == "jpeg" else 1)


@pytest.mark.parametrize("scale", [1, 257])
def test_a_palette_of_either_depth(read, scale):
    indices, table = stored(RGB[..., 0], "uint8"), np.tile(np.arange(256, dtype=np.uint16) * scale, (3, 1))
    assert np.abs(read(indices, colormap=table) - RGB[..., :1]).max() < 1e-6


def test_a_thumbnail_is_not_taken_for_the_picture(tmp_path):
    with tifffile.TiffWriter(tmp_path / "in.tif", bigtiff=True) as tiff:
        tiff.write(stored(RGB[::4, ::4], "uint8"), subfiletype=1)
        tiff.write(stored(RGB, "uint8"))
    assert read_picture(tmp_path / "in.tif").pixels.shape == (1, 24, 40, 3)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ((RGB * 255).astype(np.float32), {"photometric": "rgb"}, "floats from"),
        (stored(RGB - 0.5, "int16"), {"photometric": "rgb"}, "negative samples"),
        (RGB[..., 0].astype(np.complex64), {}, "64-bit samples"),
        (stored(RGB[..., 0], "uint16"), {"photometric": "cfa"}, "raw developer"),
        (stored(RGB, "uint8"), {"extratags": [(50706, "B", 4, (1, 4, 0, 0))]}, "raw developer"),
    ],
)
def test_what_is_not_read_is_named(read, values, options, message):
    with pytest.raises(WCTError, match=message):
        read(values, **options)
