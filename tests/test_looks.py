"""Looks that are kept: in look files, and in results."""

import json
import shutil
from dataclasses import replace

import pytest
import safetensors.torch
from films import film, pan
from helpers import EXACT, RELEASED, example, files, places, random_vgg, record, save, tensor
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from comfy_wct import WCTError, brush, paint, save_picture, stylize
from comfy_wct.wct_core.basics.versions import Versions
from comfy_wct.wct_core.images.metadata import Metadata
from comfy_wct.wct_core.images.read import read_picture
from comfy_wct.wct_core.looks import written
from comfy_wct.wct_core.model.folder import save_model
from comfy_wct.wct_core.model.sources import MODELS

LATER, PHOTO, PAINTING = (RELEASED / name for name in ("1.1.0", "photo.png", "painting.png"))
SINGLE = "--precision", "float32"
DIALS = "--strength", 0.8, "--seed", 5, "--keep-colors", "--levels", "2,1"


@pytest.fixture
def studio(tmp_path, monkeypatch):
    """The working folder, with a photo, two styles and a mask."""
    (home := tmp_path / "studio").mkdir()
    monkeypatch.chdir(home)
    for name, picture in {"photo": "cat", "oil": "brushwork", "cup": "coffee"}.items():
        save(example(picture, (96, 80)), home / f"{name}.png")
    save(example("cat", (96, 80)).round()[..., 0], home / "mask.png")
    return home


@pytest.fixture
def made(wct, studio):
    """Runs a command on the photo, and gives the result's pixels and the messages."""

    def run(way, *options, output="out.png"):
        result = wct(way, "photo.png", *options, *SINGLE, "-o", output)
        assert result.status == 0, result.err
        return read_picture(studio / output).pixels, result.err

    return run


@pytest.mark.parametrize(
    "options",
    [
        ("stylize", "--style", "oil.png", *DIALS, "--statistics", "cup.png", "--stroke-size", 0),
        ("stylize", "--style", "udnie", "oil.png", "--blend", 1, 2.5),
        ("brush", "--style", "oil.png", "--effort", "draft", "--statistics", "cup.png"),
        ("paint", "--style", "oil.png", "cup.png", "--blend", 3, 1, "--style-mask", "mask.png", "--abstraction", 0.7),
    ],
)
def test_a_look_file_gives_the_picture_with_nothing_else(wct, made, studio, options):
    first, _ = made(*options, "--save-look", "../sent.look")
    assert str(studio.parent).encode() not in (studio.parent / "sent.look").read_bytes()
    for name in ("oil.png", "cup.png", "mask.png"):
        (studio / name).unlink()
    again, said = made(options[0], "--look", "../sent.look", output="again.png")
    assert again.equal(first)
    assert "note" not in said.replace("note: A region is too small", "")
    call = {"brush": brush, "paint": paint, "stylize": stylize}[options[0]]
    assert tensor(call("photo.png", look="../sent.look", **EXACT)).equal(first / 255)
    assert wct(options[0], "--look", "../sent.look", "--save-look", "copy.look", *SINGLE).out == "copy.look\n"
    assert (studio / "copy.look").read_bytes() == (studio.parent / "sent.look").read_bytes()


def test_what_is_given_overrides_a_look_even_with_a_default(wct, made):
    assert wct("stylize", "--style", "oil.png", *DIALS, *SINGLE, "--save-look", "a.look").status == 0
    plain = "--style", "oil.png", "--levels", "2,1", "--seed", 5
    for given_now, same in [
        (("--strength=1", "--no-keep-colors"), plain),
        (("--color-amount", 0.5), (*plain, "--strength", 0.8, "--color-amount", 0.5)),
        (("--style", "udnie"), ("--style", "udnie", *DIALS)),
    ]:
        assert made("stylize", "--look", "a.look", *given_now)[0].equal(made("stylize", *same)[0])
    python = stylize("photo.png", look="a.look", strength=1, keep_colors=False, **EXACT)
    assert tensor(python).equal(made("stylize", *plain)[0] / 255)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tif", "gif", "avif"])
