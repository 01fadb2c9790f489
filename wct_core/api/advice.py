"""A word on a better model, for those who could use it at no cost."""

import contextlib

from ..engine.engine import Engine
from ..looks.look import Look
from ..looks.ways import BRUSH
from ..model.folder import read_config
from ..model.sources import BUNDLED, MODELS, load_model

BETTER = "vgg16"


def advise_model(look: Look, engine: Engine) -> None:
    """Once on a machine: a file beside the downloaded encoder remembers that it was said."""
    if engine.device.type == "cpu" or look.way is not BRUSH or load_model(look.model).name != BUNDLED.name:
        return
    from ..model import hub  # its client is slow to import

    with contextlib.suppress(OSError):  # it was said before, or cannot be remembered
        borrowed = read_config(MODELS[BETTER]).borrowed
        if borrowed and (encoder := hub.borrowed_path(borrowed)).is_file():
            encoder.with_suffix(".advised").touch(exist_ok=False)
            engine.note(
                f"The model {BETTER} is downloaded, and paints better. With a GPU, try --model {BETTER}, or choose it "
                "in a Load Model node."
            )
