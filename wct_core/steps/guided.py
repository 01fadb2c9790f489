"""The guided filter (He et al.): affine maps of a picture's colours that vary smoothly, and so keep its edges."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import Field, Pointwise, Window


def local_maps(
    x: Tensor, y: Tensor, radius: int, ridge: float, prior: Tensor | float = 0, counted: Tensor | None = None
) -> Tensor:
    """Maps [B, k, 4, h, w] that take the colours `x` [B, 3, h, w] about each place nearest to `y` [B, k, h, w].

    Their matrices lean by `ridge` towards the `prior` [B, k, 3, 1, 1]. Places are `counted` by these weights.
    """

    def blur(values: Tensor) -> Tensor:
        planes = values.flatten(1, -3).contiguous()
        for kernel, padding in (((2 * radius + 1, 1), (radius, 0)), ((1, 2 * radius + 1), (0, radius))):
            planes = F.avg_pool2d(planes, kernel, 1, padding, count_include_pad=False)
        return planes.view(values.shape)

    both = torch.cat([x, y], 1)[:, :, None]
    sums = torch.cat([both * x[:, None], both], 2)
    sums = blur(sums) if counted is None else blur(sums * counted[:, None]) / blur(counted[:, None])
    means, mean_x = sums[:, :, 3:], sums[:, None, :3, 3]
    own, joint = (sums[:, :, :3] - means * mean_x).split([3, y.shape[1]], 1)
    own = own + ridge * torch.eye(3, device=x.device)[..., None, None]
    # Cofactors, since a solver is slow for so many small systems, and makes a GPU wait.
    cofactors = own.roll((1, 1), (1, 2)) * own.roll((2, 2), (1, 2))
    cofactors -= own.roll((1, 2), (1, 2)) * own.roll((2, 1), (1, 2))
    inverse = cofactors / (cofactors[:, :1] * own[:, :1]).sum(2, keepdim=True)
    matrix = ((joint + ridge * prior)[:, :, None] * inverse[:, None]).sum(3)
    return blur(torch.cat([matrix, means[:, 3:] - (matrix * mean_x).sum(2, keepdim=True)], 2))


def locally_mapped(picture: Field, maps: Field) -> Field:
    """`maps` are those of `local_maps`, flattened to 4 k channels, at the picture's size."""

    def apply(_: Window, rgb: Tensor, tile: Tensor) -> Tensor:
        rows = torch.unflatten(tile, 1, (-1, 4))
        return (rows[:, :, :3] * rgb[:, None]).sum(2) + rows[:, :, 3]

    return Pointwise(apply, picture, maps, channels=maps.channels // 4)
