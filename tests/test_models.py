"""Model folders, and importing the classic files."""

import importlib.util
import json
import shutil
import struct
from types import SimpleNamespace

import pytest
import torch
from helpers import EXACT, ROOT, decibels, example, likeness, places, random_vgg, tensor
from hypothesis import given
from hypothesis import strategies as st

from comfy_wct import WCTError, brush, decode, encode, load_model, paint, score, stylize
from comfy_wct.wct_core.model.config import Config
from comfy_wct.wct_core.model.folder import save_model
from comfy_wct.wct_core.model.pickles import read_tensors

BUNDLED = ROOT / "weights/compact"
ENCODER = (0, 2, 5, 9, 12, 16, 19, 22, 25, 29, 32, 35, 38, 42, 45, 48, 51)
WIDTHS = (3, 3, 64, 64, 128, 128, 256, 256, 256, 256, *[512] * 8)
DECODERS = {
    1: ((1,), (64, 3)),
    4: ((1, 5, 8, 11, 14, 18, 21, 25, 28), (512, 256, 256, 256, 256, 128, 128, 64, 64, 3)),
    5: ((1, 5, 8, 11, 14, 18, 21, 24, 27, 31, 34, 38, 41), (*[512] * 5, *[256] * 4, 128, 128, 64, 64, 3)),
}


def passing(indices, widths, gain=1):
    """A state dict in the classic layout whose layers hand the picture on unchanged."""
    state = {}
    for index, inputs, outputs in zip(indices, widths, widths[1:], strict=False):
        side = 3 if index else 1
        state[f"{index}.weight"] = gain * torch.nn.init.dirac_(torch.empty(outputs, inputs, side, side)).half()
        state[f"{index}.bias"] = torch.zeros(outputs)
    return state


@pytest.fixture
def classic(tmp_path):
    folder = tmp_path / "classic"
    folder.mkdir()
    torch.save(
        passing(ENCODER[:2], WIDTHS), folder / "vgg_normalised_conv1_1.pth", _use_new_zipfile_serialization=False
    )
    torch.save(passing(*DECODERS[1]), folder / "feature_invertor_conv1_1.pth", _use_new_zipfile_serialization=False)
    return folder


def test_the_bundled_model_is_small_and_a_saved_one_loads_the_same(tmp_path, photo):
    weights = (path for name in ("compact", "styles") for path in (ROOT / "weights" / name).glob("*.safetensors"))
    assert sum(path.stat().st_size for path in weights) < 5e6
    for model in (load_model(), random_vgg(transposed=True)):
        save_model(model, tmp_path)
        assert stylize(photo, 1 - photo, model=tmp_path).equal(stylize(photo, 1 - photo, model=model))


