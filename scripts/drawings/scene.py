"""What is drawn: overlapping shaded shapes that offer every tone, colour, edge and direction a photo may ask for."""

import cv2
import numpy as np
from numpy.random import Generator

from .canvas import LUMA, SIDE, X, Y, along, distance, mix, noise, ramp, step

LEAVES = ("c9cf8a 6f9050 244a38", "8fb89a 3c7a68 12332f", "f0d27a b59a3a 55561f", "7fa552 2f6238 0d2018")
FRUIT = ("fcd8b0 dc6a40 a02a2c 38121c", "fde9b0 f2a93c c8602a 5e2a1a", "fdeadb f0b79a c87868 6a3238")
STONE, PETAL, DARK = "ecebe6 a9abad 62656e 22232b", "fffefa fbf7ee e9dfd8 b3aec2", "2b1c1a 0e0c12"


def curve(*numbers: float) -> np.ndarray:
    """A smooth line by corner cutting, from x and y pairs in hundredths of the side, as complex pixels."""
    points: np.ndarray = np.array(numbers, float).view(complex) * SIDE / 100
    for _ in range(5):
        cuts = np.stack([0.75 * points[:-1] + 0.25 * points[1:], 0.25 * points[:-1] + 0.75 * points[1:]], 1)
        points = np.r_[points[0], cuts.ravel()[1:-1], points[-1]]
    return points


