"""The numbers that decide the look: a row for each pass, and then those that hold for all passes."""

from dataclasses import dataclass, replace

from ..model.model import Model


@dataclass(frozen=True)
class Pass:
    """One round of matching and refining, `reduction` times smaller than the picture.

    Each place tries so many `samples` of the style, and earns `coherence` by going on with its neighbours' piece.
    The share `laid` of the pieces replaces the picture. Then come `steps` of descent, of about `rate` in brightness.
    """

    reduction: int
    samples: int
    coherence: float
    laid: float
    steps: int
    rate: float


@dataclass(frozen=True)
class Schedule:
    """`edges` is the fidelity of the photo's contours, and `structure` the weight of that term of the loss.
    Features are reduced to so many `components`.
    """

    passes: tuple[Pass, ...]
    edges: float
    structure: float
    components: int


QUICK = Schedule(
    (
        Pass(4, 2048, 0.08, 0.5, 6, 0.02),
        Pass(4, 2048, 0.1, 0.5, 6, 0.02),
        Pass(2, 2048, 0.18, 1.0, 4, 0.015),
        Pass(2, 1024, 0.2, 1.0, 6, 0.015),
        Pass(1, 512, 0.3, 1.0, 2, 0.006),
    ),
    edges=0.7,
    structure=2.0,
    components=64,
)
# A wide encoder's gradients draw strokes by themselves, so less is laid, and the photo can be held more loosely.
BEST = Schedule(
    (
        Pass(4, 2048, 0.08, 0.3, 12, 0.025),
        Pass(4, 2048, 0.1, 0.4, 12, 0.025),
        Pass(2, 2048, 0.18, 0.8, 6, 0.02),
        Pass(2, 1024, 0.2, 0.8, 6, 0.015),
        Pass(1, 1024, 0.3, 1.0, 2, 0.01),
    ),
    edges=0.6,
    structure=1.2,
    components=96,
)
WIDE = 256  # channels at its deepest level, from which an encoder gets the BEST schedule
PAINT_EDGES = 1.6
FINER = Pass(1, 256, 0.1, 0, 0, 0)  # finds the finer brushwork of a print


def for_brush(model: Model, effort: str) -> Schedule:
    """Every effort begins alike, since the coarse passes decide the composition and the colours."""
    usual = BEST if model.architecture.channels(model.depth) >= WIDE else QUICK
    *coarse, half, whole = usual.passes
    finer = {"draft": (replace(whole, samples=192, steps=0),), "normal": (whole,), "fine": (half, whole, whole)}
    return replace(usual, passes=(*coarse, half, *finer[effort]))


def for_paint(model: Model, steps: int) -> Schedule:
    """One pass at each scale. The photo's edges hold the picture together, so only the last one descends."""
    usual = for_brush(model, "normal")
    *coarse, whole = {each.reduction: replace(each, steps=0) for each in usual.passes}.values()
    return replace(usual, passes=(*coarse, replace(whole, steps=steps)), edges=PAINT_EDGES)


# Parts. A row has a number for each of sky, ground, animals, clothes, hair and skin.
AREAS = 0.06, 0.15, 0.04, 0.04, 0.006, 0.008  # of a picture, from which a part counts in full
LIKE = 0.4, 0.08, 0.12, 0.12, 0.15, 0.3  # what a piece from the same part earns, beside the features' cosine
UNLIKE = 0.2  # what the parts that a photo lacks still count for
NIGHT = 0.2, 0.4  # between these, a sky that is so much darker than the style's ceases to be its like

# The sketch
SHADOWS = 0.7  # the power that opens them
PART_HUES, PART_TONES = 0.6, 0.3  # how far a part takes these from its like, instead of from the whole style
CONTRAST, LEAST_CONTRAST = 1.08, 0.65  # of the style's, and at least of the photo's
DARKER, LIGHTER = 1 / 3, 1.7  # the most that brightness is multiplied by
TRANSPORTED_TONES = 0.25  # the share of its brightness that a colour takes from the transport
SKIN_LIGHT = 0.1, 0.35  # the style's share in the brightness of skin, where it would darken and lighten that
SHADING = 0.6  # its share in the contrast
SKIN_HUE = 0.1, 0.55  # its share in the hue: without skin of its own, and with
SIMILAR, DETAIL = 0.08, 0.45  # colours that are so near merge when the photo is simplified; the least detail that stays
ACCENT = 0.3  # the contrast that contours gain

# Fidelity
CONTOURS = 0.3, 1.6  # times the usual: the strengths between which an edge comes to count
PLAIN = 0.3  # times the usual: below this strength of its edges, a place comes to be plain
SUBJECT = 1.2  # the factor for contours of the subject
FACE, FEATURES = 0.9, 2.1  # of a face, and of its eyes, nose and mouth, at `faces` 1

# Matching
RIDGE = 0.3  # of the mean variance, which keeps whitening from turning a faint gradient into blotches
FAINT = 0.4  # features that are shorter than this count for less in a cosine
COLOUR, DIRECTION, CALM = 0.7, 0.15, 0.2  # what these count for, beside the features' cosine
RIM = 0.2  # what a busy piece costs at the rim of a picture, where a signature may have been missed
DEAREST = 0.55  # the most that a popular piece costs

# Laying
NEARNESS, RELIEF, FIT = 1.5, 1.5, 3.5  # what these count for in a piece's weight
TOLERANCE = 0.06  # of the style's variance: a colour that is so far off ceases to fit
TONES, HUES = (0.4, 0.85), (0.35, 0.8)  # the sketch's share in a piece's broad brightness and hue, at fidelity 0 and 1
GAIN = 1.25  # makes up for the contrast that overlaps cost
STAINS = 0.7  # the share of a stroke's own hue that is taken out on skin
ON_FACES = 0.1  # the most that a stroke changes the brightness of a face
LEEWAY = 0.4  # of the style's spread: how far a contour's brightness may stray from the sketch's

# The loss
COVARIANCE, TONE = 1.5, 0.8  # the weights of these terms, beside the matched features
