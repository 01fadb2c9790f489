"""Stroke size, masks, kept colours, photo mode, steady frames and textures: each by its effect."""

import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, STEP, decibels, distance, example, gap, noise, tensor

from comfy_wct import WCTError, load_style, stylize, texture


def shrink(picture, factor):
    return F.avg_pool2d(picture.movedim(-1, 1), factor).movedim(1, -1)


def edges(picture):
    return picture.mean(-1).diff(dim=2).flatten()


def correlation(first, second):
    return float(torch.stack([first, second]).corrcoef()[0, 1])


def left_half(picture):
    return (torch.arange(picture.shape[2]) < picture.shape[2] // 2).float().expand(*picture.shape[1:3])


def test_a_large_picture_is_its_preview_with_more_detail():
    detail = 0.03 * noise(1, 2048, 2048, 1)
    large = (example("astronaut", (2048, 2048)) * 0.8 + 0.1 + detail).clamp(0, 1)
    preview = F.interpolate(large.movedim(-1, 1), 1024, mode="bicubic", antialias=True).movedim(1, -1)
    result = stylize(large, "composition")
    assert decibels(shrink(result, 4), shrink(stylize(preview, "composition"), 2)) > 30
    assert correlation(edges(result), edges(detail)) > 0.3


def test_stroke_size_scales_the_strokes():
    picture = example("coffee")
    half = stylize(shrink(picture, 2), "starry-night")
    broad, fine = (shrink(stylize(picture, "starry-night", stroke_size=size), 2) for size in (2, 1))
    assert decibels(broad, half) > decibels(fine, half) + 3


def test_grain_is_seeded_and_paints_smooth_areas():
    sky = torch.linspace(0.2, 0.9, 128).view(1, 128, 1, 1).expand(1, 128, 128, 3)
    first, again, other = (stylize(sky, "starry-night", seed=seed) for seed in (1, 1, 2))
    bare = stylize(sky, "starry-night", grain=0)
    assert first.equal(again)
    assert distance(first, other) > 0.01
    assert first.std(2).mean() > 0.02 > bare.std(2).mean()


def test_a_mask_changes_its_region_by_that_regions_statistics(photo):
    mask, style = left_half(photo), 0.3 + 0.4 * example("cat", (60, 40))
    result = stylize(photo, style, mask=mask, levels=0, **EXACT)
    assert result[:, :, 75:].equal(photo[:, :, 75:])
    assert gap(result[:, :, :75], stylize(photo[:, :, :75], style, levels=0, **EXACT)) < STEP
    deep = stylize(photo, style, mask=mask)
    assert deep[:, :, 75:].equal(photo[:, :, 75:])
    assert gap(deep[:, :, :75].mean((1, 2)), style.mean((1, 2))) < 0.02


def test_soft_resized_empty_and_tiny_masks(photo, painting):
    full = stylize(photo, painting, **EXACT)
    assert gap(stylize(photo, painting, mask=torch.full((7, 9), 0.5), **EXACT), (full + photo) / 2) < STEP
    assert stylize(photo, painting, mask=torch.zeros(20, 20)).equal(photo)
    tiny = torch.zeros(64, 64)
    tiny[8:16, 8:16] = 1
    with pytest.warns(UserWarning, match="too small for level 4"):
        result = stylize(photo[:, :64, :64], painting, mask=tiny)
    assert (result != photo[:, :64, :64]).any(-1)[0].equal(tiny.bool())
    with pytest.raises(WCTError, match="1 content pictures and 2 masks"):
        stylize(photo, painting, mask=torch.ones(2, 8, 8))


def test_a_style_for_each_region(photo):
    mask = left_half(photo)
    left, right = stylize(photo, "great-wave", mask=mask), stylize(photo, "starry-night", mask=1 - mask)
    both = stylize(photo, "starry-night", regions=[(mask, "great-wave")])
    assert gap(both, torch.cat([left[:, :, :75], right[:, :, 75:]], 2)) < STEP
    assert stylize(photo, None, regions=[(mask, "great-wave")]).equal(left)


def test_a_style_from_part_of_a_picture(photo, painting):
    joined = torch.cat([painting, example("cat", (160, 160))], 2)
    part, whole, alone = (
        stylize(photo, joined, style_mask=left_half(joined)),
        stylize(photo, joined),
        stylize(photo, painting),
    )
    assert distance(part, alone) < distance(whole, alone) / 3
    with pytest.raises(WCTError, match="Nothing of the style"):
        load_style(joined, mask=torch.zeros(4, 4))


def test_keep_colors(photo):
    photo = 0.25 + photo / 2
    result = stylize(photo, "water-lilies", keep_colors=True)
    assert distance(result.diff(dim=-1), photo.diff(dim=-1)) < 0.002
    assert distance(result, photo) > 0.02
    assert gap(result.mean((1, 2)), photo.mean((1, 2))) < 0.01


def test_photo_mode_keeps_the_edges_and_takes_the_colours(painting):
    picture = example("coffee")
    result, painted = stylize(picture, painting, photo=True), stylize(picture, painting)
    assert correlation(edges(result), edges(picture)) > 0.9 > correlation(edges(painted), edges(picture))
    assert gap(result.mean((1, 2)), painting.mean((1, 2))) < 0.04


def test_pooled_statistics_cut_flicker_on_a_pan():
    scene, step = example("astronaut", (256, 256)), 8
    frames = torch.cat([scene[:, 64:192, n * step : n * step + 160] for n in range(8)])
    frames = (frames + STEP * noise(*frames.shape)).clamp(0, 1)

    def flicker(statistics):
        clip = stylize(frames, "starry-night", statistics=statistics, grain=0)
        return distance(clip[1:, :, 48 : -48 - step], clip[:-1, :, 48 + step : -48])

    assert max(flicker("pooled"), flicker(3)) < 0.8 * flicker("frame")
    assert gap(stylize(frames, "udnie", statistics=3, **EXACT)[3], stylize(frames[3], "udnie", **EXACT)) < STEP


@pytest.mark.parametrize("statistics", ["frame", "pooled", 0])
def test_a_fade_to_white_stays_clean(photo, statistics):
    fade = torch.cat([photo.lerp(torch.ones(1), share) for share in (0, 0.5, 0.99, 1)])
    spread = stylize(fade, "starry-night", statistics=statistics).std((1, 2)).amax(1)
    assert spread[2] < 4 * STEP
    assert spread[3] < 1.5 * STEP


def test_texture_is_seeded_and_has_the_styles_colours_at_any_size(painting):
    first, again, other = (tensor(texture(painting, 257, 191, seed=seed)) for seed in (1, 1, 2))
    assert first.shape == (1, 191, 257, 3)
    assert first.equal(again)
    assert distance(first, other) > 0.1
    assert gap(first.mean((1, 2)), painting.mean((1, 2))) < 0.04
    assert gap(first.std((1, 2)) / painting.std((1, 2)), torch.ones(1, 3)) < 0.25
    assert texture(painting, 1, 1).size == (1, 1)
    assert edges(tensor(texture(painting, 257, 191, stroke_size=2))).std() < 0.8 * edges(first).std()
