"""The recipe of the bundled model: learn the teacher's features, then learn to paint with the transform in the loop."""

import copy
import math
import random
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..basics.storage import atomic
from ..model.architecture import GRAIN_PLANES, PICTURE_CHANNELS, compact
from ..model.network import Network
from ..transform import limits
from ..transform.moments import Moments
from ..transform.transfer import transfer
from .data import Pictures, roughness
from .loop import DECAY, Figures, Loss, Stage, warm_and_decay
from .losses import Target, grid_pattern, halo, likeness, samples
from .options import CompactOptions
from .revival import revive
from .soap import Soap
from .teacher import Teacher

LEVELS = (4, 3, 2, 1)
DISTIL_SIDE, CONTENT_SIDE, STYLE_SIDE = 96, 144, 160
STYLE_CROPS, CONTENT_CROPS = 2000, 5000  # the teacher sees each only once
FEATURE_DEVIATION = 0.25  # about that of the picture channels, which sit among the learnt ones
STYLE_WEIGHTS = (1.5, 1.5, 2.0, 2.5)
DECIBELS = (47.5, 31.8, 26.6, 22.8)  # reconstruction is held at these, so that all else goes to the style
AVERAGING = 0.99
CLIP = 20.0
REVIVAL_STEPS = 600
PRESSURES = 0.01, 0.1  # the least and the most weight of a level's reconstruction
GRID_WEIGHT, OVERSHOOT_WEIGHT = 0.1, 3.0


