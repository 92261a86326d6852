"""How a block is spelled in the stream: split flag, class, empty flag, then tokens until one ends it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import BAND_OF, CELLS, NEXT_STATE, TOKENS
from eigcodec.coding.jit import inline, routine, wide
from eigcodec.coding.magnitudes import read_signed, symbol_of, write_signed
from eigcodec.coding.rangecoder import (
    TOTAL,
    Stream,
    consume,
    interval_of,
    peek_symbol,
    read_flag,
    write_flag,
    write_interval,
)
from eigcodec.coding.simd import (
    LANES,
    store,
)

# A flag's odds are one of ODDS values, an eighth of a bit apart, with even odds in the middle.
ODDS = 192
ODDS_PER_BIT = 8
ZERO_SIZE = np.rint(TOTAL / (1 + 2 ** ((np.arange(ODDS) - ODDS // 2) / ODDS_PER_BIT))).astype(np.int32)

# A bit for each token that does not end its block. Two tests would be two branches, and one is hard to guess.
_GOES_ON = sum(1 << token for token in (0, *range(1, TOKENS, 2)))

# Activity is a running mean of magnitudes, times 64.
_ACTIVITY_EDGES = [4, 9, 16, 26, 39, 57, 82, 120, 184, 320, 640]
_ACTIVITY_OF = np.searchsorted(_ACTIVITY_EDGES, np.arange(_ACTIVITY_EDGES[-1] + 1), "right").astype(np.uint8)


@inline
def odds_of(output: int) -> int:
    """Round a network's output, the log2 odds of a 1 with 8 fraction bits."""
    return min(max(((output >> 4) + 1 >> 1) + ODDS // 2, 0), ODDS - 1)


@inline
def next_activity(activity: int, magnitude: int) -> int:
    return activity - (activity >> 2) + 16 * magnitude


@inline
def level_context(block: Any, index: int, state: int, activity: int) -> tuple[Any, ...]:
    at = np.uint64(index)
    bucket = _ACTIVITY_OF[np.uint64(min(activity, len(_ACTIVITY_OF) - 1))]
    return np.uint64(BAND_OF[at]), block.scales[at], np.uint64(state & 1), bucket


@inline
def half_steps(magnitude: int, state: int) -> int:
    """What a level's magnitude stands for: an even number of half steps, or in odd states an odd one."""
    return 2 * magnitude - (state & (magnitude > 0))


@inline
def token_of(magnitude: int, ends: bool) -> int:
    return 2 * symbol_of(magnitude) - 1 + ends if magnitude else 0


@inline
def spelling_of(block: Any, index: int) -> tuple[int, int]:
    """The magnitude and token of one of a finished block's levels. The last cell needs no end."""
    magnitude = abs(wide(block.amplitudes[index])) + 1 >> 1
    return magnitude, token_of(magnitude, index + 1 == block.count < CELLS)


@inline
def read_class(reader: Stream, starts: NDArray[np.uint16]) -> int:
    index = peek_symbol(reader, starts)
    start, size = interval_of(starts, index)
    consume(reader, start, size)
    return index


@routine
def read_levels(reader: Stream, entropy: Any, block: Any) -> None:
    for lane in range(0, CELLS, LANES):
        store(block.amplitudes, lane, 0)
    more = not read_flag(reader, ZERO_SIZE[block.empty_odds])
    index, state, activity = 0, 0, 0
    while more and index < CELLS:
        cumulative = entropy.cumulative[entropy.distribution[level_context(block, index, state, activity)]]
        token = peek_symbol(reader, cumulative)
        magnitude, sign = read_signed(reader, cumulative, token, token + 1 >> 1)
        block.amplitudes[np.uint64(index)] = half_steps(magnitude, state) * sign
        state, activity = NEXT_STATE[np.uint64(state), magnitude & 1], next_activity(activity, magnitude)
        index += 1
        more = _GOES_ON >> token & 1 == 1
    block.count = index


@routine
def write_block(writer: Stream, entropy: Any, block: Any) -> None:
    if block.level:
        write_flag(writer, ZERO_SIZE[block.split_odds], block.split)
        if block.split:
            return
    write_interval(writer, block.class_start, block.class_size)
    write_flag(writer, ZERO_SIZE[block.empty_odds], block.count == 0)
    state, activity = 0, 0
    for index in range(block.count):
        cumulative = entropy.cumulative[entropy.distribution[level_context(block, index, state, activity)]]
        magnitude, token = spelling_of(block, index)
        write_signed(writer, cumulative, token, -magnitude if block.amplitudes[index] < 0 else magnitude)
        state, activity = NEXT_STATE[state, magnitude & 1], next_activity(activity, magnitude)
