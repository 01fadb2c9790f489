"""Whitening pictures themselves, as in Kessy et al.: the five matrices fitted to patches, and pictures of them."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from ..basics.errors import WCTError
from ..basics.storage import write_bytes
from ..images.picture import as_float
from ..images.read import read_picture
from ..images.sheets import heatmap, mosaic, sheet
from ..images.write import write_image
from ..transform.methods import WHITENINGS
from ..transform.moments import Moments
from ..transform.spectral import mean_variance
from ..transform.whitening import LEAST_VARIANCE, whitening_matrix

FORMAT, VERSION = "comfy-wct-whitening", 1
FILES = ("matrices.safetensors", "covariance.png", "filters.png", "whitened.png")
RIDGE = 1e-2  # of the mean variance; without it the filters would show little but JPEG noise
CELL, SHOWN, CHUNK = 384, 36, 2048


def fit_patches(paths: Iterable[Path], side: int, each: int, seed: int, output: Path) -> None:
    """Fits to `each` patches per picture; writes FILES to `output`. Patches flatten as row, column, RGB."""
    moments, shown = None, torch.empty(0)
    for chunk in _chunks(paths, side, each, np.random.RandomState(seed)):
        part = Moments.of(chunk.flatten(1)[None])
        moments, shown = (
            (Moments.merged([moments, part]), shown)
            if moments
            else (part, chunk[:: max(1, len(chunk) // SHOWN)][:SHOWN])
        )
    if moments is None:
        raise WCTError(f"No picture is as large as a patch of {side}x{side}. Lower --side.")
    mean, covariance = moments.mean[0], moments.covariance[0]
    ridged = covariance + (RIDGE * mean_variance(covariance) + LEAST_VARIANCE) * torch.eye(len(mean))
    matrices = {method: whitening_matrix(ridged, method) for method in WHITENINGS}
    tensors = {
        name: tensor.float().contiguous() for name, tensor in (matrices | {"mean": mean, "covariance": ridged}).items()
    }
    write_bytes(
        output / FILES[0],
        safetensors.torch.save(tensors, {"comfy_wct": json.dumps({"format": FORMAT, "version": VERSION})}),
    )

    covariances = [(heatmap(covariance, CELL), "before")]
    filters, pictures = [], [(mosaic(shown, 6, CELL), "patches")]
    for method in WHITENINGS:
        matrix = tensors[method]
        covariances.append((heatmap(matrix @ covariance.float() @ matrix.T, CELL), f"after {method}"))
        filters.append((_signed(matrix[_rows(method, side)], side, 4), method))
        pictures.append((_signed((shown.flatten(1) - mean.float()) @ matrix.T, side, 6), method))
    for name, cells in zip(FILES[1:], (covariances, filters, pictures), strict=True):
        write_image(sheet(cells, 3), output / name)


def _chunks(paths: Iterable[Path], side: int, each: int, rng: np.random.RandomState) -> Iterator[Tensor]:
    """Patches [n, side, side, 3]. A picture of exactly that size is one patch; smaller ones give none."""
    patches: list[Tensor] = []
    for path in paths:
        pixels = read_picture(path).pixels[0, ..., :3]
        rows, columns = (max(0, length - side + 1) for length in pixels.shape[:2])
        for _ in range(min(each, rows * columns)):
            top, left = rng.randint(rows), rng.randint(columns)
            patches.append(as_float(pixels[top : top + side, left : left + side]))
            if len(patches) == CHUNK:
                yield torch.stack(patches)
                patches = []
    if patches:
        yield torch.stack(patches)


def _rows(method: str, side: int) -> Tensor:
    """Sixteen filters: ever finer components for PCA, and a grid of positions for the others."""
    if method.startswith("pca"):
        return (torch.arange(16) ** 2).clamp(max=3 * side * side - 1)
    places = (2 * torch.arange(4) + 1) * side // 8
    return 3 * (places[:, None] * side + places).flatten() + torch.arange(16) % 3


def _signed(rows: Tensor, side: int, columns: int) -> Image.Image:
    """Each row as a tile about mid-grey. The square root keeps a weak surround visible beside a strong centre."""
    scaled = rows / rows.abs().amax(1, keepdim=True).clamp(min=1e-30)
    return mosaic((0.5 + scaled.sign() * scaled.abs().sqrt() / 2).view(-1, side, side, 3), columns, CELL)
