"""Video files in and out. At strength 0, a result must be its input as a player shows it."""

import shutil
import struct

import av
import pytest
import torch
from films import UNCHANGED, film, frames_of, pan, sound_of
from helpers import EXACT, decibels, files, record, save, tensor
from PIL import Image

from comfy_wct import WCTError, stylize
from comfy_wct.headless.batch import cluster, destination, reader
from comfy_wct.headless.batch.schedule import Schedule
from comfy_wct.headless.batch.videos import Videos
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.pipeline import clips

FRAMES = pan(25)
needs_pyav_18 = pytest.mark.skipif(av.__version__ < "18", reason="an older PyAV cannot write Rec. 2020 to test with")
GRADED = "--style", "udnie", "--levels", 1, "--precision", "float32"


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(clips, "LONGEST_STRETCH", 9)
    monkeypatch.setattr(clips, "HANDOVER", 3)


@pytest.fixture
def copy(wct, tmp_path):
    def run(source, *options, name="out.mp4"):
        result = wct("stylize", source, *UNCHANGED, *options, "-o", tmp_path / name)
        assert result.status == 0, result.err
        return tmp_path / name

    return run


@pytest.mark.parametrize(
    ("name", "codec", "sound", "result", "copied"),
    [
        ("in.mp4", "libx264", "aac", "out.mp4", True),
        ("in.mp4", "libx264", "aac", "out.mkv", True),
        ("in.mp4", "libx264", "aac", "out.webm", False),
        ("in.mp4", "libx264", "aac", "out.avi", False),
        ("in.mov", "libx264", "pcm_s16le", "out.mov", True),
        ("in.mov", "libx264", "pcm_s16le", "out.mp4", False),
        ("in.mkv", "libx264", "flac", "out.mp4", True),
        ("in.webm", "libvpx-vp9", "libopus", "out.webm", True),
        ("in.webm", "libvpx-vp9", "libopus", "out.mov", False),
        ("in.avi", "mpeg4", "pcm_s16le", "out.mp4", False),
        ("in.avi", "libx264", "pcm_s16le", "out.mp4", False),
    ],
)
def test_frames_times_and_sound_survive(copy, tmp_path, short_stretches, name, codec, sound, result, copied):
    source = film(tmp_path / name, FRAMES, codec=codec, sound=sound)
    frames, times = frames_of(result := copy(source, name=result))
    assert min(map(decibels, frames, FRAMES)) > 28 > decibels(FRAMES[1], FRAMES[0]) + 6
    assert [each - times[0] * (result.suffix == ".avi") for each in times] == pytest.approx([n / 25 for n in range(25)])
    (*_, before), (_, onset, end, after) = sound_of(source), sound_of(result)
    assert (onset, end) == pytest.approx((0.4, 1), abs=0.035)
    assert (before == after) == copied
    assert sorted(each.name for each in tmp_path.iterdir()) == [name, result.name]


def test_the_default_plays_in_a_browser_and_quality_counts(wct, tmp_path):
    film(tmp_path / "in/a.webm", FRAMES, codec="libvpx-vp9")
    for quality in (30, 95):
        wct("stylize", tmp_path / "in/a.webm", *GRADED, "--quality", quality, "-o", tmp_path / str(quality))
    small, large = ((tmp_path / f"{quality}/a.mp4").read_bytes() for quality in (30, 95))
    assert len(small.partition(b"mdat")[2]) < len(large.partition(b"mdat")[2]) / 3
    assert large.index(b"moov") < large.index(b"mdat")
    with av.open(str(tmp_path / "95/a.mp4")) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.colorspace, codec.color_range) == ("h264", "yuv420p", 1, 1)
        assert file.metadata["comment"].startswith("wct stylize --style udnie")


def test_a_variable_rate_is_kept(copy, wct, tmp_path, short_stretches):
    times = [n * 40 + n * n * 3 for n in range(25)]
    source = film(tmp_path / "in.mkv", FRAMES, times)
    assert frames_of(copy(source))[1] == pytest.approx([each / 1000 for each in times])
    assert "variable frame rate" in wct("stylize", source, *UNCHANGED, "-o", tmp_path / "out.avi").err


