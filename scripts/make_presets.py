"""Remakes the presets: `python scripts/make_presets.py FOLDER`, where FOLDER has a picture of each work below."""

import sys
from dataclasses import replace
from pathlib import Path

import comfy_wct

PRESETS = Path(__file__).resolve().parents[1] / "weights" / "styles"
SIDE = 512  # about the scale of the paintings that the model was trained on
# preset: a word in the picture's file name
WORKS = {
    "blue-horses": "blue_horses",
    "calanque": "calanque",
    "composition": "composition_vii",
    "engraving": "engraving",
    "great-wave": "great_wave",
    "mosaic": "mosaic",
    "senecio": "senecio",
    "starry-night": "starry_night",
    "the-kiss": "the_kiss",
    "the-scream": "the_scream",
    "udnie": "udnie",
    "water-lilies": "water_lilies",
}

if __name__ == "__main__":
    for name, word in WORKS.items():
        style = comfy_wct.load_style(next(Path(sys.argv[1]).glob(f"*{word}*")), max_size=SIDE, precision="float32")
        comfy_wct.save_style(replace(style, name=name), PRESETS / f"{name}.safetensors", pictures=False)
