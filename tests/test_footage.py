"""Videos as cameras, phones and editors make them. At strength 0, a result must be what a player shows."""

import shutil
import struct
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
import torch
from films import UNCHANGED, edited, film, frames_of, pan, remuxed, sound_of, sphere, with_box
from helpers import decibels, example, gap
from PIL import Image

from comfy_wct.wct_core.video.read import survey

FRAMES, LONG = pan(25), pan(90, step=1)
OPEN_GOP = {"crf": "8", "x264-params": "open-gop=1:keyint=12:scenecut=0:bframes=3:b-adapt=0:ref=5:repeat-headers=1"}
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")


@pytest.fixture
def copy(wct, tmp_path):
    """The result, and what was said."""

    def run(source, *options, name="out.mp4"):
        result = wct("stylize", source, *UNCHANGED, *options, "--overwrite", "-o", tmp_path / name)
        assert result.status == 0, result.err
        return tmp_path / name, result.err

    return run


def shown(path):
    video = survey(path)
    return torch.cat(list(video.frames(range(len(video))))) / 255


def raw(path, planes, layout="yuv444p", codec="ffv1", **tags):
    """One frame of these planes [3, H, W], exactly."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 25)
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            *planes.shape[1:],
            layout,
        )
        frame = av.VideoFrame(stream.codec_context.width, stream.codec_context.height, layout)
        for plane, values in zip(frame.planes, planes, strict=True):
            plane.update(np.pad(values, ((0, 0), (0, plane.line_size // values.itemsize - values.shape[1]))).tobytes())
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
            setattr(frame, name, value)
        file.mux([*stream.encode(frame), *stream.encode()])
    return path


def hdr(path, signal, curve):
    """From Rec. 2020's R'G'B' [H, W, 3], as 10-bit limited range."""
    light = signal @ np.array([0.2627, 0.678, 0.0593])
    blue, red = (signal[..., 2] - light) / 1.8814, (signal[..., 0] - light) / 1.4746
    planes = np.stack([64 + 876 * light, 512 + 896 * blue, 512 + 896 * red]).round().astype("<u2")
    return raw(path, planes, "yuv444p10le", colorspace=9, color_primaries=9, color_trc=curve, color_range=1)


@pytest.mark.parametrize(("curve", "white"), [(18, 0.75), (16, 0.5807)])
def test_hdr_is_tone_mapped(copy, tmp_path, curve, white):
    greys = np.repeat([0, white, 1], 32)[None, :, None] * np.ones((32, 1, 3))
    result, said = copy(hdr(tmp_path / "in.mkv", greys, curve))
    assert "tone-mapped" in said
    # Paper white is 203 cd/m2 in both, which Hable's curve for 1000 takes to 0.510 of the screen's light.
    assert frames_of(result)[0][0, 16, 16::32].T.flatten() == pytest.approx([0, 0.510 ** (1 / 2.4), 1] * 3, abs=0.012)
    with av.open(str(result)) as file:
        assert (file.streams.video[0].codec_context.color_primaries, file.streams.video[0].codec_context.color_trc) == (
            1,
            1,
        )


@needs_ffmpeg
@pytest.mark.parametrize("curve", [18, 16])
def test_hdr_has_the_colours_that_zscale_and_tonemap_give(tmp_path, curve):
    source = hdr(tmp_path / "in.mkv", 0.05 + 0.7 * example("astronaut", (96, 64))[0].numpy(), curve)
    chain = "zscale=t=linear:agamma=0,format=gbrpf32le,zscale=p=709,tonemap=hable:desat=0:peak=10,zscale=t=709:agamma=0"
    command = "ffmpeg", "-i", source, "-vf", f"{chain},format=rgb24", "-f", "rawvideo", "-"
    if (done := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip("needs an ffmpeg with zscale")
    theirs = torch.frombuffer(bytearray(done.stdout), dtype=torch.uint8).view(1, 64, 96, 3) / 255
    assert (shown(source) - theirs).abs().mean() < 1.5 / 255


def test_hdr_that_only_the_container_states(copy, tmp_path):
    source = film(
        tmp_path / "in.mp4", torch.full((8, 32, 32, 3), 0.5), codec="libx265", options={"x265-params": "log-level=0"}
    )
    result, said = copy(with_box(source, b"hev1", b"colrnclx" + struct.pack(">3HB", 9, 18, 9, 0)))
    assert "tone-mapped" in said
    assert frames_of(result)[0].mean() == pytest.approx(0.49, abs=0.012)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts"])
def test_any_part_of_an_open_gop_is_whole(copy, tmp_path, name):
    source = film(tmp_path / name, LONG, options=OPEN_GOP)
    for first in (13, 25, 38, 62):
        assert (
            min(map(decibels, frames_of(copy(source, "--start", first / 25, "--duration", 0.2)[0])[0], LONG[first:]))
            > 28
        )
    assert min(map(decibels, torch.cat(list(survey(source).frames([0, 59, 60, 89]))) / 255, LONG[[0, 59, 60, 89]])) > 28
    for key in (12, 24, 36):
        cut = remuxed(source, tmp_path / f"cut{source.suffix}", lambda packets, key=key: packets[key - 3 :])
        frames = shown(cut)
        assert len(frames) > 28
        assert min(map(decibels, frames, LONG[-len(frames) :])) > 28


def test_an_edit_list_of_two_parts_has_its_sound_in_step(copy, tmp_path):
    source = film(
        tmp_path / "in.mp4",
        LONG,
        sound="aac",
        options={"crf": "8", "g": "10", "bf": "0"},
        muxer={"movie_timescale": "1000"},
    )
    edited(source, [(0, 0.2), (2, 0.2)])
    for name in ("out.mp4", "out.webm"):
        result, _ = copy(source, name=name)
        assert decibels(frames_of(result)[0], LONG[[*range(5), *range(50, 55)]]) > 28
        assert sound_of(result)[1:3] == pytest.approx((0.2, 0.4), abs=0.04)


@pytest.mark.parametrize("options", [{"crf": "8"}, OPEN_GOP])
def test_an_edit_list_of_two_parts_needs_neither_sound_nor_a_key_frame_for_each(copy, tmp_path, options):
    source = film(tmp_path / "in.mp4", LONG, options=options, muxer={"movie_timescale": "1000"})
    edited(source, [(0.12, 0.4), (1.08, 0.6)])
    for start, wanted in ((0, [*range(3, 13), *range(27, 42)]), (0.2, [*range(8, 13), *range(27, 42)])):
        assert decibels(frames_of(copy(source, "--start", start)[0])[0], LONG[wanted]) > 28


def test_a_size_that_changes_gives_the_largest_and_stretches_nothing(copy, tmp_path):
    parts = [example("cat", size).expand(3, -1, -1, -1) for size in ((48, 32), (96, 64), (32, 32))]
    with av.open(str(tmp_path / "in.mkv"), "w") as file:
        stream, number = None, 0
        for frames in parts:
            with av.open(str(film(tmp_path / "part.ts", frames, options={"crf": "4", "bf": "0"}))) as part:
                stream = stream or file.add_stream_from_template(part.streams.video[0])
                for packet in (each for each in part.demux() if each.size):
                    packet.stream, packet.pts, packet.dts, number = stream, 3600 * number, 3600 * number, number + 1
                    file.mux(packet)
    result, said = copy(tmp_path / "in.mkv")
    frames = frames_of(result)[0]
    assert (frames.shape, "96x64" in said) == ((9, 64, 96, 3), True)
    assert decibels(frames[:6], parts[1][:1]) > 27
    assert frames[6:, :, :14].max() < 0.05
    assert decibels(frames[6:, :, 18:78], example("cat", (64, 64))[:, :, 2:62]) > 26


def test_a_clean_aperture_is_cropped_to(copy, tmp_path):
    aperture = struct.pack(">8i", 80, 1, 40, 1, 4, 1, -8, 1)  # the width, the height, and the centre's offset
    source = with_box(film(tmp_path / "in.mp4", FRAMES[:3]), b"avc1", b"clap" + aperture)
    for each in (source, remuxed(source, tmp_path / "in.mkv")):
        assert decibels(frames_of(copy(each)[0])[0], FRAMES[:3, 4:44, 12:92]) > 28


def test_combs_are_removed_wherever_reading_begins(copy, tmp_path):
    fields = pan(140, size=(64, 224), step=2)
    woven = fields[::2].clone()
    woven[:, ::2] = fields[1::2, ::2]
    source = film(
        tmp_path / "in.mp4",
        woven,
        options={"crf": "4", "x264-params": "bff=1:keyint=20:scenecut=0"},
        convert={"format": "yuv444p"},
    )
    _, said = copy(source)
    assert "deinterlaced" in said
    assert decibels(shown(source), fields[::2]) > decibels(woven, fields[::2]) + 4
    assert next(survey(source).frames([60])).equal(list(survey(source).frames(range(61)))[-1])


@pytest.mark.parametrize("name", ["out.mov", "out.webm", "out.mkv"])
def test_transparency_goes_through(wct, copy, tmp_path, name):
    alpha = torch.linspace(0, 1, 96).view(1, 1, 96, 1).expand(4, 64, 96, 1)
    source = film(tmp_path / "in.mov", torch.cat([FRAMES[:4], alpha], -1), codec="png", convert={"format": "rgba"})
    frames = shown(result := copy(source, name=name)[0])
    assert gap(frames[..., 3:], alpha) < 0.02
    assert decibels(frames[:, :, 8:, :3], FRAMES[:4, :, 8:]) > 28
    assert wct("brush", result, "--style", "thick-oil", "-o", tmp_path / "painted.mov").status == 0
    assert gap(shown(tmp_path / "painted.mov")[..., 3:], alpha) < 0.03
    flat, said = copy(source)
    assert "cannot hold its transparency" in said
    assert decibels(frames_of(flat)[0], 1 - (1 - FRAMES[:4]) * alpha) > 28


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("in.mpg", "mpeg2video", "mp2"),
        ("in.vob", "mpeg2video", "ac3"),
        ("in.mts", "libx264", "ac3"),
        ("in.m2ts", "libx264", "ac3"),
        ("in.ts", "libx264", "aac"),
        ("in.wmv", "wmv2", "wmav2"),
        ("in.flv", "libx264", "aac"),
    ],
)
def test_older_and_broadcast_containers_are_painted(copy, tmp_path, name, codec, sound):
    source = film(tmp_path / name, LONG, codec=codec, sound=sound)
    frames, times = frames_of(result := copy(source)[0])
    assert len(frames) == 90
    assert min(map(decibels, frames, LONG)) > 27
    assert times[0] < 0.1
    assert sound_of(result)[1] - times[0] == pytest.approx(sound_of(source)[1] - frames_of(source)[1][0], abs=0.03)
    assert decibels(frames_of(copy(source, "--start", 2.6)[0])[0], LONG[65:]) > 27


def test_recordings_that_were_joined_as_bytes_are_not_shuffled(wct, tmp_path):
    (tmp_path / "two.ts").write_bytes(film(tmp_path / "one.ts", LONG).read_bytes() * 2)
    assert "several recordings" in wct("stylize", tmp_path / "two.ts", *UNCHANGED, "-o", tmp_path / "out.mp4").err


def test_sound_that_the_container_refuses_is_encoded_anew(copy, tmp_path):
    source = film(tmp_path / "in.avi", FRAMES, codec="mpeg4", sound="mp3", sample_rate=11025)
    codec, onset, *_ = sound_of(result := copy(source)[0])
    assert codec == "aac"
    assert onset - frames_of(result)[1][0] == pytest.approx(sound_of(source)[1], abs=0.06)


@pytest.mark.parametrize("name", ["out.mkv", "out.mp4", "out.mov", "out.webm"])
def test_subtitles_and_chapters_are_kept(copy, tmp_path, name):
    (tmp_path / "in.srt").write_text(
        "1\n00:00:00,100 --> 00:00:00,150\nOne\n\n2\n00:00:00,500 --> 00:00:00,900\nZoë\n", "utf-8"
    )
    times = ({"start": start, "end": start + 400, "time_base": Fraction(1, 1000)} for start in (0, 400))
    chapters = [each | {"id": n + 1, "metadata": {"title": "AB"[n]}} for n, each in enumerate(times)]
    source = remuxed(
        film(tmp_path / "a.mp4", FRAMES), tmp_path / "in.mkv", extra=tmp_path / "in.srt", chapters=chapters
    )

    def extras(path):
        with av.open(str(path)) as file:
            packets = [each for each in file.demux(subtitles=0) if each.size > 2]
            cues = [(round(float(x.pts * x.time_base), 2), x.decode()[0].dialogue.decode()) for x in packets]
            return cues, [
                (float(each["start"] * each["time_base"]), each["metadata"]["title"]) for each in file.chapters()
            ]

    assert extras(copy(source, name=name)[0]) == ([(0.1, "One"), (0.5, "Zoë")], [(0, "A"), (0.4, "B")])
    assert extras(copy(tmp_path / name, "--start", 0.2, name="part.mkv")[0]) == ([(0.3, "Zoë")], [(0, "A"), (0.2, "B")])
    assert copy(source, name="out.avi")[1].count("cannot hold") == 2


def logged(path, cues, **others):
    """A video with these subtitles, of a tenth of a second each."""
    blocks = (f"{n + 1}\n00:00:00,{n}00 --> 00:00:00,{n}90\n{cue}\n\n" for n, cue in enumerate(cues))
    path.with_suffix(".srt").write_text("".join(blocks), "utf-8")
    return remuxed(film(path.with_suffix(".mp4"), FRAMES), path, extra=path.with_suffix(".srt"), **others)


@pytest.mark.parametrize(
    ("name", "cue"),
    [
        ("out.mp4", "F/2.8, SS 320, ISO 100, GPS (11.5755, 48.1372, 19), D 24.2m"),
        ("out.mkv", '<font size="28">FrameCnt: 1\n[iso: 100] [latitude: 48.1372] [longtitude: 11.5755]</font>'),
        ("out.webm", "HOME(W: 11.5755, N: 48.1372) 2021-05-02"),
        ("out.mov", "<b>48.1372</b> <b>11.5755</b> 52 km/h"),
    ],
)
def test_a_track_of_positions_is_dropped(copy, tmp_path, name, cue):
    result, _ = copy(logged(tmp_path / "in.mkv", ["GPS (n/a)", cue, cue]), name=name)
    with av.open(str(result)) as file:
        assert [each.type for each in file.streams] == ["video"]


def test_ordinary_subtitles_chapters_and_tags_lose_only_their_positions(copy, tmp_path):
    place, span = "48.1372, 11.5755", {"id": 1, "start": 0, "end": 400, "time_base": Fraction(1, 1000)}
    chapters = [span | {"metadata": {"title": f"At {place}", "location": "Munich"}}]
    source = logged(tmp_path / "in.mkv", ["Turn off the GPS.", place, "Done, at 3.50."], chapters=chapters)
    data = copy(source, name="out.mkv")[0].read_bytes()
    assert [each in data for each in (b"off the GPS", b"Done", b"48.1372", b"Munich")] == [True, True, False, False]
    tags = {"title": "Flight", "description": f"GPS ({place})", "location": "+48.1372+011.5755/"}
    data = copy(film(tmp_path / "tags.mkv", FRAMES[:2], tags=tags), name="out.mkv")[0].read_bytes()
    assert (b"Flight" in data, b"48.1372" in data) == (True, False)


def test_styled_subtitles_keep_their_places_and_name_no_folder(copy, tmp_path):
    (tmp_path / "in.ass").write_text(
        "[Script Info]\nScriptType: v4.00+\nVideo File: C:\\Users\\anna\\clip.mp4\n\n[Events]\n"
        "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
        "Dialogue: 0,0:00:00.10,0:00:00.50,Default,,0,0,0,,{\\pos(32.1234,24.5678)}Hello\n"
    )
    source = remuxed(film(tmp_path / "a.mp4", FRAMES), tmp_path / "in.mkv", extra=tmp_path / "in.ass")
    data = copy(source, name="out.mkv")[0].read_bytes()
    assert [each in data for each in (b"ScriptType", b"24.5678)}Hello", b"anna")] == [True, True, False]


def layout_of(path):
    """FFmpeg's own descriptions of the sphere and of the two eyes."""
    with av.open(str(path)) as file:
        found = next(file.decode(video=0)).side_data
        return {
            name: bytes(found[name])[:size] for name, size in (("SPHERICAL", 32), ("STEREO3D", 8)) if found.get(name)
        }


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm"])
def test_360_degree_and_stereo_tags_are_kept(copy, tmp_path, name):
    both = with_box(sphere(tmp_path / "both.mp4", FRAMES[:2]), b"avc1", b"st3d\0\0\0\0\1")
    half = sphere(tmp_path / "half.mp4", FRAMES[:2], 1 << 30)
    packed = film(tmp_path / "packed.mp4", FRAMES[:4], options={"x264-params": "frame-packing=3"})
    for source, count in ((both, 2), (half, 1), (packed, 1), (film(tmp_path / "plain.mp4", FRAMES[:2]), 0)):
        result, said = copy(source, name=name)
        assert (layout_of(result), len(layout_of(source))) == (layout_of(source), count)
        assert (shown(result).shape[1:], "cannot hold" in said) == ((64, 96, 3), False)
        assert survey(result).goes_round == (source == both)


