"""`wct run`. The pairs in tests/workflows were exported by two releases of the real editor."""

import json
import shutil
from dataclasses import replace
from functools import cache

import av
import numpy as np
import pytest
from helpers import (
    EXAMPLES,
    ROOT,
    STEP,
    TEMPLATES,
    distance,
    example,
    files,
    gap,
    places,
    random_vgg,
    record,
    save,
    tensor,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from comfy_wct import NODE_CLASS_MAPPINGS, load_style, save_style, score, stylize
from comfy_wct.headless.cli import main
from comfy_wct.headless.workflow.graph import CLASSES, PAINTERS, declared
from comfy_wct.headless.workflow.read import read_workflow
from comfy_wct.headless.workflow.stock import STOCK_NODES
from comfy_wct.wct_core.model.folder import save_model

SHIPPED = [
    path for path in TEMPLATES.values() if not any(word in path.stem for word in ("video", "keyframes", "repaint"))
]
EXPORTED = sorted((ROOT / "tests/workflows").glob("*.json"))
RELEASED = sorted((ROOT / "tests/released/workflows").glob("*/*.json"))
BRUSH_API = ROOT / "workflows/api/1-quick-start.json"
QUICK, QUICK_API = ROOT / "workflows/more/stylize.json", ROOT / "workflows/more/api/stylize.json"


@pytest.fixture
def picture(tmp_path):
    return save(example("cat", (64, 48)), tmp_path / "in/cat.png")


@pytest.fixture
def run(wct, picture, tmp_path):
    def go(workflow, *options, output="out"):
        if isinstance(workflow, dict):
            (tmp_path / "graph.json").write_text(json.dumps(workflow))
            workflow = tmp_path / "graph.json"
        return wct("run", workflow, picture.parent, "-o", tmp_path / output, *options)

    return go


def quick(**nodes):
    """The quick start in API form, with nodes added or replaced: n4=("SaveImage", {...})."""
    return json.loads(QUICK_API.read_text("utf-8")) | {
        id[1:]: {"class_type": kind, "inputs": inputs} for id, (kind, inputs) in nodes.items()
    }


def same(path, expected):
    return gap(tensor(Image.open(path)), tensor(expected)) < 1.01 * STEP


@pytest.mark.parametrize("path", SHIPPED + EXPORTED, ids=lambda path: path.stem)
def test_we_flatten_as_the_editor_does(path):
    def plain(graph):
        for id, node in graph.nodes.items():  # an older editor knows fewer optional inputs
            defaults = {
                name: None if spec.required else spec.options.get("default")
                for name, spec in declared(node.kind).items()
            }
            yield id, node.kind, {name: node.inputs.get(name, default) for name, default in defaults.items()}

    assert sorted(plain(read_workflow(path))) == sorted(plain(read_workflow(path.parent / "api" / path.name)))


@pytest.fixture
def calls(monkeypatch):
    """The class, inputs and outputs of each node that runs."""
    made = []

    def spy(kind, function):
        def run(*arguments, **inputs):
            result = function(*arguments, **inputs)
            made.append((kind, inputs, result["result"] if isinstance(result, dict) else result))
            return result

        return run

    for kind, node in CLASSES.items():
        if kind in STOCK_NODES:
            monkeypatch.setitem(CLASSES, kind, replace(node, run=spy(kind, node.run)))
        else:
            monkeypatch.setattr(node, "run", spy(kind, node.run))
    return made


@pytest.mark.parametrize("path", SHIPPED + EXPORTED, ids=lambda path: path.stem)
def test_each_node_gets_what_the_editor_wired_and_the_paintings_are_saved(run, calls, picture, tmp_path, path):
    prompt, photo = json.loads((path.parent / "api" / path.name).read_text("utf-8")), tensor(Image.open(picture))
    changes = ["--set", "3.presets=thick-oil udnie"] * ("choose" in path.stem)
    if changes:
        prompt["3"]["inputs"]["presets"] = "thick-oil udnie"
    if "quick" in path.stem:  # a painter's name would reach its node as the work that was chosen
        changes, prompt["2"]["inputs"]["style"] = ["--set", "2.style=thick-oil"], "thick-oil"
    if "portrait" in path.stem:
        changes, prompt["3"]["inputs"]["print_size"] = ["--set", "3.print_size=6x8mm"], "6x8mm"
    assert run(path, *changes).status == 0

    def is_given(given, wanted):
        if not isinstance(wanted, list):
            return given == wanted
        if prompt[wanted[0]]["class_type"] == "WCTLoadFolder":
            return given.equal(photo)
        return any(
            given == each[wanted[1]] if isinstance(given, str | int | float) else given is each[wanted[1]]
            for each in outputs(wanted[0])
        )

    @cache
    def outputs(id):
        """Of the calls that had this node's inputs."""
        kind, wired = prompt[id]["class_type"], prompt[id]["inputs"]
        if (kind, id) == ("LoadImage", "1"):
            return [out for each, _, out in calls if each == kind and out[0].equal(photo)]
        if kind == "WCTSaveFolder":
            return outputs(wired["images"][0])
        names = wired.keys() & declared(kind).keys()
        return [
            out for each, got, out in calls if each == kind and all(is_given(got[name], wired[name]) for name in names)
        ]

    saving = [id for id, node in prompt.items() if node["class_type"] in ("SaveImage", "WCTSaveFolder")]
    assert [id for id in saving if not outputs(id)] == []
    expected = [frame[None].clamp(0, 1) for id in saving for frame in outputs(id)[0][0]]
    results = [tensor(Image.open(tmp_path / "out" / name)) for name in files(tmp_path / "out")]
    assert len(results) == len(expected) > 0
    for each in expected:
        assert any(each.shape == result.shape and gap(each, result) < STEP for result in results)
        assert each.std() > 0.05
        assert each.shape != photo.shape or distance(each, photo) > 0.02


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_workflow_of_each_release_opens_whole(run, path):
    stored = json.loads((exported := path.parent / "api" / path.name).read_text("utf-8"))
    for form in (path, exported):
        nodes = read_workflow(form).nodes
        assert {id: node.kind for id, node in nodes.items()} == {id: node["class_type"] for id, node in stored.items()}
        for id, node in nodes.items():
            wanted = {name: tuple(x) if isinstance(x, list) else x for name, x in stored[id]["inputs"].items()}
            if node.kind in CLASSES:
                assert wanted.keys() <= declared(node.kind).keys()
                assert {name: node.inputs[name] for name in wanted} == wanted
        result = run(form, "--dry-run")
        # Where a node is ComfyUI's alone, the command that does the job is given.
        assert result.status == 0 if all(node.kind in CLASSES for node in nodes.values()) else "wct " in result.err


def test_a_result_carries_no_path(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    style = save(example("coffee", (32, 32)), tmp_path / "Secret.com shoot/s.png")
    document = json.loads(QUICK.read_text("utf-8"))
    next(node for node in document["nodes"] if node["id"] == 2).update(type="LoadImage", widgets_values=["x", "image"])
    document["nodes"].append({"id": 500, "type": "Note", "widgets_values": ["See C:\\Users\\Secret\\brief.txt"]})
    document["extra"]["folder"] = "\\\\nas\\Secret\\jobs"
    for n, name in enumerate((style, "Secret.com shoot/s.png")):
        assert run(document, "--set", f"2.image={name}", output=f"out{n}").status == 0
        info = Image.open(tmp_path / f"out{n}/cat.png").info
        assert "Secret" not in f"{info} {record(tmp_path / f'out{n}')}"
        assert "See brief.txt" in info["workflow"]
        assert run(tmp_path / f"out{n}/cat.png", "--input-dir", style.parent, output=f"again{n}").status == 0
        assert same(tmp_path / f"again{n}/cat.png", Image.open(tmp_path / f"out{n}/cat.png"))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("node", ["1", "2"])
def test_load_image_decodes_with_ffmpeg_and_ignores_profiles_as_comfyui_does(wct, picture, tmp_path, name, node):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    source = save(example("coffee", (50, 34)), tmp_path / name, icc_profile=swapped, exif=exif)
    graph = quick(n2=("LoadImage", {"image": name}), n3=("ImageBatch", {"image1": [node, 0], "image2": ["1", 0]}))
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    assert wct("run", tmp_path / "graph.json", source, "--content", 1, "-o", tmp_path / "out.png").status == 0
    with av.open(source) as file:
        expected = np.rot90(next(file.decode(video=0)).to_ndarray(format="rgb24"), -1)
    assert np.array_equal(Image.open(tmp_path / "out.png"), expected)


@pytest.mark.parametrize(
    "trial", [("--max-size", 32), ("--set", "3.effort=draft"), ()], ids=["size", "set", "in the workflow"]
)
def test_a_trial_does_not_replace_a_finished_result(run, trial):
    graph = quick(n3=("WCTBrush", json.loads(BRUSH_API.read_text("utf-8"))["3"]["inputs"] | {"strength": 0}))
    assert run(graph).status == 0
    graph["3"]["inputs"] |= {} if trial else {"effort": "draft"}
    assert "--overwrite" in run(graph, *trial).err


def test_a_saved_png_carries_its_workflow_with_the_changes(run, picture, tmp_path):
    assert run(QUICK, "--set", "3.strength=0.5", "--set", "WCTLoadStyle.style=mosaic").status == 0
    assert run(tmp_path / "out/cat.png", output="again").status == 0
    assert all(same(tmp_path / name / "cat.png", stylize(picture, "mosaic", strength=0.5)) for name in ("out", "again"))
    texts = Image.open(tmp_path / "out/cat.png").text
    assert json.loads(texts["prompt"])["1"]["inputs"]["image"] == "cat.png"
    assert {"mosaic", "cat.png"} <= {node["widgets_values"][0] for node in json.loads(texts["workflow"])["nodes"]}


def test_resuming_follows_values_and_files(run, tmp_path):
    graph = quick(n2=("LoadImage", {"image": "art/style.png [input]"}))
    for name in ("coffee", "brushwork"):
        save(example(name, (32, 32)), tmp_path / "art/style.png")
        assert ["1 done" in run(graph).err, "1 skipped" in run(graph).err] == [True, True]
    assert "1 done" in run(graph, "--set", "3.photo=true").err


def test_a_widget_that_is_newer_than_the_workflow_leaves_its_results_finished(run, monkeypatch):
    assert "1 done" in run(QUICK).err
    node = NODE_CLASS_MAPPINGS["WCTStylize"]
    later = node.optional() | {"later": ("BOOLEAN", {"default": False})}
    monkeypatch.setattr(node, "optional", lambda: later)
    assert "1 skipped" in run(QUICK).err


@pytest.mark.parametrize(("statistics", "summary"), [("frame", "1 done, 1 skipped"), ("pooled", "2 done, 0 skipped")])
def test_half_done_frames_never_join_two_revisions(run, picture, monkeypatch, statistics, summary):
    shutil.copy(picture, picture.with_name("second.png"))
    assert run(QUICK, "--set", f"3.statistics={statistics}", "--limit", 1).status == 0
    way = PAINTERS["WCTStylize"]
    monkeypatch.setitem(PAINTERS, "WCTStylize", replace(way, revision=way.revision + 1))
    assert summary in run(QUICK, "--set", f"3.statistics={statistics}").err


def test_scores_are_recorded_and_the_style_is_encoded_once(run, picture, tmp_path, monkeypatch):
    shutil.copy(picture, picture.with_name("second.png"))
    encode, calls = NODE_CLASS_MAPPINGS["WCTEncode"].run, []
    monkeypatch.setattr(
        NODE_CLASS_MAPPINGS["WCTEncode"], "run", lambda self, **inputs: calls.append(1) or encode(self, **inputs)
    )
    assert run(ROOT / "workflows/8-single-level.json").status == 0
    expected = score(picture, EXAMPLES / "wct-brushwork.png")["scores"]["zca"]["4"]
    assert [entry["scores"]["8"]["score"] for entry in record(tmp_path / "out")] == pytest.approx(
        [expected] * 2, rel=1e-3
    )
    assert len(calls) == 3


def test_which_load_image_is_the_content(run):
    loader = "LoadImage", {"image": "wct-cat.png"}
    graph = quick(
        n1=loader,
        n5=loader,
        n6=("ImageBatch", {"image1": ["1", 0], "image2": ["5", 0]}),
        n4=("SaveImage", {"images": ["6", 0], "filename_prefix": "x"}),
    )
    assert "--content: node 1" in run(graph).err
    assert run(graph, "--content", 5).status == 0
    assert run(quick(n1=loader, n2=loader), output="styled").status == 0


def test_your_own_models_and_styles(run, picture, painting, tmp_path):
    save_model(random_vgg(), tmp_path / "wct/vgg")
    save_style(load_style(painting), tmp_path / "wct/styles/mine.safetensors")
    graph = quick(n2=("WCTLoadStyle", {"style": "mine.safetensors"}), n5=("WCTLoadModel", {"model": "vgg"}))
    graph["3"]["inputs"]["model"] = ["5", 0]
    assert "--models-dir" in run(graph).err
    assert run(graph, "--models-dir", tmp_path / "wct", "--precision", "float32").status == 0
    assert same(tmp_path / "out/cat.png", stylize(picture, painting, model=tmp_path / "wct/vgg", precision="float32"))


def test_every_cause_is_named_before_any_work(run, tmp_path):
    graph = quick(
        n5=("KSampler", {}),
        n6=("ImageInvert", {"image": ["3", 0]}),
        n7=("WCTScore", {}),
        n8=("WCTScore", {"features": ["1", 1]}),
    )
    graph["3"]["inputs"] |= {
        "image": ["6", 0],
        "strength": 9,
        "grain": float("nan"),
        "method": "svd",
        "mask": ["77", 0],
        "model": ["5", 0],
    }
    result = run(graph)
    causes = [
        "KSampler",
        "form a cycle",
        "features: It is missing",
        "gives it MASK",
        "9 is not a number",
        "nan is not",
        "'svd' is not one",
        "node 77",
    ]
    assert [cause for cause in causes if cause not in result.err] == []
    assert (result.status, (tmp_path / "out").exists()) == (2, False)


@pytest.mark.parametrize(
    ("change", "words"),
    [("3.strength", "form"), ("9.x=1", "no nodes"), ("3.x=1", "It has: strength"), ("3.photo=maybe", "neither")],
)
def test_bad_changes(run, change, words):
    assert words in run(QUICK, "--set", change).err


def test_linked_values_are_checked_strays_ignored_and_lost_alpha_noted(run, picture):
    graph = quick(n5=("PrimitiveFloat", {"value": -1}))
    graph["3"]["inputs"] |= {"stray": ["77", 0], "grain": ["5", 0]}
    assert "-1.0 is not a number from 0" in run(graph).err
    Image.open(picture).convert("RGBA").save(picture)
    assert "drops its transparency" in run(graph, "--set", "5.value=1").err


def test_a_shared_file_stays_inside_the_folders_given(run, picture, tmp_path):
    shared = tmp_path / "friend"
    shared.mkdir()
    (shared / "link.png").symlink_to(picture)
    for name in (str(picture), "../in/cat.png", "..\\in\\cat.png", "C:\\cat.png", "link.png"):
        result = run(quick(n2=("LoadImage", {"image": name})), "--input-dir", shared)
        assert (result.status, "outside the input folder" in result.err) == (2, True)
    linked = quick(n2=("LoadImage", {"image": ["5", 0]}), n5=("PrimitiveString", {"value": str(picture)}))
    assert run(linked, "--input-dir", shared).status == 2
    assert (
        run(
            quick(n2=("LoadImage", {"image": "x"})), "--input-dir", shared, "--set", f"2.image={picture}", output="ok"
        ).status
        == 0
    )
    graph = quick(n5=("WCTLoadModel", {"model": "compact", "hub": "someone/never-pulled"}))
    graph["3"]["inputs"]["model"] = ["5", 0]
    assert "may not download" in run(graph).err
    assert run(quick(n5=("SaveImage", {"images": ["3", 0], "filename_prefix": "../../escape"}))).status == 0
    assert files(tmp_path / "out") == ["escape/cat.png", "wct/cat.png"]


def test_limits(run, tmp_path):
    def subgraph(id, *inside):
        return {"id": id, "nodes": [{"id": n, "type": kind} for n, kind in enumerate(inside)], "links": []}

    def using(*subgraphs):
        return {"nodes": [{"id": 1, "type": "g0"}], "links": [], "definitions": {"subgraphs": subgraphs}}

    assert "nested more than" in run(using(subgraph("g0", "g0"))).err
    assert "more than 1000 nodes" in run(using(*(subgraph(f"g{n}", *[f"g{n + 1}"] * 10) for n in range(12)))).err
    assert "more than 1000 nodes" in run({str(n): {} for n in range(1001)}).err
    reroute = {"id": 1, "type": "Reroute", "inputs": [{"link": 1}]}
    assert (
        "cycle"
        in run({"nodes": [reroute, {**reroute, "id": 2, "type": "SaveImage"}], "links": [[1, 1, 0, 1, 0, "*"]]}).err
    )
    for text, words in (("[" * 200_000, "too deeply"), (" " * 9_000_000, "8 MB limit")):
        (tmp_path / "big.json").write_text(text)
        assert words in run(tmp_path / "big.json").err
    huge = (
        "ImageScale",
        {"image": ["1", 0], "upscale_method": "area", "width": 16384, "height": 16384, "crop": "disabled"},
    )
    assert "over the limit" in run(quick(n3=huge), "--max-pixels", "1e6").err
    assert "carries no workflow" in run(EXAMPLES / "wct-cat.png").err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends_change_nothing(tmp_path, encoding):
    (tmp_path / "saved.json").write_text(QUICK.read_text("utf-8"), encoding, newline="\r\n")
    assert read_workflow(tmp_path / "saved.json") == read_workflow(QUICK)


@pytest.mark.parametrize("respell", [float, str])
@pytest.mark.parametrize("name", ["bypass-new.json", "api/bypass-new.json"])
def test_numbers_respelt_by_other_tools_keep_the_links(tmp_path, name, respell):
    original = ROOT / "tests/workflows" / name
    (tmp_path / "respelt.json").write_text(json.dumps(json.loads(original.read_text("utf-8"), parse_int=respell)))
    graphs = [read_workflow(path) for path in (original, tmp_path / "respelt.json")]
    first, second = ({id: node.links() for id, node in graph.nodes.items()} for graph in graphs)
    assert first == second


@pytest.mark.parametrize("name", ["subgraphs-new.json", "primitives-old.json", "api/stock-new.json"])
@given(st.data(), st.sampled_from([None, -1, 1e99, "", "x", [], [1, 2], ["1", 9], {}, True]))
def test_a_damaged_workflow_is_refused_or_planned_but_never_crashes(tmp_path_factory, name, data, junk):
    document, path = (
        json.loads((ROOT / "tests/workflows" / name).read_text("utf-8")),
        tmp_path_factory.getbasetemp() / "damaged.json",
    )
    spots = places(document)
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = junk
    path.write_text(json.dumps(document))
    assert main(["run", str(path), str(EXAMPLES), "-o", str(path.with_name("out")), "--dry-run"]) in (0, 2)


def test_foreign_nodes_that_no_picture_needs_are_left_alone(run):
    document = json.loads(QUICK.read_text("utf-8"))
    document["nodes"].append({"id": 500, "type": "Bookmark (rgthree)"})
    document["extra"]["groupNodes"] = {"unused": {}}
    assert run(document).status == 0
    assert "node 9 (SaveAnimatedWEBP) is left out" in run(quick(n9=("SaveAnimatedWEBP", {"images": ["3", 0]}))).err


def test_set_and_get_nodes_are_followed(run, picture, tmp_path):
    document = json.loads(QUICK.read_text("utf-8"))
    link = next(link for link in document["links"] if link[1] == 2)
    document["links"].append([900, 2, 0, 501, 0, "*"])
    link[1] = 502
    document["nodes"] += [
        {"id": 501, "type": "SetNode", "widgets_values": ["look"], "inputs": [{"name": "x", "link": 900}]},
        {"id": 502, "type": "GetNode", "widgets_values": ["look"]},
    ]
    assert run(document).status == 0
    assert same(tmp_path / "out/cat.png", stylize(picture, "night-swirls"))
    document["nodes"][-1]["widgets_values"] = ["other"]
    assert "no Set node gives" in run(document).err


def test_a_node_without_a_class_a_mask_preview_and_a_folder_for_a_picture(run, tmp_path):
    graph = quick(n5=("MaskPreview", {"mask": ["1", 1]}))
    graph["3"]["inputs"]["mask"] = ["5", 0]
    assert run(graph).status == 0
    del graph["2"]["class_type"]
    assert "node 2 has no class_type" in run(graph).err
    assert "is a folder" in run(ROOT / "workflows/more/cascade.json", "--set", f"Style.image={tmp_path}").err


def test_an_animation_is_pooled_as_by_stylize(wct, tmp_path):
    frames = [Image.open(EXAMPLES / f"wct-{name}.png").resize((48, 32)) for name in ("cat", "coffee")]
    frames[0].save(source := tmp_path / "in.png", save_all=True, append_images=frames[1:])
    wct("run", QUICK, source, "-o", tmp_path / "a.png")
    wct("stylize", source, "--style", "night-swirls", "-o", tmp_path / "b.png")
    assert same(tmp_path / "a.png", Image.open(tmp_path / "b.png"))
