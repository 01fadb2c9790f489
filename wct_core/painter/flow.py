"""The direction of a picture's edges, and smoothing along it."""

import torch
import torch.nn.functional as F
from torch import Tensor


def normals(slopes: Tensor) -> Tensor:
    """From a structure tensor to unit vectors [1, 2, h, w], down and across, that cross the edges."""
    angle = torch.atan2(slopes[:, 1:2], slopes[:, :1]) / 2
    return torch.cat([angle.sin(), angle.cos()], 1)


def turned(vectors: Tensor) -> Tensor:
    """By a right angle."""
    return torch.cat([vectors[:, 1:], -vectors[:, :1]], 1)


def along(values: Tensor, normal: Tensor, *steps: float) -> Tensor:
    """Averaged with what lies so many pixels along the edges, in both directions."""
    tangent = turned(normal)
    for step in steps:
        values = (values + shifted(values, step * tangent) + shifted(values, -step * tangent)) / 3
    return values


def shifted(values: Tensor, by: Tensor) -> Tensor:
    """Each pixel has the value that lies so far down and across."""
    down, across = (torch.arange(n, device=values.device) for n in values.shape[2:])
    return values_at(values, down[:, None] + by[:, 0], across + by[:, 1])


def values_at(values: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """Interpolated at those pixels [1, h, w]."""
    places = across / max(values.shape[3] - 1, 1), down / max(values.shape[2] - 1, 1)
    return F.grid_sample(values, (2 * torch.stack(places, 3) - 1).clamp(-1, 1), align_corners=True)
