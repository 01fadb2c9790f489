"""The numbers that tune `paint`, in the order of its steps. Released pictures depend on every one of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Pass:
    """The photo's share of what is asked for, beside the painting so far: in `free` places, and in `faithful` ones.
    `coherence` is the bonus for going on with the neighbours' piece; free places earn twice that. Each place tries
    `samples` random keys, and then its neighbours' finds at each of the `steps`. Popular keys cost up to
    `dearest` more.
    """

    free: float
    faithful: float
    coherence: float
    samples: int
    steps: tuple[int, ...]
    dearest: float = 0


# The atlas
DEEPEST_FRAME = 0.13  # of a side, for a scan's frame
FRAME_STEP, FRAME_RUN = 0.04, 0.8  # its edge is at least so strong, for so much of the side
LEAST_SHRINKING = 0.7  # of a picture with too little room, before it loses its margins
PALETTE = 192  # colours
BROAD, NARROW = 0.08, 0.14  # mean distances from natural colours to the nearest hundredth of a palette
TONES_KEPT, HUES_KEPT = 0.4, 0.9  # of the photo's, by a style that has every colour
RIM = 0.16  # of a side: where signatures, seals and inscriptions are
WRITING = (0.5, 3)  # the range of how busy a place there counts as, beside the usual

# The sketch
DARKEST, LIGHTEST = 0.03, 0.88  # broad areas are kept between these, so that what is in them is not clipped
LEAST_CONTRAST = 0.6  # of the photo's
LONGEST_SHIFT = 0.2  # of the mean brightness; half of the rest is left undone, so that a night stays darker
SKETCH_GAIN = 2.5  # at most
ATTRACTION, PULL = 0.07, 0.7  # how far a colour of the palette attracts, and how strongly
PULL_SPARES = 0.7  # of the brightness, so that the pull is mostly in hue
FAINT = 0.01  # a step in brightness that is hardly seen
FAR_FORMS, DOUBT = 0.3, 0.15  # in a direction: what distant forms count for, and how disagreement shortens it
SKIN_RED, SKIN_GREEN = (0.44, 0.07), (0.305, 0.03)  # shares of the sum of RGB, each with its spread
SKIN_CORE, SKIN_DETAIL = 1.5, 1.2  # how flat that bump's top is, and how much more detail counts on it
USUAL_DETAIL = 1.3  # times the mean counts as 1
DETAIL_FIDELITY, MOST_DETAIL_FIDELITY = 1.48, 1.05
FAITHFUL_BELOW = 0.325  # under this abstraction, plain places keep to the photo too
MOST_FIDELITY = 1.2

# The index
CHANNELS = 32  # kept of each position, before its neighbourhood is joined
COLUMNS = {2: 32, 4: 40, 8: 48}  # of a key, from this stride on
WHITENING_FLOOR = 1e-2  # of the mean variance
COLOUR, BROAD_COLOUR, DIRECTION = 0.03, 0.05, 0.15  # beside the features' cosine; a broad palette adds the second
COLOUR_FLOOR = 0.1  # added to a palette's spread, by which colours are measured
RIM_PRICE = 0.1

# The search
PASSES = {  # by the pixels from one place to the next; higher prices would drive plain areas to wrong colours
    32: Pass(0.8, 0.9, 0.1, 1024, (2, 1, 1), dearest=0.13),
    16: Pass(0.8, 0.9, 0.1, 2048, (2, 1, 1, 1), dearest=0.13),
    8: Pass(0.4, 0.8, 0.1, 1024, (2, 1, 1), dearest=0.13),
    4: Pass(0.2, 0.7, 0.15, 512, (1, 1)),
    2: Pass(0.1, 0.7, 0.15, 128, (1,)),
}
PASSES_ABSTRACTION = 0.3  # at which they are as written
DEAFNESS = 0.7  # how much less free places listen to the photo, for each 1 of abstraction more
BIDDERS = 384  # queries on which prices are set
PRICE_SOFTNESS, PRICE_ROUNDS = 0.03, 5
MOST_DISCOUNT = 0.13  # more would draw in what nothing resembles, such as a signature
JITTER = 0.05  # keeps the places of a plain area from all choosing one piece

# The finish: the photo's share of each band, finest first
EDGES = (0.45, 0.75, 0.75, 0.6, 0.2)  # at a fidelity of 1
TONES = (0, 0, 0, 0.2, 0.5)  # everywhere
HUES = (0, 0, 0.1, 0.3, 0.45)  # of what is left, if the style has every colour
MOST_PHOTO = 0.95
CALM, LEAST_CALM = 1.2, 0.16  # how the last two fall with abstraction, and what is left of them at 1
MOST_SMOOTHED = 0.8  # of the joins between pieces
BAND_GAINS = (0.9, 1.8)  # least and most

# Refining
STYLE = {1: 1.0, 2: 1.0, 3: 0.7, 4: 0.5}  # the paper's lambdas, for distances relative to the style's variance
CONTENT = 0.1
RATE, MOMENTUM = 0.045, 0.5  # the rate is a step's size in brightness, for a style of the usual spread
USUAL_SPREAD = 0.2
SLOWING = 1.5  # steps shorten over the last 1 / SLOWING of them
REFINING_GAIN = 4.0  # at most
BROADENING = (1, 2, 3)  # what the gradient's broader octaves add

# Print size
WORTHWHILE = 1.2  # a smaller enlargement loses nothing that can be seen
FINER = Pass(1, 1, 0.15, 256, (1, 1))
STEEPNESS = 0.5
BRUSHWORK = 1.3  # the finer brushwork reaches this far into what the enlargement has, or it would look like noise
PHOTO_DETAIL = 0.7  # the photo's share of the finest detail, in faithful places
