"""Tiles and panoramas."""

import pytest
import torch
from films import frames_of, sphere
from helpers import example, likeness, save
from PIL import Image

from comfy_wct import brush, paint, stylize

STYLE = example("brushwork", (192, 192))
PANORAMA = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" GPano:ProjectionType="equirectangular"
GPano:CroppedAreaImageWidthPixels="256" GPano:FullPanoWidthPixels="{}"/></rdf:RDF></x:xmpmeta>"""
each_way = pytest.mark.parametrize("way", [brush, paint, stylize])


def tile(height=224, width=256):
    """A photo that fades, towards its edges, into its own middle."""
    photo = example("cat", (width, height))
    for axis in (1, 2):
        share = (4 - 4 * torch.linspace(-1, 1, photo.shape[axis]).abs() - 0.3).clamp(0, 1)
        photo = photo.roll(photo.shape[axis] // 2, axis).lerp(photo, share.view(-1, *[1] * (3 - axis)))
    return photo


def steps(picture, axis):
    """Between each row or column and the one before it, beside the usual."""
    each = (picture - picture.roll(1, axis)).abs().movedim(axis, 0).flatten(1).mean(1)
    return each / each[1:].mean()


@each_way
@pytest.mark.parametrize("stroke_size", [1, 3], ids=["as painted", "enlarged"])
def test_opposite_edges_meet(way, stroke_size):
    """The tile is rolled, since its own steps are a quarter above the usual at the cat's middle, as at a seam."""
    photo = tile(224 * stroke_size, 256 * stroke_size).roll(-64 * stroke_size, 2)
    result = way(photo, STYLE, wrap="both", stroke_size=stroke_size)
    assert max(steps(result, axis)[0] for axis in (1, 2)) < 1.3


@each_way
@pytest.mark.parametrize("stroke_size", [1, 3], ids=["as painted", "enlarged"])
def test_the_join_leaves_no_calm_or_mirrored_band(way, stroke_size):
    photo = tile(224 * stroke_size, 256 * stroke_size)
    result = way(photo, STYLE, wrap="both", stroke_size=stroke_size)
    assert likeness(result, photo, 8) > 0.6
    for axis in (1, 2):
        assert steps(result, axis)[: 96 * stroke_size].view(8, -1).mean(1).min() > 0.7
        start, end = (each.narrow(axis, 4, 16) for each in (result, result.flip(axis)))
        assert (start - end).abs().mean() > 0.03


@pytest.mark.parametrize(("wrap", "axis"), [("x", 2), ("y", 1)])
def test_one_axis_wraps_alone(wrap, axis):
    result = paint(tile(), STYLE, wrap=wrap)
    assert steps(result, axis)[0] < 1.3 < steps(result, 3 - axis)[0]


@each_way
@pytest.mark.parametrize("size", [(1, 1), (3, 50), (40, 7)])
def test_small_batches_with_masks_and_alpha(way, size):
    photo = torch.cat([tile()[:, : size[0], : size[1]], torch.full((1, *size, 1), 0.5)], -1).repeat(2, 1, 1, 1)
    mask = torch.ones(2, *size) * torch.tensor([0, 1]).view(2, 1, 1)
    result = way(photo, STYLE[:, :64, :64], wrap="both", mask=mask, color_amount=0.5, opacity=0.9)
    assert (result[0].equal(photo[0]), result[1].equal(photo[1]), result[..., 3].unique()) == (True, False, 0.5)


def test_a_panorama_that_turns_stays_closed():
    clip = torch.cat([tile(96, 192).roll(3 * n, 2) for n in range(8)])
    assert steps(paint(clip, STYLE, abstraction=1, motion=True, wrap="x")[4:], 2)[0] < 1.3
    assert steps(paint(clip, STYLE, abstraction=1, motion=True)[:1], 2)[0] > 1.3


@pytest.mark.parametrize(
    ("circle", "flags", "wrap"), [(256, [], "x"), (256, ["--wrap", "none"], "none"), (999, [], "none")]
)
def test_a_panorama_stays_one_and_a_full_one_is_wrapped(wct, tmp_path, circle, flags, wrap):
    photo = save(tile(128), tmp_path / "round.jpg", xmp=PANORAMA.format(circle).encode())
    result = wct("stylize", photo, "--style", "udnie", *flags, "-o", tmp_path / "out.png")
    expected = stylize(photo, "udnie", wrap=wrap).tobytes()
    assert ("note" in result.err, Image.open(tmp_path / "out.png").tobytes() == expected) == (False, True)
    assert flags or stylize(photo, "udnie").tobytes() == expected
    kept = Image.open(tmp_path / "out.png").info["xmp"].decode()
    assert "<GPano:ProjectionType>equirectangular<" in kept
    assert f"<GPano:FullPanoWidthPixels>{circle}<" in kept


def test_a_360_degree_video_is_wrapped(wct, tmp_path):
    clip = sphere(tmp_path / "round.mp4", tile(48, 96).repeat(2, 1, 1, 1))
    for name, flags in {"auto": [], "x": ["--wrap", "x"], "none": ["--wrap", "none"]}.items():
        assert wct("stylize", clip, "--style", "udnie", *flags, "-o", tmp_path / f"{name}.mp4").status == 0
    auto, wrapped, plain = (frames_of(tmp_path / f"{name}.mp4")[0] for name in ("auto", "x", "none"))
    assert (auto.equal(wrapped), auto.equal(plain)) == (True, False)


def test_a_wrap_is_no_part_of_a_look_but_a_mend_keeps_it():
    photo, mask = Image.fromarray((255 * tile(64, 96)[0]).byte().numpy()), torch.zeros(64, 96)
    mask[20:40, :20] = mask[20:40, -20:] = 1
    wrapped = stylize(photo, "udnie", wrap="both")
    assert stylize(photo, look=wrapped).tobytes() == stylize(photo, "udnie").tobytes() != wrapped.tobytes()
    mends = [paint(photo, STYLE, onto=wrapped, mask=mask, **own) for own in ({}, {"wrap": "both"}, {"wrap": "none"})]
    assert mends[0].tobytes() == mends[1].tobytes() != mends[2].tobytes()


def test_a_feather_goes_round():
    photo, mask = tile(), torch.zeros(1, 224, 256)
    mask[..., :80] = 1
    change = (stylize(photo, STYLE, mask=mask, feather=15, wrap="x") - photo).abs().mean((0, 1, 3))
    assert (change[-1] > change[0] / 2, change[128:200].max()) == (True, 0)
