"""Where the paper stays bare: away from the subject, and towards a ragged edge."""

import torch
from torch import Tensor

from ...engine.fields import pool
from ..lots import Lots
from ..maps import blur, length, resize
from .grid import noise
from .view import View

LIGHTS, MOST = 0.15, 0.6  # so much of a style's bare paper is put down to its lights, and no more than that counts
SCENE = 0.5  # the share of that margin for a picture without a subject, all of which matters
SUBJECT, EDGES, RAGGED = 0.5, 1.5, 0.035  # what these count for, beside the distance from the picture's edge


def interest(view: View, bare: float, lots: Lots) -> Tensor:
    """Above 0 where the sheet is worked on, and 1 or more in its middle, for a style of which this share is `bare`."""
    if bare <= LIGHTS:
        return torch.ones_like(view.light)
    subject, edges = pool(view.subject, 4), length(blur(pool(view.slopes[:, :2], 4), 1)).sqrt().clamp(max=0.1)
    down, across = (torch.linspace(-1, 1, side, device=edges.device) ** 4 for side in edges.shape[2:])
    near = SUBJECT * (blur(subject, 2, 4, 8, 16) + subject / 3) + EDGES * blur(edges, 2, 4)
    worth = near - (down[:, None] + across) ** 0.25 + RAGGED * noise(edges, lots, 18, 7, 3)
    share = (min(bare, MOST) - LIGHTS) * (SCENE + (1 - SCENE) * view.behind.amax())
    level = worth.flatten().sort().values.index_select(0, (0.9 * share * worth.numel()).long()[None])
    heads = blur(pool(view.faces + view.hair, 4), 1, 2).clamp(max=1)  # never fade
    return resize(blur(3 * (worth - level).maximum(0.7 * heads - 0.4), 1), view.size)
