"""Style values, files, presets and blends."""

import json

import pytest
import safetensors.torch
import torch
from helpers import EXACT, ROOT, STEP, distance, example, gap, random_vgg, save
from hypothesis import given
from hypothesis import strategies as st

import comfy_wct
from comfy_wct import WCTError, blend_styles, load_style, save_style, stylize


def same(first, second, tolerance=1e-5):
    pairs = [(first.moments[level], second.moments[level]) for level in first.moments]
    return all(gap(a.mean, b.mean) < tolerance and gap(a.covariance, b.covariance) < tolerance for a, b in pairs)


def test_a_saved_style_gives_the_same_picture_and_the_same_bytes(photo, painting, tmp_path):
    for name in ("a", "b"):
        save_style(load_style(painting), tmp_path / f"{name}.safetensors")
    assert (tmp_path / "a.safetensors").read_bytes() == (tmp_path / "b.safetensors").read_bytes()
    assert gap(stylize(photo, tmp_path / "a.safetensors"), stylize(photo, painting)) < 1e-4


def test_another_model_analyses_the_carried_pictures_or_refuses(painting, photo, tmp_path):
    other, path, mask = random_vgg(), tmp_path / "blend.safetensors", torch.eye(160).flip(0).cumsum(0)

    def blend(**options):
        return blend_styles([load_style(painting, mask=mask, **options), photo], [3, 1], **options)

    save_style(blend(**EXACT), path)
    assert same(load_style(path, model=other, **EXACT), blend(model=other, **EXACT), 1e-4)
    with pytest.raises(WCTError, match=r"'starry-night' holds statistics for another encoder.*style picture"):
        stylize(photo, "starry-night", model=other)


def test_a_folder_is_pooled(painting, tmp_path):
    pictures = [painting, example("cat", (160, 160))]
    for n, picture in enumerate(pictures):
        save(picture, tmp_path / f"{n}.png")
    (tmp_path / "notes.txt").write_text("clutter")
    assert same(load_style(tmp_path, **EXACT), load_style(torch.cat(pictures), **EXACT))


def test_presets_fit_the_bundled_model_and_only_our_own_hold_a_picture():
    styles = [load_style(name, max_size=64) for name in comfy_wct.preset_names()]
    assert all(style.fingerprint == comfy_wct.load_model().fingerprint for style in styles)
    drawings = list((ROOT / "weights/styles").glob("*.webp"))
    assert {style.name for style in styles if style.sources} == {path.stem for path in drawings}
    assert len(drawings) >= 6
    assert sum(path.stat().st_size for path in drawings) < 4e6
    assert "starry-night" in [style.name for style in styles]
    with pytest.raises(TypeError):
        styles[0].moments[4] = None


def test_what_macos_leaves_among_the_presets_is_passed_over(monkeypatch, tmp_path):
    for name in ("oil.webp", "._oil.webp", "._udnie.safetensors"):
        (tmp_path / name).touch()
    monkeypatch.setattr("comfy_wct.wct_core.styles.files.PRESETS", tmp_path)
    assert comfy_wct.preset_names() == ["oil"]


def test_blends(photo):
    names = ["starry-night", "great-wave", "udnie"]
    ends = [stylize(photo, name) for name in names[:2]]
    assert stylize(photo, blend_styles(names, [1, 0, 0])).equal(ends[0])
    path = [
        distance(stylize(photo, blend_styles(names[:2], [1 - share, share])), ends[0]) for share in (0.2, 0.5, 0.8, 1)
    ]
    assert path == sorted(path)
    assert same(blend_styles([blend_styles(names[:2]), names[2]], [2, 1]), blend_styles(names, [5, 5, 5]))
    assert (
        gap(stylize(photo, blend_styles([names[0], names[0]], [1, 2]), **EXACT), stylize(photo, names[0], **EXACT))
        < STEP
    )
    for weights in ([1], [1, -1, 1], [0, 0, 0], [1, 1, float("nan")]):
        with pytest.raises(WCTError, match="weight"):
            blend_styles(names, weights)


def test_files_that_are_not_styles(painting, tmp_path):
    path = tmp_path / "x.safetensors"
    safetensors.torch.save_file({"lora": torch.ones(3)}, path)
    with pytest.raises(WCTError, match="not a WCT style"):
        load_style(path)
    safetensors.torch.save_file(
        {"x": torch.ones(1)}, path, {"comfy_wct": json.dumps({"format": "comfy-wct-style", "version": 2})}
    )
    with pytest.raises(WCTError, match="Upgrade"):
        load_style(path)
    style = load_style(painting)
    style.moments[4].mean[0, 0] = torch.nan
    save_style(style, path)
    with pytest.raises(WCTError, match=r"x\.safetensors is damaged.*NaN"):
        load_style(path)


@pytest.fixture(scope="module")
def sound_file(tmp_path_factory, painting):
    path = tmp_path_factory.mktemp("style") / "sound.safetensors"
    save_style(load_style(painting[:, :16, :16]), path)
    return path


@given(st.data())
def test_damage_to_a_style_file_is_always_a_clear_error(sound_file, data):
    content, path = bytearray(sound_file.read_bytes()), sound_file.with_name("damaged.safetensors")
    place = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(
        content[:place]
        if data.draw(st.booleans())
        else content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]
    )
    with pytest.raises(WCTError, match=r"damaged\.safetensors"):
        load_style(path)