def test_a_result_holds_its_look_and_a_preset_is_found_by_itself(made, studio, suffix):
    options = "--style", "builtin:udnie", *DIALS
    made("stylize", *options, output=f"old.{suffix}")
    save(example("coffee"), studio / "udnie" / "an-impostor.png")
    assert made("stylize", "--look", f"old.{suffix}")[0].equal(made("stylize", *options)[0])


def test_a_video_and_a_result_in_python_hold_theirs(wct, made, studio):
    options = "--style", "udnie", *DIALS
    assert wct("stylize", film(studio / "in.mp4", pan(3)), *options, "--no-motion", "-o", "old.mp4").status == 0
    assert made("stylize", "--look", "old.mp4")[0].equal(made("stylize", *options)[0])
    wct("stylize", "in.mp4", "--look", "old.mp4", "-o", "new.mp4")
    assert (studio / "new.mp4").read_bytes() == (studio / "old.mp4").read_bytes()
    first = stylize("photo.png", "udnie", grain=0.3, levels=2)
    save_picture(first, "first.jpg")
    assert all(tensor(stylize("photo.png", look=each)).equal(tensor(first)) for each in (first, "first.jpg"))


def test_a_results_own_files_are_asked_for_and_checked(wct, made, studio):
    first, _ = made(
        "stylize", "--style", "udnie", "oil.png", "--blend", 1, 3, "--statistics", "cup.png", output="a.png"
    )
    look = "stylize", "photo.png", "--look", "a.png", "-o", "b.png"
    assert "Give the file: --style oil.png" in wct(*look).err
    assert "Give the file: --statistics cup.png" in wct(*look, "--style", "oil.png").err
    shutil.copy("oil.png", "renamed.png")
    again, said = made("stylize", "--look", "a.png", "--style", "renamed.png", "--statistics", "cup.png")
    assert again.equal(first)
    assert "note" not in said
    for name in ("oil.png", "cup.png"):
        save(example("astronaut", (64, 64)), studio / name)
        _, said = made("stylize", "--look", "a.png", "--style", "oil.png", "--statistics", "cup.png")
        assert f"This {name} is not the file that a.png was made with" in said


def test_a_result_of_release_1_1_0_gives_its_look():
    with pytest.raises(WCTError, match="Give them: --mask masks"):
        stylize(PHOTO, look=LATER / "batch/photo.png", statistics=PAINTING)
    result = stylize(PHOTO, look=LATER / "batch/photo.png", statistics=PAINTING, look_masks=False, **EXACT)
    assert tensor(result).equal(tensor(stylize(PHOTO, "udnie", opacity=0.8, statistics=PAINTING, **EXACT)))


def test_a_result_of_release_1_2_0_gives_the_masks_of_its_command_line(studio):
    options = {"mask": "subject", "invert_mask": True, "regions": [("faces", "mosaic", {"opacity": 0.5})]}
    result = stylize("photo.png", "udnie", **options)
    metadata = Metadata.of(result)
    look = {key: value for key, value in json.loads(metadata.look).items() if key not in ("regions", "photo")}
    del look["settings"]["invert_mask"], look["styles"][0]["mask"]
    result.info |= replace(metadata, look=json.dumps(look | {"version": 1, "masks": ["mask", "regions"]})).info()
    assert stylize("photo.png", look=result).tobytes() == result.tobytes()


def test_another_model_is_asked_for(wct, made, studio):
    save_model(random_vgg(), studio / "vgg")
    first, _ = made("stylize", "--style", "oil.png", "--model", "vgg", "--save-look", "a.look")
    assert "Give it: --model vgg" in wct("stylize", "photo.png", "--look", "a.look", "-o", "b.png").err
    assert made("stylize", "--look", "a.look", "--model", "vgg")[0].equal(first)
    again, said = made("stylize", "--look", "a.look", "--model", "compact")
    assert "note" not in said
    assert (again.int() - made("stylize", "--style", "oil.png")[0]).abs().max() <= 1


