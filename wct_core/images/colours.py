"""Other colour spaces to sRGB. Arrays are [H, W, C], uint8 or uint16, and keep their dtype."""

import io
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageCms

from ..basics.packages import required

_ROWS = 128
_SPACES = {b"GRAY": (1, "gray"), b"RGB ": (3, "rgb"), b"CMYK": (4, "cmyk")}
_LINEAR, _PQ, _HLG = 8, 16, 18
_TO_SRGB = {  # linear light, by the code point of the primaries
    9: ((1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)),  # BT.2020
    11: ((1.1575, -0.1550, -0.0026), (-0.0415, 1.0456, -0.0041), (-0.0181, -0.0786, 1.0966)),  # DCI P3
    12: ((1.2249, -0.2249, 0.0), (-0.0421, 1.0421, 0.0), (-0.0196, -0.0786, 1.0983)),  # Display P3
}
_FROM_D50 = ((3.1339, -1.6169, -0.4906), (-0.9788, 1.9161, 0.0335), (0.0719, -0.2290, 1.4052))
_D50 = (0.9642, 1.0, 0.8252)
_KNEE = 0.8  # of HDR's reference white: what is brighter is compressed


class UnusableProfile(Exception):
    """The profile is corrupt, or describes another colour space than the picture's."""


@cache
def srgb_profile() -> bytes:
    """With a fixed date, so that equal pictures give equal files."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:24] + np.array([2020, 1, 1, 0, 0, 0], ">u2").tobytes() + profile[36:]


def by_profile(colour: np.ndarray, profile: bytes) -> np.ndarray:
    """Grey, RGB or CMYK as RGB. Under an sRGB profile, nothing changes."""
    channels, _ = _SPACES.get(profile[16:20], (0, ""))
    if (colour.shape[-1], channels) == (1, 3):
        colour = colour.repeat(3, -1)
    if colour.shape[-1] != channels:
        raise UnusableProfile
    return colour if channels == 3 and _is_srgb(profile) else _transformed(colour, profile)


def _transformed(colour: np.ndarray, profile: bytes) -> np.ndarray:
    return _by_pillow(colour, profile) if colour.dtype == np.uint8 else _in_16_bits(colour, profile)


def _by_pillow(colour: np.ndarray, profile: bytes) -> np.ndarray:
    image = Image.frombytes({1: "L", 3: "RGB", 4: "CMYK"}[colour.shape[-1]], colour.shape[1::-1], colour.tobytes())
    try:
        converted = ImageCms.profileToProfile(image, io.BytesIO(profile), io.BytesIO(srgb_profile()), outputMode="RGB")
    except ImageCms.PyCMSError as error:
        raise UnusableProfile from error
    return np.array(converted)


def _in_16_bits(colour: np.ndarray, profile: bytes) -> np.ndarray:
    codecs = required("imagecodecs", "imagecodecs", "A 16-bit picture with a colour profile other than sRGB")
    values = np.ascontiguousarray(colour[..., 0] if colour.shape[-1] == 1 else colour)
    spaces = {"colorspace": _SPACES[profile[16:20]][1], "outcolorspace": "rgb"}
    try:
        return np.asarray(codecs.cms_transform(values, profile, srgb_profile(), **spaces))
    except codecs.CmsError as error:
        raise UnusableProfile from error


@lru_cache(maxsize=8)
def _is_srgb(profile: bytes) -> bool:
    """As near as 8 bits can tell."""
    lattice = np.stack(np.meshgrid(*[np.arange(0, 256, 5)] * 3), -1).reshape(52, -1, 3)
    return bool(np.abs(_transformed(lattice.astype(np.uint8), profile) - lattice).max() <= 1)


def is_hdr(transfer: int) -> bool:
    return transfer in (_PQ, _HLG)


def by_code_points(rgb: np.ndarray, primaries: int, transfer: int) -> np.ndarray:
    """Television's curves and primaries are near enough to sRGB's to be shown as they are, as browsers do."""
    if primaries not in _TO_SRGB and transfer not in (_LINEAR, _PQ, _HLG):
        return rgb
    top, result = np.iinfo(rgb.dtype).max, np.empty_like(rgb)
    curve = _light(np.linspace(0, 1, top + 1), transfer).astype(np.float32)
    matrix = np.array(_TO_SRGB.get(primaries, np.eye(3)), np.float32)
    for row in range(0, len(rgb), _ROWS):
        light = curve[rgb[row : row + _ROWS]] @ matrix.T
        if is_hdr(transfer):  # all channels alike, which keeps the hue
            peak = light.max(-1, keepdims=True).clip(min=_KNEE)
            light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
        result[row : row + _ROWS] = (_encoded(light) * top).round()
    return result


def from_lab(lab: np.ndarray) -> np.ndarray:
    """Float CIELAB under D50 as float sRGB in 0..1."""
    roots = (lab[..., :1] + 16) / 116 + lab[..., [1, 0, 2]] * np.array([1 / 500, 0, -1 / 200], np.float32)
    xyz = np.where(roots > 6 / 29, roots**3, (roots - 4 / 29) * (108 / 841))
    return _encoded(xyz @ (np.array(_FROM_D50) * _D50).astype(np.float32).T)


def _light(signal: np.ndarray, transfer: int) -> np.ndarray:
    """Linear light, where 1 is white: for HDR, the reference white of BT.2408."""
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        nits = 10_000 * ((power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        return np.asarray(nits / 203)
    if transfer == _HLG:
        scene = np.where(signal < 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return np.asarray((scene / 0.265) ** 1.2)
    if transfer == _LINEAR:
        return signal
    return np.asarray(np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4))


def _encoded(light: np.ndarray) -> np.ndarray:
    light = light.clip(0, 1)
    return np.asarray(np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055))
