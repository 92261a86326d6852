"""The block coder's fixed sizes, and the records that its kernels work on.

A plane is cut into 32x32 units, and each of those by a quadtree into blocks of 32, 16 or 8 samples a
side: levels 2, 1 and 0. At every level a block is described by 8x8 cells, its 64 lowest frequencies.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.network import LAYER, MAX_DEPTH, MAX_WIDTH
from eigcodec.coding.planes import UNIT, Plane, padded_shape
from eigcodec.coding.rangecoder import SEARCH_WIDTH

LEVELS = 3
TOP_LEVEL = LEVELS - 1
SIDE = 8
CELLS = SIDE * SIDE
MAX_CLASSES = MAX_WIDTH

# A border is two rows of 16 samples above the block, then two columns of 8 to its left, nearer first.
BORDER = 48
ROW = 16
CORNER = 2

# A predictor reads the border, four numbers and, in a guided model, the guide's border and cells.
PLAIN_CONTEXT = BORDER + 4
GUIDED_CONTEXT = PLAIN_CONTEXT + BORDER + CELLS
PREDICTOR_BITS = 6

# A network reads the border, three groups of 16 numbers and, in a guided model, the guide's cells.
NUMBERS_AT = BORDER
NEIGHBOURS_AT = NUMBERS_AT + 16
POSITION_AT = NEIGHBOURS_AT + 16
PLAIN_FEATURES = POSITION_AT + 16
GUIDED_FEATURES = PLAIN_FEATURES + CELLS

SUMMARY = 4
"""How many numbers a decoded block leaves for its neighbours."""

# A class's head gives the odds that the block is empty, then a gain for each band of coefficients.
HEAD = 8
HEAD_BITS = 5
BANDS = HEAD - 1
BAND_STARTS = np.array([0, 1, 3, 6, 11, 19, 33, CELLS])
BAND_OF = np.repeat(np.arange(BANDS), np.diff(BAND_STARTS))

# A coefficient's context is its band, its expected scale, and the activity of those before it.
SCALES = 32
SCALES_PER_OCTAVE = 3
UNIT_SCALE = 13
ACTIVITIES = 12
MAX_DISTRIBUTIONS = 256

# A token is 0 for a level of 0. Else it is twice the magnitude's symbol, less 1 unless the block ends there.
TOKENS = 59
MAX_LEVEL = 2**14 - 1

MAX_PASSES = 3

# Trellis-coded quantisation: each level's parity picks the next state, and odd states shift the grid.
NEXT_STATE = np.array([[0, 1], [2, 3], [1, 0], [3, 2]])
STATES = len(NEXT_STATE)

# In all the records, padding keeps vectors on cache lines.
_CLASS = np.dtype(
    [
        ("head_bias", np.int32, HEAD),
        ("gain", np.int64),
        ("slope_gain", np.int64),
        ("padding", np.int64, 2),
        ("spreads", np.int16, CELLS),
        ("head", np.int8, MAX_WIDTH * HEAD),
        ("predictor", np.int8, GUIDED_CONTEXT * CELLS),
        ("atoms", np.int16, CELLS * CELLS),
    ],
    align=True,
)

_LEVEL = np.dtype(
    [
        ("depth", np.int64),
        ("hidden", np.int64),
        ("class_count", np.int64),
        ("first_class", np.int64),
        ("context", np.int64),
        ("usual_slope", np.int64),
        ("padding", np.int64, 2),
        ("layers", LAYER, MAX_DEPTH + 2),  # The hidden ones, that for the class, and that for the split.
    ],
    align=True,
)

_FILTER_PASS = np.dtype(
    [
        ("depth", np.int64),
        ("offset", np.int64),  # Patches start this far before multiples of 4.
        ("flatness", np.int64),  # Windows of at most this contrast, in 4096ths of a step, are left alone.
        ("guided", np.int64),
        ("padding", np.int64, 4),
        ("layers", LAYER, MAX_DEPTH + 1),
    ],
    align=True,
)

_ENTROPY = np.dtype(
    [
        # Rows of five searches rather than four spread over the whole cache.
        ("cumulative", np.uint16, (MAX_DISTRIBUTIONS, 5 * SEARCH_WIDTH)),
        ("distribution", np.uint8, (BANDS, SCALES, 2, ACTIVITIES)),
    ],
    align=True,
)

MODEL = np.dtype(
    [
        ("pass_count", np.int64),
        ("pass_bits", np.int64),
        ("padding", np.int64, 6),
        ("entropy", _ENTROPY),
        ("levels", _LEVEL, LEVELS),
        ("passes", _FILTER_PASS, MAX_PASSES),
        ("classes", _CLASS, LEVELS * MAX_CLASSES),
    ],
    align=True,
)
"""All that codes one kind of plane. Most of it stays untouched, and so takes no memory."""

Model: TypeAlias = Any
"""A MODEL record."""

BLOCK = np.dtype(
    [
        # What is known before the block is read.
        ("border", np.int16, BORDER),
        ("guide_border", np.int16, BORDER),
        ("guide_cells", np.int16, CELLS),
        ("features", np.uint8, GUIDED_FEATURES),
        ("step_size", np.int32),
        ("y", np.int32),
        ("x", np.int32),
        ("level", np.int32),
        ("mean", np.int32),
        ("guide_mean", np.int32),
        ("slope", np.int32),
        ("split_odds", np.int32),
        # What the stream says.
        ("split", np.int32),
        ("class_index", np.int32),
        ("count", np.int32),
        ("padding", np.int32, 13),
        ("amplitudes", np.int16, CELLS),  # In half steps, and zero from `count` on.
        # What follows from the class.
        ("scales", np.uint8, CELLS),
        ("context", np.int16, GUIDED_CONTEXT + 20),
        ("class_start", np.int32),
        ("class_size", np.int32),
        ("gain", np.int32),
        ("empty_odds", np.int32),
        ("cells", np.int16, CELLS),
        # What the encoder leaves for training.
        ("target", np.int16, CELLS),
        ("coefficients", np.float32, CELLS),
    ],
    align=True,
)

SCRATCH = np.dtype(
    [
        ("sums", np.int32, MAX_WIDTH + SEARCH_WIDTH),
        ("prediction", np.int32, CELLS),
        ("hidden", np.uint8, (MAX_DEPTH, MAX_WIDTH)),  # The last layer's outputs come first.
        ("pairs", np.int32, UNIT * SIDE // 2),
        ("lines", np.int16, (UNIT, SIDE)),
        ("samples", np.int16, (UNIT, UNIT)),
        ("class_starts", np.uint16, MAX_CLASSES + 2 * SEARCH_WIDTH),
    ],
    align=True,
)


class Canvas(NamedTuple):
    """A plane as far as it has been decoded."""

    samples: Plane
    guide: Plane
    """Unused where the model is not guided."""
    summaries: NDArray[np.int16]
    """(rows, columns, SUMMARY): one for each 8x8 samples, margin included; zero until decoded."""
    height: int
    width: int
    step_size: int


def new_canvas(guide: Plane | None, height: int, width: int, step_size: int) -> Canvas:
    rows, columns = padded_shape(height, width)
    samples = np.zeros((rows, columns), np.int16)
    summaries = np.zeros((rows // SIDE, columns // SIDE, SUMMARY), np.int16)
    return Canvas(samples, samples if guide is None else guide, summaries, height, width, step_size)
