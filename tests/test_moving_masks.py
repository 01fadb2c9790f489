"""A video or a folder of frames as the mask of a clip."""

import pytest
import torch
from films import film, frames_of, pan
from helpers import distance, gap, save

from comfy_wct import WCTError, stylize

CLIP = pan(10, step=1)
MATTE = torch.stack([torch.arange(96) < 8 * n for n in range(10)])[:, None, :, None].expand(-1, 64, -1, 3).float()


def matte(path):
    if path.suffix:
        return film(path, MATTE)
    for number, frame in enumerate(MATTE.split(1)):
        save(frame, path / f"m{number + 1}.png")
    return path


def check(result, first=0):
    for number, frame in enumerate(frames_of(result)[0], first):
        assert distance(frame[:, 8 * number + 4 :], CLIP[number, :, 8 * number + 4 :]) < 0.025
        assert not number or distance(frame[:, : 8 * number], CLIP[number, :, : 8 * number]) > 0.06


@pytest.mark.parametrize(
    ("way", "name", "given"),
    [
        ("stylize", "matte.mp4", "matte.mp4"),
        ("paint", "matte", "matte"),
        ("brush", "masks/clip.mkv", "masks"),
        ("stylize", "masks/clip", "masks"),
    ],
)
def test_the_paint_follows_the_mask(wct, tmp_path, way, name, given):
    clip, _ = film(tmp_path / "clip.mp4", CLIP), matte(tmp_path / name)
    assert wct(way, clip, "--style", "night-swirls", "--mask", tmp_path / given, "-o", tmp_path / "out").status == 0
    check(tmp_path / "out/clip.mp4")


def test_a_part_of_a_video_takes_that_part_of_the_mask_and_a_changed_frame_is_noticed(wct, tmp_path):
    clip, mask = film(tmp_path / "clip.mp4", CLIP), matte(tmp_path / "matte")
    command = "stylize", clip, "--style", "night-swirls", "--mask", mask, "--start", 0.2, "-o", tmp_path / "out"
    assert wct(*command).status == 0
    check(tmp_path / "out/clip.mp4", 5)
    assert "0 done" in wct(*command).err
    save(MATTE[:1], mask / "m8.png")
    assert "1 done" in wct(*command).err


def test_a_mask_of_another_length_or_for_a_photo_is_refused_and_never_replaced(wct, tmp_path):
    clip, mask = film(tmp_path / "clip.mp4", CLIP[:7]), matte(tmp_path / "matte.mp4")
    options = "--style", "udnie", "--mask", mask, "-o"
    assert f"{mask} has 10 frames, and {clip} has 7" in wct("stylize", clip, *options, tmp_path / "out.mp4").err
    assert "is a video, and" in wct("stylize", save(CLIP[:1], tmp_path / "a.png"), *options, tmp_path / "b.png").err
    assert "one of the inputs" in wct("stylize", clip, *options, mask, "--overwrite").err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "clip.mp4", "matte.mp4"]


def test_a_batch_takes_one_too(tmp_path):
    expected = stylize(CLIP, "udnie", mask=MATTE[..., 0], statistics="pooled")
    assert gap(stylize(CLIP, "udnie", mask=matte(tmp_path / "matte"), statistics="pooled"), expected) == 0
    assert distance(stylize(CLIP, "udnie", mask=matte(tmp_path / "matte.mp4"), statistics="pooled"), expected) < 0.002
    with pytest.raises(WCTError, match="4 content pictures and 10 masks"):
        stylize(CLIP[:4], "udnie", mask=tmp_path / "matte")
