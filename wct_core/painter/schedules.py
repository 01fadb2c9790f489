"""The numbers that decide the look: a row for each pass, and then those that hold for all passes."""

from dataclasses import dataclass, replace

from ..model.model import Model
from ..model.sources import load_model


@dataclass(frozen=True)
class Pass:
    """One round of matching and refining, `reduction` times smaller than the picture.

    Each place tries so many `samples` of the style, and earns `coherence` by going on with its neighbours' piece.
    The share `laid` of the pieces replaces the picture. Then come `steps` of descent, of about `rate` in brightness.
    Without samples, the pieces of the pass before are laid again.
    """

    reduction: int
    samples: int
    coherence: float
    laid: float
    steps: int
    rate: float


@dataclass(frozen=True)
class Schedule:
    """`edges` is the fidelity of the photo's contours, and `traced` how far they are drawn as the photo has them.
    Fidelity and detail are multiplied by `behind` behind a sitter. `content` is the weight of that term of the loss.
    The `finest_encoder` serves at full size.
    """

    passes: tuple[Pass, ...]
    encoder: Model
    finest_encoder: Model
    edges: float = 0.7
    traced: float = 0.3
    behind: float = 0.25
    content: float = 1.0


QUICK = (
    Pass(4, 2048, 0.1, 0.5, 6, 0.02),
    Pass(4, 2048, 0.13, 0.5, 6, 0.02),
    Pass(2, 1024, 0.26, 1.0, 6, 0.015),
    Pass(1, 256, 0.4, 0.8, 2, 0.006),
)
# A wide encoder's descent can join larger pieces, and holds the subject with less tracing.
BEST = (
    Pass(4, 2048, 0.15, 0.3, 12, 0.025),
    Pass(4, 2048, 0.2, 0.6, 12, 0.025),
    Pass(2, 1024, 0.36, 1.0, 10, 0.02),
    QUICK[-1],
)
WIDE = 256  # channels at its deepest level, from which an encoder gets the BEST passes
FINER = Pass(1, 256, 0.1, 0, 0, 0)  # finds the finer brushwork of a print


def for_brush(model: Model, effort: str) -> Schedule:
    """Every effort begins alike, since the coarse passes decide the composition and the colours."""
    usual = Schedule(QUICK, model, model)
    if model.architecture.channels(model.depth) >= WIDE:  # at full size, it would double the time
        usual = Schedule(BEST, model, load_model(), traced=0.1, content=1.5)
    *coarse, half, whole = usual.passes
    finer = {
        "draft": (replace(half, steps=2), replace(whole, samples=0, steps=0)),
        "normal": (half, whole),
        "fine": (half, half, whole, whole),
    }
    return replace(usual, passes=(*coarse, *finer[effort]))


def for_paint(model: Model, steps: int) -> Schedule:
    """One pass at each scale. The photo's edges hold the picture together, so only the last one descends."""
    usual = for_brush(model, "normal")
    *coarse, whole = {each.reduction: replace(each, steps=0) for each in usual.passes}.values()
    return replace(usual, passes=(*coarse, replace(whole, steps=steps)), edges=1.6, traced=1, behind=1)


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
SIMILAR, DETAIL = 0.08, 0.45  # colours that are so near merge when the photo is simplified; the least detail that stays

# Sitters
SKIN_LIGHT = 0.15, 0.25  # the style's share in the brightness of skin, where it would darken and lighten that
SKIN_HUE = 0.03, 0.6  # its share in the hue: without skin of its own, and with
MODELLING = 0.8  # its share in how the brightness varies over a face
FACE, FEATURES, EYES = 0.9, 1.8, 2.3  # the fidelity at `faces` 1: of a face, its features, and its eyes and lips
FACE_SIZES, LARGE_FACE = (200, 500), 0.75  # between these widths in pixels, that fidelity falls to this share
POSITION, MISPLACED = 1.5, 1.5  # what a piece costs for its squared distance in the face, and as an eye elsewhere
NOSTRIL = 0.5  # what a busy piece of any other feature costs: repeated, it looks like sores
SKIN_COHERENCE = 4  # added to the factor for coherence, since small pieces look like a rash
STAIN = 0.9  # times the usual: the most that a stroke changes the hue of skin
BLEMISH, BOLDEST = 2.0, 0.14  # the most that a stroke changes the brightness of a face: times the usual, and at all

# Fidelity
CONTOURS = 0.3, 1.6  # times the usual: the strengths between which an edge comes to count
PLAIN = 0.3  # times the usual: below this strength of its edges, a place comes to be plain
SUBJECT = 1.2  # the factor for contours of the subject

# Matching
DEEPER = 1.5  # how much more each level of the encoder counts than the one before
SKETCH_SHARE = 0.6  # of the features that a place looks for
RIDGE = 0.3  # of the mean variance, which keeps whitening from turning a faint gradient into blotches
FAINT = 0.4  # features that are shorter than this count for less in a cosine
COLOUR, DIRECTION, CALM = 0.7, 0.15, 0.2  # what these count for, beside the features' cosine
RIM = 0.2  # what a busy piece costs at the rim of a picture, where a signature may have been missed
DEAREST = 0.55  # the most that a popular piece costs
REUSE = 0.06  # what a piece costs, by the logarithm of how often it is in use

# Laying
NEARNESS, RELIEF, FIT = 1.5, 1.5, 3.5  # what these count for in a piece's weight
TOLERANCE = 0.06  # of the style's variance: a colour that is so far off ceases to fit
TONES, HUES = (0.45, 0.9), (0.45, 0.9)  # the sketch's share in a piece's broad brightness and hue, at fidelity 0 and 1
GAIN = 1.25  # makes up for the contrast that overlaps cost
LEEWAY = 0.4  # of the style's spread: how far a traced contour's brightness may stray from the sketch's

# The loss
TONE = 0.8  # the weight of that term, beside the matched features
LEAST_WEIGHT = 0.3  # of content and tone, where there is no contour
