"""Pencil: graphite catches on the paper's tooth, in quick parallel strokes that are crossed where it is darker."""

import cmath

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import SIDE, blur, margin, mix, noise, rgb, rim, step
from .marks import pixels
from .scene import fill, ribbon, valley

# The tone below which a layer starts, its angle, and how hard the pencil is pressed.
LAYERS = ((0.8, -0.95, 0.4), (0.62, -0.8, 0.5), (0.42, -0.25, 0.6), (0.26, -1.15, 0.9))
SPACING = 6.5


def hatched(rng: Generator, wanted: np.ndarray, angle: float) -> np.ndarray:
    """Runs of strokes, side by side, that stop about where they are no longer `wanted`."""
    sheet, run = np.zeros((2 * SIDE, 2 * SIDE), np.uint8), np.linspace(-1, 1, 24)
    for row in np.arange(-0.7, 0.7, 0.055) * SIDE:
        side = -0.7 * SIDE
        while side < 0.7 * SIDE:
            heading, shift = cmath.rect(1, rng.normal(0, 0.05)), rng.normal(0, 14)
            for _ in range(rng.integers(8, 20)):
                side += SPACING * rng.uniform(0.65, 1.4)
                line = (rng.uniform(50, 80) * run + 2.5j * run**2) * heading + row + shift + rng.normal(0, 9)
                line = (line + 1j * side) * cmath.rect(1, angle) + SIDE * (0.5 + 0.5j)
                if (inside := wanted[pixels(line)] > rng.uniform(0.2, 0.8)).sum() > 3:
                    width = rng.uniform(1.8, 3.2) * (1.05 - run**2) ** 0.5
                    fill(sheet, ribbon(line[inside], width[inside]), int(rng.integers(130, 255)))
    return cv2.resize(sheet, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / np.float32(255)


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    inside = step(margin(rng), 0, 90)
    tone = 1 - (1 - scene.tone) * inside * np.where(scene.shape == 0, 0.5, 1)
    graphite = sum(press * hatched(rng, step(tone, start + 0.05, start - 0.05), turn) for start, turn, press in LAYERS)
    contour = step(blur(rim(scene.shape), 0.9) - 0.4 * noise(rng, 60, 2), 1.5, 0.3) * inside
    graphite = blur(graphite + contour * (1.1 + 0.3 * noise(rng, 90)), 0.6)
    tooth = noise(rng, 3, 2)
    density = graphite * (1 + 0.3 * tooth).clip(0) + 0.15 * blur(graphite, 5) + 1.1 * step(tone, 0.3, 0)
    return mix(rgb("f7f5f0") * (1 + 0.006 * tooth)[..., None], rgb("222226"), 1 - np.exp(-density))
