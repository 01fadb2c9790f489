"""A painted frame, and other frames in its paint."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from ...engine.engine import Engine
from ...model.model import Model
from ...steps.canvas import tint_between
from ...transform.moments import Moments
from ..coats import Frame
from ..flow import blurred, contrast, grid, opencv, sampled, scaled_to
from . import tuning
from .finder import Finder
from .fit import seams, softened
from .trace import Trace

VOTERS = np.array([(-0.6, -0.2), (0.2, -0.6), (0.6, 0.2), (-0.2, 0.6)], np.float32)  # about a seam, to mix its pieces


@dataclass(frozen=True, eq=False)
class Key:
    """The reduced `photo` that was painted, and its `paint`: float32 [H, W, 3], or 4 with colours times alpha."""

    photo: np.ndarray
    paint: np.ndarray
    model: Model
    engine: Engine

    def followed(self, trace: Trace, before: np.ndarray, now: np.ndarray) -> Trace:
        return trace.moved(before, now, self._soft, lambda frame, likely: self._finder(frame, likely))

    def painted(self, frame: Frame, trace: Trace) -> np.ndarray:
        """Float32 [H, W, 3]."""
        cv, size = opencv(), frame.full.shape[:2]
        paint, match = self._laid(trace.tracked), self._match(trace.tracked)
        if trace.share.any():
            paint = mixed(paint, self._laid(trace.found), trace.share)
            match = mixed(match, self._match(trace.found), trace.share)
        # What the frame has that its match has not, such as a blink or a shadow, tints the paint.
        now = softened(frame.small)
        if (left := float(contrast(now).mean() / contrast(match).mean())) < tuning.FADED:
            # In a fade, the strokes and the shapes of the key go with the frame's contrast.
            left = max(left - tuning.FLAT, 0) / (tuning.FADED - tuning.FLAT)
            paint, match = _flattened(paint, left), _flattened(match, left)
        change = now - match
        change = scaled_to(
            cv.transform(blurred(change - change.clip(-tuning.NOISE, tuning.NOISE), 0.7), self._tint), *size
        )
        if paint.shape[2] == 3:
            return np.asarray(paint + change)
        colours, alpha = paint[..., :3], paint[..., 3:].clip(0, 1)
        low, high = tuning.UNLIKE
        return mixed(
            frame.full + colours + alpha * (change - frame.full),
            frame.full,
            ((trace.harm - low) / (high - low)).clip(0, 1),
        )

    def _laid(self, offsets: np.ndarray) -> np.ndarray:
        cv, size = opencv(), self.paint.shape[:2]
        zoom = np.diag([size[1] / offsets.shape[1], size[0] / offsets.shape[0]]).astype(np.float32)
        moves = cv.transform(offsets, zoom)

        def fetched(origins: np.ndarray) -> np.ndarray:
            return np.asarray(cv.remap(self.paint, origins, None, cv.INTER_CUBIC, borderMode=cv.BORDER_REFLECT))

        paint = fetched(scaled_to(moves, *size) + grid(*size))
        if (torn := cv.findNonZero(scaled_to(seams(offsets).view(np.uint8), *size))) is not None:
            torn = np.resize(torn, (-(-len(torn) // 4096), 4096, 2))  # OpenCV takes no long row
            places = torn.astype(np.float32)
            near = ((places + 0.5) / zoom.diagonal() - 0.5 + nudge for nudge in VOTERS)
            votes = (cv.remap(moves, each, None, cv.INTER_NEAREST, borderMode=cv.BORDER_REPLICATE) for each in near)
            paint[torn[..., 1], torn[..., 0]] = sum(fetched(places + vote) for vote in votes) / len(VOTERS)
        return paint

    def _match(self, offsets: np.ndarray) -> np.ndarray:
        return sampled(self._soft, grid(*offsets.shape[:2]) + offsets)

    @cached_property
    def _soft(self) -> np.ndarray:
        return softened(self.photo)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.photo, self.model, self.engine)

    @cached_property
    def _tint(self) -> np.ndarray:
        """[3, 3]: how the paint's colours follow the photo's."""
        paint = scaled_to(self.paint, *self.photo.shape[:2])
        alpha = (paint[..., 3:] if paint.shape[2] == 4 else np.ones_like(paint[..., :1])) + 1e-6
        pairs = torch.from_numpy(np.dstack([self.photo, paint[..., :3] / alpha]))
        return tint_between(Moments.of(pairs.view(1, -1, 6), torch.from_numpy(alpha).view(1, -1))).matrix[0].numpy()


def _flattened(picture: np.ndarray, left: float) -> np.ndarray:
    mean = picture.mean((0, 1))
    return np.asarray(mean + np.float32(left) * (picture - mean))


def mixed(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Two pictures, with this `share` [h, w] of the second. That may have any size."""
    share = scaled_to(share, *first.shape[:2])
    return np.asarray(first + (second - first) * opencv().merge([share] * first.shape[2]))
