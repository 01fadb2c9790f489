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

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, load_model, stylize
from comfy_wct.wct_core.model import hub as client
from comfy_wct.wct_core.model import sources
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
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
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


def test_the_papers_model_borrows_only_its_encoder_and_equals_torchvision(hub, wct, tmp_path, monkeypatch):
    monkeypatch.setattr("comfy_wct.wct_core.training.runs.SAMPLE_SIDE", 16)
    torch.manual_seed(0)
    vgg = torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["E"]).requires_grad_(False)
    hub.repositories["timm/vgg19.tv_in1k"] = {
        "model.safetensors": safetensors.torch.save(vgg.state_dict(prefix="features."))
    }
    brief = ["--recipe", "paper", "--steps", 1, "--batch", 1, "--resize", 32, "--crop", 16, "--levels", "4,1"]
    assert wct("train", EXAMPLES, *brief, "-o", tmp_path / "vgg19").status == 0
    assert 14e6 < hub.sent < 14.2e6
    assert wct("models", "push", tmp_path / "vgg19", "me/vgg19").status == 0
    own = safetensors.torch.load(hub.repositories["me/vgg19"]["model.safetensors"])
    assert sorted(name for name in own if name.startswith("encoder")) == ["encoder.1.0.bias", "encoder.1.0.weight"]

    model, picture = load_model("me/vgg19"), noise(1, 3, 32, 40).sigmoid()
    normalised = torchvision.transforms.functional.normalize(picture, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    for ours, end in zip(model.network.encode(picture, 4)[1:], (2, 7, 12, 21), strict=True):
        assert gap(ours, vgg[:end](normalised.clone())) < 1e-4 * float(ours.max())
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
        return client.commit_of(RESNET, "model.safetensors")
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