@pytest.mark.parametrize(
    ("file", "damage", "words"),
    [
        ("model.safetensors", lambda data: data[:-9], "SHA-256"),
        ("config.json", lambda data: data[:50], "not valid JSON"),
        ("config.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "Upgrade"),
        ("config.json", lambda data: data.replace(b"avg-pool", b"max-pool"), "is not the one"),
        ("config.json", lambda data: data.replace(b'"channels": 96', b'"channels": 97'), r"should be \[97"),
        ("config.json", lambda data: data.replace(b'"to": 3', b'"to": 4'), "does not lead to the picture"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, file, damage, words):
    shutil.copytree(BUNDLED, tmp_path / "model")
    (tmp_path / "model" / file).write_bytes(damage((BUNDLED / file).read_bytes()))
    with pytest.raises(WCTError, match=words):
        load_model(tmp_path / "model")


@given(st.data(), st.sampled_from([None, -1, 10**9, 2.5, "", "conv", [], [{}], {}]))
def test_any_config_parses_or_is_refused_clearly(data, junk):
    document = json.loads((BUNDLED / "config.json").read_text("utf-8"))
    holder, key = data.draw(st.sampled_from(places(document)))
    holder[key] = junk
    try:
        outcome = Config.parse(json.dumps(document).encode("utf-16"), "the model").architecture.channels(4)
    except WCTError as error:
        outcome = "the model" in str(error)
    assert outcome in (True, load_model().architecture.channels(4))


@pytest.mark.parametrize("depth", [1, 3, 5])
def test_an_encoder_alone_scores_and_paints_but_does_not_decode(tmp_path, depth):
    save_model(random_vgg((), depth=depth), tmp_path)
    photo, style = example("coffee", (64, 48)), example("brushwork", (64, 64))
    assert list(score(photo, style, model=tmp_path)["bounds"]) == [str(level) for level in range(depth, 0, -1)]
    for way in (brush, paint):
        assert 0.5 < likeness(way(photo, style, model=tmp_path), photo) < 0.99
    features = encode(photo.movedim(-1, 1), depth, model=tmp_path)
    for call in (lambda: decode(features, depth, model=tmp_path), lambda: stylize(photo, style, model=tmp_path)):
        with pytest.raises(WCTError, match="is an encoder only, so it cannot decode"):
            call()


def test_what_is_no_model_is_named(photo):
    with pytest.raises(WCTError, match="The model is a Conv2d"):
        stylize(photo, photo, model=torch.nn.Conv2d(3, 3, 1))


def test_a_folder_named_like_a_bundled_model_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(random_vgg(), tmp_path / "compact")
    with pytest.raises(WCTError, match=r"\./compact .* builtin:compact"):
        load_model("compact")
    assert [load_model("./compact").name, load_model().name] == ["random-vgg", "compact"]


def test_adains_pair_and_lis_deep_levels(wct, classic, photo, tmp_path):
    torch.save(passing(ENCODER, WIDTHS), classic / "vgg_normalised.pth")
    torch.save(passing(*DECODERS[4]), classic / "decoder.pth")
    assert wct("models", "import", classic, "-o", tmp_path / "four").status == 0
    assert load_model(tmp_path / "four").levels == (4, 1)
    assert "already exists" in wct("models", "import", classic, "-o", tmp_path / "four").err
    torch.save(passing(*DECODERS[5]), classic / "feature_invertor_conv5_1.pth")
    assert wct("models", "import", classic, "-o", tmp_path / "five").status == 0
    assert stylize(photo[:, :33, :17], photo[:, :48, :48], model=tmp_path / "five", levels=5).shape == (1, 33, 17, 3)


class Runs:
    def __reduce__(self):
        return print, ("it ran",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "LFS pointer"),
        (struct.pack("<iii3s", 4, 1, 3, b"V 1") + bytes(16), "Lua Torch"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: torch.save(Runs(), path), "was not run"),
        (lambda path: torch.save(Runs(), path, _use_new_zipfile_serialization=False), "was not run"),
        (lambda path: torch.save(passing(*DECODERS[1]), path), "is not the normalised VGG-19 encoder"),
        (lambda path: torch.save({"features.0.weight": torch.ones(1)}, path), "wrong encoder"),
        (lambda path: torch.save(passing(ENCODER[:2], WIDTHS, gain=2), path), "does not invert the encoder"),
    ],
)
def test_false_weights_are_named(wct, classic, tmp_path, content, words):
    path = classic / "vgg_normalised_conv1_1.pth"
    content(path) if callable(content) else path.write_bytes(content)
    result = wct("models", "import", classic, "-o", tmp_path / "model")
    assert (result.status, result.out, (tmp_path / "model").exists()) == (2, "", False)
    assert words in result.err
    assert path.name in result.err


def test_a_t7_says_where_the_conversions_are(wct, classic, tmp_path):
    (classic / "feature_invertor_conv1_1.pth").rename(classic / "feature_invertor_conv1_1.t7")
    assert "pietrocarbo/deep-transfer" in wct("models", "import", classic, "-o", tmp_path / "model").err


def test_the_legacy_reader_keeps_views_and_types(tmp_path):
    base = torch.arange(24.0).view(2, 3, 4)
    state = {
        "view": base[1].T,
        "double": base.double(),
        "parameter": torch.nn.Parameter(base),
        "count": torch.tensor(3),
    }
    torch.save(state, tmp_path / "old.pth", _use_new_zipfile_serialization=False)
    assert all(found.equal(state[name].float()) for name, found in read_tensors(tmp_path / "old.pth").items())


@pytest.mark.parametrize("pair", [0, 5, 9])
def test_lis_files_match_an_independent_implementation(wct, shared, tmp_path, monkeypatch, pair):
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    spec = importlib.util.spec_from_file_location("yardstick", shared / "yardstick.py")
    spec.loader.exec_module(yardstick := importlib.util.module_from_spec(spec))
    yardstick.torch = SimpleNamespace(**vars(torch) | {"load": lambda path, **_: read_tensors(path)})  # for torch 2.16
    assert wct("models", "import", shared / "models/li-vgg19", "-o", tmp_path).status == 0
    config = tmp_path / "config.json"  # the other implementation has no cap on the gain
    config.write_text(json.dumps(json.loads(config.read_text("utf-8")) | {"max_gain": 1e6}))
    content, style = (
        yardstick.open_scaled(sorted((shared / "data/eval" / kind).iterdir())[pair], 192)
        for kind in ("content", "style")
    )
    ours = stylize(content, style, model=tmp_path, levels="3,2,1", chain="cascade", **EXACT)
    decode = yardstick.decode
    monkeypatch.setattr(yardstick, "decode", lambda *given: decode(*given).clamp(0, 1))  # as we do between levels
    assert decibels(tensor(ours), tensor(yardstick.cascade(yardstick.li_levels())(content, style))) >= 55
    photo = example("cat", (64, 48))
    assert decibels(stylize(photo, photo, model=tmp_path, levels=2, **EXACT), photo) > 25
