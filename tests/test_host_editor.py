"""The editor of a real ComfyUI, which COMFYUI_DIR names, in a browser."""

import itertools
import json
import shutil

import comfyui
import pytest
from comfyui import api, run_in_editor, until
from films import film, pan
from helpers import EXAMPLES, ROOT, TEMPLATES, example, files, gap, save, tensor

from comfy_wct import load_style, save_picture, save_style

RELEASED = sorted((ROOT / "tests/released/workflows").glob("*/*.json"))
IN_SIGHT = sorted(TEMPLATES.keys() - {"cascade", "five-methods", "single-pass", "see-the-mathematics"})  # in rows
MINIMAP = 1300, 730  # its top left corner


@pytest.fixture(scope="module")
def page(host):
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    save(example("cat", (301, 201)).flip(2), host.base / "input/mine.png")
    film(host.base / "input/mine.mp4", pan(4))
    save_style(load_style(example("coffee", (128, 128))), host.base / "models/wct/styles/a & b.safetensors")
    with comfyui.editor(host) as page:
        yield page


def load(page, workflow):
    document = json.loads(TEMPLATES[workflow].read_text("utf-8")) if isinstance(workflow, str) else workflow
    page.evaluate("async document => { await app.loadGraphData(document) }", document)
    page.wait_for_timeout(500)


def widget(id, name):
    return f"app.graph.getNodeById({id}).widgets.find(each => each.name == '{name}')"


def set_values(page, id, **values):
    for name, value in values.items():
        page.evaluate(f"value => {{ {widget(id, name)}.value = value }}", value)


def boxes(page):
    """Each node's left, top, right and bottom on the screen, with its title."""
    return page.evaluate("""() => Object.fromEntries(app.graph.nodes.map(node => {
        const [x, y, width, height] = node.getBounding(), { scale, offset } = app.canvas.ds;
        const { left, top } = app.canvasEl.getBoundingClientRect(), sides = [x, y, x + width, y + height];
        return [node.id, sides.map((each, n) => (each + offset[n % 2]) * scale + [left, top][n % 2])];
    }))""")


def covered(page):
    pairs = itertools.combinations(boxes(page).items(), 2)
    return [(m, n) for (m, a), (n, b) in pairs if all(min(a[k + 2], b[k + 2]) - max(a[k], b[k]) > 2 for k in (0, 1))]


def hanging_out(page):
    """The nodes with an element that reaches beyond them."""
    elements = page.evaluate("""() => app.graph.nodes.flatMap(node => (node.widgets ?? [])
        .filter(each => each.name.startsWith("wct_") && each.element?.checkVisibility())
        .flatMap(({ element }) => [element, element.parentNode].map(each => each.getBoundingClientRect()))
        .map(box => [String(node.id), [box.left, box.top, box.right, box.bottom]]))""")
    nodes = boxes(page)
    return [
        id
        for id, box in elements
        if any(min(box[k] - nodes[id][k], nodes[id][k + 2] - box[k + 2]) < -1 for k in (0, 1))
    ]


def hidden_wires(page):
    """The ends of each wire that runs behind a node, and that node. The editor draws them as Bezier curves."""
    return page.evaluate("""() => [...app.graph.links.values()].flatMap(link => {
        const [from, to] = [link.origin_id, link.target_id].map(id => app.graph.getNodeById(id));
        const [[x0, y0], [x1, y1]] = [from.getOutputPos(link.origin_slot), to.getInputPos(link.target_slot)];
        const pull = Math.hypot(x1 - x0, y1 - y0) / 4;
        const at = (t, a, b, c, d) => (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t ** 3 * d;
        const points = Array.from({ length: 100 }, (_, n) => n / 100)
            .map(t => [at(t, x0, x0 + pull, x1 - pull, x1), at(t, y0, y0, y1, y1)])
            .filter(([x, y]) => Math.hypot(x - x0, y - y0) > 30 && Math.hypot(x - x1, y - y1) > 30);
        return app.graph.nodes.filter(node => points.some(([x, y]) => node.isPointInside(x, y)))
            .filter(node => to.type != "SaveVideo" || (node != from && node != to))  // it lies below, to save room
            .map(node => [from.title, to.title, node.title]);
    })""")


