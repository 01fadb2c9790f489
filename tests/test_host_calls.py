"""What the nodes ask of ComfyUI, with stand-ins for its modules. test_host.py does it with the real thing."""

import gc
import io
import itertools
import json
import sys
import weakref

import pretend
import pytest
import torch
from helpers import STEP, distance, example, gap, random_vgg, save, tensor
from PIL import Image
from stand_in_host import Interrupted, run
from torch.utils.flop_counter import FlopCounterMode

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, blend_styles, brush, load_style, paint, save_style, sheet, stylize
from comfy_wct.nodes import host, thumbnails
from comfy_wct.wct_core.api import sheets
from comfy_wct.wct_core.engine import cache
from comfy_wct.wct_core.images import lettering
from comfy_wct.wct_core.looks.ways import SHEET_SETTINGS
from comfy_wct.wct_core.motion.flow import opencv
from comfy_wct.wct_core.styles.files import preset_names, preset_path
from comfy_wct.wct_core.works.catalogue import choices


def test_samples_are_copied_but_never_over_a_users_file(comfy, tmp_path):
    (tmp_path / "input").mkdir()
    (tmp_path / "input/wct-cat.png").write_text("mine")
    assert host.current().folders() == [tmp_path / "models/wct"]
    assert (tmp_path / "input/wct-coffee.png").exists()
    assert (tmp_path / "input/wct-cat.png").read_text("utf-8") == "mine"


def test_progress_and_cancel(comfy, photo):
    run("Stylize", image=photo, style=photo)
    assert comfy.bar == sorted(set(comfy.bar))
    assert (len(comfy.bar) > 5, comfy.bar[-1]) == (True, 100)
    comfy.cancel = True
    with pytest.raises(Interrupted):
        run("Stylize", image=photo, style=photo)


def test_the_host_decides_on_memory_and_precision(comfy, monkeypatch):
    def dtype(precision="auto"):
        return host.current().engine(precision, None, 1 << 21).dtype

    pretend.install_cuda(monkeypatch)
    comfy.device = torch.device("cuda", 0)
    assert host.current().engine("auto", None, 1 << 21).budget == 1 << 29
    assert (comfy.freed[0], dtype()) == (1 << 30, torch.float16)
    comfy.fp16 = False
    assert (dtype(), dtype("float16")) == (torch.float32, torch.float16)
    comfy.device, comfy.management.FORCE_FP32 = torch.device("cpu"), True
    assert dtype() == torch.float32


@pytest.fixture
def gpu(comfy, monkeypatch):
    """The host computes on it, and nothing is on it yet."""
    pretend.install_cuda(monkeypatch)
    comfy.device, comfy.fp16 = torch.device("cuda", 0), False
    cache.release()
    with pretend.Gpu("cuda") as mode:
        yield mode


def test_a_brush_asks_for_what_it_needs_and_the_host_can_free_all_of_it(comfy, gpu, photo):
    [style] = run("LoadStyle", style="thick-oil")
    run("Brush", image=photo, style=style, effort="draft")
    run("Stylize", image=photo, style=style, levels="2,1")
    assert 1 << 20 < gpu.held < gpu.peak < min(comfy.freed)
    comfy.management.unload_all_models()
    gc.collect()
    assert gpu.held == 0


def test_running_out_of_memory_at_any_step_of_a_node_costs_only_time(gpu, photo, painting):
    def painted(failing):
        gpu.allocations, gpu.failing = 0, failing
        return run("Brush", image=photo[:, :48, :48], style=painting[:, :64, :64], effort="draft")[0]

    expected, count = painted(()), gpu.allocations
    for share in (0.3, 0.6):
        cache.release()
        assert distance(painted([int(share * count)]), expected) < 0.02
        assert gpu.allocations > count
    with pytest.raises(RuntimeError, match="ALLOC_FAILED"):
        painted(range(1 << 30))


@pytest.mark.parametrize("dropped", ["the input", "the node", "the models"])
def test_no_picture_is_held_that_the_host_has_dropped(comfy, photo, dropped):
    held = {"the node": NODE_CLASS_MAPPINGS["WCTStylize"](), "the input": photo.clone()}
    style = photo.flip(1)
    result = weakref.ref(held["the node"].run(image=held["the input"], style=style, levels="1")[0])
    assert result() is not None
    held.pop(dropped) if dropped in held else comfy.management.unload_all_models()
    assert result() is None


