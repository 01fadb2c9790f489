"""Step 4 of the scene model's recipe: `python scripts/scene/blend.py FIRST TUNED MODEL`.

Fine-tuning forgets a little of what the first model knew. Going part of the way back to its weights restores that.
"""

import argparse
from pathlib import Path

from describe import first_model
from safetensors.torch import save_file

from comfy_wct.wct_core.scene.network import MAPS, packed

TUNED = 0.9  # its share
# Added to logits, since the model leaves out more than it adds.
BOLDER = {"people": 0.5, "animals": 0.5, "sky": 0.3, "faces": 0.4, "hair": 0.5, "clothes": 0.9, "lettering": 0.8}


def blend(first: Path, tuned: Path, model: Path) -> None:
    old, new, added = first_model(first).state_dict(), first_model(tuned).state_dict(), MAPS.index("hair")
    for name in ("ups.3.weight", "ups.3.bias"):
        old[name][added:] = new[name][added:]
    weights = {name: old[name].lerp(new[name], TUNED) for name in new}
    for name, more in BOLDER.items():
        weights["ups.3.bias"][MAPS.index(name)] += more
    save_file(packed(weights), model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("first", "tuned", "model"):
        parser.add_argument(name, type=Path)
    blend(**vars(parser.parse_args()))
