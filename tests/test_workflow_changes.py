"""`wct run` on other people's graphs: --list, --set and --style, and the tips in our own templates."""

import json
import shlex

import pytest
import torch
from films import film, frames_of, pan
from helpers import EXAMPLES, RELEASED, STEP, TEMPLATES, distance, example, files, gap, save, tensor
from PIL import Image

from comfy_wct import brush, load_style, paint, save_style, select, stylize
from comfy_wct.wct_core.images import xmp


@pytest.fixture
def photo(tmp_path):
    return save(example("cat", (64, 48)), tmp_path / "cat.png")


@pytest.fixture
def run(wct, photo, tmp_path):
    """Runs a template, after `edit` has had its nodes by id and its links, and gives the picture."""

    def go(name, *options, edit=None):
        document = json.loads(TEMPLATES.get(name, name).read_text("utf-8"))
        if edit:
            edit({node["id"]: node for node in document["nodes"]}, document["links"])
        (tmp_path / "graph.json").write_text(json.dumps(document))
        result = wct("run", tmp_path / "graph.json", photo, "-o", tmp_path / "out.png", *options)
        assert result.status == 0, result.err
        return tensor(Image.open(tmp_path / "out.png"))

    return go


def disconnect_faithful(nodes, _):
    next(each for each in nodes[3]["inputs"] if each["name"] == "faithful")["link"] = None


def test_every_line_of_the_list_can_be_typed_back(wct, run):
    listed = wct("run", TEMPLATES["stylize"], "--list")
    assert listed.status == 0
    assert "node 1, LoadImage (Content): gets the inputs" in listed.out
    assert "node 2, WCTLoadStyle: a style" in listed.out
    options = [word for line in listed.out.splitlines() if "--set" in line for word in shlex.split(line)[:2]]
    assert "3.strength=1" in options
    assert run("stylize", *options).equal(run("stylize"))


def test_set_reaches_a_whole_class_and_a_repeat_is_noted(wct, run, photo, tmp_path):
    expected = tensor(stylize(photo, EXAMPLES / "wct-brushwork.png", chain="cascade", level_strengths="1,.5,.5,.5"))
    assert gap(run("cascade", "--set", "WCT Color.strength=0.5", "--set", "42.strength=1"), expected) < 1.01 * STEP
    twice = "--set", "3.strength=0.5", "--set", "3.strength=0.8"
    assert "3.strength=0.5 does nothing" in wct("run", TEMPLATES["stylize"], photo, *twice, "-o", tmp_path / "a").err


@pytest.mark.parametrize(
    ("name", "options"), [("stylize", {}), ("cascade", {"chain": "cascade"}), ("single-level", {"levels": 4})]
)
def test_style_takes_any_kind_whichever_node_loaded_it(wct, photo, painting, tmp_path, name, options):
    picture, folder = save(painting, tmp_path / "art/one.png"), tmp_path / "art"
    save(painting.flip(3), folder / "two.png")
    save_style(load_style(painting.flip(3)), tmp_path / "kept.safetensors")
    styles = {"one": picture, "udnie": "udnie", "kept": tmp_path / "kept.safetensors", "art": folder}
    command = "run", TEMPLATES[name], photo, "-o", tmp_path / "out", "--style", *styles.values()
    assert wct(*command).status == 0
    assert files(tmp_path / "out") == sorted(f"{each}/cat.png" for each in styles)
    for each, style in styles.items():
        result = Image.open(tmp_path / f"out/{each}/cat.png")
        assert gap(tensor(result), tensor(stylize(photo, style, **options))) < 1.01 * STEP
        assert tmp_path.name not in str(result.info)
    save(painting.flip(1), folder / "two.png")
    assert "1 done, 3 skipped" in wct(*command).err


def test_a_drawing_on_transparency_is_the_style_that_it_is_to_stylize(run, photo, tmp_path):
    lines = torch.zeros(1, 64, 64, 4)
    lines[:, ::8, :, 3] = 1
    style = save(lines, tmp_path / "lines.png")
    assert gap(run("cascade", "--style", style), tensor(stylize(photo, style, chain="cascade"))) < 1.01 * STEP


def test_a_name_that_is_a_preset_and_a_file_is_refused_with_both_spellings(wct, run, photo, painting, monkeypatch):
    monkeypatch.chdir(photo.parent)
    save(painting, photo.parent / "udnie/a.png")
    assert "./udnie" in wct("run", TEMPLATES["stylize"], photo, "--style", "udnie", "-o", "x").err
    for name in ("./udnie", "builtin:udnie"):
        assert gap(run("stylize", "--style", name), tensor(stylize(photo, name))) < 1.01 * STEP


def test_a_360_degree_photo_is_wrapped(run, photo):
    packet = xmp.packet([], [("GPano:ProjectionType", "equirectangular")])
    Image.open(photo).save(photo, "WEBP", lossless=True, xmp=packet)
    wrapped = run("stylize", "--set", "3.wrap=auto")
    assert wrapped.equal(run("stylize", "--set", "3.wrap=x"))
    assert not wrapped.equal(run("stylize", "--set", "3.wrap=none"))


def test_a_title_that_one_node_has_means_that_node_though_it_spells_a_class(run):
    titled = run(
        "cascade", "--set", "WCT Color.strength=0.5", edit=lambda nodes, _: nodes[42].update(title="WCT Color")
    )
    assert titled.equal(run("cascade", "--set", "42.strength=0.5"))


