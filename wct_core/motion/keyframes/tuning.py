"""The numbers that tune `propagate`. Lengths are in pixels of the tracked size, and a harm of 1 wears paint out."""

# Harm
SOFTNESS, WINDOW = 0.8, 2.0  # blurs: of a frame and a key's photo, against noise; and of their difference
MOST_CHANGE, LIGHT = 0.05, 0.7  # of colour; so much of a broad change is forgiven
FREE_STRAIN, MOST_STRAIN = 0.2, 0.75  # logarithms of stretching
JUMP, SEAM = 2, 1.0  # a map that jumps by so much has a seam, which does this harm
SOUND = 0.7  # places with less harm vouch for their neighbours

# Correcting a map
NEAR, FAR, FAR_SHARE = 4, 12, 0.03  # the two windows of a step
LIT = 16  # a broader difference is taken for light
DAMPING, DOUBT = 1e-6, 0.1  # hold still what is plain, and what has changed in more than its place
ROUNDS = 2
RIPPLE, STEP = 4, 1.5  # the blur that relaxes a map, and about the most that it moves it

# Finding paint anew
PASSES = (2, 1024, 0.3, 0.3), (1, 256, 0.5, 0.2)  # the reduction, samples, coherence and dearest price of each
COMPONENTS = 32
COLOUR, PLACE = 6.0, 4.0  # the prices of a squared difference in colour, and of a squared diagonal off the likely place
SPREADS, PIECE = (10, 5), 3  # how far a piece is offered to its neighbours, and the blur under which it is judged
LOYALTY = 1.25  # so much better must a new piece be, or the paint would boil
BETTER = 1.3  # and so much better than the tracked paint, to cover it
FADE = 0.4  # of the tracked paint gives way to found paint in a frame, or comes back

# Painting
NOISE = 0.02  # what a frame may differ from its match without that showing
FADED, FLAT = 0.5, 0.05  # shares of its match's contrast, between which a frame loses the key's strokes
UNLIKE = 1.3, 2.3  # harms between which a key with transparency stops painting a place

# Turning one key into another
PATCH, BLEND = 14, 0.12  # the size of the patches that turn one by one, and the share of the time that each takes
HASTE = 0.5  # how much sooner a place turns, for each 1 of harm that this spares it
BROAD = 12  # what is broader fades evenly

# Choosing keys
LACKING, SLIGHT = 0.12, 0.05  # parts of a frame with no good match: a key is worth painting; it is not worth a word
STRIDE, LEAST_REACH = 3, 12  # frames: between those that are looked at; that a key is taken to serve on either side
