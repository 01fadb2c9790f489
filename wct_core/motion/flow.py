"""Where each place of one frame is in another."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from ..basics.packages import required

TRACKED_PIXELS = 1 << 17
LEAST_SIDE = 32  # of what OpenCV's flow can take
CELLS = 12, 16  # rows and columns, in which light and contrast are measured
FLAT = 2e-4  # the contrast of a frame that shows nothing


@cache
def opencv() -> Any:
    return required("cv2", "opencv-python-headless", "Following motion")


def blurred(x: np.ndarray, sigma: float) -> np.ndarray:
    return np.asarray(opencv().GaussianBlur(x, (0, 0), sigma))


def scaled_to(x: np.ndarray, height: int, width: int) -> np.ndarray:
    cv = opencv()
    return np.asarray(
        cv.resize(x, (width, height), interpolation=cv.INTER_AREA if height < len(x) else cv.INTER_LINEAR)
    )


def sampled(x: np.ndarray, places: np.ndarray, sharp: bool = False) -> np.ndarray:
    """`x` at `places` [h, w, 2], which are columns and rows."""
    cv = opencv()
    method = cv.INTER_CUBIC if sharp else cv.INTER_LINEAR
    return np.asarray(cv.remap(x, places, None, method, borderMode=cv.BORDER_REPLICATE))


def grid(height: int, width: int) -> np.ndarray:
    places = np.empty((height, width, 2), np.float32)
    places[..., 0], places[..., 1] = np.arange(width), np.arange(height)[:, None]
    return places


def outside(places: np.ndarray) -> np.ndarray:
    """Which of `places` [h, w, 2] are beyond a picture of that size."""
    return np.asarray(opencv().inRange(places, (-0.6, -0.6), (places.shape[1] - 0.4, places.shape[0] - 0.4)) == 0)


def length(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """OpenCV's own rounds by where an array lies in memory, and two workers must get the same."""
    return np.asarray(np.sqrt(x * x + y * y))


def strain(offsets: np.ndarray) -> np.ndarray:
    """The logarithm of the most that `offsets` [h, w, 2] stretch or squeeze each place."""
    cv = opencv()
    (a, c), (b, d) = (cv.split(cv.Sobel(offsets, -1, *axis, scale=1 / 8)) for axis in ((1, 0), (0, 1)))
    turn, skew = length(2 + a + d, c - b) / 2, length(a - d, c + b) / 2  # give the singular values
    return np.asarray(np.log(np.maximum(turn + skew, 1 / (turn - skew).clip(min=0.1))))


def reduced(rgb: np.ndarray) -> np.ndarray:
    """A frame, float32 [H, W, 3] in 0..1, at the size at which it is tracked."""
    scale = min(1, math.sqrt(TRACKED_PIXELS / (rgb.shape[0] * rgb.shape[1])))
    return scaled_to(rgb, *(max(LEAST_SIDE, round(side * scale)) for side in rgb.shape[:2]))


def grey(rgb: np.ndarray) -> np.ndarray:
    return np.asarray(opencv().cvtColor(rgb, opencv().COLOR_RGB2GRAY))


def contrast(rgb: np.ndarray) -> np.ndarray:
    """The strength of the detail in each of the CELLS. A plain cell counts as having some of the whole frame's."""
    light = grey(rgb)
    cells = scaled_to(np.abs(light - blurred(light, 4)), *CELLS)
    return np.asarray(cells + cells.mean() / 4 + FLAT)


def dense_flow(here: np.ndarray, there: np.ndarray, preset: int) -> np.ndarray:
    pair = (opencv().convertScaleAbs(each, alpha=255) for each in (here, there))
    return np.asarray(opencv().DISOpticalFlow_create(preset).calc(*pair, None))


def shifts(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """How far each place of one reduced frame is from where it is in another, [h, w, 2].

    Flow in plain areas is guesswork, and strokes would swim on it. They get the camera's motion wherever that explains
    the frames as well.
    """
    cv, here, there, places = opencv(), grey(here), grey(there), grid(*here.shape[:2])
    flow, soft = dense_flow(here, there, cv.DISOPTICAL_FLOW_PRESET_MEDIUM), blurred(here, 1)
    busy = cv.cornerMinEigenVal(soft, 5)[4::8, 4::8]
    starts, moves = (each[4::8, 4::8][busy >= np.median(busy)] for each in (places, flow))
    camera, _ = cv.estimateAffinePartial2D(starts, starts + moves, ransacReprojThreshold=0.3)
    if camera is None:
        return flow
    rigid = cv.transform(places, camera) - places
    if np.abs(rigid).max() < 0.05:  # a tripod
        rigid[:] = 0
    there = blurred(there, 1)
    by_flow, by_camera = (blurred(np.abs(sampled(there, places + each) - soft), 3) for each in (flow, rigid))
    own = blurred(np.float32(1) * (by_camera > 1.3 * by_flow + 0.001), 1)
    return np.asarray(rigid + own[..., None] * (flow - rigid))
