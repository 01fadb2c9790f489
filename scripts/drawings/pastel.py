"""Soft pastel: chalk catches on the peaks of the paper, and fills its valleys only under pressure."""

import numpy as np
from numpy.random import Generator

from .canvas import blur, light, mix, noise, rgb, step, vary
from .marks import strokes
from .scene import valley

# A stick's width, its strokes' length, the coats, how far they stray, and the pressure.
COATS = ((30, 120, 1.8, 0.2, 0.55), (15, 85, 1.2, 0.25, 0.74), (7, 80, 0.4, 0.35, 0.76))


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    tooth, drag = 0.85 * noise(rng, 2) + 0.45 * noise(rng, 3.6), noise(rng, 5, 2, stretch=12)
    rubbed = (0.76 + 0.1 * noise(rng, 70, 3) + 0.08 * tooth + 0.25 * step(np.abs(scene.tone - 0.5), 0.3, 0.45)).clip(
        0, 1
    )
    picture = mix(rgb("94806c"), blur(scene.colour, 2), rubbed)
    for width, length, coats, stray, pressure in COATS:
        for stroke in strokes(rng, scene, width, length, coats, stray, calm=min(1, width / 16)):
            box, lively = stroke.box, 0.35 + 0.65 * float(scene.lively[stroke.at])
            chalk = vary(rng, 0.96 * scene.colour[stroke.at] + 0.04, (0.2 - width / 300) * lively, 0.06 * lively)
            # A tilted stick leaves one firm edge and one that fades.
            contact = step(np.abs(stroke.side), 1.2, 0.75) * step(np.abs(stroke.run), 1.1, 0.55)
            force = contact * (pressure + 0.2 * stroke.side - 0.15 * stroke.run + 0.13 * stroke.sample(rng, drag))
            cover = step(force + 0.24 * tooth[box], 0.15, 1) * step(contact, 0, 0.3)
            picture[box] = mix(picture[box], chalk, 0.93 * cover)
    return light(picture, 0.3 * tooth, 0.16, 0)
