"""Strokes that stay on the scene."""

import sys

import pytest
import torch
from films import pan
from helpers import EXACT, distance, example, likeness, noise

from comfy_wct import WCTError, paint, propagate, select, stylize
from comfy_wct.wct_core.motion import flow
from comfy_wct.wct_core.pipeline import clips
from comfy_wct.wct_core.pipeline.ways.paint import PaintLoop
from comfy_wct.wct_core.steps.pixels import Pixels

STEP, SIZE = 3, (192, 128)


def shimmers(frames, step=STEP):
    """How much each frame differs from the one before, once the pan is undone."""
    return (frames[1:, :, :-step] - frames[:-1, :, step:]).abs().mean((1, 2, 3))


def crispness(frames):
    return float(frames.diff(dim=-2).abs().mean())


@pytest.mark.parametrize("call", [stylize, paint])
def test_strokes_follow_a_pan_and_stay_crisp(call, painting):
    frames = pan(6, size=SIZE)
    alone, moving = (call(frames, painting, motion=motion, **EXACT) for motion in (False, True))
    assert shimmers(moving).mean() < shimmers(alone).mean() / 4
    assert crispness(moving[-1]) > 0.85 * crispness(alone[-1])


def test_nothing_blurs_or_drifts_over_hundreds_of_frames_and_stretches_join_softly(painting):
    scene = example("coffee", (128, 64))
    frames = torch.cat([scene[:, :, abs(n % 40 - 20) :][:, :, :96] for n in range(201)])  # to and fro
    moving = stylize(frames, painting, motion=True, **EXACT)
    fresh = stylize(frames[[0, 66, 133, 200, 50, 190]], painting, statistics="pooled", **EXACT)[4:]
    for carried, painted, photo in zip(moving[[50, 190]], fresh, frames[[50, 190]], strict=True):  # late in a stretch
        assert crispness(carried) > 0.85 * crispness(painted)
        assert distance(carried.mean((0, 1)), painted.mean((0, 1))) < 0.02
        assert likeness(carried, photo) > likeness(painted, photo) - 0.05
    steps = torch.minimum(shimmers(moving, 1), shimmers(moving.flip(2), 1))
    assert steps.max() < shimmers(stylize(frames[20:23], painting, statistics="pooled", **EXACT), 1).min()


def test_a_cut_starts_anew(painting):
    first, second = pan(4), pan(4, "astronaut")
    assert clips.shots_of(map(Pixels, torch.cat([first, second]).split(1))) == [range(4), range(4, 8)]
    both, apart = (stylize(each, painting, motion=True, **EXACT) for each in (torch.cat([first, second]), second))
    assert both[4:].equal(apart)


def test_a_moving_thing_leaves_no_ghost(painting):
    frames = example("coffee", SIZE).repeat(10, 1, 1, 1)
    for number, frame in enumerate(frames):
        frame[40:80, 10 + 8 * number : 50 + 8 * number] = 1
    moving = stylize(frames, painting, motion=True, **EXACT)
    fresh = stylize(frames, painting, statistics="pooled", **EXACT)
    left, now = (..., slice(45, 75), slice(15, 45), slice(3)), (..., slice(45, 75), slice(87, 117), slice(3))
    for place in (left, now):
        was, is_now, right = (each[place].mean((0, 1)) for each in (moving[0], moving[-1], fresh[-1]))
        assert distance(is_now, right) < distance(was, right) / 3


def test_few_frames_are_painted(painting, monkeypatch):
    calls, call = [], PaintLoop.__call__
    monkeypatch.setattr(PaintLoop, "__call__", lambda *arguments: calls.append(1) or call(*arguments))
    paint(pan(13, step=1), painting, motion=True)
    assert 1 < len(calls) <= 4


