"""Pen and ink: each darker tone adds a layer of hatching at a new angle."""

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import SIDE, blur, mix, noise, rgb, rim, step, warp
from .marks import lines, pieces, pixels
from .scene import fill, ribbon, valley

# The tone below which a layer starts, its angle to the form, and its spacing.
LAYERS = ((0.85, 0.0, 7.5), (0.56, 0.95, 7.5), (0.36, -0.75, 7.0), (0.2, 0.35, 6.0))


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    tone = np.where(scene.shape == 0, 0.55 + 0.6 * scene.tone, scene.tone)  # most of the sky stays bare
    sheet = np.zeros((3 * SIDE, 3 * SIDE), np.uint8)
    for start, turn, spacing in LAYERS:
        for line in lines(rng, scene, spacing, turn):
            for piece, run in pieces(rng, line, 16, 48, 0):
                here = tone[pixels(piece)]
                wanted = np.flatnonzero(here < start + rng.normal(0, 0.025))
                if len(wanted) > 2:
                    pressure = (0.3 + 0.8 * np.sin(np.pi * run**0.7).clip(0) ** 0.5) * rng.uniform(0.75, 1.2)
                    width = pressure * (0.7 + 2.6 * (start - here).clip(0) + 2.2 * step(here, 0.22, 0.04))
                    slip = rng.normal(0, 0.55, 4).view(complex)
                    part = np.s_[wanted[0] : wanted[-1] + 1]
                    fill(sheet, ribbon((piece + slip[0] * run + slip[1] * (1 - run))[part], width[part]), 255)
    ink = cv2.resize(sheet, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / np.float32(255)
    contour = step(blur(rim(scene.shape), 0.9) - 0.4 * noise(rng, 60, 2) - 0.2 - 1.2 * (1 - blur(tone, 4)), 0.7, -0.3)
    ink = warp(np.maximum(ink, contour), *(0.7 * noise(rng, 30, 2) + 0.15 * noise(rng, 3) for _ in "xy"))
    paper = rgb("f8f1df") * (1 + 0.007 * noise(rng, 150, 3) + 0.007 * noise(rng, 3))[..., None]
    return mix(paper, rgb("15100f"), ink * (0.96 + 0.02 * noise(rng, 40)).clip(0, 1))