def test_load_images_blank_mask_is_no_mask_and_any_other_selects_nothing(comfy, photo, painting):
    assert distance(run("Stylize", image=photo, style=painting, mask=torch.zeros(1, 64, 64))[0], photo) > 0.05
    assert run("Stylize", image=photo, style=painting, mask=torch.zeros(1, 101, 150))[0].equal(photo)
    [(event, message, client)] = comfy.sent
    assert (event, client, "selects nothing" in message["text"]) == ("wct.note", "tab", True)


def test_a_saved_style_is_checked_before_the_run_and_written_again_if_deleted(comfy, tmp_path):
    kind, [style] = NODE_CLASS_MAPPINGS["WCTSaveStyle"], run("LoadStyle")
    assert all(kind.VALIDATE_INPUTS(name) is True for name in ("Klimt's kiss", "北斎 & co. #2", None))
    assert all("cannot be" in kind.VALIDATE_INPUTS(name) for name in ("a/b", "what?", "", "NUL", ".x", "x" * 101))
    assert kind.IS_CHANGED() != kind.IS_CHANGED()
    run("SaveStyle", style=style, name="Klimt's kiss")
    assert (tmp_path / "models/wct/styles/Klimt's kiss.safetensors").exists()


def work(call):
    with FlopCounterMode(display=False) as counter:
        result = call()
    return counter.get_total_flops(), result


@pytest.mark.parametrize("name", ["Brush", "Paint"])
def test_the_picture_shows_as_it_grows(comfy, photo, painting, name):
    [result] = run(name, image=photo, style=painting)
    final = tensor(Image.fromarray((result[0] * 255).round().byte().numpy()).resize(comfy.shown[0].size))
    apart = [distance(tensor(each.resize(comfy.shown[0].size)), final) for each in comfy.shown]
    assert (len(apart) >= 4, apart[-1] < 0.02 < apart[0]) == (True, True)


def test_a_clip_shows_each_frame_and_nothing_else(comfy, photo, painting):
    clip = torch.cat([photo.roll(n, 2) for n in range(3)])
    run("Paint", image=clip, style=painting, motion=True)
    run("Propagate", image=clip, keys=photo.flip(3))
    assert len(comfy.shown) == 6


@pytest.mark.parametrize(("name", "way"), [("Brush", brush), ("Paint", paint), ("Stylize", stylize)])
def test_a_new_opacity_repaints_nothing(comfy, photo, painting, name, way):
    node, mask = NODE_CLASS_MAPPINGS[f"WCT{name}"](), torch.linspace(0, 1, 150).expand(1, 101, 150)
    inputs = {"image": [photo, photo.flip(2)], "style": [painting], "mask": [mask], "strength": [0.1], "wrap": ["x"]}
    first, _ = work(lambda: node.run(**inputs, opacity=[1.0]))
    again, [faded] = work(lambda: node.run(**inputs, opacity=[0.4]))
    assert again < first / 50  # the preview is scaled
    assert gap(faded[0], way(photo, painting, mask=mask, strength=0.1, opacity=0.4, wrap="x")) < STEP
    for change in ({"seed": [1]}, {"image": [photo.flip(1), photo]}):
        assert not node.run(**inputs | change, opacity=[0.4])[0][0].equal(faded[0])


def test_a_second_run_does_no_work_on_a_picture_that_is_the_style(comfy, photo):
    picture = example("brushwork", (170, 170))
    style = load_style(picture)
    counts = [
        work(lambda each=each: run("Brush", image=photo, style=each))[0] for each in (picture, picture, style, style)
    ]
    assert counts[0] > counts[1] == counts[3]
    before = run("Brush", image=photo, style=picture)[0]
    assert distance(run("Brush", image=photo, style=picture.mul_(0.5))[0], before) > 0.05


