"""The ways that lay pieces of the style, `brush` and `paint`, through their public surface."""

import itertools
import pickle
import random

import numpy as np
import pytest
import torch
from helpers import EXACT, STEP, distance, example, files, gap, likeness, noise, random_vgg, save, tensor
from PIL import Image

from comfy_wct import WCTError, blend_styles, brush, load_style, paint, save_style, stylize
from comfy_wct.wct_core.engine import cache
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.painter.atlas import Atlas
from comfy_wct.wct_core.painter.bank import Banks
from comfy_wct.wct_core.transform.methods import METHODS

RED, BLUE, GREEN = torch.tensor([[0.8, 0.15, 0.1], [0.1, 0.2, 0.8], [0.0, 1.0, 0.0]])
UNREFINED, THOROUGH = {brush: {}, paint: {"refine": 0}}, {brush: {"effort": "fine"}, paint: {"refine": 8}}


@pytest.fixture(scope="module", params=[brush, paint], ids=["brush", "paint"])
def way(request):
    return request.param


@pytest.fixture(scope="module")
def style(painting):
    return load_style(painting, **EXACT)


@pytest.fixture(scope="module")
def painted(way, photo, style):
    return way(photo, style, **EXACT)


def stripes(period, colour=RED, side=160, across=True):
    wave = 0.6 + 0.4 * torch.sin(torch.arange(side) * 2 * torch.pi / period)
    picture = (wave[:, None, None] * colour).expand(side, side, 3)
    return ((picture if across else picture.transpose(0, 1))[None] + 0.02 * noise(1, side, side, 3)).clamp(0, 1)


def main_period(picture):
    power = torch.fft.rfft(picture[0].mean(-1), dim=0).abs().square().mean(1)
    return len(picture[0]) / (int(power[6:].argmax()) + 6)


def is_redder(picture):
    return picture[..., 0] > picture[..., 2]


def test_the_result_has_the_styles_motif_at_the_scale_that_is_asked_for(way):
    photo = example("cat", (160, 160))
    for scale in (1, 2):
        result = way(photo, stripes(8), abstraction=1, style_scale=scale)
        assert main_period(result) == pytest.approx(8 * scale, rel=0.15)
    assert main_period(way(photo, stripes(8), abstraction=1, stroke_size=2)) == pytest.approx(16, rel=0.15)


def test_abstraction_leaves_the_photo_step_by_step(way, photo, style):
    kept = [likeness(way(photo, style, abstraction=value), photo, 2) for value in (0, 0.25, 0.5, 0.75, 1)]
    assert all(less < more - 0.01 for more, less in itertools.pairwise(kept))
    assert kept[0] > likeness(stylize(photo, style), photo, 2)


def test_a_faithful_mask_holds_its_part_only(way, photo, style):
    left = torch.zeros(101, 150)
    left[:, :75] = 1
    free, held = (way(photo, style, abstraction=1, faithful=mask) for mask in (None, left))
    gains = [
        likeness(held[:, :, s], photo[:, :, s], 2) - likeness(free[:, :, s], photo[:, :, s], 2)
        for s in (slice(70), slice(90, None))
    ]
    assert gains[0] > 0.15 + max(gains[1], 0)


def test_a_seed_repeats_and_the_global_random_state_is_left_alone(way, photo, painting, painted):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    assert way(photo, painting, **EXACT).equal(painted)
    assert distance(way(photo, painting, seed=1, **EXACT), painted) > 0.01
    assert states() == before


def test_strength_leaves_the_photo_smoothly(way, photo, style, painted):
    assert way(photo, style, strength=0).equal(photo)
    moved = [distance(way(photo, style, strength=value, **EXACT), photo) for value in (0.001, 0.3, 0.7)]
    assert moved[0] < STEP < moved[1] < moved[2] < distance(painted, photo)


def test_kept_colours(way, photo, style, painted):
    def hues(picture):
        return picture - picture.mean(-1, keepdim=True)

    kept = way(photo, style, keep_colors=True)
    assert distance(hues(kept), hues(photo)) < 0.01 < distance(hues(painted), hues(photo)) / 4
    assert distance(kept, photo) > 0.03


@pytest.mark.parametrize("method", [each for each in METHODS if each != "zca"])
def test_the_method_moves_the_query(photo, style, method):
    painted = paint(photo, style, **EXACT)
    assert 0.005 < distance(paint(photo, style, method=method, **EXACT), painted) < 0.3


