"""What `brush` does for a sitter: strokes that suit the face, their own hair and fur, and the backdrop."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import EXACT, STEP, distance, example, gap, likeness, noise, save, tensor
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from comfy_wct import NODE_CLASS_MAPPINGS, blend_styles, brush, load_style, select
from comfy_wct.wct_core.engine.local import filled
from comfy_wct.wct_core.painter import loop, parts, schedules, strokes
from comfy_wct.wct_core.painter.maps import rows, structure_tensor

SITTER = example("astronaut")[:, :288, 80:368]
FACE, HAIR, BEHIND = (
    (0, slice(75, 160), slice(110, 180)),
    (0, slice(24, 44), slice(120, 170)),
    (0, slice(100), slice(235, 288)),
)
GREEN = (torch.tensor([0.2, 0.5, 0.25]) + 0.5 * (example("brushwork", (192, 192)).mean(-1, keepdim=True) - 0.5)).clamp(
    0, 1
)


@pytest.fixture(scope="module")
def blue():
    return load_style("night-swirls", max_size=256, **EXACT)


def warmth(colours):
    red, _, blue = colours.flatten(0, -2).mean(0)
    return red - blue


@pytest.mark.parametrize(
    ("photo", "place"),
    [(SITTER, HAIR), (example("cat", (240, 160)), (0, slice(20, 50), slice(90, 150)))],
    ids=["hair", "fur"],
)
def test_fair_hair_and_tan_fur_keep_their_colour_in_a_blue_style(blue, photo, place):
    kept, lost = (warmth(brush(photo, blue, skin=each, effort="draft")[place]) for each in (0.8, 0))
    assert kept > max(0.6 * warmth(photo[place]), lost + 0.05)


def sketch(photo, style, **options):
    return NODE_CLASS_MAPPINGS["WCTSketch"]().run(image=photo, style=style, **options)[0]


def hue(colours):
    mean = colours.flatten(0, -2).mean(0)
    return (mean - mean.mean()) / mean.mean()


def test_a_grey_photo_gets_a_complexion():
    result = sketch(SITTER.mean(-1, keepdim=True).expand(-1, -1, -1, 3), GREEN)
    assert warmth(result[FACE]) > 0.15


@pytest.mark.parametrize("fur", [0.15, 1.6], ids=["black", "white"])
def test_a_pet_does_not_change_its_owners_complexion(fur):
    cat = example("cat", (432, 288))
    beside, tabby = (sketch(torch.cat([SITTER, (cat * each).clamp(0, 1)], 2), GREEN)[FACE] for each in (fur, 1))
    assert gap(beside.mean((0, 1)), tabby.mean((0, 1))) < 0.02


def test_a_painters_green_face_leaves_the_sitters_skin_its_hue():
    skin = select(SITTER, "skin")[..., None]
    style = SITTER.lerp(SITTER * torch.tensor([0.8, 1, 0.95]), skin)
    assert select(style, "skin")[FACE].mean() > 0.8
    assert gap(hue(sketch(SITTER, style)[FACE]), hue(SITTER[FACE])) < 0.06


def test_a_dark_head_is_set_off_from_a_dark_ground():
    subject, night = select(SITTER)[..., None], 0.25 * example("brushwork", (192, 192))
    dark = SITTER.lerp(SITTER * torch.tensor([0.36, 0.29, 0.25]), select(SITTER, "skin")[..., None])
    light, darker = (brush(each * subject + 0.05 * (1 - subject), night, effort="draft") for each in (SITTER, dark))
    assert darker[FACE].mean() < dark[FACE].mean() + 0.05
    assert darker[0, 60:130, 40:64].mean() > light[0, 60:130, 40:64].mean() + 0.05


def test_a_white_wall_becomes_a_dark_styles_ground_and_leaves_no_halo():
    subject, night = select(SITTER)[..., None], 0.25 * example("brushwork", (192, 192))
    result = sketch(SITTER.lerp(torch.ones(3), 1 - subject), night).mean(-1)
    rim = (F.max_pool2d(subject[..., 0], 9, 1, 4) > 0.5) & (subject[..., 0] < 0.1)
    assert result[BEHIND].mean() < night.mean() + 0.1
    assert result[:, :110][rim[:, :110]].quantile(0.9) < result[BEHIND].mean() + 0.12


def coherence(light, side):
    """From 0 to 1: how far the slopes in squares of that side have one direction."""
    slopes = F.avg_pool2d(structure_tensor(light), side)
    return slopes[:, :2].norm(dim=1).sum() / slopes[:, 2].sum()


def enlarged(photo, factor):
    return F.interpolate(photo.movedim(-1, 1), scale_factor=factor, mode="bicubic").movedim(1, -1).clamp(0, 1)


@pytest.mark.parametrize("zoom", [2, 3], ids=["at full size", "at half size"])
def test_a_face_is_modelled_in_long_strokes_that_spare_the_eyes_and_the_ground(monkeypatch, zoom):
    photo = enlarged(SITTER[:, :192, 56:232], zoom)
    usual = brush(photo, GREEN, medium="paint", effort="draft")
    monkeypatch.setattr(strokes, "ACCENT", (0, 0, 0))
    unaccented = brush(photo, GREEN, medium="paint", effort="draft")
    monkeypatch.setattr(loop, "modelled", lambda picture, *_: picture)
    change = (unaccented - brush(photo, GREEN, medium="paint", effort="draft")).mean(-1)
    skin, eye = (F.avg_pool2d(change.abs(), zoom)[0][at] for at in (np.s_[74:140, 62:116], np.s_[99:104, 64:72]))
    face = change[:, None, 74 * zoom : 160 * zoom, 58 * zoom : 120 * zoom]
    assert skin.mean() > max(0.008, 2 * eye.mean())
    assert coherence(face, 4 * zoom) > 2 * coherence(noise(*face.shape), 4 * zoom)
    assert change[:, : 100 * zoom, : 8 * zoom].abs().max() < STEP
    assert (unaccented - usual).mean(-1)[0, 95 * zoom : 108 * zoom, 60 * zoom : 76 * zoom].max() > 0.04  # the eyelid
    assert (unaccented - usual).clamp(max=0).mean().abs() < 0.1 * (unaccented - usual).mean()  # accents are dark


def test_a_face_that_fills_the_picture_counts_as_no_wider_than_that():
    _, wire = NODE_CLASS_MAPPINGS["WCTSketch"]().run(image=enlarged(SITTER[:, 84:156, 108:180], 4), style=GREEN)
    assert 144 < wire.paintings[0].sketch.face_size < 1.3 * 288


def test_red_clothes_stay_reddish_in_a_green_style():
    clothes = select(SITTER, "clothes")[..., None]
    red = SITTER.lerp(torch.tensor([0.85, 0.1, 0.15]) * (0.6 + SITTER.mean(-1, keepdim=True) / 2), clothes)
    kept, lost = (sketch(red, GREEN, skin=each)[0, 225:245, 30:60].mean((0, 1)) for each in (0.8, 0))
    assert lost[0] - lost[1] < 0 < 0.1 < kept[0] - kept[1]


def test_the_backdrop_of_a_close_up_leaves_no_patches_in_the_hair(monkeypatch):
    def patches():
        red, green, blue = sketch(photo, 0.5 * GREEN).unbind(-1)
        return ((blue > green + 0.1) & (red > green + 0.1)).sum()

    subject = select(SITTER)[..., None]
    photo = enlarged(SITTER.lerp(torch.tensor([0.8, 0.2, 0.8]), 1 - subject)[:, 12:172, 68:222], 4)
    usual = patches()
    monkeypatch.setattr(parts, "CLOSE", 9999)
    assert usual < 0.7 * patches()


def test_faces_runs_from_the_painters_face_to_the_sitters(blue):
    free, usual, true = (likeness(brush(SITTER, blue, faces=x)[FACE][None], SITTER[FACE][None], 2) for x in (0, 0.8, 1))
    assert free + 0.03 < usual < true


def test_a_speck_of_the_style_is_no_scar_on_a_face(monkeypatch):
    def darkest_speck():
        light = brush(SITTER, specks, medium="paint", effort="draft").mean(-1)
        return (F.avg_pool2d(light, 9, 1, 4) - light)[0, 76:90, 128:162].max()

    specks = (GREEN + 0.3) * (F.max_pool2d(noise(1, 192, 192), 3, 1, 1) < 2.4)[..., None]
    usual = darkest_speck()
    for name in ("BLEMISH", "STAIN", "BOLDEST"):
        monkeypatch.setattr(schedules, name, 99)
    assert usual < 0.8 * darkest_speck()


@pytest.mark.parametrize(("side", "larger"), [(160, True), (288, None), (640, False)])
def test_the_style_is_scaled_towards_the_sitters_face(side, larger):
    style = F.interpolate(SITTER.movedim(-1, 1), side, mode="bilinear", antialias=True).movedim(1, -1)
    _, wire = NODE_CLASS_MAPPINGS["WCTSketch"]().run(image=SITTER, style=style, style_scale=1 + (side > 288))
    assert wire.paintings[0].sketch.style_scale == pytest.approx({True: 2**0.5, None: 1, False: 0.5**0.5}[larger])


def test_the_styles_ground_replaces_what_is_behind_the_sitter():
    photo = SITTER.clone()
    photo[0, 30:90, :50] = 0.05
    (repainted, darker), (replaced, same) = (
        [brush(each, GREEN, backdrop=backdrop, effort="draft") for each in (SITTER, photo)]
        for backdrop in ("photo", "style")
    )
    assert (replaced - same)[0, 40:80, :40].mean().abs() < (repainted - darker)[0, 40:80, :40].mean() / 5
    assert gap(replaced[BEHIND].mean((0, 1)), GREEN.mean((0, 1, 2))) < 0.08
    assert gap(replaced[FACE].mean((0, 1)), repainted[FACE].mean((0, 1))) < 0.02  # the strokes are others


def test_the_old_background_leaves_no_halo():
    subject = select(SITTER)[..., None]
    result = brush(SITTER.lerp(torch.ones(3), 1 - subject), 0.5 * GREEN, backdrop="style").mean(-1)
    rim = (F.max_pool2d(subject[..., 0], 9, 1, 4) > 0.5) & (subject[..., 0] < 0.1)
    assert result[:, :110][rim[:, :110]].mean() < result[BEHIND].mean() + 0.1


@pytest.mark.parametrize("options", [{}, {"stroke_size": 2}], ids=["as painted", "enlarged"])
def test_paper_stays_bare_and_the_figure_fades_out(blue, options):
    result = brush(SITTER, blue, backdrop="paper", **options)
    paper = result[0, 0, -1]
    assert paper.min() > 0.75
    assert (result[BEHIND] - paper).abs().max() < 2 * STEP
    chest, hem = (
        distance(result[0, rows, 100:180], paper.expand(8, 80, 3)) for rows in (slice(200, 208), slice(280, 288))
    )
    assert hem < 0.02 < 0.15 < chest
    assert likeness(result[FACE][None], SITTER[FACE][None], 4) > 0.75


def test_a_drawing_takes_a_backdrop_too():
    ground, bare = (brush(SITTER, "poster", backdrop=each)[:, :140, :60] for each in ("style", "paper"))
    assert bare.std((1, 2)).max() < 0.01 < 0.05 < ground.std((1, 2)).max()


def test_a_photo_without_a_subject_is_painted_whole(blue):
    sky = torch.linspace(0.3, 0.7, 96).view(1, 96, 1, 1).expand(1, 96, 96, 3)
    with pytest.warns(UserWarning, match="No subject was found"):
        assert brush(sky, blue, backdrop="paper").equal(brush(sky, blue))


def test_the_command_and_its_look_give_the_functions_backdrop(wct, tmp_path):
    photo, style = save(SITTER[:, ::2, ::2], tmp_path / "a.png"), save(GREEN, tmp_path / "s.png")
    assert wct("brush", photo, "--style", style, "--backdrop", "paper", "-o", tmp_path / "b.png").status == 0
    result = tensor(Image.open(tmp_path / "b.png"))
    assert gap(result, tensor(brush(photo, style, backdrop="paper"))) < STEP
    assert gap(result, tensor(brush(photo, style, look=tmp_path / "b.png"))) < STEP


@given(st.integers(1, 20), st.integers(1, 20), st.integers(0, 99))
def test_filling_keeps_what_is_known_and_stays_within_it(height, width, seed):
    values, known = noise(1, 2, height, width, seed=seed), noise(1, 1, height, width, seed=seed + 1) > 1
    known[..., 0, 0] = True
    result, given = filled(values, known.float()), values[known.expand_as(values)]
    assert gap(result[known.expand_as(values)], given) < 1e-5
    assert given.min() - 1e-4 <= result.min() <= result.max() <= given.max() + 1e-4


@pytest.mark.parametrize("rule", ["MISPLACED", "POSITION"])
def test_eyes_go_only_to_eyes_and_skin_to_its_own_place_in_the_face(monkeypatch, rule):
    def astray():
        _, wire = NODE_CLASS_MAPPINGS["WCTSketch"]().run(image=photo, style=style, abstraction=1)
        for name in ("Encode", "Whiten", "Color", "Match") * 3:
            wire = NODE_CLASS_MAPPINGS[f"WCT{name}"]().run(wire)[-1]
        sketch, bank, places = seen[-1]
        own, taken = rows(sketch.landmarks), bank.at(bank.atlas.landmarks)[places]
        if rule == "MISPLACED":
            return taken[own[:, :2].amax(1) < 0.01, :2].sum()
        return (
            (own - taken)[(sketch.faces.flatten() > 0.8) & (bank.at(bank.atlas.faces)[places, 0] > 0.8), 2:]
            .norm(dim=1)
            .mean()
        )

    def watched(features, sketch, bank, *rest):
        seen.append((sketch, bank, (found := matched(features, sketch, bank, *rest)).places.flatten()))
        return found

    photo, seen, matched = example("astronaut"), [], loop.matched
    head = F.interpolate(SITTER[:, :200, 50:250].movedim(-1, 1), 320, mode="bicubic").movedim(1, -1)
    marks = example("brushwork", (320, 320)).mean(-1, keepdim=True)  # or the features alone would find the place
    style = load_style((head + 0.7 * (marks - marks.mean())).clamp(0, 1))
    monkeypatch.setattr(loop, "matched", watched)
    usual = astray()
    monkeypatch.setattr(schedules, rule, 0)
    assert usual < (0.3 if rule == "MISPLACED" else 0.8) * astray()


def test_stark_lettering_behind_a_sitter_is_painted(blue):
    photo = SITTER.clone()
    photo[0, :96, :64] = F.interpolate(noise(1, 1, 8, 6).gt(0).float(), (96, 64))[0, 0, ..., None]
    assert likeness(brush(photo, blue, effort="draft"), photo, 8) > 0.7


@pytest.mark.parametrize("options", [{"statistics": "pooled"}, {"motion": True}], ids=["pooled", "clip"])
def test_shared_statistics_leave_no_picture_blank(blue, options):
    sky = torch.linspace(0.2, 0.8, 96).view(1, 96, 1, 1).expand(1, 96, 96, 3)
    first = sky if "motion" in options else SITTER[:, ::3, ::3]
    with pytest.warns(UserWarning, match="No subject was found"):
        assert brush(torch.cat([first, sky]), blue, backdrop="paper", effort="draft", **options)[1].std() > 0.05


def test_kept_colours_are_the_sitters_and_not_the_old_backgrounds(blue):
    usual, kept = (brush(SITTER, blue, backdrop="paper", effort="draft", keep_colors=each) for each in (False, True))
    assert gap(kept[:, :100, :40], usual[:, :100, :40]) < STEP
    assert warmth(kept[0, 225:245, 30:60]) > warmth(usual[0, 225:245, 30:60]) + 0.1  # her orange suit


def test_a_blend_has_its_leading_styles_ground():
    blend = blend_styles([GREEN[:, :96, :96], GREEN[..., [1, 0, 2]]], [0.9, 0.1])
    red, green, _ = brush(SITTER, blend, backdrop="style", effort="draft")[BEHIND].mean((0, 1))
    assert green > red + 0.15


def test_flat_inks_leave_the_paper_of_a_landscape_bare():
    assert brush(SITTER, "night-swirls", backdrop="paper", medium="flat")[:, :140, :60].std((1, 2)).max() < 0.02


def test_bare_paper_that_is_painted_again_stays_bare(blue):
    first, mask = brush(SITTER, blue, backdrop="paper", effort="draft"), torch.zeros(288, 288)
    mask[20:90, 10:60] = 1
    assert gap(brush(SITTER, blue, backdrop="paper", effort="draft", onto=first, mask=mask, seed=1), first) < 2 * STEP


def test_a_cut_out_shows_its_backdrop_and_never_what_was_cut_away():
    cut_out = torch.cat([SITTER, select(SITTER)[..., None]], -1)
    result, faint = (brush(cut_out, GREEN, backdrop="style", effort="draft", opacity=each) for each in (1, 0.5))
    assert faint[..., 3].equal(cut_out[..., 3])
    assert result[..., 3].min() == 1
    assert gap(result[BEHIND][..., :3].mean((0, 1)), GREEN.mean((0, 1, 2))) < 0.08