def test_the_grid_lists_every_style_with_a_thumbnail(comfy, tmp_path, painting):
    home, style = host.current().style_folder(), load_style(painting)
    save_style(style, home / "my own.safetensors")
    save_style(style, home / "bare.safetensors", pictures=False)
    (home / "broken.safetensors").write_text("no")
    (home / "._bare.safetensors").write_bytes((home / "bare.safetensors").read_bytes())
    listed = json.loads(thumbnails.listing({})[0])
    own = {each["name"]: each["state"] for each in listed if each["heading"] == "Your styles"}
    assert own == {"bare.safetensors": "statistics only", "my own.safetensors": ""}
    assert {each["name"] for each in listed} == {*own, *preset_names(), *choices()}
    headings = [heading for heading, _ in itertools.groupby(each["heading"] for each in listed)]
    assert (headings[:3], len(headings)) == (["Ready to use", "Your styles", "Painters"], 6)
    for name in ("thick-oil", "udnie", "engraving", "morisot", "my own.safetensors"):
        image = Image.open(io.BytesIO(thumbnails.thumbnail({"style": name})[0]))
        assert (image.size, tensor(image).std() > 0.05) == ((160, 160), True)
    for name in ("broken.safetensors", str(home / "bare.safetensors"), "sloop", ""):
        with pytest.raises(WCTError):
            thumbnails.thumbnail({"style": name})


def tile(name):
    return tensor(Image.open(io.BytesIO(thumbnails.thumbnail({"style": name})[0])))


@pytest.mark.parametrize("pictured", [True, False])
@pytest.mark.filterwarnings("ignore:The style")
def test_a_blends_tile_has_the_colours_of_both_parts(comfy, painting, labels, pictured):
    home, grey = host.current().style_folder(), painting[:, :64, :64, :1]
    red, blue = (load_style(grey * torch.tensor(tint)) for tint in ([1, 0.2, 0.2], [0.2, 0.2, 1]))
    save_style(blue, home / "blue.safetensors", pictures=pictured)
    save_style(blend_styles([red, home / "blue.safetensors"]), home / "both.safetensors")
    [entry] = (each for each in json.loads(thumbnails.listing({})[0]) if each["name"] == "both.safetensors")
    reds, _, blues = tile("both.safetensors").unbind(-1)
    assert not entry["state"]
    assert 0.1 < (reds > blues).float().mean() < 0.9
    run("Sheet", image=painting[:, :16, :16], presets="both", way="stylize")
    assert labels == ["both"]


def test_a_style_that_is_replaced_is_seen_afresh(comfy, photo, painting):
    def seen():
        return (
            NODE_CLASS_MAPPINGS["WCTSheet"].IS_CHANGED(presets="mine"),
            NODE_CLASS_MAPPINGS["WCTLoadStyle"].IS_CHANGED("mine.safetensors"),
            NODE_CLASS_MAPPINGS["WCTLoadStyle"].IS_CHANGED(),  # the name comes by link
            thumbnails.listing({}),
        )

    save_style(load_style(photo), path := host.current().style_folder() / "mine.safetensors")
    before = seen()
    assert seen() == before
    save_style(load_style(painting), path)
    assert all(now != then for now, then in zip(seen(), before, strict=True))


@pytest.fixture
def labels(monkeypatch):
    seen, draw = [], sheets.sheet
    monkeypatch.setattr(sheets, "sheet", lambda cells, n: seen.extend(text for _, text in cells) or draw(cells, n))
    return seen


@pytest.mark.parametrize("setting", SHEET_SETTINGS)
def test_a_sheet_has_usual_values_for_every_setting(photo, painting, labels, setting):
    run("Sheet", image=photo[:, :32, :32], style=painting[:, :48, :48], vary=setting)
    assert len(set(labels)) == len(labels) > 1
    assert all(label.startswith(f"picture 1\n{setting} ") for label in labels)


def test_a_sheet_takes_commas_and_saved_styles(comfy, photo, painting, labels):
    save_style(load_style(painting), host.current().style_folder() / "My own.safetensors")
    options = {"image": photo[:, :48, :48], "vary": "stroke_size", "way": "brush"}
    run("Sheet", **options, presets="my own, udnie", values="0.5,2")
    assert labels == [f"{name}\nstroke_size {n}" for name in ("My own", "udnie (statistics only)") for n in (0.5, 2)]
    assert [note["text"].partition(",")[0] for _, note, _ in comfy.sent] == ["udnie is not downloaded"]
    with pytest.raises(WCTError, match="decimals with a point"):
        run("Sheet", **options, values="0,5 1,5")