class CompactRecipe(nn.Module):
    """All the state of a run. `result` is the running average of `network`, and is what gets saved."""

    pressure: Tensor
    grid: Tensor

    def __init__(
        self, photos: Pictures, paintings: Pictures, teacher: Teacher, options: CompactOptions, seed: int, cache: Path
    ) -> None:
        super().__init__()
        self.photos, self.paintings = photos, paintings
        self.teacher, self.options, self.seed, self.cache = teacher, options, seed, cache
        self.caching = threading.Lock()
        self.network = Network(compact())
        self.network.initialise(self.network, pass_picture=True)
        self.network.to(memory_format=torch.channels_last)
        self.result = copy.deepcopy(self.network).requires_grad_(False)
        self.register_buffer("pressure", torch.full((len(LEVELS),), 0.03))
        self.register_buffer("grid", grid_pattern(torch.zeros(1, PICTURE_CHANNELS, 8, 8)))
        rng = random.Random(seed)
        device = teacher.layers[0][0].device
        probe = teacher(torch.cat([self.paintings.style(rng, DISTIL_SIDE) for _ in range(16)]).to(device))
        self.heads, self.scales = nn.ModuleList(), []
        for level, features in enumerate(probe, 1):
            width = self.network.architecture.channels(level)
            head = nn.Conv2d(width, features.shape[1], 1)
            nn.init.orthogonal_(head.weight)
            self.heads.append(head)
            self.scales.append(FEATURE_DEVIATION * math.sqrt(width / float(features.var((0, 2, 3)).sum())))
        self.to(device)

    def stages(self) -> list[Stage]:
        learnt = list(self.network.parameters())
        return [
            self._stage(self.distil, self.options.distil_steps, [*learnt, *self.heads.parameters()], 3e-3, 2),
            self._stage(self.paint, self.options.paint_steps, learnt, 6e-4, 4),
        ]

    def _stage(self, loss: Loss, steps: int, parameters: list[nn.Parameter], peak: float, batch: int) -> Stage:
        def after_step(step: int, figures: Figures) -> None:
            self._settle(figures)
            if step % REVIVAL_STEPS == 0 and 0 < step < (1 - DECAY) * steps:
                revive(self.network, lambda: [loss(random.Random(f"revive {n}"), step) for n in range(24)])
                self.result.load_state_dict(self.network.state_dict())

        return Stage(
            loss.__name__, steps, Soap(parameters, peak), loss, warm_and_decay(peak, steps), batch, CLIP, after_step
        )

    def distil(self, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        """Features that a near-orthogonal head turns into the teacher's, and a decoder that inverts them."""
        crop = self.photos.content if rng.random() < 0.4 else self.paintings.style
        picture = crop(rng, DISTIL_SIDE).to(self.grid.device)
        features = self.network.encode(picture, 4)
        loss, figures = picture.new_zeros(()), {}
        for level, taught in enumerate(self.teacher(picture), 1):
            head, own = self.heads[level - 1], features[level]
            assert isinstance(head, nn.Conv2d)
            error = (F.relu(head(own)) - taught * self.scales[level - 1]).square().sum(1).mean()
            error = error / (own.shape[1] * FEATURE_DEVIATION**2)
            columns = head.weight.flatten(1)[:, PICTURE_CHANNELS:]
            skew = (columns.T @ columns - torch.eye(columns.shape[1]).to(columns)).square().sum(1).mean()
            finer = self.network.decoder[str(level)](own)
            loss = loss + error + 0.3 * skew + 4 * F.mse_loss(finer, features[level - 1].detach())
            figures[f"unexplained{level}"] = float(error.detach())
        return loss + self._reconstruction(features, (1, rng.choice((2, 3, 4, 4))), figures), figures

    def paint(self, rng: random.Random, step: int) -> tuple[Tensor, Figures]:
        """Stylizes one crop, by one of the ways that users can, and judges it in the teacher."""
        content, kept, smooth = self._cached("content", rng.randrange(CONTENT_CROPS), self._content)
        style, stored = self._cached("style", rng.randrange(STYLE_CROPS), self._style)
        targets = [Target(*fields) for fields in stored]
        content, style = content.float(), style.float()
        features = self.network.encode(content, 4)
        result = self._stylize(features, self.network.encode(style, 4), rng)
        clamped = result.clamp(0, 1)
        seen = self.teacher(clamped)
        gaps = [target.distance(x) for target, x in zip(targets, seen, strict=True)]
        structure = 0.6 * likeness(seen[3], kept[1].float()) + 0.4 * likeness(F.avg_pool2d(seen[2], 2), kept[0].float())
        area = smooth.float().mean()
        bare = sum(targets[n].shortfall(seen[n], smooth.float()) for n in (1, 2)) / 2 if area else 0.0
        glow = halo(content, clamped) / (style.var((2, 3)).mean() + 2e-3)
        # One crop's pattern is mostly chance. Only what agrees with the running mean is a true grid.
        pattern = 255 * grid_pattern(result)
        grid = (pattern * self.grid.clone()).mean()
        self.grid.lerp_(pattern.detach(), 0.01)
        figures = {f"gap{n}": float(gap.detach()) for n, gap in enumerate(gaps, 1)}
        figures |= {
            "content": float(structure.detach()),
            "halo": float(glow.detach()),
            "grid": float(self.grid.square().mean().sqrt()),
        }
        loss = (
            sum(weight * gap for weight, gap in zip(STYLE_WEIGHTS, gaps, strict=True))
            - self.options.content_weight * structure
            + self.options.coverage_weight * (4 * area).clamp(max=1) * bare
            + self.options.halo_weight * glow
            + GRID_WEIGHT * grid
            + OVERSHOOT_WEIGHT * F.mse_loss(result, clamped)
            + self._reconstruction(features, (1, rng.choice((2, 3, 4))), figures)
        )
        return loss, figures

    def _stylize(self, content: list[Tensor], style: list[Tensor], rng: random.Random) -> Tensor:
        draw = rng.random()
        cascade = draw < 0.08
        levels = rng.choice(((4,), (4,), (3,), (4, 3), (3, 2, 1), (4, 3, 2))) if draw > 0.88 else LEVELS
        method = "optimal" if rng.random() < 0.1 else "zca"
        noisiness = rng.choice((0, rng.random())) if rng.random() < 0.08 else 1.0
        noise = torch.Generator().manual_seed(rng.getrandbits(32))
        contrast = limits.contrast(Moments.of(samples(content[0])))
        gain, brushwork = limits.max_gain(self.network.architecture.max_gain, contrast), 0.0

        def grain(x: Tensor) -> Tensor:
            planes = torch.randn(1, GRAIN_PLANES, *x.shape[-2:], generator=noise) * noisiness
            planes[:, 0] = 1
            return planes.to(x) * brushwork

        x = content[levels[0]]
        for level in range(levels[0], 0, -1):
            if level in levels:
                own, wanted = Moments.of(samples(x)), Moments.of(samples(style[level]))
                affine = transfer(own, wanted, method, max_gain=gain)
                brushwork = max(0.0 if cascade else brushwork, float(limits.brushwork(affine, own) * contrast))
                x = affine(samples(x)).mT.unflatten(2, x.shape[2:])
            if cascade and level > 1:
                x = self.network.encode(self.network.decode(x, level, grain).clamp(0, 1), level - 1)[-1]
            else:
                x = self.network.decoder[str(level)](x, grain)
        return x

    def _reconstruction(self, features: list[Tensor], levels: tuple[int, ...], figures: Figures) -> Tensor:
        loss = features[0].new_zeros(())
        for level in levels:
            error = F.mse_loss(self.network.decode(features[level], level), features[0]) + 3e-6
            figures[f"dB{level}"] = -10 * math.log10(float(error.detach()))
            loss = loss + float(self.pressure[level - 1]) * error.log()
        return loss

    @torch.no_grad()
    def _settle(self, figures: Figures) -> None:
        for level, wanted in enumerate(DECIBELS, 1):
            self.pressure[level - 1] *= math.exp(0.002 * (wanted - figures.get(f"dB{level}", wanted)))
        self.pressure.clamp_(*PRESSURES)
        for name, parameter in self.network.encoder.named_parameters():  # its first channels stay the picture
            (nn.init.dirac_ if name.endswith("weight") else nn.init.zeros_)(parameter[:PICTURE_CHANNELS])
        for average, parameter in zip(self.result.parameters(), self.network.parameters(), strict=True):
            average.lerp_(parameter, 1 - AVERAGING)

    def _cached(self, kind: str, index: int, make: Callable[[random.Random], Any]) -> Any:
        path = self.cache / f"{kind}-{self.seed}-{index}.pt"
        if path.exists():
            return torch.load(path, map_location=self.grid.device, weights_only=True)
        crop = make(random.Random(f"{self.seed} {kind} {index}"))
        with self.caching, atomic(path) as file:
            torch.save(crop, file)
        return crop

    def _style(self, rng: random.Random) -> tuple[Tensor, list[tuple[Tensor, ...]]]:
        picture = (self.photos if rng.random() < 0.08 else self.paintings).style(rng, STYLE_SIDE).to(self.grid.device)
        return picture.half(), [tuple(Target.of(features)) for features in self.teacher(picture)]

    def _content(self, rng: random.Random) -> tuple[Tensor, list[Tensor], Tensor]:
        picture = self.photos.content(rng, CONTENT_SIDE).to(self.grid.device)
        seen = self.teacher(picture)
        smooth = F.max_pool2d(F.avg_pool2d(roughness(picture), 4), 5, 1, 2) < 0.012
        return picture.half(), [F.avg_pool2d(seen[2], 2).bfloat16(), seen[3].bfloat16()], smooth
