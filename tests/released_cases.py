"""What is pinned of a release: calls whose pictures must not change, and its Python and command-line surface.

Changing a number in strokes/tuning.py by a third fails a pin, except for DEEPEST_FRAME, LEAST_SHRINKING, REFINING_GAIN,
a higher top of WRITING, a lower WORTHWHILE, and the first pass's `samples`. The `free` and `faithful` of that pass and
of FINER have no effect. Of the single numbers in brush_tuning.py, lowering SLACK, FARTHEST, UNFADED, HUES, FAINTEST,
FACE_CALM, FACE_FORMS or FEATURE_FORMS by a third goes unnoticed.
"""

import argparse
import inspect
from pathlib import Path

import numpy as np
import torch
from helpers import EXACT, EXAMPLES, example
from PIL import Image

import comfy_wct
from comfy_wct.headless.arguments import parser
from comfy_wct.wct_core.basics.checks import SELECTIONS

RELEASED = Path(__file__).resolve().parent / "released"
PHOTO, PAINTING = RELEASED / "photo.png", RELEASED / "painting.png"
SITTER = EXAMPLES / "wct-astronaut.png"
RAMP = torch.linspace(-0.5, 1.5, 24).clamp(0, 1).expand(16, 24)


def stylized(style=PAINTING, content=PHOTO, **options):
    return lambda: comfy_wct.stylize(content, style, **options, **EXACT)


def pixels(size=None):
    image = Image.open(PHOTO)
    return torch.from_numpy(np.array(image.resize(size, Image.Resampling.NEAREST) if size else image))


def clip(statistics):
    frames = torch.stack([pixels()[:, start : start + 32] for start in (0, 32, 64)])
    return torch.cat(list(stylized("udnie", frames, statistics=statistics)()), 1)


def translucent(**options):
    alpha = torch.linspace(-100, 400, 96).clamp(0, 255).byte().expand(64, 96)[..., None]
    return stylized(content=torch.cat([pixels(), alpha], -1), **options)()


PICTURES = {
    "default": stylized(),
    "preset": stylized("starry-night"),
    "old-mosaic": stylized("mosaic", seed=7, grain=0.5),
    **{method: stylized(method=method) for method in ("zca-std", "cholesky", "optimal", "adain")},
    # At deep levels, rounding reorders their nearly equal axes, so that no two processors agree.
    **{method: stylized(method=method, levels="1,0") for method in ("pca", "pca-std")},
    "strength": stylized(strength=0.4),
    "levels": stylized(levels="1,3,3,0", level_strengths="1,0.5,1,0.7"),
    "cascade": stylized(chain="cascade"),
    "cascade-masked-broad": stylized(chain="cascade", mask=RAMP, stroke_size=1.5),
    "broad": stylized(stroke_size=2),
    "fine": stylized(stroke_size=0.5),
    "keep-colors": stylized(keep_colors=True),
    "photo": stylized(photo=True),
    "photo-cascade-masked": stylized(photo=True, chain="cascade", mask=RAMP, keep_colors=True),
    "style-mask": stylized(style_mask=RAMP),
    "regions": stylized(mask=RAMP.T, regions=[(RAMP, "great-wave")]),
    "alpha": translucent,
    "alpha-cascade": lambda: translucent(chain="cascade", mask=RAMP.T),
    "pooled": lambda: clip("pooled"),
    "one-frame": lambda: clip(1),
    "large": lambda: stylized("udnie", pixels((1536, 1024)))()[5::16, 5::16],
    "large-style": lambda: stylized(pixels((1536, 1024)), stroke_size=0)(),
    "blend": lambda: stylized(comfy_wct.blend_styles([PAINTING, "engraving"], [1, 2], **EXACT))(),
    "texture": lambda: comfy_wct.texture(PAINTING, 64, 48, seed=3, **EXACT),
    "texture-large-style": lambda: comfy_wct.texture(pixels((1536, 1024)), 32, 32, stroke_size=0, **EXACT),
}


def painted(style=PAINTING, **options):
    return lambda: comfy_wct.paint(PHOTO, style, **options, **EXACT)


def panned(call):
    frames = torch.stack([pixels()[:, start : start + 64] for start in (0, 3, 6)])
    return call(frames, PAINTING, motion=True, **EXACT)[-1]


LATER = RELEASED / "1.1.0"
LATER_PICTURES = {
    "amounts": stylized(opacity=0.7, color_amount=0.4, style_scale=1.5),
    "faint": stylized(strength=0.1),
    "inverted-feathered": stylized(mask=RAMP, invert_mask=True, feather=10),
    "within": stylized(regions=[(RAMP, None, {"strength": 0.4})]),
    "statistics": stylized(statistics=PAINTING, levels="1,0"),
    "seamless": lambda: comfy_wct.texture(PAINTING, 64, 48, seamless=True, **EXACT),
}
# Rounding can tip a choice between two pieces or two flows, so these hold as a whole, and not in every pixel.
PAINTINGS = {
    "paint": painted(),
    "paint-preset": painted("night-swirls", abstraction=0.6, faithful=RAMP, refine=0),
    "motion": lambda: panned(comfy_wct.stylize),
}
LATER_BATCH = "--style", "udnie", "--opacity", 0.8, "--statistics", PAINTING, "--precision", "float32"


def seeded(photo, style, way=comfy_wct.paint, **options):
    """The painting with each of four seeds, as they are asked for. Every seventh pixel keeps a pin small."""
    style = comfy_wct.load_style(style, **EXACT)
    for seed in (1, 2, 3, 4):
        yield way(photo, style, seed=seed, **options, **EXACT)[-1:, 3::7, 3::7]


