"""Step 2 of the scene model's recipe: `python scripts/scene/landmarks.py PICTURES WORK`.

It needs mediapipe 0.10.21, in an environment of its own, and draws each picture's faces as WORK/NAME.png: red is a
face, green its eyes, brows and mouth, blue what is surely its skin, and alpha the person of a close-up.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mediapipe.python.solutions import face_detection, face_mesh, selfie_segmentation

SURE, CROP = 0.6, 256
PARTS = "LEFT_EYE", "RIGHT_EYE", "LEFT_EYEBROW", "RIGHT_EYEBROW", "LIPS"
NOSTRILS, CHEEKS = [64, 4, 294, 2], [117, 6, 346, 425, 4, 205]  # points of the mesh


def views(height: int, width: int) -> Iterator[tuple[float, float, float]]:
    """Squares, by their centre and side. The detector misses faces that fill a view, and those that are lost in it."""
    yield width / 2, height / 2, max(height, width) * (1.6 if max(height, width) <= 320 else 1)
    if max(height, width) > 320:
        yield from ((x * width, y * height, max(height, width) / 2) for x in (0.22, 0.5, 0.78) for y in (0.27, 0.6))


def square(picture: np.ndarray, x: float, y: float, side: float) -> np.ndarray:
    zoom = CROP / side
    move = np.array([[zoom, 0, CROP / 2 - x * zoom], [0, zoom, CROP / 2 - y * zoom]])
    return cv2.warpAffine(cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom), move, (CROP, CROP))


def placed(points: Any, x: float, y: float, side: float) -> np.ndarray:
    return np.array([(x + (each.x - 0.5) * side, y + (each.y - 0.5) * side) for each in points])


def faces(picture: np.ndarray, detector: Any) -> list[tuple[float, float, float]]:
    found: list[tuple[float, float, float]] = []
    for view in views(*picture.shape[:2]):
        for each in detector.process(square(picture, *view)).detections or ():
            x, y = placed(each.location_data.relative_keypoints, *view).mean(0)
            if all(np.hypot(x - a, y - b) > side / 2 for a, b, side in found):
                found.append((x, y, each.location_data.relative_bounding_box.width * view[2]))
    return found


def drawn(picture: np.ndarray, detector: Any, mesh: Any, selfie: Any) -> np.ndarray:
    def fill(layer: np.ndarray, points: np.ndarray, margin: float = 0) -> None:
        hull = cv2.convexHull((points * 16).astype(np.int32))
        cv2.fillConvexPoly(layer, hull, (255,), cv2.LINE_AA, 4)
        if margin:
            cv2.polylines(layer, [hull], True, (255,), max(round(margin), 1), cv2.LINE_AA, 4)

    face, features, skin = (np.zeros(picture.shape[:2], np.uint8) for _ in range(3))
    for x, y, side in faces(picture, detector):
        for each in mesh.process(square(picture, x, y, 2.4 * side)).multi_face_landmarks or ():
            points = placed(each.landmark, x, y, 2.4 * side)
            fill(face, points)
            fill(skin, points[CHEEKS])
            for part in (*(list(getattr(face_mesh, f"FACEMESH_{name}")) for name in PARTS), NOSTRILS):
                fill(features, points[np.unique(part)], side / 16)
    height, width = picture.shape[:2]  # the model expects some room around a head
    roomy = np.pad(picture, ((height // 6, 0), (width // 4,) * 2, (0, 0)), "edge")
    person = selfie.process(roomy).segmentation_mask[-height:, width // 4 :][:, :width] * (max(height, width) <= 320)
    return np.dstack([face, features, cv2.subtract(skin, features), (255 * person).astype(np.uint8)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    models = face_detection.FaceDetection(SURE, model_selection=1), face_mesh.FaceMesh(static_image_mode=True)
    selfie = selfie_segmentation.SelfieSegmentation()
    for path in sorted(arguments.pictures.glob("*.jpg")):
        marks = drawn(np.asarray(cv2.imread(str(path)))[..., ::-1].copy(), *models, selfie)
        cv2.imwrite(str(arguments.work / f"{path.stem}.png"), marks[..., [2, 1, 0, 3]])
