"""What the stages ask of a way of painting."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

from ...engine.engine import Engine
from ...looks.settings import Settings
from ...looks.ways import Way
from ...model.model import Model
from ...painter.descend import Loss
from ...steps.canvas import Canvas, Draft
from ...steps.features import Whitening
from ...styles.style import Style


@dataclass(frozen=True, eq=False)
class Loop(ABC):
    """A way of painting, in one style. `steady` fixes its whitenings, and `loss` is a user's own term."""

    model: Model
    style: Style
    settings: Settings
    steady: Sequence[Whitening] = ()
    loss: Loss | None = None
    POOLS_FRAMES: ClassVar[bool] = True  # whether the frames of a canvas can be measured as one

    @abstractmethod
    def __call__(self, canvas: Canvas, engine: Engine) -> Draft: ...

    @abstractmethod
    def whitenings(self, clip: Canvas, engine: Engine) -> Sequence[Whitening]:
        """What `steady` must be for later pictures to be treated as `clip` is."""


def loop_of(way: Way) -> type[Loop]:
    loop: type[Loop] = getattr(import_module(f".{way.name}", __package__), way.loop)
    return loop
