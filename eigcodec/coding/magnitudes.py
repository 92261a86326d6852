"""Magnitudes as one of 32 symbols plus raw bits: 0 to 7 stand for themselves, then two symbols an octave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline
from eigcodec.coding.rangecoder import (
    TOTAL,
    Stream,
    read_bits,
    read_flag,
    read_symbol,
    write_bits,
    write_flag,
    write_symbol,
)
from eigcodec.coding.simd import log2

SYMBOLS = 32
MAX_MAGNITUDE = 2**15 - 1

_DIRECT = 8
RAW_BITS = np.array([0 if symbol < _DIRECT else symbol // 2 - 2 for symbol in range(SYMBOLS)])
FIRST_MAGNITUDE = np.concatenate([[0], np.cumsum(1 << RAW_BITS)])


@inline
def symbol_of(magnitude: int) -> int:
    return magnitude if magnitude < _DIRECT else (log2(magnitude) >> 7) + 2


@inline
def write_signed(writer: Stream, cumulative: NDArray[np.uint16], value: int) -> None:
    symbol = symbol_of(abs(value))
    write_symbol(writer, cumulative, symbol)
    if symbol >= _DIRECT:
        write_bits(writer, RAW_BITS[symbol], abs(value) - FIRST_MAGNITUDE[symbol])
    if symbol:
        write_flag(writer, TOTAL // 2, value < 0)


@inline
def read_signed(reader: Stream, cumulative: NDArray[np.uint16]) -> int:
    magnitude = read_symbol(reader, cumulative)
    if magnitude == 0:
        return 0
    if magnitude >= _DIRECT:
        magnitude = FIRST_MAGNITUDE[magnitude] + read_bits(reader, RAW_BITS[magnitude])
    return magnitude * (1 - 2 * read_flag(reader, TOTAL // 2))


def cumulative_of(weights: NDArray[Any]) -> NDArray[np.uint16]:
    """Share TOTAL out by integer weights (..., symbols): at least 1 each, and what is left to the first."""
    weights = weights.astype(np.int64)
    sizes = 1 + weights * (TOTAL - weights.shape[-1]) // np.maximum(weights.sum(-1, keepdims=True), 1)
    sizes[..., 0] += TOTAL - sizes.sum(-1)
    return np.concatenate([np.zeros_like(sizes[..., :1]), sizes.cumsum(-1)], -1).astype(np.uint16)
