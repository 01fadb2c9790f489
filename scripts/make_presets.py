"""Remakes the presets: `python scripts/make_presets.py FOLDER`, where FOLDER has a picture of each work below."""

import sys
from dataclasses import replace
from pathlib import Path

import comfy_wct

PRESETS = Path(__file__).resolve().parents[1] / "weights" / "styles"
# preset: (a word in the picture's file name, the long side at which its strokes suit a one-megapixel photo)
WORKS = {
    "blue-horses": ("blue_horses", 512),
    "calanque": ("calanque", 640),
    "composition": ("composition_vii", 640),
    "engraving": ("engraving", 640),
    "great-wave": ("great_wave", 640),
    "mosaic": ("mosaic", 768),
    "senecio": ("senecio", 512),
    "starry-night": ("starry_night", 640),
    "the-kiss": ("the_kiss", 768),
    "the-scream": ("the_scream", 640),
    "udnie": ("udnie", 512),
    "water-lilies": ("water_lilies", 640),
}

if __name__ == "__main__":
    for name, (word, side) in WORKS.items():
        style = comfy_wct.load_style(next(Path(sys.argv[1]).glob(f"*{word}*")), max_size=side, precision="float32")
        comfy_wct.save_style(replace(style, name=name), PRESETS / f"{name}.safetensors", pictures=False)
