"""Files that each release stored open whole. Never regenerate them. test_upgrades.py has the batch records, and
test_workflow.py the workflows.
"""

import io
import json

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import EXACT, RELEASED, STEP, gap, save, tensor
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, brush, load_model, load_style, lut, save_style, stylize
from comfy_wct.wct_core.images.read import read_picture
from comfy_wct.wct_core.looks.kept import read_look
from comfy_wct.wct_core.model.folder import save_model
from comfy_wct.wct_core.styles.files import read_style

PHOTO, PAINTING = RELEASED / "photo.png", RELEASED / "painting.png"
LATER = "1.1.0", "1.2.0", "2.0.0"
each_release = pytest.mark.parametrize(
    "release", [RELEASED, *(RELEASED / each for each in LATER)], ids=["1.0.0", *LATER]
)


def stored(path):
    return json.loads(path.read_text("utf-8"))


def unpacked(path):
    """The header and the tensors of a style or a look, read without our code."""
    with safetensors.safe_open(path, "pt") as file:
        return json.loads(file.metadata()["comfy_wct"]), safetensors.torch.load_file(path)


def assert_whole(style, header, tensors, prefix=""):
    assert (style.name, style.fingerprint, sorted(style.moments)) == (
        header["name"],
        header["fingerprint"],
        header["levels"],
    )
    for level, moments in style.moments.items():
        assert all(
            getattr(moments, x)[0].equal(tensors[f"{prefix}level{level}.{x}"]) for x in ("count", "mean", "covariance")
        )
    for n, (pool, entry) in enumerate(zip(style.sources, header["sources"], strict=True)):
        assert (pool.weight, len(pool.pictures)) == (entry["weight"], entry["pictures"])
        for number, picture in enumerate(pool.pictures):
            png = tensors[f"{prefix}source{n}.picture{number}"].numpy().tobytes()
            pixels = torch.from_numpy(np.array(Image.open(io.BytesIO(png))))
            assert picture[..., 3].equal(pixels[..., 3])
            assert picture[pixels[..., 3] > 0].equal(pixels[pixels[..., 3] > 0])
    for n, ((part, share), own) in enumerate(zip(style.parts, header.get("parts", ()), strict=True)):
        assert share == own["share"]
        assert_whole(part, own, tensors, f"{prefix}part{n}.")


@each_release
def test_a_style_opens_whole_and_can_be_saved_again(release, tmp_path):
    save_style(style := read_style(release / "style.safetensors"), tmp_path / "again.safetensors")
    for each in (style, read_style(tmp_path / "again.safetensors")):
        assert_whole(each, *unpacked(release / "style.safetensors"))


@each_release
def test_a_model_folder_opens_whole_and_paints_with_its_releases_style(release, tmp_path):
    save_model(model := load_model(release / "model"), tmp_path)
    weights = safetensors.torch.load_file(release / "model/model.safetensors")
    torch.testing.assert_close(dict(model.network.state_dict()), weights, rtol=0, atol=0)
    then, now = (stored(folder / "config.json") | {"sha256": ""} for folder in (release / "model", tmp_path))
    assert now == then
    style = load_style(release / "style.safetensors", model=model)
    assert stylize(PHOTO, style, model=model).size == Image.open(PHOTO).size


def test_a_stored_model_means_what_it_meant():
    result = stylize(RELEASED / "content.png", RELEASED / "style.safetensors", model=RELEASED / "model", **EXACT)
    assert gap(tensor(result), tensor(Image.open(RELEASED / "batch/content.png"))) < 1.01 * STEP


def test_a_look_file_opens_whole():
    look, (header, tensors) = read_look(path := RELEASED / "1.2.0/kept.look"), unpacked(path)
    assert (look.way, look.weights) == (header["way"], header["weights"])
    assert look.values == {"invert_mask": False} | header["settings"]
    for n, (style, own) in enumerate(zip(look.styles, header["held"], strict=True)):
        assert_whole(style.value, own, tensors, f"style{n}.")
    assert stylize(PHOTO, look=path) != stylize(PHOTO, look=path, statistics="frame")