def test_masks_and_alpha_go_with_their_frames(painting):
    frames = torch.cat([pan(4), torch.full((4, 64, 96, 1), 0.5)], -1)
    masks = torch.stack([(torch.arange(96) >= 20 * n).float().expand(64, 96) for n in range(4)])
    moving = stylize(frames, painting, mask=masks, motion=True)
    assert moving[masks == 0].equal(frames[masks == 0])
    assert moving[..., 3].equal(frames[..., 3])
    assert distance(moving[3, :, 60:], frames[3, :, 60:]) > 0.05


def test_without_opencv_it_says_how_to_get_it(monkeypatch):
    flow.opencv.cache_clear()
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(WCTError, match="pip install opencv"):
        stylize(pan(2), "udnie", motion=True)


def faded(frames, to):
    """The frames fade out, and the last three are flat."""
    left = torch.linspace(1, -2 / (len(frames) - 3), len(frames)).clamp(min=0)
    return to + (frames - to) * left.view(-1, 1, 1, 1)


@pytest.mark.parametrize(("to", "way"), [(0, 1), (1, 1), (0, -1)])
def test_a_fade_leaves_no_ghost_in_its_flat_frames(painting, to, way):
    order = list(range(20))[::way]
    result = stylize(faded(pan(20, step=1), to)[order], painting, motion=True, **EXACT)[order]
    assert result[-3:].std((1, 2)).max() < 2 / 255 < 0.1 < result[0].std((0, 1)).min()


def test_the_dark_of_a_fade_does_not_change_the_colours_of_its_shot(painting):
    frames = pan(30, step=0)
    fading = frames * (1.9 - torch.arange(30) / 12).clamp(0.1, 1).view(-1, 1, 1, 1)
    assert distance(*(stylize(each, painting, motion=True, **EXACT)[0] for each in (frames, fading))) < 0.01


def test_a_key_leaves_no_ghost_in_a_fade():
    frames = faded(pan(14, step=0), 0)
    key = (0.2 + 0.6 * frames[0].flip(-1) + 0.08 * noise(64, 96, 1)).clamp(0, 1)
    assert propagate(frames, {0: key})[-2:].std((1, 2)).max() < 2 / 255


@pytest.fixture(scope="module")
def still():
    return (example("astronaut", (128, 128)) + noise(6, 128, 128, 3) * 4 / 255).clamp(0, 1)


def flips(masks):
    """The share of the picture that is inside in some frames, and outside in others."""
    return float((masks.any(0) & ~masks.all(0)).float().mean())


@pytest.mark.parametrize("motion", [True, False])
def test_a_mask_by_name_stands_still_in_a_still_noisy_clip(still, monkeypatch, motion):
    monkeypatch.setattr(clips, "LONGEST_STRETCH", 3)
    monkeypatch.setattr(clips, "HANDOVER", 1)
    green = torch.tensor([0, 1.0, 0]).expand(1, 32, 32, 3)
    result = stylize(still, green, mask="background", levels=0, motion=motion, **EXACT)
    inside = (result - still).norm(dim=-1) > (green[0, 0, 0] - still).norm(dim=-1) / 2
    assert 0.3 < inside.float().mean() < 0.8
    assert flips(inside) < 0.003


def test_select_and_propagate_hold_it_still_too(still):
    assert flips(select(still, "background") > 0.5) < 0.003
    key = still[0] * torch.tensor([1, 1, 0]) + torch.tensor([0, 0, 1])
    result = propagate(still * torch.tensor([1, 1, 0.5]), {0: key}, mask="background")
    assert flips(result[..., 2] > 0.5 + still[..., 2] / 4) < 0.003


def test_a_steady_mask_keeps_up_with_what_moves():
    frames = example("coffee", (256, 128)).mul(0.2).add(0.4).repeat(4, 1, 1, 1)
    for number, frame in enumerate(frames):
        frame[32:, 10 * number : 10 * number + 64] = example("astronaut", (128, 128))[0, :96, 24:88]
    alone = torch.cat([select(each, "subject") for each in frames.split(1)]) > 0.5
    assert ((select(frames, "subject") > 0.5) != alone).float().mean() < (alone[1:] != alone[:-1]).float().mean() / 5