def assert_queues(page, prompt):
    queued = page.evaluate("async () => (await app.graphToPrompt()).output")
    for id, node in prompt.items():  # nodes gain inputs
        assert {name: queued[id]["inputs"].get(name) for name in node["inputs"]} == node["inputs"], id


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_template_runs_on_another_photo_and_covers_nothing(host, page, name):
    load(page, name)
    assert_queues(page, prompt := api(TEMPLATES[name]))
    if prompt["1"]["class_type"] == "LoadVideo":
        set_values(page, 1, file="mine.mp4")
    elif name not in ("folder", "repaint-a-part"):
        set_values(page, 1, image="mine.png")
    if name == "keyframes":
        set_values(page, 11, value=2)
    if name == "choose-a-style":
        set_values(page, 3, presets="thick-oil, a & b", vary="style_scale")
    if name in ("video", "keyframes") and not host.has_opencv():
        page.evaluate("app.queuePrompt(0, 1)")
        page.locator(".p-toast").get_by_text("-m pip install opencv").first.wait_for()
        page.keyboard.press("Escape")
        return
    outputs = run_in_editor(page, host)
    for id, output in outputs.items():
        shown, text = f"{widget(id, 'wct_text')}?.element.textContent ?? ''", "\n".join(output.get("text", ()))
        until(lambda shown=shown, text=text: page.evaluate(shown) == text, 30)
    page.wait_for_timeout(1000)
    left, top, right, bottom = boxes(page)["99"]
    assert (covered(page), left > 60, top > 90, right < MINIMAP[0] or bottom < MINIMAP[1]) == ([], True, True, True)