def test_looks_with_a_backdrop_a_print_and_a_painters_name_open_whole():
    look, (header, tensors) = read_look(path := RELEASED / "2.0.0/kept.look"), unpacked(path)
    assert_whole(look.styles[0].value, header["held"][0], tensors, "style0.")
    assert header["settings"].items() <= look.values.items()
    assert {"backdrop": "paper", "medium": "paint", "dpi": 72}.items() <= look.values.items()
    assert read_look(RELEASED / "2.0.0/batch/photo.png").styles[0].name == "morisot-daffodils"
    assert brush(PHOTO, look=path).size == Image.open(RELEASED / "2.0.0/batch/photo.png").size


def test_the_look_in_a_result_opens_whole():
    """Release 1.1.0 wrote only its command line into a result, and 1.0.0 nothing."""
    assert not read_picture(RELEASED / "resumable/photo.png").metadata.settings
    earlier, later = (read_look(RELEASED / release / "batch/photo.png") for release in ("1.1.0", "1.2.0"))
    assert (earlier.way, earlier.styles[0].name, earlier.values["opacity"]) == ("stylize", "udnie", 0.8)
    assert (later.way, later.styles[0].name, later.values["effort"]) == ("brush", "thick-oil", "draft")


@each_release
def test_nodes_take_every_value_that_a_workflow_can_hold_at_the_same_place(release):
    widgets = stored(release / "widgets.json")
    for name, then in stored(release / "nodes.json").items():
        node = NODE_CLASS_MAPPINGS[name]
        required, optional = (node.INPUT_TYPES()[group] for group in ("required", "optional"))
        assert set(required) <= set(then["required"])
        has_value = {key for key, (_, options) in (required | optional).items() if "default" in options}
        for is_widget in (True, False):  # the editor numbers widgets and sockets apart
            had, has = (
                [key for key in keys if (key in has_value) == is_widget]
                for keys in (then["required"] + then["optional"], required | optional)
            )
            assert has[: len(had)] == had, name
        assert list(node.RETURN_TYPES)[: len(then["outputs"])] == then["outputs"]
        for key, (kind, _, least, most) in widgets[name].items():
            today, options = (required | optional)[key]
            before, now = (set(x if isinstance(x, list) else x.split(",")) for x in (kind, today))
            assert before <= now, (name, key)
            assert least is None or options["min"] <= least <= most <= options["max"], (name, key)


def test_a_lut_keeps_its_form():
    now, released = (
        lut(PHOTO, "udnie", size=3).splitlines(),
        (RELEASED / "1.1.0/look.cube").read_text("utf-8").splitlines(),
    )
    assert now[1:3] == released[1:3]
    assert np.loadtxt(now[3:]) == pytest.approx(np.loadtxt(released[3:]), abs=1e-4)


def test_scores_keep_their_keys_and_values(wct):
    now = json.loads(wct("score", PHOTO, PAINTING, "--json", "--levels", "2,1", "--precision", "float32").out)
    released = stored(RELEASED / "scores.json")
    assert now["version"] == released.pop("version")
    for table, rows in released.items():
        for key, row in rows.items():
            assert now[table][key] == pytest.approx(row, rel=1e-3, abs=1e-9)


def test_whitening_matrices_keep_their_names_and_values(wct, tmp_path):
    save(tensor(Image.open(PHOTO)), tmp_path / "in/photo.png")
    assert wct("whiten", tmp_path / "in", "--side", 2, "--patches", 500, "-o", tmp_path).status == 0
    with (
        safetensors.safe_open(tmp_path / "matrices.safetensors", "pt") as now,
        safetensors.safe_open(RELEASED / "matrices.safetensors", "pt") as released,
    ):
        assert now.metadata() == released.metadata()
        for name in released.keys():  # noqa: SIM118, it is no dict
            assert torch.allclose(now.get_tensor(name), released.get_tensor(name), rtol=1e-3, atol=1e-3)
