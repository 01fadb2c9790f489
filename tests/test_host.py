"""The pack inside a real ComfyUI, which COMFYUI_DIR names."""

import json
import os
import shutil
import time
import urllib.error
from pathlib import Path

import comfyui
import pytest
from comfyui import PACK, run_in_editor, until
from helpers import EXAMPLES, ROOT, STEP, gap, random_vgg, record, tensor
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS
from comfy_wct.wct_core.model.folder import save_model

pytestmark = pytest.mark.skipif("COMFYUI_DIR" not in os.environ, reason="set COMFYUI_DIR to a ComfyUI checkout")
SHIPPED = sorted((ROOT / "workflows").glob("*.json"))
EXPORTED = sorted((ROOT / "tests/workflows").glob("*-new.json"))


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with comfyui.server(Path(os.environ["COMFYUI_DIR"]), tmp_path_factory.mktemp("comfyui")) as server:
        yield server


@pytest.fixture(scope="module")
def page(host):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with comfyui.editor(host) as page:
        yield page


def api(path):
    return json.loads((path.parent / "api" / path.name).read_text("utf-8"))


def open_template(page, name):
    load = "async url => { await app.loadGraphData(await (await fetch(url)).json()) }"
    page.evaluate(load, f"/api/workflow_templates/{PACK}/{name}.json")


def test_nodes_templates_thumbnails_and_help_are_served(host):
    assert NODE_CLASS_MAPPINGS.keys() <= host.json("/object_info").keys()
    assert sorted(host.json("/workflow_templates")[PACK]) == sorted(path.stem for path in SHIPPED)
    assert all(host.request(f"/api/workflow_templates/{PACK}/{path.stem}.jpg")[:2] == b"\xff\xd8" for path in SHIPPED)
    assert all(host.request(f"/extensions/{PACK}/docs/{name}.md").startswith(b"# WCT") for name in NODE_CLASS_MAPPINGS)


@pytest.mark.parametrize(
    "path", [each for each in SHIPPED + EXPORTED if each.stem not in ("video", "folder")], ids=lambda path: path.stem
)
def test_the_host_and_wct_run_give_the_same_pictures(host, wct, tmp_path, path):
    prompt = api(path)
    outputs = host.run(prompt)
    saves = {id: node["inputs"]["filename_prefix"] for id, node in prompt.items() if node["class_type"] == "SaveImage"}
    for form, workflow in (("editor", path), ("api", path.parent / "api" / path.name)):
        assert wct("run", workflow, EXAMPLES / prompt["1"]["inputs"]["image"], "-o", tmp_path / form).status == 0
        for id, prefix in saves.items():
            entry = next(
                each for each in record(tmp_path / form) if len(saves) == 1 or each["output"].startswith(f"{prefix}/")
            )
            # Older hosts cut a batch to one picture when joining it with one alpha; we follow the newer ones.
            for theirs, file in zip(host.images(outputs[id]), entry["files"], strict=path.stem != "stock-new"):
                assert tensor(theirs).std() > 0.05
                assert gap(tensor(theirs), tensor(Image.open(tmp_path / form / file["path"]))) < 1.01 * STEP


def test_own_models_and_saved_styles(host):
    save_model(random_vgg(), host.base / "models/wct/vgg")
    prompt = api(ROOT / "workflows/stylize.json")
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
    prompt, home = api(ROOT / "workflows/folder.json"), host.base / "input/wct-photos"
    if prompt["1"]["class_type"] not in host.json("/object_info"):
        pytest.skip("this ComfyUI's folder loader gives a batch")
    prompt["8"] = {"class_type": "WCTAnalyzeStyle", "inputs": {"image": ["1", 0]}}
    prompt["9"] = {"class_type": "WCTSaveStyle", "inputs": {"style": ["8", 0], "name": "pool"}}
    pooled = host.images(host.run(prompt)["4"])
    assert [each.name for each in (host.base / "models/wct/styles").glob("pool*")] == ["pool.safetensors"]
    assert sorted(each.size for each in pooled) == sorted(Image.open(each).size for each in home.iterdir())
    prompt["3"]["inputs"]["statistics"] = "frame"
    assert gap(tensor(pooled[0]), tensor(host.images(host.run(prompt)["4"])[0])) > 0.1


