"""Clips with a known truth: a photo and its painting under one smooth warp, with something passing in front."""

from dataclasses import dataclass

import cv2
import numpy as np

FRAMES = 31
PASSER = 0.14  # its half width, as a share of the picture's


@dataclass(frozen=True)
class Warp:
    """By the last frame, the picture has panned 5 %, turned 4 degrees, grown 8 % and rippled by 1 %."""

    height: int
    width: int

    def of(self, picture: np.ndarray, number: int) -> np.ndarray:
        return cv2.remap(picture, self._places(number), None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT)

    def seen(self, number: int) -> np.ndarray:
        """Where a frame shows what frame 0 has."""
        return np.asarray(cv2.inRange(self._places(number), (0, 0), (self.width - 1, self.height - 1)) > 0)

    def passer(self, number: int) -> np.ndarray:
        """An ellipse that is out of sight in the first and the last frame."""
        x, y = np.meshgrid(np.linspace(0, 1, self.width), np.linspace(0, 1, self.height))
        return np.asarray(((x - self._across(number)) / PASSER) ** 2 + ((y - 0.55) / 0.3) ** 2 < 1)

    def frame(self, photo: np.ndarray, other: np.ndarray, number: int) -> np.ndarray:
        """With a piece of `other` passing, and a sensor's noise."""
        moved = np.roll(other, round((self._across(number) - 0.5) * self.width), 1)
        pixels = np.where(self.passer(number)[..., None], moved, self.of(photo, number))
        return np.asarray((pixels + np.random.RandomState(number).normal(0, 2, pixels.shape)).clip(0, 255), np.uint8)

    def _across(self, number: int) -> float:
        return -PASSER + (1 + 2 * PASSER) * number / (FRAMES - 1)

    def _places(self, number: int) -> np.ndarray:
        x, y = np.meshgrid(np.arange(self.width) - self.width / 2, np.arange(self.height) - self.height / 2)
        time = number / (FRAMES - 1)
        places = (x + 1j * y) * np.exp(1j * np.radians(4) * time) / (1 + 0.08 * time)
        ripple = np.sin(9 * y / self.width + 2 * time) + 1j * np.sin(11 * x / self.width - time)
        places += self.width * time * (0.05 + 0.01 * ripple) + complex(self.width, self.height) / 2
        return np.dstack([places.real, places.imag]).astype(np.float32)


def detail(picture: np.ndarray) -> np.ndarray:
    grey = picture.astype(np.float32).mean(-1)
    return np.asarray(grey - cv2.GaussianBlur(grey, (0, 0), 1.5))


def agreement(result: np.ndarray, truth: np.ndarray, where: np.ndarray) -> tuple[float, float]:
    """The cosine of the fine detail with the truth's, and its strength as a share of that."""
    got, wanted = detail(result)[where], detail(truth)[where]
    lengths = float(np.linalg.norm(got)), float(np.linalg.norm(wanted))
    return float(got @ wanted) / lengths[0] / lengths[1], lengths[0] / lengths[1]
