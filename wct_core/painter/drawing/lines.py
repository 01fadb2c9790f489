"""Contours: found as points, linked into lines, pruned, smoothed, and drawn with a round nib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ...scene.subject import between
from ..flow import along, normals, shifted
from ..maps import blur, structure_tensor
from .grid import Grid
from .view import View

VALLEY = 1.0  # what a dark line counts for, beside an edge
FAINTEST = 0.01  # the slope that stands out where all around is plain
LOW, HIGH = 0.8, 4  # times that: the least for a point of a line, and the most that counts
INNER = 0.55  # the width of a line within a shape, beside that of its outline
GAP = 4  # pixels that a line may jump
SMOOTHING = 9  # rounds


@dataclass(frozen=True, eq=False)
class Lines:
    """Straight steps, on the CPU. `starts` and `ends` [n, 2] are down and across, as shares of the picture's sides.
    `pressure` [n] is about 1.
    """

    starts: Tensor
    ends: Tensor
    pressure: Tensor


def contours(view: View, colours: Tensor, least: float, taper: float, borders: Tensor | None = None) -> Lines:
    """Those of `colours` [1, C, h, w] whose length, times how far they stand out, is the `least` or more. Each comes to
    a point over `taper` pixels. Those on the map of `borders` stand out more, and are bolder.
    """
    strength, normal = _edges(colours)
    salience = _salience(view, strength)
    if borders is not None:
        salience = salience * (1 + borders) + 0.5 * borders
    weight = strength / (strength + 0.04) * 1.7 * (1 if borders is None else INNER + (1 - INNER) * borders)
    maps = torch.cat([strength, salience, normal, view.care, weight], 1)[0].cpu()
    pixels, points = _crests(maps[0], maps[2:4], maps[1] * maps[4].sqrt() > LOW)
    _, salience, down, across, care, weight = maps[:, pixels[:, 0], pixels[:, 1]]
    following = _linked(pixels, points, torch.stack([across, -down], 1), maps.shape[1:])
    line, to_end = _followed(following)

    def mean(values: Tensor) -> Tensor:
        return (torch.zeros_like(values).index_add_(0, line, values) / count)[line]

    count = torch.bincount(line, minlength=len(line)).clamp(min=1)
    span = (12 * torch.stack([mean((x - mean(x)).square()) for x in points.T]).sum(0)).sqrt()  # a scribble has little
    worth = span * mean((salience.clamp(max=HIGH) - LOW / 2) * care**2)

    beside = (following // 2).view(-1, 2)
    values = torch.cat([points, weight[:, None]], 1)
    rate = 0.6 * (to_end > 0)[:, None] / care.clamp(min=1)[:, None] ** 2
    for _ in range(SMOOTHING):
        values = values.lerp((values[beside[:, 0]] + values[beside[:, 1]]) / 2, rate)
    points = (values[:, :2] + 0.5) / torch.tensor(view.size)
    pressure = values[:, 2] * (0.25 + 0.75 * ((to_end + 0.5) * care / taper).clamp(max=1) ** 0.7)
    pressure *= 1 + taper / 70 * (line * 0.618 % 1 - 0.6)  # the softer the point, the more its strokes differ
    first, second = torch.arange(len(points)).repeat_interleave(2), beside.flatten()
    kept = (worth[first] > least) & (first < second)
    return Lines(points[first[kept]], points[second[kept]], pressure[first[kept]])


def _salience(view: View, strength: Tensor) -> Tensor:
    """How far an edge stands out: more round a figure, and less in clutter, in the sky and within a face."""
    figures, face = blur(view.figures, 1, 2), between(blur(view.faces * view.skin, 1, 2), (0.65, 0.9))
    usual = view.clutter * (1 - 0.6 * view.skin) + FAINTEST * (1 + 1.5 * view.sky + view.behind)
    return strength / usual * (1 - 0.7 * face) * (1 + 4 * figures * (1 - figures) * view.care.clamp(max=1))


def _edges(colours: Tensor) -> tuple[Tensor, Tensor]:
    """How strong an edge or a dark line is, and its normal."""
    soft = blur(colours, 1, 1)
    slopes = structure_tensor(soft) * (colours.shape[1] / 4)
    normal, light = normals(blur(slopes, 1, 1, 1)), blur(soft[:, :1], 1)
    valley = (shifted(light, 1.5 * normal) + shifted(light, -1.5 * normal) - 2 * light).clamp(min=0)
    return blur(along((slopes[:, 2:] + (VALLEY * valley).square()).sqrt(), normal, 1.2, 2.4), 1), normal


def _crests(strength: Tensor, normal: Tensor, strong: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels [n, 2] at which an edge is strongest, as in Canny's detector, and where exactly that is."""
    wide, level = F.pad(strength, (1, 1, 1, 1), value=9), normal[0].abs() > normal[1].abs()
    before, after = wide[:-2, 1:-1].where(level, wide[1:-1, :-2]), wide[2:, 1:-1].where(level, wide[1:-1, 2:])
    crest = (strength > before) & (strength >= after) & strong
    shift = ((before - after) / (before + after - 2 * strength) / 2)[crest]
    pixels = crest.nonzero()
    return pixels, pixels + shift[:, None] * torch.stack([level[crest], ~level[crest]], 1)


