"""Step 1 of the face decoder's recipe: `python scripts/scene/gather.py DATA WORK`, in an environment with MediaPipe.

DATA holds the pictures in a folder for each of KINDS, COCO's labels/, and MediaPipe's canonical_face_model.obj.
WORK/KIND/NAME.webp gets each picture, and NAME.npy its faces' meshes. Pictures that are for judging are left out.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from heads import Heads, about
from PIL import Image

# The side of a square with a picture's area, and WebP's quality.
KINDS = {"portraits": (288, 65), "paintings": (384, 60), "animals": (320, 55), "photos": (384, 50)}
JUDGED = {"labels": np.s_[1::2], "portraits": np.s_[::16], "animals": np.s_[::12]}
CLOSE_UP, LEAST_FACE, PRECISION = 288, 45, 8


def keep(picture: Image.Image, meshes: list[np.ndarray], path: Path, side: int, quality: int) -> None:
    zoom = min(1, side / (picture.width * picture.height) ** 0.5)
    small = picture.resize((round(picture.width * zoom), round(picture.height * zoom)), Image.Resampling.LANCZOS)
    small.save(path.with_suffix(".webp"), quality=quality)
    if meshes:
        meshes = [each * small.size / picture.size for each in meshes]
        np.save(path.with_suffix(".npy"), (PRECISION * np.stack(meshes)).round().astype(np.int16))


def gather(data: Path, work: Path) -> None:
    heads = Heads()
    judged = set(Path(__file__).with_name("left_out.txt").read_text().split())
    judged |= {path.stem for kind, every in JUDGED.items() for path in sorted(data.glob(f"{kind}/*"))[every]}
    for kind, (side, quality) in KINDS.items():
        (work / kind).mkdir(parents=True, exist_ok=True)
        for path in sorted(each for each in data.glob(f"{kind}/*.jpg") if each.stem not in judged):
            picture, target = Image.open(path).convert("RGB"), work / kind / path.name
            picture.thumbnail((640, 640) if kind == "portraits" else (1200, 1200))
            meshes = [] if kind == "animals" else heads.meshes(np.array(picture), kind == "portraits")
            keep(picture, meshes, target, side, quality)
            # Painted faces are few, so those of a large reproduction are kept at their own size too.
            for number, mesh in enumerate(meshes[:3] if kind == "paintings" and max(picture.size) > 600 else ()):
                x, y, reach = about(mesh, 1.5)
                if 1.5 * LEAST_FACE < reach < min(picture.size) / 2:
                    box = np.clip([x - reach, y - reach, x + reach, y + reach], 0, picture.size * 2).astype(int)
                    near = [each - box[:2] for each in meshes if np.abs(each - (x, y)).min() < reach]
                    keep(picture.crop(tuple(box)), near, target.with_stem(f"{path.stem}+{number}"), CLOSE_UP, 75)
    shutil.copyfile(data / "canonical_face_model.obj", work / "face.obj")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path)
    gather(**vars(parser.parse_args()))
