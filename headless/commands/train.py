"""`wct train`."""

import argparse
from dataclasses import fields
from typing import Any

from tqdm import tqdm

from ...wct_core.basics.errors import WCTError
from ...wct_core.engine.devices import choose_device
from ...wct_core.looks.settings import Settings
from ...wct_core.training.loop import Figures
from ...wct_core.training.options import ENCODERS, RECIPES, CompactOptions
from ...wct_core.training.runs import train_compact, train_decoders
from ..console import say

LOG_STEPS = 50


def main(arguments: argparse.Namespace) -> None:
    bars: dict[str, tqdm[Any]] = {}

    def report(stage: str, done: int, steps: int, figures: Figures) -> None:
        if stage not in bars:
            bars[stage] = tqdm(desc=stage, total=steps, initial=done - 1, unit="step", disable=None)
        bars[stage].update()
        if done % LOG_STEPS == 0 or done == steps:
            say(
                f"{stage} {done}/{steps}  "
                + "  ".join(f"{name} {value:.3f}" for name, value in sorted(figures.items()))
            )
        if done == steps:
            bars[stage].close()

    def options(kind: Any) -> Any:
        return kind(**{field.name: getattr(arguments, field.name) for field in fields(kind)})

    run = arguments.seed, choose_device(arguments.device), report
    if arguments.recipe in ENCODERS:
        levels = Settings(levels=arguments.levels).levels or ()
        if 0 in levels:
            raise WCTError("Level 0 is the pixels, and has no decoder to train. Leave it out of --levels.")
        encoder, recipe = arguments.encoder or ENCODERS[arguments.recipe], options(RECIPES[arguments.recipe])
        train_decoders(arguments.data, arguments.output, encoder, levels, not arguments.upsample, recipe, *run)
    elif arguments.teacher is None:
        raise WCTError("The compact recipe needs --teacher, a folder with Li's VGG-19. See docs/training.md.")
    else:
        train_compact(
            arguments.data, arguments.output, arguments.teacher, arguments.deep_teacher, options(CompactOptions), *run
        )
    print(arguments.output)
