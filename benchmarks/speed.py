"""Speed in memory: `python benchmarks/speed.py`. Each size runs in a process of its own, for its peak memory."""

import argparse
import cProfile
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any

import torch
from common import example, measured, photo, seconds, table
from plain_vgg import PlainCascade
from torch.utils.flop_counter import FlopCounterMode

import comfy_wct
from comfy_wct.wct_core.api.inputs import style_of
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.images.picture import as_float, from_image
from comfy_wct.wct_core.painter.atlas import Atlas
from comfy_wct.wct_core.painter.bank import Bank
from comfy_wct.wct_core.painter.lay import laid
from comfy_wct.wct_core.painter.loop import Painter
from comfy_wct.wct_core.painter.match import matched
from comfy_wct.wct_core.pipeline.ways.brush import BrushLoop

STYLE_SIDE = 512
SYSTEMS = "plain", "brush", "brush, draft", "brush, fine", "paint", "stylize"
STAGES: dict[str, tuple[Any, ...]] = {
    "The style: moments, atlas and banks": (style_of, Atlas.__init__, Bank.__init__),
    "Sketch": (BrushLoop.sketch,),
    "Search": (matched,),
    "Laying the pieces": (laid,),
    "Descent": (Painter.refine,),
}


def one(system: str, side: int) -> None:
    content, style = photo(side, side), example("brushwork", (STYLE_SIDE, STYLE_SIDE))
    if system == "plain":
        plain = PlainCascade(Engine.on().device)
        plain(photo(64, 64), photo(64, 64))
        print(json.dumps([seconds(lambda: plain(content, style), 1, warm=False)]))
    else:
        name, _, effort = system.partition(", ")
        way, rounds = partial(getattr(comfy_wct, name), **{"effort": effort} if effort else {}), 1 if side > 1024 else 3
        forms = style, comfy_wct.load_style(style)
        print(json.dumps([seconds(partial(way, content, form, stroke_size=0), rounds) for form in forms]))


def sizes(sides: list[int], largest_plain: int) -> Iterator[list[str]]:
    for side in sides:
        baseline = 0.0
        for system in SYSTEMS[side > largest_plain :]:
            _, memory, output = measured([sys.executable, __file__, "--one", system, side])
            first, *again = json.loads(output)
            baseline = baseline if again else first
            faster = f"{baseline / first:.0f}" if baseline else ""
            name = re.sub(r"^\w+", r"`\g<0>`", system) if again else "Plain VGG-19"
            yield [
                f"{side}x{side}",
                name,
                f"{first:.2f} s",
                f"{again[0]:.2f} s" if again else "",
                f"{memory:.0f} MB",
                faster,
            ]


def painting_stages(way: str) -> Iterator[list[str]]:
    """Of one call, from the time spent below the function that does each."""
    call = partial(getattr(comfy_wct, way), photo(1024, 1024), example("brushwork", (STYLE_SIDE, STYLE_SIDE)))
    call()
    with cProfile.Profile() as profile:
        call()
    times = {each.code: each.totaltime for each in profile.getstats()}
    spent = {name: sum(times[each.__code__] for each in functions) for name, functions in STAGES.items()}
    spent["The rest"] = (whole := max(times.values())) - sum(spent.values())
    yield from ([name, f"{value:.2f}", f"{value / whole:.0%}"] for name, value in spent.items())


def share_of_peak(engine: Engine) -> list[str]:
    """Counts convolutions and matrix products. The peak is what a large product reaches in the same precision."""
    call = partial(comfy_wct.brush, photo(1024, 1024), example("brushwork", (STYLE_SIDE, STYLE_SIDE)))
    with FlopCounterMode(display=False) as counter:
        call()
    matrix = torch.rand(2048, 2048, dtype=engine.dtype, device=engine.device)
    peak, work = 2 * 2048**3 / seconds(lambda: float((matrix @ matrix)[0, 0])), counter.get_total_flops()
    rate = work / seconds(call, 2, warm=False)
    return [f"{work / 1e9:.0f} GFLOP", f"{rate / 1e9:.0f}", f"{rate / peak:.0%} of {peak / 1e9:.0f}"]


def portrait() -> list[str]:
    """The medians of five turns each, since a shared machine's speed drifts."""
    style, photos = (
        example("brushwork", (STYLE_SIDE, STYLE_SIDE)),
        [example(x, (1024, 1024)) for x in ("coffee", "astronaut")],
    )
    turns = [[seconds(partial(comfy_wct.brush, each, style), 1, warm=False) for each in photos] for _ in range(5)]
    scene, sitter = map(median, zip(*turns, strict=True))
    return [f"{scene:.2f} s", f"{sitter:.2f} s", f"{sitter / scene:.2f}"]


def stages() -> Iterator[list[str]]:
    """The single-pass graph of small nodes, node by node, and then beside the one node."""
    nodes: dict[str, Callable[..., Any]] = {
        name[3:]: kind().run for name, kind in comfy_wct.NODE_CLASS_MAPPINGS.items()
    }
    content, style = as_float(from_image(photo(1024, 1024))), comfy_wct.load_style("starry-night")
    times: dict[str, list[float]] = {}

    def timed(label: str, *arguments: Any) -> Any:
        start = time.perf_counter()
        result = nodes[label.split()[0]](*arguments)[0]
        times.setdefault(label, []).append(time.perf_counter() - start)
        return result

    for _ in range(8):
        features = timed("Encode to level 4", content, 4)
        for level in (4, 3, 2, 1):
            features = timed(f"Color {level}", timed(f"Whiten {level}", features), style)
            features = timed(f"Descend from {level}" if level > 1 else "Decode", features)
        timed("Stylize", content, style)
    medians = {label: median(each) for label, each in times.items()}
    whole = medians.pop("Stylize")
    for kind in ("Encode", "Whiten", "Color", "Descend", "Decode"):
        yield [kind, " + ".join(f"{value / whole:.0%}" for label, value in medians.items() if label.startswith(kind))]
    yield ["The graph in all", f"{sum(medians.values()) / whole:.0%}"]


def batch(side: int) -> list[str]:
    style, frames = comfy_wct.load_style("starry-night"), from_image(photo(side, side)).repeat(16, 1, 1, 1)
    alone = seconds(lambda: [comfy_wct.stylize(frame, style) for frame in frames], 3)
    return [f"{side}x{side}", f"{16 / alone:.0f}", f"{16 / seconds(lambda: comfy_wct.stylize(frames, style), 3):.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[1024])
    parser.add_argument("--largest-plain", type=int, default=1024, help="the baseline is slow, and hungry")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        one(arguments.one[0], int(arguments.one[1]))
        sys.exit()
    engine = Engine.on()
    print(f"torch {torch.__version__}, {engine.device}, {engine.dtype}, {torch.get_num_threads()} threads")
    columns = ["Content", "Way", "Time", "With the style loaded", "Peak memory", "Times faster"]
    table(columns, sizes(arguments.sides, arguments.largest_plain))
    for way in ("brush", "paint"):
        table([f"Stage of `{way}`", "Seconds", "Share"], painting_stages(way))
    table(["`brush`", "GFLOP a second", "Of a large matrix product"], [share_of_peak(engine)])
    table(["`brush`, a scene", "A portrait", "Ratio"], [portrait()])
    table(["Node", "Share of the Stylize node's time, deepest level first"], stages())
    table(["16 frames of", "A second, one by one", "A second, as a batch"], map(batch, (64, 256)))
