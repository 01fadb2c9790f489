"""Painted keys, spread over a clip."""

import runpy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from films import film, frames_of, pan, sound_of
from helpers import ROOT, STEP, distance, example, files, gap, likeness, noise, record, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, WCTError, propagate
from comfy_wct.wct_core.motion.keyframes import plan

pytestmark = pytest.mark.filterwarnings("ignore:Another key")
CLIP = pan(12, size=(128, 80), step=2)


def dabs(seed, height=80, width=200):
    return F.interpolate(noise(1, 3, height // 2, width // 2, seed=seed), (height, width), mode="bicubic").movedim(
        1, -1
    )


def painted(frames, seed=0, tint=0.0):
    """Every frame of a pan in one paint, which is fixed to the scene."""
    paint = torch.cat([dabs(seed)[:, :, 2 * n : 2 * n + 128] for n in range(len(frames))])
    return (0.15 + tint + 0.6 * frames.flip(-1) + 0.07 * paint).clamp(0, 1)


def detail(frames):
    return (frames - F.avg_pool2d(frames.movedim(-1, 1), 5, 1, 2, count_include_pad=False).movedim(1, -1)).flatten()


def cosine(first, second):
    return float(F.cosine_similarity(detail(first), detail(second), 0))


@pytest.fixture
def shot(tmp_path):
    """A folder of frames that are named from 1, and a function that saves a key."""
    for number, frame in enumerate(CLIP.split(1), 1):
        save(frame, tmp_path / f"frames/{number:03}.png")
    return tmp_path / "frames", lambda n, name, seed=0: save(painted(CLIP, seed)[n : n + 1], tmp_path / name)


def test_paint_spreads_both_ways_and_the_key_is_untouched():
    truth = painted(CLIP)
    result = propagate(CLIP, {5: truth[5]})
    assert gap(result[5], truth[5]) < 1e-6
    assert cosine(result[:1, :, 14:], truth[:1, :, 14:]) > 0.9 < cosine(result[-1:, :, :-16], truth[-1:, :, :-16])
    for new, right in ((result[:1, :, :9], truth[:1, :, :9]), (result[-1:, :, -10:], truth[-1:, :, -10:])):
        assert 0.7 < detail(new).std() / detail(right).std() < 1.3  # what came into view is painted too, and crisp
        assert distance(new.mean((0, 1, 2)), right.mean((0, 1, 2))) < 0.04


def test_paint_stays_on_a_warp_and_returns_behind_what_has_passed():
    warps = runpy.run_path(ROOT / "benchmarks/warps.py")
    warp, photo, cat = warps["Warp"](144, 256), example("coffee", (256, 144)), example("cat", (256, 144))
    paint = (0.15 + 0.6 * photo.flip(-1) + 0.07 * dabs(0, 144, 256)).clamp(0, 1)
    photo, paint, cat = ((each[0] * 255).byte().numpy() for each in (photo, paint, cat))
    result = propagate(np.stack([warp.frame(photo, cat, n) for n in range(31)]), {0: paint})
    behind = np.any([warp.passer(n) for n in range(31)], 0)
    for where in (behind, ~behind):
        alike, strength = warps["agreement"](result[30], warp.of(paint, 30), warp.seen(30) & where)
        assert alike >= 0.6
        assert strength >= 0.85


def test_one_key_turns_into_the_next_and_loses_no_contrast():
    first, second = painted(CLIP), painted(CLIP, 1, 0.1)
    result, middle = propagate(CLIP, {0: first[0], 10: second[10]}), (slice(None), slice(None), slice(24, -24))
    shares = [cosine(result[n : n + 1][middle], second[n : n + 1][middle]) for n in (0, 3, 7, 10)]
    assert shares == sorted(shares)
    assert gap(result[10], second[10]) < 1e-6
    strengths = [detail(each[5:6][middle]).std() for each in (result, first, (first + second) / 2)]
    assert strengths[0] > 0.92 * strengths[1] > strengths[2]
    assert (result.mean((1, 2, 3)) - first.mean((1, 2, 3)))[:11].diff().abs().max() < 0.025  # its colour never jumps


def test_a_key_with_transparency_paints_its_part_and_never_what_passes_in_front():
    clip, key = CLIP.clone(), torch.zeros(80, 128, 4)
    for number in range(1, 12):  # a bar crosses from the left
        clip[number, 20:60, max(14 * number - 60, 0) : 14 * number - 14] = torch.tensor([0.1, 0.3, 0.9])
    key[30:50, 50:70] = torch.tensor([0, 1.0, 0, 1])
    result = propagate(clip, {0: key})
    green = result[..., 1] - result[..., 0] - result[..., 2] > 0.3
    assert gap(result[0], clip[0].lerp(key[..., :3], key[..., 3:])) < 1e-6
    assert green[10, 33:47, 33:47].float().mean() > 0.9
    assert not green[6, :, 27:67].any()
    assert distance(result[10, :, 60:], clip[10, :, 60:]) < STEP


def test_nothing_crosses_a_cut_and_a_shot_without_a_key_borrows():
    other = pan(5, "astronaut", (128, 80), 2)
    clip, first, second = torch.cat([CLIP[:5], other]), painted(CLIP[:5]), painted(other, 1)
    both = propagate(clip, {1: first[1], 8: second[3]})
    assert gap(both[:5], propagate(CLIP[:5], {1: first[1]})) == 0
    with pytest.warns(UserWarning, match="frames 5 to 9 has no key, so it borrows paint from frame 1"):
        borrowed = propagate(clip, {1: first[1]})[5:]
    assert likeness(borrowed, other) > 0.85
    assert distance(borrowed, other) > 0.08


def test_spans_join_without_a_jump(monkeypatch):
    monkeypatch.setattr(plan, "LONGEST_SPAN", 3)
    truth = painted(CLIP)
    result = propagate(CLIP, {5: truth[5]})
    assert min(cosine(result[n : n + 1, :, 14:-16], truth[n : n + 1, :, 14:-16]) for n in range(12)) > 0.9


@given(st.lists(st.integers(1, 400), min_size=1, max_size=4), st.sets(st.integers(0, 1600), min_size=1, max_size=5))
def test_spans_cover_the_clip_and_hand_over_at_their_anchors(lengths, keys):
    shots = [range(sum(lengths[:n]), sum(lengths[: n + 1])) for n in range(len(lengths))]
    keys = {key % sum(lengths) for key in keys}
    spans = plan.spans_of(shots, keys)
    assert [n for span in spans for n in span.frames] == list(range(sum(lengths)))
    assert keys <= {span.start.key for span in spans if span.start and span.start.frame == span.start.key}
    for span, following in zip(spans, [*spans[1:], None], strict=True):
        [shot] = (each for each in shots if span.frames[0] in each)
        assert 0 < len(span.frames) <= plan.LONGEST_SPAN
        assert span.end == (following.start if span.frames.stop in shot else None)
        assert span.turn(span.frames.start) == (span.start is None)
        assert span.turn(span.frames.stop) == (span.end is not None)
        for anchor in filter(None, [span.start, span.end]):
            assert set(anchor.route) <= set(shot)
            assert anchor.route[-1] == anchor.frame
            assert anchor.key in shot or keys.isdisjoint(shot)


def test_frames_and_keys_in_any_form(shot, tmp_path):
    frames, key = shot
    expected = propagate((CLIP[:4] * 255).round().byte(), {2: key(2, "keys/take_02.png")})
    assert expected.dtype == torch.uint8
    listed = propagate(sorted(frames.iterdir())[:4], tmp_path / "keys")
    assert gap(torch.cat([tensor(each) for each in listed]), expected / 255) == 0
    assert propagate(CLIP[:3].movedim(-1, 1).numpy(), {2: tmp_path / "keys/take_02.png"}).shape == (3, 3, 80, 128)
    large = Image.open(tmp_path / "keys/take_02.png").resize((256, 162), Image.Resampling.LANCZOS)
    assert distance(propagate(CLIP[:4], {2: large}), expected / 255) < 0.02
    video = propagate(film(tmp_path / "clip.mp4", CLIP[:4]), tmp_path / "keys")
    assert distance(torch.cat([tensor(each) for each in video]), expected / 255) < 0.02
    assert propagate(CLIP[:3, :5, :3], {1: painted(CLIP)[1, :5, :3]}).shape == (3, 5, 3, 3)


def test_the_node_takes_batches_and_lists():
    node, truth, mask = NODE_CLASS_MAPPINGS["WCTPropagate"](), painted(CLIP[:4]), torch.zeros(4, 80, 128)
    mask[:3] = 1
    expected = propagate(CLIP[:4], {0: truth[0], 2: truth[2]}, mask=mask)
    assert gap(expected[3], CLIP[3]) == 0
    assert gap(node.run(CLIP[:4], truth[::2], "0, 2", mask)[0], expected) == 0
    [listed] = node.run(list(CLIP[:4].split(1)), list(truth[::2].split(1)), ["0 2"], list(mask.split(1)))
    assert gap(torch.cat(listed), expected) == 0
    with pytest.raises(WCTError, match="2 keys, and 1 numbers"):
        node.run(CLIP[:4], truth[::2], "0")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--key", "13=key.png"], "frame 13, but frames are counted from 0, and the last is 11 (012.png)"),
        (["--key", "9=key.png"], "key.png shows frame 3 (004.png), and not frame"),
        (["--key", "3=key.png", "--key", "3=unnumbered/final.png"], "Frame 3 (004.png) has two keys: key.png and unn"),
        (["--key", "3=wide.png"], "wide.png is 128x60, and frame 3 (004.png) is 128x80"),
        (["--key", "3=clear.png"], "all transparent"),
        (["--key", "key.png"], "needs the frame's number"),
        (["--key", "3=key.png", "--mask", "short.mp4"], "has 5 frames, and frames has 12"),
        (["--keys", "unnumbered"], "tells no frame"),
        ([], "No key was given"),
    ],
)
def test_bad_keys_are_refused_before_any_work(wct, shot, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    shot[1](3, "key.png"), shot[1](3, "unnumbered/final.png"), film(tmp_path / "short.mp4", CLIP[:5])
    save(CLIP[:1, :60], tmp_path / "wide.png"), save(torch.zeros(1, 80, 128, 4), tmp_path / "clear.png")
    status, _, err = wct("propagate", "frames", *words, "-o", "out")
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert message in err


def test_a_folder_takes_keys_by_name_and_repaints_only_what_a_changed_key_reaches(wct, shot, tmp_path):
    (frames, key), out = shot, tmp_path / "out"
    key(2, "frames/keys/003.png"), key(6, "frames/keys/pose-6.png"), key(9, "frames/keys/010.png")
    command = "propagate", frames, "--keys", frames / "keys", "-o", out
    assert wct(*command).status == 0
    assert files(out) == [f"{n:03}.png" for n in range(1, 13)]
    assert gap(tensor(Image.open(out / "003.png")), tensor(Image.open(frames / "keys/003.png"))) == 0
    key(9, "frames/keys/010.png", seed=1)
    assert "6 done, 6 skipped" in wct(*command).err
    assert wct(*command[:-1], tmp_path / "fresh").status == 0
    assert all((out / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes() for name in files(out))
    assert wct(*command[:-1], frames / "keys").status == 2


def test_a_video_keeps_its_sound_and_the_parts_that_a_changed_key_does_not_reach(wct, shot, tmp_path):
    clip, key, out = film(tmp_path / "clip.mp4", CLIP, sound="aac"), shot[1], tmp_path / "out/clip.mp4"
    command = (
        "propagate",
        clip,
        "--key",
        f"0={key(0, 'a.png')}",
        f"4={key(4, 'b.png')}",
        f"8={key(8, 'c.png')}",
        "-o",
        out,
    )

    def parts():
        return {(path.name, path.stat().st_mtime_ns) for path in out.parent.glob(".*.parts/*.mp4")}

    assert wct(*command).status == 0
    assert sound_of(out) == sound_of(clip)
    assert distance(frames_of(out)[0], painted(CLIP)) < 0.05
    before = parts()
    key(0, "a.png", seed=1)
    assert wct(*command).status == 0
    assert (len(parts()), len(parts() & before)) == (3, 2)
    assert cosine(frames_of(out)[0][:1], painted(CLIP, 1)[:1]) > 0.5 > cosine(frames_of(out)[0][:1], painted(CLIP)[:1])


def test_the_summary_and_keyframes_name_where_the_scene_has_changed(wct, tmp_path):
    clip = pan(40, size=(64, 48), step=0)
    for number in range(20, 40):  # something slides in
        clip[number, :, : 3 * (number - 19)] = dabs(3, 48, 64)[0, :, -3 * (number - 19) :].sigmoid()
    for number, frame in enumerate(clip.split(1)):
        save(frame, tmp_path / f"frames/f{number + 100}.png")
    key = save(1 - clip[:1], tmp_path / "frames/painted.png")  # no frame, though it is among them
    for _ in range(2):  # also when all are skipped
        err = wct("propagate", tmp_path / "frames", "--key", f"0={key}", "-o", tmp_path / "out").err
        assert 25 < int(err.split("would help most at frame ")[1].split()[0]) < 40
    assert len(record(tmp_path / "out")) == 40
    key.unlink()
    assert wct("keyframes", tmp_path / "frames", "-o", tmp_path / "keys").status == 0
    [name, *_] = files(tmp_path / "keys")
    assert 118 < int(name[1:4]) < 130
    assert gap(*(tensor(Image.open(tmp_path / folder / name)) for folder in ("keys", "frames"))) == 0


def test_keyframes_gives_each_shot_of_a_video_one(wct, tmp_path):
    clip = film(tmp_path / "take2.mp4", torch.cat([CLIP[:5], pan(7, "astronaut", (128, 80), 1)]))
    assert wct("keyframes", clip, "-o", tmp_path / "keys").status == 0
    assert files(tmp_path / "keys") == ["take2_02.png", "take2_08.png"]
    assert wct("keyframes", clip, "--frames", 11, "-o", tmp_path / "more").status == 0
    assert distance(tensor(Image.open(tmp_path / "more/take2_11.png")), frames_of(clip)[0][11:]) < 0.01
