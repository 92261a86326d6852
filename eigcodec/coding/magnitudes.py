"""Magnitudes as one of 32 symbols plus raw bits: 0 to 7 stand for themselves, then two symbols an octave."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline
from eigcodec.coding.rangecoder import (
    SEARCH_WIDTH,
    TOTAL,
    Stream,
    consume_with_sign,
    interval_of,
    read_bits,
    write_bits,
    write_with_sign,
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
def write_signed(writer: Stream, cumulative: NDArray[np.uint16], entry: int, value: int) -> None:
    """`entry` is the place in the table that stands for the value's symbol."""
    start, size = interval_of(cumulative, entry)
    write_with_sign(writer, start, size, (value > 0) - (value < 0))
    symbol = symbol_of(abs(value))
    if symbol >= _DIRECT:
        write_bits(writer, RAW_BITS[symbol], abs(value) - FIRST_MAGNITUDE[symbol])


@inline
def read_signed(reader: Stream, cumulative: NDArray[np.uint16], entry: int, symbol: int) -> tuple[int, int]:
    """Finish the entry that `peek_symbol` found, which stands for `symbol`. Return magnitude and sign."""
    start, size = interval_of(cumulative, entry)
    sign = 1 - 2 * consume_with_sign(reader, start, size, entry > 0)
    if symbol < _DIRECT:
        return symbol, sign
    return FIRST_MAGNITUDE[symbol] + read_bits(reader, RAW_BITS[symbol]), sign


def cumulative_of(weights: NDArray[Any]) -> NDArray[np.uint16]:
    """Share TOTAL out by integer weights (..., symbols): at least 1 each, and what is left to the first."""
    weights = weights.astype(np.int64)
    sizes = 1 + weights * (TOTAL - weights.shape[-1]) // np.maximum(weights.sum(-1, keepdims=True), 1)
    sizes[..., 0] += TOTAL - sizes.sum(-1)
    padding = [(0, 0)] * (sizes.ndim - 1) + [(1, ~sizes.shape[-1] % SEARCH_WIDTH)]
    return np.pad(sizes, padding).cumsum(-1).astype(np.uint16)
