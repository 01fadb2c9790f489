"""What goes with the pictures: sound, subtitles and chapters, carried over as far as a container holds them."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import av

from ..basics.privacy import holds_position, scrubbed
from ..images.formats import CONTAINERS, Container
from ..images.samples import Unsupported
from .decode import container, fraction, header_of, packets_of, tags_of
from .display import filtered

LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}  # by the count of channels; any other is stereo
MILLISECONDS = Fraction(1, 1000)


class Span(NamedTuple):
    """In the source's seconds: what becomes time 0, and the part that is kept."""

    origin: Fraction
    begin: Fraction | float = -math.inf
    end: Fraction | float = math.inf


class Sound(NamedTuple):
    channels: int
    copied_by: frozenset[Container]


@dataclass(frozen=True)
class Tracks:
    """`sounds`, and whether the `subtitles` are text, by their index. `unread` names kinds that cannot be decoded."""

    sounds: dict[int, Sound]
    subtitles: dict[int, bool]
    chapters: bool
    unread: list[str]

    @staticmethod
    def of(source: Any, path: Path) -> Tracks:
        def copied_by(track: Any) -> frozenset[Container]:
            kinds = {each for each in CONTAINERS.values() if track.codec_context.codec.canonical_name in each.sounds}
            return frozenset(each for each in kinds if header_of(track, each.muxer))  # MP4 takes no MP3 at a low rate

        streams = source.streams
        heard = (each for each in streams.audio if each.codec_context and each.codec_context.channels)
        sounds = {each.index: Sound(each.codec_context.channels, copied_by(each)) for each in heard}
        if streams.audio and not any(each.codec_context for each in streams.audio):
            raise Unsupported("a video whose sound is in an unsupported codec. Convert the sound to AAC")
        subtitles = {each.index: each.codec_context.codec.text_sub for each in streams.subtitles if each.codec_context}
        unread = {each.type for each in (*streams.audio, *streams.subtitles) if each.index not in {*sounds, *subtitles}}
        for index in _position_tracks(path, subtitles):
            del subtitles[index]
        return Tracks(sounds, subtitles, bool(source.chapters()), sorted(unread))

    def notes(self, kind: Container) -> Iterator[str]:
        yield from (f"One of its {each} tracks cannot be decoded, and is left out." for each in self.unread)
        for channels, copied_by in self.sounds.values():
            if channels > 2 and kind not in copied_by:
                yield f"Its {channels} channels of sound are encoded as {LAYOUTS.get(channels, 'stereo')}."

    def subtitles_for(self, kind: Container) -> list[int]:
        return [
            index for index, text in self.subtitles.items() if kind.muxer == "matroska" or (text and kind.subtitles)
        ]


def add_sound(track: Any, sound: Sound, span: Span, output: Any, kind: Container) -> Iterator[Any]:
    """Adds a stream for this track at once, and gives its packets: copies, if the container takes them."""
    if kind in sound.copied_by:
        return _copies(_packets(track, span), _like(track, output.add_stream_from_template(track, opaque=True)))
    rate = 44100 if track.codec_context.rate == 44100 and kind.sound != "libopus" else 48000
    stream = _like(track, output.add_stream(kind.sound, rate, layout=LAYOUTS.get(sound.channels, "stereo")))
    codec = stream.codec_context
    codec.bit_rate = 96_000 * codec.channels

    def decoded() -> Iterator[Any]:
        for packet in _packets(track, span):
            with contextlib.suppress(av.InvalidDataError):  # a recording may begin and end within a packet
                yield from packet.decode()

    def encoded() -> Iterator[Any]:
        runs = groupby(decoded(), lambda each: (each.sample_rate, each.format.name, each.layout.name))
        plain = f"osr={rate}:osf={codec.format.name}:ochl={codec.layout.name}:async=1"
        zero = ":first_pts=0" * (kind.muxer == "avi")  # it has no times, so a late start is filled with silence
        frames = (filtered(run, "aresample", plain + zero * (n == 0)) for n, (_, run) in enumerate(runs))
        for frame in chain(chain.from_iterable(frames), [None]):
            yield from stream.encode(frame)

    return encoded()


