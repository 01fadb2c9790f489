"""Which of the things in a picture it is of. Every choice here is gradual, so that a clip's mask does not jump."""

import torch
import torch.nn.functional as F
from torch import Tensor

BYSTANDER = 0.03, 0.1  # of the largest figure's area: below the first a figure is left out, and above the second in
SLIGHT = 0.004, 0.012  # of the picture: between these, its largest figure takes the main object's place


def subject_in(beings: Tensor, held: Tensor, main: Tensor) -> Tensor:
    """From the chances [B, 1, h, w] of people or animals, of what they hold and of the main object, the subject's."""
    figures, objects = areas_of(beings.maximum(held), beings), areas_of(main, main)
    largest, largest_object = (each.amax((2, 3), keepdim=True) + 1e-9 for each in (figures, objects))
    outweighed = (1 - between(largest, SLIGHT)) * between(largest_object / largest, (2, 4))
    beings = beings.maximum(held) * between(figures / largest, BYSTANDER)
    return beings.maximum(main * between(objects / largest_object, BYSTANDER) * outweighed)


def between(values: Tensor, ends: tuple[float, float]) -> Tensor:
    return ((values - ends[0]) / (ends[1] - ends[0])).clamp(0, 1)


def areas_of(chances: Tensor, counted: Tensor) -> Tensor:
    """For each place in or beside a connected patch, the share of the picture that is surely `counted` in it."""
    inside, places = chances > 0.5, chances[0].numel()
    names = torch.arange(1.0, places + 1).view_as(chances[0]) * inside
    while True:
        spread = F.pad((F.max_pool2d(names, 3, 1, 1) * inside).flatten(1), (1, 0))
        spread = spread.gather(1, spread[:, 1:].long()).view_as(names)  # each takes the name that its name has taken
        if spread.equal(names):
            break
        names = spread
    index, sure = names.flatten(1).long(), (2 * counted - 1).clamp(min=0).flatten(1)
    areas = torch.zeros(len(names), places + 1).scatter_add_(1, index, sure / places)
    return F.max_pool2d(areas.gather(1, index).view_as(names), 5, 1, 2)