def test_a_few_seconds_are_tried_first(copy, wct, tmp_path):
    source = film(tmp_path / "in.mp4", FRAMES, sound="aac", options={"crf": "8", "g": "4"})
    frames, times = frames_of(result := copy(source, "--start", "0:00.2", "--duration", 0.4))
    assert times == pytest.approx([n / 25 for n in range(10)])
    assert decibels(frames, FRAMES[5:15]) > 28
    assert sound_of(result)[1:3] == pytest.approx((0.2, 0.4), abs=0.035)
    assert "Lower --start" in wct("stylize", source, *UNCHANGED, "--start", 9, "-o", result).err


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda x: x.rot90(-1, (1, 2))),
        ((0, -1, 1, 0), lambda x: x.rot90(1, (1, 2))),
        ((-1, 0, 0, -1), lambda x: x.flip(1, 2)),
        ((-1, 0, 0, 1), lambda x: x.flip(2)),
        ((0, 1, 1, 0), lambda x: x.transpose(1, 2)),
    ],
)
def test_a_turned_video_comes_out_upright(copy, tmp_path, matrix, shown):
    data = bytearray((source := film(tmp_path / "in.mp4", FRAMES[:3])).read_bytes())
    a, b, c, d = (each << 16 for each in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    source.write_bytes(data)
    assert decibels(frames_of(copy(source))[0], shown(FRAMES[:3])) > 28


def test_wide_pixels_odd_sizes_and_max_size(copy, wct, tmp_path):
    wide = film(tmp_path / "wide.mp4", FRAMES[:3], prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", 2))
    assert frames_of(copy(wide))[0].shape[1:3] == (64, 192)
    assert frames_of(copy(wide, "--max-size", 48, name="small.mp4"))[0].shape[1:3] == (16, 48)
    odd = film(tmp_path / "odd.mkv", FRAMES[:3, :33, :47], convert={"format": "yuv444p"})
    assert decibels(frames_of(copy(odd, name="odd.mp4"))[0][:, :33, :47], FRAMES[:3, :33, :47]) > 28
    dot = film(tmp_path / "dot.mkv", FRAMES[:3, :1, :1], convert={"format": "yuv444p"})
    assert "to 2x2" in wct("paint", dot, "--style", "thick-oil", "-o", tmp_path / "dot.mp4").err


@pytest.mark.parametrize(
    ("width", "matrix", "tag", "range", "layout"),
    [
        (64, 1, 1, 1, "yuv420p"),
        (64, 1, 1, 2, "yuv420p"),
        (64, 5, 6, 2, "yuv444p"),
        pytest.param(64, 9, 9, 1, "yuv420p10le", marks=needs_pyav_18),
        (64, 5, 2, 1, "yuv420p"),
        (1280, 1, 2, 1, "yuv420p"),
    ],
)
def test_colours_hold_for_any_matrix_and_range(copy, tmp_path, width, matrix, tag, range, layout):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = tag, range

    colours = torch.tensor([[0.9, 0.1, 0.15], [0.1, 0.8, 0.2], [0.05, 0.05, 0.05]]).view(3, 1, 1, 3)
    convert = {"format": layout, "dst_colorspace": matrix, "dst_color_range": range}
    source = film(tmp_path / "in.mp4", colours.expand(3, 16, width, 3), prepare=prepare, convert=convert)
    assert (frames_of(copy(source))[0] - colours).abs().max() < 4 / 255


def test_bad_files_fail_alone_and_name_their_cause(wct, tmp_path):
    home, long = tmp_path / "in", pan(50, step=1)
    good = film(home / "good.mp4", long, muxer={"movflags": "faststart"}).read_bytes()
    for name, codec in (("cut.mkv", "libx264"), ("cut.avi", "mpeg4"), ("cut.mov", "libx264")):
        data = film(home / name, long, codec=codec).read_bytes()
        (home / name).write_bytes(data[: len(data) * 2 // 3])
    (home / "cut.mp4").write_bytes(good[: len(good) * 2 // 3])
    (home / "hole.mp4").write_bytes(good[:-3000] + bytes(range(250)) * 4 + good[-2000:])
    (home / "list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    (home / "text.mp4").write_text("not a video")
    (home / "ref.mov").write_bytes(good.replace(b"url \0\0\0\1", b"url \0\0\0\0")[: good.index(b"mdat") - 4])
    film(home / "wide.mkv", torch.zeros(1, 2, 8200, 3), codec="ffv1")
    with av.open(str(home / "good.mp4")), av.open(str(home / "song.mp4"), "w") as file:
        track, silence = file.add_stream("aac", 48000), av.AudioFrame("fltp", "stereo", 1024)
        silence.sample_rate = 48000
        for plane in silence.planes:
            plane.update(bytes(plane.buffer_size))
        file.mux([*track.encode(silence), *track.encode()])
    assert wct("stylize", home, "--videos", *UNCHANGED, "-o", tmp_path / "out").status == 1
    errors = {each["input"]: each.get("error", "done") for each in record(tmp_path / "out")}
    causes = {"good": "done", "cut": "cut short", "hole": "damaged", "list": "playlist", "text": "not an MP4"}
    causes |= {"ref": "other files", "wide": "up to 8192", "song": "without a picture stream"}
    assert len(errors) == 11
    assert {name: error for name, error in errors.items() if causes[name.split(".")[0]] not in error} == {}
    assert files(tmp_path / "out") == ["good.mp4"]


def test_a_tag_that_is_not_utf8_loses_only_that_letter(copy, tmp_path):
    source = film(tmp_path / "in.mkv", FRAMES[:2], tags={"title": "cafe"}, muxer={"write_crc32": "0"})
    source.write_bytes(source.read_bytes().replace(b"cafe", "café".encode("cp1252"), 1))
    with av.open(str(copy(source))) as file:
        assert file.metadata["title"] == "caf?"


@pytest.mark.parametrize(("library", "name"), [(av, "in.mp4"), (Image, "in.png")])
def test_a_wrong_call_of_ours_is_not_called_damage(wct, tmp_path, monkeypatch, library, name):
    film(tmp_path / "in.mp4", FRAMES[:2])
    save(FRAMES[:1], tmp_path / "in.png")
    monkeypatch.setattr(library, "open", lambda: None)
    said = wct("stylize", tmp_path / name, *UNCHANGED, "-o", tmp_path / "out").err
    assert "TypeError" in said
    assert "damaged" not in said.replace(str(tmp_path), "")


def test_videos_in_folders_wait_to_be_asked_for_and_are_reported(wct, tmp_path):
    film(tmp_path / "in/a.mov", FRAMES[:4])
    save(FRAMES[:1], tmp_path / "in/a.jpg")
    command = "stylize", tmp_path / "in", *GRADED, "-o", tmp_path / "out"
    assert "1 video (a.mov). --videos" in wct(*command).err
    assert "1 done, 1 skipped" in wct(*command, "--videos", "--report").err
    assert {"a.jpg", "a.mp4"} < set(files(tmp_path / "out"))
    assert (tmp_path / "out/wct-report.html").read_text("utf-8").count("<img") == 4
    assert "2 skipped" in wct(*command, "--videos").err
    assert "1 done, 1 skipped" in wct(*command, "--videos", "--no-motion").err
    assert "holds the whole video" in wct(*command, "--videos", "--duration", 0.08).err
    assert "1 done, 1 skipped" in wct(*command, "--videos", "--duration", 0.08, "--overwrite").err
    assert "1 done, 1 skipped" in wct(*command, "--videos", "--duration", 0.12).err
    assert "suits none" in wct(*command, "--format", "mp4").err
    assert "nothing to paint" in wct(*command, "--duration", 0).err


def test_a_video_does_not_take_the_statistics_of_photos_beside_it(wct, tmp_path):
    video = film(tmp_path / "in/a.mp4", FRAMES[:4])
    for name in "bc":
        save(pan(1, "cat"), tmp_path / f"in/{name}.png")
    options = *GRADED, "--statistics", "pooled", "-o", tmp_path / "out"
    wct("stylize", video, *options)
    assert "2 done, 1 skipped" in wct("stylize", tmp_path / "in", "--videos", "--motion", *options).err
    wct("stylize", tmp_path / "in", "--videos", *options[:-1], tmp_path / "fresh")
    assert (tmp_path / "out/a.mp4").read_bytes() == (tmp_path / "fresh/a.mp4").read_bytes()


def test_late_sound_stays_late_and_a_sheet_takes_a_frame(copy, wct, tmp_path):
    with (
        av.open(str(film(tmp_path / "a.mkv", FRAMES, sound="flac"))) as source,
        av.open(str(tmp_path / "late.mkv"), "w") as late,
    ):
        streams = [late.add_stream_from_template(each) for each in source.streams]
        for packet in (each for each in source.demux() if each.size):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = packet.pts + 300
            packet.stream = streams[packet.stream.index]
            late.mux(packet)
    for name in ("out.mp4", "out.avi", "out.webm"):
        assert sound_of(copy(tmp_path / "late.mkv", name=name))[1] == pytest.approx(0.7, abs=0.035)
    assert wct("sheet", tmp_path / "late.mkv", "--style", "udnie", "-o", tmp_path / "sheet.png").status == 0


def test_parts_outlive_a_result_that_cannot_take_its_name(wct, tmp_path, monkeypatch):
    def held(path):
        raise WCTError(f"{path} is open in a player.")

    command = "stylize", film(tmp_path / "in.mp4", FRAMES[:4]), *GRADED, "-o", tmp_path / "out"
    with monkeypatch.context() as patch:
        patch.setattr(destination, "publish", held)
        assert wct(*command).status == 1
    monkeypatch.setattr(Videos, "paint", None)
    assert wct(*command).status == 0
    assert files(tmp_path / "out") == ["in.mp4"]


def test_workers_paint_the_parts_in_any_order_and_the_join_paints_nothing(wct, tmp_path, short_stretches, monkeypatch):
    def run_backwards(worker, jobs, report):
        schedule, engine = Schedule(worker, jobs, report), Engine.on("cpu", "float32")
        parts = list(iter(schedule.take, None))
        assert [len(each.part.stretch) for each in parts] == [8, 8, 9]
        for work in parts[::-1]:
            assert not schedule.waiting
            assert not list(work.run(worker, engine, worker.read))
            schedule.ended(work)
        monkeypatch.setattr(Videos, "paint", None)
        [write] = schedule.take().run(worker, engine, worker.read)
        report(write())

    command = "stylize", film(tmp_path / "in.mp4", FRAMES), *GRADED, "-o"
    wct(*command, tmp_path / "here.mp4")
    monkeypatch.setattr(cluster, "run_on_ray", run_backwards)
    assert wct(*command, tmp_path / "there.mp4", "--ray").status == 0
    assert (tmp_path / "here.mp4").read_bytes() == (tmp_path / "there.mp4").read_bytes()


def test_a_video_is_never_written_over_an_input_or_an_edit(wct, copy, tmp_path):
    source = film(tmp_path / "in.mp4", FRAMES[:3])
    assert "one of the inputs" in wct("stylize", source, *UNCHANGED, "--overwrite", "-o", source).err
    assert "End it in one of mp4" in wct("stylize", source, *UNCHANGED, "-o", tmp_path / "out.png").err
    first = copy(source).read_bytes()
    assert copy(source, "--quality", 50).read_bytes() != first
    shutil.copy(source, tmp_path / "out.mp4")
    assert "already exists" in wct("stylize", source, *UNCHANGED, "-o", tmp_path / "out.mp4").err


def test_an_interrupted_video_carries_on(wct, tmp_path, short_stretches, monkeypatch):
    command, paint, begun = ("stylize", film(tmp_path / "in.mp4", FRAMES), *GRADED, "-o"), Videos.paint, []

    def interrupted(self, part, engine, tick):
        def stop():
            if begun == [0, 8, 16]:
                raise KeyboardInterrupt

        begun.append(part.stretch.start)
        paint(self, part, engine, stop)

    monkeypatch.setattr(Videos, "paint", interrupted)
    assert wct(*command, tmp_path / "out").status == 130
    assert not (tmp_path / "out/in.mp4").exists()
    assert wct(*command, tmp_path / "out").status == 0
    assert begun == [0, 8, 16, 16]
    assert files(tmp_path / "out") == ["in.mp4"]
    wct(*command, tmp_path / "fresh")
    assert (tmp_path / "out/in.mp4").read_bytes() == (tmp_path / "fresh/in.mp4").read_bytes()


def test_a_folder_of_frames_and_an_animation_get_the_motion_of_a_batch(wct, tmp_path, short_stretches):
    frames = (FRAMES[:12] * 255).round().byte()
    expected = stylize(frames, "udnie", levels=1, motion=True, **EXACT)
    images = [Image.open(save(each[None] / 255, tmp_path / f"in/{n}.png")) for n, each in enumerate(frames)]
    (tmp_path / "in/5b.png").write_text("damaged")
    command = "stylize", tmp_path / "in", *GRADED, "--motion", "-o", tmp_path / "out"
    assert "12 done, 0 skipped as finished, 1 failed" in wct(*command).err
    for number in (3, 4, 10):
        (tmp_path / f"out/{number}.png").unlink()
    assert "3 done, 9 skipped" in wct(*command).err
    assert torch.cat([tensor(Image.open(tmp_path / f"out/{n}.png")) for n in range(12)]).equal(expected / 255)
    save(FRAMES[:1].flip(1), tmp_path / "in/0.png")
    assert "12 done" in wct(*command).err
    images[0] = Image.fromarray(frames[0].numpy())
    images[0].save(tmp_path / "clip.png", save_all=True, append_images=images[1:])
    wct("stylize", tmp_path / "clip.png", *GRADED, "--motion", "-o", tmp_path / "moving.png")
    (moving := Image.open(tmp_path / "moving.png")).seek(7)
    assert tensor(moving.convert("RGB")).equal(expected[7:8] / 255)


def test_a_folder_with_motion_is_decoded_once_for_its_cuts_and_about_once_to_paint(wct, tmp_path, monkeypatch):
    reads, read = [], reader.read_picture
    monkeypatch.setattr(reader, "read_picture", lambda *given: reads.append(1) or read(*given))
    for number, frame in enumerate(FRAMES):
        save(frame[None], tmp_path / f"in/{number}.png")
    assert wct("stylize", tmp_path / "in", *GRADED, "--motion", "-o", tmp_path / "out").status == 0
    assert len(FRAMES) < len(reads) < 2.5 * len(FRAMES)
