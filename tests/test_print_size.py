"""Painting's machinery: tiles, print size and textures."""

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, STEP, example, gap, likeness, noise, tensor
from hypothesis import given
from hypothesis import strategies as st

from comfy_wct import NODE_CLASS_MAPPINGS, brush, load_style, paint, save_style, stylize, texture
from comfy_wct.wct_core.engine.fields import Stored, Window, pooled
from comfy_wct.wct_core.engine.local import blurred, stretched
from comfy_wct.wct_core.pipeline.seamless import quilted

CPU = torch.device("cpu")


def fine_detail(picture):
    light = picture.mean(-1)
    return float((light[:, 1:-1, 1:-1] - F.avg_pool2d(light, 3, 1)).std())


@given(st.integers(1, 50), st.integers(1, 50), st.data())
def test_a_tile_of_a_local_field_holds_what_the_whole_does(height, width, data):
    source = Stored(noise(1, 3, height, width), CPU)
    top, left = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    window = Window(
        slice(0, 1), top, data.draw(st.integers(top + 1, height)), left, data.draw(st.integers(left + 1, width))
    )
    for field in (blurred(source, 3), stretched(pooled(source, 4), 4, source.size)):
        assert gap(field.read(window), window.cut(field.read_all())) < 1e-5


def test_a_small_budget_gives_the_same_painting(painting):
    photo, style = example("cat", (203, 157)), load_style(painting, **EXACT)
    whole, tiled = (paint(photo, style, max_memory=budget, refine=2, **EXACT) for budget in ("2G", "24M"))
    # Rounding can tip the choice between two pieces that serve equally well.
    assert ((whole - tiled).abs().amax(-1) > STEP).float().mean() < 0.02


@pytest.mark.parametrize("scale", [1, 1 / 3], ids=["finer brushwork", "the style's own pixels"])
def test_an_enlarged_painting_is_its_preview_but_crisp(scale):
    photo, style = example("coffee", (450, 300)), load_style(example("brushwork"))
    large = paint(photo, style, stroke_size=3, style_scale=scale)
    preview = F.interpolate(large.movedim(-1, 1), (100, 150), mode="bicubic", antialias=True)
    assert fine_detail(large) > 1.8 * fine_detail(F.interpolate(preview, (300, 450), mode="bicubic").movedim(1, -1))
    assert likeness(large, photo, 12) > 0.8
    colour = large - large.mean(-1, keepdim=True)
    assert fine_detail(colour[..., :1]) < fine_detail(large) / 3


def test_a_large_style_keeps_its_resolution_in_a_file(tmp_path):
    style = load_style(example("brushwork", (1400, 1100)))
    save_style(style, tmp_path / "large.safetensors")
    [pool] = load_style(tmp_path / "large.safetensors").sources
    assert pool.pictures[0].shape[0] < 1000
    assert pool.originals[0].shape == (1100, 1400, 4)
    assert pool.originals[0].equal(style.sources[0].originals[0])


@pytest.mark.parametrize("options", [{}, {"strokes": True}, {"strokes": True, "stroke_size": 1.7}], ids=str)
def test_a_seamless_texture_has_no_step_at_its_border(painting, options):
    def steps(seamless):
        picture = tensor(texture(painting, 150, 130, seamless=seamless, **options))[0]
        assert picture.shape == (130, 150, 3)
        return [(picture - picture.roll(1, axis)).abs().mean((1 - axis, 2)) for axis in (0, 1)]

    assert all(each[0] <= each[1:].max() for each in steps(True))
    assert all(each[0] > each[1:].max() for each in steps(False))


@given(st.integers(1, 20), st.integers(1, 20), st.integers(1, 12))
def test_quilting_leaves_a_picture_that_already_repeats_as_it_is(height, width, overlap):
    tile = noise(height, width, 3)
    longer = tile[torch.arange(height + overlap) % height][:, torch.arange(width + overlap) % width]
    assert gap(quilted(longer, (height, width)), tile) < 1e-6


@pytest.mark.parametrize("steps", [1, 2])
def test_refine_is_never_worse_than_its_input(painting, steps):
    refine, photo = NODE_CLASS_MAPPINGS["WCTRefine"]().run, example("cat", (96, 64))
    good = refine(stylize(photo, painting), photo, painting, 12)["result"][0]
    picture, before, after, _ = refine(good, photo, painting, steps)["result"]
    assert after <= before
    assert refine(picture, photo, painting, 0)["result"][1] == pytest.approx(after, rel=1e-3)


def test_integers_are_small_enough_for_apples_gpus_to_divide(painting):
    largest = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            if function.__name__ in ("__floordiv__", "remainder") and not arguments[0].is_floating_point():
                largest.append(int(arguments[0].max()))
            return function(*arguments, **options or {})

    with Watching():
        brush(example("cat", (64, 48)), painting, effort="draft")
    assert 0 < max(largest) < 1 << 23