@pytest.mark.parametrize("path", [*TEMPLATES.values(), *RELEASED], ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_workflow_opens_with_its_values_and_nothing_hangs_out_or_is_covered(host, page, path):
    prompt = api(path)
    if not {node["class_type"] for node in prompt.values()} <= host.json("/object_info").keys():
        pytest.skip("this ComfyUI lacks one of its nodes")
    load(page, json.loads(path.read_text("utf-8")))
    assert_queues(page, prompt)
    page.evaluate("app.canvas.ds.scale = 0.7; app.canvas.draw(true, true)")  # elements are placed only in sight
    page.wait_for_timeout(300)
    ours = {id for id, node in prompt.items() if node["class_type"].startswith("WCT") or path not in RELEASED}
    places = boxes(page)  # nodes grow downwards
    assert not [pair for pair in covered(page) if min(pair, key=lambda id: places[id][1]) in ours]
    assert not hanging_out(page)


@pytest.mark.parametrize("name", IN_SIGHT)
def test_a_templates_wires_are_in_sight(page, name):
    load(page, name)
    assert not hidden_wires(page)


def test_one_number_chooses_the_frame_to_paint_and_its_place(host, page):
    load(page, "keyframes")
    set_values(page, 11, value=2)
    queued = page.evaluate("async () => (await app.graphToPrompt()).output")
    assert queued["8"]["inputs"]["batch_index"] == queued["9"]["inputs"]["frames"] == ["11", 0]
    assert queued["11"]["inputs"]["value"] == 2


def test_a_click_in_the_grid_can_be_undone_and_outlives_a_reload(page):
    def chosen():
        return page.evaluate(f"window.app?.graph?.getNodeById(2) && {widget(2, 'style')}.value")

    load(page, "quick-start")
    for name in ("night-swirls", "bold-woodcut"):
        page.get_by_role("radiogroup", name="Styles").get_by_text(name).click()
    page.keyboard.press("Control+z")
    until(lambda: chosen() == "night-swirls", 20)
    page.get_by_role("radiogroup", name="Styles").get_by_text("soft-pastel").click()
    page.wait_for_timeout(2000)
    page.reload()
    assert until(chosen, 120) == "soft-pastel"
    page.wait_for_timeout(3000)


def test_a_sheet_offers_only_the_settings_of_its_way(page):
    def choose(name, value):
        page.evaluate(
            f"value => {{ const each = {widget(3, name)}; each.value = value; each.callback?.(value) }}", value
        )

    load(page, "choose-a-style")
    page.evaluate("app.refreshComboInNodes()")
    offered = f"[...{widget(3, 'vary')}.options.values]"
    assert {"effort", "grain", "feather"} & set(page.evaluate(offered)) == {"effort"}
    choose("vary", "effort")
    choose("way", "stylize")
    assert {"effort", "grain", "feather"} & set(page.evaluate(offered)) == {"grain"}
    assert page.evaluate(f"{widget(3, 'vary')}.value") == "nothing"


def test_a_folder_of_iphone_photos_is_uploaded_painted_and_shown(host, page, tmp_path):
    names, home = ["IMG_1.HEIC", "day 2/é.tif"], tmp_path / "wct-photos"  # a name that is taken
    (home / "day 2").mkdir(parents=True)
    for name in names:
        save_picture(example("cat", (64, 48)), home / name)
    for name in ("._IMG_1.HEIC", "notes.txt"):
        (home / name).write_text("no")
    load(page, "folder")
    set_values(page, 3, effort="draft")
    set_values(page, 4, folder="phone")
    (left, top, right, _), scale = boxes(page)["1"], page.evaluate("app.canvas.ds.scale")
    with page.expect_file_chooser() as chooser:
        page.mouse.click((left + right) / 2, top + scale * (page.evaluate(f"{widget(1, 'wct_upload')}.y") + 40))
    chooser.value.set_files(home)
    until(lambda: page.evaluate(f"{widget(1, 'folder')}.value") == "wct-photos-2", 60)
    outputs = run_in_editor(page, host)
    assert files(host.base / "input/wct-photos-2") == files(host.base / "output/phone") == names
    assert [each.size for each in host.images(outputs["4"])] == [(64, 48)] * 2
    widths = "app.canvas.draw(true, true), app.graph.getNodeById(4).imgs?.map(each => each.naturalWidth)"
    until(lambda: page.evaluate(widths) == [64, 64], 30)  # the editor loads a node's pictures when it draws it


def test_a_style_is_chosen_by_mouse_and_by_keyboard(page):
    load(page, "quick-start")
    grid, chosen = page.get_by_role("radiogroup", name="Styles"), f"{widget(2, 'style')}.value"
    grid.get_by_text("night-swirls").click()
    assert page.evaluate(chosen) == "night-swirls"
    page.keyboard.press("ArrowRight")
    assert page.evaluate(chosen) == "painted-dots"
    grid.get_by_text("a & b").click()
    assert page.evaluate(chosen) == "a & b.safetensors"
    until(lambda: grid.locator("label:has(:checked) img").evaluate("image => image.naturalWidth"), 30)
    assert grid.get_by_text("statistics only", exact=True).count() == 1
    assert page.evaluate("app.graph.serialize().nodes.find(node => node.id == 2).widgets_values") == [
        "a & b.safetensors"
    ]


def test_the_grid_is_searched_and_tells_what_is_not_downloaded(page):
    load(page, "quick-start")
    grid, chosen = page.get_by_role("radiogroup", name="Styles"), f"{widget(2, 'style')}.value"
    page.get_by_placeholder("Search painters").press_sequentially("Van Gogh")
    until(lambda: grid.locator("h4").all_inner_texts() == ["Painters", "Media and schools", "Works, by painter"], 30)
    until(lambda: grid.locator("label").count() == grid.get_by_text("not downloaded").count() == 7, 30)
    assert grid.locator("i", has_text="The Starry Night (drawing)").count() == 3
    grid.locator("label").first.click()
    assert page.evaluate(chosen) == "van-gogh"
    page.keyboard.press("ArrowDown")
    assert page.evaluate(chosen) == "drawing"
    until(lambda: grid.locator("img").first.evaluate("image => image.naturalWidth"), 30)


def test_widgets_unfold_and_the_picture_shows_on_the_node(host, page):
    load(page, "quick-start")
    (left, _, right, bottom), hidden = (
        boxes(page)["3"],
        f"!app.graph.getNodeById(3).isWidgetVisible({widget(3, 'wrap')})",
    )
    assert page.evaluate(hidden)
    page.mouse.click((left + right) / 2, bottom - 20)
    until(lambda: not page.evaluate(hidden) and boxes(page)["3"][3] > bottom + 90, 10)
    page.evaluate("window.previews = 0; app.api.addEventListener('b_preview', () => window.previews++)")
    set_values(page, 3, seed=77)
    first = host.images(run_in_editor(page, host)["4"])[0]
    until(lambda: page.evaluate("previews") == 6 and page.evaluate("app.graph.getNodeById(3).imgs?.length"), 30)
    set_values(page, 3, opacity=0.5)
    faded = host.images(run_in_editor(page, host)["4"])[0]
    assert gap(tensor(faded), (tensor(first) + example("coffee")) / 2) < 0.01
    assert page.evaluate("previews") == 6  # nothing was painted


def test_a_folder_that_is_new_is_painted_and_its_bad_file_named(host, page):
    load(page, "folder")
    save(example("cat", (90, 60)), host.base / "input/trip/1.jpg")
    set_values(page, 1, folder="trip")
    set_values(page, 4, folder="trip")
    run_in_editor(page, host)
    save(example("coffee", (40, 70)), host.base / "input/trip/2.tif")
    (host.base / "input/trip/3.jpg").write_text("no")
    page.evaluate("void app.queuePrompt(0, 1)")  # the note may fade before the run ends
    page.locator(".p-toast").get_by_text("3.jpg").wait_for(timeout=30_000)
    until(lambda: not host.json("/queue")["queue_running"], 240)
    assert files(host.base / "output/trip") == ["1.jpg", "2.tif"]


def test_errors_are_seen_at_once(page):
    load(page, "single-level")
    set_values(page, 4, level=3)
    page.evaluate("app.queuePrompt(0, 1)")
    toast = page.locator(".p-toast")
    toast.get_by_text("Set the style's Encode to level 4").wait_for(timeout=30_000)
    assert toast.get_by_text("WCT Color (node 6)").is_visible()
    page.keyboard.press("Escape")
    set_values(page, 4, level=99)
    page.evaluate("app.queuePrompt(0, 1)")
    toast.get_by_text("WCT Encode (node 4)").wait_for(timeout=30_000)
    page.keyboard.press("Escape")


def test_the_score_outlives_an_undo_and_a_bypassed_color(host, page):
    load(page, "single-level")
    text, shown = run_in_editor(page, host)["8"]["text"][0], f"{widget(8, 'wct_text')}.element.textContent"
    page.mouse.click(800, 950)
    page.evaluate(
        "app.graph.getNodeById(6).mode = 4; app.extensionManager.workflow.activeWorkflow.changeTracker.checkState()"
    )
    page.evaluate("app.extensionManager.command.execute('Comfy.Undo')")
    until(lambda: page.evaluate("app.graph.getNodeById(6).mode") == 0 and page.evaluate(shown) == text, 30)
    page.evaluate("app.graph.getNodeById(6).mode = 4")
    run_in_editor(page, host)
    until(lambda: "Score has no style" in page.evaluate(shown), 30)


def test_a_png_from_wct_run_opens_in_the_editor(page, wct, tmp_path):
    wct("run", TEMPLATES["stylize"], EXAMPLES / "wct-cat.png", "--set", "3.strength=0.35", "-o", tmp_path / "out.png")
    page.set_input_files("#comfy-file-input", tmp_path / "out.png")
    strength = "app.graph.getNodeById(3)?.widgets?.find(widget => widget.name == 'strength')?.value"
    assert until(lambda: page.evaluate(strength) == 0.35, 30)
