"""How a block is spelled in the stream: split flag, class, empty flag, then levels until a "no more" flag."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.blocks.layout import BAND_OF, CELLS, NEXT_STATE
from eigcodec.coding.jit import inline, routine, wide
from eigcodec.coding.magnitudes import read_signed, write_signed
from eigcodec.coding.rangecoder import TOTAL, Stream, consume, peek, read_flag, write_flag, write_interval
from eigcodec.coding.simd import LANES, load, total

# A flag's odds are one of ODDS values, an eighth of a bit apart, with even odds in the middle.
ODDS = 192
ODDS_PER_BIT = 8
ZERO_SIZE = np.rint(TOTAL / (1 + 2 ** ((np.arange(ODDS) - ODDS // 2) / ODDS_PER_BIT))).astype(np.int32)

# Activity is a running mean of magnitudes, times 64.
_ACTIVITY_EDGES = [4, 9, 16, 26, 39, 57, 82, 120, 184, 320, 640]
_ACTIVITY_OF = np.searchsorted(_ACTIVITY_EDGES, np.arange(_ACTIVITY_EDGES[-1] + 1), "right").astype(np.uint8)


@inline
def odds_of(output: int) -> int:
    """Round a network's output, the log2 odds of a 1 with 16 fraction bits."""
    return min(max(((output >> 12) + 1 >> 1) + ODDS // 2, 0), ODDS - 1)


@inline
def next_activity(activity: int, magnitude: int) -> int:
    return activity - (activity >> 2) + 16 * magnitude


@inline
def level_context(block: Any, index: int, state: int, activity: int) -> tuple[Any, ...]:
    at = np.uint64(index)
    bucket = _ACTIVITY_OF[np.uint64(min(activity, len(_ACTIVITY_OF) - 1))]
    return np.uint64(BAND_OF[at]), block.scales[at], np.uint64(state & 1), bucket


@inline
def more_context(block: Any, index: int, activity: int) -> tuple[Any, ...]:
    """For the flag that says whether any level from `index` on is not zero."""
    band, scale, _, bucket = level_context(block, index, 0, activity)
    return band, scale, bucket


@inline
def read_class(reader: Stream, sizes: NDArray[np.int32], count: int) -> int:
    point, start, index = peek(reader), 0, 0
    while index + LANES < count and start + total(load(sizes, index)) <= point:
        start += total(load(sizes, index))
        index += LANES
    while index + 1 < count and start + sizes[index] <= point:
        start += sizes[index]
        index += 1
    # The shares leave a sliver of TOTAL unused, where only a damaged stream can point.
    consume(reader, start, sizes[index])
    return index


@routine
def read_levels(reader: Stream, entropy: Any, block: Any) -> None:
    more = not read_flag(reader, ZERO_SIZE[block.empty_odds])
    index, state, activity = 0, 0, 0
    while more and index < CELLS:
        distribution = entropy.distribution[level_context(block, index, state, activity)]
        level = read_signed(reader, entropy.cumulative[distribution])
        block.levels[np.uint64(index)] = level
        index += 1
        state, activity = NEXT_STATE[np.uint64(state), level & 1], next_activity(activity, abs(level))
        if level and index < CELLS:
            more = read_flag(reader, ZERO_SIZE[entropy.more_odds[more_context(block, index, activity)]]) == 1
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
        level = wide(block.levels[index])
        distribution = entropy.distribution[level_context(block, index, state, activity)]
        write_signed(writer, entropy.cumulative[distribution], level)
        state, activity = NEXT_STATE[state, level & 1], next_activity(activity, abs(level))
        if level and index + 1 < CELLS:
            odds = entropy.more_odds[more_context(block, index + 1, activity)]
            write_flag(writer, ZERO_SIZE[odds], index + 1 < block.count)
