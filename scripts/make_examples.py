"""Remakes the example pictures: `python scripts/make_examples.py`, with scikit-image installed."""

from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from comfy_wct import brush

EXAMPLES = Path(__file__).resolve().parents[1] / "samples"
SIDE, OVERSAMPLING = 512, 3
PALETTE = ("#14213d", "#1d4e89", "#00a6a6", "#f7ecd0", "#fcbf49", "#f77f00", "#c1272d")


def smooth_noise(rng: np.random.RandomState, cells: int) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal((cells, cells)).astype(np.float32))
    return np.array(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def brushwork(seed: int = 3, strokes: int = 5200) -> Image.Image:
    """Outlined dabs of paint that follow a swirling flow."""
    rng = np.random.RandomState(seed)
    flow, tone = 1.6 * smooth_noise(rng, 6), smooth_noise(rng, 5)
    canvas = Image.new("RGB", (SIDE * OVERSAMPLING,) * 2, PALETTE[0])
    draw = ImageDraw.Draw(canvas)
    for _ in range(strokes):
        points = [rng.uniform(-10, SIDE + 10, 2)]
        for _ in range(rng.randint(5, 14)):
            angle = flow[tuple(points[-1].clip(0, SIDE - 1).astype(int))]
            points.append(points[-1] + 2.5 * np.array([np.cos(angle), np.sin(angle)]))
        place = 3 + 1.7 * tone[tuple(points[0].clip(0, SIDE - 1).astype(int))] + rng.normal(0, 0.6)
        colour = np.array(Image.new("RGB", (1, 1), PALETTE[int(np.clip(round(place), 0, 6))]))[0, 0] * rng.uniform(
            0.8, 1.1
        )
        path, width = [tuple(point * OVERSAMPLING) for point in points], rng.randint(10, 22)
        for shade, thickness in ((0.55, width + 4), (1.0, width), (1.12, width // 4)):
            draw.line(path, tuple((colour * shade).clip(0, 255).astype(int)), thickness, joint="curve")
    return canvas.resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def portrait_mask() -> Image.Image:
    """A soft outline of the astronaut. It is saved as RGB, since newer ComfyUI releases read grey files inexactly."""
    mask = Image.new("L", (512, 512))
    draw = ImageDraw.Draw(mask)
    draw.ellipse((148, 10, 306, 196), fill=255)
    draw.polygon([(165, 185), (285, 185), (345, 245), (365, 340), (300, 512), (0, 512), (5, 330), (45, 245)], fill=255)
    return mask.filter(ImageFilter.GaussianBlur(7))


def with_mask(photo: Image.Image, mask: Image.Image) -> Image.Image:
    """As ComfyUI's mask editor saves it: transparent where the mask is white."""
    photo.putalpha(ImageOps.invert(mask))
    return photo


def write_pan(photo: Image.Image, path: Path, frames: int = 48, size: tuple[int, int] = (480, 320)) -> None:
    """Two seconds in which the camera drifts across a photo, and closes in."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 24, {"crf": "22"})
        stream.width, stream.height = size
        for share in np.linspace(0, 1, frames):
            width, left, top = 480 - 60 * share, 20 + 110 * share, 60 - 50 * share
            view = photo.resize(size, Image.Resampling.LANCZOS, (left, top, left + width, top + width * 2 / 3))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.array(view), "rgb24")))
        file.mux(stream.encode())


if __name__ == "__main__":
    import skimage.data

    for name, pixels in (
        ("astronaut", skimage.data.astronaut()),
        ("cat", skimage.data.chelsea()),
        ("coffee", skimage.data.coffee()),
    ):
        Image.fromarray(pixels).save(EXAMPLES / f"wct-{name}.png", optimize=True)
    brushwork().save(EXAMPLES / "wct-brushwork.png", optimize=True)
    portrait_mask().convert("RGB").save(EXAMPLES / "wct-astronaut-mask.png", optimize=True)
    with_mask(Image.open(EXAMPLES / "wct-astronaut.png"), portrait_mask()).save(EXAMPLES / "wct-astronaut-masked.png")
    patch, painting = Image.new("L", (600, 400)), brush(EXAMPLES / "wct-coffee.png", "thick-oil")
    ImageDraw.Draw(patch).ellipse((440, 30, 580, 170), 255)
    with_mask(painting, patch).save(EXAMPLES / "wct-coffee-painted.png", optimize=True)
    write_pan(Image.open(EXAMPLES / "wct-coffee.png"), EXAMPLES / "wct-coffee.mp4")
