"""Where the hand goes: short strokes for brushes and chalk, and long, evenly spaced lines for pen and gouge."""

import cmath
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import SIDE, X, Y, along, rim
from .scene import Scene, fill, ribbon


def pixels(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points.imag.astype(int).clip(0, SIDE - 1), points.real.astype(int).clip(0, SIDE - 1)


def trace(shape: np.ndarray, angle: np.ndarray, start: complex, length: float, turn: float = 0) -> np.ndarray:
    """Follows the angles both ways from `start`, until the shape ends or they turn a corner."""
    home, halves = (int(start.imag), int(start.real)), []
    own = shape.item(home)
    for sign in (-3, 3):
        point, heading, points = start, sign * cmath.rect(1, angle.item(home) + turn), []
        for _ in range(int(length / 6)):
            point += heading
            at = int(point.imag), int(point.real)
            if not (0 <= at[0] < SIDE and 0 <= at[1] < SIDE) or shape.item(at) != own:
                break
            ahead = cmath.rect(3, angle.item(at) + turn)
            agreement = (ahead / heading).real
            if abs(agreement) < 0.9:
                break
            heading = ahead if agreement > 0 else -ahead
            points.append(point)
        halves.append(points)
    return np.array([*halves[0][::-1], start, *halves[1]])


def lines(rng: Generator, scene: Scene, spacing: float, turn: float = 0) -> Iterator[np.ndarray]:
    """Evenly spaced lines, each started beside an earlier one (Jobard and Lefer, 1997)."""
    free = scene.shape.copy()
    starts = list(rng.uniform(0, SIDE, 60_000).view(complex))
    while starts:
        start = complex(starts.pop())
        if 0 <= start.real < SIDE and 0 <= start.imag < SIDE and free[int(start.imag), int(start.real)] >= 0:
            line = trace(free, scene.angle, start, 2400, turn)
            if len(line) > 3:
                fill(free, ribbon(line, 1.25 * spacing), -1)
                starts.extend(ribbon(line, 2 * spacing)[::4])
                yield line


def pieces(
    rng: Generator, line: np.ndarray, least: int, most: int, overlap: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Breaks a line where a hand would lift. With each piece comes how far through its mark each point lies."""
    start = -int(rng.integers(least))
    while start < len(line):
        end = start + int(rng.integers(least, most))
        kept = np.arange(max(start, 0), min(end + overlap, len(line)))
        if len(kept) > 2:
            yield line[kept], (kept - start) / (end + overlap - 1 - start)
        start = end


@dataclass
class Stroke:
    """An arc, as coordinates over its box: `run` from end to end and `side` from edge to edge, both -1 to 1."""

    at: tuple[int, int]
    box: tuple[slice, slice]
    run: np.ndarray
    side: np.ndarray
    length: float
    width: float
    heading: complex

    def sample(self, rng: Generator, texture: np.ndarray) -> np.ndarray:
        """A random part of the texture, bent so that its rows follow the stroke."""
        x, y = rng.uniform(200, SIDE - 200, 2).tolist()
        return cv2.remap(texture, x + self.run * self.length / 2, y + self.side * self.width / 2, cv2.INTER_LINEAR)


def strokes(
    rng: Generator, scene: Scene, width: float, length: float, coats: float, stray: float, calm: float = 1
) -> Iterator[Stroke]:
    """Covers the scene `coats` times, back to front. Calm places get longer strokes, and `calm` times as many."""
    edge = rim(scene.shape)
    angle = np.where(edge < 11, along(edge, 3), scene.angle)  # a painter cuts in along an edge, which keeps it clean
    widths = np.minimum(np.minimum(scene.girth * 0.8, width), 0.3 * width + 1.3 * edge)
    lengths = length * (1.4 - 0.7 * scene.lively) * (widths / width) ** 0.6
    chance = coats * (calm + (1 - calm) * scene.lively) / (widths * lengths)
    places = np.argwhere(rng.random((SIDE, SIDE)) < chance)
    for y, x in places[np.argsort(scene.shape[tuple(places.T)] + rng.random(len(places)))].tolist():
        turn = rng.normal(0, stray * (0.4 + scene.lively[y, x])) * min(edge[y, x] / 45, 1)
        path = trace(scene.shape, angle, complex(x, y), lengths[y, x] * rng.uniform(0.6, 1.4), turn)
        path = path[:: rng.choice((-1, 1))]
        wide, middle = float(widths[y, x]) * rng.uniform(0.7, 1.25), complex(path[len(path) // 2])
        long, heading, bend = max(3.0 * len(path), wide), cmath.rect(1, angle[y, x]), 0.0
        if len(path) > 4:
            heading = cmath.rect(1, cmath.phase(path[-1] - path[0]))
            bend = 2 * cmath.phase((path[-1] - middle) / (middle - path[0])) / long + rng.normal(0, stray) / long
        rows, columns = pixels(path)
        pad = int(0.8 * wide + 3)
        box = np.s_[max(rows.min() - pad, 0) : rows.max() + pad, max(columns.min() - pad, 0) : columns.max() + pad]
        right, down = X[box] - middle.real, Y[box] - middle.imag
        run, side = right * heading.real + down * heading.imag, down * heading.real - right * heading.imag
        yield Stroke((y, x), box, run * 2 / long, (side - bend / 2 * run**2) * 2 / wide, long, wide, heading)
