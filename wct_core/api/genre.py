"""What kind of picture a photo is, in the words of the catalogue of works."""

from collections.abc import Iterable
from statistics import mode

from ..engine.engine import Engine
from ..engine.fields import frame
from ..scene.scene import Scene
from ..steps.pixels import Pixels

SAMPLE = 5  # photos or frames that stand for a folder or a clip
FACE, FIGURE, SKY, OBJECT = 0.003, 0.04, 0.03, 0.08  # the shares of a photo from which these decide


def sample_of(count: int) -> list[int]:
    """Numbers that are spread evenly."""
    return sorted({(2 * n + 1) * count // (2 * SAMPLE) for n in range(SAMPLE)} if count else ())


def genre_of(photos: Iterable[Pixels], engine: Engine) -> str:
    """That of most of them."""
    engine = engine.quiet()
    frames = (frame(each.visible(engine), n) for each in photos for n in sample_of(len(each)))
    return mode([_genre(Scene.of(each, engine)) for each in frames] or ["landscape"])


def _genre(scene: Scene) -> str:
    people, animals, sky, subject = (
        float((scene.found(what) > 0.5).float().mean()) for what in ("people", "animals", "sky", "subject")
    )
    if float((scene.found("faces") * scene.chance("people") > 0.5).float().mean()) > FACE:
        return "portrait"
    if max(people, animals) > FIGURE:
        return "figures" if people > animals else "animal"
    return "still-life" if sky < SKY and subject > OBJECT else "landscape"
