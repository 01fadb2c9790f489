"""A screen-printed poster: each shape has one flat ink, or a second in its shadow, inside a bold outline."""

import numpy as np
from numpy.random import Generator

from .canvas import SIDE, blur, mix, noise, rgb, rim, step
from .scene import valley

# Paper, night blue, vermilion, mustard, teal, sky blue, peach, tan, brown, olive and slate.
INKS = rgb("f8efd8 161d33 dc3f2a f2b52e 1d6f7c 7fc1d2 f3bf98 cf8a4e 7a452f 6f9a48 8a8fa3")


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    picture = np.zeros((SIDE, SIDE, 3), np.float32)
    for shape in np.unique(scene.shape):
        inside = scene.shape == shape
        colours, tones = scene.colour[inside], scene.tone[inside]
        lit = tones >= np.quantile(tones, 0.35)
        halves = np.stack([colours[half].mean(0) if half.any() else colours[0] for half in (~lit, lit)])
        halves += 0.5 * (halves - halves.mean(1, keepdims=True))  # inks are stronger than the scene's colours
        picture[inside] = INKS[np.linalg.norm(halves[:, None] - INKS, axis=2).argmin(1)][lit.astype(int)]
    picture = mix(blur(picture, 0.7), INKS[1], step(blur(rim(scene.shape), 1), 2.6, 1.6))
    return np.asarray(picture * (1 + 0.006 * noise(rng, 3))[..., None])
