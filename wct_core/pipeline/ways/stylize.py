"""The paper's algorithm: whiten and colour at each level, then decode."""

from collections.abc import Iterator

from ...engine.engine import Engine
from ...steps.canvas import Canvas, Draft
from ...steps.features import Colouring, Features, Whitening, colour, decode, encode, move, whiten
from .loop import Loop


class StylizeLoop(Loop):
    def __call__(self, canvas: Canvas, engine: Engine) -> Draft:
        for coloured in self._levels(canvas, engine):
            last = coloured
        return decode(last, engine, self.settings.grain, self.settings.seed)

    def _levels(self, canvas: Canvas, engine: Engine) -> Iterator[Features]:
        model, settings = self.model, self.settings
        style = self.style.scaled(settings.style_scale, model, engine.quiet())
        features = encode(model, canvas, 0, engine)
        steps = [(level, strength) for level, strength in settings.steps(model.levels) if strength]
        for step, (level, strength) in enumerate(engine.progress.each(steps)):
            if step and settings.chain == "cascade":
                picture = decode(features, engine, settings.grain, settings.seed).as_canvas(engine)
                features = encode(model, picture, level, engine)
            else:
                features = move(features, level, engine, settings.grain, settings.seed)
            features = whiten(features, settings.method, self.steady[step] if self.steady else settings.statistics)
            features = colour(features, style.moments[level], strength)
            yield features

    def whitenings(self, clip: Canvas, engine: Engine) -> list[Whitening]:
        return [each.last.whitening for each in self._levels(clip, engine) if isinstance(each.last, Colouring)]
