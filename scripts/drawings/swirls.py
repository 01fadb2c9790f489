"""Post-impressionist night: long dashes of unmixed oil side by side."""

import numpy as np
from numpy.random import Generator

from .canvas import LUMA, blur, ramp, vary
from .marks import strokes
from .oil import Easel
from .scene import night

TUBES = ("05070f 14247c 2f5cc0 7ea8e0 c8dcf0 fffdf0", "060b0c 12404c 2a8490 7cbca8 ecd868 fffbe0")


def draw(rng: Generator) -> np.ndarray:
    scene = night(rng)
    easel = Easel(rng, scene, blur(scene.colour, 3) * 0.92)
    easel.coat(strokes(rng, scene, 22, 110, 1.7, 0.05), 0.08, 0.03, 1)
    for stroke in strokes(rng, scene, 12, 80, 1.4, 0.06):
        colour, lively = scene.colour[stroke.at], float(scene.lively[stroke.at])
        tone = float(colour @ LUMA)
        tone += rng.normal(0, 0.11 + 0.14 * lively) * np.sqrt(tone * (1 - tone))
        tube = ramp(TUBES[int(rng.random() < 0.25 + 2 * (colour[0] - colour[2]).clip(0))], np.array(tone))
        share = rng.uniform(0, 0.7) ** (3 if colour[0] > colour[2] else 1)
        paint = (1 - share) * colour * tone / (colour @ LUMA) + share * tube
        easel.lay(stroke, vary(rng, paint, 0.02, 0.02), rng.uniform(0.9, 1.9), 0.6)
    return easel.finish()