def _linked(pixels: Tensor, points: Tensor, tangents: Tensor, size: Sequence[int]) -> Tensor:
    """Each point has two ways out, numbered 2n and 2n + 1. For each, the way on from the next point, or itself at an
    end. Two points are linked if each is the other's best.
    """
    numbers = torch.full((size[0] + 2 * GAP, size[1] + 2 * GAP), -1)
    numbers[pixels[:, 0] + GAP, pixels[:, 1] + GAP] = torch.arange(len(pixels))
    around = numbers.unfold(0, 2 * GAP + 1, 1).unfold(1, 2 * GAP + 1, 1)[pixels[:, 0], pixels[:, 1]].flatten(1)
    own, slot = (around >= 0).nonzero().T
    other = around[own, slot]
    step, ours, theirs = points[other] - points[own], tangents[own], tangents[other]
    ahead, onward, distance = (step * ours).sum(1), (step * theirs).sum(1), step.norm(dim=1)
    straight = (ahead * onward).abs() / (distance.square() + 1e-9)
    cost = (distance + 4 * (1 - straight)).where(straight > 0.45, math.inf)
    way, then = 2 * own + (ahead < 0), 2 * other + (onward < 0)
    ways = torch.arange(2 * len(pixels))
    best = cost == torch.full(ways.shape, 99.0).scatter_reduce_(0, way, cost, "amin")[way]
    following = ways.scatter_reduce(0, way[best], then[best], "amin", include_self=False)
    return following.where(following[following ^ 1] == ways ^ 1, ways)


def _followed(following: Tensor) -> tuple[Tensor, Tensor]:
    """For each point, the number of its line, and the steps to the nearer end. Each round doubles the reach."""
    ways = torch.arange(len(following))
    line, steps = ways // 2, (following != ways).float()
    for _ in range(11):
        line, steps, following = line.minimum(line[following]), steps + steps[following], following[following]
    return line.view(-1, 2).amin(1), steps.view(-1, 2).amin(1)


def inked(lines: Lines, width: float, grid: Grid) -> Tensor:
    """[1, 1, h, w]: how far the lines cover each pixel. Their `width` is in the sketch's pixels."""
    size, device, width = grid.window.size, grid.device, width * grid.zoom[0]
    scale, corner = torch.tensor(grid.size) * torch.tensor(grid.zoom), torch.tensor([grid.window.top, grid.window.left])
    starts, ends = (each * scale - corner - 0.5 for each in (lines.starts, lines.ends))
    reach = math.ceil(width + 0.5)
    seen = ((starts.maximum(ends) > -reach) & (starts.minimum(ends) < torch.tensor(size) + reach)).all(1)
    counts = ((ends - starts).norm(dim=1) / (width**0.5 / 3)).ceil().long() * seen
    step = torch.repeat_interleave(counts)
    share = (torch.arange(len(step)) - (counts.cumsum(0) - counts)[step] + 0.5) / counts[step]
    dots = torch.cat([starts[step].lerp(ends[step], share[:, None]), width / 2 * lines.pressure[step, None]], 1)
    sheet, near = torch.zeros(math.prod(size), device=device), torch.arange(-reach, reach + 1, device=device)
    for some in dots.to(device).split(max(1, (1 << 20) // len(near) ** 2)):
        down, across, radius = some.T[..., None, None]
        rows, columns = (
            (down.round() + near[:, None]).clamp(0, size[0] - 1),
            (across.round() + near).clamp(0, size[1] - 1),
        )
        cover = (radius + 0.5 - ((rows - down).square() + (columns - across).square()).sqrt()).minimum(2 * radius)
        sheet.scatter_reduce_(0, (rows.long() * size[1] + columns.long()).flatten(), cover.flatten(), "amax")
    return sheet.clamp_(max=1).view(1, 1, *size)
