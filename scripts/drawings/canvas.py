"""Colour, noise, paper and light. Pictures are float32 RGB from 0 to 1, and lengths are in pixels."""

import cv2
import numpy as np
from numpy.random import Generator
from PIL import ImageColor

SIDE = 1536
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32)


def rgb(names: str) -> np.ndarray:
    """One row for each of the hexadecimal colours, which spaces separate."""
    return np.array([ImageColor.getrgb(f"#{name}") for name in names.split()], np.float32) / 255


def ramp(names: str, place: np.ndarray) -> np.ndarray:
    colours = rgb(names)
    return np.stack([np.interp(place, np.linspace(0, 1, len(colours)), band) for band in colours.T], -1)


def blur(field: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(field.astype(np.float32), (0, 0), sigma)


def step(field: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rises smoothly from 0 at `low` to 1 at `high`."""
    rise = np.minimum(np.maximum((field - low) / (high - low), 0), 1)
    return np.asarray(rise * rise * (3 - 2 * rise), np.float32)


def mix(under: np.ndarray, over: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return np.asarray(under + (over - under) * cover[..., None], np.float32)


def noise(rng: Generator, size: float, octaves: int = 1, stretch: float = 1) -> np.ndarray:
    """Smooth noise of unit spread, with features `size` high and `stretch` times as wide."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for octave in range(octaves):
        cells = SIDE / size * 2**octave
        coarse = rng.standard_normal((int(cells) + 2, int(cells / stretch) + 2), np.float32)
        total += 0.55**octave * cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return total / float(total.std())


def margin(rng: Generator) -> np.ndarray:
    """How far each pixel lies inside a ragged border, outside which the paper stays bare."""
    out = ((X - SIDE / 2) ** 6 + (Y - SIDE / 2) ** 6) ** (1 / 6)
    return np.asarray(0.455 * SIDE - out + 20 * noise(rng, 160, 4))


def warp(field: np.ndarray, right: np.ndarray, down: np.ndarray) -> np.ndarray:
    return cv2.remap(field, X + right, Y + down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def distance(mask: np.ndarray) -> np.ndarray:
    """How far inside the mask each pixel lies. The picture's border is no edge."""
    return cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def rim(labels: np.ndarray) -> np.ndarray:
    """How far each pixel lies from where two labels meet."""
    return distance(cv2.morphologyEx(labels.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0)


def along(field: np.ndarray, sigma: float) -> np.ndarray:
    """The angle of the field's level lines, averaged as doubled angles so that opposite slopes agree."""
    down, right = np.gradient(blur(field, 1.5))
    return np.asarray(np.arctan2(blur(2 * right * down, sigma), blur(right**2 - down**2, sigma)) / 2 + np.pi / 2)


def light(colour: np.ndarray, height: np.ndarray, relief: float, gloss: float | np.ndarray) -> np.ndarray:
    """Lights a surface from the upper left, leaving flat parts their own colour."""
    down, right = np.gradient(height)
    slope, length = 0.6 * right + 0.8 * down, np.sqrt(1 + right**2 + down**2)
    diffuse = (slope + 1) / length - 1
    hollow = np.clip(blur(height, 3) - height, 0, 2)
    glint = gloss * ((0.5 * slope + 0.866) / length).clip(0) ** 40
    return mix(colour * (1 + relief * (diffuse - 0.3 * hollow))[..., None], rgb("fffaf0"), glint)


def vary(rng: Generator, colour: np.ndarray, tone: float, hue: float) -> np.ndarray:
    """The colour as a painter would mix it a second time: never quite the same."""
    tint = rng.normal(0, hue, 2) @ np.array([[1, 0.15, -1], [0.4, -0.3, 0.2]])  # mostly warmer or cooler
    shift = (tint - tint @ LUMA + rng.normal(0, tone)) * (0.3 + min(float(colour @ LUMA), 0.6))
    return np.asarray((colour + shift).clip(0.01, 0.99), np.float32)
