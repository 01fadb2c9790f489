"""The picture and video formats that we read and write. Importing it loads neither torch nor Pillow."""

from dataclasses import dataclass
from pathlib import PurePath

from ..basics.errors import WCTError


@dataclass(frozen=True)
class Format:
    """`name` is Pillow's; `deep` formats hold 16 bits. `longest` is the most pixels that a side can have."""

    name: str
    suffixes: tuple[str, ...]
    alpha: bool = True
    frames: bool = True
    deep: bool = False
    longest: int = 2**31 - 1


FORMATS = (
    Format("JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), alpha=False, frames=False, longest=65500),
    Format("PNG", (".png", ".apng"), deep=True),
    Format("WEBP", (".webp",), longest=16383),
    Format("TIFF", (".tif", ".tiff"), deep=True),
    Format("BMP", (".bmp",), alpha=False, frames=False),
    Format("GIF", (".gif",), longest=65535),
    Format("AVIF", (".avif",), longest=32768),
    Format("HEIF", (".heic", ".heif", ".hif")),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
NAMES = ", ".join(each.suffixes[0][1:] for each in FORMATS)
DEFAULT_QUALITY = 95


@dataclass(frozen=True)
class Container:
    """A video format, in FFmpeg's names. Sound in one of `sounds` is copied, and any other is encoded as `sound`.
    `subtitles` and `alpha` are the codecs for those and for pictures with transparency, if it holds them.
    """

    muxer: str
    codec: str
    sound: str
    sounds: tuple[str, ...]
    subtitles: str = ""
    alpha: str = ""


_COMMON, _PCM = ("aac", "mp3", "ac3", "eac3", "alac"), ("pcm_s16le", "pcm_s24le", "pcm_s16be", "pcm_s24be")
_MP4 = Container("mp4", "libx264", "aac", (*_COMMON, "opus", "flac"), "mov_text")
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": Container("mov", "libx264", "aac", (*_COMMON, *_PCM), "mov_text", "prores_ks"),
    ".mkv": Container("matroska", "libx264", "aac", (*_COMMON, *_PCM, "opus", "vorbis", "flac"), "ass", "libvpx-vp9"),
    ".webm": Container("webm", "libvpx-vp9", "libopus", ("opus", "vorbis"), "webvtt", "libvpx-vp9"),
    ".avi": Container("avi", "libx264", "pcm_s16le", ()),  # it has no times, so gaps are filled with silence
}
WRITABLE = {**BY_SUFFIX, **CONTAINERS}
VIDEO_NAMES = ", ".join(suffix[1:] for suffix in CONTAINERS)

RAW, VIDEO, PLAYLIST = "camera raw", "video", "playlist"
_OTHERS = {
    RAW: "3fr arw cr2 cr3 crw dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f",
    VIDEO: VIDEO_NAMES.replace(",", "") + " 3g2 3gp asf flv m2t m2ts mpeg mpg mts mxf ts vob wmv",
    PLAYLIST: "m3u m3u8 mpd ffconcat",
    "Photoshop": "psd psb",
    "OpenEXR": "exr",
    "Radiance HDR": "hdr",
    "JPEG XL": "jxl",
    "JPEG 2000": "jp2 j2k jpx",
    "Netpbm": "pbm pgm ppm pnm",
    "Targa": "tga",
    "SVG": "svg",
    "PDF": "pdf",
}
OTHER_KINDS = {f".{suffix}": kind for kind, suffixes in _OTHERS.items() for suffix in suffixes.split()}


def kind_of(head: bytes) -> str | None:
    """The name of the `Format` that Pillow sees in a file's first 16 bytes or more. Only decoding can tell HEIF."""
    from PIL import Image

    Image.init()
    openers = ((each.name, Image.OPEN.get(each.name)) for each in FORMATS)
    return next((name for name, opener in openers if opener and opener[1] and opener[1](head)), None)


def format_of(path: PurePath) -> Format:
    """The format that a file of this name is written in."""
    if path.suffix.lower() not in BY_SUFFIX:
        raise WCTError(f"Cannot tell a picture format from the name {path}. End it in one of: {NAMES}.")
    return BY_SUFFIX[path.suffix.lower()]


def is_video(path: str | PurePath) -> bool:
    return OTHER_KINDS.get(PurePath(path).suffix.lower()) == VIDEO
