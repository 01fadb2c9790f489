"""Speed in memory: `python benchmarks/speed.py`. Each size runs in a process of its own, for its peak memory."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from common import example, measured, photo, seconds, table
from plain_vgg import PlainCascade

import comfy_wct
from comfy_wct.wct_core.engine.engine import Engine
from comfy_wct.wct_core.images.picture import as_float, from_image
from comfy_wct.wct_core.model.architecture import OPS, POOLS, stride
from comfy_wct.wct_core.model.network import Block

STYLE_SIDE = 512


def operations(content_pixels: int, style_pixels: int) -> float:
    """The multiplications and additions that the bundled model's convolutions and covariances carry out."""
    model, total = comfy_wct.load_model(), 0.0
    for name, block in model.network.named_modules():
        if isinstance(block, Block):
            encoding, level = name.startswith("encoder"), int(name[-1])
            positions = (content_pixels + encoding * style_pixels) / stride(level - encoding) ** 2
            for unit in block.units():
                positions *= OPS[unit.layer.op][1] ** 2
                if unit.layer.op not in POOLS:
                    total += 2 * positions * unit.weight.numel() * (4 / 9 if unit.layer.op == "upsample-conv" else 1)
    return total + sum(
        2 * (content_pixels + style_pixels) * (model.architecture.channels(n) / stride(n)) ** 2 for n in model.levels
    )


def arithmetic_peak(engine: Engine) -> float:
    """Operations a second in the better of a large matrix product and a wide convolution."""
    square = torch.randn(2048, 2048).to(engine.device, engine.dtype)
    x, weight = (
        torch.randn(*shape).to(square).contiguous(memory_format=torch.channels_last)
        for shape in ((1, 128, 130, 130), (128, 128, 3, 3))
    )
    product = 2 * square.numel() * len(square) / seconds(lambda: float((square @ square)[0, 0]))
    return max(product, 2 * 128**2 * weight.numel() / seconds(lambda: float(torch.conv2d(x, weight)[0, 0, 0, 0]), 9))


def one(system: str, side: int) -> None:
    content, style = photo(side, side), example("brushwork", (STYLE_SIDE, STYLE_SIDE))
    if system == "plain":
        plain = PlainCascade(Engine.on().device)
        plain(photo(64, 64), photo(64, 64))
        print(json.dumps([seconds(lambda: plain(content, style), 1, warm=False)]))
    else:
        forms = style, comfy_wct.load_style(style)
        print(json.dumps([seconds(partial(comfy_wct.stylize, content, form, stroke_size=0)) for form in forms]))


def sizes(sides: list[int], largest_plain: int, peak: float) -> Iterator[list[str]]:
    for side in sides:
        _, memory, output = measured([sys.executable, __file__, "--one", "ours", side])
        ours, cached = json.loads(output)
        row = [
            f"{side}x{side}",
            f"{ours:.3f} s",
            f"{cached:.3f} s",
            f"{memory:.0f} MB",
            f"{operations(side**2, STYLE_SIDE**2) / ours / peak:.0%}",
        ]
        if side > largest_plain:
            yield [*row, "", "", ""]
            continue
        _, memory, output = measured([sys.executable, __file__, "--one", "plain", side])
        yield [*row, f"{json.loads(output)[0]:.1f} s", f"{memory:.0f} MB", f"{json.loads(output)[0] / ours:.0f}"]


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
    medians = {label: sorted(each)[len(each) // 2] for label, each in times.items()}
    whole = medians.pop("Stylize")
    for kind in ("Encode", "Whiten", "Color", "Descend", "Decode"):
        yield [kind, " + ".join(f"{1000 * value:.0f}" for label, value in medians.items() if label.startswith(kind))]
    yield ["The graph in all", f"{1000 * sum(medians.values()):.0f}"]
    yield ["The Stylize node", f"{1000 * whole:.0f}"]


def batch(side: int) -> list[str]:
    style, frames = comfy_wct.load_style("starry-night"), from_image(photo(side, side)).repeat(16, 1, 1, 1)
    alone = seconds(lambda: [comfy_wct.stylize(frame, style) for frame in frames], 3)
    return [f"{side}x{side}", f"{16 / alone:.0f}", f"{16 / seconds(lambda: comfy_wct.stylize(frames, style), 3):.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[256, 512, 1024, 2048])
    parser.add_argument("--largest-plain", type=int, default=1024, help="the baseline is slow, and hungry")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.one:
        one(arguments.one[0], int(arguments.one[1]))
        sys.exit()
    engine = Engine.on()
    peak = arithmetic_peak(engine)
    print(
        f"torch {torch.__version__}, {engine.device}, {engine.dtype}, {torch.get_num_threads()} threads, peak "
        f"{peak / 1e9:.0f} GFLOP/s"
    )
    columns = [
        "Content",
        "comfy-wct",
        "Style analysed before",
        "Peak memory",
        "Arithmetic in use",
        "Plain VGG-19",
        "Its memory",
        "Times faster",
    ]
    table(columns, sizes(arguments.sides, arguments.largest_plain, peak))
    table(["Stage at 1024x1024", "ms, deepest level first"], stages())
    table(["16 frames of", "A second, one by one", "A second, as a batch"], map(batch, (64, 256)))
