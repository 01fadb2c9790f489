"""The task of `wct propagate`."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from torch import Tensor

from ...wct_core.engine.engine import Engine
from ...wct_core.images.picture import Picture
from ...wct_core.motion.keyframes.plan import Span
from ...wct_core.pipeline.propagation import Propagation
from .jobs import Footage, Product, Source, Variant, VideoTask
from .numbered import Numbered
from .runs import Run

LACKING = "lacking"  # in a result's scores


@dataclass
class PropagateTask(VideoTask):
    """`span_keys` change with whatever affects a span's frames."""

    variants: Sequence[Variant]
    job: Propagation
    clip: Numbered
    span_keys: Mapping[range, str]
    _run: Run[tuple[Tensor, float]] = field(default_factory=Run, init=False)
    keeps_parts = True

    def __post_init__(self) -> None:
        self.footage = self.clip.footage

    def stretches(self, footage: Footage, index: int) -> dict[range, str]:
        return dict(self.span_keys)

    def frames(self, footage: Footage, index: int, stretch: range, engine: Engine) -> Iterator[Product]:
        [span] = (each for each in self.job.spans if each.frames == stretch)
        for frame, lacking in self.job.frames(replace(self.clip, footage=footage).read, span, engine):
            yield Product([Picture(frame)], {LACKING: round(lacking, 3)})

    def group(self, source: Source) -> Hashable:
        return self._spans.get(source, source)

    def __call__(self, picture: Picture, source: Source, wanted: Sequence[int], engine: Engine) -> Iterator[Product]:
        span = self._spans[source]
        start = partial(self.job.frames, self.clip.read, span, engine.quiet())
        frame, lacking = self._run.take(source, self.clip.sources[span.frames.start : span.frames.stop], start)
        yield Product([replace(picture, pixels=frame)], {LACKING: [round(lacking, 3)]})

    @cached_property
    def _spans(self) -> dict[Source, Span]:
        return {} if self.footage else {self.clip.sources[n]: span for span in self.job.spans for n in span.frames}
