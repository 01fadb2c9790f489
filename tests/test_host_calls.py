"""What the nodes ask of ComfyUI, with stand-ins for its modules. test_host.py does it with the real thing."""

import io
import json
import sys

import pretend
import pytest
import torch
from helpers import STEP, distance, example, gap, tensor
from PIL import Image
from stand_in_host import Interrupted, run
from torch.utils.flop_counter import FlopCounterMode

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, brush, load_style, paint, save_style, stylize
from comfy_wct.nodes import host, thumbnails
from comfy_wct.wct_core.api import sheets
from comfy_wct.wct_core.looks.ways import SHEET_SETTINGS
from comfy_wct.wct_core.motion.flow import opencv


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
    assert (comfy.freed[0], dtype()) == (1 << 29, torch.float16)
    comfy.fp16 = False
    assert (dtype(), dtype("float16")) == (torch.float32, torch.float16)
    comfy.device, comfy.management.FORCE_FP32 = torch.device("cpu"), True
    assert dtype() == torch.float32


@pytest.mark.parametrize(("size", "effect"), [((64, 64), "is ignored"), ((101, 150), "selects nothing")])
def test_an_empty_mask_gets_a_note(comfy, photo, size, effect):
    run("Stylize", image=photo, style=photo, mask=torch.zeros(1, *size))
    [(event, message, client)] = comfy.sent
    assert (event, client, effect in message["text"]) == ("wct.note", "tab", True)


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
    listed = {each["name"]: each["picture"] for each in json.loads(thumbnails.listing({})[0])}
    assert list(listed.values()) == [True] * 9 + [False] * 14
    assert (listed["my own.safetensors"], listed["bare.safetensors"]) == (True, False)
    for name in ("thick-oil", "udnie", "my own.safetensors"):
        image = Image.open(io.BytesIO(thumbnails.thumbnail({"style": name})[0]))
        assert (image.size, tensor(image).std() > 0.05) == ((160, 160), True)
    for name in ("broken.safetensors", str(home / "bare.safetensors"), ""):
        with pytest.raises(WCTError):
            thumbnails.thumbnail({"style": name})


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
    assert not comfy.sent
    with pytest.raises(WCTError, match="decimals with a point"):
        run("Sheet", **options, values="0,5 1,5")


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
