"""The optimiser: Adam on a pyramid of changes, so that broad ones come as fast as fine ones."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from ..engine.fields import pool
from ..engine.local import softened
from ..engine.progress import Progress
from ..transform.spectral import power, trace
from .maps import padded

Loss = Callable[[Tensor], Tensor]
OCTAVES = 0.35, 0.8, 1.0, 1.0  # the step of each, finest first; a full one there would draw false stripes
MOMENTUM = 0.7
EVEN = 0.3  # the whole picture's share in the energy by which a pixel's step is divided
COLOUR_POWER = 0.35  # at 0 a step may go to any colour, and at 0.5 it has the spread of the given ones
USUAL_SPREAD, MOST_SPREAD = 0.2, 0.3  # of colours, with which steps grow


def colour_mix(covariance: Tensor, device: torch.device) -> Tensor:
    """[3, 3]: keeps steps to colours of this covariance, so that grey stays grey and no coloured noise appears."""
    spread = (trace(covariance).clamp(min=0) / 3).sqrt().clamp(max=MOST_SPREAD) / USUAL_SPREAD
    return (power(covariance / (trace(covariance) + 1e-12), COLOUR_POWER) * spread).float().to(device)


def descend(picture: Tensor, loss: Loss, steps: int, rate: float, mix: Tensor, progress: Progress) -> Tensor:
    """The pictures [B, 3, H, W] after `steps` of about `rate` in brightness, towards a lower loss."""
    means, energies = dict[int, Tensor](), dict[int, Tensor]()
    for step in progress.each(range(steps), share=1):
        gradient, changes = padded(_mixed(_gradient(loss, picture), mix), "constant"), []
        for octave, share in enumerate(OCTAVES):
            gradient = pool(softened(gradient), 2) if octave else gradient
            energy = softened(gradient.square().mean(1, keepdim=True))
            energy += EVEN * energy.mean((2, 3), keepdim=True) + 1e-20
            means[octave] = means.get(octave, gradient).lerp(gradient, max(1 - MOMENTUM, 1 / (step + 1)))
            energies[octave] = energies.get(octave, energy).lerp(energy, 1 / (step + 1))
            changes.append(means[octave] * energies[octave].rsqrt().mul_(share))
        change = changes.pop()
        for finer in reversed(changes):
            change = finer.add_(F.interpolate(change, scale_factor=2, mode="bilinear"))
        change = _mixed(change, mix * rate * min(1, 2 * (1 - step / steps)))
        picture = (picture - change[..., : picture.shape[2], : picture.shape[3]]).clamp_(0, 1)
    return picture


def _gradient(loss: Loss, picture: Tensor) -> Tensor:
    """Times the number of pixels, or it would vanish in float16."""
    with torch.enable_grad():
        picture = picture.detach().requires_grad_()
        [gradient] = torch.autograd.grad(loss(picture) * picture[:, 0].numel(), picture)
    return gradient.nan_to_num(0, 0, 0)


def _mixed(rgb: Tensor, matrix: Tensor) -> Tensor:
    return (matrix @ rgb.flatten(2)).view(rgb.shape)