def test_of_several_styles_one_must_be_named(wct, run, photo, tmp_path):
    assert "--style-node: node 3" in wct("run", TEMPLATES["masks"], photo, "--style", "udnie", "-o", tmp_path / "a").err
    assert run("masks", "--style", "udnie", "--style-node", 6).equal(run("masks", "--set", "6.style=udnie"))


def test_graphs_that_need_all_frames_at_once_give_the_command_that_does_their_job(wct, photo, tmp_path):
    video, pooled = film(tmp_path / "my clip.mp4", pan(3)), ("--set", "3.statistics=pooled")
    assert "wct propagate" in wct("run", TEMPLATES["keyframes"], video, "-o", tmp_path / "x").err
    for name, source, result in (("video", video, "video/my clip.mp4"), ("folder", photo, "folder/cat.png")):
        refusal = wct("run", TEMPLATES[name], source, *pooled * (name == "folder"), "-o", tmp_path / name)
        assert refusal.status == 2
        command = shlex.split(refusal.err.splitlines()[-1])
        assert ("--motion" in command, "pooled" in command) == (name == "video", name == "folder")
        assert wct(*command[1:]).status == 0
        assert (tmp_path / result).exists()
    assert "--style udnie" in wct("run", TEMPLATES["video"], video, "--style", "udnie", "-o", tmp_path / "x").err
    assert "3.motion=true" in wct("run", TEMPLATES["video"], "--list").out
    assert len(frames_of(tmp_path / "video/my clip.mp4")[0]) == 3


def test_tip_bypass_color_or_try_another_method(run, photo):
    coloured, white = run("single-level"), run("single-level", edit=lambda nodes, _: nodes[6].update(mode=4))
    assert distance(white, coloured) > 0.05 < distance(white, tensor(Image.open(photo)))
    assert distance(run("single-level", "--set", "5.method=pca"), coloured) > 0.05


@pytest.mark.parametrize(
    ("name", "call", "dial"), [("stylize", stylize, "stroke_size"), ("quick-start", brush, "style_scale")]
)
def test_tip_connect_a_painting_and_turn_a_dial(run, photo, name, call, dial):
    def second_loader(nodes, links):
        nodes[2].update(type="LoadImage", widgets_values=["wct-brushwork.png", "image"])

    expected = tensor(call(photo, EXAMPLES / "wct-brushwork.png", **{dial: 2}))
    assert gap(run(name, "--set", f"3.{dial}=2", edit=second_loader), expected) < 1.01 * STEP


def test_tip_a_mask_follows_the_photo_or_is_disconnected(run, photo):
    own = tensor(Image.open(photo))
    mask = select(own, "subject")
    expected = stylize(stylize(own, "painted-dots", mask=mask, strength=0.7), "night-swirls", mask=1 - mask)
    assert gap(run("masks"), expected) < STEP
    free = tensor(paint(photo, EXAMPLES / "wct-brushwork.png", abstraction=0.8))
    assert gap(run("paint", edit=disconnect_faithful), free) < 1.01 * STEP
    assert distance(run("paint"), free) > 0.01


def test_tip_repaint_what_the_mask_editor_marks(run, tmp_path):
    painted = torch.cat([example("cat", (64, 48)).flip(3), torch.ones(1, 48, 64, 1)], -1)
    painted[:, :, :32, 3] = 0  # the mask editor saves its strokes as transparency
    save(painted, tmp_path / "marked.png")
    change = (run("repaint-a-part", "--set", "Painting.image=marked.png") - painted[..., :3]).abs()
    assert (change[:, :, :28].mean() > 0.02, change[:, :, 32:].max()) == (True, 0)


@pytest.mark.parametrize(
    "change", ["WCTWhiten.method=pca", "WCTColor.strength=0.2", "3.abstraction=1", "WCTRefine.steps=20"]
)
def test_tip_each_control_of_the_steps_matters(run, photo, change):
    save(example("coffee", (192, 128)), photo)
    assert distance(run("paint-in-steps", "--set", change), run("paint-in-steps")) > 0.03


@pytest.mark.parametrize("change", ["10.level=2", "11.method=pca", "12.strength=0.2", "13.abstraction=1", "3.steps=20"])
def test_each_control_of_a_stored_graph_of_steps_still_matters(run, photo, change):
    save(example("coffee", (192, 128)), photo)
    stored = RELEASED / "workflows/1.2.0/paint-in-steps.json"
    assert distance(run(stored, "--set", change), run(stored)) > 0.03


def test_tip_the_graphs_are_what_stylize_does(run, photo):
    assert gap(run("single-pass"), tensor(stylize(photo, "wet-watercolor"))) < 1.01 * STEP


def test_a_value_for_a_widget_that_is_newer_than_the_workflow_is_saved_with_it(wct, run, photo, tmp_path):
    def as_first_released(nodes, _):
        del nodes[3]["widgets_values"][3:]

    first = run("stylize", "--set", "3.opacity=0.5", edit=as_first_released)
    assert wct("run", tmp_path / "out.png", photo, "-o", tmp_path / "again.png").status == 0
    assert tensor(Image.open(tmp_path / "again.png")).equal(first)
