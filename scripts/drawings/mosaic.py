"""Mosaic: rows of tesserae echo every outline, and each is cut to fit between its neighbours."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import LUMA, SIDE, X, Y, along, blur, light, mix, noise, ramp, rgb, rim, step, vary, warp
from .scene import valley

TILE = 17


def places(rng: Generator, edge: np.ndarray) -> Iterator[tuple[int, int]]:
    """Centres along each row, and then in the gaps that the rows leave."""
    taken = np.zeros((SIDE, SIDE), np.uint8)
    for depth in np.arange(TILE / 2 - 1, edge.max(), TILE):
        for row in cv2.findContours((edge > depth).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            for x, y in row[:, 0].tolist():
                if not taken[y, x] and edge[y, x] < depth + 2:
                    cv2.circle(taken, (x, y), int(rng.integers(TILE - 4, TILE - 1)), 1, -1)
                    yield y, x
    ridge = np.argwhere((edge > 1) & (edge > blur(edge, 2) + 0.3))
    taken[edge < 7] *= cv2.dilate(edge, np.ones((9, 9)))[edge < 7] >= 7  # thin lines have had no row
    for y, x in ridge.tolist():
        if not taken[y, x]:
            cv2.circle(taken, (x, y), TILE - 2, 1, -1)
            yield y, x


def draw(rng: Generator) -> np.ndarray:
    scene = valley(rng)
    edge = rim(scene.shape)
    angle, centres = along(edge, 3), list(places(rng, edge))
    nearest, tile = np.full((SIDE, SIDE), 0.8 * TILE, np.float32), np.zeros((SIDE, SIDE), np.int32)
    colours, facets = [rgb("6a645a")[0]], [np.zeros(5)]
    for number, (y, x) in enumerate(centres, 1):
        box = np.s_[max(y - TILE, 0) : y + TILE, max(x - TILE, 0) : x + TILE]
        offset = (X[box] - x + 1j * (Y[box] - y)) * np.exp(-1j * (angle[y, x] + rng.normal(0, 0.05)))
        reach = (offset.real**10 + offset.imag**10) ** 0.1
        own = (reach < nearest[box]) & (scene.shape[box] == scene.shape[y, x])
        nearest[box][own], tile[box][own] = reach[own], number
        colour, lively = scene.colour[y, x], float(scene.lively[y, x])
        gold = colour[1] - colour[2] > 0.2 and 0.04 < colour[0] - colour[1] < 0.25 and rng.random() < 0.6
        stone = vary(rng, 0.85 * colour + 0.15 * colour @ LUMA + 0.01, 0.05 + 0.07 * lively, 0.015 + 0.025 * lively)
        colours.append(ramp("8a5c18 c8962c e8c258 fdf0b0", np.array(rng.beta(3, 2.5))) if gold else stone)
        facets.append(np.array([x, y, *rng.normal(0, 0.09, 2), gold]))
    x, y, right, down, gilt = np.moveaxis(np.array(facets, np.float32)[tile], -1, 0)
    inset = blur(np.minimum(rim(tile), 0.6 * TILE - nearest), 0.9) + 0.2 * noise(rng, 6, 2) + 0.15 * noise(rng, 20)
    face = step(inset, 0.3, 1.1)
    veins = warp(noise(rng, 9, 3, stretch=2), 40 * np.sin(x * y), 40 * np.cos(x + y))
    stones = np.array(colours, np.float32)[tile] * (1 + (0.032 + 0.04 * gilt) * veins)[..., None]
    grout = (0.48 * blur(scene.colour, 8) + 0.2 * rgb("c8bca4")) * (1 + 0.07 * noise(rng, 2))[..., None]
    height = 1.2 * step(inset, 0, 2) + face * (right * (X - x) + down * (Y - y) + (0.12 + 0.15 * gilt) * veins)
    picture = light(mix(grout, stones, face), blur(height, 0.6), 0.3, face * (0.16 + 0.4 * gilt))
    return warp(picture, 0.6 * noise(rng, 12), 0.6 * noise(rng, 12))
