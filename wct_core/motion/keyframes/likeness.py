"""Which frames of a clip a painted key shows."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from ..flow import blurred, grey, length, opencv, scaled_to

COARSE = 48, 48  # the size at which shapes are compared
SURE_EDGES, SURE_SHAPES = 0.3, 0.5  # correlations that a painting of something else does not reach
CHANCE = 25  # over the root of the count of pixels: a correlation that so few may reach by chance
BETTER, MARGIN = 1.25, 0.1  # so much more like the key must one frame be, to rule out another


def likenesses(paints: Sequence[np.ndarray], smalls: Iterable[np.ndarray]) -> list[np.ndarray]:
    """For each paint [h, w, 3 or 4], a figure for each reduced frame. From 1 up, the key is surely of that scene.

    Fine edges tell neighbouring frames apart. A loose painting has none of its frame's, and is judged by its shapes.
    """

    @cache
    def described(number: int, height: int, width: int) -> list[tuple[np.ndarray, np.ndarray, float]]:
        paint = scaled_to(paints[number], height, width)
        alpha = paint[..., 3] if paint.shape[2] == 4 else np.ones_like(paint[..., 0])
        shown = opencv().erode(alpha, None, iterations=3).ravel() > 0.5
        chance = CHANCE / math.sqrt(min(shown.sum(), paints[number][..., 0].size) + 1)
        edges, shapes = _bands(np.ascontiguousarray(paint[..., :3]))
        whole = np.full(shapes.shape, shown.all())
        return [(edges[shown], shown, max(SURE_EDGES, chance)), (shapes[whole], whole, max(SURE_SHAPES, chance))]

    def figures(small: np.ndarray) -> list[list[float]]:
        bands, keys = _bands(small), (described(number, *small.shape[:2]) for number in range(len(paints)))
        return [
            [_cosine(own, band[shown]) / sure for band, (own, shown, sure) in zip(bands, key, strict=True)]
            for key in keys
        ]

    return [
        fine if fine.max() >= 1 else coarse for fine, coarse in np.array([*map(figures, smalls)]).transpose(1, 2, 0)
    ]


def allows(likeness: np.ndarray, frame: int) -> bool:
    """A key that is like no frame was painted freely, and may be of any."""
    return bool(likeness.max() < max(1, BETTER * likeness[frame] + MARGIN))


def _bands(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cv, light = opencv(), blurred(grey(rgb), 1)
    edges, shapes = length(cv.Sobel(light, -1, 1, 0), cv.Sobel(light, -1, 0, 1)), scaled_to(light, *COARSE)
    return (edges - blurred(edges, 4)).ravel(), (shapes - blurred(shapes, 4)).ravel()


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    """Near 0 if either is flat, but for rounding."""
    return float(first @ second / ((np.linalg.norm(first) + 1e-3) * (np.linalg.norm(second) + 1e-3)))
