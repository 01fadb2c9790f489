"""`stylize` and `score` with the bundled weights."""

import pytest
import torch
from helpers import EXACT, EXAMPLES, FLOAT16, STEP, decibels, distance, example, gap, noise, tensor
from PIL import Image

import comfy_wct
from comfy_wct import WCTError, stylize
from comfy_wct.wct_core.transform.methods import METHODS


def test_paths_and_images_give_images(tmp_path):
    path = tmp_path / "photo.png"
    Image.open(EXAMPLES / "wct-cat.png").resize((414, 274)).save(path)
    first, second = stylize(path, "starry-night"), stylize(Image.open(path), "Starry_Night")
    assert (first.size, first.mode) == ((414, 274), "RGB")
    assert first.tobytes() == second.tobytes()
    assert distance(tensor(first), tensor(Image.open(path))) > 0.1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.uint8])
@pytest.mark.parametrize(
    "layout", [lambda x: x, lambda x: x[0], lambda x: x.movedim(-1, 1), lambda x: x[0].movedim(-1, 0)]
)
def test_tensors_keep_their_layout_and_dtype(photo, dtype, layout):
    scale = 255 if dtype == torch.uint8 else 1
    result = stylize(layout((photo * scale).to(dtype)), "udnie", **EXACT)
    assert result.dtype == dtype
    assert distance(result.float() / scale, layout(stylize(photo, "udnie", **EXACT))) < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("chain", ["single-pass", "cascade"])
def test_the_result_takes_the_styles_colours(photo, painting, method, chain):
    result = stylize(photo, painting, method=method, chain=chain)
    assert gap(result.mean((1, 2)), painting.mean((1, 2))) < 0.05
    assert gap(result.std((1, 2)) / painting.std((1, 2)), torch.ones(1, 3)) < (0.35 if "pca" in method else 0.25)


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (16, 16), (67, 45), (3, 400), (400, 1)])
@pytest.mark.parametrize("method", ["zca", "cholesky", "pca-std", "optimal"])
def test_any_size_on_either_side(painting, size, method):
    picture = example("cat", size)
    for content, style in ((picture, painting), (painting[:, :24, :24], picture)):
        result = stylize(content, style, method=method)
        assert result.shape == content.shape
        assert 0 <= result.min() <= result.max() <= 1
        assert gap(result.mean((1, 2)), style.mean((1, 2))) < gap(content.mean((1, 2)), style.mean((1, 2))) or size == (
            1,
            1,
        )


def test_odd_sizes_are_not_shifted():
    picture = example("coffee", (67, 45))
    result = stylize(picture, picture, **EXACT)
    rolled = (result.roll(step, axis) for step in (-1, 1) for axis in (1, 2))
    assert decibels(result, picture) > 1 + max(decibels(other, picture) for other in rolled)


def test_strength(photo, painting):
    assert stylize(photo, painting, strength=0).equal(photo)
    assert stylize(photo, painting, level_strengths=[0, 0, 0, 0]).equal(photo)
    moves = [distance(stylize(photo, painting, strength=strength), photo) for strength in (0.1, 0.4, 1)]
    assert moves[0] > 0.01
    assert moves[1] > 1.2 * moves[0]
    assert moves[2] > 1.05 * moves[1]
    assert stylize(photo, painting, level_strengths="0,1,0,1").equal(stylize(photo, painting, levels=(3, 1)))
    assert stylize(photo, painting, strength=0.5, levels=2, level_strengths=[0.5]).equal(
        stylize(photo, painting, strength=0.25, levels="2")
    )


@pytest.mark.parametrize("chain", ["single-pass", "cascade"])
def test_levels_in_any_order(photo, painting, chain):
    results = [
        stylize(photo, painting, levels=levels, chain=chain) for levels in ("4,3,2,1", "1,2,3,4", "0,4,0", "2,2")
    ]
    assert all(distance(a, b) > 0.01 for n, a in enumerate(results) for b in results[:n])


def test_level_0_matches_the_pixels_moments(photo):
    style = 0.4 + 0.3 * example("cat", (50, 80))
    result = stylize(photo, style, levels=0, **EXACT)
    assert gap(result.flatten(0, 2).T.cov(), style.flatten(0, 2).T.cov()) < 1e-6
    assert gap(result.mean((1, 2)), style.mean((1, 2))) < 1e-5


@pytest.mark.parametrize("method", METHODS)
def test_a_picture_is_its_own_fixed_point(photo, method):
    assert decibels(stylize(photo, photo, method=method, levels=1, **EXACT), photo) > 45


@pytest.mark.parametrize("chain", ["single-pass", "cascade"])
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_flat_pictures_stay_flat_and_faint_noise_stays_faint(chain, level):
    flat = torch.full((1, 64, 80, 3), level)
    assert stylize(flat, "starry-night", chain=chain).std((1, 2)).max() < 1.5 * STEP
    assert (
        stylize((flat + STEP * noise(1, 64, 80, 3)).clamp(0, 1), "starry-night", chain=chain).std((1, 2)).max()
        < 3 * STEP
    )


def test_grey_content_takes_colour(photo, painting):
    result = stylize(photo.mean(-1, keepdim=True), painting)
    assert result.shape == photo.shape
    assert result.std(-1).mean() > 0.05