def add_subtitles(track: Any, span: Span, output: Any, kind: Container) -> Iterator[Any]:
    """Likewise. Those that the container does not take as they are become its own kind of text."""
    name = track.codec_context.codec.canonical_name
    if header_of(track, kind.muxer) and (kind.muxer == "matroska" or name == kind.subtitles):
        stream = _like(track, output.add_stream_from_template(track, opaque=True))
        if name == "ass" and (header := track.codec_context.extradata):  # where editors note the files that they used
            stream.codec_context.extradata = "\n".join(
                map(scrubbed, header.decode(errors="replace").split("\n"))
            ).encode()
        return _copies(_cues(track, span), stream)
    stream = _like(track, output.add_stream(kind.subtitles))
    track.codec_context.open(strict=False)
    stream.codec_context.subtitle_header = track.codec_context.subtitle_header
    stream.time_base = stream.codec_context.time_base = MILLISECONDS

    def converted() -> Iterator[Any]:
        for cue in _cues(track, span):
            if (subtitle := track.decode2(cue)) and any(each.dialogue for each in subtitle):
                packet = stream.codec_context.encode_subtitle(subtitle)
                packet.time_base, packet.pts, packet.dts, packet.duration = (
                    cue.time_base,
                    cue.pts,
                    cue.pts,
                    cue.duration,
                )
                yield packet

    return _copies(converted(), stream)


def chapters_of(source: Any, span: Span) -> list[Any]:
    chapters: list[Any] = []
    for each in source.chapters():
        start, end = (each[name] * fraction(each["time_base"]) for name in ("start", "end"))
        start, end = (round((x - span.origin) / MILLISECONDS) for x in (max(start, span.origin), min(end, span.end)))
        if end > start:
            times = {"start": start, "end": end, "time_base": MILLISECONDS}
            chapters.append({"id": len(chapters) + 1, "metadata": _names(each["metadata"]), **times})
    return chapters


def public(tags: dict[str, str]) -> dict[str, str]:
    """Without positions and local paths."""
    return {key: kept for key, text in tags.items() if (kept := scrubbed(text))}


def _names(tags: dict[str, str]) -> dict[str, str]:
    return public({key: text for key, text in tags_of(tags).items() if key in ("language", "title")})


def _position_tracks(path: Path, subtitles: dict[int, bool]) -> list[int]:
    """Those in which most cues give a position: the logs of drones and dashboard cameras."""
    if not (balance := {index: 0 for index, is_text in subtitles.items() if is_text}):
        return []
    with container(path) as source:
        for packet in packets_of(source, *(source.streams[index] for index in balance)):
            if packet.size > 2:  # MP4 fills gaps with empty cues
                balance[packet.stream.index] += 1 if _gives_position(packet) else -1
    return [index for index, more in balance.items() if more > 0]


def _gives_position(cue: Any) -> bool:
    """Markup is left out, since it may part two numbers, and places text by coordinates of its own."""
    text = re.sub(r"\{\\[^}]*\}|</?(font|[biu])\b[^>]*>|\\[Nnh]", " ", bytes(cue).decode(errors="replace"))
    return bool(cue.stream.codec_context.codec.text_sub) and holds_position(text.replace("\0", ""))


def _like(track: Any, stream: Any) -> Any:
    stream.disposition = track.disposition.value
    stream.metadata.update(_names(track.metadata))
    return stream


def _copies(packets: Iterator[Any], stream: Any) -> Iterator[Any]:
    for packet in packets:
        packet.stream = stream
        yield packet


def _packets(track: Any, span: Span) -> Iterator[Any]:
    """What an edit list hides is left out, except at the start, where it primes the decoder."""
    base, last, heard = fraction(track.time_base), -math.inf, False
    origin, begin, end = (each if math.isinf(each) else round(each / base) for each in span)
    for packet in packets_of(track.container, track):
        if packet.pts is None or packet.pts + (packet.duration or 0) / 2 < begin or packet.pts < last:
            continue
        if packet.pts >= end:
            break
        if not (packet.is_discard and heard):
            heard = not packet.is_discard
            last = max(packet.pts, last + 1)  # a coarse clock can give two packets the same time
            packet.pts = packet.dts = last - origin
            yield packet


def _cues(track: Any, span: Span) -> Iterator[Any]:
    base = fraction(track.time_base)
    for packet in packets_of(track.container, track):
        if packet.pts is not None and not _gives_position(packet):
            start = max(packet.pts * base, span.begin, span.origin)
            end = min((packet.pts + (packet.duration or 0)) * base, span.end)
            if end > start or (end == start and not packet.duration):
                packet.pts = packet.dts = round((start - span.origin) / base)
                packet.duration = round((end - start) / base)
                yield packet
