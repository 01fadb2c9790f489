"""Which keys count, and which frames they go to."""

import shutil

import pytest
import torch
from films import film, frames_of, pan, sphere
from helpers import distance, example, files, gap, noise, save, tensor
from PIL import Image

from comfy_wct import WCTError, propagate
from comfy_wct.headless.commands import propagate as command
from comfy_wct.wct_core.pipeline.propagation import Propagation

pytestmark = pytest.mark.filterwarnings("ignore:Another key")
CLIP, OTHER = pan(7, step=3), pan(7, "astronaut", step=3)
FREE = (0.5 + 0.2 * noise(1, 64, 96, 3)).clamp(0, 1)  # like no frame


def painted(number, clip=CLIP):
    return 0.2 + 0.6 * clip[number : number + 1].flip(-1)


@pytest.fixture
def place(tmp_path, monkeypatch):
    """Saves keys, and gives the frames that they go to. The clip is a video, or frames from a number."""

    def run(keys, clip="clip.mp4", first=0):
        paths = [save(picture, tmp_path / "keys" / name, format="PNG") for name, picture in keys.items()]
        if "{" in clip:
            for number, frame in enumerate(CLIP.split(1), first):
                save(frame, tmp_path / "frames" / clip.format(number))
        source = tmp_path / "frames" if "{" in clip else film(tmp_path / clip, CLIP)
        result = [tensor(each) for each in propagate(source, tmp_path / "keys")]
        pictures = {path.name: tensor(Image.open(path)) for path in paths}
        return {n: name for name, key in pictures.items() for n, x in enumerate(result) if gap(x, key) < 1.5 / 255}

    return run


@pytest.mark.parametrize("picture", [painted(5), FREE], ids=["like", "free"])
@pytest.mark.parametrize(
    ("name", "clip", "first"),
    [
        ("clip_5_v2.png", "clip.mp4", 0),
        ("Clip_05 copy 2.png", "clip.mp4", 0),
        ("take2_5_00001_.png", "take2.mp4", 0),
        ("shot1_pose 5 (2).png", "clip.mp4", 0),
        ("00005-0000.png", "{:05}.png", 0),
        ("paint_00006.png", "{:05}.png", 1),
        ("paint.1006.png", "sh010.{}.png", 1001),
        ("paint_6.png", "take3_{:03}_v1.png", 1),
    ],
)
def test_a_name_tells_its_frame(place, picture, name, clip, first):
    assert place({name: picture}, clip, first) == {5: name}


@pytest.mark.parametrize(
    ("name", "clip", "first"),
    [("00005-0000.png", "clip.mp4", 0), ("00005-77123.png", "clip.mp4", 0), ("from0_5.png", "{:03}.png", 1)],
)
def test_the_picture_chooses_among_the_frames_that_a_name_allows(place, name, clip, first):
    assert place({name: painted(5)}, clip, first) == {5: name}


@pytest.mark.parametrize(
    ("name", "picture", "message"),
    [
        ("clip_1.png", painted(5), "shows frame 5, and not frame 1"),
        ("clip_6.png", painted(5), "shows frame 5, and not frame 6"),
        ("00005-0000.png", FREE, "may be of frame 0 or 5"),
        ("cam2_50.png", FREE, "is for frame 50"),
    ],
)
def test_a_key_that_its_name_or_picture_does_not_place_is_refused(place, name, picture, message):
    with pytest.raises(WCTError, match=f"{name} {message}"):
        place({name: picture})


def test_a_loose_painting_is_placed_by_its_shapes():
    clip = pan(7, step=8)
    loose = torch.nn.functional.avg_pool2d(painted(5, clip).movedim(-1, 1), 9, 1, 4, count_include_pad=False)
    loose = (loose.movedim(1, -1) + 0.15 * noise(1, 64, 96, 1)).clamp(0, 1)
    assert gap(propagate(clip, {5: loose})[5:6], loose) < 1e-6
    with pytest.raises(WCTError, match="shows frame 5, and not frame 1"):
        propagate(clip, {1: loose})


def test_a_number_may_be_a_frames_own(wct, tmp_path):
    for number, frame in enumerate(CLIP[:3].split(1), 1001):
        save(frame, tmp_path / f"frames/a.{number}.png")
    key = save(FREE, tmp_path / "key.png")
    assert wct("propagate", tmp_path / "frames", "--key", f"1002={key}", "-o", tmp_path / "out").status == 0
    assert gap(tensor(Image.open(tmp_path / "out/a.1002.png")), tensor(Image.open(key))) == 0
    assert wct("keyframes", tmp_path / "frames", "--frames", 0, 1003, "-o", tmp_path / "keys").status == 0
    assert files(tmp_path / "keys") == ["a.1001.png", "a.1003.png"]


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("dog_2.png", painted(2, OTHER)),
        ("dog_20.png", painted(2, OTHER)),
        ("take2_2.png", FREE),
        ("b_2.png", 1 - CLIP[2:3]),
    ],
)
def test_another_clips_key_is_left_out(place, tmp_path, name, picture):
    film(tmp_path / "b.mov", CLIP)
    with pytest.warns(UserWarning, match=f"{name} seems to be of another clip"):
        assert place({"take1_5.png": painted(5), name: picture}, "take1.mp4") == {5: "take1_5.png"}
    if name[0] != "d":
        (tmp_path / "keys/take1_5.png").unlink()
        with pytest.raises(WCTError, match="No key can be used"):
            place({}, "take1.mp4")


