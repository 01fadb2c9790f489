"""Pictures, models and measures that several test files use."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from comfy_wct.wct_core.model import vgg
from comfy_wct.wct_core.model.architecture import Architecture
from comfy_wct.wct_core.model.model import Model
from comfy_wct.wct_core.model.network import Network

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
EXAMPLES, RELEASED = ROOT / "samples", ROOT / "tests/released"
TEMPLATES = {  # by their names without a number
    path.stem.lstrip("0123456789-"): path
    for folder in ("workflows", "workflows/more")
    for path in sorted((ROOT / folder).glob("*.json"))
}
WCT = [sys.executable, "-m", "comfy_wct"]
EXACT = {"precision": "float32", "device": "cpu"}
STEP = 1 / 255
FLOAT16 = pytest.param("float16", marks=pytest.mark.skipif(torch.__version__ < "2.6", reason="a CPU needs torch 2.6"))
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, or names that Windows forbids")


def tensor(image):
    """Float [1, H, W, C]."""
    return (image if isinstance(image, torch.Tensor) else torch.from_numpy(np.array(image)))[None] / 255


def example(name, size=None):
    image = Image.open(EXAMPLES / f"wct-{name}.png").convert("RGB")
    return tensor(image.resize(size, Image.Resampling.LANCZOS) if size else image)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((pixels[0] * 255).round().byte().numpy()).save(path, **options)
    return path


def gap(first, second):
    """The largest difference."""
    assert first.shape == second.shape
    return float((first.float() - second.float()).abs().max())


def distance(first, second):
    return float((first - second).abs().mean())


def likeness(first, second, block=4):
    """The correlation of two pictures' brightness, [..., H, W, C], in blocks."""
    light = [
        torch.nn.functional.avg_pool2d(x[..., :3].float().mean(-1)[None], block).flatten() for x in (first, second)
    ]
    return float(torch.corrcoef(torch.stack(light))[0, 1])


def decibels(first, second):
    return float(-10 * (first - second).square().mean().log10())


def noise(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def random_vgg(levels=(2, 1), padding="reflect", transposed=False, seed=0, depth=None):
    encoder = vgg.encoder(vgg.VGG19[: depth or max(levels)])
    network = Network(Architecture(padding, encoder, {n: vgg.decoder(encoder, n, transposed) for n in levels}))
    torch.manual_seed(seed)
    network.initialise(network)
    return Model("random-vgg", network.requires_grad_(False))


def record(folder):
    return [json.loads(line) for line in (folder / "wct-record.jsonl").read_text("utf-8").splitlines()]


def files(folder):
    """Relative names of everything but the record."""
    found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if name not in ("wct-record.jsonl", ".wct-lock"))


def places(value):
    """Every (container, key) in a JSON document."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, child in children for place in [(value, key), *places(child)]]