def test_tags_that_a_format_cannot_hold_get_a_note(copy, tmp_path):
    source = sphere(tmp_path / "in.mp4", FRAMES[:2])
    assert "cannot hold its 360" in copy(source, name="out.avi")[1]
    assert survey(copy(source, name="out.mov")[0]).goes_round
    assert "cannot hold its 360" in copy(with_box(source, b"avc1", b"st3d\0\0\0\0\1"), name="out.mov")[1]


@pytest.mark.parametrize("name", ["out.mp4", "out.mov", "out.mkv"])
def test_slow_motion_tags_are_kept(copy, tmp_path, name):
    tags = {"com.apple.quicktime.full-frame-rate-playback-intent": "0", "com.android.capture.fps": "240", "title": "A"}
    result, _ = copy(
        film(tmp_path / "in.mov", FRAMES[:2], tags=tags, muxer={"movflags": "use_metadata_tags"}), name=name
    )
    with av.open(str(result)) as file:
        found = {key.lower(): text for key, text in file.metadata.items()}
    assert tags.items() <= found.items()
    assert found["comment"].startswith("wct stylize")


def test_sound_files_of_rare_kinds_are_painted(copy, tmp_path):
    red, green, blue = (FRAMES[0] * 255).permute(2, 0, 1).numpy()
    planes = np.stack([(red + 2 * green + blue) / 4, 128 + (2 * green - red - blue) / 4, 128 + (red - blue) / 2])
    ycgco = raw(tmp_path / "ycgco.mkv", planes.round().astype(np.uint8), colorspace=8, color_range=2)
    assert decibels(frames_of(copy(ycgco)[0])[0], FRAMES[:1]) > 28
    thin = film(tmp_path / "thin.mkv", torch.full((2, 2, 8192, 3), 0.5), codec="ffv1")
    assert gap(frames_of(copy(thin)[0])[0], torch.full((2, 2, 8192, 3), 0.5)) < 0.02
    (exif := Image.Exif())[271] = "Camera"
    Image.fromarray((FRAMES[0] * 255).byte().numpy()).save(tmp_path / "frame.jpg", quality=95, exif=exif)
    assert decibels(frames_of(copy(remuxed(tmp_path / "frame.jpg", tmp_path / "mjpeg.mov"))[0])[0], FRAMES[:1]) > 28


