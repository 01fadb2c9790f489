"""A mesh of each face in a picture, by MediaPipe 0.10.21."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from mediapipe.python.solutions import face_detection, face_mesh

SURE, CROP = 0.45, 256
Square = tuple[float, float, float]  # its centre and its side


def views(height: int, width: int, close_up: bool) -> Iterator[Square]:
    """The detector misses faces that fill a view, and those that are lost in it."""
    yield width / 2, height / 2, max(height, width) * (1.6 if close_up else 1)
    if not close_up:
        yield from ((x * width, y * height, max(height, width) / 2) for x in (0.22, 0.5, 0.78) for y in (0.27, 0.6))


def cut(picture: np.ndarray, square: Square) -> np.ndarray:
    (x, y, side), zoom = square, CROP / square[2]
    move = np.array([[zoom, 0, (CROP - 1) / 2 - (x - 0.5) * zoom], [0, zoom, (CROP - 1) / 2 - (y - 0.5) * zoom]])
    smooth = cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom) if side > 1.5 * CROP else picture
    return cv2.warpAffine(smooth, move, (CROP, CROP), borderValue=(128,) * 3)


def placed(points: Any, square: Square) -> np.ndarray:
    return np.asarray((np.array([(each.x, each.y) for each in points]) - 0.5) * square[2] + square[:2])


def about(mesh: np.ndarray, times: float) -> Square:
    x, y = (mesh.min(0) + mesh.max(0)) / 2
    return x, y, times * np.ptp(mesh, axis=0).max()


class Heads:
    def __init__(self) -> None:
        self.detector = face_detection.FaceDetection(SURE, model_selection=1)
        self.mesher = face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True, min_detection_confidence=0.3)

    def meshes(self, picture: np.ndarray, close_up: bool) -> list[np.ndarray]:
        """Each [468, 2], in pixels. The largest is first."""
        found: list[np.ndarray] = []
        for view in views(picture.shape[0], picture.shape[1], close_up):
            for each in self.detector.process(cut(picture, view)).detections or ():
                x, y = placed(each.location_data.relative_keypoints, view).mean(0)
                square = x, y, 2.4 * each.location_data.relative_bounding_box.width * view[2]
                if self._is_new(square, found):
                    for face in self.mesher.process(cut(picture, square)).multi_face_landmarks or ():
                        mesh = placed(face.landmark, square)[:468]
                        found += [mesh] * self._is_new(about(mesh, 1), found)
        return sorted(found, key=lambda mesh: -about(mesh, 1)[2])

    @staticmethod
    def _is_new(square: Square, found: list[np.ndarray]) -> bool:
        return all(np.hypot(square[0] - x, square[1] - y) > reach for x, y, reach in (about(m, 0.5) for m in found))
