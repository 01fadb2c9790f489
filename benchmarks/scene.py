"""The scene model's overlap with labels, and its time: `python benchmarks/scene.py PHOTOS LABELS`.

LABELS holds palette pictures, in which 1 is a person, 2 an animal and 3 the sky. Every second one counts, from the
second; the others were trained on.
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import torch
from common import example, seconds, table
from PIL import Image

from comfy_wct import brush, load_style, select
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.scene.scene import Scene
from comfy_wct.wct_core.steps.pixels import Pixels


def overlaps(photos: Path, labels: Path) -> None:
    engine, both, either = Engine.on("cpu"), Counter[str](), Counter[str]()
    for path in sorted(labels.glob("*.png"))[1::2]:
        truth, photo = np.array(Image.open(path)), Image.open(photos / f"{path.stem}.jpg").convert("RGB")
        beings = np.isin(truth, (1, 2))
        upright = {"people": truth == 1, "animals": truth == 2, "sky": truth == 3}
        upright |= {"subject": beings} if beings.mean() > 0.02 else {}
        for turns, wanted in enumerate((upright, {"people": truth == 1})):
            pixels = Pixels(torch.from_numpy(np.rot90(np.array(photo), turns).copy())[None])
            scene = Scene.of(rgb := pixels.rgb(engine), engine)
            for name, right in wanted.items():
                found = np.rot90(engine.keep(scene.mask(scene.found(name), rgb)).read_all()[0, 0] > 0.5, -turns)
                both[name + ", on their side" * turns] += (found & right).sum()
                either[name + ", on their side" * turns] += (found | right).sum()
    table(["Of all pixels together", *both], [["Overlap", *(f"{both[name] / either[name]:.3f}" for name in both)]])


def times() -> None:
    style, rows = load_style("thick-oil"), []
    for name in ("astronaut", "coffee"):
        photo = example(name, (1024, 1024))
        works = partial(select, photo), partial(brush, photo, style, faces=0, skin=0), partial(brush, photo, style)
        rounds = [[seconds(each, 1, warm=False) for each in works] for _ in range(8)]  # in turns, as a machine drifts
        rows.append([name, *(f"{each:.2f} s" for each in np.median(rounds[1:], 0))])
    table(["1024x1024", "select", "brush, without faces and skin", "brush"], rows)


if __name__ == "__main__":
    overlaps(*map(Path, sys.argv[1:3]))
    times()
