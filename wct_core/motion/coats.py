"""Coats of paint that move with the scene.

A coat is one painted frame, and a map of where each place has gone since. It is always sampled from that first
painting, so it does not blur. It wears where the scene stops looking as it did, and there a later coat shows through.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ..steps.canvas import tint_between
from ..transform.moments import Moments
from .flow import CELLS, blurred, contrast, grid, opencv, outside, sampled, scaled_to, strain

WORN, GONE = 1.0, 1.6  # a coat fades out between these
FADE = 0.2  # of wear per frame, once it has begun
MOST_CHANGE, MOST_STRAIN = 0.07, math.log(1.5)  # of colour and of shape, each of which alone wears a coat out
MOST_FADING = math.log(2)  # of contrast. Late in a fade, colours change too little to wear anything
PATCHINESS = 0.4  # wear to begin with, at random, so that a slow change renews patches and never the whole picture
COPY_WEAR = 0.1  # for the sharpness that a copy loses
MOST_COATS = 4


@dataclass(frozen=True, eq=False)
class Frame:
    """Float32 RGB in 0..1, at the `full` size and `small`, as it is tracked."""

    full: np.ndarray
    small: np.ndarray


@dataclass(frozen=True, eq=False)
class Coat:
    """For each of a frame's layers, the painting was `change + tint @ photo`. Only the change is carried, so what is
    too slight to wear the coat still shows. The rest is at the tracked size: that first `photo`, the `offsets` from
    each place to where it was then, and the wear, at `first` and now.
    """

    changes: Sequence[np.ndarray]
    tints: Sequence[np.ndarray]
    photo: np.ndarray
    first: np.ndarray
    offsets: np.ndarray
    wear: np.ndarray

    @staticmethod
    def of(frame: Frame, layers: Sequence[np.ndarray], wear: np.ndarray | None = None) -> Coat:
        size = frame.small.shape[:2]
        if wear is None:
            wear = PATCHINESS * scaled_to(np.random.RandomState(0).rand(*CELLS).astype(np.float32), *size)
        pairs = (torch.from_numpy(np.dstack([frame.small, scaled_to(layer, *size)])) for layer in layers)
        tints = [tint_between(Moments.of(pair.view(1, -1, 6))).matrix[0].numpy() for pair in pairs]
        changes = [layer - opencv().transform(frame.full, tint) for layer, tint in zip(layers, tints, strict=True)]
        return Coat(changes, tints, blurred(frame.small, 1), wear, np.zeros((*size, 2), np.float32), wear)

    def moved(self, small: np.ndarray, shifts: np.ndarray) -> Coat:
        """In a neighbouring frame, whose places are `shifts` away from where they were."""
        cv, places = opencv(), grid(*small.shape[:2])
        offsets = sampled(self.offsets, places + shifts) + shifts
        origins = places + offsets
        now, then = blurred(small, 1), sampled(self.photo, origins)
        change, fading = now - then, np.abs(np.log(contrast(now) / contrast(then)))
        change -= 0.5 * scaled_to(scaled_to(change, *CELLS), *small.shape[:2])  # the tint follows changes of light
        harm = np.maximum(np.maximum.reduce(cv.split(np.abs(change))) / MOST_CHANGE, strain(offsets) / MOST_STRAIN)
        harm = np.maximum(harm, scaled_to(fading, *small.shape[:2]) / MOST_FADING)
        harm = blurred(harm.clip(max=4), 1.5) + sampled(self.first, origins)
        harm[outside(origins)] = 2 * GONE
        before = sampled(self.wear, places + shifts)
        wear = np.maximum(cv.dilate(harm, None), np.where(before > WORN, before + FADE, 0))
        return replace(self, offsets=offsets, wear=wear.clip(max=2 * GONE))

    @property
    def cover(self) -> np.ndarray:
        """From 1 where it is whole to 0 where it is gone."""
        return np.asarray(((GONE - self.wear) / (GONE - WORN)).clip(0, 1))

    def add_to(self, layers: Sequence[np.ndarray], frame: Frame, share: np.ndarray) -> None:
        """Adds its `share` [h, w] of the frame's layers to them."""
        cv, size = opencv(), frame.full.shape[:2]
        share = scaled_to(share, *size)
        left, top, width, height = cv.boundingRect((share > 0).view(np.uint8))
        if not width:
            return
        box = slice(top, top + height), slice(left, left + width)
        zoom = np.diag([size[1] / self.wear.shape[1], size[0] / self.wear.shape[0]])
        origins = scaled_to(cv.transform(self.offsets, zoom), *size)[box] + grid(*size)[box]
        for layer, change, tint in zip(layers, self.changes, self.tints, strict=True):
            painted = sampled(change, origins, sharp=True) + cv.transform(frame.full[box], tint)
            layer[box] += painted * cv.merge([share[box]] * 3)


def bare(coats: Sequence[Coat]) -> float:
    """The part of the picture in which all are worn."""
    return float(np.mean(np.minimum.reduce([coat.wear for coat in coats]) > WORN))


def shares(coats: Sequence[Coat]) -> list[np.ndarray]:
    """How much each shows: the first that is whole, or else the least worn. They add up to 1."""
    found, left = [], np.ones_like(coats[0].wear)
    for coat in coats:
        found.append(left * coat.cover)
        left = left - found[-1]
    least = np.argmin([coat.wear for coat in coats[::-1]], 0)  # of equals, the latest
    return [blurred(share + left * (least == len(coats) - 1 - n), 0.7) for n, share in enumerate(found)]


def laid(coats: Sequence[Coat], frame: Frame) -> list[np.ndarray]:
    """The frame's layers, float32 [H, W, 3]."""
    layers = [np.zeros_like(frame.full) for _ in coats[0].changes]
    for coat, share in zip(coats, shares(coats), strict=True):
        coat.add_to(layers, frame, share)
    return layers


def thinned(coats: Sequence[Coat], frame: Frame) -> list[Coat]:
    """At most MOST_COATS that show the same. The least seen live on in a copy of the whole picture."""
    parts = shares(coats)
    seen = [n for n in np.argsort([-part.mean() for part in parts]) if parts[n].max() > 0.1]
    if len(seen) <= MOST_COATS:
        return [coats[n] for n in sorted(seen)]
    wear = np.sum([part * coat.wear for part, coat in zip(parts, coats, strict=True)], 0) + COPY_WEAR
    return [*(coats[n] for n in sorted(seen[: MOST_COATS - 1])), Coat.of(frame, laid(coats, frame), wear)]
