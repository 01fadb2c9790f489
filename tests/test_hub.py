"""The real client, against a stand-in Hub and against the real one."""

import json
import socket
import threading
import time

import huggingface_hub
import pytest
import safetensors.torch
import torch
import torchvision
from helpers import EXAMPLES, ROOT, gap, noise, save
from hub import Hub
from huggingface_hub import constants, file_download
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, encode, load_model, stylize
from comfy_wct.wct_core.model import hub as client
from comfy_wct.wct_core.model import sources
from comfy_wct.wct_core.model.folder import read_config
from comfy_wct.wct_core.model.model import Borrowed

RESNET = "timm/resnet18.a1_in1k"


def forget_loaded():
    sources._pulled.cache_clear()
    sources._load.cache_clear()


def point_at(url, monkeypatch):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    for module in (constants, file_download):  # older releases keep a copy there
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(module, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # the client's retries
    forget_loaded()
    return tmp_path / "cache"


@pytest.fixture
def hub(cache, monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.url, monkeypatch)
        monkeypatch.setenv("HF_TOKEN", "hf_for_the_stand_in")
        yield server
        server.shutdown()


@pytest.fixture
def pushed(hub, wct):
    assert wct("models", "push", "compact", "me/mine").status == 0
    return hub.repositories["me/mine"]


def test_push_then_pull_then_use_everywhere(wct, pushed, photo, tmp_path, monkeypatch):
    card = huggingface_hub.ModelCard(pushed["README.md"].decode())
    assert card.data.library_name == "comfy-wct"
    assert "--model me/mine" in card.text
    assert wct("models", "pull", "me/mine").status == 0
    assert "me/mine@" in wct("models", "list").out
    assert stylize(photo, "udnie", model="me/mine@v1").equal(stylize(photo, "udnie"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    forget_loaded()
    assert NODE_CLASS_MAPPINGS["WCTLoadModel"]().run(hub="me/mine")[0].model.fingerprint == load_model().fingerprint
    graph = json.loads((ROOT / "workflows/more/api/stylize.json").read_text("utf-8"))
    graph["9"] = {"class_type": "WCTLoadModel", "inputs": {"model": "compact", "hub": "me/mine"}}
    graph["3"]["inputs"]["model"] = ["9", 0]
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    assert wct("run", tmp_path / "graph.json", save(photo, tmp_path / "in.png"), "-o", tmp_path / "out.png").status == 0
    assert Image.open(tmp_path / "out.png").size == (150, 101)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("gated", "is gated"), (403, "forbidden"), (500, "answered 500"), ("cut", "cut short"), ("wrong", "wrong bytes")],
)
def test_each_fault_has_its_message_and_leaves_no_broken_cache(hub, pushed, fault, words):
    hub.faults["me/mine"] = fault
    with pytest.raises(WCTError, match=words):
        load_model("me/mine")
    assert not client.cached_models()
    hub.faults.clear()
    assert load_model("me/mine").fingerprint == load_model().fingerprint


def test_what_is_not_there_or_not_ours(hub, pushed, wct, monkeypatch):
    hub.repositories |= {"me/empty": {}, "me/llm": {"config.json": b'{"model_type": "gpt2"}'}}
    hub.faults["you/theirs"] = "readonly"
    cases = {
        "me/absent": "was not found",
        "me/mine@v9": "revision",
        "me/empty": "not a WCT model",
        "me/llm": "not a WCT model",
    }
    for name, words in cases.items():
        assert words in wct("models", "pull", name).err
    assert "hf auth login" in wct("models", "push", "compact", "you/theirs").err
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{closed.getsockname()[1]}", monkeypatch)
        assert "Cannot reach the Hub" in wct("models", "pull", "me/mine").err
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "offline" in wct("models", "pull", "me/mine").err


def timm_vgg(plan, batch_norm=False):
    """A narrow one with random weights, and its file."""
    torch.manual_seed(0)
    widths = [each if each == "M" else each // 8 for each in torchvision.models.vgg.cfgs[plan]]
    vgg = torchvision.models.vgg.make_layers(widths, batch_norm).requires_grad_(False).eval()
    for name, tensor in vgg.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5) if name.endswith("var") else tensor.normal_(0, 0.3)
    state = vgg.state_dict(prefix="features.") | {"head.fc.weight": torch.ones(1000, 1000)}
    return vgg, {"model.safetensors": safetensors.torch.save(state)}


@pytest.mark.parametrize(("plan", "batch_norm"), [("A", False), ("B", True), ("D", False), ("E", False), ("E", True)])
def test_any_vgg_is_imported_and_equals_torchvision(hub, wct, tmp_path, monkeypatch, plan, batch_norm):
    monkeypatch.chdir(tmp_path)
    vgg, hub.repositories["timm/vgg.tv_in1k"] = timm_vgg(plan, batch_norm)
    (tmp_path / "own.safetensors").write_bytes(hub.repositories["timm/vgg.tv_in1k"]["model.safetensors"])
    assert wct("models", "import", "timm/vgg.tv_in1k").out.strip() == "vgg.tv_in1k"
    assert hub.sent < 1.5e6
    assert "already exists" in wct("models", "import", "timm/vgg.tv_in1k").err
    assert wct("models", "import", "own.safetensors", "-o", "local").status == 0
    assert load_model("local").fingerprint == load_model("vgg.tv_in1k").fingerprint
    assert "encoder only, 5 levels" in wct("models", "list", ".").out

    picture, level, deeper = noise(1, 3, 32, 48).sigmoid(), 0, True
    x = torchvision.transforms.functional.normalize(picture, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    for layer in vgg:
        layer.padding_mode = "reflect"
        x, deeper = layer(x), deeper or isinstance(layer, torch.nn.MaxPool2d)
        if deeper and isinstance(layer, torch.nn.ReLU):
            level, deeper = level + 1, False
            assert gap(encode(picture, level, model="vgg.tv_in1k"), x) < 1e-4 * float(x.max())
    assert level == 5


def test_what_is_no_vgg_is_not_imported(hub, pushed, wct, tmp_path):
    assert "is not a VGG" in wct("models", "import", "me/mine", "-o", tmp_path / "model").err
    assert not (tmp_path / "model").exists()


def test_a_trained_model_borrows_only_its_encoder_and_resumes_offline(hub, wct, tmp_path, monkeypatch):
    monkeypatch.setattr("comfy_wct.wct_core.training.runs.SAMPLE_SIDE", 16)
    hub.repositories["timm/vgg19.tv_in1k"] = timm_vgg("E")[1]
    brief = ["--recipe", "paper", "--steps", 1, "--batch", 1, "--resize", 32, "--crop", 16, "--levels", "4,1"]
    assert wct("train", EXAMPLES, *brief, "-o", tmp_path / "vgg19").status == 0
    assert hub.sent < 0.6e6
    assert wct("models", "push", tmp_path / "vgg19", "me/vgg19").status == 0
    own = safetensors.torch.load(hub.repositories["me/vgg19"]["model.safetensors"])
    assert sorted(name for name in own if name.startswith("encoder")) == ["encoder.1.0.bias", "encoder.1.0.weight"]

    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        assert "level 4 2/2" in wct("train", EXAMPLES, *brief, "--steps", 2, "-o", tmp_path / "vgg19").err

    model = load_model("me/vgg19")
    assert sum(layer.op == "transposed-conv" for layer in model.architecture.decoders[4].layers) == 3

    client.forget(model.borrowed)
    forget_loaded()
    for fault, words in (("cut", "cut short"), ("wrong", "is not the one"), (403, "forbidden")):
        hub.faults["timm/vgg19.tv_in1k"] = fault
        with pytest.raises(WCTError, match=words):
            load_model("me/vgg19")
    hub.faults.clear()
    assert load_model("me/vgg19").fingerprint == model.fingerprint


@pytest.fixture
def commit(cache):
    try:
        return client.shapes_in(RESNET, None)[0]
    except WCTError as error:
        pytest.skip(f"needs the real Hub: {error}")


def test_the_real_hub_serves_chosen_tensors_by_range(commit):
    names = {"first": "conv1.weight", "last": "fc.bias"}
    tensors = client.borrow(Borrowed(RESNET, commit, "model.safetensors", names))
    whole = safetensors.torch.load_file(huggingface_hub.hf_hub_download(RESNET, "model.safetensors", revision=commit))
    assert all(tensors[ours].equal(whole[theirs]) for ours, theirs in names.items())


def test_a_real_model_that_is_not_ours_is_refused_before_its_weights(commit, cache):
    with pytest.raises(WCTError, match=f"{RESNET} is not a WCT model"):
        load_model(RESNET)
    assert not list(cache.rglob("*.safetensors"))


def test_vgg16_without_a_network_says_so_and_names_compact(cache, wct, photo, tmp_path, monkeypatch):
    command = (
        "stylize",
        save(photo, tmp_path / "in.png"),
        "--style",
        "thick-oil",
        "--model",
        "vgg16",
        "-o",
        tmp_path / "o",
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{closed.getsockname()[1]}", monkeypatch)
        result = wct(*command)
    assert result.status == 2
    assert "Cannot reach the Hub" in result.err
    assert "compact needs no network" in result.err


def test_vgg16_downloads_once_with_progress_and_is_pushed_without_its_encoder(commit, wct, request):
    heard = []
    sources.borrowed_by(read_config(sources.MODELS["vgg16"]), heard.append)
    assert (len(heard), heard[-1], heard) == (16, 1, sorted(heard))
    hub = request.getfixturevalue("hub")  # which does not have the encoder
    assert wct("models", "push", "vgg16", "me/vgg16").status == 0
    own = safetensors.torch.load(hub.repositories["me/vgg16"]["model.safetensors"])
    assert {name for name in own if name.startswith("encoder")} == {"encoder.1.0.bias", "encoder.1.0.weight"}
    assert load_model("me/vgg16").fingerprint == load_model("vgg16").fingerprint