def test_any_saved_name_can_be_chosen_and_a_damaged_style_is_passed_over(comfy, tmp_path, photo, labels):
    home, small = host.current().style_folder(), photo[:, :16, :16]
    for name in ("Ölbild, 青", "Ce\u0301zanne", "udnie, late"):
        save_style(load_style(small), home / f"{name}.safetensors")
    run("Sheet", image=small, way="stylize", presets="ölbild, 青,Cézanne udnie,late, udnie")
    assert labels == ["Ölbild, 青", "Ce\u0301zanne", "udnie, late", "udnie (statistics only)"]
    (home / "broken.safetensors").write_text("no")
    with pytest.raises(WCTError, match="broken"):
        run("Sheet", image=small, presets="broken")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("comfy_wct.nodes.sheets.at_hand", lambda _: [preset_path("udnie")])
        labels.clear()
        run("Sheet", image=small, way="stylize")
    [(_, note, _)] = comfy.sent
    assert (len(labels), "broken" in note["text"], str(tmp_path) in note["text"]) == (4, True, False)


def test_a_sheet_of_every_style_leaves_out_the_statistics_of_another_encoder(monkeypatch, photo, labels):
    monkeypatch.setattr("comfy_wct.wct_core.api.tools.at_hand", lambda _: map(preset_path, ["thick-oil", "udnie"]))
    sheet(photo[:, :16, :16], way="stylize", model=random_vgg(levels=(1,)))
    assert [label.split()[2] for label in labels] == ["thick-oil"]


def test_a_sheet_offers_the_settings_of_its_way_and_names_the_way_that_has_another(photo):
    offers = NODE_CLASS_MAPPINGS["WCTSheet"].INPUT_TYPES()["optional"]["vary"][1]["by_way"]
    assert [way for way, names in offers.items() if "grain" in names] == ["auto", "stylize"]
    with pytest.raises(WCTError, match="Set way to stylize"):
        run("Sheet", image=photo, presets="udnie", way="brush", vary="grain")


def test_a_sheet_names_no_folder_of_this_machine(tmp_path, photo, labels):
    style, mask = (save(photo[:, :16, :16], tmp_path / name) for name in ("my oil.png", "m.png"))
    sheet(photo[:, :16, :16], style, mask=mask, statistics=style, way="stylize", levels=0)
    assert ("my oil.png" in labels[0], "m.png" in labels[0], tmp_path.name in labels[0]) == (True, True, False)


def test_letters_beyond_ascii_are_never_boxes():
    def drawn(label):
        return sheets.sheet([(Image.new("RGB", (200, 1)), label)], 1).tobytes()

    names = ["Cézanne", "Cüzanne", "Ölbild, 青", "Ölbild, 赤", "Ж", "Ш", "한", "글", "\U00013000", "\U00013001"]
    assert len(set(map(drawn, names))) == len(names)
    assert drawn("Ce\u0301zanne") == drawn("Cézanne")
    if lettering._system_fonts():
        assert drawn("Cézanne") != drawn("Cezanne")


def test_match_takes_a_picture_and_refine_a_mask(photo, painting):
    [style], mask = run("AnalyzeStyle", image=painting), torch.ones(1, 101, 150)
    [features] = run("Color", features=run("Whiten", features=run("Encode", image=photo)[0])[0], style=style)
    assert run("Match", features=features, style=painting)[0].equal(run("Match", features=features, style=style)[0])
    mask[..., :70] = 0
    change = (run("Refine", image=photo, content=photo, style=style, mask=mask)["result"][0] - photo).abs()
    assert (change[:, :, :70].max(), change[:, :, 70:].mean() > 0.01) == (0, True)


def test_sides_are_made_even(photo):
    [even] = run("EvenSides", image=photo)
    assert (even.shape, even[:, :101].equal(photo), even[:, 101].equal(photo[:, 100])) == ((1, 102, 150, 3), True, True)


def test_without_opencv_a_clip_is_refused_before_any_work(monkeypatch, photo):
    monkeypatch.setitem(sys.modules, "cv2", None)
    opencv.cache_clear()
    for name, inputs in (("Brush", {"style": photo.flip(1), "motion": True}), ("Propagate", {"keys": photo})):
        with FlopCounterMode(display=False) as counter, pytest.raises(WCTError, match="pip install opencv"):
            run(name, image=photo.repeat(2, 1, 1, 1), **inputs)
        assert not counter.get_total_flops()
