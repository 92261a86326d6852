"""Code a vector of integers whose spreads both sides know, such as quantised PCA coefficients."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import brief, inline, kernel, routine
from eigcodec.coding.magnitudes import (
    FIRST_MAGNITUDE,
    MAX_MAGNITUDE,
    cumulative_of,
    read_signed,
    symbol_of,
    write_signed,
)
from eigcodec.coding.rangecoder import TOTAL, Stream, interval_of, peek_symbol
from eigcodec.coding.simd import log2

SPREAD_BITS = 8
"""A spread is a standard deviation in units of 2**-SPREAD_BITS."""

_SMALLEST_SPREAD_LOG2 = 4
_SPREADS_PER_OCTAVE = 2
_DISTRIBUTIONS = 36


def _student_weights(index: int) -> list[int]:
    """Each symbol's weight under Student's t with 4 degrees of freedom, in exact integer arithmetic."""
    octave, half = divmod(index, _SPREADS_PER_OCTAVE)
    spread = (5 + 2 * half) << (octave + _SMALLEST_SPREAD_LOG2 - 2)
    below = [0]
    for magnitude in FIRST_MAGNITUDE[1:].tolist():
        edge = (2 * magnitude - 1) << (SPREAD_BITS - 1)
        sine = math.isqrt((edge**2 << 48) // (edge**2 + 3 * spread**2))
        below.append((3 * (sine << 48) - sine**3) >> 49)
    return np.diff(below).tolist()


_CUMULATIVE = cumulative_of(np.array([_student_weights(index) for index in range(_DISTRIBUTIONS)]))


def write_integers(writer: Stream, values: NDArray[Any], spreads: NDArray[Any]) -> None:
    """Write values of magnitude at most MAX_MAGNITUDE. Each takes at most 4 bytes."""
    if np.abs(values).max(initial=0) > MAX_MAGNITUDE:
        raise OverflowError(f"values to code must lie within {MAX_MAGNITUDE} of zero")
    _write(writer, values.astype(np.int64), spreads.astype(np.int64))


def read_integers(reader: Stream, spreads: NDArray[Any]) -> NDArray[np.int64]:
    values = np.empty(len(spreads), np.int64)
    _read(reader, values, spreads.astype(np.int64))
    return values


@inline
def _table(spread: int) -> int:
    half_octaves = log2(min(max(spread, 1), 1 << 23)) >> 7
    index = half_octaves - _SPREADS_PER_OCTAVE * _SMALLEST_SPREAD_LOG2
    return min(max(index, 0), _DISTRIBUTIONS - 1)


@routine
def write_integer(writer: Stream, value: int, spread: int) -> None:
    write_signed(writer, _CUMULATIVE[_table(spread)], symbol_of(abs(value)), value)


@routine
def read_integer(reader: Stream, spread: int) -> int:
    cumulative = _CUMULATIVE[_table(spread)]
    symbol = peek_symbol(reader, cumulative)
    magnitude, sign = read_signed(reader, cumulative, symbol, symbol)
    return magnitude * sign


@routine
def integer_cost(value: int, spread: int) -> int:
    """In 256ths of a bit, without the sign and raw bits, which no spread changes."""
    return log2(TOTAL) - log2(interval_of(_CUMULATIVE[_table(spread)], symbol_of(abs(value)))[1])


@kernel
def _write(writer: Stream, values: NDArray[Any], spreads: NDArray[Any]) -> None:
    for index in range(len(spreads)):
        write_integer(writer, values[index], spreads[index])


@brief
def _read(reader: Stream, values: NDArray[Any], spreads: NDArray[Any]) -> None:
    for index in range(len(spreads)):
        values[index] = read_integer(reader, spreads[index])
