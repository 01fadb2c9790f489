"""The pack inside a real ComfyUI, which COMFYUI_DIR names."""

import json
import os
import time
import urllib.error
from pathlib import Path

import pytest
from comfyui import PACK, api, server, until
from helpers import EXAMPLES, ROOT, STEP, TEMPLATES, gap, random_vgg, record, tensor
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS
from comfy_wct.headless.workflow.check import SAVING
from comfy_wct.wct_core.model.folder import save_model

SHIPPED = sorted((ROOT / "workflows").glob("*.json"))
IN_COMFYUI_ONLY = "6-video", "7-keyframes"
EXPORTED = sorted((ROOT / "tests/workflows").glob("*-new.json"))


def test_nodes_templates_thumbnails_and_help_are_served(host):
    assert NODE_CLASS_MAPPINGS.keys() <= host.json("/object_info").keys()
    assert sorted(host.json("/workflow_templates")[PACK]) == sorted(path.stem for path in SHIPPED)
    assert all(host.request(f"/api/workflow_templates/{PACK}/{path.stem}.jpg")[:2] == b"\xff\xd8" for path in SHIPPED)
    assert all(host.request(f"/extensions/{PACK}/docs/{name}.md").startswith(b"# WCT") for name in NODE_CLASS_MAPPINGS)


@pytest.mark.parametrize(
    "path",
    [each for each in [*TEMPLATES.values(), *EXPORTED] if each.stem not in (*IN_COMFYUI_ONLY, "4-folder")],
    ids=lambda path: path.stem,
)
def test_the_host_and_wct_run_give_the_same_pictures(host, wct, tmp_path, path):
    prompt, changes = api(path), ["--set", "3.presets=udnie"] * ("choose" in path.stem)
    if changes:
        prompt["3"]["inputs"]["presets"] = "udnie"
    outputs = host.run(prompt)
    saves = {id: node["inputs"].get("filename_prefix") for id, node in prompt.items() if node["class_type"] in SAVING}
    for form, workflow in (("editor", path), ("api", path.parent / "api" / path.name)):
        assert (
            wct("run", workflow, EXAMPLES / prompt["1"]["inputs"]["image"], *changes, "-o", tmp_path / form).status == 0
        )
        for id, prefix in saves.items():
            entry = next(
                each for each in record(tmp_path / form) if len(saves) == 1 or each["output"].startswith(f"{prefix}/")
            )
            # Older hosts cut a batch to one picture when joining it with one alpha; we follow the newer ones.
            for theirs, file in zip(host.images(outputs[id]), entry["files"], strict=path.stem != "stock-new"):
                assert tensor(theirs).std() > 0.05
                assert gap(tensor(theirs), tensor(Image.open(tmp_path / form / file["path"]))) < 1.01 * STEP


def test_a_painter_is_downloaded_once_and_then_works_offline(host, commons, tmp_path):
    prompt = api(TEMPLATES["quick-start"])
    prompt["1"]["inputs"]["image"], prompt["2"]["inputs"]["style"] = "wct-astronaut.png", "van-gogh"
    assert "wct style --download van-gogh" in json.dumps(host.wait(host.queue(prompt))["status"])
    with server(Path(os.environ["COMFYUI_DIR"]), tmp_path / "comfyui") as online:
        assert (bool(online.json("/object_info")), bool(online.json("/wct/styles")), commons.seen) == (True, True, [])
        [first] = online.images(online.run(prompt)["4"])
        assert "Vincent van Gogh, Self-Portrait (1887)" in (online.base / "log.txt").read_text("utf-8")
        commons.faults["api"].append(lambda handler: handler.reply(503))
        prompt["3"]["inputs"]["seed"] = 1
        [second] = online.images(online.run(prompt)["4"])
    assert (len(commons.seen), gap(tensor(first), tensor(second)) > 0.1) == (2, True)


