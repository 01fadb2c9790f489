"""How well a frame matches a key's photo under a map, and small corrections of that map.

A map is float32 [h, w, 2] at the tracked size: the offsets from each place of the frame to its place in the key.
"""

import numpy as np

from ..flow import blurred, grey, grid, length, opencv, outside, sampled, scaled_to, strain
from . import tuning


class Fit:
    """Of two reduced frames, which are `softened`."""

    def __init__(self, frame: np.ndarray, photo: np.ndarray) -> None:
        self.frame, self.photo, self.places = frame, photo, grid(*frame.shape[:2])
        self._greys = grey(frame), grey(photo)
        self._slopes = [opencv().Sobel(self._greys[0], -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]

    def mismatch(self, offsets: np.ndarray) -> np.ndarray:
        """[h, w], where 1 is as much as paint bears."""
        origins = self.places + offsets
        change = self.frame - sampled(self.photo, origins)
        change -= tuning.LIGHT * broad(change, 2 * tuning.FAR)
        apart = opencv().transform(np.abs(change), np.full((1, 3), 1 / 3 / tuning.MOST_CHANGE))
        apart[outside(origins)] = 4
        return blurred(apart.clip(max=4), tuning.WINDOW)

    def harm(self, offsets: np.ndarray) -> np.ndarray:
        return np.asarray(self.mismatch(offsets) + stretch(offsets))

    def aligned(self, offsets: np.ndarray, trust: np.ndarray) -> np.ndarray:
        """One step of Lucas and Kanade against the key itself, so that the errors of the flow never add up."""
        cv, (across, down) = opencv(), self._slopes
        change = self._greys[0] - sampled(self._greys[1], self.places + offsets)
        change -= broad(change * trust, tuning.LIT) / (broad(trust, tuning.LIT) + 1e-3)
        trust = trust / (1 + np.square(change / tuning.MOST_CHANGE))
        pairs = (across, across), (across, down), (down, down), (across, change), (down, change)
        products = (trust * a * b for a, b in pairs)
        xx, xy, yy, x, y = (
            blurred(each, tuning.NEAR) + tuning.FAR_SHARE * broad(each, tuning.FAR) for each in products
        )
        damping = tuning.DAMPING + tuning.DOUBT * broad(np.square(change) * trust, tuning.NEAR)
        xx, yy = xx + damping, yy + damping
        scale = 1 / (xx * yy - xy * xy)
        return np.asarray(offsets + cv.merge([(yy * x - xy * y) * scale, (xx * y - xy * x) * scale]).clip(-1, 1))


def softened(small: np.ndarray) -> np.ndarray:
    return blurred(small, tuning.SOFTNESS)


def stretch(offsets: np.ndarray) -> np.ndarray:
    """The harm of a map's shape alone: of paint that is pulled out of shape, or broken into small pieces."""
    excess = (strain(offsets) - tuning.FREE_STRAIN) / (tuning.MOST_STRAIN - tuning.FREE_STRAIN)
    return blurred(np.where(seams(offsets), np.float32(tuning.SEAM), excess.clip(0, 2)), tuning.WINDOW)


def broad(x: np.ndarray, sigma: float) -> np.ndarray:
    """A wide blur, done at a small size."""
    small = scaled_to(x, *(max(2, round(side * 1.5 / sigma)) for side in x.shape[:2]))
    return scaled_to(blurred(small, 1.4), *x.shape[:2])


def common(offsets: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """The affine map that most of the `sound` places [h, w] agree on."""
    cv, places = opencv(), grid(*sound.shape)
    starts, ends = (each[3::6, 3::6][sound[3::6, 3::6]] for each in (places, places + offsets))
    matrix = cv.estimateAffine2D(starts, ends, ransacReprojThreshold=4)[0] if len(starts) > 8 else None
    return np.asarray(0 * places if matrix is None else cv.transform(places, matrix) - places)


def relaxed(offsets: np.ndarray) -> np.ndarray:
    """Without its ripples, though with its steps."""
    cv = opencv()
    change = broad(offsets, tuning.RIPPLE) - offsets
    ease = 1 / (1 + np.square(np.square(length(*cv.split(change)) / tuning.STEP)))
    return np.asarray(offsets + change * cv.merge([ease, ease]))


def continued(offsets: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """What the `sound` places [h, w] suggest for the others."""
    weights = sound[..., None].astype(np.float32)
    return _filled(np.dstack([offsets * weights, weights]))


def _filled(sums: np.ndarray) -> np.ndarray:
    """Weighted values with their weights last, to plain values. What has no weight comes from ever coarser sizes."""
    values, weights = sums[..., :-1], sums[..., -1:]
    if min(sums.shape[:2]) < 3:
        return np.asarray(np.zeros_like(values) + values.sum((0, 1)) / (weights.sum() + 1e-9))
    coarse = scaled_to(_filled(opencv().pyrDown(sums)), *sums.shape[:2])
    gain = 1 / np.maximum(weights, 0.5)
    return np.asarray(values * gain + coarse * (1 - weights * gain))


def seams(offsets: np.ndarray) -> np.ndarray:
    """Where a map [h, w, 2] jumps from one piece to another."""
    cv = opencv()
    across, down = cv.split(cv.dilate(offsets, None) - cv.erode(offsets, None))
    return np.asarray(np.maximum(across, down) > tuning.JUMP)


def looked_up(offsets: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A map at other `places`. Across a seam, a mean of two pieces would point to neither."""
    cv = opencv()
    smooth, nearest = (
        sampled(offsets, places),
        cv.remap(offsets, places, None, cv.INTER_NEAREST, borderMode=cv.BORDER_REPLICATE),
    )
    torn = sampled(seams(offsets).astype(np.float32), places) > 0.99
    return np.asarray(cv.copyTo(nearest, torn.view(np.uint8), smooth))