def test_alpha_is_untouched_and_what_it_hides_does_not_count(photo, painting):
    def hiding(picture, colour):
        rgba = torch.cat(
            [picture, torch.linspace(-1, 1, picture.shape[2]).clamp(0, 1).expand(*picture.shape[:3])[..., None]], -1
        )
        rgba[..., :3][rgba[..., 3] == 0] = colour
        return rgba

    first, second = (stylize(hiding(photo, colour), hiding(painting, colour), **EXACT) for colour in (0, 1))
    assert first[..., 3].equal(hiding(photo, 0)[..., 3])
    assert gap(first, second) < STEP
    assert stylize(torch.zeros(1, 8, 8, 4), painting).isfinite().all()


def test_batches_broadcast_pair_or_refuse(photo, painting):
    contents, styles = (
        torch.cat([photo, photo.flip(1), 1 - photo]),
        torch.cat([painting, 1 - painting, painting.flip(3)]),
    )
    one, paired = stylize(contents, painting, **EXACT), stylize(contents, styles, **EXACT)
    for n in range(3):
        assert gap(one[n], stylize(contents[n], painting, **EXACT)) < STEP
        assert gap(paired[n], stylize(contents[n], styles[n], **EXACT)) < STEP
    for count, other in ((3, 2), (1, 3)):
        with pytest.raises(WCTError, match=f"{count} content pictures and {other} styles"):
            stylize(contents[:count], styles[:other])


@pytest.mark.parametrize("precision", ["bfloat16", FLOAT16])
def test_half_precision_is_close(photo, precision):
    assert decibels(stylize(photo, "starry-night", precision=precision), stylize(photo, "starry-night", **EXACT)) > 30


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_matches_the_cpu(photo):
    assert decibels(stylize(photo, "starry-night", device="cuda"), stylize(photo, "starry-night", **EXACT)) > 35


def test_a_callers_autocast_and_gradients_change_nothing(photo, painting):
    with torch.autocast("cpu", torch.bfloat16):
        result = stylize(photo.clone().requires_grad_(), painting, **EXACT)
    assert gap(result, stylize(photo, painting, **EXACT)) < STEP


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "magic"}, "Unknown method 'magic'.*zca"),
        ({"levels": [5]}, "no level 5.*4, 3, 2, 1, 0"),
        ({"levels": "4,x"}, "level is 'x'"),
        ({"levels": []}, "levels has 0 values"),
        ({"strength": float("nan")}, "strength is nan"),
        ({"strength": 2}, "from 0 to 1"),
        ({"level_strengths": [1, 1]}, "2 values for the 4 levels"),
        ({"chain": "both"}, "single-pass, cascade"),
        ({"statistics": 3}, "no frame 3"),
        ({"device": "abacus"}, "not available"),
        ({"precision": "int4"}, "Unknown precision"),
        ({"max_memory": "lots"}, "512M"),
        ({"model": "nowhere"}, "no model 'nowhere'"),
        ({"style": "nothing"}, "Presets: .*starry-night"),
        ({"style": None}, "No style was given"),
        ({"content": "missing.jpg"}, "missing.jpg: No such file"),
        ({"content": torch.full((1, 8, 8, 3), torch.nan)}, "content holds NaN"),
        ({"style": torch.full((1, 8, 8, 3), torch.inf)}, "style holds NaN or infinity"),
        ({"mask": torch.full((8, 8), torch.nan)}, "mask holds NaN"),
        ({"content": torch.full((1, 8, 8, 3), 255.0)}, "Scale floats to 0..1"),
        ({"content": torch.zeros(1, 8, 8, 8)}, r"not \[1, 8, 8, 8\]"),
        ({"content": torch.zeros(0, 8, 8, 3)}, r"not \[0, 8, 8, 3\]"),
    ],
)
def test_bad_input_is_named(photo, options, words):
    with pytest.raises(WCTError, match=words):
        stylize(**{"content": photo, "style": "udnie", **options})


@pytest.mark.parametrize("name", ["coffee", "cat", "astronaut"])
@pytest.mark.parametrize("style", ["starry-night", "great-wave", "composition"])
def test_the_papers_ranking_at_level_4(name, style):
    scores = {method: row["4"] for method, row in comfy_wct.score(example(name), style, levels=4)["scores"].items()}
    assert scores["optimal"] >= scores["zca"] > scores["cholesky"] > 1.5 * max(scores["pca"], scores["pca-std"])
    assert scores["zca-std"] == pytest.approx(scores["zca"], rel=0.06)


def test_reconstruction_of_the_evaluation_photos(shared):
    pictures = []
    for path in sorted((shared / "data/eval/content").iterdir()):
        image = Image.open(path).convert("RGB")
        image.thumbnail((512, 512), Image.Resampling.LANCZOS)
        pictures.append(tensor(image))
    nodes = comfy_wct.NODE_CLASS_MAPPINGS
    for level, least in zip((1, 2, 3, 4), (45, 31, 27, 24), strict=True):
        decoded = [nodes["WCTDecode"]().run(*nodes["WCTEncode"]().run(picture, level))[0] for picture in pictures]
        assert sum(map(decibels, decoded, pictures)) / len(pictures) >= least