def test_keys_of_other_names_count_if_they_show_this_clip(place):
    keys = {"clip_0.png": painted(0), "fix-3.png": 1 - CLIP[3:4], "fix-6.png": FREE}
    assert place(keys) == dict(zip((0, 3, 6), keys, strict=True))


def test_unpainted_keys_and_earlier_versions_are_left_out(place, tmp_path):
    frames = frames_of(film(tmp_path / "clip.mp4", CLIP))[0]
    save(frames[1:2], tmp_path / "keys/clip_1.jpg", quality=95, subsampling=0)
    others = {"clip_5.png": frames[5:6], "old/clip_2.png": painted(2).flip(-1), "clip_3.png~": 1 - frames[3:4]}
    with pytest.warns(UserWarning, match="unpainted") as said:
        assert place({"mine_5.png": FREE, **others}) == {5: "mine_5.png"}
    assert sum("unpainted" in str(each.message) for each in said) == 2
    with pytest.raises(WCTError, match="unpainted"):
        propagate(CLIP[:2], {1: CLIP[1]})


def test_the_least_retouching_is_paint():
    key = CLIP[1].clone()
    key[30:33, 40:43] = 1 - key[30:33, 40:43].round()
    for each in (key, (CLIP[1] + 0.02).clamp(max=1)):
        assert gap(propagate(CLIP[:2], {1: each})[1], each) < 1e-6


def test_keyframes_replaces_only_its_own_untouched_frames(wct, tmp_path):
    clip, key = film(tmp_path / "clip.mp4", CLIP), tmp_path / "keys/clip_2.png"
    options = "--frames", 2, "-o", key.parent
    assert [wct("keyframes", clip, *options).status for _ in range(2)] == [0, 0]
    assert wct("keyframes", film(tmp_path / "other/clip.mp4", OTHER), *options).status == 2
    shutil.move(key, tmp_path / "frame.png")
    assert wct("stylize", tmp_path / "frame.png", "--style", "udnie", "-o", key).status == 0
    before = key.read_bytes()
    assert (wct("keyframes", clip, *options).status, key.read_bytes()) == (2, before)
    assert wct("keyframes", clip, *options, "--overwrite").status == 0
    assert distance(tensor(Image.open(key)), CLIP[2:3]) < 0.02


@pytest.mark.parametrize("clip", ["clip.mp4", "frames"])
def test_a_half_done_clip_never_joins_two_revisions(wct, tmp_path, monkeypatch, clip):
    film(tmp_path / "clip.mp4", CLIP[:4])
    for number in range(4):
        save(CLIP[number : number + 1], tmp_path / f"frames/{number}.png")
    for number in (0, 2):
        save(painted(number), tmp_path / f"keys/{number}.png")
    words, frames, begun = (
        ("propagate", tmp_path / clip, "--keys", tmp_path / "keys", "-o", tmp_path / "out"),
        Propagation.frames,
        [],
    )

    def interrupted(self, read, span, engine):
        begun.append(span.frames.start)
        if begun == [0, 2]:
            raise KeyboardInterrupt
        return frames(self, read, span, engine)

    monkeypatch.setattr(Propagation, "frames", interrupted)
    assert wct(*words).status == 130
    for _ in range(2):  # once it is finished, it stays so
        monkeypatch.setattr(command, "REVISION", command.REVISION + 1)
        assert wct(*words).status == 0
        assert begun == [0, 2, 0, 2]


def test_paint_goes_round_a_360_degree_video(wct, tmp_path):
    scene = example("coffee", (128, 64))
    clip = sphere(tmp_path / "clip.mp4", torch.cat([scene.roll(-2 * n, 2) for n in range(6)]))
    assert wct("keyframes", clip, "--frames", 0, "-o", tmp_path / "keys").status == 0
    assert b"equirectangular" in (tmp_path / "keys/clip_0.png").read_bytes()
    dabs = noise(1, 16, 32, 1).repeat_interleave(4, 1).repeat_interleave(4, 2)
    key = save(paint := (0.2 + 0.6 * scene.flip(-1) + 0.1 * dabs).clamp(0, 1), tmp_path / "keys/clip_0.png")
    assert wct("propagate", clip, "--keys", key.parent, "-o", tmp_path / "out.mp4").status == 0
    for last in (frames_of(tmp_path / "out.mp4")[0][5:], tensor(propagate(clip, key.parent)[5])):
        assert distance(last[:, :, -10:], paint[:, :, :10]) < 0.04
