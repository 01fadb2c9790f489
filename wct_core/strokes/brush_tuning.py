"""The numbers that tune `brush`. It shares those of the atlas, the sketch, the index and print size with `paint`."""

from dataclasses import dataclass, replace

from .tuning import Pass


@dataclass(frozen=True)
class Coat:
    """One scale, `reduction` times smaller than the picture.

    It takes `back` some of the sketch's fine detail where care is needed. Then, in each of its `rounds`, it searches,
    lays the share `laid` of the pieces' fine bands, and takes `steps` of descent of about `rate` in brightness. The
    descent's aim keeps the share `base` of the sketch's own features, and `anchor` more where care is needed. `tone` is
    what the sketch's broad colours count for. Without a `search`, the last coat's pieces are laid.
    """

    reduction: int
    search: Pass | None
    steps: int
    rate: float
    back: float
    laid: float
    base: float
    anchor: float
    tone: float
    rounds: int = 1


_EIGHTH = Coat(8, Pass(0.8, 0.9, 0.03, 2048, (2, 1, 1), 0.6), 6, 0.02, 0, 0, 0.9, 0.4, 3)
_QUARTER = Coat(4, Pass(0.45, 0.85, 0.05, 2048, (2, 1, 1), 0.6), 5, 0.02, 0.5, 0.25, 0.7, 0.5, 3, rounds=2)
_HALF = Coat(2, Pass(0.3, 0.8, 0.09, 1024, (2, 1, 1), 0.6), 5, 0.016, 0.75, 0.73, 0.25, 0.6, 1.5)
_WHOLE = Coat(1, Pass(0, 0.4, 0.19, 384, (1, 1), 0.6), 2, 0.008, 0.54, 1, 0.1, 0.15, 1.5)
COATS = {  # by effort. All begin alike, since the coarse coats decide the composition and the colours.
    "draft": (_EIGHTH, _QUARTER, replace(_HALF, steps=3), replace(_WHOLE, search=None, steps=0, laid=0.75)),
    "normal": (_EIGHTH, _QUARTER, _HALF, _WHOLE),
    "fine": (_EIGHTH, _QUARTER, replace(_HALF, rounds=2), replace(_WHOLE, rounds=2, steps=4, rate=0.005)),
}
COATS_ABSTRACTION = 0.3  # at which they are as written

# The photo
SLACK = 0.5  # a style is reduced only for a photo of half its area or less
SHADOWS, DARK = 0.7, 0.03  # the power that opens the shadows, and what is added before it
CARE_DARK = 0.1  # added before contrast is measured as a ratio
CARE, CARE_POWER = 1.3, 0.75  # detail of so many times the usual gets all care, and less gets this power of it
PLAIN, CALM = 0.5, 0.33  # below this care a place is plain; what the busiest pieces cost there, per usual busyness

# The columns
COLUMNS = 80
LEVELS = {1: 1.0, 2: 0.7, 3: 1.0, 4: 1.0}  # what each counts for
COLOUR, DIRECTION = 0.15, 0.5  # what these count for in the search, beside what they do in `paint`'s
RIDGE = 0.5  # of the mean variance, when columns are whitened and coloured
MOVED = 0.7  # how far the sketch's own columns are moved to the style's, for the aim

# Laying
TAKEN_BANDS, LAID_BANDS = (1, 2, 3), (1, 2, 4, 6)  # the steps of the blurs whose loss counts as fine
SPARED = 0.41  # of the painting so far, where care is needed

# The descent
MOMENTS = 1.2  # what the style's moments count for at each level, beside the columns
SAMPLES = 12000  # positions on which they are measured
FARTHEST = 2.0  # no column pulls harder than one that is so far off
TONE_PIXELS, LEAST_TONE = 8, 0.1  # the size of broad colours, and their share that is kept at an abstraction of 1
BANDS = (0.35, 0.8, 1.0, 1.0)  # the step of each octave, finest first; full ones there would draw false stripes
MOMENTUM = 0.7
EVEN = 0.3  # the whole picture's share in the energy by which a place's step is divided
COLOUR_POWER = 0.35  # at 0 a step may go to any colour, and at 0.5 it has the spread of the style's
USUAL_SPREAD, MOST_SPREAD = 0.2, 0.3  # of a style's colours, with which steps grow

# The finish
FORMS, UNFADED = (1, 2, 4), 0.6  # the blurs, at half size, whose loss shows forms; how much faded contrast comes back
BAND_GAINS = (0.9, 1.35)  # least and most
HUES = 0.8  # of the sketch's that come back, if the style has every colour

# People and animals
FAINTEST = 0.05  # below this chance, times its dial, no one is there
FACE_EDGE, FEATURE_EDGE = (0.2, 0.6), (0.1, 0.5)  # the chances between which each comes in
FACE_HOLD, FACE_CARE, FEATURE_CARE, FACE_CALM = 0.8, 0.6, 1.8, 0.35  # the least that the guide's maps have there
SKIN_CALM = 0.45  # what the busiest pieces cost on skin
DIM, FEATURE_SIZES = 0.4, (1, 2, 4, 6)  # a darker face gets the contrast of one so light, in what these blurs take
SMALL_FACE, SMALLNESS = 95, 0.42  # a face's width in pixels, and the power by which a wider one needs less
WIPED = {8: (1.1, 0, 0), 4: (0.4, 1.1, 1.5), 2: (0, 0, 0.4)}  # by a coat: the share on faces, small ones and features
FADE, UNLIKE = (1, 2, 4, 5), (0.12, 0.3)  # the blurs of the model's map by which skin fades; where other hues stop it
COLOURLESS, GREY_PHOTO = (0.045, 0.07), (0.01, 0.03)  # between these, a style and a photo come to count as coloured
FLESH, HARMONY = (0.17, -0.05, -0.18), 0.05  # per unit of light: the tint of a grey photo's skin, and the style's
WARMTH = 0.2  # of that tint of skin, which a coloured photo gets too: cool strokes take as much away
STYLE_LIGHT = 0.15  # the style's share in how light skin is
LIFT, LIGHT_SKIN = 0.25, (0.4, 0.6)  # what a paler style adds to that share, and for skin of what light
UNCOUNTED = 0.8  # of skin, in the painting's moments
COMPLEXION, SHADING = 4, 0.35  # the reduction, from half size, for skin's broad colour; the photo's share in shading
FACE_FORMS, FEATURE_FORMS = 0.18, 0.6  # how far the finished painting goes back to the sketch
SKIN_HUES = 0.5, 0.75  # the same for the hues of single strokes on skin, and of patches
