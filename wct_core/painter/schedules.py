"""The numbers that decide the look: a row for each pass, and then those that hold for all passes."""

from dataclasses import dataclass, replace

from ..model.model import Model
from ..model.sources import load_model


@dataclass(frozen=True)
class Pass:
    """One round of matching and refining, `reduction` times smaller than the picture.

    Each place tries so many `samples` of the style, and earns `coherence` by going on with its neighbours' piece.
    The share `laid` of the pieces replaces the picture. Then come `steps` of descent, of about `rate` in brightness.
    Without samples, the pieces of the pass before are laid again. At full size, strokes are drawn over them on sitters.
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
    Behind a sitter, the share `loose` of fidelity and detail is let go. `content` is the weight of that term of the
    loss. The `finest_encoder` serves at full size.
    """

    passes: tuple[Pass, ...]
    encoder: Model
    finest_encoder: Model
    edges: float = 0.7
    traced: float = 0.3
    loose: float = 0.88
    content: float = 1.0


QUICK = (
    Pass(4, 2048, 0.1, 0.5, 4, 0.027),
    Pass(4, 2048, 0.13, 0.5, 4, 0.027),
    Pass(2, 1024, 0.26, 1.0, 4, 0.02),
    Pass(1, 256, 0.4, 0.78, 0, 0.006),
)
# A wide encoder's descent can join larger pieces, and holds the subject with less tracing.
BEST = (
    Pass(4, 2048, 0.15, 0.3, 12, 0.025),
    Pass(4, 2048, 0.2, 0.6, 12, 0.025),
    Pass(2, 1024, 0.36, 1.0, 10, 0.02),
    replace(QUICK[-1], steps=2),
)
WIDE = 256  # channels at its deepest level, from which an encoder gets the BEST passes
FINER = Pass(1, 256, 0.1, 0, 0, 0)  # finds the finer brushwork of a print


def for_brush(model: Model, effort: str, term: bool = False) -> Schedule:
    """Every effort begins alike, since the coarse passes decide the composition and the colours. At full size, descent
    changes little that shows, but a user's own `term` needs it.
    """
    usual = Schedule(QUICK, model, model)
    if model.architecture.channels(model.depth) >= WIDE:  # at full size, it would double the time
        usual = Schedule(BEST, model, load_model(), traced=0.1, content=1.5)
    *coarse, half, whole = usual.passes
    finer = {
        "draft": (replace(half, steps=1, rate=0.025), replace(whole, samples=0, steps=0)),
        "normal": (half, replace(whole, steps=2) if term else whole),
        "fine": (half, half, whole, replace(whole, steps=3)),
    }
    return replace(usual, passes=(*coarse, *finer[effort]))


def for_paint(model: Model, steps: int) -> Schedule:
    """One pass at each scale. The photo's edges hold the picture together, so only the last one descends."""
    usual = for_brush(model, "normal")
    *coarse, whole = {each.reduction: replace(each, steps=0) for each in usual.passes}.values()
    return replace(usual, passes=(*coarse, replace(whole, steps=steps)), edges=1.6, traced=1, loose=0)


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

# The colours of sitters
SKIN_LIGHT = 0.25, 0.13  # the share of the style's skin in the brightness of theirs, where it darkens and lightens that
LIGHTEST_SKIN = 0.74  # on average; any lighter, and it has no highlights
SKIN_HUE = 0.35, 0.6  # the share in its hue of a usual skin, if the style has none, and of the style's own
VARNISH = 0.25  # the share of the style's lightest hue that is added to theirs
DEPTH = 1.3, 1.8  # the least and the most that the contrast of skin is multiplied by
OWN_CLOTHES = 0.55  # the share of their own colour that clothes keep; with less, their border with skin shows stains
GLAZE = 0.7, 1.2  # the least and the most that a glaze multiplies the contrast of strokes by
MODELLING, MODELLED_HUES = 0.5, 0.4  # the pieces' share in how the brightness varies over a face; of that, in the hue

# The ground of a portrait
LEEWAY_BEHIND = 3  # its brightness may change by so many times DARKER and LIGHTER
LEAST_GROUND = 0.24  # its brightness behind a dark head
LOOSE_CLOTHES = 0.9  # how loosely clothes are painted, as a share of how loosely it is

# The strokes of sitters
STROKED = 60, 130  # between these widths in pixels, a face comes to be modelled in strokes
SMALL_EYES = 200, 450  # and between these, its eyes and lips come to take some of them
STROKED_BY_FACES = (0, 0.4, 0.8, 1), (0, 1, 1, 0.4)  # the setting `faces`, and the share of them that it gives
FORMS = 1.05  # the fidelity of contours on skin, at `faces` 1
STRAY = 0.25  # what a piece of skin costs anywhere else
FACE, FEATURES, EYES = 0.9, 1.8, 2.3  # the fidelity at `faces` 1: of a face, its features, and its eyes and lips
SMALL_FACES, SMALL_FACE = (90, 170), 1.5  # between these widths in pixels, that of the whole face falls from this
SUITED = 3.2, 1.8  # as a face comes down to so many times the size of the style's, that comes to be its model
POSITION, MISPLACED = 1.5, 1.5  # what a piece costs for its squared distance in the face, and as an eye elsewhere
NOSTRIL = 0.5  # what a busy piece of any other feature costs: repeated, it looks like sores
SKIN_COHERENCE = 4  # added to the factor for coherence, since small pieces look like a rash
FAINTER = 0.3, 0.4  # what the pieces lose of their contrast on skin, and what more where that is plain
STAIN = 0.6  # times the usual: the most that a stroke changes the hue of skin
BLEMISH, BOLDEST = 1.4, 0.09  # the most that a stroke changes the brightness of a face: times the usual, and at all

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
RIM, CORNER = 0.2, 0.6  # what a busy piece costs at the rim of a picture, and any piece in its lower corners
DEAREST = 0.55  # the most that a popular piece costs
REUSE = 0.06  # what a piece costs, by the logarithm of how often it is in use

# Laying
NEARNESS, RELIEF, FIT = 1.5, 1.5, 3.5  # what these count for in a piece's weight
TOLERANCE = 0.06  # of the style's variance: a colour that is so far off ceases to fit
TONES, HUES = (0.45, 0.9), (0.45, 0.9)  # the sketch's share in a piece's broad brightness and hue, at fidelity 0 and 1
FIRM = 0.65  # the least of both on a figure, whose clothes would be blotched
GAIN = 1.25  # makes up for the contrast that overlaps cost
LEEWAY = 0.4  # of the style's spread: how far a traced contour's brightness may stray from the sketch's

# The loss
TONE = 0.8  # the weight of that term, beside the matched features
LEAST_WEIGHT = 0.3  # of content and tone, where there is no contour
