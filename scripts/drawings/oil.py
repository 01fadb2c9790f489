"""Oil paint: each stroke drags some of the wet paint under it along, and leaves a ridge for the light to catch."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from .canvas import LUMA, blur, light, mix, noise, step, vary, warp
from .marks import Stroke, strokes
from .scene import Scene, valley


class Easel:
    def __init__(self, rng: Generator, scene: Scene, ground: np.ndarray) -> None:
        self.rng, self.scene, self.colour = rng, scene, ground
        self.height = 0.15 * noise(rng, 2.5)
        self.bristles = 0.75 * noise(rng, 2.2, stretch=22) + 0.6 * noise(rng, 5, stretch=12)
        self.streaks = noise(rng, 6, 2, stretch=14)

    def lay(self, stroke: Stroke, paint: np.ndarray, body: float, wet: float) -> None:
        rng, box, run = self.rng, stroke.box, stroke.run
        bristles, streaks = stroke.sample(rng, self.bristles), stroke.sample(rng, self.streaks)
        spent = step(run, -0.6, 1.1)
        across = np.abs(stroke.side) / (1 - rng.uniform(0.05, 0.5) * spent) + 0.05 * streaks
        reach = across**3 + np.abs(run + 0.09 * spent * (bristles + streaks)) ** 6
        cover = step(reach, 1 + 5 / stroke.width, 1 - 5 / stroke.width) * step(bristles - 2.2 * spent**2, -2.9, -2.1)
        under = self.colour[box]
        dragged = (under * cover[..., None]).sum((0, 1)) / (cover.sum() + 1e-6)
        second = vary(rng, (paint + dragged) / 2, 0.14 * wet, 0.06 * wet)
        loaded = mix(paint + 0.014 * bristles[..., None] * (0.3 + paint), second, step(streaks, -0.4, 1.3))
        self.colour[box] = mix(under, loaded, cover * (1 - 0.55 * wet * spent * step(bristles, 1, -1)))
        # The brush ploughs paint to its edges and leaves most where it lands.
        ridge = step(reach, 1.3, 0.55) * (1.1 - 0.6 * spent) * (0.9 + 0.9 * step(reach, 0.1, 0.7) + 0.3 * streaks)
        top = 0.3 * self.height[box] + body * (ridge + rng.uniform(0.14, 0.36) * bristles)
        self.height[box] += cover * (top - self.height[box])

    def coat(self, marks: Iterable[Stroke], tone: float, hue: float, body: float) -> None:
        for stroke in marks:
            lively = 0.38 + 0.62 * float(self.scene.lively[stroke.at])
            paint = vary(self.rng, self.scene.colour[stroke.at], tone * lively, hue * lively)
            self.lay(stroke, paint, body * (0.3 + lively) * self.rng.uniform(0.5, 1.4), 0.3 + 0.7 * lively)

    def finish(self) -> np.ndarray:
        right, down = 0.7 * noise(self.rng, 14, 2), 0.7 * noise(self.rng, 14, 2)
        gloss = 0.08 + 0.3 * blur(self.colour @ LUMA, 2)  # bright glints on dark paint would read as scratches
        return light(warp(self.colour, right, down), blur(warp(self.height, right, down), 0.65), 0.3, gloss)


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    easel = Easel(rng, scene, blur(scene.colour, 3))
    easel.coat(strokes(rng, scene, 30, 105, 2.5, 0.25), 0.08, 0.035, 1.5)
    easel.coat(strokes(rng, scene, 21, 66, 1.5, 0.25, calm=0.6), 0.12, 0.055, 2.1)
    easel.coat(strokes(rng, scene, 12, 42, 0.22, 0.25, calm=0), 0.16, 0.09, 2.3)
    return easel.finish()