def ribbon(line: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """The outline of a line of varying width."""
    side = 0.5j * width * np.exp(1j * np.angle(np.gradient(line)))
    return np.concatenate([line + side, (line - side)[::-1]])


def fill(sheet: np.ndarray, outline: np.ndarray, value: int) -> None:
    """Fills an outline on a sheet, which may be oversampled."""
    points = np.stack([outline.real, outline.imag], 1) * (16 * len(sheet) / SIDE)
    cv2.fillPoly(sheet, [points.round().astype(np.int32)], value, shift=4)


class Scene:
    """For each pixel: the colour, the shape's number, the strokes' angle, their liveliness and their greatest width."""

    def __init__(self, rng: Generator, sky: str, horizon: float) -> None:
        self.rng, self.drift = rng, noise(rng, 170, 2)
        self.wind = Y + 40 * noise(rng, 380) + 0.15 * X
        self.colour = ramp(sky, self.wind / (horizon * SIDE) + 0.03 * self.drift).astype(np.float32)
        self.shape = np.zeros((SIDE, SIDE), np.int32)
        self.angle = along(self.wind, 6)
        self.lively = np.full((SIDE, SIDE), 0.25, np.float32)
        self.girth = np.full((SIDE, SIDE), SIDE, np.float32)

    @property
    def tone(self) -> np.ndarray:
        return np.asarray(self.colour @ LUMA)

    def add(self, outline: np.ndarray, colours: str, lit: complex, reach: float, lively: float) -> np.ndarray:
        """Lays a shape on top, darkening away from the point `lit`, with strokes along its outline. Gives its mask."""
        sheet = np.zeros((SIDE, SIDE), np.uint8)
        fill(sheet, outline, 1)
        left, top, wide, high = cv2.boundingRect(sheet)
        box = np.s_[max(top - 8, 0) : top + high + 8, max(left - 8, 0) : left + wide + 8]
        inside, depth = sheet[box] > 0, distance(sheet[box])
        shade = np.hypot(X[box] - lit.real, Y[box] - lit.imag) / reach + 0.04 * self.drift[box]
        if wide == SIDE:  # a hill: its crest catches the light
            shade = 0.6 * shade + 0.6 * np.minimum(depth / 230, 1)
        self.colour[box][inside] = ramp(colours, shade[inside])
        self.angle[box][inside] = along(depth, 5)[inside]
        self.shape[box][inside] = self.shape.max() + 1
        self.lively[box][inside], self.girth[box][inside] = lively, 2 * depth.max()
        return sheet > 0

    def hill(self, crest: np.ndarray, colours: str, lively: float, turn: float = 0) -> None:
        outline = np.r_[crest, SIDE * (1.1 + 1.1j), SIDE * (-0.1 + 1.1j)]
        lit = min(crest[30:-30], key=np.imag)
        self.angle[self.add(outline, colours, lit, 0.6 * SIDE, lively)] += turn

    def disc(self, centre: complex, radius: float, colours: str, squash: float = 1, lively: float = 0.5) -> None:
        turn = np.linspace(0, 2 * np.pi, 120)
        ring = (np.cos(turn) + 1j * squash * np.sin(turn)) * (1 + 0.03 * np.sin(3 * turn + self.rng.uniform(0, 6)))
        inside = self.add(centre + radius * ring, colours, centre - radius * (0.35 + 0.4j), 1.5 * radius, lively)
        # Strokes circle a point outside, as rings round the centre would read as an eye.
        self.angle[inside] = np.angle(1j * (X[inside] + 1j * Y[inside] - centre + radius * (0.8 + 0.9j)))

    def line(self, points: np.ndarray, width: float, colours: str) -> None:
        self.add(ribbon(points, np.linspace(width, 0.55 * width, len(points))), colours, points[0], 500, 0.4)

    def leaf(self, root: complex, span: complex, colours: str, plump: float = 0.4, vein: str = "") -> None:
        run = np.linspace(0, 1, 60)
        spine = root + span * (run + 1j * self.rng.uniform(-0.35, 0.35) * run * (1 - run))
        outline = ribbon(spine, plump * abs(span) * np.sin(np.pi * run**0.85).clip(0) ** 0.9)
        self.add(outline, colours, root + span * (0.75 + 0.15j), 0.75 * abs(span), 0.8)
        if vein:
            self.line(spine[:50], 9, vein)

    def branch(self, stem: np.ndarray, leaves: int, size: float, bark: str) -> None:
        for number, at in enumerate(np.linspace(0.25 * len(stem), len(stem) - 2, leaves).astype(int)):
            heading = np.angle(stem[at + 1] - stem[at]) + (-1) ** number * self.rng.uniform(0.6, 1)
            span = size * self.rng.uniform(0.8, 1.15) * np.exp(1j * heading)
            self.leaf(stem[at], span, LEAVES[number % 4], vein=("", DARK, "", "d6dca0 f4f0cf")[number % 4])
        self.line(stem, 17, bark)


def spot(x: float, y: float) -> complex:
    return complex(x, y) * SIDE / 100


def valley(rng: Generator) -> Scene:
    """Hills under a low sun, with fruit, flowers and stones in front."""
    scene = Scene(rng, "284a86 4478b0 7fadd2 bfd9e4 f2e6d0 f0bc94", 0.5)
    scene.disc(spot(62, 27), 150, "fffffc fffdf0 fdeab8", lively=0.2)
    for cloud in (
        curve(14, 22, 0, 22, 5, 15, 11, 16, 13, 7, 23, 6, 25, 13, 33, 9, 38, 16, 52, 19, 34, 24, 14, 22),
        curve(90, 19, 68, 18, 77, 12, 80, 4, 90, 3, 92, 9, 106, 5, 106, 20, 90, 19),
    ):
        scene.add(cloud, "fffffd fbf8f0 dcdadc 949cb4", cloud[cloud.imag.argmin()] + 30j, 290, 0.3)
    for crest, colours, lively, turn in (
        (curve(-5, 34, 8, 30, 20, 24, 34, 34, 50, 38, 66, 31, 80, 36, 105, 27), "aab0c8 7484a8 46587f 2a3454", 0.5, 0),
        (curve(-5, 52, 30, 52, 55, 44, 78, 36, 105, 43), "fae8b0 e4b65c bc8438 744826", 0.9, -0.7),
        (curve(-5, 36, 10, 40, 28, 35, 40, 41, 55, 53, 105, 62), "fdf0e4 f8d8c0 e8b494 b87858 5c3428", 0.1, 0),
        (curve(-5, 70, 35, 68, 58, 56, 78, 50, 105, 58), "d4d690 94a85c 4e7848 1f4436", 1, 0.9),
        (curve(-5, 60, 12, 54, 30, 55, 50, 67, 75, 72, 105, 74), "f8dcbc d09a70 96603e 583322 24140f", 0.2, 0),
        (curve(-5, 84, 35, 80, 55, 69, 78, 63, 105, 68), "e8f0ec 9cc4c8 4c88a0 244c74 162848", 0.5, 0),
        (curve(-5, 74, 12, 70, 32, 73, 52, 84, 105, 90), "e49464 bc4c34 7c2628 2c1218", 0.8, -0.5),
        (curve(-5, 93, 30, 90, 58, 80, 80, 76, 105, 81), "3c4850 20262e 101118 0a090c", 0.5, 0),
    ):
        if turn > 0:  # the meadow hides the trees' feet
            for x, y, height in ((88, 58, 560), (96, 60, 420), (80, 57, 290), (57, 63, 270), (52, 66, 240)):
                scene.leaf(spot(x, y), -1j * height, "6c8c54 2c503a 10221e 080e12", 0.26)
            for twig in (curve(32, 60, 32, 49, 37, 42), curve(32, 55, 29, 49, 24, 46), curve(68, 56, 67, 48, 72, 42)):
                scene.line(twig, 12, DARK)
                scene.leaf(twig[-4], 48 * np.exp(1j * np.angle(twig[-1] - twig[-4])), "8c2c30 3a1218 120a10", 0.6)
        scene.hill(crest, colours, lively, turn)
    for x, y, radius in ((48, 86, 135), (59, 95, 100), (42, 97, 85)):
        scene.disc(spot(x, y), radius, STONE, 0.72, 0.3)
    scene.branch(curve(3, 104, 3, 82, 13, 66, 7, 44), 7, 235, DARK)
    for number, (x, y, radius) in enumerate(((17, 91, 104), (33, 85, 88), (28, 96, 92), (7, 98, 70))):
        scene.disc(spot(x, y), radius, FRUIT[number % 3])
    for x, y, size in ((85, 85, 185), (70, 77, 125)):
        scene.line(curve(x - 3, 104, x - 5, y + 9, x, y), 12, "9fb878 eef0c8")
        for heading in np.arange(6) * np.pi / 3 + rng.normal(0, 0.12, 6):
            scene.leaf(spot(x, y), size * rng.uniform(0.85, 1.1) * np.exp(1j * heading), PETAL, 0.62)
        scene.disc(spot(x, y), size / 5, FRUIT[1])
    for stalk in (curve(96, 104, 99, 84, 95, 74, 87, 68), curve(73, 104, 74, 97, 72, 91)):
        scene.line(stalk, 10, "d9c890 fffbe8")
        scene.disc(stalk[-1], rng.uniform(13, 20), "fffef6 fbe8b0")
    return scene


def night(rng: Generator) -> Scene:
    """A sky of eddies and haloed stars over dark hills."""
    scene = Scene(rng, "080c24", 1)
    scene.lively[:] = 0.3 + 0.7 * step(noise(rng, 300), -1, 0.5)
    # Twisting the plane winds the bands of a level sky into spirals.
    place = X + 1j * Y
    for x, y, radius, twist in ((70, 52, 190, -6), (40, 32, 310, 7)):
        offset = place - spot(x, y)
        place = spot(x, y) + offset * np.exp(1j * twist * np.exp(-((np.abs(offset) / radius * 1.25) ** 2)))
    scene.wind = place.imag - 0.1 * place.real + 25 * noise(rng, 300)
    bands = "080c24 101c54 1c3888 2c68a8 182c78 f0f2d4 4484b8 1c3484 9ccccc 3468b0 5c9cb8 c4dcc8 f4ecb8"
    scene.colour = ramp(bands, scene.wind / 1120)
    for x, y, radius in ((83, 17, 270), (9, 9, 105), (27, 61, 105), (60, 7, 85), (94, 44, 80)):
        out = np.abs(X + 1j * Y - spot(x, y)) / radius
        scene.wind += (radius * out + scene.wind[out < 1].mean() - scene.wind) * step(out, 1.6, 0.8)
        glow = ramp("fffdec fff8d0 f8dc68 f0e4a0 9cc8b8 4c88b8", out)
        scene.colour = mix(scene.colour, glow, step(out, 1.25, 0.8))
    scene.angle = along(scene.wind, 4)
    scene.hill(curve(-5, 76, 25, 70, 50, 78, 80, 62, 105, 68), "4c78b4 24408c 121c4c", 0.6)
    scene.hill(curve(-5, 84, 20, 80, 42, 74, 70, 84, 105, 86), "fbe9a0 e6b840 b07c28 4c4424", 1, -0.8)
    scene.hill(curve(-5, 96, 40, 92, 62, 82, 84, 75, 105, 80), "a4d0b8 358484 174a58 0c2030", 0.8)
    scene.hill(curve(-5, 86, 20, 86, 55, 94, 105, 92), "20345c 0c1428 06080e", 0.4)
    for x, height in ((12, 1050), (20, 620), (6, 720), (90, 400)):
        scene.leaf(spot(x, 104), -1j * height, "2e5850 10262a 080c10 06070a", 0.2)
    for x in (32, 37, 45, 66, 73):
        stalk = curve(x, 104, x + 1, 94, x + rng.uniform(-7, 7), rng.uniform(86, 93))
        scene.line(stalk, 10, "b09040 fbe9a0")
        scene.leaf(stalk[-4], 55 * np.exp(1j * np.angle(stalk[-1] - stalk[-4])), "fff8d0 f0c040")
    return scene