def test_masks_regions_alpha_and_16_bits(way, photo):
    top, left = torch.zeros(2, 101, 150)
    top[:50], left[:, :60] = 1, 1
    deep = (torch.cat([photo, torch.linspace(0.2, 1, 150).expand(1, 101, 150)[..., None]], -1) * 65535).to(torch.uint16)
    result = way(deep, stripes(8, BLUE), mask=top, regions=[(left, stripes(8, GREEN))])
    assert result.dtype == torch.uint16
    assert len(result.int().unique()) > 2000
    assert result[..., 3].equal(deep[..., 3])
    assert result[:, 50:, 60:].equal(deep[:, 50:, 60:])
    assert result[0, :50, 60:, :3].float().mean((0, 1)).argmax() == 2
    assert result[0, :, :60, :3].float().mean((0, 1)).argmax() == 1


@pytest.mark.parametrize("by", ["mask", "alpha"])
@pytest.mark.parametrize("stroke_size", [1, 3])
def test_nothing_comes_from_the_hidden_part_of_a_style(way, photo, by, stroke_size):
    rows, columns = torch.meshgrid(*[torch.arange(160.0) - 80] * 2, indexing="ij")
    shown = (rows.hypot(columns) < 70) & (rows.hypot(columns) > 12)
    picture = torch.where(shown[..., None], stripes(8), GREEN)
    given = (
        {"style": picture, "style_mask": shown.float()}
        if by == "mask"
        else {"style": torch.cat([picture, shown[None, ..., None]], -1)}
    )
    result = way(photo, abstraction=1, stroke_size=stroke_size, **given)
    assert (result[..., 1] - result[..., 0]).max() < 0.1


def test_the_frame_of_a_scan_is_not_painted_with(way, photo):
    framed = GREEN.expand(1, 200, 200, 3).clone()
    framed[:, 14:-14, 14:-14] = stripes(8, side=172, across=False)
    result = way(photo, framed, abstraction=1, **UNREFINED[way])
    assert (result[..., 1] - result[..., 0]).max() < 0.1


def test_a_grey_style_gives_no_colour_fringes(way, photo, painting):
    result = way(photo, painting.mean(-1, keepdim=True), **THOROUGH[way])
    assert (result.amax(-1) - result.amin(-1)).max() < 2 * STEP


def test_a_pool_draws_on_every_picture_and_a_blend_by_weight(way):
    photo, parts = example("cat", (192, 192)), [stripes(8, RED), stripes(8, BLUE)]
    assert 0.25 < is_redder(way(photo, load_style(torch.cat(parts)), abstraction=1)).float().mean() < 0.75
    # Both parts are grey here, so only their pieces tell them apart.
    parts = [stripes(6, torch.ones(3), across=across) for across in (True, False)]
    for share in (0.2, 0.8):
        options = UNREFINED[way] | ({"medium": "paint"} if way is brush else {})  # or stripes would be hatching
        result = way(photo, blend_styles(parts, [share, 1 - share]), abstraction=1, **options)[0].mean(-1)
        down, across = (
            torch.nn.functional.avg_pool2d(result.diff(dim=axis).abs()[None, :191, :191], 6) for axis in (0, 1)
        )
        assert (down > across).float().mean() == pytest.approx(share, abs=0.15)


