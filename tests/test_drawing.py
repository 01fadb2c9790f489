"""Drawings and prints: flat inks, lines and bare paper."""

import functools

import pretend
import pytest
import torch
import torch.nn.functional as F
from films import pan
from helpers import EXACT, decibels, distance, example, gap, likeness, noise, tensor
from PIL import Image, ImageDraw

from comfy_wct import brush, load_style, paint
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.painter.bank import Banks
from comfy_wct.wct_core.painter.drawing.medium import Medium
from comfy_wct.wct_core.styles.files import preset_path

INKS = [(248, 244, 230), (25, 25, 40), (200, 50, 40), (240, 190, 60), (40, 130, 90), (90, 150, 220)]
PAPER, KEY = torch.tensor(INKS[:2]) / 255
COFFEE = example("coffee", (288, 192))
ROWS, COLUMNS = torch.arange(192)[:, None], torch.arange(288)
RADIUS = ((ROWS - 96) ** 2 + (COLUMNS - 144) ** 2).sqrt()


def discs(outline):
    """A flat style, whose outlines are so many pixels wide."""
    image = Image.new("RGB", (1024, 1024), INKS[0])
    for n in range(9):
        left, top = 30 + 330 * (n % 3), 30 + 330 * (n // 3)
        ImageDraw.Draw(image).ellipse((left, top, left + 300, top + 300), INKS[2 + n % 4], INKS[1], 4 * outline)
    ImageDraw.Draw(image).ellipse((280, 280, 410, 410), INKS[1])
    return tensor(image.reduce(4))


def opened(path, side=1024):
    image = Image.open(path).convert("RGB")
    image.thumbnail((side, side))
    return tensor(image)


def measured(picture):
    pixels = picture[:, : picture.shape[1] // 4 * 4, : picture.shape[2] // 4 * 4].movedim(-1, 1).contiguous()
    return Medium(pixels, torch.ones_like(pixels[:, :1, ::4, ::4]))


@functools.cache
def style(name):
    """Of a preset, a quarter is enough, and is indexed sooner."""
    picture = discs(3) if name == "discs" else opened(preset_path(name))[:, :640, 200:600]
    return load_style(picture, **EXACT)


def near(picture, colour, within=0.06):
    return (picture - colour).abs().amax(-1) < within


def in_inks(picture):
    return float(torch.stack([near(picture, torch.tensor(ink) / 255) for ink in INKS]).any(0).float().mean())


def disc_on(ground, colour):
    return torch.where((RADIUS < 60)[None, ..., None], torch.tensor(colour), torch.tensor(ground))


def test_each_preset_is_of_the_medium_that_its_name_says():
    kinds = {"poster": "flat", "wet-watercolor": "wash", "thick-oil": "paint", "soft-pastel": "paint"}
    kinds |= dict.fromkeys(("pencil", "pen-hatching", "bold-woodcut"), "line")
    media = {name: measured(opened(preset_path(name))) for name in kinds}
    assert {name: each.kind for name, each in media.items()} == kinds
    pencil, pen, woodcut = (media[name] for name in ("pencil", "pen-hatching", "bold-woodcut"))
    assert (pencil.hardness < 0.2, pen.hardness > 0.8, pen.crossed, woodcut.crossed) == (True, True, True, False)


def test_real_prints_and_watercolours_are_told_from_oils(shared):
    kinds = {"tenpozan": "flat", "plum-park": "flat", "melencolia": "line", "young-hare": "wash", "ink-grapes": "wash"}
    kinds |= dict.fromkeys(("venice", "hebuterne", "aristotle", "tahitian-women"), "paint")
    assert {name: measured(opened(shared / f"data/works/{name}.jpg")).kind for name in kinds} == kinds


@pytest.mark.parametrize("width", [0, 2, 4])
def test_the_paper_the_inks_and_the_outline_are_measured(width):
    medium = measured(picture := discs(width))
    assert (medium.kind, medium.outlined, medium.gradation[0]) == ("flat", width > 0, 0)
    assert gap(medium.paper.flatten(), PAPER) < 0.01
    assert 0.5 * near(picture, PAPER).float().mean() < medium.bare <= near(picture, PAPER).float().mean()
    assert len(medium.inks[0]) == len(INKS)
    assert torch.cdist(torch.tensor(INKS) / 255, medium.inks[0]).amin(1).max() < 0.02
    assert not width or medium.width == pytest.approx(width, abs=0.6)


def test_a_series_has_the_styles_inks_and_keeps_its_subjects():
    for photo in (COFFEE, example("cat", (288, 192)), example("astronaut", (240, 240))):
        printed = brush(photo, style("discs"), **EXACT)
        assert in_inks(printed) > 0.75
        assert likeness(printed, photo) > 0.55


@pytest.mark.parametrize("outline", [0, 3])
def test_neighbours_differ_and_are_closed_by_an_outline_if_the_style_has_them(outline):
    photo = disc_on([0.3, 0.6, 0.4], [0.15, 0.42, 0.28]) + 0.02 * noise(1, 192, 288, 3)  # both are nearest to green
    printed = brush(photo.clamp(0, 1), discs(outline), **EXACT)[0]
    inside, outside = printed[RADIUS < 52], printed[RADIUS > 68]
    assert distance(inside[0], outside[0]) > 0.1
    assert all(near(each, each[0]).all() for each in (inside, outside))
    angles = torch.atan2(ROWS - 96.0, COLUMNS - 144.0)[near(printed, KEY, 0.2) & ((RADIUS - 60).abs() < 4)]
    sectors = len((angles.rad2deg() % 360 // 8).unique())
    assert sectors == 45 if outline else sectors < 4


@pytest.mark.parametrize("name", ["wet-watercolor", "pen-hatching", "pencil"])
def test_white_round_a_sitter_stays_paper(name):
    cut_out = example("astronaut", (288, 192)).where((RADIUS < 70)[..., None], 1)
    result = brush(cut_out, name, **EXACT)[0]
    paper = measured(opened(preset_path(name))).paper.flatten()
    assert near(result[RADIUS > 80], paper, 0.04).all()
    assert near(result[RADIUS < 60], paper, 0.04).float().mean() < 0.6


def test_a_pen_makes_tone_of_strokes_and_draws_no_gravel():
    steps = torch.tensor([0.05, 0.25, 0.42, 1]).repeat_interleave(72).expand(1, 192, -1)[..., None].repeat(1, 1, 1, 3)
    steps[:, :, 230:] -= 0.06 * noise(1, 192, 58, 1).abs()
    result = brush(steps, style("pen-hatching"), medium="line", wrap="x", **EXACT)[0, 40:-40].mean(-1)
    bands = [result[:, 72 * n + 16 : 72 * n + 56] for n in range(4)]
    assert (torch.stack([each.mean() for each in bands]).diff() > 0.05).all()
    assert (bands[1].quantile(0.1) < 0.3, bands[1].quantile(0.9) > 0.8) == (True, True)
    assert bands[3].min() > 0.8


def test_a_styles_bare_paper_becomes_a_margin_but_not_in_a_tile():
    photo = COFFEE * 0.6
    framed, tile = (brush(photo, "wet-watercolor", wrap=wrap, **EXACT)[0] for wrap in ("auto", "both"))
    assert (framed[RADIUS > 165] > 0.92).all()
    assert (tile[RADIUS > 165] > 0.92).all(-1).float().mean() < 0.2


def test_medium_overrides_the_guess_and_paint_never_draws(photo, painting):
    oil, painted, flat, line = (brush(photo, painting, medium=each) for each in ("auto", "paint", "flat", "line"))
    assert oil.equal(painted)
    assert min(distance(oil, flat), distance(oil, line), distance(flat, line)) > 0.04
    assert in_inks(brush(COFFEE, style("discs"), medium="paint", **EXACT)) < 0.5
    assert in_inks(paint(COFFEE, style("discs"), **EXACT)) < 0.5


def test_a_print_is_drawn_again_and_not_enlarged():
    large = example("coffee", (1152, 768))
    small = brush(example("coffee", (288, 192)), style("discs"), **EXACT)
    enlarged = F.interpolate(small.movedim(-1, 1), scale_factor=4, mode="bicubic").movedim(1, -1)
    whole, tiled = (brush(large, style("discs"), stroke_size=4, max_memory=each, **EXACT) for each in ("2G", "64M"))
    sharp, blurred = ((each.diff(dim=2).abs().amax(-1) > 0.02).sum() for each in (whole, enlarged))
    assert sharp < blurred / 2  # the pixels that edges take
    assert likeness(whole, enlarged, 16) > 0.85
    assert decibels(whole, tiled) > 45


def test_a_part_of_a_print_is_drawn_in_its_place():
    photo, mask = example("coffee", (576, 384)), torch.zeros(1, 384, 576)
    mask[:, 200:340, 300:500] = 1
    earlier = brush(photo, style("discs"), stroke_size=2, **EXACT)
    again = brush(photo, style("discs"), stroke_size=2, onto=earlier.flip(1), mask=mask, **EXACT)
    assert likeness(*(each[:, 220:320, 320:480] for each in (again, earlier)), 2) > 0.9


def test_outlines_do_not_crawl_with_motion():
    frames = pan(4, size=(192, 128))
    alone, moving = (brush(frames, style("discs"), motion=motion, **EXACT) for motion in (False, True))
    crawl = [distance(each[1:, :, :-3], each[:-1, :, 3:]) for each in (alone, moving)]
    assert crawl[1] < crawl[0] / 4
    assert in_inks(moving[-1]) > 0.9 * in_inks(alone[-1])


@pytest.mark.parametrize("name", ["discs", "pen-hatching", "wet-watercolor"])
def test_a_flat_photo_stays_flat_and_a_tiny_one_is_drawn(name):
    chosen = style(name) if name == "discs" else name
    assert brush(torch.full((1, 64, 96, 3), 0.3), chosen, **EXACT).std((1, 2)).max() < 0.005
    assert all(brush(example("cat", size), chosen, **EXACT).isfinite().all() for size in ((1, 1), (200, 3)))


@pytest.mark.parametrize(("device", "kind"), [("cuda", "flat"), ("mps", "flat"), ("mps", "line"), ("mps", "wash")])
def test_a_gpu_draws_the_same_and_seldom_waits(device, kind, monkeypatch):
    monkeypatch.setattr(Medium, "kind", kind)
    photo, picture = example("astronaut", (192, 192)), discs(3)
    here = brush(photo, picture, stroke_size=2, **EXACT)
    pretend.install_cuda(monkeypatch)
    with pretend.Gpu(device) as gpu:
        options = EXACT | {"device": device}
        chosen, reads = load_style(picture, **options), {}
        for medium in ("auto", "paint", "auto"):
            gpu.waits.clear()
            there, reads[medium] = brush(photo, chosen, stroke_size=2, medium=medium, **options), gpu.waits["reads"]
    assert decibels(here, there) > 30
    assert reads["auto"] <= reads["paint"] + 5


def test_the_size_of_the_strokes_does_not_change_the_medium():
    def medium(scale):
        return Banks.of(style, (1024, 1024), scale, Engine.on("cpu")).atlas.medium.kind

    style = load_style("wet-watercolor")
    assert medium(2) == medium(1) == "wash"
