"""Small videos, written and read with PyAV alone."""

import re
import struct
from fractions import Fraction

import av
import numpy as np
import torch
from helpers import example

RATE = 25
UNCHANGED = "--style", "udnie", "--strength", 0, "--no-motion", "--quality", 100


def pan(count, name="coffee", size=(96, 64), step=3):
    """Float frames [count, H, W, 3] of a scene that moves left by `step` pixels a frame."""
    scene = example(name, (size[0] + step * count, size[1]))
    return torch.cat([scene[:, :, step * n : step * n + size[0]] for n in range(count)])


def film(
    path,
    frames,
    times=None,
    codec="libx264",
    sound=None,
    options=None,
    prepare=None,
    convert=None,
    muxer=None,
    tags=(),
    sample_rate=48000,
):
    """`times` are in milliseconds. `prepare` may change the stream, and `convert` holds options of `reformat`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", container_options=muxer or {}) as file:
        file.metadata.update(tags)
        stream = file.add_stream(codec, RATE, options or ({"crf": "8"} if codec == "libx264" else {"b": "2M"}))
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            *frames.shape[1:3],
            (convert or {}).get("format", "yuv420p"),
        )
        base = stream.codec_context.time_base = Fraction(1, 1000 if times else RATE)
        if prepare:
            prepare(stream)
        track = sound and file.add_stream(sound, sample_rate, layout="mono", bit_rate=64000)
        for number, pixels in enumerate((frames * 255).round().byte().numpy()):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24" if pixels.shape[-1] == 3 else "rgba")
            frame = frame.reformat(**convert or {"format": "yuv420p"})
            frame.pts, frame.time_base = times[number] if times else number, base
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
        if track:
            seconds = np.arange(sample_rate * len(frames) // RATE) / sample_rate
            wave = 0.5 * np.sin(2 * np.pi * 440 * seconds) * (seconds >= 0.4)  # silent at first
            samples = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "flt", "mono")
            samples.sample_rate, samples.pts = sample_rate, 0
            file.mux([*track.encode(samples), *track.encode()])
    return path


def remuxed(source, path, change=list, extra=None, chapters=()):
    """With the first stream of each file. `change` gets the packets of the source's."""
    with av.open(str(source)) as first, av.open(str(extra or source)) as second, av.open(str(path), "w") as file:
        packets = []
        for each in (first, second)[: 1 + bool(extra)]:
            stream = file.add_stream_from_template(each.streams[0], opaque=True)
            for packet in change([packet for packet in each.demux(each.streams[0]) if packet.size]):
                packet.stream = stream
                packets.append(packet)
        file.set_chapters(list(chapters))
        file.mux(packets)
    return path


def frames_of(path):
    """Float frames [n, H, W, 3], and their times in seconds."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        pixels = np.stack([each.to_ndarray(format="rgb24") for each in frames])
        return torch.from_numpy(pixels) / 255, [each.time for each in frames]


def sound_of(path):
    """Its codec, when the tone starts and the sound ends, and the packets' bytes."""
    with av.open(str(path)) as file:
        packets = list(file.demux(audio=0))
        frames, plain = [frame for each in packets for frame in each.decode()], av.AudioResampler("flt", "mono")
        wave = np.concatenate([part.to_ndarray()[0] for each in frames for part in plain.resample(each)])
        onset, end = (frames[0].time + n / frames[0].sample_rate for n in (np.argmax(np.abs(wave) > 0.2), len(wave)))
        return file.streams.audio[0].codec_context.codec.canonical_name, onset, end, b"".join(map(bytes, packets))


def edited(path, parts):
    """Gives each track of an MP4 an edit list. `parts` are starts and lengths in seconds, with None for a gap."""
    data = bytearray(path.read_bytes())
    for found in reversed(list(re.finditer(b"elst", bytes(data)))):
        at = found.start()
        [rate], [delay] = (
            struct.unpack_from(">I", data, data.index(b"mdhd", at) + 16),
            struct.unpack_from(">i", data, at + 16),
        )
        starts = (-1 if start is None else round(start * rate) + delay for start, _ in parts)
        edits = [
            struct.pack(">IiI", round(1000 * length), x, 1 << 16) for x, (_, length) in zip(starts, parts, strict=True)
        ]
        data[at + 8 : at + 24] = struct.pack(">I", len(edits)) + b"".join(edits)
        for name in (b"elst", b"edts", b"trak", b"moov"):
            box = data.rindex(name, 0, at + 4) - 4
            struct.pack_into(">I", data, box, struct.unpack_from(">I", data, box)[0] + 12 * len(edits) - 12)
    path.write_bytes(data)
    return path


def with_box(path, after, box):
    """Adds a box to the sample entry of an MP4 whose index is at its end."""
    data = bytearray(path.read_bytes())
    index = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", after):
        at = data.index(name, index) - 4
        size = struct.unpack_from(">I", data, at)[0]
        struct.pack_into(">I", data, at, size + 4 + len(box))
    data[at + size : at + size] = struct.pack(">I", 4 + len(box)) + box
    path.write_bytes(data)
    return path


def sphere(path, frames, cut_off=0):
    """Turned by 30 degrees. `cut_off` is the share of the sphere that is missing on either side, in 32 bits."""
    pose, bounds = struct.pack(">4I", 0, 30 << 16, 0, 0), struct.pack(">5I", 0, 0, 0, cut_off, cut_off)
    boxes = b"svhd" + bytes(5), b"proj\0\0\0\x18prhd" + pose + b"\0\0\0\x1cequi" + bounds
    return with_box(film(path, frames), b"avc1", b"sv3d" + b"".join(struct.pack(">I", 4 + len(x)) + x for x in boxes))