def test_a_built_in_model_is_a_part_of_the_look_whatever_folders_there_are(made, studio, monkeypatch):
    save_model(random_vgg(), studio / "shipped")
    monkeypatch.setitem(MODELS, "other", studio / "shipped")
    first, _ = made("stylize", "--style", "oil.png", "--model", "other", "--save-look", "a.look")
    for name in ("other", "compact"):
        (studio / name).mkdir()
    assert made("stylize", "--look", "a.look")[0].equal(first)
    assert not made("stylize", "--style", "oil.png")[0].equal(first)
    assert "model" not in read_picture(studio / "out.png").metadata.settings


@pytest.mark.parametrize("kept", ["a.png", "a.look"])
@pytest.mark.parametrize(
    "options",
    [
        ("stylize", "--style", "udnie", "--mask", "subject", "--invert-mask", "--within", "faces", "strength=0.4"),
        ("stylize", "--within", "faces", "style=mosaic", "opacity=0.8"),
        ("paint", "--style", "oil.png", "--faithful", "faces", "--abstraction", 1),
    ],
)
def test_mask_words_travel(made, options, kept):
    first, _ = made(*options, "--save-look", "a.look", output="a.png")
    assert made(options[0], "--look", kept, *["--style", "oil.png"] * ("oil.png" in options))[0].equal(first)


@pytest.mark.parametrize("kept", ["a.png", "a.look"])
@pytest.mark.parametrize(
    "masks", [("--mask", "mask.png"), ("--within", "mask.png", "opacity=0.5", "style=mosaic")], ids=["mask", "region"]
)
def test_mask_files_are_asked_for(wct, made, masks, kept):
    inverted = ["--invert-mask"] * ("--mask" in masks)
    first, _ = made("stylize", "--style", "udnie", *masks, *inverted, "--save-look", "a.look", output="a.png")
    result = wct("stylize", "photo.png", "--look", kept, "-o", "b.png")
    assert (result.status, f"Give them: {' '.join(masks)}." in result.err) == (2, True)
    assert made("stylize", "--look", kept, *masks)[0].equal(first)
    assert made("stylize", "--look", kept, "--no-look-masks")[0].equal(made("stylize", "--style", "udnie")[0])


def test_a_look_file_holds_the_styles_of_its_regions(made, studio):
    region = "--region", "mask.png", "oil.png"
    first, _ = made("stylize", "--style", "udnie", *region, "--save-look", "a.look")
    (studio / "oil.png").unlink()
    assert made("stylize", "--look", "a.look", *region)[0].equal(first)


def test_a_style_mask_goes_with_its_style(wct, made):
    first, _ = made("stylize", "--style", "photo.png", "--style-mask", "faces", output="a.png")
    assert made("stylize", "--look", "a.png", "--style", "photo.png")[0].equal(first)
    assert made("stylize", "--look", "a.png", "--style", "udnie")[0].equal(made("stylize", "--style", "udnie")[0])
    wct("stylize", "--style", "oil.png", "--style-mask", "mask.png", *SINGLE, "--save-look", "a.look")
    first, _ = made("stylize", "--look", "a.look", output="b.png")
    look = "--look", "b.png", "--style", "oil.png"
    assert "Give them: --style-mask mask.png" in wct("stylize", "photo.png", *look, "-o", "c.png").err
    assert made("stylize", *look, "--style-mask", "mask.png")[0].equal(first)


def test_other_styles_do_not_get_the_old_weights(wct, studio):
    wct("stylize", "--style", "udnie", "mosaic", "--blend", 1, 3, "--save-look", "a.look")
    assert wct("stylize", "photo.png", "--look", "a.look", "--style", "oil.png", "cup.png", "-o", "out").status == 0
    assert files(studio / "out") == ["cup/photo.png", "oil/photo.png"]