def test_the_score_outlives_an_undo_and_notes_are_shown(host, page):
    open_template(page, "single-level")
    text, shown = (
        run_in_editor(page, host)["8"]["text"][0],
        "app.graph.getNodeById(8).widgets.at(-1).element.textContent",
    )
    page.mouse.click(800, 850)
    page.evaluate(
        "app.graph.getNodeById(6).mode = 4; app.extensionManager.workflow.activeWorkflow.changeTracker.checkState()"
    )
    page.evaluate("app.extensionManager.command.execute('Comfy.Undo')")
    until(lambda: page.evaluate("app.graph.getNodeById(6).mode") == 0 and page.evaluate(shown) == text, 30)
    page.evaluate("app.graph.getNodeById(6).mode = 4")
    run_in_editor(page, host)
    page.locator(".p-toast").get_by_text("Score has no style").wait_for(timeout=30_000)


def test_mistakes_reach_the_user(host):
    prompt = api(ROOT / "workflows/single-level.json")
    prompt["4"]["inputs"]["level"] = 3
    assert "Set the style's Encode to level 4" in json.dumps(host.wait(host.queue(prompt))["status"])
    prompt["6"]["inputs"]["style"] = ["1", 0]
    with pytest.raises(urllib.error.HTTPError):
        host.queue(prompt)


@pytest.mark.parametrize(
    ("name", "slow"), [("stylize", {"levels": "4," * 30, "chain": "cascade"}), ("quick-start", {"effort": "fine"})]
)
def test_cancel(host, name, slow):
    prompt = api(ROOT / f"workflows/{name}.json")
    prompt["3"]["inputs"] |= {"stroke_size": 0.25, **slow}
    id = host.queue(prompt)
    until(lambda: host.json("/queue")["queue_running"], 30)
    time.sleep(4)
    host.request("/interrupt", {})
    kind, details = host.wait(id)["status"]["messages"][-1]
    assert (kind, details["node_type"]) == ("execution_interrupted", prompt["3"]["class_type"])


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_each_template_opens_and_runs_in_the_editor(host, page, path):
    if not {node["class_type"] for node in api(path).values()} <= host.json("/object_info").keys():
        pytest.skip("this ComfyUI is older than the template's stock loader")
    open_template(page, path.stem)
    queued = page.evaluate("async () => (await app.graphToPrompt()).output")
    for id, node in api(path).items():  # newer hosts have given their video nodes more inputs
        inputs = queued[id]["inputs"]
        assert inputs == node["inputs"] or ("Video" in node["class_type"] and inputs.keys() > node["inputs"].keys())
    outputs = run_in_editor(page, host)
    scores = sorted(outputs[id]["text"][0] for id, node in queued.items() if node["class_type"] == "WCTScore")
    shown = (
        "app.graph.nodes.filter(node => node.type == 'WCTScore').map(node => node.widgets.at(-1).element.textContent)"
    )
    until(lambda: sorted(page.evaluate(shown)) == scores, 30)
    assert all("von Neumann" in text for text in scores)
    losses = [outputs[id]["text"][0] for id, node in queued.items() if node["class_type"] == "WCTRefine"]
    until(lambda: page.evaluate(shown.replace("WCTScore", "WCTRefine")) == losses, 30)


def test_a_png_from_wct_run_opens_in_the_editor(page, wct, tmp_path):
    wct(
        "run",
        ROOT / "workflows/stylize.json",
        EXAMPLES / "wct-cat.png",
        "--set",
        "3.strength=0.35",
        "-o",
        tmp_path / "out.png",
    )
    page.set_input_files("#comfy-file-input", tmp_path / "out.png")
    strength = "app.graph.getNodeById(3)?.widgets?.find(widget => widget.name == 'strength')?.value"
    assert until(lambda: page.evaluate(strength) == 0.35, 30)