def test_a_dry_run_opens_videos_and_calls_only_the_damaged_one_damaged(wct, tmp_path):
    good = film(tmp_path / "in/good.mp4", LONG, muxer={"movflags": "faststart"}).read_bytes()
    (tmp_path / "in/cut.mp4").write_bytes(good[: len(good) // 2])
    raw(tmp_path / "in/ictcp.mkv", np.full((3, 16, 16), 128, np.uint8), colorspace=14)
    result = wct("stylize", tmp_path / "in", "--videos", *UNCHANGED, "--dry-run", "-o", tmp_path / "out")
    cut, ictcp, summary = result.err.replace(str(tmp_path), "").splitlines()
    assert ("damaged" in cut, "damaged" in ictcp, "unsupported colour space" in ictcp) == (True, False, True)
    assert summary.startswith("1 to do, 0 finished, 2 would fail")
    assert not (tmp_path / "out").exists()


@needs_ffmpeg
@pytest.mark.parametrize(("name", "late"), [("in.ts", 9), ("in.vob", 14), ("in.vob", 130)])
def test_a_track_that_starts_late(tmp_path, name, late):
    inputs = f"-f lavfi -i testsrc=s=32x32:d={late + 2} -itsoffset {late} -f lavfi -i sine=d=1 -c:a ac3"
    subprocess.run(["ffmpeg", "-v", "error", *inputs.split(), tmp_path / name], check=True)
    video = survey(tmp_path / name)
    assert len(video) == 25 * (late + 2)
    assert video.tracks.sounds or late > 120