@pytest.mark.parametrize("own", [("--statistics", 1), ("--motion",)])
def test_what_a_batch_was_is_no_part_of_its_look(wct, made, own):
    assert wct("paint", "photo.png", "cup.png", "--style", "oil.png", *own, "-o", "out").status == 0
    style = "--style", "oil.png"
    assert made("paint", "--look", "out/photo.png", *style)[0].equal(made("paint", *style)[0])
    made("paint", "--onto", "out/photo.png", *style, "--mask", "mask.png", output="mended.png")


def test_invert_mask_needs_a_mask(studio):
    with pytest.raises(WCTError, match="no mask to invert"):
        stylize("photo.png", "udnie", invert_mask=True)


def test_a_batch_from_a_result_resumes_and_one_from_a_changed_file_does_not(wct, studio):
    batch = "stylize", "photo.png", "cup.png", "-o", "out"
    wct(*batch, "--style", "udnie", *DIALS)
    assert record(studio / "out")[0]["look"]["settings"]["grain"] == 1
    assert "0 done, 2 skipped" in wct(*batch, "--look", "out/cup.png").err
    for style in ("oil.png", "udnie"):
        wct("stylize", "--style", style, "--save-look", "a.look", "--overwrite")
        assert "2 done" in wct(*batch, "--look", "a.look").err
        assert "2 skipped" in wct(*batch, "--look", "a.look").err


def test_saving_loses_nothing(wct, studio):
    (studio / "notes.look").write_text("mine")
    for options, cause in [
        (("--save-look", "notes.look"), "already exists"),
        (("--save-look", "oil.png", "--overwrite"), "would pass for a picture"),
        (("cup.png", "--save-look", "a.look"), "give 2 looks"),
        (("--save-look", "a.look", "-o", "out"), "Give both INPUT and -o"),
    ]:
        assert cause in wct("stylize", "--style", "oil.png", *options).err
    assert wct("stylize", "--style", "oil.png", "--save-look", "a.look", "--dry-run").status == 0
    assert not (studio / "a.look").exists()
    assert (studio / "notes.look").read_text() == "mine"


def test_what_is_no_look_of_this_way_is_refused_with_the_cause(wct, studio, monkeypatch):
    wct("stylize", "--style", "oil.png", "--save-look", "a.look")
    wct("style", "oil.png", "-o", "style.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr(written, "VERSIONS", Versions((dict, dict)))
        wct("paint", "--style", "oil.png", "--save-look", "newer.look")
    data = (studio / "a.look").read_bytes()
    bad = {"cut": data[:-9], "flipped": data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "text": b"hello", "empty": b""}
    for name, content in (bad | {"lora": safetensors.torch.save({"w": example("cat").contiguous()})}).items():
        (studio / name).write_bytes(content)
    for name, cause in {
        "a.look": "Use `wct stylize`",
        "newer.look": "Upgrade comfy-wct",
        "cut": "is damaged",
        "flipped": "SHA-256 does not match",
        "text": "neither a look file nor a result",
        "empty": "neither a look file nor a result",
        "lora": "is not a WCT look",
        "style.safetensors": "not a WCT look, but a style",
        "photo.png": "holds no look",
        "absent": "Cannot read absent",
    }.items():
        result = wct("paint", "photo.png", "--look", name, "-o", "out.png")
        assert (result.status, name in result.err, cause in result.err) == (2, True, True), result.err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=120)
@given(st.data())
@pytest.mark.filterwarnings("ignore")
def test_a_garbled_look_in_a_result_paints_or_is_refused_in_words(data):
    photo = Image.open(PHOTO).resize((8, 8))
    result = stylize(photo, "udnie", levels=0)
    look = json.loads(Metadata.of(result).look)
    holder, key = data.draw(st.sampled_from(places(look)))
    holder[key] = data.draw(st.sampled_from([None, -1, 1e999, "x", str(PHOTO), [], [[]], {}, {"name": 1}, True]))
    result.info |= Metadata(settings="wct stylize", look=json.dumps(look)).info()
    try:
        assert stylize(photo, look=result).size == (8, 8)
    except WCTError as error:
        message = str(error)
        assert "The picture" in message or "style" in message
