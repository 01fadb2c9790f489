"""The tiled engine equals the plain network, at any budget."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, STEP, example, gap, noise, random_vgg
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from comfy_wct import load_model, load_style, stylize
from comfy_wct.wct_core.engine import cache
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.engine.fields import Window
from comfy_wct.wct_core.engine.kernels import Kernel
from comfy_wct.wct_core.steps.canvas import Canvas
from comfy_wct.wct_core.steps.features import decode, encode
from comfy_wct.wct_core.steps.pixels import Pixels

MODELS = {"compact": load_model(), "li": random_vgg((3,)), "paper": random_vgg((3,), "zeros", transposed=True)}


@pytest.fixture(scope="module")
def halves():
    picture = example("cat", (203, 157))
    picture[:, :, :100] = 0.6
    return picture


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("budget", ["1M", "1G"])
def test_the_engine_equals_the_network(name, budget):
    model, picture, engine = MODELS[name], example("cat", (72, 56)), Engine.on(max_memory=budget, **EXACT)
    level = model.levels[0]
    features = encode(model, Canvas.of(Pixels(picture), None, 1, engine), level, engine)
    plain = model.network.encode(picture.movedim(-1, 1), level)[-1]
    assert gap(features.applied().read_all(), plain) < 1e-4
    assert gap(decode(features, engine).picture.read_all(), model.network.decode(plain, level)) < 1e-4


@pytest.mark.parametrize("padding", ["zeros", "reflect", "replicate"])
def test_the_fused_upsampling_is_upsampling_then_convolving(padding):
    unit, x = random_vgg((2,), padding).network.decoder["2"][1], noise(1, 64, 5, 7)
    doubled = F.pad(F.interpolate(x, scale_factor=2), (1, 1, 1, 1), padding.replace("zeros", "constant"))
    assert gap(unit(x), F.conv2d(doubled, unit.weight, unit.bias).relu()) < 1e-4


@given(st.sampled_from(list(MODELS)), st.integers(1, 30), st.integers(1, 30), st.data())
def test_any_window_is_a_cut_of_the_whole(name, height, width, data):
    model, engine = MODELS[name], Engine.on(**EXACT)
    engine.budget = 0  # nothing is stored, so every layer is read by windows
    canvas = Canvas.of(Pixels(noise(1, height, width, 3).sigmoid()), None, 1, engine)
    field = decode(encode(model, canvas, model.levels[0], engine), engine).picture
    top, left = data.draw(st.integers(0, height - 1)), data.draw(st.integers(0, width - 1))
    window = Window(
        slice(0, 1), top, data.draw(st.integers(top + 1, height)), left, data.draw(st.integers(left + 1, width))
    )
    assert field.read_all().shape == (1, 3, height, width)
    assert gap(field.read(window), window.cut(field.read_all())) < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"chain": "cascade"},
        {"stroke_size": 1.7},
        {"stroke_size": 0.8, "levels": "2,1"},
        {"photo": True, "keep_colors": True},
    ],
)
@pytest.mark.parametrize("masked", [False, True])
def test_tiled_equals_untiled(halves, painting, options, masked, monkeypatch):
    options = {**options, **EXACT, "mask": torch.linspace(-0.3, 1.3, 40).clamp(0, 1).expand(30, 40) if masked else None}
    calls, call = [], Kernel.__call__
    monkeypatch.setattr(Kernel, "__call__", lambda self, x, relu: calls.append(1) or call(self, x, relu))
    untiled, few = stylize(halves, painting, **options), len(calls)
    cache._HELD.clear()  # the style is tiled too
    assert gap(stylize(halves, painting, max_memory="3M", **options), untiled) < STEP
    assert len(calls) - few > 2 * few


def test_a_huge_style_is_tiled_too(photo):
    style = example("brushwork", (400, 300))
    assert (
        gap(stylize(photo, style, max_memory="6M", **EXACT), stylize(photo, load_style(style, **EXACT), **EXACT)) < STEP
    )


class Allocations(TorchDispatchMode):
    """The most bytes that the results of torch's operations, and the engine's own buffers, held at one time."""

    def __init__(self):
        super().__init__()
        self.alive, self.peak = {}, 0

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        result = operation(*arguments, **keywords or {})
        self.alive = {key: entry for key, entry in self.alive.items() if not entry[0].expired()}
        for storage in (each.untyped_storage() for each in tree_leaves(result) if isinstance(each, torch.Tensor)):
            self.alive[storage.data_ptr()] = StorageWeakRef(storage), storage.nbytes()
        self.peak = max(self.peak, sum(size for _, size in self.alive.values()))
        return result


def test_all_that_is_alive_at_once_fits_the_budget():
    picture, style = (example("cat", (400, 300)) * 255).byte(), load_style("udnie")

    def peak(budget):
        with Allocations() as seen:
            stylize(picture, style, max_memory=budget, **EXACT)
        return seen.peak - 2 * picture.nbytes  # the input and the result come on top

    peak("1G")  # the weights are prepared once, and are no part of the budget
    assert peak("12M") <= 12 << 20 < peak("1G")


def test_running_out_of_memory_means_smaller_tiles(halves, monkeypatch):
    expected, call, refusals = stylize(halves, "udnie", **EXACT), Kernel.__call__, []

    def cramped(self, x, relu):
        if x.nbytes > limit:
            refusals.append(x.nbytes)
            raise torch.cuda.OutOfMemoryError
        return call(self, x, relu)

    monkeypatch.setattr(Kernel, "__call__", cramped)
    limit = 600_000
    assert gap(stylize(halves, "udnie", **EXACT), expected) < STEP
    assert refusals
    limit = 0
    with pytest.raises(torch.cuda.OutOfMemoryError):
        stylize(halves, "udnie", **EXACT)


def test_progress_rises_to_one_and_can_cancel(halves, painting):
    shares = []
    stylize(halves, painting, chain="cascade", stroke_size=2, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)

    def cancel(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stylize(halves, painting, progress=cancel)


@pytest.mark.parametrize("size", [(31, 17), (200, 140)])
def test_resampling_is_lanczos(size):
    grey = example("cat", (90, 60))[..., :1] * 0.5 + 0.25
    expected = torch.from_numpy(
        np.array(Image.fromarray(grey[0, ..., 0].numpy()).resize(size, Image.Resampling.LANCZOS))
    )
    result = Pixels(grey).resized(size[::-1], Engine.on(max_memory="1M", **EXACT)).tensor[0, ..., 0]
    assert gap(result[8:-8, 8:-8], expected[8:-8, 8:-8]) < 1e-4
