"""Draws the labels of faces from MediaPipe's meshes."""

from pathlib import Path

import cv2
import numpy as np

from comfy_wct.wct_core.scene.network import STRIDE

PRECISION = 8  # a mesh's steps in a pixel
FINE, GRID = 2, 18  # how much finer shapes are drawn, and at how many points each way places are computed
EYES = (
    [33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246],
    [263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466],
)
LIPS = [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291, 409, 270, 269, 267, 0, 37, 39, 40, 185]
MOUTH = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308, 415, 310, 311, 312, 13, 82, 81, 80, 191]
LIP_LINE = [13, 14]


class Face:
    """The canonical face, with each point's place as the maps `across` and `down` give it."""

    def __init__(self, model: Path) -> None:
        rows = [line.split() for line in model.read_text().splitlines() if line]
        points = np.array([row[1:3] for row in rows if row[0] == "v"], float)
        self.triangles = np.array([[int(x.split("/")[0]) - 1 for x in row[1:]] for row in rows if row[0] == "f"])
        pupil, mouth = points[EYES[1]].mean(0), points[LIP_LINE].mean(0)
        self.places = (0.5, 0.4) + (points - (0, pupil[1])) * (0.15 / pupil[0], 0.32 / (mouth[1] - pupil[1]))

    def _areas(self, points: np.ndarray) -> np.ndarray:
        a, b = (points[self.triangles[:, n]] - points[self.triangles[:, 0]] for n in (1, 2))
        return np.asarray(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0])

    def places_at(self, mesh: np.ndarray, where: np.ndarray) -> np.ndarray:
        """A thin-plate spline through the points that face the camera, which goes on smoothly beyond them."""
        mesh, where = (((each - mesh.mean(0)) / mesh.std(0).mean()) @ (1, 1j) for each in (mesh, where))
        sides = self._areas(np.stack([mesh.real, mesh.imag], 1)) * self._areas(self.places)
        turned = sides * sides.sum() < 0  # the picture may be mirrored
        shown = np.setdiff1d(np.arange(len(mesh)), self.triangles[turned])[::3]

        def terms(points: np.ndarray) -> np.ndarray:
            apart = np.abs(points[:, None] - mesh[shown]) + 1e-9
            return np.column_stack([apart**2 * np.log(apart), np.ones(len(points)), points.real, points.imag])

        own = terms(mesh[shown]) + 0.05 * np.eye(len(shown), len(shown) + 3)
        system = np.vstack([own, np.pad(own[:, -3:].T, ((0, 0), (0, 3)))])
        return np.asarray(terms(where) @ np.linalg.solve(system, np.pad(self.places[shown], ((0, 3), (0, 0)))))

    def drawn(self, mesh: np.ndarray, side: int) -> np.ndarray:
        """FACE_MAPS for a square picture with that `side`, and then the trust in their chances and in their places."""
        size, small = np.ptp(mesh, axis=0).max(), (side // STRIDE,) * 2
        shapes: np.ndarray = np.zeros((4, FINE * side, FINE * side), np.uint8)
        eyes, lips, face, near = shapes
        for eye in EYES:
            _fill(eyes, mesh[eye], size / 24)  # with its lids
        _fill(lips, mesh[LIPS], size / 100, convex=False)
        if np.linalg.norm(np.diff(mesh[LIP_LINE], axis=0)) > size / 40:
            _fill(lips, mesh[MOUTH], convex=False, value=0)
        _fill(face, mesh)
        _fill(near, mesh, 0.4 * size)
        eyes, lips, face, near = (cv2.resize(each, small, interpolation=cv2.INTER_AREA) / 255 for each in shapes)
        grid = (np.indices((GRID, GRID)).T.reshape(-1, 2) + 0.5) * side / GRID
        places = cv2.resize(self.places_at(mesh, grid).reshape(GRID, GRID, 2), small, interpolation=cv2.INTER_CUBIC)
        return np.dstack([eyes, lips, places.clip(0, 1), 0.05 + 0.95 * near, 0.85 * face + 0.15 * near])


def _fill(layer: np.ndarray, points: np.ndarray, margin: float = 0, convex: bool = True, value: int = 255) -> None:
    outline = ((points * FINE - 0.5) * 16).astype(np.int32)
    outlines = [cv2.convexHull(outline) if convex else outline]
    cv2.fillPoly(layer, outlines, (value,), cv2.LINE_8, 4)
    if margin:
        cv2.polylines(layer, outlines, True, (value,), max(round(margin * FINE), 1), cv2.LINE_8, 4)
