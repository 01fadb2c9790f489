"""Making a picture tile, given one that goes on for a while past its right and bottom edges."""

import math

import numpy as np
import torch
from torch import Tensor

from ..engine.fields import Size

FEATHER = 3  # pixels over which the two sides of a cut fade


def repeating(noise: Tensor, period: Size, overlap: int) -> Tensor:
    """Noise [H, W, C] about 0.5, at its own size, but repeating after `period` with no step and no loss of contrast."""
    for length in period:
        count = min(overlap, length)
        angle = torch.linspace(0, math.pi / 2, count)[:, None, None]
        faded = 0.5 + (noise[:count] - 0.5) * angle.sin() + (noise[length : length + count] - 0.5) * angle.cos()
        noise = torch.cat([faded, noise[count:length]])[torch.arange(len(noise)) % length].transpose(0, 1)
    return noise


def quilted(picture: Tensor, size: Size) -> Tensor:
    """The first `size` of a float picture [H, W, C]. Each side starts with what lay past its end, and changes back
    along the path on which the two differ least (Efros and Freeman), so that no join is straight.
    """
    for length in size:
        count = min(len(picture) - length, length)
        start, past = picture[:count], picture[length : length + count]
        picture = torch.cat([past.lerp(start, cut_through(start - past)), picture[count:length]]).transpose(0, 1)
    return picture.contiguous()


def cut_through(difference: Tensor) -> Tensor:
    """[H, W, 1]: 0 above and 1 below the path from side to side on which a difference [H, W, C] is least."""
    cut = _cheapest(difference.square().sum(-1).T.numpy())
    return ((torch.arange(len(difference))[:, None] - cut) / FEATHER + 0.5).clamp(0, 1)[..., None]


def _cheapest(costs: np.ndarray) -> Tensor:
    """For each row, a column: a connected path of least cost, which ends where it starts and keeps off the sides."""
    rows, width = costs.shape
    edge = min(FEATHER, (width - 1) // 2)
    totals = np.full((rows, width + 2), np.inf)
    totals[0, width // 2 + 1] = 0
    for row in range(1, rows):
        above = np.minimum.reduce([totals[row - 1, shift : shift + width] for shift in range(3)])
        totals[row, 1 + edge : width + 1 - edge] = (costs[row] + above)[edge : width - edge]
    path = [width // 2]
    for row in range(rows - 2, -1, -1):
        path.append(path[-1] - 1 + int(totals[row, path[-1] : path[-1] + 3].argmin()))
    return torch.tensor(path[::-1])
