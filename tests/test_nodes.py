"""The nodes without a host, loaded the way that ComfyUI loads them."""

import importlib.util
import json
import sys

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, ROOT, STEP, decibels, distance, example, gap, likeness, noise, random_vgg, tensor

from comfy_wct import NODE_CLASS_MAPPINGS, compare, paint, score, sheet, stylize, texture
from comfy_wct.wct_core.model.folder import save_model
from comfy_wct.wct_core.transform.methods import METHODS


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    name = str(tmp_path_factory.mktemp("custom_nodes") / "comfy-wct").replace(".", "_x_")
    spec = importlib.util.spec_from_file_location(name, ROOT / "__init__.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def node(pack):
    def run(name, /, **inputs):
        kind = pack.NODE_CLASS_MAPPINGS[f"WCT{name}"]
        with torch.inference_mode():
            result = getattr(kind(), kind.FUNCTION)(**inputs)
        return result if isinstance(result, dict) else result[0]

    return run


@pytest.fixture
def exact(node):
    return node("LoadModel", model="compact", precision="float32")


@pytest.fixture
def models_folder(pack, tmp_path):
    class Host(pack.nodes.host.Host):
        def folders(self):
            return [tmp_path]

    with pack.nodes.host.hosted_by(Host()):
        yield tmp_path


def coloured(node, features, style, method="zca", **options):
    return node("Color", features=node("Whiten", features=features, method=method), style=style, **options)


def test_declarations_are_complete(pack):
    assert pack.NODE_CLASS_MAPPINGS.keys() == pack.NODE_DISPLAY_NAME_MAPPINGS.keys()
    for name, kind in pack.NODE_CLASS_MAPPINGS.items():
        inputs = kind.INPUT_TYPES()
        assert name.startswith("WCT")
        assert kind.DESCRIPTION
        assert len(kind.RETURN_TYPES) == len(kind.OUTPUT_TOOLTIPS)
        json.dumps(inputs, allow_nan=False)
        assert all(options["tooltip"] for _, options in (inputs["required"] | inputs["optional"]).values())


@pytest.mark.parametrize(
    "name", [name[3:] for name in NODE_CLASS_MAPPINGS if "Save" not in name and "Folder" not in name]
)
def test_a_widget_that_is_left_out_means_its_default(node, photo, painting, name):
    style, plain = node("AnalyzeStyle", image=painting[:, :64, :64]), node("Encode", image=photo[:, :40, :40], level=2)
    features = node("Whiten", features=plain) if name == "Color" else coloured(node, plain, style)
    wired = {"image": photo[:, :40, :40], "features": features, "width": 24, "height": 16}
    wired |= {"content": photo[:, :40, :40], "keys": painting[:, :40, :40], "latent": {"samples": noise(1, 4, 6, 6)}}
    wired |= {"reference": {"samples": noise(1, 4, 6, 6, seed=1)}}
    wired |= {"style_1": style, "style_2": photo} | ({} if name == "LoadStyle" else {"style": style})
    inputs = {
        key: spec for group in NODE_CLASS_MAPPINGS[f"WCT{name}"].INPUT_TYPES().values() for key, spec in group.items()
    }
    wired = {key: value for key, value in wired.items() if key in inputs}
    defaults = {key: options["default"] for key, (_, options) in inputs.items() if "default" in options}

    def shown(result):
        if hasattr(result, "features"):
            return shown(node("Decode", features=coloured(node, result, style) if name == "Whiten" else result))
        if name == "Refine" and isinstance(result, dict):
            return shown(result["result"][0])
        if name == "ColorLatent" and isinstance(result, dict):
            return shown(result["result"][0]["samples"])
        if hasattr(result, "moments"):
            return shown(result.moments[4].covariance)
        return result.tolist() if isinstance(result, torch.Tensor) else result

    assert shown(node(name, **wired)) == shown(node(name, **defaults | wired))


@pytest.mark.parametrize("method", METHODS)
def test_single_level(node, exact, photo, painting, method):
    content, style = (node("Encode", image=image, level=3, model=exact) for image in (photo, painting))
    result = node("Decode", features=coloured(node, content, style, method, strength=0.8))
    assert gap(result, stylize(photo, painting, method=method, levels=3, strength=0.8, **EXACT)) < STEP


@pytest.mark.parametrize(("stroke_size", "masked"), [(1, False), (2, False), (1, True)])
def test_graphs_equal_the_one_node(node, exact, photo, painting, stroke_size, masked):
    style, picture = node("AnalyzeStyle", image=painting, model=exact), photo
    options = {"model": exact, "stroke_size": stroke_size, "mask": torch.ones(1, 101, 150).triu() if masked else None}
    for level in (4, 3, 2, 1):
        picture = node("Decode", features=coloured(node, node("Encode", image=picture, level=level, **options), style))
    assert gap(picture, node("Stylize", image=photo, style=painting, chain="cascade", **options)) < STEP
    options["mask"] = torch.linspace(0, 1, 9).expand(1, 6, 9)
    features = coloured(node, node("Encode", image=photo, level=4, **options), style)
    for _ in range(3):
        features = coloured(node, node("Descend", features=features), style)
    assert gap(node("Decode", features=features), node("Stylize", image=photo, style=style, **options)) < STEP


def test_the_features_themselves_obey_the_theorem(node, exact):
    content, style = (
        node("Encode", image=example(name, (200, 160)), level=2, model=exact) for name in ("astronaut", "coffee")
    )

    def samples(wire):
        return wire.features.applied().read_all()[0].flatten(1).double()

    alive = samples(content).std(1) > 1e-3
    white = samples(node("Whiten", features=content, method="cholesky"))[alive]
    assert gap(white.cov(correction=0), torch.eye(int(alive.sum()))) < 1e-2
    result = samples(coloured(node, content, style))
    assert gap(result.cov(correction=0), samples(style).cov(correction=0)) < 1e-4
    assert gap(result.mean(1), samples(style).mean(1)) < 1e-4
    assert gap(samples(coloured(node, content, content, "pca")), samples(content)) < 1e-4


def test_optimal_colouring_and_bypassing(node, exact, photo):
    features, style = node("Encode", image=photo, level=2, model=exact), node("LoadStyle", style="udnie")
    for method in ("pca", "cholesky"):
        result = node("Decode", features=coloured(node, features, style, method))
        best = node("Color", features=node("Whiten", features=features, method=method), style=style, method="optimal")
        assert (
            gap(node("Decode", features=best), stylize(photo, "udnie", levels=2, method="optimal", **EXACT))
            < STEP
            < distance(result, photo)
        )
    assert decibels(node("Decode", features=features), photo) > 27
    white = node("Decode", features=node("Whiten", features=features))
    assert distance(white, photo) > 0.05
    assert white.std((1, 2)).min() > 0.03
    assert ((white == 0) | (white == 1)).float().mean() < 0.15


def test_score(node, photo):
    features, style, table = (
        node("Encode", image=photo, level=4),
        node("LoadStyle", style="udnie"),
        score(photo, "udnie"),
    )
    shown = node("Score", features=coloured(node, features, style, "cholesky", strength=0.5))
    expected = [table[name]["cholesky"]["4"] for name in ("scores", "shares", "content_loss", "style_loss")]
    assert shown["result"][:4] == pytest.approx(expected, rel=1e-3, abs=1e-9)
    assert shown["ui"]["text"] == [shown["result"][4]]
    assert "von Neumann" in shown["result"][4]
    assert node("Score", features=features, style=style)["result"][0] == pytest.approx(
        table["scores"]["zca"]["4"], rel=1e-3
    )
    json.dumps(node("Score", features=coloured(node, features, style, "adain")), allow_nan=False)


def test_wiring_mistakes_say_what_to_rewire(node, photo, models_folder):
    save_model(random_vgg(), models_folder / "other")
    other = node("LoadModel", model="other")
    deep, shallow, pixels = (node("Encode", image=photo, level=level) for level in (4, 2, 0))
    three, two = (node("Encode", image=photo.expand(count, -1, -1, -1), level=1) for count in (3, 2))
    mistakes = {
        "level 4 and the style's at level 2. Set": lambda: coloured(node, deep, shallow),
        "same Load Model": lambda: coloured(node, shallow, node("Encode", image=photo, level=2, model=other)),
        "Put a Whiten": lambda: node("Color", features=deep, style=deep),
        "straight from Encode": lambda: coloured(node, deep, node("Whiten", features=deep)),
        "3 content pictures and 2 styles": lambda: coloured(node, three, two),
        "already at level 0": lambda: node("Descend", features=pixels),
        "swapped": lambda: node("Color", features=deep, style=node("Whiten", features=deep)),
        "no level 5": lambda: node("Encode", image=photo, level=5),
        "strength is 7": lambda: coloured(node, deep, deep, strength=7),
        "no model '../other'": lambda: node("LoadModel", model="../other"),
        "cannot be a style's name": lambda: node("SaveStyle", style=node("LoadStyle"), name="../up"),
    }
    for words, mistake in mistakes.items():
        with pytest.raises(ValueError, match=words):
            mistake()
    assert node("Stylize", image=photo, style=node("AnalyzeStyle", image=photo), model=other).shape == photo.shape


def test_host_tensors_and_nothing_changed(node, photo, painting):
    def settings():
        return (
            torch.get_num_threads(),
            torch.get_default_dtype(),
            torch.backends.mkldnn.enabled,
            torch.get_rng_state().tolist(),
        )

    rgba, before = torch.cat([photo, photo[..., :1]], -1).half(), settings()
    given, features = rgba.clone(), node("Encode", image=rgba, level=0)
    plain = node("Decode", features=features)
    for result in (
        node("Stylize", image=rgba, style=rgba),
        node("Decode", features=coloured(node, features, node("LoadStyle"))),
    ):
        assert result.dtype == torch.float32
        assert result[..., 3].equal(rgba[..., 3].float())
    assert node("Decode", features=features).equal(plain)
    assert rgba.equal(given)
    assert settings() == before
    assert node("Stylize", image=photo, style=painting, mask=torch.zeros(1, 64, 64)).equal(stylize(photo, painting))


def test_steady_frames_and_a_memory_bound(node, exact, photo):
    clip, style = torch.cat([photo, photo * 0.7]), node("LoadStyle", style="udnie")
    tight = node("LoadModel", precision="float32", max_memory_mb=2)
    white = node("Whiten", features=node("Encode", image=clip, level=2, model=tight), statistics="one frame", frame=1)
    result = node("Decode", features=node("Color", features=white, style=style))
    assert gap(result, stylize(clip, "udnie", levels=2, statistics=1, **EXACT)) < STEP
    pooled = node("Stylize", image=clip, style=style, model=exact, statistics="pooled")
    assert gap(pooled, stylize(clip, "udnie", statistics="pooled", **EXACT)) < STEP


def test_styles_are_saved_listed_and_never_overwritten(node, pack, photo, painting, models_folder):
    first, second = (node("AnalyzeStyle", image=image) for image in (painting, photo))
    for style in (first, first, second):
        node("SaveStyle", style=style, name="mine")
    listed = pack.NODE_CLASS_MAPPINGS["WCTLoadStyle"].INPUT_TYPES()["required"]["style"][0]
    assert [name for name in listed if "mine" in name] == ["mine-2.safetensors", "mine.safetensors"]
    blend = node("BlendStyles", style_1=node("LoadStyle", style="mine.safetensors"), style_3=photo, weight_3=0)
    assert gap(node("Stylize", image=photo, style=blend), stylize(photo, painting)) < STEP


def test_sheets_and_textures_are_those_of_python(node, photo):
    style = "starry-night"
    assert node("Compare", image=photo, style=node("LoadStyle")).equal(tensor(compare(photo, style)))
    grown = node("Texture", style=node("LoadStyle"), width=40, height=24, seed=1)
    assert gap(grown, tensor(texture(style, 40, 24, seed=1))) < STEP


def test_the_view_shows_a_covariance_that_becomes_diagonal(node):
    features = node("Whiten", features=node("Encode", image=example("coffee"), level=1), method="pca")
    view = node("ViewFeatures", features=features)[0]
    red = (view[..., 0] - view[..., 2] > 0.1).float()
    before, after = (half[:, half.any(0)][half.any(1)] for half in red.tensor_split([len(red) // 2]))
    cells = [F.adaptive_avg_pool2d(each[None], 16)[0] > 0.5 for each in (before, after)]
    assert cells[0].sum() > 48
    assert cells[1].equal(torch.eye(16, dtype=torch.bool))


def test_the_paint_node_is_the_function(node, exact, photo, painting):
    options = {"abstraction": 0.6, "seed": 3, "faithful": torch.ones(1, 101, 150).triu()}
    result = node("Paint", image=photo, style=painting, model=exact, **options)
    assert gap(result, paint(photo, painting, **options, **EXACT)) < STEP


def test_matches_in_a_row_give_a_painting_that_content_keeps_true(node, photo, painting):
    style, frames = node("AnalyzeStyle", image=painting), torch.cat([photo, photo.flip(2)])

    def chain(**content):
        picture = frames
        for level in (4, 3, 2):
            features = coloured(node, node("Encode", image=picture, level=level), style)
            picture = node("Match", features=features, style=style, **(content if level < 4 else {}))
        return picture

    true, free = chain(content=frames), chain()
    assert all(likeness(true[n], frames[n]) > likeness(free[n], frames[n]) > 0.3 for n in range(2))
    assert likeness(true[0], frames[0]) > likeness(true[0], frames[1]) + 0.2
    assert distance(true.mean((1, 2)), painting.mean((1, 2))) < distance(photo.mean((1, 2)), painting.mean((1, 2))) / 2


def test_match_and_refine_name_what_is_miswired(pack, node, photo, painting):
    style, features = node("AnalyzeStyle", image=painting), node("Encode", image=photo, level=3)
    for name, inputs, message in [
        ("Match", {"features": node("Whiten", features=features)}, "Color node"),
        ("Match", {"features": node("Encode", image=photo, level=1)}, "level 2 or deeper"),
        ("Match", {"features": features, "content": painting}, "160x160 and the picture 150x101"),
        ("Refine", {"image": photo, "content": painting}, "160x160 and the picture 150x101"),
    ]:
        with pytest.raises(pack.WCTError, match=message):
            node(name, style=style, **inputs)


def test_refine_lowers_the_loss_that_it_shows_in_inference_mode(node, photo, painting):
    start = node("Stylize", image=photo, style=painting)
    shown = node("Refine", image=start, content=photo, style=painting, steps=6)
    picture, before, after, _ = shown["result"]
    assert after < 0.7 * before
    assert f"{after:.4g}" in shown["ui"]["text"][0]
    same, again, *_ = node("Refine", image=picture, content=photo, style=painting, steps=0)["result"]
    assert again == pytest.approx(after, rel=1e-3)
    assert same.equal(picture)


def test_score_outlives_a_bypassed_color_and_marks_its_bound(node, photo, painting):
    content, style = (node("Encode", image=image, level=2) for image in (photo, painting))
    assert "no style" in node("Score", features=node("Whiten", features=content))["ui"]["text"][0]
    *_, style_loss, table = node("Score", features=coloured(node, content, style))["result"]
    assert (style_loss, "upper bound" in table) == (0, True)


def test_a_stroke_size_that_the_widget_offers_works(node, photo):
    small = photo[:, :24, :24]
    assert node("Stylize", image=small, style=photo, stroke_size=0.1).equal(
        node("Stylize", image=small, style=photo, stroke_size=0.25)
    )


def as_lists(**inputs):
    """As the host passes them to a node that takes lists."""
    return {name: value if isinstance(value, list) else [value] for name, value in inputs.items()}


@pytest.mark.parametrize(
    "options", [{}, {"statistics": "pooled"}, {"statistics": "one frame", "frame": 1}, {"motion": True}]
)
def test_a_list_is_painted_as_a_batch_is(node, exact, photo, painting, options):
    frames = [photo, photo.roll(2, 2) * 0.9]
    listed = node("Stylize", **as_lists(image=frames, style=painting, model=exact, **options))
    assert (
        gap(torch.cat(listed), node("Stylize", image=torch.cat(frames), style=painting, model=exact, **options)) < STEP
    )


def test_lists_of_sizes_values_and_style_pictures(node, photo, painting):
    mixed = [photo, photo[:, :40, :60].repeat(2, 1, 1, 1)]
    results = node("Paint", **as_lists(image=mixed, style=painting, statistics="pooled"))
    assert [each.shape for each in results] == [each.shape for each in mixed]
    weak, strong = node("Stylize", **as_lists(image=photo, style=painting, strength=[0.0, 1.0]))
    assert weak.equal(photo)
    assert strong.equal(node("Stylize", image=photo, style=painting))
    [pooled] = node("AnalyzeStyle", **as_lists(image=[photo, painting], max_size=0))
    assert gap(node("Stylize", image=photo, style=pooled), stylize(photo, [photo, painting])) < STEP


def test_statistics_from_a_photo_and_the_sheet_are_those_of_python(node, photo, painting):
    result = node("Stylize", image=photo * 0.5, style=painting, statistics_from=photo)
    assert gap(result, stylize(photo * 0.5, painting, statistics=photo)) < STEP
    drawn = node("Sheet", image=photo, presets="udnie, mosaic", vary="strength", values="0.5, 1")
    flagged = tensor(sheet(photo, ["udnie", "mosaic"], vary="strength", values=[0.5, 1]))
    assert drawn[:, :109, :158].equal(flagged[:, :109, :158])  # the first cell, without its label
    with pytest.raises(ValueError, match="no preset or saved style"):
        node("Sheet", image=photo, presets=str(ROOT / "samples/wct-cat.png"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(2, 4, 12, 12), (1, 16, 3, 10, 10), (1, 128, 30, 30), (1, 1, 50)])
def test_a_latent_gets_its_references_moments(node, method, shape):
    channels = shape[1]
    mixing = torch.eye(channels) + 0.3 * noise(channels, channels, seed=2) / channels**0.5
    reference = (mixing @ noise(1, channels, 900, seed=1) + 2).view(1, channels, 30, 30)
    latent = {"samples": noise(*shape), "noise_mask": "kept"}
    result, found, share = node("ColorLatent", latent=latent, reference={"samples": reference}, method=method)["result"]
    assert (result["samples"].shape, result["noise_mask"]) == (shape, "kept")
    assert latent["samples"].equal(noise(*shape))
    for own in result["samples"].flatten(2):
        apart = torch.atleast_2d(own.cov(correction=0) - reference[0].flatten(1).cov(correction=0))
        assert (apart.diagonal() if method == "adain" else apart).abs().max() < 1e-3
        assert gap(own.mean(1), reference[0].mean((1, 2))) < 1e-3
    assert (found, share) == (0, 0) if method == "adain" else share <= 1 + 1e-9
    half = node("ColorLatent", latent=latent, reference={"samples": reference}, method=method, strength=0.5)["result"][
        0
    ]
    assert gap(half["samples"], (latent["samples"] + result["samples"]) / 2) < 1e-4


def test_odd_latents(node):
    reference = {"samples": noise(3, 4, 8, 8) + 1}
    empty = node("ColorLatent", latent={"samples": torch.zeros(2, 4, 8, 8).half()}, reference=reference)["result"][0]
    assert empty["samples"].dtype == torch.float16
    assert gap(empty["samples"], torch.ones(2, 4, 8, 8)) < 0.3
    for samples, words in [
        (noise(1, 16, 8, 8), "16 channels"),
        (noise(1, 4, 8, 8) / 0, "infinity"),
        (None, "one tensor"),
    ]:
        with pytest.raises(ValueError, match=words):
            node("ColorLatent", latent={"samples": samples}, reference=reference)