def test_a_large_pool_still_paints_in_bounded_memory(photo):
    style = load_style([stripes(8, RED if n // 10 % 2 else BLUE, side=136) for n in range(400)])
    assert style.nbytes <= 384 * 128 * 128 * 4
    assert Banks.of(style, (1024, 1024), 1, Engine.on()).atlas.pixels[0, 0].numel() < 4 << 20
    assert 0.2 < is_redder(paint(photo, style, abstraction=1)).float().mean() < 0.8


def test_frames_pair_with_styles_and_do_not_depend_on_each_other(way, photo):
    frames, styles = torch.cat([photo, photo.flip(2)]), torch.cat([stripes(8, RED), stripes(8, BLUE)])
    assert gap(way(frames, styles, **EXACT)[1:], way(frames[1:], styles[1:], **EXACT)) < STEP
    with pytest.raises(WCTError, match="2 content pictures and 3 styles"):
        way(frames, styles[[0, 1, 1]])


def test_pooled_statistics_keep_a_dark_frame_darker(way, photo, style):
    frames = torch.cat([photo, photo * 0.6])
    own, pooled = (way(frames, style, statistics=kind).mean((1, 2, 3)) for kind in ("frame", "pooled"))
    assert pooled[0] - pooled[1] > own[0] - own[1] + 0.03


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (70, 2), (3, 400), (33, 17)])
def test_tiny_and_thin_pictures_as_photo_and_as_style(way, photo, style, shape):
    odd = example("cat", shape[::-1])
    for content, used in ((odd, style), (photo, odd)):
        result = way(content, used)
        assert result.shape == content.shape
        assert 0.05 < result.mean() < 0.95


def test_a_flat_photo_stays_flat_and_a_flat_style_keeps_the_subject(way, photo, style):
    assert way(1 - 0.003 * noise(1, 64, 80, 3).abs(), style).std((1, 2)).max() < 2 * STEP
    assert likeness(way(photo, torch.full((1, 40, 40, 3), 0.5)), photo) > 0.8


def test_a_style_without_a_picture_borrows_strokes_and_says_so(way, photo, painting):
    wave = load_style("great-wave")
    with pytest.warns(UserWarning, match="'great-wave' has no picture"):
        result = way(photo, wave)
    assert distance(result.mean((1, 2)), wave.moments[0].mean) < 0.08
    assert likeness(result, photo) > 0.6


def test_a_style_file_paints_as_its_picture_does_under_any_model(way, photo, painting, style, painted, tmp_path):
    save_style(style, tmp_path / "own.safetensors")
    assert way(photo, tmp_path / "own.safetensors", **EXACT).equal(painted)
    assert way(photo, pickle.loads(pickle.dumps(style)), **EXACT).equal(painted)
    for levels in ((2, 1), (3,)):
        assert likeness(way(photo, tmp_path / "own.safetensors", model=random_vgg(levels)), photo) > 0.6


def test_a_styles_atlas_is_built_once(photo, painting, monkeypatch, wct, tmp_path):
    built, build = [], Atlas.__init__
    monkeypatch.setattr(Atlas, "__init__", lambda *arguments: built.append(1) or build(*arguments))
    cache.release()
    style = load_style(painting)
    paint(torch.cat([photo, photo]), style)
    paint(photo, style, abstraction=0.8, seed=2)
    assert len(built) == 1
    for name in "abc":
        save(photo, tmp_path / f"in/{name}.png")
    assert (
        wct("paint", tmp_path / "in", "--style", save(painting, tmp_path / "s.png"), "-o", tmp_path / "out").status == 0
    )
    assert len(built) == 2


def test_named_styles_are_kept_within_the_budget_and_the_least_used_goes(photo, monkeypatch, tmp_path):
    built, build = [], Atlas.__init__
    monkeypatch.setattr(Atlas, "__init__", lambda *arguments: built.append(1) or build(*arguments))
    styles = [save(stripes(4 + n, RED, side=128), tmp_path / f"{n}.png") for n in range(10)]

    def builds(numbers, **options):
        built.clear()
        for n in numbers:
            paint(photo[:, :64, :64], styles[n], refine=0, **options)
        return len(built)

    assert builds([*range(10), *range(10)], max_memory="1G") == 10
    save(stripes(3, BLUE, side=128), styles[0])
    assert builds([0], max_memory="1G") == 1
    assert builds([0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0, 9, 0], max_memory="6M") in range(8, 10)
    assert sum(each.nbytes for each in cache._HELD.values()) <= 3 << 20


def test_the_command_is_the_function_and_resumes(photo, painting, wct, tmp_path):
    source, picture, mask = (
        save(each, tmp_path / name) for each, name in ((photo, "in/a.png"), (painting, "s.png"), (photo, "m.png"))
    )
    command = ["paint", tmp_path / "in", "--style", picture, "-o", tmp_path / "out", "--abstraction", 0.7, "--report"]
    assert "1 done" in wct(*command).err
    assert "wct-report.html" in files(tmp_path / "out")
    assert gap(tensor(Image.open(tmp_path / "out/a.png")), tensor(paint(source, picture, abstraction=0.7))) < STEP
    assert "1 skipped" in wct(*command).err
    for change in (["--refine", 0], ["--faithful", mask], ["--style-scale", 2]):
        assert "1 done" in wct(*command, *change).err
    assert "holds a result of `wct paint`" in wct("stylize", *command[1:6]).err
    assert "1 done" in wct("stylize", *command[1:6], "--overwrite").err


def test_progress_rises_to_the_end_and_can_cancel(way, photo, painting):
    heard = []
    way(photo, painting, progress=heard.append)
    assert heard == sorted(heard)
    assert heard[-1] == 1
    assert max(np.diff([0, *heard])) < 0.2

    def cancel(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        way(photo, painting, progress=cancel)


def test_a_setting_of_the_other_way_is_refused(photo, style):
    with pytest.raises(WCTError, match="paint has no setting grain"):
        paint(photo, style, grain=0)
    with pytest.raises(WCTError, match="stylize has no setting abstraction"):
        stylize(photo, style, abstraction=1)


def test_style_scale_on_stylize(photo, painting):
    larger = example("brushwork", (160, 160))
    larger = tensor(
        Image.fromarray((larger[0] * 255).round().byte().numpy()).resize((320, 320), Image.Resampling.LANCZOS)
    )
    scaled = stylize(photo, painting, style_scale=2, **EXACT)
    assert distance(scaled, stylize(photo, larger, **EXACT)) < STEP < distance(scaled, stylize(photo, painting)) / 3
    assert stylize(photo, "udnie", style_scale=2).equal(stylize(photo, "udnie", stroke_size=2))