def test_vgg16_by_name(host):
    prompt = api(ROOT / "workflows/more/stylize.json")
    prompt["7"] = {"class_type": "WCTLoadModel", "inputs": {"model": "vgg16"}}
    prompt["2"]["inputs"]["style"] = "thick-oil"
    prompt["3"]["inputs"]["model"] = ["7", 0]
    assert tensor(host.images(host.run(prompt)["4"])[0]).std() > 0.1


def test_own_models_and_saved_styles(host):
    save_model(random_vgg(), host.base / "models/wct/vgg")
    prompt = api(ROOT / "workflows/more/stylize.json")
    prompt["8"] = {"class_type": "WCTAnalyzeStyle", "inputs": {"image": ["1", 0]}}
    host.run(
        {
            "1": prompt["1"],
            "8": prompt["8"],
            "9": {"class_type": "WCTSaveStyle", "inputs": {"style": ["8", 0], "name": "mine"}},
        }
    )
    prompt["7"] = {"class_type": "WCTLoadModel", "inputs": {"model": "vgg"}}
    prompt["2"]["inputs"]["style"] = "mine.safetensors"
    prompt["3"]["inputs"] |= {"model": ["7", 0], "mask": ["1", 1]}
    assert host.images(host.run(prompt)["4"])[0].size == (600, 400)


def test_a_folders_pictures_are_pooled(host):
    prompt, home = api(TEMPLATES["folder"]), host.base / "input/wct-photos"
    prompt["3"]["inputs"]["statistics"] = "pooled"
    prompt["8"] = {"class_type": "WCTAnalyzeStyle", "inputs": {"image": ["1", 0]}}
    prompt["9"] = {"class_type": "WCTSaveStyle", "inputs": {"style": ["8", 0], "name": "pool"}}
    pooled = host.images(host.run(prompt)["4"])
    assert [each.name for each in (host.base / "models/wct/styles").glob("pool*")] == ["pool.safetensors"]
    assert sorted(each.size for each in pooled) == sorted(Image.open(each).size for each in home.iterdir())
    prompt["3"]["inputs"]["statistics"] = "frame"
    assert gap(tensor(pooled[0]), tensor(host.images(host.run(prompt)["4"])[0])) > 0.1


def test_the_host_frees_what_we_hold_when_it_unloads_its_models(host):
    def loads():
        return (host.base / "log.txt").read_text("utf-8").count("Requested to load WCTCache")

    prompt, counts = api(TEMPLATES["stylize"]), []
    for seed in range(3):
        if seed == 2:
            host.request("/free", {"unload_models": True})
            time.sleep(2)  # it has no reply to wait for
        prompt["3"]["inputs"] |= {"seed": 100 + seed, "levels": "1"}
        host.run(prompt)
        counts.append(loads())
    assert counts[0] == counts[1] == counts[2] - 1


def test_mistakes_reach_the_user(host):
    prompt = api(ROOT / "workflows/8-single-level.json")
    prompt["4"]["inputs"]["level"] = 3
    assert "Set the style's Encode to level 4" in json.dumps(host.wait(host.queue(prompt))["status"])
    prompt["6"]["inputs"]["style"] = ["1", 0]
    with pytest.raises(urllib.error.HTTPError):
        host.queue(prompt)


@pytest.mark.parametrize(
    ("name", "slow"), [("stylize", {"levels": "4," * 30, "chain": "cascade"}), ("quick-start", {"effort": "fine"})]
)
def test_cancel(host, name, slow):
    prompt = api(TEMPLATES[name])
    prompt["3"]["inputs"] |= {"stroke_size": 0.25, **slow}
    id = host.queue(prompt)
    until(lambda: host.json("/queue")["queue_running"], 30)
    time.sleep(4)
    host.request("/interrupt", {})
    kind, details = host.wait(id)["status"]["messages"][-1]
    assert (kind, details["node_type"]) == ("execution_interrupted", prompt["3"]["class_type"])
