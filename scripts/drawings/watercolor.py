"""Watercolour: transparent washes add their densities, and pigment gathers where each one dries."""

import numpy as np
from numpy.random import Generator

from .canvas import SIDE, X, Y, blur, light, margin, noise, rgb, rim, step, warp
from .marks import strokes
from .scene import valley


def dried(wet: np.ndarray) -> np.ndarray:
    """A puddle's pigment, which creeps to its edge."""
    return np.asarray(wet * (1 + 2.2 * (1 - blur(wet, 2)) + 0.6 * (1 - blur(wet, 9))))


def blooms(rng: Generator, count: int) -> np.ndarray:
    """Drops of water push the pigment of a damp wash out into a frilled ring."""
    frill, pigment = np.abs(noise(rng, 26, 3)) * 8 + 14 * noise(rng, 80), np.ones((SIDE, SIDE), np.float32)
    for x, y, radius in rng.uniform((0, 0, 45), (SIDE, SIDE, 130), (count, 3)).tolist():
        past = np.hypot(X - x, Y - y) - radius - frill
        side = step((X - x) * rng.normal() + (Y - y) * rng.normal(), -radius, radius)
        pigment *= 1 + side * 0.7 * step(past, -2, 1) * np.exp(-past.clip(0) / 7)
        pigment *= 1 - 0.55 * side * step(past, 1, -3) * step(past, -1.3 * radius, 0)
    return pigment


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    tooth = 0.8 * noise(rng, 5, 2) + 0.4 * noise(rng, 9)
    right, down = (2 * noise(rng, 40, 3) + 0.5 * noise(rng, 4) for _ in "xy")
    covered = step(margin(rng) + 2 * tooth, -1, 1) * step(scene.tone + 0.01 * tooth, 0.86, 0.85)  # lights are reserved
    target = -np.log(scene.colour.clip(0.03, 1)) * (covered * (0.85 - 0.25 * (scene.shape == 0)))[..., None]
    edge = rim(scene.shape)
    flooded = step(noise(rng, 150), 1.1, 1.7) * step(blur(scene.tone, 20), 0.3, 0.5)
    density = target + (blur(target, 12) - target) * flooded[..., None]
    uneven = 0.15 * noise(rng, 110, 4)[..., None] + 0.065 * np.dstack([noise(rng, 90, 3) for _ in "rgb"])
    wash = step(edge + 0.4 * tooth + 1.2 - 2.2 * noise(rng, 55, 2) + 8 * flooded + 6 * (scene.girth < 45), 0, 1.5)
    wash *= 1 + (1 - flooded) * (0.55 * np.exp(-edge / 3.5) + 0.2 * np.exp(-edge / 16))
    density = density * np.exp(uneven) * (0.55 * wash * blooms(rng, 40))[..., None]
    ragged = noise(rng, 14, 2, stretch=3)
    for width, length, coats, strength in (
        (75, 200, 0.8, 0.2),
        (44, 150, 0.6, 0.19),
        (28, 120, 0.5, 0.18),
        (15, 70, 0.18, 0.28),
    ):
        wet = np.zeros((SIDE, SIDE), np.float32)
        for stroke in strokes(rng, scene, width, length, coats, 0.2, calm=min(1, width / 60 - 0.25)):
            reach = (stroke.side / (1 - 0.3 * stroke.run.clip(-2, 2))) ** 2 + stroke.run**4
            reach += 0.2 * stroke.sample(rng, ragged) + 0.14 * tooth[stroke.box]
            inside = scene.shape[stroke.box] == scene.shape[stroke.at]
            wet[stroke.box] = np.maximum(wet[stroke.box], step(reach, 1 + 4 / width, 1 - 4 / width) * inside)
        softened = step(noise(rng, 110), 0.2, 1.2)
        glaze = dried(wet) * (1 - softened) + blur(wet, 9) * softened
        tint = np.exp(0.15 * np.dstack([noise(rng, 150) for _ in "rgb"]))
        density += (target + 0.1 * step(target, 0.02, 0.15)) * tint * (strength * glaze * wash.clip(0, 1))[..., None]
    density = warp(density, right, down) * (1 + 0.35 * step(scene.tone, 0.25, 0.08))[..., None]
    settled = 1 - tooth * (0.03 + 0.075 * step(noise(rng, 200), -1, 1))
    return light(rgb("fefcf6") * np.exp(-density * settled[..., None]), 0.3 * blur(tooth, 0.8), 0.16, 0)
