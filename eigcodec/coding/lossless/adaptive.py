"""Flags and numbers with probabilities learned as they are coded.

Each routine writes the value given or, when decoding, ignores it and reads one. It returns the value.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline
from eigcodec.coding.rangecoder import PROBABILITY_BITS, TOTAL, Stream, read_flag, write_flag

NUMBER_CONTEXTS = 17 * 8
"""How many neighbouring contexts `code_number` uses."""

_PRECISION = 22
_MAX_COUNT = 255
_INHERITED_COUNT = 3
_RATES = (1 << 16) // (np.arange(_MAX_COUNT + 1) + 2)


class Flags(NamedTuple):
    stream: Stream
    decoding: bool
    states: NDArray[np.int32]
    """For each context, 256 times how far the chance of a 0 is above a half, plus how often it was used."""


@inline
def _chance(state: int) -> int:
    return (state >> 8) + (1 << (_PRECISION - 1))


@inline
def _learn(state: int, flag: int) -> int:
    count = state & 255
    change = ((0 if flag else 1 << _PRECISION) - _chance(state)) * _RATES[np.uint64(count)] >> 16
    return state + (change << 8) + (count < _MAX_COUNT)


@inline
def code_flag(flags: Flags, context: int, parent: int, flag: int) -> int:
    """A context starts from what its parent, a coarser context, has learned by then."""
    inherited, state = flags.states[np.uint64(parent)], flags.states[np.uint64(context)]
    if state & 255 == 0:
        state = (inherited >> 8 << 8) + min(inherited & 255, _INHERITED_COUNT)
    zero_size = min(max(_chance(state) >> (_PRECISION - PROBABILITY_BITS), 1), TOTAL - 1)
    if flags.decoding:
        flag = read_flag(flags.stream, zero_size)
    else:
        write_flag(flags.stream, zero_size, flag)
    if state & 255 < _MAX_COUNT:
        flags.states[np.uint64(parent)] = _learn(inherited, flag)
    flags.states[np.uint64(context)] = _learn(state, flag)
    return flag


@inline
def code_number(flags: Flags, context: int, parent: int, number: int) -> int:
    """From 1 to 2**17 - 1: its length in unary, then its other bits from the top."""
    length = 0
    while length < 16 and code_flag(flags, context + 8 * length, parent + 8 * length, number >> length > 1):
        length += 1
    known = 1
    for place in range(length - 1, -1, -1):
        node = 8 * length + min(known, 7)
        known = 2 * known + code_flag(flags, context + node, parent + node, number >> place & 1 == 1)
    return known