def square(name):
    """A smaller atlas has too few places at the coarsest pass to settle its index, which rounding then does. A photo
    of less than 0.7 times its area would make it smaller too.
    """
    return example(name, (256, 256))


def blended():
    style = comfy_wct.blend_styles([square("brushwork"), example("coffee", (256, 160))], [2, 1], **EXACT)
    return seeded(square("cat"), style, mask=RAMP, feather=5, faithful=RAMP.T, strength=0.7, abstraction=0.1)


def pale_scan():
    scan = torch.full((1, 304, 304, 3), 0.97)
    scan[:, 24:-24, 24:-24] = 0.7 + 0.25 * square("brushwork")
    return seeded(square("coffee"), scan, abstraction=0.9, method="optimal")


def enlarged():
    """Its finest detail comes from the style's own pixels, and then from finer brushwork."""
    return seeded(example("astronaut", (400, 400)), example("brushwork", (368, 368)), stroke_size=2, style_scale=0.7)


def moving():
    scene = example("coffee", (252, 200))
    frames = torch.cat([scene[:, :, start : start + 240] for start in (0, 4, 8, 12)])
    return seeded(frames, square("brushwork"), motion=True, refine=0)


SEEDED_PAINTINGS = {  # a pin holds the four, one below the other
    "refined": lambda: seeded(square("cat"), square("brushwork"), refine=2),  # more steps would spread rounding
    "every-colour": lambda: seeded(square("cat"), square("astronaut"), abstraction=0.5, refine=0),
    "masked-blend": blended,
    "pale-scan": pale_scan,
    "print-size": enlarged,
    "painted-motion": moving,
}


THIRD = RELEASED / "1.2.0"
PATCH = torch.nn.functional.pad(torch.ones(6, 6), (7, 3, 3, 7))
FACE = example("astronaut", (640, 640))[:, 40:264, 170:394]
THIRD_PICTURES = {
    "wrapped": stylized(wrap="both"),
    "selections": lambda: torch.cat(
        [torch.from_numpy(np.array(comfy_wct.select(SITTER, what, device="cpu")))[::4, ::4] for what in SELECTIONS], 1
    ),
}
THIRD_BATCH = "--style", "thick-oil", "--effort", "draft", "--mask", "subject", "--wrap", "x", "--precision", "float32"


def brushed(photo, style=None, **options):
    return lambda: seeded(photo, square("brushwork") if style is None else style, comfy_wct.brush, **options)


def propagated():
    scene, paint = example("coffee", (252, 200)), example("brushwork", (252, 200))
    frames, painted = (torch.cat([x[:, :, n : n + 220] for n in range(0, 32, 4)]) for x in (scene, (scene + paint) / 2))
    return comfy_wct.propagate(frames, {0: painted[:1], 7: painted[7:].flip(3)}, **EXACT)[2:6, ::2, ::2].flatten(0, 1)


THIRD_PAINTINGS = {"propagated": lambda: propagated().mul(255).round()}
THIRD_SEEDED = {
    "brushed": brushed(square("coffee")),
    "brushed-draft": brushed(square("coffee"), square("astronaut"), effort="draft", abstraction=0.8, faithful=RAMP),
    "brushed-fine": brushed(square("cat"), effort="fine", faces=0, skin=0, color_amount=0.6, strength=0.8),
    "brushed-sitter": brushed(square("astronaut")),
    "brushed-draft-face": brushed(FACE, square("astronaut").flip(3), effort="draft", abstraction=1, faces=1, skin=1),
    "brushed-draft-dark-face": brushed(FACE.square() * 0.7, effort="draft", abstraction=0.9),
    "brushed-large": brushed(example("astronaut", (400, 400)), stroke_size=1.5, wrap="x"),
    "brushed-onto": brushed(square("coffee"), onto=square("coffee").flip(3), mask=PATCH),
    "painted-onto": lambda: seeded(
        square("cat"), square("brushwork"), onto=square("cat").flip(3), mask=PATCH, wrap="y"
    ),
}


def inputs():
    """Each node's inputs and outputs, in order."""
    return {
        name: {group: list(each) for group, each in node.INPUT_TYPES().items()} | {"outputs": list(node.RETURN_TYPES)}
        for name, node in comfy_wct.NODE_CLASS_MAPPINGS.items()
    }


def signatures():
    """Each public function's parameters, as [kind, default]."""
    functions = {name: getattr(comfy_wct, name) for name in comfy_wct.__all__}
    return {
        name: {key: [each.kind.name, repr(each.default)] for key, each in inspect.signature(value).parameters.items()}
        for name, value in functions.items()
        if inspect.isfunction(value)
    }


def flags(command=None, name="wct"):
    """Each command's flags and positional arguments, as [number of values, default, required]."""
    found = {name: {}}
    for action in (command or parser())._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, inner in action.choices.items():
                found |= flags(inner, f"{name} {word}")
        for flag in action.option_strings or [action.dest]:
            found[name][flag] = [action.nargs, repr(action.default), action.required]
    return found


def widgets():
    """Each node's inputs, as their type or choices, and their default and range."""
    return {
        name: {
            key: [kind, *(options.get(limit) for limit in ("default", "min", "max"))]
            for group in ("required", "optional")
            for key, (kind, options) in node.INPUT_TYPES()[group].items()
        }
        for name, node in comfy_wct.NODE_CLASS_MAPPINGS.items()
    }
