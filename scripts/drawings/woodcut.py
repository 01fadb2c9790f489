"""Woodcut: the block prints black, and the gouge goes deeper, and so wider, where the scene is lighter."""

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import SIDE, X, Y, blur, mix, noise, rgb, rim, step, warp
from .marks import lines, pieces, pixels
from .scene import fill, ribbon, valley

SPACING = 12.5


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    tone, sheet = scene.tone, np.zeros((3 * SIDE, 3 * SIDE), np.uint8)
    edge = rim(scene.shape)
    midfield = step(edge, 8, 25) * step(SIDE / 2 - np.maximum(abs(X - SIDE / 2), abs(Y - SIDE / 2)), 8, 25)
    depth = np.interp(tone, (0.06, 0.25, 0.5, 0.8, 0.95), (0, 0.22, 0.55, 0.95, 1.5))
    for line in lines(rng, scene, SPACING):
        lively = scene.lively[pixels(line[:1])].item()
        for piece, run in pieces(rng, line, int(40 - 28 * lively), int(90 - 60 * lively), 4):
            width = SPACING * depth[pixels(piece)] * np.sin(np.pi * run**0.75).clip(0) ** 0.6 * rng.uniform(0.9, 1.3)
            ends = np.minimum(abs(piece - line[0]), abs(piece - line[-1]))
            width *= step(ends, -14, 22) ** midfield[pixels(piece)]  # only an outline stops the gouge abruptly
            if width.max() > 1.3:
                fill(sheet, ribbon(piece + complex(*rng.normal(0, 1.1, 2)) * (2 * run - 1), width), 255)
    cut = cv2.resize(sheet, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / np.float32(255)
    cut = np.maximum(cut, step(blur(cut, 2.5) + 1.4 * step(tone, 0.8, 0.98), 1.1, 1.4))
    cut = np.maximum(cut, step(edge - 16 * tone, -3, -4.5) * step(tone, 0.5, 0.55))  # the knife clears along edges
    # An outline is left standing round light shapes, and cut away between dark ones.
    outline = step(blur(edge, 1) - 0.7 * noise(rng, 70), 2.8, 1.8)
    dark = step(cv2.dilate(tone, np.ones((9, 9))), 0.36, 0.3)
    cut = cut * (1 - outline) + dark * outline**4
    cut = np.maximum(cut, (scene.girth < 45) * step(tone, 0.6, 0.7))
    cut = warp(cut, *(0.45 * noise(rng, 20, 2) for _ in "xy"))
    ink = step(blur(cut, 0.9) + 0.07 * noise(rng, 3), 0.72, 0.28)
    starved = 0.7 * noise(rng, 2) + 0.55 * noise(rng, 3, stretch=25) + 0.4 * noise(rng, 160)
    paper = rgb("f6edd6") * (1 + 0.008 * noise(rng, 3, stretch=3) + 0.006 * noise(rng, 120))[..., None]
    return mix(paper, rgb("121010"), ink * (1 - 0.06 * step(starved, -1, 2) - 0.5 * step(starved, 1.7, 3)))
