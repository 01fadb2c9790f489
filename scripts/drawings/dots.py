"""Pointillism: dabs of purer colours, which average to the scene's colour from a distance."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import LUMA, SIDE, X, Y, blur, light, mix, noise, rgb, rim, step, vary
from .scene import valley

TUBES = rgb("2848b0 3c94c8 2c9470 98bc48 f8d448 f08c38 d84038 e088a8 7858b0")
HUES = TUBES - (TUBES @ LUMA)[:, None]


def scatter(rng: Generator, radii: np.ndarray, apart: float) -> Iterator[tuple[int, int]]:
    """Random places that keep their distance, so that each dab stays distinct."""
    taken = np.zeros((SIDE, SIDE), np.uint8)
    for y, x in rng.integers(SIDE, size=(200_000, 2)).tolist():
        if not taken[y, x]:
            cv2.circle(taken, (x, y), round(apart * radii.item(y, x)), 1, -1)
            yield y, x


def pigment(rng: Generator, colour: np.ndarray, lively: float) -> np.ndarray:
    """Mostly the colour's neighbours on the wheel, and now and then its complement."""
    tone = float(colour @ LUMA)
    hue = HUES[(rng.gumbel(0, 0.13, len(HUES)) - np.linalg.norm(HUES - (colour - tone), axis=1)).argmax()]
    share = rng.uniform(0.15, 0.5 + 0.35 * lively) * min(1, 0.25 + 3 * tone, 0.12 + 4 * (1 - tone))
    return vary(rng, colour + share * (hue - 0.8 * (colour - tone)), 0.06 + 0.07 * lively, 0.01)


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    picture = 0.86 * blur(scene.colour, 2) + 0.14 * rgb("f4ead4") * step(scene.tone, 0, 0.4)[..., None]
    height, bristles, wobble = 0.1 * noise(rng, 2.5), noise(rng, 2.5, stretch=3), noise(rng, 6)
    radii = np.minimum(4.4 + 0.4 * rim(scene.shape), 6.3)
    for apart in (1.5, 2.1):
        for y, x in scatter(rng, radii, apart):
            box = np.s_[max(y - 11, 0) : y + 12, max(x - 11, 0) : x + 12]
            offset = (X[box] - x + 1j * (Y[box] - y)) * np.exp(-1j * (scene.angle[y, x] + rng.normal(0, 0.3)))
            offset /= radii[y, x] * rng.uniform(0.85, 1.12)
            reach = np.abs(offset.real / 1.15) ** 2.3 + np.abs(offset.imag / 0.92) ** 2.3 + 0.13 * wobble[box]
            cover, paint = step(reach, 1.25, 0.72), pigment(rng, scene.colour[y, x], scene.lively.item(y, x))
            picture[box] = mix(picture[box], paint, 0.96 * cover)
            height[box] += cover * (1 + 0.16 * bristles[box] + 0.3 * offset.real - 0.7 * height[box])
    return light(picture, blur(height, 0.7), 0.26, 0.1)
