"""Remakes the nodes' help pages from their declarations: `python scripts/make_help.py`."""

from pathlib import Path

from comfy_wct import NODE_CLASS_MAPPINGS

PAGES = Path(__file__).resolve().parents[1] / "web" / "docs"
MANY = "The templates `4-folder` and `6-video` paint many at once."
ADVICE = {
    "WCTBrush": f"Connect a photo, and a Load Style or a painting. Try things out with `effort` at draft. {MANY}",
    "WCTPaint": f"Connect a photo, and a Load Style or a painting. For a face, connect its mask to `faithful`. {MANY}",
    "WCTStylize": f"Connect a photo, and a Load Style or a second picture. One style serves a whole batch. {MANY}",
    "WCTSheet": "With no style named, it shows all that need no download. Each takes a few seconds on a CPU.",
    "WCTSelect": "Connect it to `mask` or `faithful` of Brush, Paint or Stylize. The template `3-portrait` has one.",
    "WCTPropagate": "Paint a frame in any way, and connect it to `keys`. The template `7-keyframes` shows how.",
    "WCTEvenSides": "Put it before Create Video. Frames whose sides are even pass as they are.",
    "WCTLoadFolder": "**Upload a folder** copies one into ComfyUI. A bad file is named, and the others go on.",
    "WCTSaveFolder": "Connect a print straight from Brush, to keep its DPI. Where a photo was taken is left out.",
    "WCTColorLatent": "Use it before a sampler, or between two. Methods other than `adain` can distort faces.",
    "WCTTexture": "The same seed and size always give the same texture.",
    "WCTLoadModel": "Put a model folder in `models/wct/` and refresh. A style needs its picture to fit another model.",
    "WCTEncode": "Wire Encode, Whiten, Color and Decode in a row. Rows at levels 4, 3, 2, 1 are the paper's cascade.",
    "WCTWhiten": "It costs almost nothing: the map is applied together with Color's. To bypass it, bypass Color too.",
    "WCTColor": "The features must come from Whiten. The gain is capped, so flat pictures stay flat.",
    "WCTDescend": "Put it between one level's Color and the next level's Whiten, in place of Decode and Encode.",
    "WCTDecode": "Whitened features are shown with their own mean and a uniform spread, which the decoder can draw.",
    "WCTSketch": "Rows of Encode, Whiten, Color, Match and Refine paint it, as `more/paint-in-steps.json` shows.",
    "WCTMatch": "After Sketch, each row paints one pass. From a plain picture, one row does, and needs a `style`.",
    "WCTRefine": "A few steps join the pieces of a painting. A plain picture needs its `content` and a `style` too.",
    "WCTLoadStyle": "Enlarge the node to see the grid, which you can search. It marks what is not downloaded.",
    "WCTAnalyzeStyle": "The result is cached, so changing anything downstream does not analyse the picture again.",
    "WCTBlendStyles": "A weight of 0 leaves a style out. A blend that is blended again counts as its parts.",
    "WCTSaveStyle": "If the name is taken by another style, a number is added.",
    "WCTScore": "Scores compare methods on one pair at one level. They mean nothing across pairs, levels or models.",
    "WCTCompare": "The picture is reduced to 512 pixels for the sheet.",
    "WCTViewFeatures": "Red is positive and blue negative. After whitening only the diagonal is left.",
}


def page(name: str) -> str:
    node = NODE_CLASS_MAPPINGS[name]
    lines = [
        f"# WCT {node.TITLE}",
        "",
        node.DESCRIPTION,
        "",
        ADVICE[name],
        "",
        "| Input | Default | Meaning |",
        "|---|---|---|",
    ]
    for group in ("required", "optional"):
        for input, (_, options) in node.INPUT_TYPES()[group].items():
            default = options.get("default", group)
            lines.append(f"| `{input}` | {'empty' if default == '' else str(default).lower()} | {options['tooltip']} |")
    if node.OUTPUTS:
        lines += [
            "",
            "| Output | Meaning |",
            "|---|---|",
            *(f"| `{output}` | {tooltip} |" for _, output, tooltip in node.OUTPUTS),
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in NODE_CLASS_MAPPINGS:
        (PAGES / f"{name}.md").write_text(page(name), encoding="utf-8")
