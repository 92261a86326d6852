"""A range coder that kernels can call, and that ends its stream within a byte of the ideal length.

A symbol is an interval [start, start + size) of TOTAL. The range is kept between 2**32 and 2**48, so
rounding wastes next to nothing. A reader sees zeros past the end of its data, and the writer leaves
trailing zeros out. Any bytes decode to something: checksums are the container's job.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from eigcodec.coding.jit import inline, kernel, wide

PROBABILITY_BITS = 15
TOTAL = 1 << PROBABILITY_BITS

_WINDOW_BITS = 48
_MIN_RANGE = 1 << 32

_STATE = np.dtype([("value", np.int64), ("range", np.int64), ("position", np.int64)])

Bytes: TypeAlias = NDArray[np.uint8]
Stream: TypeAlias = tuple[Any, Bytes]
"""A one-element array of coder state, and the bytes being read or written."""


def new_writer(capacity: int) -> Stream:
    """Start a stream. Bytes past `capacity` are dropped, and `finish` then raises OverflowError."""
    state = np.zeros(1, _STATE)
    state[0] = (0, 1 << _WINDOW_BITS, 0)
    return state, np.zeros(capacity + _WINDOW_BITS // 8, np.uint8)


def new_reader(data: bytes) -> Stream:
    state = np.empty(1, _STATE)
    window = _WINDOW_BITS // 8
    state[0] = (int.from_bytes(data[:window].ljust(window, b"\0")), 1 << _WINDOW_BITS, window)
    return state, np.frombuffer(data, np.uint8)


def finish(writer: Stream) -> bytes:
    length = _flush(writer)
    if length > len(writer[1]):
        raise OverflowError(f"a stream of {length} bytes outgrew its buffer")
    return writer[1][:length].tobytes().rstrip(b"\0")


@kernel
def _flush(writer: Stream) -> int:
    """Write the value in the final range that ends in the most zero bits."""
    state = writer[0][0]
    mask = (1 << _WINDOW_BITS) - 1
    while (-state.value & mask) >= state.range:
        mask >>= 1
    state.value += -state.value & mask
    for _ in range(_WINDOW_BITS // 8):
        _emit_byte(writer)
    return state.position


@inline
def _emit_byte(writer: Stream) -> None:
    state, data = writer[0][0], writer[1]
    if state.position < len(data):
        if state.value >> _WINDOW_BITS:
            carry_at = state.position - 1
            while data[carry_at] == 255:
                data[carry_at] = 0
                carry_at -= 1
            data[carry_at] += 1
        data[state.position] = (state.value >> (_WINDOW_BITS - 8)) & 255
    state.position += 1
    state.value = (state.value << 8) & ((1 << _WINDOW_BITS) - 1)


@inline
def write_interval(writer: Stream, start: int, size: int) -> None:
    state = writer[0][0]
    unit = state.range >> PROBABILITY_BITS
    state.value += unit * start
    state.range = unit * size
    if state.range < _MIN_RANGE:
        state.range <<= 16
        _emit_byte(writer)
        _emit_byte(writer)


@inline
def peek(reader: Stream) -> int:
    """A point in the next symbol's interval. Find that interval, then `consume` it."""
    state = reader[0][0]
    return min(wide(np.uint64(state.value) // np.uint64(state.range >> PROBABILITY_BITS)), TOTAL - 1)


@inline
def consume(reader: Stream, start: int, size: int) -> None:
    state, data = reader[0][0], reader[1]
    unit = state.range >> PROBABILITY_BITS
    state.range = unit * size
    # Only a stream that no writer made can point past the range.
    state.value = min(state.value - unit * start, state.range - 1)
    if state.range < _MIN_RANGE:
        state.range <<= 16
        for _ in range(2):
            state.value = state.value << 8 | (data[state.position] if state.position < len(data) else 0)
            state.position += 1


@inline
def write_symbol(writer: Stream, cumulative: NDArray[np.uint16], symbol: int) -> None:
    """`cumulative` rises strictly from 0 to TOTAL, and has one more entry than there are symbols."""
    start = wide(cumulative[symbol])
    write_interval(writer, start, wide(cumulative[symbol + 1]) - start)


@inline
def read_symbol(reader: Stream, cumulative: NDArray[np.uint16]) -> int:
    """Search from symbol 0, so put the likely symbols first."""
    state = reader[0][0]
    unit = state.range >> PROBABILITY_BITS
    # A few multiplications are quicker than the division in `peek`.
    value = min(state.value, unit * TOTAL - 1)
    symbol, start, stop = 0, 0, wide(cumulative[1])
    while stop * unit <= value:
        symbol += 1
        start, stop = stop, wide(cumulative[np.uint64(symbol + 1)])
    consume(reader, start, stop - start)
    return symbol


@inline
def write_flag(writer: Stream, zero_size: int, flag: int) -> None:
    """`zero_size` is the share of TOTAL that a 0 has: from 1 to TOTAL - 1."""
    write_interval(writer, zero_size if flag else 0, TOTAL - zero_size if flag else zero_size)


@inline
def read_flag(reader: Stream, zero_size: int) -> int:
    state = reader[0][0]
    flag = state.value >= (state.range >> PROBABILITY_BITS) * zero_size
    consume(reader, zero_size if flag else 0, TOTAL - zero_size if flag else zero_size)
    return int(flag)


@inline
def write_bits(writer: Stream, count: int, value: int) -> None:
    """Up to PROBABILITY_BITS bits, all values equally likely."""
    size = TOTAL >> count
    write_interval(writer, value * size, size)


@inline
def read_bits(reader: Stream, count: int) -> int:
    size = TOTAL >> count
    value = peek(reader) >> (PROBABILITY_BITS - count)
    consume(reader, value * size, size)
    return value
