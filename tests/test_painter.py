"""Each of the painter's steps and terms does its job. Where a test leaves one out, the picture must get worse."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, ROOT, STEP, distance, example, gap, likeness, noise, random_vgg, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_model, load_style, select, stylize
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.painter import loop, losses, palette, schedules, search
from comfy_wct.wct_core.painter.encoder import hypercolumns
from comfy_wct.wct_core.painter.lots import Lots
from comfy_wct.wct_core.painter.parts import in_common
from comfy_wct.wct_core.transform.moments import Moments

PHOTO, STYLE = example("coffee", (160, 112)), example("brushwork", (160, 160))
RED, BLUE = torch.tensor([[0.8, 0.2, 0.15], [0.15, 0.25, 0.8]])


def node(name, **inputs):
    result = NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(**inputs)
    return result["result"] if isinstance(result, dict) else result


def sketch(photo, style, **inputs):
    return node("Sketch", image=photo, style=style, medium="paint", **inputs)[0]


def coloured(painting):
    return node("Color", features=node("Whiten", features=node("Encode", image=painting)[0])[0])[0]


def detail(picture):
    light = picture.mean(-1)
    return light - F.avg_pool2d(light, 5, 1, 2, count_include_pad=False)


def blobs(cells, side=160, seed=0):
    return F.interpolate(noise(1, 1, cells, cells, seed=seed), size=side, mode="bicubic").movedim(1, -1)


def scaled(path, side):
    (picture := Image.open(path).convert("RGB")).thumbnail((side, side))
    return tensor(picture)


@pytest.fixture(scope="module")
def style():
    return load_style(STYLE, **EXACT)


def test_the_sketch_loses_gravel_and_keeps_a_contour(monkeypatch):
    step = torch.linspace(0, 1, 160).gt(0.5).float().view(1, 1, 160, 1) * 0.4 + 0.3
    photo = (step + 0.05 * blobs(48)).expand(-1, -1, -1, 3)
    drawn = sketch(photo, photo)
    monkeypatch.setattr("comfy_wct.wct_core.painter.sketch.simplified", lambda picture: picture)
    assert detail(drawn)[..., :60].std() < 0.75 * detail(sketch(photo, photo))[..., :60].std()
    assert (drawn[:, :, 82] - drawn[:, :, 77]).mean() > 0.4


def test_the_sketch_has_the_styles_several_colours_and_no_single_tint(monkeypatch):
    def between_them(picture):
        return (picture[..., 0] - picture[..., 2]).abs().lt(0.3).float().mean()

    two = torch.where(blobs(5) > 0, RED, BLUE)
    usual = between_them(sketch(PHOTO, two))
    monkeypatch.setattr(palette, "transport", lambda picture, *_: 0 * picture)
    assert usual < 0.75 * between_them(sketch(PHOTO, two))


def test_a_night_stays_a_night():
    night, pale = 0.25 * PHOTO, 0.6 + 0.4 * STYLE
    assert brush(night, pale).mean() < 0.45 < 0.65 < brush(PHOTO, pale).mean()


def test_the_sky_is_painted_from_the_styles_sky(shared, monkeypatch):
    def share_of_pink(picture):
        return (picture[..., 0] - picture[..., 1])[sky].gt(0.04).float().mean()

    photo = scaled(shared / "data/train/photos/000000013348.jpg", 256)
    style, sky = load_style(scaled(shared / "data/works/olive-pickers.jpg", 320)), select(photo, "sky") > 0.9
    like = share_of_pink(brush(photo, style))  # its sky is pink, and all else is green or grey
    monkeypatch.setattr(schedules, "AREAS", (9, 0.15, 9, 9, 9, 9))
    assert like > max(0.7, share_of_pink(brush(photo, style)) + 0.15)


def test_no_seal_is_copied(shared):
    def red(picture):
        return (picture[..., 0] - picture[..., 1:].amax(-1)).gt(0.3).float().mean()

    picture = scaled(shared / "data/works/fuchun-mountains.jpg", 640)[:, :, :448].clone()
    strokes = F.interpolate(noise(1, 1, 11, 11).gt(0).float(), size=33)[0, 0, ..., None]
    picture[0, 20:59, 30:69] = RED
    picture[0, 23:56, 33:66] = RED.lerp(picture[0, 100, 100], strokes)
    assert red(picture) > 0.003
    assert not red(brush(example("coffee", (384, 256)), picture, abstraction=1, effort="draft"))


@given(st.lists(st.floats(0, 1), min_size=12, max_size=12), st.integers(0, 99))
def test_a_part_that_either_picture_lacks_goes_to_its_stand_in(areas, seed):
    counts = torch.tensor(areas).double().view(2, 6) + 1e-9
    means = noise(2, 6, 3, seed=seed).sigmoid().double()
    common = in_common(*(Moments(count, mean, None) for count, mean in zip(counts, means, strict=True)))
    lacking = (counts / counts.sum(1, keepdim=True)).amin(0) < 1e-3
    assert gap(common.sum(1), torch.ones(6)) < 1e-5
    assert common.min() >= 0
    assert not common[:, lacking & (torch.arange(6) != 1)].any()


def test_colouring_gives_the_query_the_styles_moments(style, monkeypatch):
    def watched(features, sketch, bank, *rest):
        own, wanted = (each.T.cov() for each in (features, bank.features[bank.samples]))
        apart.append(float((own - wanted).norm() / wanted.norm()))
        return matched(features, sketch, bank, *rest)

    matched, apart = loop.matched, []
    monkeypatch.setattr(loop, "matched", watched)
    brush(PHOTO, style, effort="draft")
    monkeypatch.setattr(loop.Painter, "colour", lambda _, painting: replace(painting, whitening=None))
    brush(PHOTO, style, effort="draft")
    assert apart[0] < 0.7 * apart[len(apart) // 2]


def test_strokes_follow_the_nearest_forms(monkeypatch):
    def upright(picture):
        across, down = (picture.mean(-1).diff(dim=axis)[:, :, 40:120].abs().mean() for axis in (2, 1))
        return across / (across + down)

    wave = 0.5 + 0.2 * torch.sin(torch.arange(160) * 1.1).expand(160, 160) + 0.02 * noise(160, 160)
    both = torch.cat([wave[:80], wave.T[:80]]).expand(3, -1, -1).movedim(0, -1)[None]
    posts = (0.6 - 0.4 * (torch.arange(160) % 140 < 20)).view(1, 1, 160, 1).expand(1, 160, 160, 3)
    usual = upright(brush(posts, both, medium="paint"))
    monkeypatch.setattr(schedules, "DIRECTION", 0)
    assert usual > upright(brush(posts, both, medium="paint")) + 0.05


def test_prices_spread_the_matches_and_coherence_makes_pieces():
    def found(dearest, coherence):
        lots, offers = Lots(keys.device, 0), torch.arange(400)
        costs = search.prices(search.bidders(queries, lots), keys, offers, dearest)
        start = search.Matches(torch.zeros(16, 16).long(), 20, 400)
        return search.search(queries, keys, costs, offers, start, torch.full((16, 16), coherence), lots)

    def continuing(matches):
        return (matches.continued((0, 1))[0] == matches.places)[:, :-1].float().mean()

    keys = F.normalize(noise(400, 8), dim=1)
    queries = F.normalize(noise(256, 8, seed=1) + 3 * keys[0], dim=1)
    assert len(found(1.0, 0.0).places.unique()) > 1.5 * len(found(0.0, 0.0).places.unique())
    assert continuing(found(1.0, 1.5)) > 0.2 > 0.05 > continuing(found(1.0, 0.0))


def test_a_piece_that_is_in_use_costs_more(monkeypatch):
    def different():
        start = search.Matches(torch.zeros(16, 16).long(), 20, 400)
        found = search.search(queries, keys, torch.zeros(400), torch.arange(400), start, torch.zeros(16, 16), lots())
        return len(found.places.unique())

    keys, lots = 0.2 * F.normalize(noise(400, 8), dim=1), lambda: Lots(torch.device("cpu"), 0)
    queries = keys[:1].expand(256, -1) * 5
    usual = different()
    monkeypatch.setattr(schedules, "REUSE", 0)
    assert usual > 1.5 * different()


def test_the_first_passes_look_for_the_sketchs_forms(style, monkeypatch):
    usual = likeness(brush(PHOTO, style, abstraction=0.7), PHOTO, 4)
    monkeypatch.setattr(schedules, "SKETCH_SHARE", 0)
    assert usual > likeness(brush(PHOTO, style, abstraction=0.7), PHOTO, 4) + 0.005


def test_abstraction_runs_from_a_faithful_painting_to_a_free_one(style):
    steps = [likeness(brush(PHOTO, style, abstraction=each), PHOTO, 2) for each in (0, 0.3, 0.6, 1)]
    assert all(a > b + 0.01 for a, b in pairwise(steps))


@given(st.integers(1, 9), st.integers(1, 9), st.sampled_from([1, 2, 4]), st.integers(0, 99))
def test_a_piece_stays_whole_on_a_finer_grid(height, width, factor, seed):
    def piece(factor):
        return (
            (torch.arange(height * factor)[:, None] + 3 * factor) * 20 * factor + torch.arange(width * factor) + factor
        )

    finer = search.Matches(piece(1), 20, 400).enlarged(factor, Lots(torch.device("cpu"), seed))
    assert finer.places.equal(piece(factor))
    assert all(each.equal(finer.places) for each in finer.continued(*search.AROUND))


def test_paint_is_opaque_because_each_pixel_takes_the_piece_that_fits(monkeypatch):
    def mixed(picture):
        return (picture[..., 0] - picture[..., 2]).abs().lt(0.3).float().mean()

    two = load_style(torch.where(blobs(12) > 0, RED, BLUE))
    usual = mixed(brush(PHOTO, two, effort="draft", medium="paint"))
    monkeypatch.setattr(schedules, "FIT", 0)
    assert usual < min(0.15, 0.8 * mixed(brush(PHOTO, two, effort="draft", medium="paint")))


@pytest.mark.parametrize("name", ["matching", "content", "tone"])
def test_each_term_ends_lower_the_more_it_counts(style, monkeypatch, name):
    def last(weight):
        monkeypatch.setattr(losses, name, lambda *given: values.append(term(*given)) or weight * values[-1])
        node("Refine", image=matched, steps=8)
        return float(values[-1])

    term, values = getattr(losses, name), []
    matched = node("Match", features=coloured(node("Sketch", image=PHOTO, style=style)[1]))[1]
    assert last(5) < 0.97 * last(0)


def test_brush_descends(style, monkeypatch):
    def fit(picture):
        return float(node("Refine", image=picture, content=PHOTO, style=style, steps=0)[1])

    usual = brush(PHOTO, style)
    monkeypatch.setattr(loop, "descend", lambda picture, *_: picture)
    assert fit(usual) < 0.9 * fit(brush(PHOTO, style))


@pytest.mark.parametrize("model", [load_model(), random_vgg((3,), "zeros")], ids=["compact", "vgg"])
def test_tiles_give_the_features_and_the_gradient_of_the_whole(model):
    picture, found = (example("cat", (264, 144)) + 0.01 * noise(1, 144, 264, 3)).movedim(-1, 1).requires_grad_(), []
    for budget in ("1G", "4M"):
        features = hypercolumns(picture, model, Engine.on(max_memory=budget, **EXACT))
        found.append((features.detach(), *torch.autograd.grad((features * noise(*features.shape)).sum(), picture)))
    for whole, tiled in zip(*found, strict=True):
        assert gap(whole, tiled) < 1e-4 * whole.abs().max()


def test_a_term_of_ones_own(style):
    def greener(picture):
        shapes.add(tuple(picture.shape))
        return -20 * (picture[:, 1] - picture.mean(1)).mean()

    small, shapes = PHOTO[:, :100, :150], set()
    own, usual = (brush(small, style, loss=each).mean((0, 1, 2)) for each in (greener, None))
    assert own[1] - own.mean() > usual[1] - usual.mean() + 0.01
    assert shapes == {(1, 3, 25, 38), (1, 3, 50, 75), (1, 3, 100, 150)}
    for way, loss in ((brush, lambda _: 1.0), (brush, lambda picture: picture), (brush, "x"), (stylize, greener)):
        with pytest.raises(WCTError, match="loss"):
            way(small, style, loss=loss)


def test_the_template_of_steps_gives_brushs_picture(wct, tmp_path):
    template, photo = ROOT / "workflows/more/paint-in-steps.json", save(PHOTO, tmp_path / "photo.png")
    [name] = (
        x["widgets_values"][0] for x in json.loads(template.read_text("utf-8"))["nodes"] if "LoadStyle" in x["type"]
    )
    assert wct("run", template, photo, "-o", tmp_path / "out.png").status == 0
    assert gap(tensor(Image.open(tmp_path / "out.png")), tensor(brush(photo, name))) < STEP


def test_a_wired_painting_takes_a_batch_a_mask_and_print_size(style):
    photos, left = torch.cat([PHOTO, PHOTO.flip(1)]), (torch.arange(160) < 80).float().expand(1, 112, 160)
    options = {"faithful": left, "stroke_size": 2, "abstraction": 0.8, "seed": 3}
    with torch.inference_mode():
        _, painting = node("Sketch", image=photos, style=style, **options)
        for each in schedules.QUICK:
            picture, before, after, painting = node(
                "Refine", image=node("Match", features=coloured(painting))[1], steps=each.steps
            )
            assert after < before if each.steps else after == before
    assert distance(picture, brush(photos, style, **options)) < STEP


def test_steps_that_are_wired_wrongly_say_how_to_wire_them(style):
    _, painting = node("Sketch", image=PHOTO[:, :32, :32], style=style)
    [features], [plain] = (node("Encode", image=each) for each in (painting, PHOTO[:, :32, :32]))
    for name, inputs, message in (
        ("Refine", {"image": painting}, "Match before Refine"),
        ("Color", {"features": features}, "not whitened"),
        ("Color", {"features": features, "style": style}, "takes no style"),
        ("Decode", {"features": features}, "Only Whiten, Color and Match"),
        ("Match", {"features": plain}, "Connect the input style"),
        ("Refine", {"image": PHOTO, "style": style}, "Connect the input content"),
    ):
        with pytest.raises(WCTError, match=message):
            node(name, **inputs)
    with pytest.raises(WCTError, match="did not begin at a Sketch"):
        node("Encode", image=node("Refine", image=PHOTO, content=PHOTO, style=style, steps=0)[3])


def test_a_size_that_cannot_fit_is_refused_at_once(style, monkeypatch):
    monkeypatch.setattr("comfy_wct.wct_core.pipeline.ways.brush.free_memory", lambda: 1 << 29)
    with pytest.raises(WCTError, match="2048x1200 pixels takes about 1 GB"):
        brush(example("coffee", (2048, 1200)), style, stroke_size=0, **EXACT)
